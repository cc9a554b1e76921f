#include "cli/rounds.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void rounds_show_progress(const struct config *config, unsigned index, unsigned warmup,
                          unsigned rounds)
{
    if (warmup + rounds == 1 || option_is_on(config, OPT_QUIET) || !isatty(STDERR_FILENO))
        return;
    if (index < warmup)
        fprintf(stderr, "jobwatt: warm-up %u of %u\n", index + 1, warmup);
    else
        fprintf(stderr, "jobwatt: round %u of %u\n", index - warmup + 1, rounds);
}

void rounds_make_token(char *token, size_t size, const char *run_id, uint64_t nonce, int round,
                       unsigned rounds)
{
    snprintf(token, size, "%d:%u:%" PRIu64 ":%.128s", round + 1, rounds, nonce, run_id);
}

int rounds_apply_token(struct session *session, const char *token, bool *is_warmup,
                       struct error *err)
{
    uint64_t numbers[3]; /* the round from 1, how many there are, and the nonce */
    const char *at = token;
    for (int i = 0; i < 3; i++) {
        if (!text_scan_u64(&at, &numbers[i]) || *at++ != ':' ||
            (i == 1 && (numbers[0] > numbers[1] || numbers[1] > UINT16_MAX)))
            return error_set(err, -EINVAL, "--round-of is for jobwatt repeat to set");
    }
    *is_warmup = numbers[0] == 0;
    session->info.round = (unsigned)numbers[0] - 1;
    session->info.round_count = (unsigned)numbers[1];
    if (!option_text(session->config, OPT_RUN_ID))
        TEXT_COPY(session->info.run_id, at);
    snprintf(session->key, sizeof session->key, "repeat-%" PRIx64, numbers[2]);
    session->key_repeats = false;
    return 0;
}

bool rounds_are_over(const struct session *session, bool failed)
{
    return failed || session->info.round + 1 >= session->info.round_count;
}
