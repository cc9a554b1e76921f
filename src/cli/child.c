/*
 * The command stays in our process group, so the terminal is its own. A signal sent to the whole
 * group, or by a scheduler to every process of the job, therefore reaches it without us, and must
 * not be passed on as well. Nothing in a signal says to whom else it went, so a third process, the
 * witness, tells us of each one that it gets: a signal that it missed was sent to us alone.
 */
#include "cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/sysroot.h"
#include "base/thread.h"

/* How far apart one sender's signals to the job's processes may arrive. */
#define BROADCAST_NS (100 * NS_PER_MS)
/* On a busy node, the witness may wait long for a CPU. */
#define WITNESS_PATIENCE_NS (2 * NS_PER_S)

static sigset_t handled_signals(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < ARRAY_LENGTH(faults); i++)
        sigdelset(&set, faults[i]);
    return set;
}

/* execvp says "permission denied" for a missing program too, if a folder on PATH is closed to us.
 */
static bool is_on_path(const char *program)
{
    int saved = errno;
    const char *folders = getenv("PATH");
    bool found = !folders || strchr(program, '/');
    while (!found && *folders) {
        char path[PATH_MAX];
        int length = (int)strcspn(folders, ":");
        snprintf(path, sizeof path, "%.*s%s%s", length, folders, length ? "/" : "", program);
        found = access(path, F_OK) == 0;
        folders += length + (folders[length] == ':');
    }
    errno = saved;
    return found;
}

static _Noreturn void become_command(const struct child *child, int gate_fd, char **argv)
{
    char go;
    if (read(gate_fd, &go, 1) != 1)
        _exit(EXIT_FAILURE);
    setrlimit(RLIMIT_NOFILE, &child->file_limit);
    sigaction(SIGCHLD, &child->on_child, NULL);
    sigprocmask(SIG_SETMASK, &child->mask, NULL);
    execvp(argv[0], argv);
    int failure = errno == EACCES && !is_on_path(argv[0]) ? ENOENT : errno;
    send(gate_fd, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(failure == ENOENT || failure == ENOTDIR ? 127 : 126);
}

/* Under another name, so that "pkill jobwatt" does not pass for a signal to the whole job. */
static void rename_witness(char **command)
{
    static const char name[] = "sigwitness";
    prctl(PR_SET_NAME, name);
    char *first = program_invocation_name;
    if (command[0] > first && (size_t)(command[0] - first) > sizeof name) {
        memset(first, ' ', (size_t)(command[0] - first) - 1);
        memcpy(first, name, sizeof name - 1);
    }
}

static _Noreturn void be_witness(int fd, pid_t parent, char **command)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    rename_witness(command);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        close(stream);
    sigset_t set = handled_signals();
    while (getppid() == parent) {
        int signal = sigwaitinfo(&set, NULL);
        unsigned char byte = (unsigned char)signal;
        if (signal > 0 && write(fd, &byte, 1) < 0)
            break;
    }
    _exit(EXIT_SUCCESS);
}

/* Without one, every signal is passed on. */
static void start_witness(struct child *child, char **command)
{
    int ends[2];
    pid_t parent = getpid();
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    pid_t pid = fork();
    if (pid == 0)
        be_witness(ends[1], parent, command);
    close(ends[1]);
    child->witness = pid > 0 ? pid : 0;
    child->witness_fd = ends[0];
    job_processes_add_stranger(child->job, child->witness);
}

void child_block_signals(sigset_t *before)
{
    sigset_t handled = handled_signals();
    sigprocmask(SIG_BLOCK, &handled, before);
}

int child_init(struct child *child, char **argv, struct job_processes *job, struct error *err)
{
    *child = (struct child){.job = job, .gate_fd = -1, .witness_fd = -1};
    sigset_t handled = handled_signals();
    child_block_signals(&child->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->on_child);
    getrlimit(RLIMIT_NOFILE, &child->file_limit);
    /* Processes that the command leaves behind become our children, and so stay counted. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    job_processes_init(job);
    if ((child->signal_fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        return error_set(err, -errno, "cannot watch for signals: %s", strerror(errno));
    start_witness(child, argv);
    return 0;
}

int child_prepare(struct child *child, char **argv, struct error *err)
{
    int gate[2];
    if (child->gate_fd >= 0)
        close(child->gate_fd);
    child->gate_fd = -1;
    child->stopped = false;
    if (child->witness_apart)
        child->witness_apart = setpgid(child->witness, getpgrp()) < 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0 || (child->pid = fork()) < 0)
        return error_set(err, -errno, "cannot start a process: %s", strerror(errno));
    if (child->pid == 0) {
        close(gate[0]);
        become_command(child, gate[1], argv);
    }
    close(gate[1]);
    child->gate_fd = gate[0];
    return 0;
}

void child_give_streams(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0)
        return;
    dup3(null, STDIN_FILENO, O_CLOEXEC);
    dup3(null, STDOUT_FILENO, O_CLOEXEC);
    close(null);
}

void child_release(struct child *child)
{
    child->released_ns = clock_monotonic_ns();
    send(child->gate_fd, "", 1, MSG_NOSIGNAL);
}

static bool reap(struct child *child, struct child_end *end)
{
    int status;
    const int flags = WNOHANG | WUNTRACED | WCONTINUED;
    for (pid_t pid; (pid = job_processes_wait(child->job, &status, flags)) > 0;) {
        bool ended = WIFEXITED(status) || WIFSIGNALED(status);
        if (pid == child->witness && ended)
            child->witness = 0;
        if (pid != child->pid)
            continue;
        child->stopped = WIFSTOPPED(status);
        if (!ended)
            continue;
        *end = (struct child_end){.time_ns = clock_monotonic_ns(),
                                  .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
        end->exit_status = end->signal ? 128 + end->signal : WEXITSTATUS(status);
        recv(child->gate_fd, &end->exec_errno, sizeof end->exec_errno, MSG_DONTWAIT);
        return true;
    }
    return false;
}

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/*
 * Our own doings raise some, and the job's processes send some to their parent, which would not
 * have been the command. Only the command's own wish to be ended is granted, and its wish to be
 * stopped.
 */
static bool is_not_for_command(const struct child *child, const struct signalfd_siginfo *info)
{
    pid_t sender = (pid_t)info->ssi_pid;
    int signal = (int)info->ssi_signo;
    if (signal == SIGTSTP || (sender == child->pid && (signal == SIGTERM || signal == SIGINT)))
        return false;
    return sender == getpid() || (sender > 0 && job_processes_include(child->job, sender));
}

static void take_signals(struct child *child, int64_t now_ns)
{
    struct signalfd_siginfo info;
    while (read(child->signal_fd, &info, sizeof info) == sizeof info) {
        int signal = (int)info.ssi_signo;
        if (signal == SIGCHLD || is_not_for_command(child, &info))
            continue;
        if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
            child->stop_signal = signal;
        else if (signal == SIGCONT)
            child->stop_signal = 0;
        child->interrupted |= signal == SIGINT || signal == SIGTERM || signal == SIGQUIT ||
                              (signal == SIGHUP && !is_ignored(SIGHUP));
        if (!child->received_ns[signal])
            child->received_ns[signal] = now_ns;
    }
}

bool child_interrupted(struct child *child)
{
    take_signals(child, clock_monotonic_ns());
    return child->interrupted;
}

static void take_testimony(struct child *child, int64_t now_ns)
{
    unsigned char signals[64];
    ssize_t count = read(child->witness_fd, signals, sizeof signals);
    for (ssize_t i = 0; i < count; i++)
        child->witnessed_ns[signals[i] % NSIG] = now_ns;
    if (count <= 0) {
        close(child->witness_fd);
        child->witness_fd = -1;
    }
}

static bool has_left_group(const struct child *child)
{
    return getpgid(child->pid) != getpgrp();
}

/*
 * A command such as timeout(1) makes a process group of its own, and the witness has to be outside
 * ours too to get what the command gets. Returns when to look again: soon at first, then seldom.
 */
static int64_t follow_command(struct child *child, int64_t now_ns)
{
    if (child->witness && !child->witness_apart && has_left_group(child))
        child->witness_apart = setpgid(child->witness, child->witness) == 0;
    return now_ns + (now_ns - child->released_ns) + BROADCAST_NS / 2;
}

/* A signal wakes it, and it sleeps again only once it has told us. */
static bool witness_has_more(const struct child *child)
{
    char text[128];
    sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/%d/stat", child->witness);
    const char *state = strrchr(text, ')');
    return (state && (text_after(state, ") R") || text_after(state, ") D"))) ||
           poll(&(struct pollfd){child->witness_fd, POLLIN, 0}, 1, 0) > 0;
}

/* Until when the witness may yet tell of a signal that we got; 0 if that is past. */
static int64_t testimony_due_ns(const struct child *child, int64_t received_ns, int64_t now_ns)
{
    if (now_ns < received_ns + BROADCAST_NS)
        return received_ns + BROADCAST_NS;
    return now_ns < received_ns + WITNESS_PATIENCE_NS && witness_has_more(child)
               ? now_ns + BROADCAST_NS / 10
               : 0;
}

/* Passes on what the command has not had, and returns when the next signal's wait is over. */
static int64_t settle_signals(struct child *child, int64_t now_ns)
{
    int64_t next_ns = INT64_MAX;
    for (int signal = 1; signal < NSIG; signal++) {
        int64_t received_ns = child->received_ns[signal];
        if (!received_ns)
            continue;
        bool alike = has_left_group(child) == child->witness_apart;
        bool had_it = alike && child->witnessed_ns[signal] > received_ns - BROADCAST_NS;
        int64_t due_ns =
            !had_it && alike && child->witness ? testimony_due_ns(child, received_ns, now_ns) : 0;
        if (due_ns) {
            next_ns = due_ns < next_ns ? due_ns : next_ns;
            continue;
        }
        if (!had_it)
            kill(child->pid, signal);
        child->received_ns[signal] = 0;
    }
    return next_ns;
}

static void suffer(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    signal(number, SIG_DFL);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

bool child_wait(struct child *child, int64_t patience_ns, struct child_end *end)
{
    int64_t now_ns = clock_monotonic_ns(), deadline_ns = now_ns + patience_ns;
    while (now_ns < deadline_ns) {
        int64_t next_ns = settle_signals(child, now_ns);
        if (next_ns == INT64_MAX)
            next_ns = follow_command(child, now_ns);
        /* The shell waits for us, so we stop when Ctrl-Z has stopped the command, and no sooner. */
        if (child->stopped && child->stop_signal) {
            child->received_ns[child->stop_signal] = 0;
            suffer(child->stop_signal);
            child->stop_signal = 0;
            next_ns = now_ns;
        }
        struct pollfd fds[] = {{child->signal_fd, POLLIN, 0}, {child->witness_fd, POLLIN, 0}};
        struct timespec timeout =
            clock_timespec((next_ns < deadline_ns ? next_ns : deadline_ns) - now_ns);
        ppoll(fds, ARRAY_LENGTH(fds), &timeout, NULL);
        now_ns = clock_monotonic_ns();
        if (fds[1].revents)
            take_testimony(child, now_ns);
        if (fds[0].revents) {
            take_signals(child, now_ns);
            if (reap(child, end))
                return true;
        }
    }
    return false;
}

void child_dismiss(struct child *child)
{
    close(child->gate_fd);
    close(child->signal_fd);
    close(child->witness_fd);
    if (child->witness) {
        kill(child->witness, SIGKILL);
        waitpid(child->witness, NULL, 0);
    }
}

struct finish_limit {
    struct child_end end;
    int64_t patience_ns;
};

static void *exit_late(void *argument)
{
    const struct finish_limit *limit = argument;
    struct timespec left = clock_timespec(limit->patience_ns);
    while (nanosleep(&left, &left) < 0 && errno == EINTR) {
    }
    child_exit_alike(&limit->end);
}

void child_limit_finish(const struct child_end *end, int64_t patience_ns)
{
    static struct finish_limit limit;
    limit = (struct finish_limit){*end, patience_ns};
    thread_start(NULL, exit_late, &limit);
}

void child_exit_alike(const struct child_end *end)
{
    if (end->signal) {
        prctl(PR_SET_DUMPABLE, 0); /* our core would replace the command's */
        suffer(end->signal);
    }
    _exit(end->exit_status);
}

void child_run(struct child *child, struct child_end *end)
{
    child_release(child);
    while (!child_wait(child, 3600 * NS_PER_S, end)) {
    }
}
