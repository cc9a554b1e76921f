#include "server/api/band.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/figure.h"
#include "base/array.h"
#include "base/text.h"

/* An outlier lies so many times as far from the median as is usual, and by this part of it. */
#define OUTLIER_TIMES 3
#define OUTLIER_PART 0.05

struct band_member *band_add(struct band *band, const char *host, const char *device)
{
    float *values = malloc(band->points * sizeof *values);
    struct band_member *member = values ? ARRAY_ADD(band->members, band->member_count) : NULL;
    if (!member) {
        free(values);
        return NULL;
    }
    for (size_t i = 0; i < band->points; i++)
        values[i] = NAN;
    *member = (struct band_member){host, .values = values};
    TEXT_COPY(member->device, device);
    return member;
}

/* Puts the value of that rank in its place, with none larger before it: sorting all is slower. */
static void select_rank(float *values, ptrdiff_t count, ptrdiff_t rank)
{
    for (ptrdiff_t first = 0, last = count - 1; first < last;) {
        float pivot = values[rank];
        ptrdiff_t left = first, right = last;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left > right)
                break;
            float moved = values[left];
            values[left++] = values[right];
            values[right--] = moved;
        }
        first = right < rank ? left : first;
        last = rank < left ? right : last;
    }
}

/* Interpolated between the two nearest ranks. */
static double quantile(float *values, size_t count, double part)
{
    double place = part * (double)(count - 1), next = INFINITY;
    size_t rank = (size_t)place;
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)rank);
    for (size_t i = rank + 1; i < count; i++)
        next = values[i] < next ? values[i] : next;
    return values[rank] + (isinf(next) ? 0 : (next - values[rank]) * (place - (double)rank));
}

static struct band_point summarise(const struct band *band, size_t index, float *column)
{
    struct band_point point = {{NAN, NAN, NAN, NAN, NAN, NAN}};
    double *lines = point.lines;
    for (size_t i = 0; i < band->member_count; i++) {
        float value = band->members[i].values[index];
        if (isnan(value))
            continue;
        lines[BAND_MIN] = lines[BAND_MIN] < value ? lines[BAND_MIN] : value;
        figure_raise(&lines[BAND_MAX], value);
        figure_add(&lines[BAND_SUM], value);
        column[point.reporting++] = value;
    }
    if (point.reporting) {
        lines[BAND_MEDIAN] = quantile(column, point.reporting, 0.5);
        lines[BAND_LOW] = quantile(column, point.reporting, 0.1);
        lines[BAND_HIGH] = quantile(column, point.reporting, 0.9);
    }
    return point;
}

static int compare_members(const void *left, const void *right)
{
    const struct band_member *a = left, *b = right;
    int order = (a->distance < b->distance) - (a->distance > b->distance);
    order = order ? order : strverscmp(a->host, b->host);
    return order ? order : strverscmp(a->device, b->device);
}

static void find_outliers(struct band *band)
{
    struct mean level = {0};
    for (size_t k = 0; k < band->points; k++)
        mean_add(&level, band->summary[k].lines[BAND_MEDIAN], 1);
    for (size_t i = 0; i < band->member_count; i++) {
        struct band_member *member = &band->members[i];
        struct mean away = {0};
        for (size_t k = 0; k < band->points; k++)
            mean_add(&away, fabs(member->values[k] - band->summary[k].lines[BAND_MEDIAN]), 1);
        member->distance = away.weight > 0 ? mean_value(away) : 0;
    }
    qsort(band->members, band->member_count, sizeof *band->members, compare_members);
    double least = fmax(OUTLIER_TIMES * band->members[band->member_count / 2].distance,
                        OUTLIER_PART * mean_value(level));
    while (band->outlier_count < band->member_count &&
           band->members[band->outlier_count].distance > least)
        band->outlier_count++;
}

bool band_conclude(struct band *band)
{
    float *column = calloc(band->member_count + 1, sizeof *column);
    band->summary = column ? calloc(band->points, sizeof *band->summary) : NULL;
    for (size_t k = 0; band->summary && k < band->points; k++)
        band->summary[k] = summarise(band, k, column);
    if (band->summary && band->member_count)
        find_outliers(band);
    free(column);
    return band->summary;
}

void band_clear(struct band *band)
{
    for (size_t i = 0; i < band->member_count; i++)
        free(band->members[i].values);
    free(band->members);
    free(band->summary);
    *band = (struct band){0};
}
