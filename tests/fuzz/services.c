/* The answers of emission factors' providers and of a store of time series, and coded curves. */
#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "server/grid/feed.h"
#include "server/remote/link.h"
#include "server/store/factors.h"
#include "support/outside.h"
#include "support/site.h"

#define DAY_START_S INT64_C(1700006400)

static const atomic_bool never;

static void ask_provider(const struct service *service, const char *zone)
{
    struct feed feed = {service, {OUTSIDE_URL, 1, &never}, zone, "co2_moer", "secret"};
    struct error err;
    scratch_write("secret", "user:word", strlen("user:word"));
    if (service->fetch(&feed, DAY_START_S, DAY_START_S + HOUR_S, &err) < 0)
        puts(err.text);
    if (feed.point_count) {
        double values[DAY_QUARTERS];
        struct store *store = site_reset();
        store_begin(store);
        feed_put_points(&feed, store, service->name);
        store_get_factors(store, service->name, DAY_START_S, values);
        CHECK(store_commit(store, &err) == 0);
        for (int i = 0; i < DAY_QUARTERS; i++)
            CHECK(!(values[i] < 0) && !isinf(values[i]));
        printf("%s %.1f\n", service->name, values[0]);
    }
    feed_drop_points(&feed);
    web_close(&feed.web);
}

/* As the upkeep thins an hour, and as a reader then finds it. */
static void thin(const struct tracks *tracks)
{
    struct plot plot = {DAY_START_S, CURVE_THIN_STEP_S, HOUR_S / CURVE_THIN_STEP_S};
    struct bytes bytes = {0};
    struct tracks again = {0};
    tracks_fold(tracks, DAY_START_S, &plot);
    for (size_t i = 0; i < plot.line_count; i++) {
        double value = plot_value(&plot.lines[i], 0);
        CHECK(!(value < 0));
        printf("%s %g\n", ledger_quantity_names[plot.lines[i].quantity], value);
    }
    tracks_write(tracks, &bytes);
    struct reader reader = bytes_reader(&bytes);
    tracks_read(&again, &reader);
    CHECK(!reader.bad);
    tracks_write_plot(&plot, &bytes);
    tracks_clear(&again);
    bytes_clear(&bytes);
    plot_clear(&plot);
}

static void take_series(void *self, const struct remote_series *series)
{
    (void)self;
    int64_t values[HOUR_S];
    struct track track = series->track;
    series_fill(series, DAY_START_S, track.values = values);
    thin(&(struct tracks){&track, 1});
}

static void ask_store(void)
{
    struct remote remote = {OUTSIDE_URL, .timeout_s = 1, .stopping = &never,
                            .mutex = PTHREAD_MUTEX_INITIALIZER};
    struct error err;
    if (link_read_hour(&remote, "site", "part", DAY_START_S, take_series, NULL, &err) < 0)
        puts(err.text);
    link_close(&remote);
}

static void read_blob(const struct part *part)
{
    const uint8_t *bytes = (const uint8_t *)part->data;
    struct reader reader = {bytes, bytes + part->size};
    struct tracks tracks = {0};
    tracks_read(&tracks, &reader);
    if (reader.bad)
        puts("damaged");
    else
        thin(&tracks);
    tracks_clear(&tracks);
}

void fuzz_target(const struct input *input)
{
    static const struct service *const services[] = {&rte_service, &emaps_service,
                                                     &watttime_service, &uk_service};
    const struct part *first = input->parts;
    outside_answer_from(input);
    for (size_t i = 0; i < ARRAY_LENGTH(services); i++) {
        if (part_is(first, services[i]->name))
            ask_provider(services[i], first->data);
    }
    if (part_is(first, "/api/v1/query"))
        ask_store();
    if (part_is(first, "curves"))
        read_blob(first);
}
