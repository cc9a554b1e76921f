#include "source/agent_link.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/proc_file.h"

void link_begin(struct link_packet *packet, const char *word)
{
    packet->length =
        (size_t)snprintf(packet->text, sizeof packet->text, LINK_GREETING "%s\n", word);
}

bool link_is(const struct link_packet *packet, const char *word)
{
    const char *rest = text_after(packet->text, LINK_GREETING);
    rest = rest ? text_after(rest, word) : NULL;
    return rest && (!*rest || *rest == '\n');
}

void link_add(struct link_packet *packet, const char *key, const char *value)
{
    char clean[LINK_VALUE_BYTES];
    TEXT_COPY(clean, value);
    size_t room = sizeof packet->text - packet->length;
    if (strlen(key) + strlen(clean) + 2 < room)
        packet->length +=
            (size_t)snprintf(packet->text + packet->length, room, "%s=%s\n", key, clean);
}

void link_add_number(struct link_packet *packet, const char *key, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%llu", (unsigned long long)value);
    link_add(packet, key, text);
}

void link_add_lines(struct link_packet *packet, const struct link_packet *lines)
{
    size_t room = sizeof packet->text - packet->length - 1;
    const char *last = memrchr(lines->text, '\n', lines->length < room ? lines->length : room);
    size_t length = last ? (size_t)(last + 1 - lines->text) : 0;
    memcpy(packet->text + packet->length, lines->text, length);
    packet->text[packet->length += length] = '\0';
}

void link_add_variable(struct link_packet *packet, const char *entry)
{
    static const char *const names[] = {
        "SLURM_JOB_ID",
        "SLURM_JOBID",
        "SLURM_JOB_SLUID",
        "SLURM_RESTART_COUNT",
        "SLURM_JOB_RESTART_COUNT",
        "SLURM_JOB_UID",
        "SLURM_JOB_USER",
        "SLURM_JOB_ACCOUNT",
        "SLURM_JOB_PARTITION",
        "SLURM_JOB_NAME",
        "SLURM_CLUSTER_NAME",
        "SLURM_CONF",
        "SLURMD_NODENAME",
        "SLURM_JOB_NODELIST",
        "SLURM_JOB_CPUS_PER_NODE",
        "SLURM_CPUS_ON_NODE",
        "SLURM_MEM_PER_NODE",
        "SLURM_MEM_PER_CPU",
        "SLURM_JOB_GPUS",
        "SLURM_STEP_ID",
        "SLURM_STEP_GPUS",
        "SLURM_SHARDS_ON_NODE",
        "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
        "CUDA_VISIBLE_DEVICES",
        "ROCR_VISIBLE_DEVICES",
        "PBS_ACCOUNT",
        "PBS_QUEUE",
        "PBS_JOBNAME",
        "NCPUS",
        "LSB_PROJECT_NAME",
        "LSB_QUEUE",
        "LSB_JOBNAME",
        "USER",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const char *rest = text_after(entry, names[i]);
        if (rest && *rest == '=')
            link_add(packet, names[i], rest + 1);
    }
}

bool link_get(const struct link_packet *packet, const char *key, char *value, size_t size)
{
    for (const char *line = packet->text; *line; line = proc_file_next_line(line)) {
        const char *rest = text_after(line, key);
        if (!rest || *rest++ != '=' || !*rest || *rest == '\n')
            continue;
        char raw[LINK_VALUE_BYTES];
        snprintf(raw, sizeof raw, "%.*s", (int)strcspn(rest, "\n"), rest);
        text_copy(value, size, raw);
        return true;
    }
    return false;
}

bool link_get_number(const struct link_packet *packet, const char *key, uint64_t *value)
{
    char text[32];
    uint64_t number;
    if (!link_get(packet, key, text, sizeof text) || !text_to_u64(text, &number))
        return false;
    *value = number;
    return true;
}

int link_address(const char *path, struct sockaddr_un *address, int *folder_fd)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    *folder_fd = -1;
    const size_t room = sizeof address->sun_path;
    if (snprintf(address->sun_path, room, "%s", path) < (int)room)
        return 0;
    char folder[PATH_MAX];
    const char *name = strrchr(path, '/');
    if (!name || snprintf(folder, sizeof folder, "%.*s/", (int)(name - path), path) >= PATH_MAX)
        return -ENAMETOOLONG;
    if ((*folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
        return -errno;
    bool fits =
        snprintf(address->sun_path, room, "/proc/self/fd/%d%s", *folder_fd, name) < (int)room;
    return fits ? 0 : -ENAMETOOLONG;
}

static int deliver(int fd, const char *path, const struct link_packet *request, int patience_ms)
{
    struct sockaddr_un address;
    struct timeval limit = {patience_ms / 1000, patience_ms % 1000 * 1000 + 1};
    int folder_fd, rc = link_address(path, &address, &folder_fd);
    if (rc == 0 && (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) < 0 ||
                    connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
                    send(fd, request->text, request->length, MSG_NOSIGNAL | MSG_DONTWAIT) < 0))
        rc = -errno;
    if (folder_fd >= 0)
        close(folder_fd);
    return rc;
}

static int await_answer(int fd, struct link_packet *answer, int64_t deadline_ns)
{
    for (int64_t left_ns; (left_ns = deadline_ns - clock_monotonic_ns()) > 0;) {
        if (poll(&(struct pollfd){fd, POLLIN}, 1, (int)(left_ns / NS_PER_MS) + 1) <= 0)
            continue;
        ssize_t length = recv(fd, answer->text, sizeof answer->text - 1, MSG_DONTWAIT);
        if (length <= 0)
            return -ECONNRESET;
        answer->text[answer->length = (size_t)length] = '\0';
        return 0;
    }
    return -ETIMEDOUT;
}

static int check_answer(const struct link_packet *answer, struct error *err)
{
    char reason[256] = "its answer is not understood";
    link_get(answer, "reason", reason, sizeof reason);
    return link_is(answer, "ok") ? 0 : error_set(err, -EPROTO, "the agent refused: %s", reason);
}

int link_ask(const char *path, const struct link_packet *request, struct link_packet *answer,
             int patience_ms, struct error *err)
{
    int64_t deadline_ns = clock_monotonic_ns() + patience_ms * NS_PER_MS;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    int rc = fd < 0 ? -errno : deliver(fd, path, request, patience_ms);
    if (rc == 0)
        rc = await_answer(fd, answer, deadline_ns);
    if (fd >= 0)
        close(fd);
    if (rc < 0)
        return error_set(err, rc, "no answer from an agent at %s: %s", path, strerror(-rc));
    return check_answer(answer, err);
}

int link_exchange(int fd, const struct link_packet *request, struct link_packet *answer,
                  int patience_ms, struct error *err)
{
    int rc = send(fd, request->text, request->length, MSG_NOSIGNAL | MSG_DONTWAIT) < 0
                 ? -errno
                 : await_answer(fd, answer, clock_monotonic_ns() + patience_ms * NS_PER_MS);
    return rc < 0 ? error_set(err, rc, "%s", strerror(-rc)) : check_answer(answer, err);
}
