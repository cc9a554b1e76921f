#include "client/sheet.h"

#include <string.h>

#include "base/csv_cell.h"
#include "base/table.h"
#include "client/screen.h"
#include "format/json_value.h"
#include "report/json_build.h"

#define GAP 2
#define SHORTEST_NAME 10

static int add_columns(struct sheet *sheet, unsigned table, const char *names, struct error *err)
{
    for (const char *at = names; *(at += strspn(at, "+, \n")); at += strcspn(at, ", \n")) {
        size_t length = strcspn(at, ", \n%"); /* sacct's widths, as in name%30, are not needed */
        const struct field *field = field_find(table, at, length);
        if (!field)
            return error_set(err, -EINVAL, "no field \"%.*s\"; see --fields help", (int)length, at);
        if (sheet->column_count == SHEET_MOST_COLUMNS)
            return error_set(err, -EINVAL, "there are more than %d fields", SHEET_MOST_COLUMNS);
        sheet->columns[sheet->column_count++] = field;
    }
    return 0;
}

void sheet_name_columns(unsigned table, const char *groups, const char *other, const char *figures,
                        char columns[COLUMNS_BYTES])
{
    columns[0] = '\0';
    for (const char *at = groups; *(at += strspn(at, ",")); at += strcspn(at, ",")) {
        size_t length = strcspn(at, ",");
        bool is_field = field_find(table, at, length);
        snprintf(strchr(columns, '\0'), COLUMNS_BYTES - strlen(columns), "%.*s,",
                 (int)(is_field ? length : strlen(other)), is_field ? at : other);
    }
    snprintf(strchr(columns, '\0'), COLUMNS_BYTES - strlen(columns), "%s", figures);
}

void sheet_start_fixed(struct sheet *sheet, unsigned table, const char *columns)
{
    *sheet = (struct sheet){.has_header = true, .cuts_names = true};
    add_columns(sheet, table, columns, NULL);
}

int sheet_start(struct sheet *sheet, struct client *client, unsigned table, const char *usual)
{
    const char *names = client->config->settings[OPT_FIELDS].text;
    sheet_start_fixed(sheet, table, !names || names[0] == '+' ? usual : "");
    sheet->is_csv = client->format == FORMAT_CSV;
    sheet->has_header = !client_is_on(client, OPT_NOHEADER);
    sheet->cuts_names = !names;
    sheet->table = names || client_is_on(client, OPT_LONG) ? 0 : table;
    if (names && strcmp(names, "help") == 0) {
        field_print_list(table);
        return 1;
    }
    int rc = add_columns(sheet, table, names ? names : "", &client->err);
    return rc < 0 || sheet->column_count
               ? rc
               : error_set(&client->err, -EINVAL, "--fields names no field");
}

static void print_csv_header(const struct sheet *sheet)
{
    for (size_t i = 0; sheet->has_header && i < sheet->column_count; i++)
        printf("%s%c", sheet->columns[i]->path, i + 1 < sheet->column_count ? ',' : '\n');
}

static void print_csv_row(const struct sheet *sheet, json_object *row)
{
    for (size_t i = 0; i < sheet->column_count; i++) {
        json_object *value = value_at(row, sheet->columns[i]->path);
        if (json_object_is_type(value, json_type_string))
            csv_cell_write(stdout, json_object_get_string(value));
        else if (value)
            fputs(json_object_get_string(value), stdout);
        putchar(i + 1 < sheet->column_count ? ',' : '\n');
    }
}

void sheet_add(struct sheet *sheet, json_object *row)
{
    if (sheet->is_csv && !sheet->row_count)
        print_csv_header(sheet);
    if (sheet->is_csv)
        print_csv_row(sheet, row);
    for (size_t i = 0; !sheet->is_csv && i < sheet->column_count; i++) {
        char cell[CELL_BYTES];
        struct field field = *sheet->columns[i];
        field.kind = field.kind == KIND_NAME && !sheet->cuts_names ? KIND_TEXT : field.kind;
        text_list_add(&sheet->cells, field_show(&field, row, cell));
        sheet->has_modelled |= field.basis && cell[0] == '~';
    }
    sheet->row_count++;
}

/* A column of no width is left out. */
static void print_cell(const struct sheet *sheet, size_t column, const char *text,
                       const size_t *widths)
{
    size_t width = widths[column], after = column + 1;
    while (after < sheet->column_count && !widths[after])
        after++;
    bool is_last = after == sheet->column_count;
    int spare = (int)width - (int)text_width(text);
    if (!width)
        return;
    if (spare < 0) {
        char cut[CELL_BYTES];
        snprintf(cut, sizeof cut, "%.*s", (int)text_fit(text, width - 2), text);
        printf("%s%-*s", cut, (int)(width - text_width(cut)), "..");
    } else if (sheet->columns[column]->kind >= KIND_COUNT) {
        printf("%*s%s", spare, "", text);
    } else {
        printf("%s%*s", text, is_last ? 0 : spare, "");
    }
    printf("%*s", is_last ? 1 : GAP, is_last ? "\n" : "");
}

static size_t excess_of(const struct sheet *sheet, const size_t *widths, size_t screen)
{
    size_t used = 0;
    for (size_t i = 0; i < sheet->column_count; i++)
        used += widths[i] ? widths[i] + (used ? GAP : 0) : 0;
    return used > screen ? used - screen : 0;
}

/* Columns give way until the names need only be cut. Those that tell rows apart stay. */
static void narrow(struct sheet *sheet, size_t *widths)
{
    static const char *const of_jobs[] = {"account", "nodes",  "cpuutil", "cost",
                                          "gpuutil", "cpunow", "elapsed", NULL};
    static const char *const of_sums[] = {"cpuutil", "gpuutil", "gpuhours", "coverage", NULL};
    size_t screen = screen_width(), name = 0;
    while (name < sheet->column_count && sheet->columns[name]->kind != KIND_NAME)
        name++;
    bool has_name = name < sheet->column_count;
    size_t slack = has_name && widths[name] > SHORTEST_NAME ? widths[name] - SHORTEST_NAME : 0;
    for (const char *const *next = has_name ? of_jobs : of_sums;
         *next && excess_of(sheet, widths, screen) > slack; next++) {
        const struct field *field = field_find(sheet->table, *next, strlen(*next));
        for (size_t i = 0; i < sheet->column_count; i++) {
            sheet->is_narrowed |= sheet->columns[i] == field;
            widths[i] = sheet->columns[i] == field ? 0 : widths[i];
        }
    }
    size_t excess = excess_of(sheet, widths, screen);
    if (has_name)
        widths[name] -= excess < slack ? excess : slack;
}

void sheet_print(struct sheet *sheet)
{
    size_t widths[SHEET_MOST_COLUMNS] = {0}, count = sheet->column_count;
    if (sheet->is_csv && !sheet->row_count)
        print_csv_header(sheet);
    if (!count || !sheet->cells.count)
        return;
    for (size_t i = 0; sheet->has_header && i < count; i++)
        widths[i] = strlen(sheet->columns[i]->title);
    for (size_t i = 0; i < sheet->cells.count; i++) {
        size_t width = text_width(sheet->cells.items[i]);
        widths[i % count] = width > widths[i % count] ? width : widths[i % count];
    }
    if (sheet->table && sheet->has_header)
        narrow(sheet, widths);
    for (size_t i = 0; sheet->has_header && i < count; i++)
        print_cell(sheet, i, sheet->columns[i]->title, widths);
    for (size_t i = 0; i < sheet->cells.count; i++)
        print_cell(sheet, i % count, sheet->cells.items[i], widths);
    text_list_clear(&sheet->cells);
}

bool sheet_print_reply(struct sheet *sheet, const struct client *client, json_object *reply,
                       const char *list)
{
    if (client->format == FORMAT_JSON) {
        json_print(json_object_get(reply), stdout);
        return false;
    }
    for (size_t i = 0; i < value_count(reply, list); i++)
        sheet_add(sheet, value_item(reply, list, i));
    sheet_print(sheet);
    return client->format == FORMAT_TEXT && sheet->has_header;
}

void print_clean(const char *format, ...)
{
    char line[2048];
    TEXT_FORMAT(line, format);
    paragraph_print(stdout, 2, "%s", line);
}

void sheet_print_notes(const struct sheet *sheet, json_object *priced)
{
    print_clean("%sCarbon: %s. Cost in %s.",
                sheet->has_modelled ? "~ Modelled, wholly or in part. " : "",
                value_text(priced, "provider_title"), value_text(priced, "currency"));
    if (sheet->is_narrowed)
        puts("Some columns do not fit; --fields chooses others.");
}

void sheet_name_period(json_object *reply, const char *from_word, const char *until_word,
                       char period[PERIOD_BYTES])
{
    char from[CELL_BYTES], to[CELL_BYTES];
    field_show_named(FOR_USAGE, "from", reply, from);
    field_show_named(FOR_USAGE, "to", reply, to);
    if (text_after(value_text(reply, "from"), "1970-01-01T00:00"))
        snprintf(period, PERIOD_BYTES, "%s %s", until_word, to);
    else
        snprintf(period, PERIOD_BYTES, "%s %s to %s", from_word, from, to);
}

void sheet_print_total(const char *of_what, const struct sheet_total *total, const char *currency)
{
    char energy[CELL_BYTES], kwh[CELL_BYTES], carbon[CELL_BYTES], cost[CELL_BYTES];
    const char *mark = total->is_modelled ? "~" : "";
    double pue = total->facility_j / total->energy_j;
    print_clean("%s: %s%s (%s kWh), %s%s CO2e, %s%s %s.", of_what, mark,
                field_show_number(KIND_ENERGY, total->energy_j, energy),
                field_show_number(KIND_KWH, total->energy_j, kwh), mark,
                field_show_number(KIND_MASS, total->co2e_g, carbon), mark,
                field_show_number(KIND_MONEY, total->cost, cost), currency);
    if (pue > 1.0005)
        print_clean("Carbon and cost are of the facility energy: %s%s, at a PUE of %.3g.", mark,
                    field_show_number(KIND_ENERGY, total->facility_j, energy), pue);
}
