#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "analysis/advice/advice.h"

const char *const advice_kind_names[ADVICE_KINDS + 1] = {
    "failed",    "timeout",      "idle_tail",     "idle_gpu",  "oversized_gpu",
    "imbalance", "unused_cores", "unused_memory", "throttling"};

const char *const advice_titles[ADVICE_KINDS] = {"Failure",      "Time limit",     "Idle tail",
                                                 "Idle GPUs",    "Oversized GPUs", "Imbalance",
                                                 "Unused cores", "Unused memory",  "Throttling"};

static bool is_word(const char *word, const char *text, size_t length)
{
    return strlen(word) == length && strncmp(word, text, length) == 0;
}

static int refuse(const char *name, size_t length, struct error *err)
{
    char known[256] = "";
    for (int kind = 0; kind < ADVICE_KINDS; kind++)
        stpcpy(stpcpy(strchr(known, '\0'), kind ? ", " : ""), advice_kind_names[kind]);
    return error_set(err, -EINVAL, "no kind of advice is called \"%.*s\"; there are %s",
                     length < 60 ? (int)length : 60, name, known);
}

/* A bit for each kind that the names, with commas between, stand for. */
static int find_kinds(const char *names, unsigned *kinds, struct error *err)
{
    *kinds = 0;
    for (const char *at = names; at && *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        size_t length = strcspn(at, ", ");
        int kind = 0;
        while (kind < ADVICE_KINDS && !is_word(advice_kind_names[kind], at, length))
            kind++;
        if (kind < ADVICE_KINDS)
            *kinds |= 1U << kind;
        else if (is_word("all", at, length))
            *kinds = (1U << ADVICE_KINDS) - 1;
        else if (!is_word("none", at, length))
            return refuse(at, length, err);
    }
    return 0;
}

int advice_limits_read(const struct setting *settings, struct advice_limits *limits,
                       struct error *err)
{
    double *const numbers[ADVICE_OPTION_COUNT - 1] = {
        &limits->min_runtime_s, &limits->tail_pct,       &limits->idle_gpu_pct,
        &limits->busy_gpu_pct,  &limits->gpu_memory_pct, &limits->imbalance_pct,
        &limits->cores_pct,     &limits->memory_pct,     &limits->throttling_pct};
    for (size_t i = 0; i < ADVICE_OPTION_COUNT - 1; i++)
        *numbers[i] = settings[i].number;
    const struct setting *skip = &settings[ADVICE_OPTION_COUNT - 1];
    struct error cause;
    int rc = find_kinds(skip->text, &limits->skipped, &cause);
    return rc < 0 ? error_set(err, rc, "%s: %s", skip->place, cause.text) : 0;
}
