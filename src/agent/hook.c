#include "agent/hook.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/files.h"

#define PATIENCE_MS 300
#define LATE_NS NS_PER_S
#define MAX_NOTES 8192
#define NOTES_SUFFIX ".missed"

static int open_notes(const char *socket_path, bool makes)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s" NOTES_SUFFIX, socket_path) >= (int)sizeof path)
        return -ENAMETOOLONG;
    if (makes)
        mkdir(path, 0700);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static int is_note(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Oldest first. Free the list with free_notes. */
static int list_notes(int notes_fd, struct dirent ***entries)
{
    *entries = NULL;
    int count = notes_fd < 0 ? 0 : scandirat(notes_fd, ".", entries, is_note, alphasort);
    return count < 0 ? 0 : count;
}

static void free_notes(struct dirent **entries, int count)
{
    while (count > 0)
        free(entries[--count]);
    free((void *)entries);
}

/* The folder is there only where an agent has run, and only root and its user can enter it. */
static bool leave_note(const char *socket_path, const struct link_packet *request)
{
    int notes_fd = open_notes(socket_path, false);
    if (notes_fd < 0)
        return false;
    struct dirent **entries;
    int count = list_notes(notes_fd, &entries);
    free_notes(entries, count);
    char name[64];
    snprintf(name, sizeof name, ".%020lld-%d", (long long)clock_unix_ns(), getpid());
    int fd = count < MAX_NOTES
                 ? openat(notes_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644)
                 : -1;
    bool left = fd >= 0 && fchmod(fd, 0644) == 0 &&
                write(fd, request->text, request->length) == (ssize_t)request->length &&
                renameat(notes_fd, name, notes_fd, name + 1) == 0;
    if (!left)
        unlinkat(notes_fd, name, 0);
    if (fd >= 0)
        close(fd);
    close(notes_fd);
    return left;
}

int hook_run(const char *socket_path, const char *verb, struct error *err)
{
    struct link_packet request, answer;
    char id[LEDGER_ID_BYTES];
    link_begin(&request, verb);
    link_add_number(&request, "time_ms", (uint64_t)(clock_unix_ns() / NS_PER_MS));
    for (char **entry = environ; *entry; entry++)
        link_add_variable(&request, *entry);
    if (!link_get(&request, "SLURM_JOB_ID", id, sizeof id) &&
        !link_get(&request, "SLURM_JOBID", id, sizeof id))
        return error_set(err, -EINVAL,
                         "%s needs SLURM_JOB_ID; call it from Slurm's Prolog or Epilog", verb);
    struct error cause;
    int rc = link_ask(socket_path, &request, &answer, PATIENCE_MS, &cause);
    uint64_t on_disk = 0;
    if (rc == 0 && link_get_number(&answer, "on_disk", &on_disk) && !on_disk)
        leave_note(socket_path, &request); /* its disk is slow, and it might not live to write */
    if (rc == 0)
        return 0;
    bool noted = rc != -EPROTO && leave_note(socket_path, &request);
    return error_set(err, rc, "%s%s", cause.text, noted ? "; a note is left for it" : "");
}

int hook_open_notes(const char *socket_path)
{
    struct stat status;
    int fd = open_notes(socket_path, true);
    if (fd < 0 ||
        (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 022)))
        return fd;
    close(fd);
    return -EPERM;
}

int hook_deliver(const struct link_packet *request, struct books *books, bool is_note)
{
    int64_t now_ns = clock_monotonic_ns(), unix_ns = clock_unix_ns(), age_ns = 0;
    uint64_t time_ms;
    if (link_get_number(request, "time_ms", &time_ms) && time_ms < (uint64_t)(unix_ns / NS_PER_MS))
        age_ns = unix_ns - (int64_t)time_ms * NS_PER_MS;
    bool is_late = is_note || age_ns > LATE_NS;
    /* Jobs from before the boot are over. */
    if (is_note && age_ns > now_ns)
        return 0;
    return books_notice(books, request, link_is(request, "job-start"),
                        is_late ? now_ns - age_ns : now_ns, is_late);
}

size_t hook_take_notes(int notes_fd, struct books *books)
{
    struct dirent **entries;
    int count = list_notes(notes_fd, &entries);
    for (int i = 0; i < count; i++) {
        struct link_packet request;
        char *text = files_read(notes_fd, entries[i]->d_name, sizeof request.text - 1);
        request.length = (size_t)(stpcpy(request.text, text ? text : "") - request.text);
        if (link_is(&request, "job-start") || link_is(&request, "job-end"))
            hook_deliver(&request, books, true);
        free(text);
        unlinkat(notes_fd, entries[i]->d_name, 0);
    }
    free_notes(entries, count);
    return (size_t)count;
}
