/*
 * Both tracks are averaged over the same windows, which evens out their rates and what lag is left.
 * All components share one slope: most loads move them together or move only one, and a slope for
 * each would then be fitted to noise.
 */
#include "analysis/wall/fit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/units.h"

#define WANTED_WINDOWS 40
#define LEAST_WINDOWS 6
#define WIDEST_WINDOW_NS (20 * NS_PER_S)
#define MOST_FINE_WINDOWS 2000
#define LONGEST_LAG_NS (120 * NS_PER_S)
#define MOST_LAG_STEPS 240
#define MOST_SLIDES 100000
#define SOFT_SHIFTS 4
#define CLEARLY_BETTER 0.7 /* a lag is taken if it leaves at most this part of the misfit */
#define GOOD_MISFIT 0.03
#define FOLDS 5

/* The components' standard deviation, over their mean, below which the load does not vary. */
#define LEAST_VARIATION 0.04
/* A variance left unexplained above this, or a meter below this part of the components, is wrong.
 */
#define MOST_UNEXPLAINED 0.4
#define LEAST_METER_TO_COMPONENTS 0.9

struct window {
    double parts_w, wall_w;
};

struct windows {
    struct window *items;
    size_t count;
};

/* Means, and sums of products of the differences from them. */
struct moments {
    double count, x, y, xx, xy, yy;
};

struct line {
    double constant_w, slope;
};

static void moments_add(struct moments *sums, struct window window)
{
    double dx = window.parts_w - sums->x, dy = window.wall_w - sums->y;
    sums->count++;
    sums->x += dx / sums->count;
    sums->y += dy / sums->count;
    sums->xx += dx * (window.parts_w - sums->x);
    sums->xy += dx * (window.wall_w - sums->y);
    sums->yy += dy * (window.wall_w - sums->y);
}

static struct moments moments_of(const struct windows *windows)
{
    struct moments sums = {0};
    for (size_t i = 0; i < windows->count; i++)
        moments_add(&sums, windows->items[i]);
    return sums;
}

static bool varies(const struct moments *sums)
{
    return sums->xx > sums->count * LEAST_VARIATION * sums->x * LEAST_VARIATION * sums->x;
}

static double unexplained(const struct moments *sums)
{
    bool rises = sums->xy > 0 && sums->xx > 0 && sums->yy > 0;
    return rises ? 1 - sums->xy / sums->xx * sums->xy / sums->yy : 1;
}

/* Least squares, with a constant of at least 0: no node makes power at rest. */
static struct line line_of(const struct moments *sums)
{
    double slope = sums->xy / sums->xx, constant_w = sums->y - slope * sums->x;
    if (constant_w >= 0)
        return (struct line){constant_w, slope};
    return (struct line){0, (sums->xy + sums->count * sums->x * sums->y) /
                                (sums->xx + sums->count * sums->x * sums->x)};
}

static double miss_w(struct line line, struct window window)
{
    return line.constant_w + line.slope * window.parts_w - window.wall_w;
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static struct time_span common_span(const struct wall_fit_input *input, int64_t lag_ns)
{
    const struct power_track *parts = input->components, *meter = input->meter;
    return (struct time_span){
        larger(input->span.from_ns,
               larger(parts->points[0].unix_ns, meter->points[0].unix_ns - lag_ns)),
        smaller(input->span.to_ns, smaller(parts->points[parts->count - 1].unix_ns,
                                           meter->points[meter->count - 1].unix_ns - lag_ns)),
    };
}

static bool is_excluded(const struct wall_fit_input *input, int64_t from_ns, int64_t to_ns)
{
    for (size_t i = 0; i < input->excluded_count; i++) {
        if (from_ns < input->excluded[i].to_ns && to_ns > input->excluded[i].from_ns)
            return true;
    }
    return false;
}

/*
 * The mean of some windows, each a little later than the last. A slow meter blurs a jump in load,
 * and a window with a sharp edge at that jump would take the blur for a smaller slope.
 */
static double soft_watts(const struct power_track *track, int64_t from_ns, int64_t width_ns,
                         int shifts)
{
    double sum = 0;
    for (int i = 0; i < shifts; i++, from_ns += width_ns / shifts)
        sum += power_track_watts(track, from_ns, from_ns + width_ns);
    return sum / shifts;
}

/* Replaces the windows with those that both tracks saw whole. One shift makes sharp edges. */
static int cut(const struct wall_fit_input *input, int64_t lag_ns, int64_t width_ns, int shifts,
               struct windows *windows)
{
    struct time_span span = common_span(input, lag_ns);
    int64_t slide_ns = larger(width_ns / 4, (span.to_ns - span.from_ns) / MOST_SLIDES);
    int64_t reach_ns = width_ns + width_ns / shifts * (shifts - 1);
    free(windows->items);
    *windows = (struct windows){0};
    for (int64_t from_ns = span.from_ns, to_ns; (to_ns = from_ns + reach_ns) <= span.to_ns;) {
        struct window *slot,
            window = {soft_watts(input->components, from_ns, width_ns, shifts),
                      soft_watts(input->meter, from_ns + lag_ns, width_ns, shifts)};
        /* What is excluded may have been read off either clock. */
        if (isnan(window.parts_w) || !(window.wall_w > 0) || is_excluded(input, from_ns, to_ns) ||
            is_excluded(input, from_ns + lag_ns, to_ns + lag_ns)) {
            from_ns += slide_ns;
            continue;
        }
        if (!(slot = ARRAY_ADD(windows->items, windows->count)))
            return -ENOMEM;
        *slot = window;
        from_ns += width_ns;
    }
    return 0;
}

struct lag_search {
    const struct wall_fit_input *input;
    int64_t width_ns, best_ns;
    double best;
    size_t least_count;
    struct windows windows;
    int rc;
};

/* The part of the meter's variance that a line leaves. NAN if the windows cannot tell. */
static double misfit(struct lag_search *search, const struct wall_fit_input *input, int64_t lag_ns)
{
    if (search->rc < 0 ||
        (search->rc = cut(input, lag_ns, search->width_ns, 1, &search->windows)) < 0)
        return NAN;
    struct moments sums = moments_of(&search->windows);
    return search->windows.count >= search->least_count && varies(&sums) ? unexplained(&sums) : NAN;
}

/* The misfit at a lag, on only that part of the meter's log which the other lag reaches too. */
static double misfit_beside(struct lag_search *search, int64_t lag_ns, int64_t other_ns)
{
    struct wall_fit_input input = *search->input;
    struct time_span other = common_span(&input, other_ns);
    input.span.from_ns = larger(input.span.from_ns, other.from_ns + other_ns - lag_ns);
    input.span.to_ns = smaller(input.span.to_ns, other.to_ns + other_ns - lag_ns);
    return misfit(search, &input, lag_ns);
}

/*
 * A lag must not win by pushing the end of a curve out of the overlap. False once it has left a
 * good fit behind: on a staircase of loads, the next good fit is a whole stair off.
 */
static bool try_lag(struct lag_search *search, int64_t lag_ns, double needed)
{
    double found = misfit(search, search->input, lag_ns);
    if (found < needed * search->best - 1e-6 &&
        !(misfit_beside(search, lag_ns, search->best_ns) >=
          needed * misfit_beside(search, search->best_ns, lag_ns))) {
        search->best = found;
        search->best_ns = lag_ns;
    }
    return !(search->best < GOOD_MISFIT && found > 2 * search->best);
}

/* Outwards from 0, since a load that repeats fits as well a whole period later. */
static int find_lag(const struct wall_fit_input *input, int64_t fine_ns, int64_t length_ns,
                    int64_t *lag_ns)
{
    struct lag_search search = {input, fine_ns};
    search.best = misfit(&search, input, 0);
    search.least_count = (size_t)larger(LEAST_WINDOWS, (int64_t)search.windows.count / 2);
    search.best = search.best < 1 ? search.best : 1;
    int64_t reach_ns = smaller(LONGEST_LAG_NS, length_ns / 4);
    int64_t step_ns = larger(fine_ns / 2, reach_ns / MOST_LAG_STEPS);
    bool later = true, earlier = true;
    for (int64_t ns = step_ns; ns <= reach_ns; ns += step_ns) {
        later = later && try_lag(&search, ns, CLEARLY_BETTER);
        earlier = earlier && try_lag(&search, -ns, CLEARLY_BETTER);
    }
    for (int halvings = 0; halvings < 5; halvings++, step_ns /= 2) {
        int64_t middle_ns = search.best_ns;
        try_lag(&search, middle_ns + step_ns, middle_ns ? 1 : CLEARLY_BETTER);
        try_lag(&search, middle_ns - step_ns, middle_ns ? 1 : CLEARLY_BETTER);
    }
    free(search.windows.items);
    *lag_ns = search.best_ns;
    return search.rc;
}

/* As wide as leaves enough windows, and does not average a quickly changing load away. */
static int cut_widest(const struct wall_fit_input *input, int64_t lag_ns, int64_t period_ns,
                      int64_t fine_ns, struct windows *windows, int64_t *width_ns)
{
    *width_ns = fine_ns;
    int rc = cut(input, lag_ns, fine_ns, 1, windows);
    if (rc < 0 || !windows->count)
        return rc;
    struct moments fine = moments_of(windows);
    int64_t usable_ns = (int64_t)windows->count * fine_ns;
    *width_ns = smaller(usable_ns / WANTED_WINDOWS, larger(WIDEST_WINDOW_NS, 4 * period_ns));
    for (;; *width_ns /= 2) {
        *width_ns = larger(*width_ns, fine_ns);
        rc = cut(input, lag_ns, *width_ns, *width_ns > fine_ns ? SOFT_SHIFTS : 1, windows);
        struct moments wide = moments_of(windows);
        if (rc < 0 || *width_ns == fine_ns ||
            (2 * (int64_t)windows->count * *width_ns > usable_ns &&
             2 * wide.xx / wide.count > fine.xx / fine.count))
            return rc;
    }
}

/*
 * Drops the worst window while it misses by a quarter, along with its neighbours, which overlap it.
 * About a tenth may go.
 */
static size_t drop_strays(struct windows *windows)
{
    size_t count = windows->count;
    while (count - windows->count < count / 10) {
        struct moments sums = moments_of(windows);
        struct line line = line_of(&sums);
        size_t worst = 0;
        for (size_t i = 1; i < windows->count; i++) {
            if (fabs(miss_w(line, windows->items[i])) > fabs(miss_w(line, windows->items[worst])))
                worst = i;
        }
        if (!(fabs(miss_w(line, windows->items[worst])) > windows->items[worst].wall_w / 4))
            break;
        size_t first = worst - (worst > 0), end = worst + 1 + (worst + 1 < windows->count);
        memmove(windows->items + first, windows->items + end,
                (windows->count - end) * sizeof *windows->items);
        windows->count -= end - first;
    }
    return count - windows->count;
}

static size_t fold_of(const struct windows *windows, size_t index, const struct wall_model *model,
                      bool by_load)
{
    double part = by_load ? (windows->items[index].parts_w - model->least_w) /
                                (model->most_w - model->least_w)
                          : (double)index / (double)windows->count;
    return (size_t)figure_clamp(part * FOLDS, 0, FOLDS - 1);
}

/* The error in a fold's energy, in percent, as the other folds predict it. NAN if they cannot. */
static double fold_error_pct(const struct windows *windows, const struct wall_model *model,
                             bool by_load, size_t fold)
{
    struct moments held = {0}, rest = {0};
    for (size_t i = 0; i < windows->count; i++)
        moments_add(fold_of(windows, i, model, by_load) == fold ? &held : &rest, windows->items[i]);
    /* A few windows between two levels are the load's edges, and no level of their own. */
    if (!held.count || (by_load && 8 * held.count < (double)windows->count) || !varies(&rest))
        return NAN;
    return 100 * fabs(miss_w(line_of(&rest), (struct window){held.x, held.y})) / held.y;
}

/*
 * Holds out each fifth of the time. That alone would flatter a load that repeats, whose fifths are
 * all alike; so the inner fifths of the range of load are held out too, which tests the
 * straightness. Those are taken from narrow windows, which do not blend one level of load with the
 * next.
 */
static void hold_out(const struct windows *windows, const struct windows *narrow,
                     struct wall_fit *fit)
{
    struct wall_model *model = &fit->model;
    model->error_pct = NAN;
    for (size_t fold = 1; fold + 1 < FOLDS; fold++)
        figure_raise(&model->error_pct, fold_error_pct(narrow, model, true, fold));
    fit->two_levels = isnan(model->error_pct);
    for (size_t fold = 0; fold < FOLDS; fold++)
        figure_raise(&model->error_pct, fold_error_pct(windows, model, false, fold));
}

static int check(const struct moments *sums, struct error *err)
{
    char parts[UNITS_TEXT], wall[UNITS_TEXT];
    units_power(parts, sums->x);
    if (!varies(sums))
        return error_set(err, -EDOM,
                         "the load never varies: the components stay near %s, so a slope cannot be "
                         "told from a constant; record the node both idle and busy",
                         parts);
    if (unexplained(sums) > MOST_UNEXPLAINED)
        return error_set(err, -EDOM,
                         "the meter does not follow the components: it is stuck or another node's, "
                         "the load varies too little, or the clocks are far apart (see "
                         "--meter-lag)");
    if (sums->y < LEAST_METER_TO_COMPONENTS * sums->x)
        return error_set(err, -EDOM,
                         "the meter's mean, %s, is below the components' own, %s: it sees only "
                         "part of the node, or its unit is not watts",
                         units_power(wall, sums->y), parts);
    return 0;
}

static int fit_windows(struct windows *windows, struct wall_fit *fit, struct error *err)
{
    char width[UNITS_TEXT];
    if (windows->count < LEAST_WINDOWS)
        return error_set(err, -EDOM,
                         "the logs overlap too little: a fit needs %d stretches of %s that both "
                         "cover and nothing excludes, and there are %zu",
                         LEAST_WINDOWS, units_duration(width, fit->window_s), windows->count);
    struct moments sums = moments_of(windows);
    fit->stray_count = varies(&sums) ? drop_strays(windows) : 0;
    sums = moments_of(windows);
    int rc = check(&sums, err);
    if (rc < 0)
        return rc;
    struct line line = line_of(&sums);
    struct wall_model *model = &fit->model;
    *model = (struct wall_model){line.constant_w, line.slope, .least_w = sums.x, .most_w = sums.x};
    for (const struct window *at = windows->items; at < windows->items + windows->count; at++) {
        model->least_w = at->parts_w < model->least_w ? at->parts_w : model->least_w;
        figure_raise(&model->most_w, at->parts_w);
    }
    fit->used_s = fit->window_s * sums.count;
    fit->seen_pct = 100 * sums.x / sums.y;
    return 0;
}

int wall_fit(const struct wall_fit_input *input, struct wall_fit *fit, struct error *err)
{
    *fit = (struct wall_fit){0};
    int64_t lag_ns = isnan(input->lag_s) ? 0 : (int64_t)(input->lag_s * 1e9), width_ns = 0;
    struct time_span span = {0};
    if (input->components->count && input->meter->count)
        span = common_span(input, lag_ns);
    if (span.from_ns >= span.to_ns)
        return error_set(err, -ERANGE, "the logs do not overlap");
    int64_t length_ns = span.to_ns - span.from_ns;
    int64_t period_ns =
        larger(NS_PER_MS, larger(input->components->period_ns, input->meter->period_ns));
    /* Long logs get longer windows; but rounds may lie far apart, with few readings in all. */
    int64_t readings =
        (int64_t)smaller((int64_t)input->components->count, (int64_t)input->meter->count);
    int64_t fine_ns = larger(period_ns, smaller(length_ns / MOST_FINE_WINDOWS,
                                                period_ns * (readings / MOST_FINE_WINDOWS)));
    struct windows windows = {0}, narrow = {0};
    int rc = isnan(input->lag_s) ? find_lag(input, fine_ns, length_ns, &lag_ns) : 0;
    if (rc == 0)
        rc = cut_widest(input, lag_ns, period_ns, fine_ns, &windows, &width_ns);
    if (rc == 0)
        rc = cut(input, lag_ns, larger(fine_ns, width_ns / 3), 1, &narrow);
    fit->lag_s = clock_seconds(lag_ns);
    fit->window_s = clock_seconds(width_ns);
    rc = rc < 0 ? error_no_memory(err) : fit_windows(&windows, fit, err);
    if (rc == 0 && fit->stray_count)
        drop_strays(&narrow);
    if (rc == 0)
        hold_out(&windows, &narrow, fit);
    free(windows.items);
    free(narrow.items);
    return rc;
}
