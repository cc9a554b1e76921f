#include <stdlib.h>

#include "cli/commands.h"
#include "cli/load/load.h"
#include "cli/net/compare.h"
#include "report/comparison.h"

static int judge(const char *what, const struct change *change, double threshold_pct, int status)
{
    if (!change_exceeds(change, threshold_pct))
        return status;
    return complain(EXIT_FAILURE, "%s rose by %.4g%%, past the threshold of %g%%%s", what,
                    change->percent, threshold_pct,
                    change->verdict == VERDICT_NOISE_UNKNOWN ? "; the noise is unknown" : "");
}

static int compare(const struct report *before, const struct report *after, double threshold_pct,
                   bool json)
{
    struct comparison comparison;
    int status = EXIT_SUCCESS;
    if (comparison_make(before, after, threshold_pct, &comparison) < 0) {
        status = complain(EXIT_FAILURE, "out of memory");
    } else if (comparison.runtime_s.verdict == VERDICT_NONE) {
        status = complain(EXIT_FAILURE, "the run %s has no readings to compare",
                          comparison.runtime_s.before.count ? "after" : "before");
    } else {
        (json ? comparison_write_json : comparison_write_text)(&comparison, stdout);
        fflush(stdout); /* in a log, the verdict comes last */
        status = judge("runtime", &comparison.runtime_s, threshold_pct, status);
        status = judge("energy", &comparison.energy_j, threshold_pct, status);
        if (comparison_after_is_broken(&comparison))
            status = complain(EXIT_FAILURE, "the run after %s, so it cannot pass the threshold",
                              after->exit_status ? "failed" : "is incomplete");
    }
    comparison_clear(&comparison);
    return status;
}

int command_compare(const struct config *config, char **operands)
{
    bool json;
    struct reckoning reckoning;
    struct error err;
    if (!chosen_format_is_json(config, &json))
        return EXIT_USAGE;
    if (!operands[0] || !operands[1])
        return complain(EXIT_USAGE, "compare needs two runs; see jobwatt compare --help");
    if (net_compare_wants(operands[0]) || net_compare_wants(operands[1]))
        return config->settings[OPT_THRESHOLD].origin == ORIGIN_FLAG
                   ? complain(EXIT_USAGE, "--threshold is for runs, not for reports on snapshots")
                   : net_compare(operands, json);
    if (reckoning_from_config(config, &reckoning, &err) < 0)
        return complain(EXIT_USAGE, "%s", err.text);

    struct load_request request = {config, INT64_MIN, INT64_MAX};
    struct report before = {0}, after = {0};
    double threshold_pct =
        option_text(config, OPT_THRESHOLD) ? option_number(config, OPT_THRESHOLD) : NAN;
    int rc = load_paths(operands, 1, &request, &before, &err);
    if (rc == 0)
        rc = load_paths(operands + 1, 1, &request, &after, &err);
    int status = rc < 0 ? complain(EXIT_FAILURE, "%s", err.text)
                        : compare(&before, &after, threshold_pct, json);
    report_clear(&before);
    report_clear(&after);
    return status;
}
