/* Two dumps or snapshots of NICs' counters to their difference, and that to a comparison. */
#include "cli/commands.h"
#include "cli/net/files.h"
#include "report/net/diff.h"
#include "support/cli.h"

static void check_same_counters(const struct snapshot *a, const struct snapshot *b)
{
    CHECK(a->count == b->count);
    for (size_t i = 0; i < a->count; i++) {
        CHECK(a->nics[i].count == b->nics[i].count);
        for (size_t k = 0; k < a->nics[i].count; k++)
            CHECK(a->nics[i].counters[k].value == b->nics[i].counters[k].value);
    }
}

static void check_round_trip(const struct config *config)
{
    struct snapshot first, second;
    struct text_list warnings = {0};
    struct error err;
    if (net_read_snapshot("before", config, &first, &warnings, &err) == 0) {
        size_t mark = transcript_mark();
        snapshot_write_json(&first, stdout);
        cli_check_output("json", mark);
        scratch_write("copy.json", transcript_since(mark), transcript_mark() - mark);
        if (net_read_snapshot("copy.json", config, &second, &warnings, &err) < 0)
            fuzz_fail("%s", err.text);
        check_same_counters(&first, &second);
        snapshot_clear(&second);
    }
    snapshot_clear(&first);
    text_list_clear(&warnings);
}

void fuzz_target(const struct input *input)
{
    scratch_write_parts(input);
    struct config config = cli_configure(input, FOR_NET_DIFF);
    const char *format = option_text(&config, OPT_FORMAT);
    size_t mark = transcript_mark();
    if (input_text(input, "diff.json")) {
        command_compare(&config, (char *[]){"diff.json", "other.json", NULL});
        cli_check_output("text", mark);
    } else if (command_net_diff(&config, (char *[]){"before", "after", NULL}) == 0) {
        cli_check_output(format ? format : "text", mark);
        check_round_trip(&config);
    }
    config_clear(&config);
}
