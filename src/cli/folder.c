#include "cli/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/sysroot.h"
#include "cli/naming.h"
#include "recording/reader.h"

/* A project's folder, above DIR/APP/ID. */
#define SEARCH_DEPTH 3

#define CLAIM_NAME ".launch"
/* No launcher starts one job's hosts further apart. */
#define CLAIM_LIFE_S 600

bool folder_is_recording_name(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return suffix && strcmp(suffix, RECORDING_SUFFIX) == 0;
}

bool folder_join(char path[PATH_MAX], const char *folder, const char *name)
{
    size_t length = strlen(folder), name_length = strlen(name);
    while (length && folder[length - 1] == '/')
        length--;
    if (length + name_length + 1 >= PATH_MAX)
        return false;
    memmove(path, folder, length + 1);
    path[length] = '/';
    memcpy(path + length + 1, name, name_length + 1);
    return true;
}

static int make_folder(const char *path)
{
    return mkdir(path, 0777) == 0 ? 0 : -errno;
}

static int make_with_parents(char *path)
{
    int rc = make_folder(path);
    if (rc != -ENOENT)
        return rc;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        rc = make_folder(path);
        bool exists = rc == 0 || access(path, F_OK) == 0;
        *slash = '/';
        if (!exists)
            return rc;
    }
    return make_folder(path);
}

/* The first to make the link has the folder. Making a link is atomic on NFS and Lustre too. */
static int claim_folder(const char *folder, const struct folder_claim *claim)
{
    char link[PATH_MAX], report[PATH_MAX], held[256];
    struct text_list recordings;
    if (!folder_join(link, folder, CLAIM_NAME) || !folder_join(report, folder, "report.txt"))
        return -ENAMETOOLONG;
    folder_list_recordings(folder, &recordings);
    bool used = recordings.count > 0;
    text_list_clear(&recordings);
    if (!used && symlink(claim->key, link) == 0)
        return 0;
    /* Without links, sharing a folder is the lesser evil than one for each host. */
    if (errno == EPERM || errno == EOPNOTSUPP)
        return access(report, F_OK) == 0 ? -EEXIST : 0;
    if (!used && errno != EEXIST)
        return -errno;
    ssize_t length = readlink(link, held, sizeof held - 1);
    held[length < 0 ? 0 : length] = '\0';
    struct stat status;
    bool over = claim->repeats && (access(report, F_OK) == 0 || lstat(link, &status) < 0 ||
                                   time(NULL) - status.st_mtime > CLAIM_LIFE_S);
    return strcmp(held, claim->key) == 0 && !over ? 0 : -EEXIST;
}

int folder_create_run(const char *out, const struct folder_claim *claim, struct run_info *info,
                      char path[PATH_MAX], struct error *err)
{
    char app[NAMING_FILE_BYTES], id[NAMING_FILE_BYTES];
    naming_file(info->app, app);
    naming_file(info->run_id, id);
    for (unsigned attempt = 1;; attempt++) {
        char suffix[16] = "", name[NAME_MAX + 1];
        if (attempt > 1)
            snprintf(suffix, sizeof suffix, "_%u", attempt);
        snprintf(name, sizeof name, "%s%s", id, suffix);
        int rc = folder_join(path, out, app) && folder_join(path, path, name)
                     ? make_with_parents(path)
                     : -ENAMETOOLONG;
        bool made = rc == 0;
        errno = 0;
        if (claim && (made || rc == -EEXIST))
            rc = claim_folder(path, claim);
        if (rc < 0 && rc != -EEXIST)
            return error_set(err, rc, "cannot make a folder for the results in %s: %s", out,
                             strerror(-rc));
        if (rc == 0)
            rc = folder_create_recording(path, info, err);
        if (rc == -EEXIST)
            continue;
        if (rc < 0 && made)
            folder_remove_run(path, info);
        size_t length = strlen(info->run_id);
        text_copy(info->run_id + length, sizeof info->run_id - length, suffix);
        return rc;
    }
}

void folder_recording_name(const struct run_info *info, char name[NAME_MAX + 1])
{
    char host[NAMING_FILE_BYTES], round[16] = "", annex[16] = "";
    naming_file(info->host.name, host);
    if (info->round)
        snprintf(round, sizeof round, "+r%u", info->round);
    if (info->annex)
        snprintf(annex, sizeof annex, "+a%u", info->annex);
    snprintf(name, NAME_MAX + 1, "%s%s%s" RECORDING_SUFFIX, host, round, annex);
}

bool folder_recording_path(const char *folder, const struct run_info *info, char path[PATH_MAX])
{
    char name[NAME_MAX + 1];
    folder_recording_name(info, name);
    return folder_join(path, folder, name);
}

bool folder_beside_recording(const char *recording, const char *ending, char path[PATH_MAX])
{
    size_t length = strlen(recording);
    length -= folder_is_recording_name(recording) ? strlen(RECORDING_SUFFIX) : 0;
    return snprintf(path, PATH_MAX, "%.*s%s", (int)length, recording, ending) < PATH_MAX;
}

int folder_create_recording(const char *folder, const struct run_info *info, struct error *err)
{
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    int fd = folder_recording_path(folder, info, path)
                 ? open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)
                 : -1;
    return fd >= 0 ? fd : error_set(err, -errno, "cannot write to %s: %s", folder, strerror(errno));
}

void folder_remove_run(const char *folder, const struct run_info *info)
{
    char path[PATH_MAX];
    if (folder_recording_path(folder, info, path))
        unlink(path);
    struct text_list others;
    folder_list_recordings(folder, &others);
    if (!others.count && folder_join(path, folder, CLAIM_NAME))
        unlink(path);
    text_list_clear(&others);
    rmdir(folder);
    snprintf(path, sizeof path, "%s", folder);
    rmdir(dirname(path)); /* the application's, unless it has other runs */
}

int folder_list_recordings(const char *folder, struct text_list *names)
{
    struct text_list all;
    int rc = sysroot_list(&sysroot_own, &all, "", "%s", folder);
    *names = (struct text_list){0};
    for (size_t i = 0; rc == 0 && i < all.count; i++) {
        if (folder_is_recording_name(all.items[i]))
            rc = text_list_add(names, all.items[i]);
    }
    text_list_clear(&all);
    return rc;
}

/* A copy has new file times, so they serve only where the header cannot be read. */
static int64_t start_of(const char *folder, const char *name)
{
    char path[PATH_MAX];
    int fd = folder_join(path, folder, name) ? sysroot_open_path(path) : -1;
    if (fd < 0)
        return 0;
    struct run_info info;
    struct recording_reader *reader = NULL;
    struct stat status;
    int64_t unix_ns = 0;
    if (recording_reader_open(&(struct recording_input){.fd = fd}, &info, &reader, NULL) == 0)
        unix_ns = info.anchor_unix_ns;
    else if (fstat(fd, &status) == 0)
        unix_ns = status.st_mtime * INT64_C(1000000000);
    recording_reader_destroy(reader);
    close(fd);
    return unix_ns;
}

/* Notes the folder if it is the latest run so far; if it is no run, queues what is in it. */
static int visit(const char *folder, struct text_list *deeper, int64_t *latest_ns,
                 char path[PATH_MAX])
{
    struct text_list names;
    int rc = folder_list_recordings(folder, &names);
    int64_t start_ns = names.count ? start_of(folder, names.items[0]) : -1;
    text_list_clear(&names);
    if (start_ns >= 0 && start_ns >= *latest_ns) {
        *latest_ns = start_ns;
        snprintf(path, PATH_MAX, "%s", folder);
    }
    if (rc < 0 || start_ns >= 0 || !deeper)
        return rc;
    rc = sysroot_list(&sysroot_own, &names, "", "%s", folder);
    for (size_t i = 0; rc == 0 && i < names.count; i++) {
        char below[PATH_MAX];
        rc = folder_join(below, folder, names.items[i]) ? text_list_add(deeper, below) : 0;
    }
    text_list_clear(&names);
    return rc;
}

int folder_find_run(const char *top, char path[PATH_MAX], struct error *err)
{
    int64_t latest_ns = -1;
    struct text_list level = {0};
    int rc = visit(top, &level, &latest_ns, path);
    for (int depth = 1; depth <= SEARCH_DEPTH; depth++) {
        struct text_list deeper = {0};
        for (size_t i = 0; i < level.count; i++)
            visit(level.items[i], depth < SEARCH_DEPTH ? &deeper : NULL, &latest_ns, path);
        text_list_clear(&level);
        level = deeper;
    }
    if (rc < 0)
        return error_set(err, rc, "cannot read %s: %s", top, strerror(-rc));
    return latest_ns >= 0 ? 0 : error_set(err, -ENOENT, "no run of jobwatt is in or below %s", top);
}

int folder_replace_file(const char *folder, const char *name, const void *bytes, size_t count)
{
    char path[PATH_MAX], draft[PATH_MAX], draft_name[NAME_MAX + 1];
    snprintf(draft_name, sizeof draft_name, ".%s.%d", name, getpid());
    if (!folder_join(path, folder, name) || !folder_join(draft, folder, draft_name))
        return -ENAMETOOLONG;
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;
    ssize_t written = write(fd, bytes, count);
    int rc = written < 0 ? -errno : (size_t)written < count ? -ENOSPC : 0;
    if (close(fd) < 0 && rc == 0)
        rc = -errno;
    if (rc == 0 && rename(draft, path) < 0)
        rc = -errno;
    if (rc < 0)
        unlink(draft);
    return rc;
}
