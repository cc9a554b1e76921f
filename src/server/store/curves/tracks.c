#include "server/store/curves/tracks.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

static const struct curve_unit units[QUANTITY_RATES] = {
    [QUANTITY_POWER] = {"W", 0.1},          [QUANTITY_UTIL] = {"%", 1},
    [QUANTITY_MEMORY] = {"B", 1048576.0},   [QUANTITY_TEMPERATURE] = {"C", 1},
    [QUANTITY_TX] = {"B/s", 1000},          [QUANTITY_RX] = {"B/s", 1000},
    [QUANTITY_RESIDENT] = {"B", 1048576.0}, [QUANTITY_CACHE] = {"B", 1048576.0},
    [QUANTITY_TX_PACKETS] = {"1/s", 0.1},   [QUANTITY_RX_PACKETS] = {"1/s", 0.1},
    [QUANTITY_ERRORS] = {"1/min", 0.01},
};

struct curve_unit curve_unit_of(enum ledger_quantity quantity)
{
    if (quantity < QUANTITY_RATES)
        return units[quantity];
    enum prof_unit unit = prof_figures[quantity - QUANTITY_RATES].unit;
    return (struct curve_unit){prof_units[unit].symbol, prof_units[unit].curve_step};
}

static bool is_highest(enum ledger_quantity quantity)
{
    return quantity == QUANTITY_MEMORY || quantity == QUANTITY_TEMPERATURE;
}

/* Neighbours are alike, so their differences are short, and what repeats is left to zstd. */
static void write_slots(const struct track *track, int64_t first, int64_t end, struct bytes *bytes)
{
    while (first < end && !track->values[first])
        first++;
    while (first < end && !track->values[end - 1])
        end--;
    if (first == end)
        return;
    bytes_put_number(bytes, track->quantity << 1 | (track->peaks != NULL));
    bytes_put_text(bytes, track->device);
    bytes_put_number(bytes, track->step_s);
    bytes_put_number(bytes, first);
    bytes_put_number(bytes, end - first);
    for (int64_t i = first; i < end; i++)
        bytes_put_number(bytes, track->values[i] - (i > first ? track->values[i - 1] : 0));
    for (int64_t i = first; track->peaks && i < end; i++)
        bytes_put_number(bytes, track->peaks[i]);
}

static void write_track(const struct track *track, struct bytes *bytes)
{
    write_slots(track, 0, HOUR_S / track->step_s, bytes);
}

void tracks_write_series(const struct ledger_series *series, int64_t hour_s, struct bytes *bytes)
{
    int64_t values[HOUR_S], step_s = (int64_t)series->step_s;
    int64_t offset = (hour_s - (int64_t)series->start_s) / step_s;
    int64_t first = offset < 0 ? -offset : 0, end = (int64_t)series->value_count - offset;
    end = end < HOUR_S / step_s ? end : HOUR_S / step_s;
    if (first >= end)
        return;
    for (int64_t i = first; i < end; i++)
        values[i] = (int64_t)series->values[offset + i] + 1;
    struct track track = {series->quantity, "", step_s, values};
    memcpy(track.device, series->device, sizeof track.device);
    write_slots(&track, first, end, bytes);
}

void tracks_write(const struct tracks *tracks, struct bytes *bytes)
{
    for (size_t i = 0; i < tracks->count; i++)
        write_track(&tracks->items[i], bytes);
}

void tracks_write_plot(const struct plot *plot, struct bytes *bytes)
{
    int64_t values[HOUR_S / CURVE_THIN_STEP_S] = {0}, peaks[ARRAY_LENGTH(values)] = {0};
    bytes->failed |= plot->failed;
    for (size_t k = 0; k < plot->line_count; k++) {
        const struct plot_line *line = &plot->lines[k];
        struct track track = {line->quantity, "", CURVE_THIN_STEP_S, values,
                              is_highest(line->quantity) ? NULL : peaks};
        TEXT_COPY(track.device, line->device);
        for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
            bool is_known = line->points[i].seconds > 0;
            values[i] = is_known ? llround(plot_value(line, i)) + 1 : 0;
            peaks[i] = is_known ? llround(plot_peak(line, i)) + 1 - values[i] : 0;
        }
        write_track(&track, bytes);
    }
}

static struct track *find_track(struct tracks *tracks, const struct track *wanted, bool has_peaks)
{
    for (size_t i = 0; i < tracks->count; i++) {
        struct track *track = &tracks->items[i];
        if (track->quantity == wanted->quantity && track->step_s == wanted->step_s &&
            (track->peaks != NULL) == has_peaks && strcmp(track->device, wanted->device) == 0)
            return track;
    }
    size_t slots = HOUR_S / (size_t)wanted->step_s;
    int64_t *values = calloc(slots, (1 + has_peaks) * sizeof *values);
    struct track *track = values ? ARRAY_ADD(tracks->items, tracks->count) : NULL;
    if (!track) {
        free(values);
        return NULL;
    }
    *track = *wanted;
    track->values = values;
    track->peaks = has_peaks ? values + slots : NULL;
    return track;
}

/* Any other number is damage. */
static int64_t read_within(struct reader *reader, int64_t least, int64_t most)
{
    wide number = reader_number(reader);
    reader->bad |= number < least || number > most;
    return reader->bad ? 0 : (int64_t)number;
}

void tracks_read(struct tracks *tracks, struct reader *reader)
{
    while (reader_has_more(reader)) {
        int64_t head = read_within(reader, 0, 2 * QUANTITY_COUNT - 1), value = 0;
        struct track wanted = {(enum ledger_quantity)(head >> 1)};
        reader_text(reader, wanted.device, sizeof wanted.device);
        wanted.step_s = read_within(reader, 1, HOUR_S);
        int64_t slots = wanted.step_s ? HOUR_S / wanted.step_s : 0;
        int64_t first = read_within(reader, 0, slots - 1);
        int64_t end = first + read_within(reader, 1, slots - first);
        struct track *track = reader->bad ? NULL : find_track(tracks, &wanted, head & 1);
        reader->bad |= !track;
        for (int64_t i = first; track && i < end; i++) {
            value += read_within(reader, -value, TRACK_MOST_VALUE - value);
            track->values[i] = track->values[i] ? track->values[i] : value;
        }
        for (int64_t i = first; track && track->peaks && i < end; i++)
            track->peaks[i] = read_within(reader, -TRACK_MOST_VALUE, TRACK_MOST_VALUE);
    }
}

struct plot_line *plot_find_line(struct plot *plot, enum ledger_quantity quantity,
                                 const char *device)
{
    for (size_t i = 0; i < plot->line_count; i++) {
        if (plot->lines[i].quantity == quantity && strcmp(plot->lines[i].device, device) == 0)
            return &plot->lines[i];
    }
    struct plot_point *points = calloc(plot->count, sizeof *points);
    struct plot_line *line = points ? ARRAY_ADD(plot->lines, plot->line_count) : NULL;
    if (!line) {
        free(points);
        plot->failed = true;
        return NULL;
    }
    *line = (struct plot_line){quantity, "", points};
    TEXT_COPY(line->device, device);
    return line;
}

/* Walks the slots and the plot's steps together: a wide job has millions, and division is slow. */
static void fold_track(const struct track *track, int64_t hour_s, const struct plot *plot,
                       struct plot_line *line)
{
    int64_t at_s = hour_s > plot->from_s ? hour_s : plot->from_s;
    int64_t slot = (at_s - hour_s) / track->step_s, slots = HOUR_S / track->step_s;
    int64_t index = (at_s - plot->from_s) / plot->step_s;
    while (slot < slots && index < (int64_t)plot->count) {
        int64_t slot_end_s = hour_s + (slot + 1) * track->step_s;
        int64_t step_end_s = plot->from_s + (index + 1) * plot->step_s;
        int64_t end_s = slot_end_s < step_end_s ? slot_end_s : step_end_s;
        if (track->values[slot]) {
            struct plot_point *point = &line->points[index];
            double value = (double)(track->values[slot] - 1), seconds = (double)(end_s - at_s);
            double peak = value + (track->peaks ? (double)track->peaks[slot] : 0);
            point->sum += value * seconds;
            point->seconds += seconds;
            point->peak = peak > point->peak ? peak : point->peak;
        }
        slot += end_s == slot_end_s;
        index += end_s == step_end_s;
        at_s = end_s;
    }
}

void tracks_fold(const struct tracks *tracks, int64_t hour_s, struct plot *plot)
{
    for (size_t k = 0; k < tracks->count; k++) {
        const struct track *track = &tracks->items[k];
        struct plot_line *line = plot_find_line(plot, track->quantity, track->device);
        if (!plot->finest_step_s || track->step_s < plot->finest_step_s)
            plot->finest_step_s = track->step_s;
        if (line)
            fold_track(track, hour_s, plot, line);
    }
}

void tracks_clear(struct tracks *tracks)
{
    for (size_t i = 0; i < tracks->count; i++)
        free(tracks->items[i].values);
    free(tracks->items);
    *tracks = (struct tracks){0};
}

double plot_peak(const struct plot_line *line, size_t index)
{
    return line->points[index].seconds > 0 ? line->points[index].peak : NAN;
}

double plot_value(const struct plot_line *line, size_t index)
{
    const struct plot_point *point = &line->points[index];
    return is_highest(line->quantity) || point->seconds <= 0 ? plot_peak(line, index)
                                                             : point->sum / point->seconds;
}

void plot_clear(struct plot *plot)
{
    for (size_t i = 0; i < plot->line_count; i++)
        free(plot->lines[i].points);
    free(plot->lines);
    *plot = (struct plot){plot->from_s, plot->step_s, plot->count};
}
