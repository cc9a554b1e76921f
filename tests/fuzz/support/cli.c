#include "support/cli.h"

#include <stdlib.h>
#include <string.h>

#include "cli/load/load.h"
#include "report/report.h"
#include "support/checks.h"

void cli_set(struct config *config, enum option_id option, const char *value)
{
    CHECK(config_set(config, option, value, ORIGIN_FLAG, "harness", NULL) == 0);
}

struct config cli_configure(const struct input *input, enum command_bit command)
{
    struct config config;
    struct error err;
    CHECK(config_init(&config, option_specs, OPT_COUNT, &err) == 0);
    const char *options = input_text(input, "options");
    char *copy = strdup(options ? options : ""), *rest = copy;
    for (char *value; (value = strsep(&rest, "\n"));) {
        int index = config_find(&config, strsep(&value, "="));
        if (index >= 0 && value && option_specs[index].commands & command &&
            !(option_specs[index].is_path && strchr(value, '/')) &&
            config_set(&config, (size_t)index, value, ORIGIN_FLAG, "options", &err) < 0)
            puts(err.text);
    }
    free(copy);
    cli_set(&config, OPT_OUTPUT, "-");
    cli_set(&config, OPT_SYSFS, "sys");
    return config;
}

void cli_check_output(const char *format, size_t mark)
{
    const char *text = transcript_since(mark);
    if (strcmp(format, "json") == 0 || strcmp(format, "bench") == 0)
        check_json(text);
    else if (strcmp(format, "html") == 0)
        check_html(text);
    else
        check_text(text);
}

/* A sum that has wrapped is below one of its terms. */
static void check_usage(const struct usage *usage)
{
    for (int i = 0; i < COMPONENT_COUNT; i++)
        CHECK(usage->components[i].uj <= usage->total.uj);
    CHECK(usage->own.uj <= usage->total.uj);
    CHECK(usage->runtime_s >= 0);
    CHECK(!(usage->coverage < 0 || usage->coverage > 1));
}

static void write_report(const struct report *report, const struct report_format *format)
{
    size_t mark = transcript_mark();
    struct error err;
    if (format && format->write && (!format->check || format->check(report, &err) == 0)) {
        format->write(report, stdout);
        cli_check_output(format->name, mark);
    }
}

void cli_report(const struct input *input, const char *path)
{
    struct config config = cli_configure(input, FOR_REPORT);
    const char *name = option_text(&config, OPT_FORMAT);
    const struct report_format *format = report_format_find(name ? name : "text");
    struct load_request request;
    struct report report = {0};
    struct error err = {""};
    int rc = load_request_from_config(&config, &request, &err);
    request.detail = format && format->detail ? format->detail : DETAIL_OUTLINE;
    if (rc < 0 || load_paths((char *[]){(char *)path}, 1, &request, &report, &err) < 0) {
        CHECK(err.text[0]);
        check_text(err.text);
        puts(err.text);
    } else {
        check_usage(&report.usage);
        for (size_t i = 0; i < report.host_count; i++) {
            check_usage(&report.hosts[i].usage);
            CHECK(report.hosts[i].usage.total.uj <= report.usage.total.uj);
        }
        report.on_terminal = true;
        write_report(&report, report_format_find("json"));
        write_report(&report, format);
    }
    report_clear(&report);
    config_clear(&config);
}
