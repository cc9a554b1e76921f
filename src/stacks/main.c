/*
 * jobwatt-stacks RATE                    follows the processes whose ids come on standard input
 * jobwatt-stacks RATE CGROUP UID CPUS    follows a control group, as that user
 *
 * It writes the stacks to standard output until standard input, a socket, ends. Each packet there
 * holds ids, and is answered with a byte once they are followed.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sysroot.h"
#include "format/stacks_file.h"
#include "sampler/setup.h"
#include "stacks/profiler.h"

#define LOOK_NS NS_PER_S
#define FIRST_LOOK_NS (50 * NS_PER_MS)

/* One that another thread opened while we were being started must not pass to the job's owner. */
static void close_inherited(void)
{
    struct text_list names;
    uint64_t fd;
    sysroot_list(&sysroot_own, &names, "", "/proc/self/fd");
    for (size_t i = 0; i < names.count; i++) {
        if (text_to_u64(names.items[i], &fd) && fd > STDERR_FILENO)
            close((int)fd);
    }
    text_list_clear(&names);
}

static void set_up_process(void)
{
    close_inherited();
    /* A scheduler signals every process of a job, and the job may well go on after that. */
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setup_raise_file_limit();
    /* If memory runs out, we go before any process of the job's. */
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

/* False at the end of the input. */
static bool take_orders(struct profiler_run *run, bool follows)
{
    char text[STACKS_ORDER_BYTES];
    ssize_t length = read(STDIN_FILENO, text, sizeof text - 1);
    if (length <= 0)
        return false;
    text[length] = '\0';
    uint64_t pid;
    for (const char *at = text; follows && text_scan_u64(&at, &pid) && pid <= INT_MAX;)
        follow_family(run, (pid_t)pid);
    send(STDIN_FILENO, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    return true;
}

/* Returns when to look again: soon at first, and then each second. 0 after a failure. */
static int64_t tend_group(struct profiler_run *run, struct job_group *group, int64_t began_ns)
{
    struct error err;
    int rc = group->is_entered ? 0 : group_enter(run, group, &err);
    if (rc < 0 && rc != -EAGAIN) {
        journal_problem(&run->journal, rc, &err);
        return 0;
    }
    if (group->is_watched)
        return INT64_MAX;
    if (rc == 0)
        group_look(run, group);
    int64_t now_ns = clock_monotonic_ns(), pause_ns = (now_ns - began_ns) / 2 + FIRST_LOOK_NS;
    return now_ns + (pause_ns < LOOK_NS ? pause_ns : LOOK_NS);
}

static int sample(struct profiler_run *run, struct job_group *group)
{
    struct journal *journal = &run->journal;
    int64_t began_ns = clock_monotonic_ns(), look_ns = group ? began_ns : INT64_MAX;
    for (bool goes_on = true; goes_on;) {
        if (group && clock_monotonic_ns() >= look_ns &&
            !(look_ns = tend_group(run, group, began_ns)))
            break;
        if (journal->has_problem && !journal->from_ns)
            break;
        int64_t due_ns = journal->from_ns ? journal_due_ns(journal) : INT64_MAX;
        int64_t wait_ns = (due_ns < look_ns ? due_ns : look_ns) - clock_monotonic_ns();
        struct timespec wait = clock_timespec(wait_ns < 0         ? 0
                                              : wait_ns < LOOK_NS ? wait_ns
                                                                  : LOOK_NS);
        ppoll(run->events.waits, run->events.wait_count, &wait, NULL);
        if (run->events.waits[0].revents)
            goes_on = take_orders(run, !group);
        if (!journal->from_ns)
            continue;
        /* The clocks are read first, so that they count nothing whose sample is left for later. */
        bool writes = !goes_on || clock_monotonic_ns() >= due_ns;
        uint64_t cpu_us = writes ? events_cpu_us(&run->events) : 0;
        int64_t now_ns = clock_monotonic_ns();
        records_read(run, now_ns);
        journal->is_ending = !goes_on;
        if (writes && !journal_write(journal, now_ns, cpu_us))
            return EXIT_FAILURE;
    }
    journal_end(journal);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static struct profiler_run run;
    uint64_t rate_hz, owner = 0;
    if ((argc != 2 && argc != 5) || !text_to_u64(argv[1], &rate_hz) || !rate_hz ||
        rate_hz > STACKS_MOST_RATE_HZ ||
        (argc == 5 && (!text_to_u64(argv[3], &owner) || owner >= UINT32_MAX))) {
        fputs(STACKS_PROGRAM
              " is run by jobwatt and jobwatt-agent; try jobwatt run --profile stacks\n",
              stderr);
        return 2;
    }
    set_up_process();
    uint64_t period_us = 1000000 / rate_hz;
    if (journal_open(&run.journal, stdout, period_us) < 0 ||
        events_init(&run.events, period_us, argc == 5 && argv[4][0] ? argv[4] : NULL,
                    STDIN_FILENO) < 0)
        return EXIT_FAILURE;
    run.binaries.tree = run.journal.tree;
    struct job_group group = {argv[2], (uid_t)owner};
    _exit(sample(&run, argc == 5 ? &group : NULL)); /* the kernel frees all at once */
}
