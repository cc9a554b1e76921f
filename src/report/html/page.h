/*
 * One self-contained page: no script, no request and no id, so that its parts can be combined
 * freely. Every string given to this folder's functions is plain text, and is escaped here.
 */
#pragma once

#include <stdio.h>

#include "base/table.h"

/* Fit for an element or a quoted attribute. */
void html_text(FILE *out, const char *text);
void html_textf(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* The title is also the heading. The subtitle may be NULL. */
void html_page_begin(FILE *out, const char *title, const char *subtitle);
void html_page_end(FILE *out);

void html_section_begin(FILE *out, const char *heading);
void html_section_end(FILE *out);

/* Any number of charts go between these. Figures are numbered, and never split over pages. */
void html_figure_begin(FILE *out);
void html_figure_end(FILE *out, const char *caption_format, ...) PRINTF_LIKE(2, 3);

void html_paragraph(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);
/* The same, small and grey. */
void html_note(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* A marked box of lines. Nothing for an empty list. */
void html_callout(FILE *out, const char *heading, const struct text_list *lines);

/* The first row is the header. Leaves out columns of only "-". Frees the cells, like table_print.
 */
void html_table(FILE *out, struct table *table);

/* Folded until clicked. */
void html_details_begin(FILE *out, const char *summary);
void html_details_end(FILE *out);

/* A row of headline figures. The note may be NULL. */
void html_tiles_begin(FILE *out);
void html_tile(FILE *out, const char *label, const char *value, const char *note);
void html_tiles_end(FILE *out);

extern const char html_style[];
