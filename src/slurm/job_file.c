#include "slurm/job_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "slurm/say.h"
#include "source/agent_notes.h"

#define FOLDER_SUFFIX ".jobs"

static int open_folder(const char *socket_path, bool makes)
{
    char path[PATH_MAX + sizeof FOLDER_SUFFIX];
    struct stat status;
    snprintf(path, sizeof path, "%.*s", (int)(strrchr(socket_path, '/') - socket_path),
             socket_path);
    if (makes && mkdir(path, 0755) == 0)
        chmod(path, 0755);
    snprintf(path, sizeof path, "%s" FOLDER_SUFFIX, socket_path);
    if (makes)
        mkdir(path, 0700);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    if (fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & 022))
        return fd;
    close(fd);
    return -EPERM;
}

/* With no flags, it is removed. */
static int reach_file(const char *socket_path, uint32_t id, int flags)
{
    char name[16];
    int folder_fd = open_folder(socket_path, flags & O_CREAT);
    if (folder_fd < 0)
        return folder_fd;
    snprintf(name, sizeof name, "%u", id);
    int rc = flags ? openat(folder_fd, name, flags, 0600) : unlinkat(folder_fd, name, 0);
    rc = rc < 0 ? -errno : rc;
    close(folder_fd);
    return rc;
}

static void describe(struct link_packet *packet, const char *time_key, uint64_t time_ms,
                     char *const *environment)
{
    link_add_number(packet, time_key, time_ms);
    for (char *const *entry = environment; *entry; entry++) {
        const char *nodes = text_after(*entry, "SLURM_NODELIST=");
        link_add_variable(packet, *entry);
        if (nodes)
            link_add(packet, "SLURM_JOB_NODELIST", nodes);
    }
}

/* Whether the agent is there to hear it cannot be known without waiting, so it gets a note too. */
static void tell(const char *socket_path, const char *verb, uint64_t time_ms,
                 char *const *environment)
{
    struct link_packet request, answer;
    link_begin(&request, verb);
    describe(&request, "time_ms", time_ms, environment);
    notes_leave(socket_path, &request);
    link_ask(socket_path, &request, &answer, 0, NULL);
}

void job_file_begin(const char *socket_path, uint32_t id, char *const *environment)
{
    struct link_packet lines = {0};
    uint64_t time_ms = (uint64_t)clock_unix_ms();
    describe(&lines, "job_ms", time_ms, environment);
    tell(socket_path, "job-start", time_ms, environment);
    int fd = reach_file(socket_path, id, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC);
    int rc = fd < 0                                                         ? fd
             : write(fd, lines.text, lines.length) == (ssize_t)lines.length ? 0
                                                                            : -ENOSPC;
    if (fd >= 0)
        close(fd);
    if (rc == 0)
        return;
    reach_file(socket_path, id, 0);
    say("cannot keep job %u in %s" FOLDER_SUFFIX ": %s", id, socket_path, strerror(-rc));
}

void job_file_end(const char *socket_path, uint32_t id, char *const *environment)
{
    reach_file(socket_path, id, 0);
    tell(socket_path, "job-end", (uint64_t)clock_unix_ms(), environment);
}

int job_file_read(const char *socket_path, uint32_t id, struct link_packet *lines)
{
    int fd = reach_file(socket_path, id, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fd;
    ssize_t length = read(fd, lines->text, sizeof lines->text - 1);
    close(fd);
    lines->text[lines->length = length > 0 ? (size_t)length : 0] = '\0';
    return length > 0 ? 0 : -EIO;
}
