#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/commands.h"
#include "cli/parallel/rank.h"
#include "cli/publish.h"
#include "cli/rounds.h"
#include "sampler/marks.h"

/* A command that ends sooner needs no thread to drain its marks: they all fit in the pool. */
#define BRIEF_NS (10 * NS_PER_MS)

struct run {
    struct session session;
    struct child child;
    struct child_end end;
    char **argv;
    unsigned warmup, rounds;
};

/* The ranks of a launcher that is the command are on other nodes, or under a daemon of its own. */
static void note_hidden_ranks(struct session *session, char **argv)
{
    static const char *const launchers[] = {"srun",  "mpirun", "mpiexec", "aprun",
                                            "jsrun", "ibrun",  "orterun", "prterun",
                                            "flux",  "pbsdsh", "torchrun"};
    const char *program = basename(argv[0]);
    bool launches = false;
    for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++) {
        const char *rest = text_after(program, launchers[i]);
        launches |= rest && (!*rest || *rest == '.');
    }
    unsigned nodes = launches ? launcher_allocated_nodes(&session->sampling.context) : 0;
    if (nodes > 1)
        snprintf(session->note, sizeof session->note,
                 "jobwatt sees this node only, of the job's %u. To measure them all, put it after "
                 "the launcher: %.40s ... jobwatt run -- PROGRAM",
                 nodes, program);
    else if (strcmp(program, "srun") == 0)
        TEXT_COPY(session->note,
                  "srun's tasks may be on other nodes, and are not the command's own processes. "
                  "To measure them, put jobwatt after it: srun ... jobwatt run -- PROGRAM");
    /* Now too, while there is time to stop a long job. */
    if (session->note[0])
        complain(0, "warning: %s", session->note);
}

static int measure_round(struct run *run, struct error *err)
{
    struct session *session = &run->session;
    char address[MARKS_ADDRESS_BYTES];
    int marks_fd = mark_pool_create(address);
    if (marks_fd >= 0)
        setenv(MARKS_VARIABLE, address, 1);
    int rc = child_prepare(&run->child, run->argv, err);
    if (rc < 0 || (rc = session_open(session, err)) < 0)
        return rc;
    if (session->info.round + 1 >= run->rounds)
        child_give_streams();
    session_start(session);
    child_release(&run->child);
    bool ended = child_wait(&run->child, BRIEF_NS, &run->end);
    if (marks_fd >= 0 && (!ended || mark_pool_is_used(marks_fd)))
        sampler_add_marks(session->sampler, marks_fd, 0);
    while (!ended && !child_wait(&run->child, session_watch_in_ns(session), &run->end))
        sampler_watch(session->sampler);

    /* After a brief run the file system has only just worked, and needs no guard. */
    if (rounds_are_over(session, run->end.exit_status) &&
        run->end.time_ns - session->start_ns > NS_PER_S)
        child_limit_finish(&run->end, FINISH_PATIENCE_NS);
    session_stop(session, &run->end);
    if (marks_fd >= 0)
        close(marks_fd);
    return 0;
}

static bool should_stop(struct run *run)
{
    return run->end.exit_status || child_interrupted(&run->child);
}

/* An unwritable folder is better found before a long warm-up than after it. */
static int warm_up(struct run *run, struct error *err)
{
    struct session *session = &run->session;
    int rc = session_check_folder(session, err);
    for (unsigned i = 0; rc == 0 && i < run->warmup && !should_stop(run); i++) {
        rounds_show_progress(session->config, i, run->warmup, run->rounds);
        if ((rc = child_prepare(&run->child, run->argv, err)) == 0)
            child_run(&run->child, &run->end);
    }
    return rc;
}

static int run_rounds(struct run *run, struct error *err)
{
    struct session *session = &run->session;
    int rc = run->warmup ? warm_up(run, err) : 0;
    if (rc < 0 || (run->warmup && should_stop(run))) {
        if (rc == 0 && !run->end.exec_errno)
            complain(0, "the warm-up did not end well, so nothing was measured");
        return rc;
    }
    for (unsigned done = 0;; session->info.round++) {
        rounds_show_progress(session->config, run->warmup + done, run->warmup, run->rounds);
        rc = measure_round(run, err);
        if (rc < 0 || run->end.exec_errno) {
            session_discard(session);
            if (!done)
                return rc;
            session_close(session);
            break;
        }
        if (++done == run->rounds || should_stop(run))
            break;
        session_close(session);
    }
    if (run->rounds > 1 || rounds_are_over(session, run->end.exit_status))
        publish_run(session, true);
    return rc;
}

static int run_alone(struct run *run)
{
    struct error err;
    note_hidden_ranks(&run->session, run->argv);
    if (child_init(&run->child, run->argv, &run->session.sampling.context.job, &err) < 0)
        return complain(EXIT_FAILURE, "%s", err.text);
    if (run_rounds(run, &err) < 0)
        run->end = (struct child_end){.exit_status = complain(EXIT_FAILURE, "%s", err.text)};
    else if (run->end.exec_errno)
        complain(0, "cannot run %s: %s", run->argv[0], strerror(run->end.exec_errno));
    child_dismiss(&run->child);
    /* The sources are left open: closing one could hang, and so could a vendor's exit handler. */
    child_exit_alike(&run->end);
}

static int become_command(char **argv)
{
    execvp(argv[0], argv);
    return complain(errno == ENOENT ? 127 : 126, "cannot run %s: %s", argv[0], strerror(errno));
}

int command_run(const struct config *config, char **argv)
{
    static struct run run; /* large, and mostly never touched */
    struct session *session = &run.session;
    struct error err;
    if (!chosen_format(config))
        return EXIT_USAGE;
    if (!argv[0])
        return complain(EXIT_USAGE,
                        "no command to run; for example: jobwatt run -- python train.py");
    if (session_describe(session, config, argv, &err) < 0)
        return complain(EXIT_USAGE, "%s", err.text);

    /* Under "repeat", rounds from a file or a variable are that command's. */
    const char *token = option_text(config, OPT_ROUND_OF);
    bool flagged = config->settings[OPT_ROUNDS].origin == ORIGIN_FLAG ||
                   config->settings[OPT_WARMUP].origin == ORIGIN_FLAG;
    run.argv = argv;
    run.rounds = token && !flagged ? 1 : (unsigned)option_number(config, OPT_ROUNDS);
    run.warmup = token && !flagged ? 0 : (unsigned)option_number(config, OPT_WARMUP);
    session->info.round_count = run.rounds > 1 ? run.rounds : 0;

    struct launcher launcher;
    bool parallel = rank_find_launcher(session, &launcher), is_warmup = false;
    bool starts_once = parallel || token || (launcher.is_mpi && launcher.size == 1);
    if (starts_once && run.rounds + run.warmup > 1)
        return complain(EXIT_USAGE,
                        "a parallel program cannot start twice in one launch, so --rounds and "
                        "--warmup go outside the launcher: "
                        "jobwatt repeat --rounds %u -- mpirun ... jobwatt run -- PROGRAM",
                        run.rounds);
    if (token && rounds_apply_token(session, token, &is_warmup, &err) < 0)
        return complain(EXIT_USAGE, "%s", err.text);
    unsetenv("JOBWATT_ROUND_OF");
    if (is_warmup)
        return become_command(argv);
    return parallel ? rank_run(session, &launcher, argv) : run_alone(&run);
}
