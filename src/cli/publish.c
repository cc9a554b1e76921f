#include "cli/publish.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/factor_files.h"
#include "cli/folder.h"
#include "cli/history.h"
#include "cli/load/load.h"
#include "cli/perun/store.h"
#include "cli/remote.h"
#include "report/stacks.h"

static void publish_hdf5(struct session *session, const char *name, const struct report *report)
{
    char path[PATH_MAX], *folder = session->folder;
    struct error err;
    if (folder[0] && folder_join(path, folder, name) &&
        perun_save_hdf5(folder, report, path, option_text(session->config, OPT_OUT), &err) < 0)
        complain(0, "warning: %s. The measurements are kept in %s", err.text, folder);
}

static void publish(struct session *session, const struct report_format *format,
                    const struct report *report, bool print)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    bool fits = out && format->write(report, out) == 0 && !ferror(out);
    fits &= out && fclose(out) == 0;
    if (!fits) {
        complain(0, "warning: there is no %s, for want of memory", format->file_name);
        free(text);
        return;
    }
    /* In one piece, so that other writers to the log do not cut into it. */
    if (print)
        fprintf(stderr, "\n%s", text);
    int rc = session->folder[0]
                 ? folder_replace_file(session->folder, format->file_name, text, length)
                 : 0;
    if (rc < 0 && !session->save_failure) {
        session->save_failure = rc;
        complain(0, "warning: cannot save %s/%s: %s", session->folder, format->file_name,
                 strerror(-rc));
    }
    free(text);
}

static int load(const struct session *session, enum detail detail, struct report *report,
                struct error *err)
{
    struct load_request request = *LOAD_AS_RECORDED;
    request.detail = detail;
    request.just_run = true;
    if (!session->writer)
        return load_run(session->folder, &request, report, err);
    struct recording_input input = {.fd = session->fd};
    input.unsaved = recording_writer_unsaved(session->writer, &input.unsaved_count);
    char name[NAME_MAX + 1];
    folder_recording_name(&session->info, name);
    return load_run_with(session->folder, &input, name, &request, report, err);
}

static void publish_chosen(struct session *session, const struct report_format *format,
                           struct report *report)
{
    struct error err;
    stacks_parse_weight(option_text(session->config, OPT_WEIGHT), &report->folds_by_energy, NULL);
    if (format->check && format->check(report, &err) < 0)
        complain(0, "warning: %s", err.text);
    else if (format->write)
        publish(session, format, report, false);
    else
        publish_hdf5(session, format->file_name, report);
}

static void warn_of_unsaved(const struct session *session, struct report *report, bool print)
{
    struct error err;
    error_format(&err,
                 "The recording could not be saved whole in %s: %s. Keep this report, since a "
                 "later one will lack what is missing",
                 option_text(session->config, OPT_OUT), strerror(-session->save_failure));
    text_list_addf(&report->warnings, "%s.", err.text);
    if (!print && !session->sequel)
        complain(0, "warning: %s", err.text);
}

static void publish_all(struct session *session, const struct report_format *chosen,
                        struct report *report, bool print, bool on_terminal)
{
    const struct report_format *text = report_format_find("text");
    if (session->save_failure)
        warn_of_unsaved(session, report, print);
    if (session->folder[0] && factor_files_keep(session->folder, report) < 0)
        text_list_addf(&report->warnings, "No copy of the carbon or price file could be saved, so "
                                          "a later report may differ from this one.");
    if (session->folder[0] && !session->save_failure)
        history_add_run(session->folder, report, &session->earlier_runs);
    else if (session->folder[0])
        history_total(session->folder, report, true);
    publish(session, text, report, print && !on_terminal);
    if (on_terminal) {
        report->on_terminal = true;
        fputc('\n', stderr);
        report_write_text(report, stderr);
    }
    if (chosen != text)
        publish_chosen(session, chosen, report);
    if (session->folder[0] && !session->save_failure)
        history_remember(session->folder, report);
}

void publish_run(struct session *session, bool print)
{
    struct report report;
    struct error err;
    const struct report_format *chosen =
        report_format_find(option_text(session->config, OPT_FORMAT));
    print &= !option_is_on(session->config, OPT_QUIET);
    bool on_terminal = print && can_draw(STDERR_FILENO);
    enum detail detail = chosen->detail ? chosen->detail
                         : on_terminal  ? DETAIL_OUTLINE
                                        : DETAIL_NONE;
    bool loaded = load(session, detail, &report, &err) >= 0;
    if (loaded)
        publish_all(session, chosen, &report, print, on_terminal);
    else
        complain(0, "no report: %s", err.text);
    if (session->sequel)
        session->sequel(loaded ? &report : NULL, session->sequel_context);
    if (loaded)
        remote_upload(session->config, &report, print);
    report_clear(&report);
}
