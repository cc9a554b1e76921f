#include "slurm/all_nodes.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/spawn.h"
#include "base/text.h"

#define PATIENCE_NS (500 * NS_PER_MS)
/* Slurm's marks for an unknown energy lie far above this. */
#define MOST_JOULES (UINT64_C(1) << 53)

/* True if the writer finished in time. */
static bool read_all(int fd, char *text, size_t size)
{
    size_t length = 0;
    int64_t deadline_ns = clock_monotonic_ns() + PATIENCE_NS;
    for (int64_t left_ns; (left_ns = deadline_ns - clock_monotonic_ns()) > 0;) {
        if (poll(&(struct pollfd){fd, POLLIN}, 1, (int)(left_ns / NS_PER_MS) + 1) <= 0)
            continue;
        ssize_t got = read(fd, text + length, size - 1 - length);
        if (got <= 0)
            return got == 0;
        text[length += (size_t)got] = '\0';
    }
    return false;
}

/* Unlike a call into Slurm's library, a program can be given up on when a node is dead. */
double all_nodes_joules(const struct settings *settings, uint32_t job_id, uint64_t node_count)
{
    char job[48], text[128] = "";
    snprintf(job, sizeof job, "--jobs=%u.extern", job_id);
    const char *argv[] = {
        settings->sstat, job, "-nP", "--noconvert", "--format=NTasks,ConsumedEnergyRaw", NULL};
    int ends[2];
    pid_t pid;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return NAN;
    int rc = spawn_program(
        &(struct spawn){argv, {SPAWN_NO_STREAM, ends[1], SPAWN_NO_STREAM}, .apart = true}, &pid);
    close(ends[1]);
    bool is_done = rc == 0 && read_all(ends[0], text, sizeof text);
    close(ends[0]);
    if (rc == 0 && !is_done)
        kill(pid, SIGKILL);
    if (rc == 0)
        waitpid(pid, NULL, is_done ? 0 : WNOHANG);
    const char *at = text;
    uint64_t answered, joules;
    return is_done && text_scan_u64(&at, &answered) && answered == node_count && *at++ == '|' &&
                   text_scan_u64(&at, &joules) && joules && joules < MOST_JOULES
               ? (double)joules
               : NAN;
}
