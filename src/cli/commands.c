#include "cli/commands.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int complain(int status, const char *format, ...)
{
    char line[2048];
    TEXT_FORMAT(line, format);
    fprintf(stderr, "jobwatt: %s\n", line);
    return status;
}

int finish_output(int status)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(EXIT_FAILURE, "cannot write to standard output: %s", strerror(errno));
    return status;
}

bool can_draw(int fd)
{
    const char *terminal = getenv("TERM");
    return isatty(fd) && terminal && strcmp(terminal, "dumb") != 0;
}

const struct report_format *chosen_format(const struct config *config)
{
    const struct setting *setting = &config->settings[OPT_FORMAT];
    const struct report_format *format = report_format_find(setting->text);
    if (!format)
        complain(EXIT_USAGE, "%s: format must be %s, not \"%.60s\"", setting->place,
                 REPORT_FORMAT_NAMES, setting->text);
    return format;
}

bool chosen_format_is_json(const struct config *config, bool *json)
{
    const struct report_format *format = chosen_format(config);
    if (!format)
        return false;
    /* A format in a file or a variable is meant for reports. */
    bool asked = config->settings[OPT_FORMAT].origin == ORIGIN_FLAG;
    *json = asked && format->write == report_write_json;
    if (!asked || *json || format->write == report_write_text)
        return true;
    complain(EXIT_USAGE, "--format: this command has text and json only");
    return false;
}
