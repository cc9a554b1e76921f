#include "base/timeparse.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#define DAY_S INT64_C(86400)
#define LAST_YEAR 2200 /* sums of nanoseconds overflow not long after */

struct digits {
    int value, count;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static void skip_any(const char **at, const char *set)
{
    for (;;) {
        if (**at && strchr(set, **at))
            ++*at;
        else if (**at == '\xc2' && (*at)[1] == '\xa0')
            *at += 2;
        else if (**at == '\xe2' && (*at)[1] == '\x80' && (*at)[2] == '\xaf') /* narrow space */
            *at += 3;
        else
            return;
    }
}

static struct digits scan_digits(const char **at, int most)
{
    struct digits digits = {0};
    for (; digits.count < most && is_digit(**at); digits.count++)
        digits.value = digits.value * 10 + *(*at)++ - '0';
    return digits;
}

static int64_t scan_fraction_ns(const char **at)
{
    if ((**at != '.' && **at != ',') || !is_digit((*at)[1]))
        return 0;
    int64_t ns = 0, weight = NS_PER_S;
    for (++*at; is_digit(**at); ++*at)
        ns += (**at - '0') * (weight /= 10);
    return ns;
}

/* Passes a whole word that is one of the names, or its first `least` letters or more. */
static int scan_name(const char **at, const char *const *names, size_t count, size_t least)
{
    char word[12];
    size_t length = 0;
    for (; length < sizeof word && ((*at)[length] | 0x20) >= 'a' && ((*at)[length] | 0x20) <= 'z';
         length++)
        word[length] = (char)((*at)[length] | 0x20);
    for (size_t i = 0; length && i < count; i++) {
        if (strncmp(names[i], word, length) == 0 && (length >= least || !names[i][length])) {
            *at += length;
            return (int)i;
        }
    }
    return -1;
}

/* From 1, or 0 if there is none. */
static int scan_month(const char **at)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    return scan_name(at, names, ARRAY_LENGTH(names), 3) + 1;
}

static void skip_weekday(const char **at)
{
    static const char *const names[] = {"monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday"};
    if (scan_name(at, names, ARRAY_LENGTH(names), 3) >= 0)
        skip_any(at, " ,.");
}

static void skip_ordinal(const char **at)
{
    static const char *const names[] = {"st", "nd", "rd", "th"};
    scan_name(at, names, ARRAY_LENGTH(names), 2);
}

static void add_date(struct time_fields *fields, enum date_order order, struct digits written_year,
                     int month, int day)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int year = written_year.value;
    if (written_year.count == 2)
        year += year < 70 ? 2000 : 1900;
    if (year < 1969 || year > LAST_YEAR || month < 1 || month > 12)
        return;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day < 1 || day > lengths[month - 1] + (month == 2 && leap))
        return;
    /* A year that starts in March has its leap day last. */
    int years = year - (month <= 2), months = (month + 9) % 12;
    fields->days[order] =
        years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 719469;
    fields->orders |= 1U << order;
}

/* Only abbreviations with one meaning: CST and IST have several. */
static bool scan_zone_name(const char **at, struct time_fields *fields)
{
    static const char *const names[] = {"z",   "utc",  "gmt", "wet",  "west", "bst",  "cet", "cest",
                                        "mez", "mesz", "eet", "eest", "est",  "edt",  "mst", "mdt",
                                        "pst", "pdt",  "jst", "kst",  "aest", "aedt", "cdt"};
    static const int hours[ARRAY_LENGTH(names)] = {0,  0,  0,  0,  1,  1,  1, 2, 1,  2,  2, 3,
                                                   -5, -4, -7, -6, -8, -7, 9, 9, 10, 11, -5};
    int found = scan_name(at, names, ARRAY_LENGTH(names), SIZE_MAX);
    if (found >= 0 && !fields->has_offset) {
        fields->has_offset = true;
        fields->offset_s = hours[found] * 3600;
    }
    return found >= 0;
}

static bool scan_zone(const char **at, struct time_fields *fields)
{
    skip_any(at, " ");
    if (scan_zone_name(at, fields))
        skip_any(at, " ");
    if (**at != '+' && **at != '-')
        return true;
    int sign = *(*at)++ == '-' ? -1 : 1;
    struct digits hours = scan_digits(at, 2);
    *at += **at == ':';
    struct digits minutes = scan_digits(at, 2);
    fields->has_offset = true;
    fields->offset_s = sign * (hours.value * 3600 + minutes.value * 60);
    skip_any(at, " ");
    scan_zone_name(at, fields);
    return hours.count && hours.value <= 14 && minutes.count != 1 && minutes.value < 60;
}

static bool scan_clock(const char **at, bool dated, struct time_fields *fields)
{
    static const char *const halves[] = {"am", "pm"};
    struct digits hour = scan_digits(at, dated ? 2 : 5), second = {0};
    char mark = **at;
    bool packed = dated && is_digit(mark);
    if (!hour.count || !(packed || mark == ':' || (dated && (mark == '.' || mark == '-'))))
        return false;
    *at += !packed;
    struct digits minute = scan_digits(at, 2);
    fields->clock_parts = 2;
    if (packed ? is_digit(**at) : **at == mark) {
        *at += !packed;
        second = scan_digits(at, 2);
        fields->clock_parts = 3;
    }
    if (minute.count != 2 || minute.value > 59 || second.value > 60 ||
        (fields->clock_parts == 3 ? second.count != 2 : !packed && mark != ':'))
        return false;
    const char *before = *at;
    int64_t fraction_ns = scan_fraction_ns(at);
    if (fields->clock_parts == 2 && *at != before) {
        fields->minutes_first = true;
        fields->clock_ns = (hour.value * 60 + minute.value) * NS_PER_S + fraction_ns;
        return !dated;
    }
    skip_any(at, " ");
    int half = scan_name(at, halves, ARRAY_LENGTH(halves), 2);
    if (half >= 0 && hour.value > 12)
        return false;
    if (half >= 0)
        hour.value = hour.value % 12 + 12 * half;
    fields->clock_ns =
        (hour.value * 3600 + minute.value * 60 + second.value) * NS_PER_S + fraction_ns;
    return (!dated || fields->clock_ns <= DAY_S * NS_PER_S) && scan_zone(at, fields);
}

/* April 20, 2022; or with the time before the year, as date(1) prints it. */
static void scan_month_first(const char **at, int month, struct time_fields *fields)
{
    skip_any(at, " .-/");
    struct digits day = scan_digits(at, 2);
    skip_ordinal(at);
    skip_any(at, " ,-/");
    const char *ahead = *at;
    scan_digits(&ahead, 2);
    if (*ahead == ':' && !scan_clock(at, true, fields))
        return;
    add_date(fields, DATE_YMD, scan_digits(at, 4), month, day.value);
}

static void scan_date(const char **at, struct time_fields *fields)
{
    int month = scan_month(at);
    if (month) {
        scan_month_first(at, month, fields);
        return;
    }
    struct digits first = scan_digits(at, 8);
    if (first.count == 8) {
        struct digits year = {first.value / 10000, 4};
        add_date(fields, DATE_YMD, year, first.value / 100 % 100, first.value % 100);
        return;
    }
    skip_ordinal(at);
    char mark = **at;
    skip_any(at, " .-/");
    month = scan_month(at);
    struct digits second = month ? (struct digits){month, 2} : scan_digits(at, 2);
    if (!month && (**at != mark || !mark || !strchr(".-/", mark)))
        return;
    skip_any(at, " ,.-/");
    struct digits third = scan_digits(at, first.count == 4 ? 2 : 4);
    if (first.count == 4) {
        add_date(fields, DATE_YMD, first, second.value, third.value);
    } else if (month || mark == '.') { /* nobody who writes points puts the month first */
        add_date(fields, DATE_DMY, third, second.value, first.value);
    } else {
        fields->order_open = true;
        add_date(fields, DATE_DMY, third, second.value, first.value);
        add_date(fields, DATE_MDY, third, first.value, second.value);
        if (third.count == 2)
            add_date(fields, DATE_YMD, first, second.value, third.value);
    }
}

bool time_scan(const char *text, struct time_fields *fields)
{
    *fields = (struct time_fields){0};
    skip_any(&text, " \t");
    skip_weekday(&text);
    const char *ahead = text;
    scan_digits(&ahead, 5);
    if (*ahead == ':') {
        if (!scan_clock(&text, false, fields))
            return false;
    } else {
        scan_date(&text, fields);
        if (!fields->orders)
            return false;
        skip_any(&text, " \t");
        if (*text && !fields->clock_parts) {
            skip_any(&text, " Tt_,:-");
            if (!scan_clock(&text, true, fields))
                return false;
        }
    }
    skip_any(&text, " \t\r\n");
    return !*text;
}

int64_t time_wall_ns(const struct time_fields *fields, enum date_order order)
{
    return fields->days[order] * DAY_S * NS_PER_S + fields->clock_ns;
}

static int64_t local_offset_s(int64_t unix_s)
{
    time_t moment = unix_s;
    struct tm local;
    return localtime_r(&moment, &local) ? local.tm_gmtoff : 0;
}

/* mktime would pick one of two moments without saying so, and is slow. */
int time_from_local(struct zone_cache *cache, int64_t wall_ns, int64_t unix_ns[2])
{
    int64_t wall_s = wall_ns / NS_PER_S;
    if (wall_s < cache->from_s || wall_s >= cache->to_s) {
        if (cache->from_s == cache->to_s)
            tzset();
        int64_t offsets_s[] = {local_offset_s(wall_s - DAY_S), local_offset_s(wall_s + DAY_S)};
        if (offsets_s[0] != offsets_s[1]) {
            int count = 0;
            for (size_t i = 0; i < 2; i++) {
                if (local_offset_s(wall_s - offsets_s[i]) == offsets_s[i])
                    unix_ns[count++] = wall_ns - offsets_s[i] * NS_PER_S;
            }
            cache->from_s = cache->to_s + 1; /* empty, but started */
            return count;
        }
        *cache = (struct zone_cache){wall_s - DAY_S / 4, wall_s + DAY_S / 4, offsets_s[0]};
    }
    unix_ns[0] = wall_ns - cache->offset_s * NS_PER_S;
    return 1;
}

static int parse_seconds(const char *text, int64_t *unix_ns)
{
    uint64_t seconds;
    skip_any(&text, " \t@");
    if (!text_scan_u64(&text, &seconds))
        return -EINVAL;
    int64_t fraction_ns = *text == '.' ? scan_fraction_ns(&text) : 0;
    skip_any(&text, " \t\r\n");
    if (*text)
        return -EINVAL;
    if (seconds > (uint64_t)(LAST_YEAR - 1970) * 366 * DAY_S)
        return -ERANGE;
    *unix_ns = (int64_t)seconds * NS_PER_S + fraction_ns;
    return 0;
}

int time_parse(const char *text, int64_t *unix_ns, struct error *err)
{
    int rc = parse_seconds(text, unix_ns);
    if (rc == -ERANGE)
        return error_set(err, -EINVAL, "'%.60s' is too large for Unix seconds", text);
    if (rc == 0)
        return 0;
    struct time_fields fields;
    if (!time_scan(text, &fields) || !fields.orders || fields.order_open)
        return error_set(err, -EINVAL,
                         "'%.60s' is not a time such as 2025-11-02T10:00:00, or Unix seconds",
                         text);
    int64_t wall_ns = time_wall_ns(&fields, (enum date_order)__builtin_ctz(fields.orders));
    int64_t moments_ns[2] = {wall_ns - fields.offset_s * NS_PER_S};
    struct zone_cache cache = {0};
    int count = fields.has_offset ? 1 : time_from_local(&cache, wall_ns, moments_ns);
    if (count != 1)
        return error_set(err, -EINVAL,
                         "local clocks %s '%.60s' when they changed; add an offset such as +01:00",
                         count ? "twice showed" : "skipped", text);
    *unix_ns = moments_ns[0];
    return 0;
}
