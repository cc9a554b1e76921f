/* An MPI program cannot start twice in one launch, so this loop goes around the launcher. */
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/naming.h"
#include "cli/rounds.h"

/*
 * Launchers do not all pass variables to other nodes, but they all pass arguments. So the token
 * follows each "jobwatt run" that can be seen; one inside a script gets the variable.
 */
static char **with_token(char **argv, char *flag)
{
    size_t count = 0, used = 0;
    while (argv[count])
        count++;
    char **words = calloc(2 * count + 1, sizeof *words);
    for (size_t i = 0; words && i < count; i++) {
        words[used++] = argv[i];
        if (i > 0 && strcmp(argv[i], "run") == 0 && strcmp(basename(argv[i - 1]), "jobwatt") == 0)
            words[used++] = flag;
    }
    return words;
}

static bool has_run_folder(const char *out, const char *run_id)
{
    char name[NAMING_FILE_BYTES], pattern[PATH_MAX];
    naming_file(run_id, name);
    snprintf(pattern, sizeof pattern, "%s/*/%s*", out, name);
    glob_t found;
    int rc = glob(pattern, GLOB_NOSORT, NULL, &found);
    globfree(&found);
    return rc != GLOB_NOMATCH;
}

/* The likely slip is to leave out the inner "jobwatt run", which would waste every round. */
static void check_first_round(const struct config *config, char **words, const char *flag,
                              const char *run_id)
{
    while (*words && *words != flag)
        words++;
    const char *out = option_text(config, OPT_OUT);
    if (!*words && !has_run_folder(out, run_id))
        complain(0,
                 "warning: the first round left no run %s in %s. Only a \"jobwatt run\" inside the "
                 "command measures: jobwatt repeat ... -- mpirun ... jobwatt run -- PROGRAM",
                 run_id, out);
}

int command_repeat(const struct config *config, char **argv)
{
    if (!argv[0])
        return complain(EXIT_USAGE, "nothing to repeat; for example: jobwatt repeat --rounds 5 -- "
                                    "mpirun -n 8 jobwatt run -- app");
    unsigned rounds = (unsigned)option_number(config, OPT_ROUNDS),
             warmup = (unsigned)option_number(config, OPT_WARMUP);
    struct source_context context = {.environment = environ};
    char run_id[128], flag[256] = "--round-of=", *token = strchr(flag, '\0');
    naming_run_id(&context, run_id, sizeof run_id);
    uint64_t nonce = (uint64_t)clock_unix_ns() ^ (uint64_t)getpid() << 40;

    struct child child;
    struct child_end end = {0};
    struct error err;
    char **words = with_token(argv, flag);
    int rc = words ? child_init(&child, argv, &context.job, &err) : error_no_memory(&err);
    unsigned done = 0;
    for (; rc == 0 && done < warmup + rounds && !end.exit_status && !child_interrupted(&child);
         done++) {
        rounds_make_token(token, sizeof flag - (size_t)(token - flag), run_id, nonce,
                          done < warmup ? -1 : (int)(done - warmup), rounds);
        setenv("JOBWATT_ROUND_OF", token, 1);
        rounds_show_progress(config, done, warmup, rounds);
        if ((rc = child_prepare(&child, words, &err)) == 0)
            child_run(&child, &end);
        if (rc == 0 && done == warmup && !end.exit_status)
            check_first_round(config, words, flag, run_id);
    }
    free(words);
    if (rc < 0)
        return complain(EXIT_FAILURE, "%s", err.text);
    if (end.exec_errno)
        complain(0, "cannot run %s: %s", argv[0], strerror(end.exec_errno));
    else if (done < warmup + rounds)
        complain(0, "stopped after %u of %u launches; \"jobwatt report\" shows the rounds so far",
                 done, warmup + rounds);
    child_dismiss(&child);
    child_exit_alike(&end);
}
