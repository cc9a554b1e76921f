/* Rows of the server's answers, printed as a table or as CSV. */
#pragma once

#include "base/text.h"
#include "client/fields.h"

#define SHEET_MOST_COLUMNS 64

struct sheet {
    const struct field *columns[SHEET_MOST_COLUMNS];
    size_t column_count, row_count;
    bool is_csv, has_header;
    bool cuts_names;
    unsigned table; /* if it has the usual columns, some of which give way to a narrow screen */
    bool is_narrowed;
    bool has_modelled;
    struct text_list cells; /* a table's, until it is printed */
};

/* One for each group, or `other` for a group that is no field; and then the figures. */
#define COLUMNS_BYTES 1024
void sheet_name_columns(unsigned table, const char *groups, const char *other, const char *figures,
                        char columns[COLUMNS_BYTES]);

/* With the columns that --fields names, or else the usual ones. 1 if it only listed them. */
int sheet_start(struct sheet *sheet, struct client *client, unsigned table, const char *usual);
/* A table with these columns, whatever the options. */
void sheet_start_fixed(struct sheet *sheet, unsigned table, const char *columns);

void sheet_add(struct sheet *sheet, json_object *row);
void sheet_print(struct sheet *sheet);
/* The rows of one list, or as JSON the whole reply. Returns whether notes should follow. */
bool sheet_print_reply(struct sheet *sheet, const struct client *client, json_object *reply,
                       const char *list);

/* Says what "~" means if it was used, and whose factors those of the row are. */
void sheet_print_notes(const struct sheet *sheet, json_object *priced);

/* An answer's period, after one of these words; the second is for one that has no start. */
#define PERIOD_BYTES (2 * CELL_BYTES + 32)
void sheet_name_period(json_object *reply, const char *from_word, const char *until_word,
                       char period[PERIOD_BYTES]);

struct sheet_total {
    double energy_j, facility_j, co2e_g, cost;
    bool is_modelled;
};

/* One sentence, and another if there is a PUE. */
void sheet_print_total(const char *of_what, const struct sheet_total *total, const char *currency);

/* One line for a terminal: another's text cannot move the cursor. */
void print_clean(const char *format, ...) PRINTF_LIKE(1, 2);
