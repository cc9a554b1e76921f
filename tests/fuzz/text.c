/* The small texts. The first part's name chooses the parser. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "base/textfile.h"
#include "base/timeparse.h"
#include "base/units.h"
#include "cli/perun/settings.h"
#include "cli/reckoning.h"
#include "source/cgroup/layout.h"
#include "source/job.h"
#include "support/checks.h"
#include "support/cli.h"

static void try_time(const char *text)
{
    int64_t unix_ns;
    struct error err;
    if (time_parse(text, &unix_ns, &err) < 0)
        check_text(err.text);
    else
        printf("%" PRId64 "\n", unix_ns);
}

static void try_hosts(const char *text)
{
    struct text_list names = {0}, again = {0};
    char folded[4096];
    if (hostlist_expand(text, &names) == 0 && names.count < 1000) {
        hostlist_settle(&names);
        puts(hostlist_fold(folded, sizeof folded, &names));
        /* What does not fit is only counted. */
        if (!strchr(folded, ' ')) {
            CHECK(hostlist_expand(folded, &again) == 0);
            hostlist_settle(&again);
            CHECK(again.count == names.count);
        }
        for (size_t i = 0; i < again.count; i++)
            CHECK(strcmp(again.items[i], names.items[i]) == 0);
    }
    text_list_clear(&names);
    text_list_clear(&again);
}

static void try_number(const char *text)
{
    static const char *(*const spellings[])(char *, double) = {
        units_number, units_money,    units_energy, units_power,
        units_bytes,  units_duration, units_percent};
    double value;
    if (!text_to_double(text, &value))
        return;
    CHECK(isfinite(value));
    for (size_t i = 0; i < ARRAY_LENGTH(spellings); i++)
        puts(spellings[i]((char[UNITS_TEXT]){0}, value));
}

static void try_encoding(const char *given)
{
    char line[24], twice[sizeof line], *text;
    size_t length;
    struct error err;
    TEXT_COPY(line, given);
    TEXT_COPY(twice, line);
    check_text(line);
    CHECK(strcmp(line, twice) == 0 && text_fit(line, text_width(line)) == strlen(line));
    if (textfile_read("encoding", 4096, &text, &length, &err) < 0)
        return;
    CHECK(strlen(text) == length && !strchr(text, '\r'));
    puts(text);
    free(text);
}

static void try_config(const char *text)
{
    (void)text;
    struct config config;
    struct reckoning reckoning;
    struct error err;
    CHECK(config_init(&config, option_specs, OPT_COUNT, &err) == 0);
    if (config_read_file(&config, "config", ORIGIN_LOCAL_FILE, &err) < 0 ||
        reckoning_from_config(&config, &reckoning, &err) < 0)
        puts(err.text);
    for (size_t i = 0; i < OPT_COUNT; i++) {
        const struct option_spec *spec = &option_specs[i];
        const struct setting *setting = &config.settings[i];
        if (setting->origin != ORIGIN_LOCAL_FILE || !setting->text)
            continue;
        CHECK(!spec->personal);
        if (spec->type == OPTION_NUMBER || spec->type == OPTION_INTEGER)
            CHECK(setting->number >= spec->min && setting->number <= spec->max);
        printf("%s=%s\n", spec->key, setting->text);
    }
    config_clear(&config);
}

static void try_perun_config(const char *text)
{
    (void)text;
    struct perun_settings settings = {0};
    struct error err;
    if (perun_settings_read(&settings, "perun.ini", &err) == 0) {
        perun_settings_print(&settings, stdout);
        perun_settings_admit(&settings, "psutil", "CPU_USAGE");
    }
    perun_settings_clear(&settings);
}

static void try_patterns(const char *text)
{
    struct text_list patterns = {0};
    struct error err;
    char id[CGROUP_ID_BYTES];
    bool parsed = cgroup_parse_patterns(text, &patterns, &err) == 0;
    for (size_t i = 0; parsed && i < patterns.count; i++) {
        const char *slash = strrchr(patterns.items[i], '/');
        if (cgroup_name_is_job(slash ? slash + 1 : patterns.items[i], "job.4711.0", id))
            printf("job %s\n", id);
    }
    cgroup_name_is_job(NULL, text, id);
    text_list_clear(&patterns);
}

static void try_process(const char *text)
{
    struct process_stat stat;
    uint64_t calls[PROF_CALL_COUNTS];
    if (process_stat_parse(text, &stat))
        printf("%" PRIu64 " ticks\n", stat.cpu_ticks);
    if (process_calls_parse(text, calls))
        printf("%" PRIu64 " bytes\n", calls[0]);
}

static const struct {
    const char *name;
    void (*try)(const char *text);
    bool by_line;
} parsers[] = {
    {"times", try_time, true},        {"hosts", try_hosts, true}, {"numbers", try_number, true},
    {"patterns", try_patterns, true}, {"encoding", try_encoding}, {"config", try_config},
    {"perun.ini", try_perun_config},  {"process", try_process},
};

void fuzz_target(const struct input *input)
{
    const struct part *part = input->parts;
    for (size_t i = 0; i < ARRAY_LENGTH(parsers); i++) {
        if (!part_is(part, parsers[i].name))
            continue;
        if (!parsers[i].by_line) {
            scratch_write(part->name, part->data, part->size);
            parsers[i].try(part->data);
        }
        for (const char *at = part->data; parsers[i].by_line && *at; at += *at == '\n') {
            char *line = strndup(at, strcspn(at, "\n"));
            CHECK(line);
            parsers[i].try(line);
            at += strlen(line);
            free(line);
        }
    }
}
