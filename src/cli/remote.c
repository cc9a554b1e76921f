#include "cli/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/program.h"
#include "base/spawn.h"
#include "base/table.h"
#include "cli/commands.h"

#define CLIENT "jobwatt-client"
#define NO_CLIENT \
    "the program " CLIENT " is not beside jobwatt; it is built where libcurl and libmunge are"
#define UPLOAD_NS (3 * NS_PER_S)

static const char *const commands[][2] = {
    {"jobs", "List jobs from the site's server, with what they used."},
    {"job", "Show one job, running or finished, by node, GPU and step."},
    {"usage", "Add up what was used, by user, account, partition or time."},
    {"waste", "Rank the waste by kind, user or account, with the worst jobs."},
    {"top", "Follow the running jobs."},
    {"audit", "Show for each node that jobs + idle + system is the meter."},
    {"web", "Print a link that signs you in to the dashboards."},
    {"upload", "Send a run's JSON report to the server."},
};

bool remote_has_command(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(name, commands[i][0]) == 0)
            return true;
    }
    return false;
}

void remote_print_commands(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        paragraph_print(stdout, 14, "  %-11s %s", commands[i][0], commands[i][1]);
}

int remote_exec(char **argv)
{
    char path[PATH_MAX];
    if (!program_find_beside(CLIENT, path))
        return complain(EXIT_FAILURE, NO_CLIENT);
    argv[0] = path;
    execv(path, argv);
    return complain(EXIT_FAILURE, "cannot run %s: %s", path, strerror(errno));
}

static int spawn_upload(const struct config *config, char *path, int input, int output, pid_t *pid)
{
    static const enum option_id passed[] = {OPT_SERVER, OPT_TOKEN_FILE, OPT_MUNGE_SOCKET,
                                            OPT_CA_FILE};
    char flags[ARRAY_LENGTH(passed)][CONFIG_NAME_BYTES];
    const char *argv[4 + 2 * ARRAY_LENGTH(passed)] = {path, "upload", "--timeout=2.5"},
                             **next = argv + 3;
    for (size_t i = 0; i < ARRAY_LENGTH(passed); i++) {
        if (!option_text(config, passed[i]))
            continue;
        *next++ = config_flag_name(&option_specs[passed[i]], flags[i]);
        *next++ = config->settings[passed[i]].text;
    }
    return spawn_program(&(struct spawn){argv, {input, output, output}}, pid);
}

/* Whether it finished in time. Even munged or a name lookup may hang, so it is timed from here. */
static bool listen_to(int fd, struct error *said)
{
    size_t length = 0;
    int64_t deadline_ns = clock_monotonic_ns() + UPLOAD_NS;
    for (int64_t left_ns; (left_ns = deadline_ns - clock_monotonic_ns()) > 0;) {
        if (poll(&(struct pollfd){fd, POLLIN}, 1, (int)(left_ns / NS_PER_MS) + 1) <= 0)
            continue;
        ssize_t got = read(fd, said->text + length, sizeof said->text - 1 - length);
        if (got <= 0)
            return true;
        said->text[length += (size_t)got] = '\0';
    }
    return false;
}

static int upload(const struct config *config, FILE *report, struct error *said)
{
    char path[PATH_MAX];
    int ends[2], status = 0;
    pid_t pid = 0;
    if (!program_find_beside(CLIENT, path))
        return error_set(said, -ENOENT, NO_CLIENT);
    if (fflush(report) != 0 || pipe2(ends, O_CLOEXEC) < 0)
        return error_set(said, -EIO, "%s", strerror(errno));
    int rc = spawn_upload(config, path, fileno(report), ends[1], &pid);
    close(ends[1]);
    if (rc < 0) {
        error_format(said, "cannot run %s: %s", path, strerror(-rc));
    } else if (!listen_to(ends[0], said)) {
        kill(pid, SIGKILL);
        rc = error_set(said, -ETIMEDOUT, "it took too long");
    } else if (waitpid(pid, &status, 0) == pid && status != 0) {
        rc = -EIO;
    }
    close(ends[0]);
    return rc;
}

void remote_upload(const struct config *config, const struct report *report, bool print)
{
    if (!option_text(config, OPT_SERVER) || option_is_on(config, OPT_NO_UPLOAD))
        return;
    struct error said = {"out of memory"};
    FILE *file = fdopen(memfd_create("report", MFD_CLOEXEC), "w");
    int rc = file && report_write_json(report, file) == 0 ? upload(config, file, &said) : -ENOMEM;
    const char *line = text_trim(said.text), *cause = text_after(line, "jobwatt: ");
    if (rc < 0)
        complain(0,
                 "warning: the run may not have been uploaded: %s. To try again: jobwatt report "
                 "--format json | jobwatt upload",
                 cause ? cause : line);
    else if (print)
        fprintf(stderr, "%s\n", line);
    if (file)
        fclose(file);
}
