#include "cli/stacks/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/folder.h"
#include "format/stacks_file.h"

bool stacks_path(const char *recording_path, char path[PATH_MAX])
{
    return folder_beside_recording(recording_path, ".stacks", path);
}

bool stacks_exist(const char *recording_path)
{
    char path[PATH_MAX];
    struct stat status;
    return recording_path && stacks_path(recording_path, path) && stat(path, &status) == 0 &&
           S_ISREG(status.st_mode);
}

/* A last line without its end was being written, and is left out. */
static int read_lines(FILE *file, struct stacks_reader *reader, size_t *line_count)
{
    char *line = malloc(STACKS_MOST_LINE_BYTES);
    int rc = line ? 0 : -ENOMEM;
    while (rc == 0 && fgets(line, STACKS_MOST_LINE_BYTES, file)) {
        ++*line_count;
        if (strchr(line, '\n')) {
            const char *text = text_trim(line); /* it may have been through an editor */
            rc = *text ? stacks_reader_take(reader, text, INT64_MAX) : 0;
        } else if (!feof(file)) {
            rc = -EBADMSG;
        }
    }
    free(line);
    return rc == 0 && ferror(file) ? -EIO : rc;
}

static void conclude_host(struct stacks_reader *reader, struct host_result *host)
{
    struct stack_tree *tree = reader->weigher.tree;
    struct energy whole = weigher_whole(host);
    uint64_t gpu_uj = host->usage.components[COMPONENT_GPU].uj;
    weigher_skip(&reader->weigher, INT64_MAX, stacks_reader_rest(reader));
    stack_tree_add(tree, STACK_ROOT, STACK_GPU, (struct stack_weight){0, gpu_uj});
    stack_facts_add(&tree->facts,
                    &(struct stack_facts){.basis = whole.basis, .incomplete = !reader->has_ended});
}

static void note_outcome(const struct stacks_reader *reader, int rc, const char *path, size_t line,
                         struct host_result *host)
{
    if (rc == -EBADMSG)
        text_list_addf(&host->warnings,
                       "%s is damaged in line %zu; the stacks before that are reported.", path,
                       line);
    else if (rc < 0)
        text_list_addf(&host->warnings, "Cannot read %s: %s.", path, strerror(-rc));
    else if (!reader->has_ended && host->complete)
        text_list_addf(&host->warnings, "The sampling of stacks ended early: " STACKS_PROGRAM
                                        " was killed or too slow, or could not write.");
    if (!reader->period_us && !reader->failure && !reader->has_ended)
        return;
    char text[PROFILING_SENTENCE_BYTES];
    stacks_reader_tell(reader, reader->period_us, &host->profiling);
    const struct profiler_status *status = profiling_status(&host->profiling, PROFILER_STACKS);
    if (status && profiling_sentence(text, PROFILER_STACKS, status))
        text_list_addf(&host->warnings, "%s", text);
}

int stacks_load(const char *recording_path, const struct load_request *request, int64_t offset_ns,
                struct host_result *host, struct report *report)
{
    char path[PATH_MAX];
    struct power_track *track = host->own_track;
    if (!track || !stacks_path(recording_path, path))
        return 0;
    if (!report->stacks && !(report->stacks = stack_tree_create()))
        return -ENOMEM;
    int64_t first_ns = track->points[0].unix_ns, last_ns = track->points[track->count - 1].unix_ns;
    struct stacks_reader reader = {
        {report->stacks, track, offset_ns, first_ns - offset_ns, last_ns - offset_ns,
         request->from_unix_ns >= first_ns ? first_ns - offset_ns : INT64_MIN,
         request->to_unix_ns <= last_ns ? last_ns - offset_ns : INT64_MAX,
         host->sharing == SHARING_OTHERS}};
    size_t line_count = 0;
    FILE *file = fopen(path, "re");
    int rc = file ? read_lines(file, &reader, &line_count) : -errno;
    if (file)
        fclose(file);
    if (reader.period_us)
        conclude_host(&reader, host);
    if (reader.period_us && reader.has_ended)
        stacks_reader_compare(&reader, reader.weigher.given_us, host->usage.job_cpu_s);
    note_outcome(&reader, rc, path, line_count, host);
    stacks_reader_clear(&reader);
    power_track_clear(track);
    return rc == -ENOMEM ? rc : 0;
}

void stacks_conclude(struct report *report)
{
    size_t sampled = report->stacks ? report->stacks->facts.hosts : 0;
    if (sampled && sampled < report->host_count)
        text_list_addf(
            &report->warnings,
            "The stacks, and the energy that they share, are from %zu of %zu recordings.", sampled,
            report->host_count);
    if (!sampled) {
        stack_tree_destroy(report->stacks);
        report->stacks = NULL;
    }
}
