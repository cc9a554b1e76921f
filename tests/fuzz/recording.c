/* A run's folder, with recordings and all that lies beside them, to a report and a series. */
#include "cli/commands.h"
#include "support/cli.h"
#include "support/loose_recording.h"

void fuzz_target(const struct input *input)
{
    loose_write_parts(input);
    cli_report(input, ".");
    if (!input_text(input, "series"))
        return;
    struct config config = cli_configure(input, FOR_SERIES);
    size_t mark = transcript_mark();
    command_series(&config, (char *[]){".", NULL});
    cli_check_output("csv", mark);
    config_clear(&config);
}
