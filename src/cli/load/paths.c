/* From the paths and times that a user names to a report. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sysroot.h"
#include "base/timeparse.h"
#include "cli/folder.h"
#include "cli/history.h"
#include "cli/load/load.h"
#include "cli/perun/load.h"

static int parse_time(const struct setting *setting, int64_t *unix_ns, struct error *err)
{
    int rc = setting->text ? time_parse(setting->text, unix_ns, err) : 0;
    return rc < 0 ? error_set(err, rc, "%s: %s", setting->place, err->text) : 0;
}

int load_request_from_config(const struct config *config, struct load_request *request,
                             struct error *err)
{
    struct reckoning reckoning;
    *request = (struct load_request){config, INT64_MIN, INT64_MAX};
    int rc = reckoning_from_config(config, &reckoning, err);
    if (rc == 0)
        rc = parse_time(&config->settings[OPT_FROM], &request->from_unix_ns, err);
    if (rc == 0)
        rc = parse_time(&config->settings[OPT_TO], &request->to_unix_ns, err);
    if (rc == 0 && request->from_unix_ns >= request->to_unix_ns)
        rc = error_set(err, -EINVAL, "--from must come before --to");
    return rc;
}

static int load_file(const char *path, const struct load_request *request, struct report *report,
                     struct error *err)
{
    int fd = sysroot_open_path(path);
    if (fd < 0)
        return error_set(err, fd, "cannot read %s: %s", path, strerror(-fd));
    int rc;
    if (recording_is_one(fd) || folder_is_recording_name(path))
        rc = load_recording(&(struct recording_input){.fd = fd}, path, request, report, err);
    else if (perun_kind_of(path))
        rc = load_perun_file(path, request, report, err);
    else
        rc = load_power_log(path, request, report, err);
    close(fd);
    return rc;
}

/* Gives 1 for a file of perun's. A run of "jobwatt perun" that was killed has none. */
static int find_below(const char *path, char found[PATH_MAX], struct error *err)
{
    char hidden[PATH_MAX];
    struct error ignored;
    int rc = folder_find_run(path, found, err);
    if (rc != -ENOENT)
        return rc;
    if (perun_find_file(path, found))
        return 1;
    bool has_recordings = folder_join(hidden, path, PERUN_RECORDINGS_FOLDER) &&
                          folder_find_run(hidden, found, &ignored) == 0;
    return has_recordings ? 0 : rc;
}

static int load_path(const char *path, const struct load_request *request, struct report *report,
                     struct error *err)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return error_set(err, -errno, "cannot read %s: %s", path, strerror(errno));
    if (S_ISREG(status.st_mode))
        return load_file(path, request, report, err);
    if (!S_ISDIR(status.st_mode))
        return load_power_log(path, request, report, err);
    char run[PATH_MAX];
    int rc = find_below(path, run, err);
    if (rc > 0)
        return load_perun_file(run, request, report, err);
    if (rc == 0)
        rc = load_run(run, request, report, err);
    if (rc == 0)
        history_total(run, report, false);
    return rc;
}

static int add_place(const char *path, struct text_list *places, struct error *err)
{
    char run[PATH_MAX];
    struct stat status;
    if (stat(path, &status) < 0)
        return error_set(err, -errno, "cannot read %s: %s", path, strerror(errno));
    int rc = S_ISREG(status.st_mode) ? 0 : find_below(path, run, err);
    if (rc < 0)
        return rc;
    return text_list_add(places, S_ISREG(status.st_mode) ? path : run) < 0 ? error_no_memory(err)
                                                                           : 0;
}

int load_find_places(char *const *paths, size_t count, struct text_list *places, struct error *err)
{
    *places = (struct text_list){0};
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < count; i++)
        rc = add_place(paths[i], places, err);
    if (rc < 0)
        text_list_clear(places);
    return rc;
}

int load_paths(char *const *paths, size_t count, const struct load_request *request,
               struct report *report, struct error *err)
{
    *report = (struct report){0};
    if (count == 1)
        return load_path(paths[0], request, report, err);
    struct text_list places;
    int rc = load_find_places(paths, count, &places, err);
    if (rc == 0)
        rc = load_merged(&places, request, report, err);
    text_list_clear(&places);
    return rc;
}
