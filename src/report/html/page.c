#include "report/html/page.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Spread over the page, so few would be hard to read across. */
#define FEW_COLUMNS 3

void html_text(FILE *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == '&' || *at == '<' || *at == '>' || *at == '"' || *at == '\'')
            fprintf(out, "&#%d;", *at);
        else
            fputc((*at < ' ' && *at != '\n') || *at == 0x7f ? '?' : *at, out);
    }
}

static void put_between(FILE *out, const char *open, const char *close, const char *format,
                        va_list arguments)
{
    char *text;
    fputs(open, out);
    if (vasprintf(&text, format, arguments) >= 0) {
        html_text(out, text);
        free(text);
    }
    fputs(close, out);
}

static void put_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    html_text(out, text);
    fprintf(out, "</%s>", tag);
}

void html_textf(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_between(out, "", "", format, arguments);
    va_end(arguments);
}

void html_paragraph(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_between(out, "<p>", "</p>\n", format, arguments);
    va_end(arguments);
}

void html_note(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_between(out, "<p class=\"note\">", "</p>\n", format, arguments);
    va_end(arguments);
}

void html_page_begin(FILE *out, const char *title, const char *subtitle)
{
    /* The empty icon keeps a browser from asking a server for one. */
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<link rel=\"icon\" href=\"data:,\">\n",
          out);
    put_element(out, "title", title);
    fprintf(out, "\n<style>\n%s</style>\n</head>\n<body>\n<main>\n<header>", html_style);
    put_element(out, "h1", title);
    if (subtitle)
        put_element(out, "p", subtitle);
    fputs("</header>\n", out);
}

void html_page_end(FILE *out)
{
    fputs("</main>\n</body>\n</html>\n", out);
}

void html_section_begin(FILE *out, const char *heading)
{
    fputs("<section>", out);
    put_element(out, "h2", heading);
    fputc('\n', out);
}

void html_section_end(FILE *out)
{
    fputs("</section>\n", out);
}

void html_figure_begin(FILE *out)
{
    fputs("<figure>\n", out);
}

void html_figure_end(FILE *out, const char *caption_format, ...)
{
    va_list arguments;
    va_start(arguments, caption_format);
    put_between(out, "<figcaption>", "</figcaption></figure>\n", caption_format, arguments);
    va_end(arguments);
}

void html_callout(FILE *out, const char *heading, const struct text_list *lines)
{
    if (!lines->count)
        return;
    fputs("<aside>", out);
    put_element(out, "h3", heading);
    fputs("<ul>", out);
    for (size_t i = 0; i < lines->count; i++)
        put_element(out, "li", lines->items[i]);
    fputs("</ul></aside>\n", out);
}

static bool has_figures(const struct table *table, size_t column)
{
    for (size_t i = table->columns + column; i < table->cells.count; i += table->columns) {
        if (strcmp(table->cells.items[i], "-") != 0)
            return true;
    }
    return false;
}

void html_table(FILE *out, struct table *table)
{
    size_t rows = table->columns ? table->cells.count / table->columns : 0;
    uint64_t blank = 0; /* a bit for each column to leave out */
    size_t shown = table->columns;
    for (size_t column = table->left_columns; column < table->columns && column < 64; column++) {
        if (!has_figures(table, column)) {
            blank |= UINT64_C(1) << column;
            shown--;
        }
    }
    fprintf(out, "<div class=\"table%s\"><table>", shown <= FEW_COLUMNS ? " few" : "");
    for (size_t row = 0; row < rows; row++) {
        const char *tag = row ? "td" : "th";
        fputs(row ? "<tr>" : "<thead><tr>", out);
        for (size_t column = 0; column < table->columns; column++) {
            if (column < 64 && blank >> column & 1)
                continue;
            fprintf(out, "<%s%s>", tag, column < table->left_columns ? " class=\"l\"" : "");
            html_text(out, table->cells.items[row * table->columns + column]);
        }
        fputs(row ? "\n" : "<tbody>\n", out);
    }
    fputs("</table></div>\n", out);
    text_list_clear(&table->cells);
}

void html_details_begin(FILE *out, const char *summary)
{
    fputs("<details>", out);
    put_element(out, "summary", summary);
}

void html_details_end(FILE *out)
{
    fputs("</details>\n", out);
}

void html_tiles_begin(FILE *out)
{
    fputs("<dl class=\"tiles\">\n", out);
}

void html_tile(FILE *out, const char *label, const char *value, const char *note)
{
    fputs("<div>", out);
    put_element(out, "dt", label);
    put_element(out, "dd", value);
    if (note && *note)
        put_element(out, "dd", note);
    fputs("</div>\n", out);
}

void html_tiles_end(FILE *out)
{
    fputs("</dl>\n", out);
}
