/* The columns of sacct's parsable output, and which cells of a row belong to each. */
#pragma once

#include "format/sacct/rows.h"

#define SACCT_MOST_COLUMNS 160
#define SACCT_MOST_SURPLUS 255 /* delimiters inside the texts of one row */
#define SACCT_MOST_ROW_BYTES (1 << 20)

struct layout {
    char delimiter[48];
    bool quotes; /* a spreadsheet or a script may have put cells in quotes */
    size_t count;
    enum sacct_field fields[SACCT_MOST_COLUMNS];
    char names[SACCT_MOST_COLUMNS][24];
};

/* False, and the layout is unchanged, unless the line is a header. The delimiter may be NULL. */
bool layout_from_header(struct layout *layout, const char *line, const char *end,
                        const char *delimiter);

/* The text shows the delimiter, if none is given. */
int layout_from_names(struct layout *layout, const struct sacct_options *options, const char *text,
                      struct error *err);

bool layout_has(const struct layout *layout, enum sacct_field field);

struct cells {
    size_t count; /* one more than fits if there are too many, or if the row is too long */
    struct cell {
        const char *begin, *end;
    } items[SACCT_MOST_COLUMNS + SACCT_MOST_SURPLUS];
};

void cells_split(struct cells *cells, const struct layout *layout, const char *begin,
                 const char *end);

/* Copies the cells from first to last, with the delimiters between. Returns the copy's end. */
char *cells_copy(const struct cells *cells, const struct layout *layout, size_t first, size_t last,
                 char *to);

enum fit {
    FIT_NONE,
    FIT_AMBIGUOUS,
    FIT_GOOD
};

/*
 * Shares all the cells out among the layout's first columns, so that each gets what it can hold.
 * The row's texts go to the buffer, which has SACCT_MOST_ROW_BYTES + SACCT_MOST_COLUMNS bytes.
 */
enum fit cells_fit(const struct cells *cells, const struct layout *layout, size_t columns,
                   char *buffer, struct sacct_row *row);
