/* A CSV log, in any encoding, to a report. */
#include "support/cli.h"

void fuzz_target(const struct input *input)
{
    scratch_write_parts(input);
    cli_report(input, "log.csv");
}
