#include "cli/stacks/sampling.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sysroot.h"
#include "cli/stacks/load.h"
#include "format/stacks_file.h"

#define FOLLOW_PATIENCE_MS 1500
#define STOP_PATIENCE_NS (3 * NS_PER_S)

void stack_sampling_start(struct stack_sampling *sampling, const char *recording_path,
                          unsigned rate_hz, struct job_processes *job)
{
    char path[PATH_MAX];
    struct error err;
    int file = stacks_path(recording_path, path)
                   ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                   : -1;
    if (file < 0)
        return;
    sampling->fd = stacks_program_start(rate_hz, NULL, file, &sampling->pid, &err);
    if (sampling->fd >= 0) {
        job_processes_add_stranger(job, sampling->pid);
    } else {
        dprintf(file, STACKS_HEADER "\nproblem failed %s\nend\n", err.text);
        *sampling = (struct stack_sampling){0};
    }
    close(file);
}

static void list_children(const struct job_processes *job, pid_t parent, FILE *out)
{
    char text[1024];
    uint64_t pid;
    sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/%d/task/%d/children", parent, parent);
    for (const char *at = text; text_scan_u64(&at, &pid);) {
        if (!job_processes_is_stranger(job, (pid_t)pid))
            fprintf(out, " %d", (pid_t)pid);
    }
}

void stack_sampling_follow(const struct stack_sampling *sampling, const struct job_processes *job)
{
    char pids[STACKS_ORDER_BYTES] = "", answers[64];
    FILE *out = sampling->pid ? fmemopen(pids, sizeof pids - 1, "w") : NULL;
    if (!out)
        return;
    if (job->includes_ancestor)
        fprintf(out, "%d", job->ancestor);
    else if (job->ancestor)
        list_children(job, job->ancestor, out);
    for (const _Atomic pid_t *rank = job->ranks; *rank; rank++) {
        if (*rank > 0)
            list_children(job, *rank, out);
    }
    fclose(out);
    while (recv(sampling->fd, answers, sizeof answers, MSG_DONTWAIT) > 0) /* that came too late */
        continue;
    if (pids[0] && send(sampling->fd, pids, strlen(pids), MSG_DONTWAIT | MSG_NOSIGNAL) > 0)
        poll(&(struct pollfd){sampling->fd, POLLIN}, 1, FOLLOW_PATIENCE_MS);
}

void stack_sampling_stop(struct stack_sampling *sampling, struct job_processes *job)
{
    if (!sampling->pid)
        return;
    shutdown(sampling->fd, SHUT_WR);
    int64_t deadline_ns = clock_monotonic_ns() + STOP_PATIENCE_NS;
    /* If it ended earlier, the wait for the command may have reaped it. */
    while (waitpid(sampling->pid, NULL, WNOHANG) == 0) {
        if (clock_monotonic_ns() >= deadline_ns) {
            kill(sampling->pid, SIGKILL);
            break;
        }
        poll(NULL, 0, 2);
    }
    if (clock_monotonic_ns() < deadline_ns) /* else it stays a stranger, for whoever reaps it */
        job_processes_forget(job, sampling->pid);
    close(sampling->fd);
    *sampling = (struct stack_sampling){0};
}
