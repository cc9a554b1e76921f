#include "server/slurm/client.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/spawn.h"
#include "base/text.h"

struct child {
    pid_t pid;
    int output, errors; /* files in memory, which unlike pipes never hold it up */
};

static bool is_inherited(const char *variable)
{
    return !text_after(variable, "SACCT_") && !text_after(variable, "SLURM_TIME_FORMAT=") &&
           !text_after(variable, "TZ=") && !text_after(variable, "JOBWATT_");
}

static char **make_environment(void)
{
    size_t count = 0, used = 0;
    while (environ[count])
        count++;
    char **variables = (char **)calloc(count + 3, sizeof *variables);
    if (!variables)
        return NULL;
    variables[used++] = "SLURM_TIME_FORMAT=%s";
    variables[used++] = "TZ=UTC0";
    for (size_t i = 0; i < count; i++) {
        if (is_inherited(environ[i]))
            variables[used++] = environ[i];
    }
    return variables;
}

static int launch(struct child *child, const char *const *argv)
{
    char **variables = make_environment();
    if (!variables)
        return -ENOMEM;
    struct spawn spawn = {
        argv, {SPAWN_NO_STREAM, child->output, child->errors}, variables, .apart = true};
    int rc = spawn_program(&spawn, &child->pid);
    free((void *)variables);
    return rc;
}

static size_t size_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
}

static int watch(const struct child *child, double timeout_s, const atomic_bool *stopping,
                 int *status)
{
    int64_t deadline_ns = clock_monotonic_ns() + (int64_t)(timeout_s * 1e9);
    int rc = 0;
    for (bool ended = false; rc == 0 && !ended; poll(NULL, 0, 10)) {
        siginfo_t info = {0};
        ended = waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
        if (size_of(child->output) + size_of(child->errors) > CLIENT_MOST_BYTES)
            rc = -EFBIG;
        else if (!ended && *stopping)
            rc = -ECANCELED;
        else if (!ended && clock_monotonic_ns() > deadline_ns)
            rc = -ETIMEDOUT;
    }
    /* It is not reaped yet, so the group is still its own. */
    kill(-child->pid, SIGKILL);
    *status = -1;
    for (int tries = 0; tries < 200 && waitpid(child->pid, status, WNOHANG) == 0; tries++)
        poll(NULL, 0, 10);
    return rc;
}

static int judge(const struct child *child, const char *program, int status, struct error *err)
{
    char said[600] = "";
    size_t size = size_of(child->errors), most = sizeof said - 1;
    if (pread(child->errors, said, most, size > most ? (off_t)(size - most) : 0) < 0)
        said[0] = '\0';
    const char *all = text_trim(said), *newline = strrchr(all, '\n');
    /* It can lose slurmdbd and still exit with 0, having listed nothing. */
    if (status == 0 && !strstr(all, "Problem talking to the database"))
        return 0;
    if (all[0])
        return error_set(err, -EIO, "%s failed: %s", program, newline ? newline + 1 : all);
    if (WIFSIGNALED(status))
        return error_set(err, -EIO, "%s was ended by signal %d", program, WTERMSIG(status));
    return error_set(err, -EIO, "%s failed with status %d", program, WEXITSTATUS(status));
}

static int take_output(int fd, char **output, struct error *err)
{
    size_t size = size_of(fd);
    char *text = malloc(size + 1);
    if (!text || pread(fd, text, size, 0) != (ssize_t)size) {
        free(text);
        return error_no_memory(err);
    }
    for (char *zero = text; (zero = memchr(zero, '\0', size - (size_t)(zero - text)));)
        *zero = '?';
    text[size] = '\0';
    *output = text;
    return 0;
}

int client_run(const char *const *argv, double timeout_s, const atomic_bool *stopping,
               char **output, struct error *err)
{
    *output = NULL;
    struct child child = {0, memfd_create("output", MFD_CLOEXEC),
                          memfd_create("errors", MFD_CLOEXEC)};
    int status = 0, rc = child.output < 0 || child.errors < 0 ? -EMFILE : launch(&child, argv);
    if (rc == 0)
        rc = watch(&child, timeout_s, stopping, &status);
    if (rc == -ETIMEDOUT)
        error_format(err, "%s did not finish within %g s", argv[0], timeout_s);
    else if (rc == -EFBIG)
        error_format(err, "%s printed over %d MiB", argv[0], CLIENT_MOST_BYTES >> 20);
    else if (rc < 0)
        error_format(err, "cannot run %s: %s", argv[0], strerror(-rc));
    else if ((rc = judge(&child, argv[0], status, err)) == 0)
        rc = take_output(child.output, output, err);
    if (child.output >= 0)
        close(child.output);
    if (child.errors >= 0)
        close(child.errors);
    return rc;
}
