#include "report/when.h"

#include <errno.h>
#include <time.h>

#include "analysis/cleanest.h"
#include "base/clock.h"
#include "base/table.h"
#include "base/timeparse.h"
#include "report/columns.h"
#include "report/json_build.h"

#define USUAL_HOURS 1
#define USUAL_WITHIN_HOURS 24
#define WHEN_TEXT 48

/* As sbatch --begin takes it: the local time, unless clocks show that twice. */
static const char *for_sbatch(char text[WHEN_TEXT], int64_t start_s)
{
    struct tm local;
    int64_t moments_ns[2];
    localtime_r(&(time_t){start_s}, &local);
    /* Slurm takes no offset, but it takes Unix seconds. */
    if (time_from_local(&(struct zone_cache){0}, (start_s + local.tm_gmtoff) * NS_PER_S,
                        moments_ns) == 1)
        strftime(text, WHEN_TEXT, "%FT%T", &local);
    else
        snprintf(text, WHEN_TEXT, "uts%lld", (long long)start_s);
    return text;
}

static const char *for_people(char text[WHEN_TEXT], int64_t unix_s)
{
    struct tm local;
    strftime(text, WHEN_TEXT, "%F %H:%M %Z", localtime_r(&(time_t){unix_s}, &local));
    return text;
}

static double saving_pct(const struct cleanest *best)
{
    return best->first_g_per_kwh > 0 ? 100 * (1 - best->g_per_kwh / best->first_g_per_kwh) : 0;
}

static void explain(const struct when_question *question, const struct cleanest *best,
                    int64_t latest_s, FILE *out)
{
    char start[WHEN_TEXT], first[WHEN_TEXT], last[WHEN_TEXT], saving[UNITS_TEXT], reach[160] = "";
    const char *earliest =
        best->first_s == question->now_s ? "now" : for_people(first, best->first_s);
    if (best->first_s > question->now_s || best->last_s < latest_s)
        snprintf(reach, sizeof reach, " The forecast covers only starts from %s to %s.", earliest,
                 for_people(last, best->last_s));
    if (best->start_s == best->first_s)
        paragraph_print(out, 0,
                        "For a job of %g h, no start in the next %g h is cleaner than %s, at %.0f "
                        "g/kWh.%s Forecast: %s.",
                        question->hours, question->within_hours, earliest, best->g_per_kwh, reach,
                        question->source);
    else
        paragraph_print(out, 0,
                        "For a job of %g h, the cleanest start in the next %g h is %s, at %.0f "
                        "g/kWh. That is %s less carbon than %.0f g/kWh from %s.%s Forecast: %s.",
                        question->hours, question->within_hours, for_people(start, best->start_s),
                        best->g_per_kwh, units_percent(saving, saving_pct(best)),
                        best->first_g_per_kwh, earliest, reach, question->source);
}

static void print_json(const struct when_question *question, const struct cleanest *best,
                       const char *begin, FILE *out)
{
    char time[UNITS_TEXT];
    json_object *root = json_object_new_object();
    json_put_text(root, "begin", begin);
    json_put_text(root, "start", time_for_programs(time, best->start_s * NS_PER_S));
    json_put_number(root, "hours", question->hours);
    json_put_number(root, "g_per_kwh", best->g_per_kwh);
    json_put_text(root, "first_start", time_for_programs(time, best->first_s * NS_PER_S));
    json_put_text(root, "last_start", time_for_programs(time, best->last_s * NS_PER_S));
    json_put_number(root, "first_g_per_kwh", best->first_g_per_kwh);
    json_put_number(root, "saving_pct", saving_pct(best));
    json_put_text(root, "source", question->source);
    json_print(root, out);
}

static int refuse(const struct when_question *question, const struct step_series *forecast,
                  struct error *err)
{
    char end[WHEN_TEXT];
    int64_t end_s = forecast->count ? forecast->steps[forecast->count - 1].end_ns / NS_PER_S : 0;
    if (end_s <= question->now_s)
        return error_set(err, -ENODATA, "%s has no intensities for the time to come",
                         question->source);
    return error_set(
        err, -ENODATA, "%s covers no %g h without a gap that start in the next %g h; it ends at %s",
        question->source, question->hours, question->within_hours, for_people(end, end_s));
}

int when_answer(const struct when_question *question, const struct step_series *forecast, FILE *out,
                FILE *aside, struct error *err)
{
    struct when_question asked = *question;
    asked.hours = isnan(asked.hours) ? USUAL_HOURS : asked.hours;
    asked.within_hours = isnan(asked.within_hours) ? USUAL_WITHIN_HOURS : asked.within_hours;
    int64_t latest_s = asked.now_s + (int64_t)(asked.within_hours * 3600 + 0.5);
    struct cleanest best;
    int rc =
        cleanest_find(forecast, asked.now_s, latest_s, (int64_t)(asked.hours * 3600 + 0.5), &best);
    if (rc < 0)
        return rc == -ENOMEM ? error_no_memory(err) : refuse(&asked, forecast, err);
    char text[WHEN_TEXT];
    const char *begin = best.start_s == asked.now_s ? "now" : for_sbatch(text, best.start_s);
    if (asked.as_json) {
        print_json(&asked, &best, begin, out);
        return 0;
    }
    explain(&asked, &best, latest_s, aside);
    fprintf(out, "%s\n", begin);
    return 0;
}
