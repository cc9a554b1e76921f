#include "base/config_help.h"

#include "base/table.h"

#define HELP_COLUMN 26

void config_print_flags(const struct option_spec *specs, size_t count, unsigned command)
{
    for (const struct option_spec *spec = specs; spec < specs + count; spec++) {
        if (!(spec->commands & command))
            continue;
        char name[CONFIG_NAME_BYTES], letter[8] = "", flag[96];
        if (spec->letter)
            snprintf(letter, sizeof letter, "-%c, ", spec->letter);
        snprintf(flag, sizeof flag, "%s%s %s", letter, config_flag_name(spec, name),
                 spec->argument ? spec->argument : "");
        paragraph_print(stdout, HELP_COLUMN, "  %-*s %s%s%s%s", HELP_COLUMN - 3, flag, spec->help,
                        spec->fallback ? " [" : "", spec->fallback ? spec->fallback : "",
                        spec->fallback ? "]" : "");
    }
}
