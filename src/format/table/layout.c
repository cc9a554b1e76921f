#include "format/table/layout.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/timeparse.h"
#include "format/table/number.h"
#include "format/table/time_range.h"
#include "format/words.h"

#define SAMPLE_BYTES (1 << 19)
#define SAMPLE_ROWS 1000
#define KEY_COLUMNS 64 /* the key is looked for among so many */

struct outline {
    uint32_t line;
    size_t count, filled;
    uint64_t values; /* a bit for each cell that is a number or a time */
    uint64_t time_names;
    bool names, surely_header, comment;
    bool indented; /* by two empty cells, as units are under columns that have none */
};

struct sample {
    struct csv_row row;
    struct outline outlines[SAMPLE_ROWS];
    size_t count;
};

static bool is_value(const char *cell)
{
    struct number number;
    struct time_fields fields;
    return (number_scan(cell, &number) && (!*number.suffix || !strcmp(number.suffix, "s"))) ||
           time_scan(cell, &fields) || time_is_range(cell);
}

bool table_row_is_text(const struct csv_row *row)
{
    for (size_t i = 0; i < row->filled && i < CSV_MAX_COLUMNS; i++) {
        if (is_value(row->cells[i]))
            return false;
    }
    return true;
}

static struct outline outline_row(const struct csv_row *row)
{
    struct outline outline = {
        .line = row->line, .count = row->count, .filled = row->filled, .comment = row->comment};
    outline.names = row->filled >= 2 && table_row_is_text(row);
    outline.indented = row->filled > 2 && !*row->cells[0] && !*row->cells[1];
    for (size_t i = 0; i < row->filled && i < KEY_COLUMNS; i++) {
        const char *cell = row->cells[i];
        if (!outline.names) {
            /* A time in a spelling that we lack counts too: its own reader explains better. */
            bool value = is_value(cell) || (*cell >= '0' && *cell <= '9');
            outline.values |= (uint64_t)(value && !row->comment && row->count >= 2) << i;
            continue;
        }
        struct words words;
        words_split(&words, cell);
        int meaning = words_mean_time(&words);
        outline.time_names |= (uint64_t)(meaning == 2 || (meaning && i == 0)) << i;
        outline.surely_header |= meaning == 2 && !row->comment;
    }
    return outline;
}

/* The bits of the key columns in the first row of data, or 0 if this row is not its header. */
static uint64_t keys_under(const struct sample *sample, size_t header, bool named_time)
{
    const struct outline *names = &sample->outlines[header];
    for (size_t i = header + 1; i < sample->count && i <= header + 100; i++) {
        const struct outline *row = &sample->outlines[i];
        if (named_time ? row->values & names->time_names : row->values & (row->values - 1))
            return named_time ? row->values & names->time_names : row->values;
        bool is_units = i == header + 1 && row->indented && row->filled <= names->filled;
        if (row->surely_header || (!named_time && row->names && !row->comment && !is_units))
            return 0;
    }
    return 0;
}

/* How well the rows fit the header: 0 for not at all. */
static size_t fit(const struct sample *sample, size_t header, struct table_layout *layout)
{
    size_t width = sample->outlines[header].filled, score = 0, rows = 0;
    size_t short_by[KEY_COLUMNS] = {0};
    for (size_t i = header + 1; i < sample->count; i++) {
        const struct outline *row = &sample->outlines[i];
        if (!(row->values >> layout->key_column & 1))
            continue;
        rows++;
        score += 1 + (row->filled <= width) + (row->filled <= width && row->count >= width);
        if (row->count < width && width - row->count < KEY_COLUMNS)
            short_by[width - row->count]++;
    }
    layout->least_cells = width;
    for (size_t missing = 1; missing < KEY_COLUMNS; missing++) {
        if (short_by[missing] > 1 + rows / 10)
            layout->least_cells = width - missing;
    }
    return score * 1000 / (sample->count - header);
}

static size_t find_header(const struct sample *sample, struct table_layout *layout)
{
    for (int named_time = 1; named_time >= 0; named_time--) {
        for (size_t i = 0; i < sample->count; i++) {
            const struct outline *row = &sample->outlines[i];
            uint64_t keys = row->names ? keys_under(sample, i, named_time) : 0;
            if (!keys)
                continue;
            layout->header_line = row->line;
            layout->key_column = (size_t)__builtin_ctzll(keys);
            return 1 + fit(sample, i, layout) + (named_time ? 500 : 0);
        }
    }
    return 0;
}

int table_layout_find(const char *text, struct table_layout *layout)
{
    /* Where two fit as well, the comma is likelier to be a decimal mark, and a blank padding. */
    char separators[] = "\t;|, ";
    const char *hint = text + (*text == '"');
    if (strncasecmp(hint, "sep=", 4) == 0 && hint[4] && !strchr("\"\n", hint[4])) {
        separators[0] = hint[4];
        separators[1] = '\0';
    }
    size_t length = strnlen(text, SAMPLE_BYTES), best = 0;
    struct sample *sample = malloc(sizeof *sample);
    char *copy = sample ? malloc(length + 1) : NULL;
    if (!copy) {
        free(sample);
        return -ENOMEM;
    }
    for (const char *separator = separators; *separator; separator++) {
        if (*separator == ' ' && best)
            break;
        memcpy(copy, text, length);
        copy[length] = '\0';
        struct csv csv = {.next = copy, .separator = *separator};
        for (sample->count = 0; sample->count < SAMPLE_ROWS && csv_next_row(&csv, &sample->row);)
            sample->outlines[sample->count++] = outline_row(&sample->row);
        struct table_layout candidate = {.separator = *separator};
        size_t score = find_header(sample, &candidate);
        if (score > best) {
            best = score;
            *layout = candidate;
        }
    }
    free(copy);
    free(sample);
    return best ? 0 : -ENODATA;
}
