#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sysroot.h"
#include "cli/commands.h"
#include "cli/load/load.h"
#include "cli/output.h"
#include "cli/perun/store.h"
#include "cli/watch.h"
#include "format/perun/kind.h"
#include "report/stacks.h"

/* The HDF5 writer sees to the runs in a file of perun's itself. */
static bool would_destroy_input(const char *output, const char *input, bool as_hdf5)
{
    struct stat status;
    if (stat(output, &status) < 0 || !S_ISREG(status.st_mode))
        return false;
    int fd = sysroot_open_path(output);
    bool is_recording = fd >= 0 && recording_is_one(fd);
    if (fd >= 0)
        close(fd);
    return is_recording || (!as_hdf5 && perun_is_whole(perun_kind_of(output))) ||
           output_is_input(output, input);
}

static int write_file(const char *path, const struct report_format *format,
                      const struct report *report)
{
    FILE *out = fopen(path, "we");
    int failure = out ? format->write(report, out) : 0, rc = output_close(out);
    rc = failure < 0 ? failure : rc;
    return rc < 0 ? complain(EXIT_FAILURE, "cannot write %s: %s", path, strerror(-rc))
                  : EXIT_SUCCESS;
}

struct display {
    const struct report_format *format;
    const char *path; /* NULL for standard output */
    bool watching, on_terminal, by_energy;
    unsigned shown;
    char *const *inputs;
    size_t input_count;
};

static int print(const struct display *display, const struct report *report)
{
    if (display->watching && display->format->write == report_write_json)
        return report_write_json_line(report, stdout);
    if (display->watching && display->shown)
        fputs(can_draw(STDOUT_FILENO) ? "\033[H\033[2J" : "\n", stdout);
    return display->format->write(report, stdout);
}

static int write_hdf5(const struct display *display, const struct report *report)
{
    struct text_list places;
    struct error err;
    if (report->is_log)
        return complain(EXIT_USAGE, "--format hdf5 is for runs and perun's files, not power logs");
    int rc = load_find_places(display->inputs, display->input_count, &places, &err);
    if (rc == 0)
        rc = perun_write_hdf5(&places, report, display->path, &err);
    text_list_clear(&places);
    return rc < 0 ? complain(EXIT_FAILURE, "%s", err.text) : EXIT_SUCCESS;
}

static int show(const struct report *loaded, void *context)
{
    struct display *display = context;
    struct report shown = *loaded, *report = &shown;
    shown.on_terminal = display->on_terminal;
    shown.folds_by_energy = display->by_energy;
    int status = EXIT_SUCCESS;
    struct error err;
    bool is_lacking = display->format->check && display->format->check(report, &err) < 0;
    if (is_lacking) /* the warnings may say why */
        status = complain(EXIT_FAILURE, "%s", err.text);
    else if (!display->format->write)
        status = write_hdf5(display, report);
    else if (display->path)
        status = write_file(display->path, display->format, report);
    else if (print(display, report) < 0)
        status = complain(EXIT_FAILURE, "out of memory");
    display->shown++;
    if (fflush(stdout) != 0)
        return EXIT_FAILURE; /* finish_output says why */
    for (size_t i = 0; (status == EXIT_SUCCESS || is_lacking) && !display->format->holds_warnings &&
                       i < report->warnings.count;
         i++)
        complain(status, "warning: %s", report->warnings.items[i]);
    return status;
}

int command_report(const struct config *config, char **operands)
{
    char *fallback[] = {(char *)option_text(config, OPT_OUT), NULL};
    char **paths = operands[0] ? operands : fallback;
    const char *output = option_text(config, OPT_OUTPUT);
    struct display display = {
        .format = chosen_format(config),
        .path = output && strcmp(output, "-") != 0 ? output : NULL,
        .watching = option_is_on(config, OPT_WATCH),
    };
    struct load_request request;
    struct error err;
    if (!display.format)
        return EXIT_USAGE;
    if (load_request_from_config(config, &request, &err) < 0 ||
        stacks_parse_weight(option_text(config, OPT_WEIGHT), &display.by_energy, &err) < 0)
        return complain(EXIT_USAGE, "%s", err.text);
    display.on_terminal =
        display.format->write == report_write_text && !display.path && can_draw(STDOUT_FILENO);
    request.detail = display.on_terminal ? DETAIL_OUTLINE : display.format->detail;
    size_t count = 0;
    for (; paths[count]; count++) {
        if (output && would_destroy_input(output, paths[count], !display.format->write))
            return complain(EXIT_USAGE, "-o %s would overwrite measurements", output);
    }
    display.inputs = paths;
    display.input_count = count;
    if (!display.format->write && !display.path && isatty(STDOUT_FILENO))
        return complain(EXIT_USAGE, "HDF5 is not for a terminal; name a file with -o");
    if (display.watching && !display.format->holds_warnings)
        return complain(EXIT_USAGE, "--watch has text and json only");
    if (display.watching)
        return watch_run(paths, count, &request, show, &display);

    struct report report;
    int status = load_paths(paths, count, &request, &report, &err) < 0
                     ? complain(EXIT_FAILURE, "%s", err.text)
                     : show(&report, &display);
    report_clear(&report);
    return status;
}
