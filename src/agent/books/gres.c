#include "agent/books/gres.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "agent/log.h"
#include "base/hostlist.h"
#include "base/textfile.h"
#include "channel/host_info.h"
#include "source/cpu_list.h"
#include "source/errand.h"

#define MAX_FILE_BYTES (4U << 20)

struct gres_reader {
    struct errand errand;
    char path[PATH_MAX], host[sizeof((struct host_info *)0)->name];
    char files[GRES_FILES_BYTES];
    int rc;
    struct error err;
};

struct line {
    const char *nodes, *name, *file, *several_files, *autodetect;
};

static void parse_line(char *text, struct line *line)
{
    *line = (struct line){0};
    text[strcspn(text, "#")] = '\0';
    for (char *rest, *key = strtok_r(text, " \t=\"", &rest); key;
         key = strtok_r(NULL, " \t=\"", &rest)) {
        const char *value = strtok_r(NULL, " \t=\"", &rest);
        if (strcasecmp(key, "NodeName") == 0)
            line->nodes = value;
        else if (strcasecmp(key, "Name") == 0)
            line->name = value;
        else if (strcasecmp(key, "File") == 0 || strcasecmp(key, "Files") == 0)
            line->file = value;
        else if (strcasecmp(key, "MultipleFiles") == 0)
            line->several_files = value;
        else if (strcasecmp(key, "AutoDetect") == 0)
            line->autodetect = value;
    }
}

static bool is_for_host(const struct line *line, const char *host)
{
    struct text_list nodes = {0};
    bool found = !line->nodes;
    if (line->nodes)
        hostlist_expand(line->nodes, &nodes);
    for (size_t i = 0; i < nodes.count; i++)
        found |= strcmp(nodes.items[i], host) == 0;
    text_list_clear(&nodes);
    return found;
}

/* MultipleFiles make one GPU, such as a MIG slice, and the first of them is its card. */
static int add_files(const struct line *line, struct text_list *files)
{
    struct text_list paths = {0};
    const char *list = line->file ? line->file : line->several_files;
    int rc = list ? hostlist_expand(list, &paths) : 0;
    for (size_t i = 0; rc == 0 && i < paths.count && (line->file || !i); i++) {
        const char *slash = strrchr(paths.items[i], '/');
        rc = text_list_add(files, slash ? slash + 1 : paths.items[i]);
    }
    text_list_clear(&paths);
    return rc;
}

static int read_files(const char *path, const char *host, struct text_list *files,
                      struct error *err)
{
    char *text;
    size_t length;
    int rc = textfile_read(path, MAX_FILE_BYTES, &text, &length, err);
    if (rc < 0)
        return rc;
    for (char *at = text; (at = strstr(at, "\\\n"));)
        memset(at, ' ', 2);
    bool detects = false, own_setting = false;
    unsigned number = 0;
    for (char *rest = text; rc == 0 && rest; number++) {
        struct line line;
        parse_line(strsep(&rest, "\n"), &line);
        if (!is_for_host(&line, host))
            continue;
        if (line.autodetect && (line.nodes || !own_setting)) {
            detects = strcasecmp(line.autodetect, "off") != 0;
            own_setting = line.nodes;
        }
        if (line.name && strcasecmp(line.name, "gpu") == 0)
            rc = add_files(&line, files);
    }
    free(text);
    if (rc < 0 || detects)
        text_list_clear(files);
    return rc < 0 ? error_set(err, rc, "%s:%u: its list of files cannot be read", path, number) : 0;
}

static void work(struct errand *errand)
{
    struct gres_reader *reader = (struct gres_reader *)errand;
    struct text_list files = {0};
    reader->rc = read_files(reader->path, reader->host, &files, &reader->err);
    for (size_t i = 0, used = 0; i < files.count && reader->rc == 0; i++) {
        used += (size_t)snprintf(reader->files + used, sizeof reader->files - used, "%s%s",
                                 i ? "," : "", files.items[i]);
        if (used >= sizeof reader->files)
            reader->rc =
                error_set(&reader->err, -E2BIG, "%s lists too many GPUs here", reader->path);
    }
    text_list_clear(&files);
}

static void release(struct errand *errand)
{
    free(errand);
}

static struct gres_reader *start_reader(const char *path, const char *host)
{
    struct gres_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    TEXT_COPY(reader->path, path);
    TEXT_COPY(reader->host, host);
    errand_init(&reader->errand, work, release);
    if (errand_start(&reader->errand))
        return reader;
    free(reader);
    return NULL;
}

bool gres_refresh(struct gres *gres, const char *path, const char *host, int64_t patience_ns)
{
    if (!path)
        return gres->has_answered = true;
    if (strcmp(path, gres->path) != 0) {
        gres_clear(gres);
        gres->files[0] = '\0';
        TEXT_COPY(gres->path, path);
    }
    bool is_new = !gres->reader;
    if (is_new && !(gres->reader = start_reader(path, host)))
        return false;
    struct gres_reader *reader = gres->reader;
    const char *order = gres->files[0] ? "as before" : "in PCI order";
    if (!errand_wait(&reader->errand, is_new ? patience_ns : 0)) {
        if (!is_new)
            log_once("%s does not answer; until it does, GPUs are taken to be numbered %s",
                     reader->path, order);
        return false;
    }
    if (reader->rc == 0)
        TEXT_COPY(gres->files, reader->files);
    else if (reader->rc != -ENOENT)
        log_once("%s; GPUs are taken to be numbered %s", reader->err.text, order);
    gres_clear(gres);
    return gres->has_answered = true;
}

void gres_clear(struct gres *gres)
{
    if (gres->reader)
        errand_abandon(&gres->reader->errand);
    gres->reader = NULL;
}

/* A file that is listed again stands for its card's next slice. */
static const struct gpu *by_file(const struct hardware *hardware, const struct text_list *files,
                                 size_t index)
{
    size_t skip = 0;
    for (size_t i = 0; i < index; i++)
        skip += strcmp(files->items[i], files->items[index]) == 0;
    for (size_t i = 0; i < hardware->gpu_count; i++) {
        if (strcmp(hardware->gpus[i].device.file, files->items[index]) == 0 && !skip--)
            return &hardware->gpus[i];
    }
    return NULL;
}

static bool files_match(const struct hardware *hardware, const struct text_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        if (by_file(hardware, files, i))
            return true;
    }
    return false;
}

static bool hold_by_index(const struct hardware *hardware, const struct text_list *files,
                          unsigned index, bool *held)
{
    const struct gpu *gpu = NULL;
    if (files_match(hardware, files)) {
        gpu = index < files->count ? by_file(hardware, files, index) : NULL;
    } else {
        for (size_t i = 0; !gpu && i < hardware->gpu_count; i++)
            gpu = hardware->gpus[i].device.slurm_index == index ? &hardware->gpus[i] : NULL;
    }
    if (gpu)
        held[gpu - hardware->gpus] = true;
    return gpu;
}

/* A divided card's id names all its parts, unless it is also the id of one of them. */
static bool hold_by_id(const struct hardware *hardware, const char *id, bool *held)
{
    bool found = false;
    for (int of_card = 0; !found && of_card < 2; of_card++) {
        for (size_t i = 0; i < hardware->gpu_count; i++) {
            const struct gpu *gpu = &hardware->gpus[i];
            const char *own =
                of_card ? hardware->instruments[gpu->instrument].device.id : gpu->device.id;
            if (strlen(id) > strlen("GPU-") && strncasecmp(own, id, strlen(id)) == 0)
                found = held[i] = true;
        }
    }
    return found;
}

bool gres_resolve(const struct hardware *hardware, const char *files, const char *list, bool *held)
{
    struct text_list names = {0};
    hostlist_expand(files, &names);
    bool all = true;
    while (*(list += strspn(list, ", "))) {
        char entry[128];
        size_t length = strcspn(list, ", ");
        snprintf(entry, sizeof entry, "%.*s", (int)length, list);
        list += length;
        const char *rest = entry;
        unsigned first, last;
        if (!cpu_list_next(&rest, &first, &last) || *rest) {
            all &= strcmp(entry, "NoDevFiles") == 0 || hold_by_id(hardware, entry, held);
            continue;
        }
        while (first <= last && hold_by_index(hardware, &names, first, held))
            first++;
        all &= first > last;
    }
    text_list_clear(&names);
    return all;
}
