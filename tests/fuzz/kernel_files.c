/*
 * The files of /sys and /proc, and the part "environment", through the sources. Parts after one
 * named "later" are written between two readings.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "source/host.h"
#include "source/launcher.h"
#include "source/profile/mounts.h"
#include "support/fuzz.h"
#include "support/sources.h"

#define MOST_VARIABLES 32

/* The others ask the kernel, a driver or the agent, and read no file of the input. */
static const struct source_ops *const readers[] = {
    &source_rapl,      &source_cray_pm, &source_hwmon,      &source_amdgpu,
    &source_intel_gpu, &source_cpu,     &source_cpufreq,    &source_memory,
    &source_disk,      &source_cxi,     &source_infiniband, &source_ethernet};

/* SLURM_PTY_PORT would lead to the real /proc. */
static void split_environment(char *text, char *variables[MOST_VARIABLES + 1])
{
    size_t count = 0;
    for (char *line; count < MOST_VARIABLES && (line = strsep(&text, "\n"));) {
        if (!text_after(line, "SLURM_PTY_PORT"))
            variables[count++] = line;
    }
    variables[count] = NULL;
}

static void describe_host(struct source_context *context)
{
    struct host_info host = {0};
    struct launcher launcher;
    host_find_processor(&context->root, &host);
    host_find_allocation(context, &host);
    printf("%s: %u of %u CPUs\n", host.cpu_model, host.allocated_cpus, host.cpu_count);
    if (launcher_find(context, &launcher))
        printf("rank %u of %u\n", launcher.rank, launcher.size);
}

static void read_all(struct opened_source *sources, struct mounts *mounts)
{
    for (size_t i = 0; i < ARRAY_LENGTH(readers); i++)
        opened_read(&sources[i]);
    mounts_read(mounts);
    for (size_t i = 0; i < mounts->count; i++)
        printf("%s read %" PRIu64 "\n", mounts->items[i].name, mounts->items[i].totals[0].raw);
}

void fuzz_target(const struct input *input)
{
    size_t early = 0;
    while (early < input->count && !part_is(&input->parts[early], "later"))
        early++;
    scratch_write_parts(&(struct input){input->parts, early});
    const char *given = input_text(input, "environment");
    char *environment = strdup(given ? given : ""), *variables[MOST_VARIABLES + 1];
    split_environment(environment, variables);
    struct source_context context = {{"sys", "proc", "dev"}, variables};
    struct mounts mounts = {&context.root};
    struct opened_source sources[ARRAY_LENGTH(readers)];
    describe_host(&context);
    for (size_t i = 0; i < ARRAY_LENGTH(readers); i++)
        opened_begin(&sources[i], readers[i], &context);
    read_all(sources, &mounts);
    scratch_write_parts(&(struct input){input->parts + early, input->count - early});
    read_all(sources, &mounts);
    for (size_t i = 0; i < ARRAY_LENGTH(readers); i++)
        opened_end(&sources[i]);
    free(environment);
}
