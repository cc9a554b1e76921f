/* Each host becomes a recording in memory, so that it is reported on as one of ours would be. */
#include "cli/perun/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/sysroot.h"
#include "base/timeparse.h"
#include "cli/folder.h"
#include "cli/load/loading.h"
#include "cli/perun/replay.h"
#include "format/perun/formats.h"
#include "format/perun/hdf5.h"
#include "recording/writer.h"

struct import {
    struct loading loading;
    const char *path;
    const struct perun_item *app, *run;
    struct replay_host host;
    struct run_info info;
    int64_t round_unix_ns;
};

bool perun_find_file(const char *folder, char path[PATH_MAX])
{
    struct text_list names;
    int64_t latest_ns = INT64_MIN;
    sysroot_list(&sysroot_own, &names, "", "%s", folder);
    for (size_t i = 0; i < names.count; i++) {
        char each[PATH_MAX];
        struct stat status;
        const char *suffix = strrchr(names.items[i], '.');
        if (!suffix || strcmp(suffix, ".hdf5") != 0 || !folder_join(each, folder, names.items[i]) ||
            stat(each, &status) < 0 || !S_ISREG(status.st_mode))
            continue;
        int64_t changed_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
        if (changed_ns > latest_ns) {
            latest_ns = changed_ns;
            memcpy(path, each, sizeof each);
        }
    }
    text_list_clear(&names);
    return latest_ns != INT64_MIN;
}

/* APP_ID.txt, APP.pkl and the like have APP.hdf5 beside them. Both names may hold underscores. */
static bool find_whole_file(const char *path, char whole[PATH_MAX])
{
    const char *name = basename(path);
    for (const char *end = name + strlen(name); end > name; end--) {
        if ((*end == '.' || *end == '_') &&
            snprintf(whole, PATH_MAX, "%.*s.hdf5", (int)(end - path), path) < PATH_MAX &&
            perun_kind_of(whole) == PERUN_IS_HDF5)
            return true;
    }
    return false;
}

static int point_to_whole_file(const char *path, enum perun_kind kind, struct error *err)
{
    static const char *const reasons[] = {
        [PERUN_IS_NONE] = "is neither HDF5 nor perun's JSON",
        [PERUN_IS_CSV] = "is perun's CSV, which lacks the run's metrics and regions",
        [PERUN_IS_TEXT] = "is perun's text report, which has no readings",
        [PERUN_IS_BENCH] = "is a bench file, which has no readings",
        [PERUN_IS_PICKLE] = "is a pickle file, which only Python can read",
    };
    char whole[PATH_MAX];
    if (kind && find_whole_file(path, whole))
        return error_set(err, -EINVAL, "%s %s; use %s, or its JSON", path, reasons[kind], whole);
    return error_set(err, -EINVAL, "%s %s%s", path, reasons[kind],
                     kind ? "; use the application's HDF5 or JSON file" : "");
}

int perun_read_file(struct perun_tree *tree, const char *path, const char *only_run,
                    struct perun_item **root, struct perun_item **app, struct error *err)
{
    if (access(path, R_OK) < 0)
        return error_set(err, -EIO, "cannot read %s: %s", path, strerror(errno));
    enum perun_kind kind = perun_kind_of(path);
    if (!perun_is_whole(kind))
        return point_to_whole_file(path, kind, err);
    int rc = kind == PERUN_IS_HDF5 ? perun_hdf5_read(tree, path, only_run, root, err)
                                   : perun_json_read(tree, path, root, err);
    if (rc >= 0 && !(*app = perun_app_of(tree, *root)))
        rc = error_set(err, -EINVAL, "%s does not hold perun's tree", path);
    return rc;
}

int perun_choose_run(const struct perun_item *app, const char *id, const char *path,
                     struct perun_item **run, struct error *err)
{
    if ((*run = perun_find_run(app, id)))
        return 0;
    char ids[400] = "none";
    size_t used = 0;
    PERUN_EACH_NODE (each, app) {
        if (used < sizeof ids)
            used += (size_t)snprintf(ids + used, sizeof ids - used, "%s%s", used ? ", " : "",
                                     each->name);
    }
    return error_set(err, -ENOENT, "%s has no run \"%.200s\"; it has %s", path, id ? id : "", ids);
}

/* The run keeps its factors as one of ours does: unless they are given again. */
static void record_factors(struct import *import)
{
    static const struct {
        const char *name;
        enum option_id id;
    } factors[] = {{"post-processing.pue", OPT_PUE},
                   {"post-processing.power_overhead", OPT_OVERHEAD},
                   {"post-processing.emissions_factor", OPT_CARBON_INTENSITY},
                   {"post-processing.price_factor", OPT_PRICE},
                   {"post-processing.price_unit", OPT_CURRENCY}};
    struct config trial;
    struct error err;
    bool can_check = config_init(&trial, option_specs, OPT_COUNT, &err) == 0;
    for (size_t i = 0; can_check && i < ARRAY_LENGTH(factors); i++) {
        const char *value = perun_text(import->run, factors[i].name, "");
        if (value[0] &&
            config_set(&trial, factors[i].id, value, ORIGIN_FLAG, import->path, &err) < 0)
            text_list_addf(&import->loading.report->warnings, "%s; it is passed over.", err.text);
        else if (value[0])
            run_info_add_setting(&import->info, option_specs[factors[i].id].key, value,
                                 ORIGIN_LOCAL_FILE);
    }
    config_clear(&trial);
    run_info_add_setting(&import->info, option_specs[OPT_NO_MODEL].key, "yes", ORIGIN_FLAG);
}

/* They are text such as "[0, 1]", or before 0.9 an array. */
static int find_ranks(struct replay_host *host, unsigned position)
{
    const struct perun_item *list = perun_find(host->host, PERUN_ATTRIBUTE, "mpi_ranks");
    union perun_value *values = list && list->is_array ? perun_fetch(host->tree, list) : NULL;
    const char *at = perun_text(host->host, "mpi_ranks", "");
    uint64_t rank;
    int rc = 0;
    number_list_clear(&host->ranks);
    while (rc == 0) {
        at += strcspn(at, "0123456789");
        if (values && host->ranks.count < list->array.count)
            rank = values[host->ranks.count].whole;
        else if (!text_scan_u64(&at, &rank))
            break;
        rc = number_list_add(&host->ranks, (unsigned)rank);
    }
    if (!host->ranks.count)
        rc = number_list_add(&host->ranks, position);
    number_list_settle(&host->ranks);
    free(values);
    return rc;
}

static uint64_t whole_text(const struct perun_item *node, const char *name, uint64_t fallback)
{
    uint64_t number;
    return text_to_u64(perun_text(node, name, ""), &number) ? number : fallback;
}

static void describe_host(struct import *import, unsigned round)
{
    const struct replay_host *host = &import->host;
    struct run_info *info = &import->info;
    info->round = round;
    info->host = (struct host_info){0};
    TEXT_COPY(info->host.name, host->host->name);
    TEXT_COPY(info->host.cpu_model, perun_text(host->round, "processor", ""));
    if (host->is_ours)
        info->host.cpu_count = (unsigned)whole_text(host->round, "core_count", 0);
    info->anchor_ns = REPLAY_START_NS;
    uint64_t start_ns = whole_text(host->host, "jobwatt_start_unix_ns", UINT64_MAX);
    info->anchor_unix_ns = start_ns < INT64_MAX / 2 ? (int64_t)start_ns : import->round_unix_ns;
}

static int record_host(struct import *import, struct recording_writer *writer, struct error *err)
{
    const struct replay_host *host = &import->host;
    struct sink sink = recording_writer_sink(writer);
    int64_t end_ns;
    int rc = perun_replay_sensors(host, &sink, &end_ns, err);
    if (rc < 0)
        return error_set(err, rc, "%s: %s", import->path, err->text);
    perun_replay_regions(host, &sink);
    uint64_t status = whole_text(import->run, "jobwatt_exit_status", UINT64_MAX);
    bool is_last = !perun_seek(host->round->next, PERUN_GROUP);
    recording_writer_set_exit(writer, status > 255 ? EXIT_UNKNOWN : is_last ? (int)status : 0, 0);
    sink.stop(sink.self, end_ns);
    rc = recording_writer_finish(writer);
    rc = rc < 0 ? rc : host->tree->failure;
    return rc < 0 ? error_set(err, rc, "cannot read %s: %s", import->path, strerror(-rc)) : 0;
}

static void lower_basis(struct energy *energy)
{
    if (energy->basis == BASIS_COUNTER)
        energy->basis = BASIS_INTEGRATED;
}

/* Our files give every meter as a counter, and say apart what is less sure than that. */
static void restore_doubts(const struct perun_item *node, struct host_result *host)
{
    static const char *const groups[COMPONENT_COUNT] = {"cpu", "ram", "gpu", "other"};
    double coverage;
    if (text_to_double(perun_text(node, "jobwatt_coverage", ""), &coverage))
        host->usage.coverage = figure_clamp(coverage, 0, 1);
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        PERUN_EACH_NODE (sensor, perun_group(perun_group(node, "nodes"), groups[i])) {
            if (strcmp(perun_text(sensor, "basis", ""), basis_names[BASIS_INTEGRATED]) != 0)
                continue;
            lower_basis(&host->usage.components[i]);
            lower_basis(&host->usage.total);
            for (size_t k = 0; k < host->gpu_count; k++) {
                if (strcmp(host->gpus[k].device.id, perun_text(sensor, "uuid", "")) == 0)
                    lower_basis(&host->gpus[k].energy);
            }
        }
    }
}

static int add_host(struct import *import, struct error *err)
{
    struct perun_tree room;
    perun_tree_init(&room, NULL);
    struct recording_input input = {.fd = room.scratch_fd};
    struct recording_writer *writer = recording_writer_create(input.fd, &import->info);
    int rc = writer ? record_host(import, writer, err) : error_no_memory(err);
    recording_writer_destroy(writer);
    struct listed_recording listed = {(char *)import->path, &input};
    struct report *report = import->loading.report;
    if (rc == 0 && (rc = loading_add_host(&import->loading, &listed, 0, err)) == 0)
        restore_doubts(import->host.host, &report->hosts[report->host_count - 1]);
    perun_tree_clear(&room);
    return rc;
}

static int add_round(struct import *import, const struct perun_item *round, unsigned number,
                     struct error *err)
{
    struct replay_host *host = &import->host;
    unsigned position = 0;
    host->round = round;
    int rc = perun_replay_list_calls(host) < 0 ? error_no_memory(err) : 0;
    PERUN_EACH_NODE (node, round) {
        if (rc < 0)
            break;
        host->host = node;
        describe_host(import, number);
        rc = find_ranks(host, position++) < 0 ? error_no_memory(err) : add_host(import, err);
    }
    free(host->calls);
    number_list_clear(&host->ranks);
    return rc;
}

static int compare_rounds(const void *left, const void *right)
{
    return strverscmp(((const struct perun_item *)left)->name,
                      ((const struct perun_item *)right)->name);
}

/* perun notes no round's start, so each is taken to follow the one before. */
static int add_rounds(struct import *import, struct error *err)
{
    struct perun_item *rounds = NULL;
    size_t count = 0;
    int rc = 0;
    PERUN_EACH_NODE (round, import->run) {
        struct perun_item *slot = ARRAY_ADD(rounds, count);
        if (slot)
            *slot = *round;
        else
            rc = error_no_memory(err);
    }
    if (count)
        qsort(rounds, count, sizeof *rounds, compare_rounds);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        rounds[i].next = i + 1 < count ? &rounds[i + 1] : NULL;
        rc = add_round(import, &rounds[i], (unsigned)i, err);
        if (import->loading.span.known)
            import->round_unix_ns = import->loading.span.last_unix_ns;
    }
    free(rounds);
    return rc;
}

static void add_warnings(const struct import *import, bool was_chosen)
{
    struct report *report = import->loading.report;
    const char *note = perun_text(import->run, "jobwatt_warnings", "");
    while (*(note += strspn(note, "\n- "))) {
        size_t length = strcspn(note, "\n");
        text_list_addf(&report->warnings, "%.*s", (int)length, note);
        note += length;
    }
    size_t runs = 0;
    PERUN_EACH_NODE (run, import->app)
        runs++;
    if (runs > 1 && !was_chosen)
        text_list_addf(&report->warnings,
                       "The file holds %zu runs, and this is the latest; --run-id chooses another.",
                       runs);
    report->complete &= !perun_text(import->run, "jobwatt_complete", NULL);
}

static int import_run(struct import *import, bool was_chosen, struct error *err)
{
    struct report *report = import->loading.report;
    TEXT_COPY(import->info.app, import->app->name);
    TEXT_COPY(import->info.run_id, import->run->name);
    import->host.is_ours = perun_text(import->run, "jobwatt_version", NULL);
    bool has_date =
        time_parse(perun_text(import->run, "execution_dt", ""), &import->round_unix_ns, NULL) == 0;
    record_factors(import);
    int rc = add_rounds(import, err);
    if (rc == 0 && !report->host_count)
        rc = error_set(err, -ENODATA, "%s: the run %s has no hosts", import->path,
                       import->run->name);
    add_warnings(import, was_chosen);
    rc = rc < 0 ? rc : loading_conclude(&import->loading, err);
    report->has_dates &= has_date;
    report->has_exit = !import->loading.exit_unknown;
    loading_clear(&import->loading);
    return rc;
}

/* A first look at the outline finds the run, so that the others' readings are never loaded. */
static int read_run(struct perun_tree *tree, struct import *import, const char *id,
                    struct error *err)
{
    struct perun_item *root, *app, *run;
    enum perun_kind kind = perun_kind_of(import->path);
    int rc = kind == PERUN_IS_CSV
                 ? perun_csv_read(tree, import->path, &app, err)
                 : perun_read_file(tree, import->path, id ? id : "", &root, &app, err);
    if (rc < 0 || (rc = perun_choose_run(app, id, import->path, &run, err)) < 0)
        return rc;
    if (!id && kind == PERUN_IS_HDF5 &&
        ((rc = perun_read_file(tree, import->path, run->name, &root, &app, err)) < 0 ||
         (rc = perun_choose_run(app, run->name, import->path, &run, err)) < 0))
        return rc;
    import->app = app;
    import->run = run;
    return 0;
}

int load_perun_file(const char *path, const struct load_request *request, struct report *report,
                    struct error *err)
{
    const struct setting *chosen = request->config ? &request->config->settings[OPT_RUN_ID] : NULL;
    /* An id in a file or a variable is meant for new runs. */
    const char *id = chosen && chosen->origin == ORIGIN_FLAG ? chosen->text : NULL;
    *report = (struct report){.complete = true};
    struct perun_tree tree;
    perun_tree_init(&tree, NULL);
    struct import import = {{request, report}, path, .host.tree = &tree};
    int rc = read_run(&tree, &import, id, err);
    rc = rc < 0 ? rc : import_run(&import, id != NULL, err);
    perun_tree_clear(&tree);
    return rc;
}
