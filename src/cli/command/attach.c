#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/sysroot.h"
#include "cli/commands.h"
#include "cli/publish.h"
#include "report/json_build.h"
#include "sampler/marks.h"

/* Without a pidfd (before Linux 5.3), the process's end is found this much late at most. */
#define LOOK_PERIOD_MS 50
#define MOST_WORDS 64

/* A process whose first thread has ended looks like a zombie while its other threads run. */
static bool is_running(pid_t pid)
{
    char text[1024];
    struct process_stat stat;
    if (sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/%d/stat", pid) < 0 ||
        !process_stat_parse(text, &stat))
        return false;
    return !text_after(strrchr(text, ')'), ") Z") || stat.threads > 1;
}

static void read_command_line(pid_t pid, char *text, size_t size, char *argv[MOST_WORDS])
{
    snprintf(text, size, "/proc/%d/cmdline", pid);
    int fd = sysroot_open_path(text);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    if (length <= 0)
        length = snprintf(text, size, "process-%d", pid);
    text[length] = '\0';
    size_t count = 0;
    for (char *word = text; word < text + length && count + 1 < MOST_WORDS;
         word += strlen(word) + 1)
        argv[count++] = word;
    argv[count] = NULL;
}

static void announce(const struct session *session, const char *address)
{
    char folder[PATH_MAX];
    json_object *line = json_object_new_object();
    json_put_text(line, "folder", realpath(session->folder, folder));
    json_put_text(line, "marks", address);
    puts(json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE));
    fflush(stdout);
    json_object_put(line);
}

static int open_pidfd(pid_t pid)
{
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, pid, 0);
#else
    (void)pid;
    return -1;
#endif
}

static bool input_has_ended(void)
{
    char ignored[256];
    ssize_t count = read(STDIN_FILENO, ignored, sizeof ignored);
    return count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
}

static void wait_for_end(struct session *session, pid_t pid, int signal_fd)
{
    struct pollfd watched[] = {
        {STDIN_FILENO, POLLIN}, {signal_fd, POLLIN}, {open_pidfd(pid), POLLIN}};
    bool has_pidfd = watched[2].fd >= 0;
    int64_t watched_ns = clock_monotonic_ns();
    while (has_pidfd || is_running(pid)) {
        poll(watched, ARRAY_LENGTH(watched),
             has_pidfd ? (int)(SESSION_WATCH_NS / NS_PER_MS) : LOOK_PERIOD_MS);
        if (watched[1].revents || watched[2].revents)
            return;
        /* In the background, what is typed is the shell's. */
        pid_t foreground = watched[0].revents ? tcgetpgrp(STDIN_FILENO) : -1;
        if (foreground > 0 && foreground != getpgrp())
            watched[0].fd = -1;
        else if (watched[0].revents && input_has_ended())
            return;
        if (clock_monotonic_ns() - watched_ns >= SESSION_WATCH_NS) {
            sampler_watch(session->sampler);
            watched_ns = clock_monotonic_ns();
        }
    }
}

/* The others stay blocked: a scheduler's warning to the job must not end its measurement. */
static int open_stop_signals(void)
{
    sigset_t before, stopping;
    child_block_signals(&before);
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGHUP);
    return signalfd(-1, &stopping, SFD_CLOEXEC);
}

int command_attach(const struct config *config, char **operands)
{
    static struct session session;
    struct error err;
    uint64_t number;
    if (!chosen_format(config))
        return EXIT_USAGE;
    if (!operands[0] || !text_to_u64(operands[0], &number) || !number || number > INT_MAX)
        return complain(EXIT_USAGE, "give the id of a process; for example: jobwatt attach 4711");
    pid_t pid = (pid_t)number;
    char text[4096], *argv[MOST_WORDS];
    read_command_line(pid, text, sizeof text, argv);
    if (session_describe(&session, config, argv, &err) < 0)
        return complain(EXIT_USAGE, "%s", err.text);
    if (!is_running(pid))
        return complain(EXIT_FAILURE, "no process %d is running, or it is hidden from you", pid);
    struct job_processes *job = &session.sampling.context.job;
    job->ancestor = pid;
    job->includes_ancestor = true;
    job_processes_add_stranger(job, getpid());

    int signal_fd = open_stop_signals();
    if (signal_fd < 0)
        return complain(EXIT_FAILURE, "cannot watch for signals: %s", strerror(errno));
    if (session_open(&session, &err) < 0) {
        session_discard(&session);
        return complain(EXIT_FAILURE, "%s", err.text);
    }
    char address[MARKS_ADDRESS_BYTES];
    int marks_fd = mark_pool_create(address);
    bool has_marks = marks_fd >= 0 && sampler_add_marks(session.sampler, marks_fd, 0) >= 0;
    session_start(&session);
    announce(&session, has_marks ? address : NULL);
    wait_for_end(&session, pid, signal_fd);

    static const struct child_end hung = {.exit_status = EXIT_FAILURE};
    struct child_end end = {.time_ns = clock_monotonic_ns(), .exit_status = EXIT_UNKNOWN};
    child_limit_finish(&hung, FINISH_PATIENCE_NS);
    session_stop(&session, &end);
    publish_run(&session, true);
    /* The sources are left open: closing one could hang, and so could a vendor's exit handler. */
    _exit(session.save_failure ? EXIT_FAILURE : EXIT_SUCCESS);
}
