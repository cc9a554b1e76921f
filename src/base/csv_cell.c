#include "base/csv_cell.h"

#include <stdbool.h>
#include <string.h>

void csv_cell_write(FILE *out, const char *text)
{
    char first = text[strspn(text, " \t\r\n")];
    bool formula = first && strchr("=+-@", first);
    if (!formula && !strpbrk(text, "\",;\t\r\n")) {
        fputs_unlocked(text, out);
        return;
    }
    fputs_unlocked(formula ? "\"'" : "\"", out);
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', out);
        putc_unlocked(*text, out);
    }
    putc_unlocked('"', out);
}
