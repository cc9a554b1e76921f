#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/table.h"
#include "base/timeparse.h"
#include "cli/calibration.h"
#include "cli/commands.h"
#include "cli/folder.h"
#include "cli/output.h"
#include "format/wall_model_file.h"
#include "report/columns.h"

/* Above this, the user is told that the model is poor. */
#define GOOD_ERROR_PCT 5

struct choices {
    struct time_span span, *excluded;
    size_t excluded_count;
};

/* A time may have a comma of its own, so each is tried. */
static int parse_span(char *text, struct time_span *span, struct error *err)
{
    error_format(err, "it takes two times with a comma between them");
    for (char *comma = text; (comma = strchr(comma, ',')); comma++) {
        *comma = '\0';
        bool read = time_parse(text, &span->from_ns, err) == 0 &&
                    time_parse(comma + 1 + strspn(comma + 1, " "), &span->to_ns, err) == 0;
        *comma = ',';
        if (read && span->from_ns < span->to_ns)
            return 0;
        if (read)
            error_format(err, "the first time must come before the second");
    }
    return error_set(err, -EINVAL, "--exclude %.100s: %s", text, err->text);
}

static int read_choices(const struct config *config, struct choices *choices, struct error *err)
{
    struct load_request request;
    int rc = load_request_from_config(config, &request, err);
    choices->span = (struct time_span){request.from_unix_ns, request.to_unix_ns};
    const char *text = option_text(config, OPT_EXCLUDE_TIME);
    if (rc < 0 || !text)
        return rc;
    char *copy = strdup(text), *rest = copy;
    for (rc = copy ? 0 : error_no_memory(err); rc == 0 && rest;) {
        struct time_span *span = ARRAY_ADD(choices->excluded, choices->excluded_count);
        rc = span ? parse_span(strsep(&rest, "\n"), span, err) : error_no_memory(err);
    }
    free(copy);
    return rc;
}

static struct time_span span_of(const struct power_track *track)
{
    return (struct time_span){track->points[0].unix_ns, track->points[track->count - 1].unix_ns};
}

static int explain_overlap(const struct calibration *calibration, const struct choices *choices)
{
    struct time_span parts = span_of(&calibration->components),
                     meter = span_of(&calibration->meter);
    char times[4][UNITS_TEXT];
    bool windowed = choices->span.from_ns != INT64_MIN || choices->span.to_ns != INT64_MAX;
    return complain(
        EXIT_FAILURE,
        "the logs do not overlap%s: the components go from %.19sZ to %.19sZ, and the "
        "meter from %.19sZ to %.19sZ; if a clock or a time zone is off, give "
        "--meter-lag or set TZ",
        windowed ? " between --from and --to" : "", time_for_programs(times[0], parts.from_ns),
        time_for_programs(times[1], parts.to_ns), time_for_programs(times[2], meter.from_ns),
        time_for_programs(times[3], meter.to_ns));
}

static double rounded(double value, double steps_per_unit, double bias)
{
    return isnan(value) ? NAN : (double)(int64_t)(value * steps_per_unit + bias) / steps_per_unit;
}

/* To the digits that people read. An error is never rounded down. */
static void round_model(struct wall_model *model)
{
    model->constant_w = rounded(model->constant_w, 100, 0.5);
    model->slope = rounded(model->slope, 1e5, 0.5);
    model->error_pct = rounded(model->error_pct, 10, 1);
    model->least_w = rounded(model->least_w, 10, 0.5);
    model->most_w = rounded(model->most_w, 10, 0.5);
}

static void add_warnings(struct calibration *calibration, const struct choices *choices,
                         const struct wall_fit *fit)
{
    struct text_list *warnings = &calibration->warnings;
    struct time_span span = span_of(&calibration->components);
    char stray[UNITS_TEXT];
    for (size_t i = 0; i < choices->excluded_count; i++) {
        if (choices->excluded[i].to_ns <= span.from_ns ||
            choices->excluded[i].from_ns >= span.to_ns)
            text_list_addf(warnings,
                           "An --exclude lies outside the readings, and leaves out nothing.");
    }
    if (fit->stray_count)
        text_list_addf(warnings,
                       "For %s the meter was more than a quarter off the line. That time is left "
                       "out of the fit and of its error.",
                       units_duration(stray, (double)fit->stray_count * fit->window_s));
    if (fit->two_levels)
        text_list_addf(warnings,
                       "The load has too few levels to test the line between its ends, where the "
                       "error may be larger. Record idle, medium and heavy load.");
    if (fit->model.error_pct > GOOD_ERROR_PCT)
        text_list_addf(warnings,
                       "A straight line fits this node poorly, or the recording is short.");
    if (calibration->node.cpu_modelled)
        text_list_addf(warnings, "No CPU meter was read, so the model starts from modelled CPU "
                                 "power, and suits only runs that have the same.");
}

static void print_summary(const struct calibration *calibration, const struct wall_fit *fit,
                          FILE *out)
{
    const struct wall_model *model = &fit->model;
    char formula[WALL_FORMULA_TEXT], used[UNITS_TEXT], least[UNITS_TEXT], most[UNITS_TEXT];
    paragraph_print(out, 2, "Wall power = %s", wall_model_formula(formula, model));
    if (isnan(model->error_pct))
        paragraph_print(out, 2, "Error: not known, since no part of the data can be held out.");
    else
        paragraph_print(
            out, 2,
            "Error: at most %.1f%% of the energy, on parts of the data held out of the fit.",
            model->error_pct);
    paragraph_print(
        out, 2, "Data: %s of %s. The components drew %s to %s, and %.0f%% of what the meter saw.",
        units_duration(used, fit->used_s), calibration->host, units_power(least, model->least_w),
        units_power(most, model->most_w), fit->seen_pct);
    if (fabs(fit->lag_s) >= 0.05)
        paragraph_print(out, 2, "Lag: the meter is %.1f s %s the components, which is allowed for.",
                        fabs(fit->lag_s), fit->lag_s > 0 ? "behind" : "ahead of");
    for (size_t i = 0; i < calibration->warnings.count; i++)
        paragraph_print(out, 2, "Warning: %s", calibration->warnings.items[i]);
}

static int save(const struct config *config, const struct calibration *calibration,
                const struct wall_fit *fit)
{
    const char *path = option_text(config, OPT_OUTPUT), *meter = option_text(config, OPT_METER);
    char origin[1024], used[UNITS_TEXT];
    snprintf(origin, sizeof origin, "Fitted by jobwatt calibrate on %s of %.200s, against %.200s.",
             units_duration(used, fit->used_s), calibration->host,
             meter ? basename(meter) : "its own meter");
    TEXT_COPY(origin, origin);
    if (strcmp(path, "-") == 0) {
        wall_model_write(&fit->model, origin, stdout);
        print_summary(calibration, fit, stderr);
        return EXIT_SUCCESS;
    }
    FILE *out = fopen(path, "we");
    if (out)
        wall_model_write(&fit->model, origin, out);
    int rc = output_close(out);
    if (rc < 0)
        return complain(EXIT_FAILURE, "cannot write %s: %s", path, strerror(-rc));
    print_summary(calibration, fit, stdout);
    TEXT_COPY(origin, path);
    paragraph_print(stdout, 2, "Saved. Apply it with --model %s, or with the key \"model\".",
                    origin);
    return EXIT_SUCCESS;
}

static int fit_and_save(const struct config *config, struct calibration *calibration,
                        const struct choices *choices)
{
    struct wall_fit_input input = {
        &calibration->components, &calibration->meter,     choices->span,
        choices->excluded,        choices->excluded_count, option_number(config, OPT_METER_LAG),
    };
    struct wall_fit fit;
    struct error err;
    int rc = wall_fit(&input, &fit, &err);
    if (rc == -ERANGE)
        return explain_overlap(calibration, choices);
    if (rc < 0)
        return complain(EXIT_FAILURE, "%s", err.text);
    fit.model.node = calibration->node;
    round_model(&fit.model);
    add_warnings(calibration, choices, &fit);
    return save(config, calibration, &fit);
}

int command_calibrate(const struct config *config, char **operands)
{
    const char *output = option_text(config, OPT_OUTPUT);
    if (!operands[0])
        return complain(EXIT_USAGE,
                        "calibrate needs a run or a power log; see jobwatt calibrate --help");
    if (!output)
        return complain(EXIT_USAGE, "calibrate needs -o MODEL, or -o - to print the model");
    if (output_is_input(output, operands[0]) ||
        output_is_input(output, option_text(config, OPT_METER)) || folder_is_recording_name(output))
        return complain(EXIT_USAGE, "-o %s would overwrite measurements", output);

    struct choices choices = {0};
    struct calibration calibration = {0};
    struct error err;
    int status;
    if (read_choices(config, &choices, &err) < 0)
        status = complain(EXIT_USAGE, "%s", err.text);
    else if (calibration_load(config, operands[0], &calibration, &err) < 0)
        status = complain(EXIT_FAILURE, "%s", err.text);
    else
        status = fit_and_save(config, &calibration, &choices);
    calibration_clear(&calibration);
    free(choices.excluded);
    return status;
}
