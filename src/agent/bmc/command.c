#include "agent/bmc/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/spawn.h"

#define GRACE_NS (500 * NS_PER_MS)
#define BLANKS " \t"

/* Copies one word without its quotes, and moves both cursors past it. */
static int take_word(const char **from, char **to, struct error *err)
{
    char quote = 0;
    for (; **from && (quote || !strchr(BLANKS, **from)); ++*from) {
        char c = **from;
        if (!quote && strchr("|;&<>`$", c))
            return error_set(err, -EINVAL,
                             "--dcmi-command runs without a shell, so %c has no meaning there; "
                             "quote it, or name a script",
                             c);
        if (c == quote)
            quote = 0;
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
        else
            *(*to)++ = c;
    }
    *(*to)++ = '\0';
    return quote ? error_set(err, -EINVAL, "--dcmi-command has an unclosed quote") : 0;
}

int command_parse(struct command *command, const char *line, struct error *err)
{
    *command = (struct command){0};
    if (strlen(line) >= sizeof command->words)
        return error_set(err, -EINVAL, "--dcmi-command is longer than %zu bytes",
                         sizeof command->words - 1);
    char *to = command->words;
    for (size_t count = 0; *(line += strspn(line, BLANKS)); count++) {
        if (count == ARRAY_LENGTH(command->argv) - 1)
            return error_set(err, -EINVAL, "--dcmi-command has more than %zu words", count);
        command->argv[count] = to;
        int rc = take_word(&line, &to, err);
        if (rc < 0)
            return rc;
    }
    return command->words[0] ? 0 : error_set(err, -EINVAL, "--dcmi-command names no program");
}

/* Leaves the zombie, which keeps the number of its group from being reused. */
static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

static bool await_end(pid_t pid, int64_t deadline_ns)
{
    for (int pause_ms = 1; !has_ended(pid); pause_ms += pause_ms < 50) {
        if (clock_monotonic_ns() >= deadline_ns)
            return false;
        poll(NULL, 0, pause_ms);
    }
    return true;
}

/* Until the pipe closes, or the command has ended and only a child of it holds the pipe. */
static int collect(pid_t pid, int fd, int64_t deadline_ns, struct command_output *output)
{
    size_t length = 0;
    for (bool ended = false; clock_monotonic_ns() < deadline_ns; ended = has_ended(pid)) {
        int ready = poll(&(struct pollfd){fd, POLLIN}, 1, ended ? 0 : 100);
        if (ready == 0 && ended)
            return 0;
        if (ready <= 0)
            continue;
        ssize_t count = read(fd, output->text + length, sizeof output->text - length);
        if (count <= 0)
            return await_end(pid, deadline_ns) ? 0 : -ETIMEDOUT;
        length += (size_t)count;
        if (length == sizeof output->text)
            return -EFBIG;
        output->text[length] = '\0';
    }
    return -ETIMEDOUT;
}

/* False if it lives on: in a driver that does not return, or as another user. */
static bool reap(pid_t pid, int *status)
{
    if (!has_ended(pid)) {
        kill(-pid, SIGTERM); /* sudo passes this one on */
        await_end(pid, clock_monotonic_ns() + GRACE_NS);
    }
    kill(-pid, SIGKILL);
    if (!await_end(pid, clock_monotonic_ns() + GRACE_NS))
        return false;
    waitpid(pid, status, WNOHANG);
    return true;
}

static int start_and_collect(struct command *command, int64_t timeout_ns,
                             struct command_output *output)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    pid_t pid = 0;
    struct spawn spawn = {
        (const char *const *)command->argv, {SPAWN_NO_STREAM, ends[1], ends[1]}, .apart = true};
    int rc = spawn_program(&spawn, &pid);
    close(ends[1]);
    if (rc == 0) {
        rc = collect(pid, ends[0], clock_monotonic_ns() + timeout_ns, output);
        command->survivor = reap(pid, &output->status) ? 0 : pid;
    }
    close(ends[0]);
    return rc;
}

int command_run(struct command *command, int64_t timeout_ns, struct command_output *output,
                struct error *err)
{
    const char *program = command->argv[0];
    output->text[0] = '\0';
    output->status = 0;
    if (command->survivor && waitpid(command->survivor, NULL, WNOHANG) != 0)
        command->survivor = 0;
    int rc = command->survivor ? -ETIMEDOUT : start_and_collect(command, timeout_ns, output);
    if (rc == -ETIMEDOUT)
        return error_set(err, rc, "%s did not finish within %g s", program,
                         clock_seconds(timeout_ns));
    if (rc == -EFBIG)
        return error_set(err, rc, "%s printed more than %zu bytes", program,
                         sizeof output->text - 1);
    return rc < 0 ? error_set(err, rc, "cannot run %s: %s", program, strerror(-rc)) : 0;
}
