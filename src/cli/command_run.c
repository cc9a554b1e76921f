#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/child.h"
#include "cli/commands.h"
#include "cli/folder.h"
#include "cli/history.h"
#include "cli/load.h"
#include "cli/naming.h"
#include "cli/sampling.h"
#include "recording/writer.h"

/* How long the command's start, and the report, wait for a slow source. */
#define START_PATIENCE_NS (1500 * NS_PER_MS)
#define STOP_PATIENCE_NS (500 * NS_PER_MS)
#define WATCH_PERIOD_NS (5 * NS_PER_S)

/* Once the command has ended, a hung file system may hold the job for this long at most. */
#define FINISH_LIMIT_S 120

struct run {
    const struct config *config;
    const struct report_format *format;
    struct run_info info;
    struct sampling sampling;
    struct child child;
    struct child_end end;
    char folder[PATH_MAX]; /* empty if the disk had no room for it */
    int fd;
    int save_failure;
    struct recording_writer *writer;
    struct sampler *sampler;
};

static int describe_run(struct run *run, char **argv, struct error *err)
{
    const struct config *config = run->config;
    struct run_info *info = &run->info;
    struct reckoning reckoning;
    int rc = reckoning_from_config(config, &reckoning, err);
    if (rc < 0 || (rc = sampling_prepare(config, &run->sampling, &info->host, err)) < 0)
        return rc;
    info->anchor_unix_ns = clock_unix_ns();
    info->anchor_ns = clock_monotonic_ns();
    if (option_text(config, OPT_NAME))
        TEXT_COPY(info->app, option_text(config, OPT_NAME));
    else
        naming_app(argv, info->app, sizeof info->app);
    if (option_text(config, OPT_RUN_ID))
        TEXT_COPY(info->run_id, option_text(config, OPT_RUN_ID));
    else
        naming_run_id(info->anchor_unix_ns, info->run_id, sizeof info->run_id);
    naming_command(argv, info->command, sizeof info->command);
    options_record(config, info);
    return 0;
}

/* A wrong folder is the user's to mend before the job runs; a full disk is no reason to stop it. */
static int create_files(struct run *run, struct error *err)
{
    int rc = folder_create_run(option_text(run->config, OPT_OUT), &run->info, run->folder, err);
    run->fd = rc < 0 ? rc : folder_create_recording(run->folder, &run->info, err);
    if (run->fd >= 0)
        return 0;
    if (rc == 0)
        folder_remove_run(run->folder, &run->info);
    run->save_failure = run->fd;
    run->folder[0] = '\0';
    return run->fd == -ENOSPC || run->fd == -EDQUOT ? 0 : run->fd;
}

/* A vendor library that crashes must not take the command's exit status with it. */
static void on_fault(int number)
{
    sampler_park_if_in_source();
    signal(number, SIG_DFL);
    raise(number);
}

static int start_sampler(struct run *run, struct error *err)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < ARRAY_LENGTH(faults); i++)
        sigaction(faults[i], &(struct sigaction){.sa_handler = on_fault}, NULL);
    sampling_raise_file_limit();
    if (!(run->writer = recording_writer_create(run->fd, &run->info)))
        return error_no_memory(err);

    run->sampling.config.sink = recording_writer_sink(run->writer);
    return sampler_create(&run->sampling.config, &run->sampler, err);
}

static void *limit_finish(void *argument)
{
    const struct run *run = argument;
    sleep(FINISH_LIMIT_S);
    child_exit_alike(&run->end);
}

static void measure(struct run *run)
{
    int64_t start_ns = sampler_start(run->sampler, START_PATIENCE_NS);
    child_release(&run->child);
    while (!child_wait(&run->child, WATCH_PERIOD_NS, &run->end))
        sampler_watch(run->sampler);

    /* After a brief run the file system has only just worked, and needs no guard. */
    pthread_t guard;
    if (run->end.time_ns - start_ns > NS_PER_S &&
        pthread_create(&guard, NULL, limit_finish, run) == 0)
        pthread_detach(guard);
    recording_writer_set_exit(run->writer, run->end.exit_status, run->end.signal);
    sampler_stop(run->sampler, run->end.time_ns, STOP_PATIENCE_NS);
    int rc = recording_writer_finish(run->writer);
    run->save_failure = run->save_failure ? run->save_failure : rc;
}

static void publish(struct run *run, const struct report_format *format,
                    const struct report *report)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    format->write(report, out);
    fclose(out);
    /* In one piece, so that other writers to the log do not cut into it. */
    if (format->write == report_write_text && !option_is_on(run->config, OPT_QUIET))
        fprintf(stderr, "\n%s", text);
    int rc = run->folder[0] ? folder_replace_file(run->folder, format->file_name, text, length) : 0;
    if (rc < 0 && !run->save_failure) {
        run->save_failure = rc;
        complain(0, "warning: cannot save %s/%s: %s", run->folder, format->file_name,
                 strerror(-rc));
    }
    free(text);
}

static void report_run(struct run *run)
{
    struct recording_input input = {.fd = run->fd};
    input.unsaved = recording_writer_unsaved(run->writer, &input.unsaved_count);
    struct report report;
    struct error err;
    if (load_recording(&input, "the recording", LOAD_AS_RECORDED, &report, &err) < 0) {
        complain(0, "no report: %s", err.text);
        report_clear(&report);
        return;
    }
    if (run->save_failure) {
        error_format(&err,
                     "The recording could not be saved whole in %s: %s. Keep this report, since a "
                     "later one will lack what is missing",
                     option_text(run->config, OPT_OUT), strerror(-run->save_failure));
        text_list_addf(&report.warnings, "%s.", err.text);
        if (option_is_on(run->config, OPT_QUIET))
            complain(0, "warning: %s", err.text);
    }
    if (run->folder[0])
        history_total(run->folder, &report, true);
    publish(run, report_format_find("text"), &report);
    if (run->format->write != report_write_text)
        publish(run, run->format, &report);
    if (run->folder[0] && !run->save_failure)
        history_remember(run->folder, &report);
    report_clear(&report);
}

int command_run(const struct config *config, char **argv)
{
    struct run run = {.config = config, .format = chosen_format(config), .fd = -1};
    struct error err;
    if (!run.format)
        return EXIT_USAGE;
    if (!argv[0])
        return complain(EXIT_USAGE,
                        "no command to run; for example: jobwatt run -- python train.py");
    if (describe_run(&run, argv, &err) < 0)
        return complain(EXIT_USAGE, "%s", err.text);
    if (child_prepare(&run.child, argv, &run.sampling.context.job, &err) < 0)
        return complain(EXIT_FAILURE, "%s", err.text);

    int rc = create_files(&run, &err);
    if (rc == 0 && (rc = start_sampler(&run, &err)) == 0)
        measure(&run);
    if (rc < 0)
        run.end.exit_status = complain(EXIT_FAILURE, "%s", err.text);
    else if (run.end.exec_errno)
        complain(0, "cannot run %s: %s", argv[0], strerror(run.end.exec_errno));
    else
        report_run(&run);
    if ((rc < 0 || run.end.exec_errno) && run.folder[0])
        folder_remove_run(run.folder, &run.info);
    child_dismiss(&run.child);
    /* The sources are left open: closing one could hang, and so could a vendor's exit handler. */
    child_exit_alike(&run.end);
}
