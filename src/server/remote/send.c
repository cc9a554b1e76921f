/*
 * Each hour is first asked for. What is missing is sent; an hour that is all there is handed over.
 * So a sending may fail at any point, and a store may drop samples without a word.
 */
#include "server/remote/send.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "server/remote/link.h"
#include "server/remote/request.h"

#define HOURS_AT_ONCE 64
#define SAMPLES_AT_ONCE 40000
/* VictoriaMetrics shows a sample only after some seconds, and keeps repeats. */
#define SETTLE_S 60
#define MOST_DOUBLINGS 8

struct batch {
    size_t count;
    struct parcel {
        struct remote_hour *hour;
        struct remote_content content; /* keeps only the values that the store lacks */
        bool differs, is_whole, is_sent;
    } parcels[HOURS_AT_ONCE];
    struct bytes labels;
};

struct sending {
    struct remote *remote;
    struct store *store;
    char site[SITE_LABEL_BYTES];
    struct error refusal; /* the last, if any */
};

static void strike_out(struct parcel *parcel, struct track *track, const int64_t *stored)
{
    for (int64_t i = 0; i < HOUR_S / track->step_s; i++) {
        parcel->differs |= stored[i] && track->values[i] && stored[i] != track->values[i];
        track->values[i] = stored[i] ? 0 : track->values[i];
    }
}

static void compare_series(void *self, const struct remote_series *series)
{
    struct batch *batch = self;
    int64_t stored[HOUR_S];
    series_fill(series, batch->parcels->hour->hour_s, stored);
    for (struct parcel *parcel = batch->parcels; parcel < batch->parcels + batch->count; parcel++) {
        struct tracks *tracks = &parcel->content.tracks;
        if (strcmp(parcel->content.label, series->part) != 0)
            continue;
        for (struct track *track = tracks->items; track < tracks->items + tracks->count; track++) {
            if (track->quantity == series->track.quantity &&
                track->step_s == series->track.step_s &&
                strcmp(track->device, series->track.device) == 0)
                strike_out(parcel, track, stored);
        }
    }
}

static size_t count_samples(const struct tracks *tracks)
{
    size_t count = 0;
    for (size_t k = 0; k < tracks->count; k++) {
        for (int64_t i = 0; i < HOUR_S / tracks->items[k].step_s; i++)
            count += tracks->items[k].values[i] != 0;
    }
    return count;
}

/* Returns how many of the hours it has gone through. */
static size_t fill_batch(struct store *store, struct batch *batch, struct remote_hour *hours,
                         size_t count)
{
    size_t taken = 0, samples = 0;
    for (; taken < count && batch->count < HOURS_AT_ONCE && samples < SAMPLES_AT_ONCE; taken++) {
        struct parcel *parcel = &batch->parcels[batch->count];
        parcel->hour = &hours[taken];
        if (!store_load_remote_hour(store, parcel->hour, &parcel->content)) {
            remote_content_clear(&parcel->content);
            continue;
        }
        samples += count_samples(&parcel->content.tracks);
        bytes_put(&batch->labels, "|", batch->count++ ? 1 : 0);
        bytes_put(&batch->labels, parcel->content.label, strlen(parcel->content.label));
    }
    bytes_put_text(&batch->labels, "");
    return taken;
}

static int send_missing(struct sending *sending, struct batch *batch, struct error *err)
{
    struct bytes request = {0};
    int64_t now_s = time(NULL);
    for (struct parcel *parcel = batch->parcels; parcel < batch->parcels + batch->count; parcel++) {
        const struct tracks *tracks = &parcel->content.tracks;
        struct remote_hour *hour = parcel->hour;
        parcel->is_whole = !count_samples(tracks);
        parcel->is_sent = !parcel->is_whole && llabs(now_s - hour->sent_s) >= SETTLE_S;
        if (!parcel->is_sent)
            continue;
        for (size_t i = 0; i < tracks->count; i++)
            write_request_add(&request, sending->site, &parcel->content, &tracks->items[i],
                              hour->hour_s);
        int64_t doublings = hour->sends < MOST_DOUBLINGS ? hour->sends : MOST_DOUBLINGS;
        hour->sent_s = now_s;
        hour->wake_s = hour->sends++ ? now_s + (SETTLE_S << doublings) : 0;
    }
    if (!request.size && !request.failed)
        return 0;
    write_request_finish(&request);
    int rc = request.failed ? error_no_memory(err) : link_write(sending->remote, &request, err);
    bytes_clear(&request);
    /* An hour that is too old for the store must not hold up the later ones. */
    if (rc != -ENOENT && rc != -EIO)
        return rc;
    sending->refusal = *err;
    return 0;
}

/* A stored sample cannot be changed, so an hour that a late message has corrected stays here. */
static int note_outcome(struct store *store, struct batch *batch, struct error *err)
{
    store_begin(store);
    for (struct parcel *parcel = batch->parcels; parcel < batch->parcels + batch->count; parcel++) {
        if (parcel->is_whole && parcel->differs) {
            parcel->hour->sends = 0;
            parcel->hour->wake_s = REMOTE_NEVER_S;
        }
        if (parcel->is_whole && !parcel->differs)
            store_hand_over(store, parcel->hour, &parcel->content);
        else if (parcel->is_whole || parcel->is_sent)
            store_note_sending(store, parcel->hour);
    }
    return store_commit(store, err);
}

static int send_batch(struct sending *sending, struct batch *batch, struct error *err)
{
    int rc = batch->labels.failed
                 ? error_no_memory(err)
                 : link_read_hour(sending->remote, sending->site, (const char *)batch->labels.data,
                                  batch->parcels->hour->hour_s, compare_series, batch, err);
    if (rc == 0)
        rc = send_missing(sending, batch, err);
    return rc < 0 ? rc : note_outcome(sending->store, batch, err);
}

static int send_next_hour(struct sending *sending, int64_t *hour_s, struct error *err)
{
    struct remote_hour *hours;
    store_begin_reading(sending->store);
    size_t count = store_find_due_hours(sending->store, hour_s, time(NULL), &hours);
    int rc = store_commit(sending->store, err);
    for (size_t done = 0; rc == 0 && done < count && !*sending->remote->stopping;) {
        struct batch batch = {0};
        store_begin_reading(sending->store);
        done += fill_batch(sending->store, &batch, hours + done, count - done);
        rc = store_commit(sending->store, err);
        if (rc == 0 && batch.count)
            rc = send_batch(sending, &batch, err);
        for (size_t i = 0; i < batch.count; i++)
            remote_content_clear(&batch.parcels[i].content);
        bytes_clear(&batch.labels);
    }
    free(hours);
    return rc;
}

/* After a restart, which a mended setting brings, nothing waits any longer. */
static int get_ready(struct sending *sending, struct error *err)
{
    struct store *store = sending->store;
    int rc = 0;
    for (bool more = true; rc == 0 && more && !*sending->remote->stopping;) {
        uint64_t random;
        store_begin(store);
        if (!store_get_cursor(store, SITE_CURSOR, sending->site, sizeof sending->site)) {
            if (getrandom(&random, sizeof random, 0) != sizeof random) {
                store_rollback(store);
                return error_set(err, -EIO, "cannot get random bytes");
            }
            snprintf(sending->site, sizeof sending->site, "%016" PRIx64, random);
            store_set_cursor(store, SITE_CURSOR, sending->site);
        }
        if (!sending->remote->has_run)
            store_wake_hours(store);
        more = store_pack_curves(store, time(NULL) - CURVE_LATE_POINTS_S);
        rc = store_commit(store, err);
        sending->remote->has_run |= rc == 0;
    }
    return rc;
}

int remote_send(void *state, struct task_run *run, struct error *err)
{
    struct sending sending = {state, run->store};
    int rc = get_ready(&sending, err);
    for (int64_t hour_s = STORE_UNKNOWN; rc == 0 && !*run->stopping;) {
        rc = send_next_hour(&sending, &hour_s, err);
        if (hour_s < 0)
            break;
    }
    if (rc < 0)
        return rc;
    store_begin(run->store);
    int64_t stuck = store_count_stuck_hours(run->store);
    rc = store_commit(run->store, err);
    if (rc < 0 || (!stuck && !sending.refusal.text[0]))
        return rc;
    return error_set(err, -EIO,
                     "some curves stay in the database, since %s; they may be older than the store "
                     "takes, or Prometheus may lack its receiver or an out_of_order_time_window",
                     sending.refusal.text[0] ? sending.refusal.text : "they do not come back");
}
