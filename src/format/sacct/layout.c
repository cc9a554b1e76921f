#include "format/sacct/layout.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define SAMPLE_LINES 50

bool layout_has(const struct layout *layout, enum sacct_field field)
{
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->fields[i] == field)
            return true;
    }
    return false;
}

static bool has_id(const struct layout *layout)
{
    return layout_has(layout, FIELD_JOB_ID) || layout_has(layout, FIELD_JOB_ID_RAW);
}

static void set_delimiter(struct layout *layout, const char *delimiter, size_t length)
{
    snprintf(layout->delimiter, sizeof layout->delimiter, "%.*s", (int)length, delimiter);
    layout->quotes = length == 1 && strchr(",;\t", delimiter[0]);
}

static bool read_names(struct layout *layout, const struct layout *syntax, const char *begin,
                       const char *end)
{
    struct cells cells;
    cells_split(&cells, syntax, begin, end);
    if (cells.count > SACCT_MOST_COLUMNS - 1)
        return false;
    layout->count = cells.count;
    for (size_t i = 0; i < cells.count; i++) {
        char name[256] = "";
        if ((size_t)(cells.items[i].end - cells.items[i].begin) < sizeof name)
            cells_copy(&cells, syntax, i, i, name);
        TEXT_COPY(layout->names[i], text_trim(name));
        layout->fields[i] = sacct_field_find(layout->names[i]);
    }
    return true;
}

bool layout_from_header(struct layout *layout, const char *line, const char *end,
                        const char *delimiter)
{
    line += strspn(line, "# ");
    struct layout found;
    bool quoted = *line == '"';
    const char *after = line + quoted + strspn(line + quoted, LETTERS);
    after += quoted && *after == '"';
    if (after >= end || after == line)
        return false;
    size_t length = strcspn(after, LETTERS "\"\n");
    if (delimiter) {
        set_delimiter(&found, delimiter, strlen(delimiter));
    } else {
        /* Blanks around it are not part of it. */
        for (; length && *after == ' '; length--)
            after++;
        while (length && after[length - 1] == ' ')
            length--;
        if (!length || length >= sizeof found.delimiter)
            return false;
        set_delimiter(&found, after, length);
    }
    found.quotes |= quoted;
    if (!read_names(&found, &found, line, end) || found.count < 2 || !has_id(&found))
        return false;
    /* A job may be named JobID. */
    for (size_t i = 0; i < found.count; i++) {
        if (found.names[i][0] >= '0' && found.names[i][0] <= '9')
            return false;
    }
    *layout = found;
    return true;
}

struct sample {
    size_t lines, full, closed; /* with nearly enough cells; with one more, which is empty */
};

static struct sample take_sample(const struct layout *layout, const char *text)
{
    struct sample sample = {0};
    struct cells cells;
    for (; *(text += strspn(text, "\n")) && sample.lines < SAMPLE_LINES; sample.lines++) {
        const char *end = strchrnul(text, '\n');
        cells_split(&cells, layout, text, end);
        sample.full += cells.count > 1 && cells.count * 4 >= layout->count * 3;
        sample.closed += cells.count > layout->count && cells.count <= ARRAY_LENGTH(cells.items) &&
                         cells.items[cells.count - 1].begin == end;
        text = end;
    }
    return sample;
}

int layout_from_names(struct layout *layout, const struct sacct_options *options, const char *text,
                      struct error *err)
{
    static const char *const usual[] = {"\037", "^|^", "|", "\t", ";", ","};
    const char *names = options->columns;
    struct layout list;
    set_delimiter(&list, strchr(names, ',') ? "," : strchr(names, '|') ? "|" : " ", 1);
    if (!read_names(layout, &list, names, names + strlen(names)) || !has_id(layout))
        return error_set(err, -EINVAL, "--columns needs JobID or JobIDRaw, among at most %d names",
                         SACCT_MOST_COLUMNS - 1);
    const char *best = options->delimiter ? options->delimiter : "|";
    for (size_t i = 0, most = 0; !options->delimiter && i < ARRAY_LENGTH(usual); i++) {
        set_delimiter(layout, usual[i], strlen(usual[i]));
        size_t full = take_sample(layout, text).full;
        /* Lists of resources have commas in any file, so a later one must be clearly better. */
        if (full > 2 * most) {
            most = full;
            best = usual[i];
        }
    }
    set_delimiter(layout, best, strlen(best));
    /* --parsable ends each row with the delimiter. */
    struct sample sample = take_sample(layout, text);
    if (sample.closed * 2 > sample.full) {
        layout->names[layout->count][0] = '\0';
        layout->fields[layout->count++] = FIELD_OTHER;
    }
    return 0;
}
