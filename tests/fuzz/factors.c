/* Files of carbon intensities or prices, and wall models: read, kept, and applied to a log. */
#include <math.h>
#include <string.h>

#include "format/series_copy.h"
#include "format/series_file.h"
#include "format/wall_model_file.h"
#include "support/cli.h"

/* 1 kWh, in the first hour of 2 November 2025 in UTC. */
static const char power_log[] = "time,cpu_w\n1762041600,1000\n1762043400,1000\n1762045200,1000\n";

static void check_copy(const struct factor_series *file)
{
    const struct step_series *steps = &file->steps;
    struct series_copy copy = {*file, steps->steps[0].begin_ns,
                               steps->steps[steps->count - 1].end_ns};
    size_t mark = transcript_mark();
    series_copy_write(&copy, stdout);
    scratch_write("copy", transcript_since(mark), transcript_mark() - mark);
    CHECK(series_copy_read("copy", &copy) == 0);
    CHECK(step_series_agree(steps, &copy.file.steps, copy.from_unix_ns, copy.to_unix_ns));
    step_series_clear(&copy.file.steps);
}

static void check_series(enum series_kind kind)
{
    struct factor_series file = {"file"};
    struct text_list warnings = {0};
    struct error err;
    if (series_file_read(series_kind_names[kind], &(struct series_options){kind}, &file, &warnings,
                         &err) == 0) {
        CHECK(file.steps.count);
        for (size_t i = 0; i < file.steps.count; i++) {
            const struct step *step = &file.steps.steps[i];
            CHECK(step->begin_ns < step->end_ns && (!i || step[-1].end_ns <= step->begin_ns));
            CHECK(isfinite(step->value) && (kind == SERIES_PRICE || step->value >= 0));
        }
        check_copy(&file);
    }
    step_series_clear(&file.steps);
    text_list_clear(&warnings);
}

static void check_model(void)
{
    struct wall_model model, kept;
    struct error err;
    char line[WALL_MODEL_LINE_BYTES];
    if (wall_model_read("model", &model, &err) < 0)
        return;
    wall_model_to_line(&model, line);
    if (wall_model_from_line(line, &kept, &err) < 0)
        fuzz_fail("%s in %s", err.text, line);
    CHECK(fabs(kept.slope - model.slope) < 1e-3 && kept.node.parts == model.node.parts);
}

void fuzz_target(const struct input *input)
{
    scratch_write_parts(input);
    scratch_write("log.csv", power_log, strlen(power_log));
    check_series(SERIES_CARBON);
    check_series(SERIES_PRICE);
    check_model();
    cli_report(input, "log.csv");
}
