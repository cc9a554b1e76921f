/*
 * "perun monitor". A program is started anew for each round. Python is started once, and is told
 * over a socket what to do next; jobwatt/perun/_rounds.py is the other end.
 *
 *   Python                we
 *   next VERSION          {"step": "warmup"}, {"step": "round", ...}, {"step": "done"} or "error"
 *   end STATUS
 *   run                   the run's node
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/program.h"
#include "cli/commands.h"
#include "cli/perun/rounds.h"
#include "format/perun/hdf5.h"
#include "report/json_build.h"

/* While a signal waits to be passed on, or the parent may have died. */
#define SIGNAL_LOOK_NS (20 * NS_PER_MS)
#define PARENT_LOOK_NS (500 * NS_PER_MS)

struct monitor {
    struct perun_rounds rounds;
    struct child child;
    pid_t parent; /* the job, if we have no child */
    bool has_ended, is_over;
    struct child_end end;
    int socket;
    FILE *to_python;
    unsigned warmed;
};

static bool signal_is_pending(const struct child *child)
{
    for (int signal = 1; signal < NSIG; signal++) {
        if (child->received_ns[signal])
            return true;
    }
    return child->stop_signal;
}

/* Passes signals on until fd, which may be -1, is readable (true) or the job has ended. */
static bool wait_for(struct monitor *monitor, int fd)
{
    struct child *child = monitor->rounds.child;
    while (!monitor->has_ended) {
        int64_t wait_ns = perun_round_watch(&monitor->rounds);
        int64_t most_ns = !child                     ? PARENT_LOOK_NS
                          : signal_is_pending(child) ? SIGNAL_LOOK_NS
                                                     : wait_ns;
        struct timespec wait = clock_timespec(wait_ns < most_ns ? wait_ns : most_ns);
        struct pollfd fds[] = {{fd, POLLIN},
                               {child ? child->signal_fd : -1, POLLIN},
                               {child ? child->witness_fd : -1, POLLIN}};
        ppoll(fds, ARRAY_LENGTH(fds), &wait, NULL);
        if (fds[0].revents)
            return true;
        monitor->has_ended =
            child ? child_wait(child, NS_PER_MS, &monitor->end) : getppid() != monitor->parent;
    }
    return false;
}

/* Lines are few and short, so they are read without a buffer that poll would not see. */
static bool read_line(struct monitor *monitor, char *line, size_t size)
{
    size_t length = 0;
    for (char byte; wait_for(monitor, monitor->socket) && read(monitor->socket, &byte, 1) == 1;) {
        line[length] = '\0';
        if (byte == '\n')
            return true;
        line[length] = byte;
        length += length + 1 < size;
    }
    return false;
}

static void put_live_settings(const struct monitor *monitor, json_object *step)
{
    const struct perun_call *call = monitor->rounds.call;
    char flag[CONFIG_MAX_TEXT + 64];
    struct text_list flags = {0};
    for (int key = PERUN_SAMPLING_PERIOD; key <= PERUN_EXCLUDE_SENSORS; key++) {
        snprintf(flag, sizeof flag, "--%s=%s", perun_keys[key].key,
                 key == PERUN_SAMPLING_PERIOD ? option_text(&call->config, OPT_PERIOD)
                                              : perun_setting(&call->settings, key));
        text_list_add(&flags, flag);
    }
    json_put_texts(step, "live", &flags);
    text_list_clear(&flags);
}

static void send_step(const struct monitor *monitor, const char *name, const char *error)
{
    json_object *step = json_object_new_object();
    json_put_text(step, "step", name);
    json_put_text(step, "error", error);
    json_put_bool(step, "parallel", monitor->rounds.parallel);
    if (monitor->rounds.is_open) {
        json_put_text(step, "marks", monitor->rounds.marks);
        put_live_settings(monitor, step);
    }
    fprintf(monitor->to_python, "%s\n", json_object_to_json_string(step));
    fflush(monitor->to_python);
    json_object_put(step);
}

static void conclude(struct monitor *monitor, bool failed)
{
    if (!monitor->is_over)
        perun_rounds_conclude(&monitor->rounds, failed);
    monitor->is_over = true;
}

/* Ranks go on until their launcher stops them, since each has to do the same number of rounds. */
static bool should_stop(const struct monitor *monitor, bool failed)
{
    const struct perun_rounds *rounds = &monitor->rounds;
    return failed || rounds->done == rounds->count ||
           (rounds->child && rounds->child->interrupted && !rounds->parallel);
}

static void take_step(struct monitor *monitor, bool failed)
{
    struct perun_rounds *rounds = &monitor->rounds;
    struct error err;
    if (should_stop(monitor, failed)) {
        conclude(monitor, failed);
        send_step(monitor, "done", NULL);
    } else if (monitor->warmed < rounds->warmup) {
        monitor->warmed++;
        send_step(monitor, "warmup", NULL);
    } else {
        perun_round_prepare(rounds);
        bool began = perun_round_begin(rounds, &err) == 0;
        if (!began)
            conclude(monitor, true);
        send_step(monitor, began ? "round" : "error", began ? NULL : err.text);
    }
}

static void serve_python(struct monitor *monitor)
{
    struct perun_rounds *rounds = &monitor->rounds;
    char line[512];
    bool failed = false;
    while (read_line(monitor, line, sizeof line)) {
        const char *version = text_after(line, "next "), *ending = text_after(line, "end ");
        uint64_t status = 0;
        failed |= ending && text_to_u64(ending, &status) && status;
        if (version) {
            TEXT_COPY(rounds->python, version);
            take_step(monitor, failed);
        } else if (ending && rounds->is_open) {
            int others = perun_round_end(
                rounds, &(struct child_end){clock_monotonic_ns(), (int)(status & 255)}, true);
            if (others >= 0) {
                wait_for(monitor, others);
                close(others);
            }
        } else if (!ending) {
            perun_rounds_write_run(rounds, monitor->to_python);
            fflush(monitor->to_python);
        }
    }
    if (rounds->child)
        wait_for(monitor, -1);
    else
        monitor->end = (struct child_end){clock_monotonic_ns(), EXIT_FAILURE};
    if (rounds->is_open) {
        /* Python is gone, so the other rounds will not come, whatever its status. */
        struct child_end end = monitor->end;
        if (rounds->parallel && !end.exit_status && rounds->done + 1 < rounds->count)
            end.exit_status = EXIT_FAILURE;
        perun_round_end(rounds, &end, false);
        failed = end.exit_status;
    }
    conclude(monitor, failed || rounds->done < rounds->count);
}

/* A sampler's folder is better found unwritable before a long warm-up than after it. */
static int check_folder(const struct perun_rounds *rounds, struct error *err)
{
    return rounds->warmup && !rounds->parallel ? session_check_folder(&rounds->session, err) : 0;
}

static void await_other_ranks(struct monitor *monitor, int others)
{
    while (others >= 0 && !child_interrupted(&monitor->child) &&
           poll(&(struct pollfd){others, POLLIN}, 1, 200) <= 0)
        continue;
    if (others >= 0)
        close(others);
}

static int run_program(struct monitor *monitor, char **argv, struct error *err)
{
    struct perun_rounds *rounds = &monitor->rounds;
    struct child *child = &monitor->child;
    int rc = 0;
    for (bool failed = false; !should_stop(monitor, failed); failed = monitor->end.exit_status) {
        bool is_measured = monitor->warmed++ >= rounds->warmup;
        if (is_measured)
            perun_round_prepare(rounds);
        if (rounds->marks[0])
            setenv(MARKS_VARIABLE, rounds->marks, 1);
        if ((rc = child_prepare(child, argv, err)) < 0 ||
            (is_measured && (rc = perun_round_begin(rounds, err)) < 0))
            break;
        if (is_measured && rounds->done + 1 == rounds->count)
            child_give_streams();
        child_release(child);
        monitor->has_ended = false;
        wait_for(monitor, -1);
        if (is_measured)
            await_other_ranks(monitor, perun_round_end(rounds, &monitor->end, false));
        child_interrupted(child);
    }
    conclude(monitor, rc < 0 || monitor->end.exit_status);
    return rc;
}

/* The folder that holds the `perun` package. Only this one interpreter is told of it. */
static bool find_package(char path[PATH_MAX])
{
    /* A wheel serves every Python. Of several in one prefix, the last to install it brought us. */
    return program_find_beside("../python/jobwatt/compat", path) ||
           program_find_beside(JOBWATT_PYTHON_FROM_BIN "/jobwatt/compat", path) ||
           program_find_newest("../lib*/python3.*/*-packages/jobwatt/compat", path);
}

static int list_python_words(const struct perun_call *call, int socket, struct text_list *words)
{
    static const char start[] = "import sys; sys.path[:not sys.path[0]] = [sys.argv.pop(1)]; "
                                "import perun; from jobwatt.perun._script import main; main()";
    char package[PATH_MAX], number[16];
    const char *python = getenv("JOBWATT_PYTHON");
    find_package(package);
    snprintf(number, sizeof number, "%d", socket);
    const char *first[] = {python && python[0] ? python : "python3", "-c", start, package, number,
                           call->is_binary ? "program" : "script"};
    int rc = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(first); i++)
        rc |= text_list_add(words, first[i]);
    for (size_t i = 0; i < call->callback_files.count; i++)
        rc |= text_list_add(words, call->callback_files.items[i]);
    rc |= text_list_add(words, "--");
    for (char **word = call->operands; *word; word++)
        rc |= text_list_add(words, *word);
    return rc < 0 || !ARRAY_ADD(words->items, words->count) ? -ENOMEM : 0;
}

static int run_python(struct monitor *monitor, struct text_list *words, struct error *err)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 ||
        fcntl(pair[1], F_SETFD, 0) < 0 || !(monitor->to_python = fdopen(pair[0], "w")))
        return error_set(err, -errno, "cannot start Python: %s", strerror(errno));
    monitor->socket = pair[0];
    int rc = list_python_words(monitor->rounds.call, pair[1], words) < 0
                 ? error_no_memory(err)
                 : child_prepare(&monitor->child, words->items, err);
    close(pair[1]);
    if (rc < 0)
        return rc;
    child_give_streams();
    child_release(&monitor->child);
    serve_python(monitor);
    return 0;
}

static int check_file(const char *path, struct error *err)
{
    struct stat status;
    if (stat(path, &status) < 0 || access(path, R_OK) < 0)
        return error_set(err, -errno, "cannot read %s: %s", path, strerror(errno));
    return S_ISDIR(status.st_mode) ? error_set(err, -EISDIR, "%s is a folder", path) : 0;
}

static int check_python_files(const struct perun_call *call, struct error *err)
{
    char package[PATH_MAX];
    int rc = call->is_binary ? 0 : check_file(call->operands[0], err);
    if (rc < 0)
        return error_set(err, rc, "%s; to measure a program, add -b", err->text);
    for (size_t i = 0; rc == 0 && i < call->callback_files.count; i++)
        rc = check_file(call->callback_files.items[i], err);
    if (rc == 0 && !find_package(package))
        rc = error_set(err, -ENOENT,
                       "jobwatt was built without its Python package, which needs Python's "
                       "headers; until then, use: perun monitor -b python3 SCRIPT");
    return rc;
}

static void name_application(const struct perun_call *call, char *name, size_t size)
{
    text_copy(name, size, basename(call->operands[0]));
    char *dot = call->is_binary ? NULL : strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
}

/* Now, while there is time to stop a long job. */
static void warn_without_hdf5(const struct perun_rounds *rounds)
{
    struct error err;
    if ((!rounds->parallel || rounds->launcher.rank == 0) && perun_hdf5_check(&err) < 0)
        perun_log(&rounds->call->settings, PERUN_LOG_WARNING, "%s", err.text);
}

int perun_monitor(struct perun_call *call)
{
    static struct monitor monitor; /* large, and mostly never touched */
    struct perun_rounds *rounds = &monitor.rounds;
    struct text_list words = {0};
    struct error err;
    char name[201];
    bool needs_python = !call->is_binary || call->callback_files.count;
    name_application(call, name, sizeof name);
    if ((needs_python && check_python_files(call, &err) < 0) ||
        perun_rounds_describe(rounds, call, name, false, &err) < 0)
        return complain(EXIT_USAGE, "%s", err.text);
    rounds->is_script = !call->is_binary;
    warn_without_hdf5(rounds);
    if (check_folder(rounds, &err) < 0 ||
        child_init(&monitor.child, call->operands, perun_rounds_job(rounds), &err) < 0)
        return complain(EXIT_FAILURE, "%s", err.text);
    rounds->child = &monitor.child;
    if ((needs_python ? run_python(&monitor, &words, &err)
                      : run_program(&monitor, call->operands, &err)) < 0)
        monitor.end = (struct child_end){.exit_status = complain(EXIT_FAILURE, "%s", err.text)};
    else if (monitor.end.exec_errno)
        complain(0, "cannot run %s: %s", words.count ? words.items[0] : call->operands[0],
                 strerror(monitor.end.exec_errno));
    child_dismiss(&monitor.child);
    child_exit_alike(&monitor.end);
}

int perun_attach(struct perun_call *call)
{
    static struct monitor monitor;
    struct perun_rounds *rounds = &monitor.rounds;
    struct error err;
    if (perun_rounds_describe(rounds, call, call->operands[0], true, &err) < 0)
        return complain(EXIT_USAGE, "%s", err.text);
    if (check_folder(rounds, &err) < 0)
        return complain(EXIT_FAILURE, "%s", err.text);
    if (!(monitor.to_python = fdopen(monitor.socket = STDIN_FILENO, "w")))
        return complain(EXIT_USAGE, "attach is for jobwatt's Python package");
    struct job_processes *job = perun_rounds_job(rounds);
    job->ancestor = monitor.parent = getppid();
    job->includes_ancestor = true;
    job_processes_add_stranger(job, getpid());
    rounds->is_script = true;
    warn_without_hdf5(rounds);
    /* We end with Python, whatever ends that. */
    child_block_signals(NULL);
    serve_python(&monitor);
    _exit(EXIT_SUCCESS);
}
