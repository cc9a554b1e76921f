#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "base/array.h"
#include "base/text.h"
#include "server/log.h"
#include "server/slurm/client.h"
#include "server/slurm/intake.h"
#include "server/slurm/poll.h"

#define OVERLAP_S 300
#define LEAST_WINDOW_S 600
#define SETTLING_POLLS 60

/* The last is no text, so a row ends where it seems to. */
#define FORMAT                                                                                 \
    "--format=JobID,JobIDRaw,Cluster,User,UID,Group,GID,Account,Partition,QOS,State,ExitCode," \
    "Submit,Start,End,ElapsedRaw,TotalCPU,NNodes,NCPUS,NodeList,AllocTRES,ConsumedEnergyRaw,"  \
    "TRESUsageInMax,TRESUsageInTot,TRESUsageOutTot,JobName,WorkDir,NTasks"

/* A row comes again with each poll for some time. */
static void log_once(void *self, uint32_t line, const char *text)
{
    (void)line;
    struct slurm_poll *poll = self;
    char head[256]; /* without the delimiter, which changes */
    snprintf(head, sizeof head, "%.*s", (int)strcspn(text, "|"), text);
    uint64_t hash = text_hash(1, head), *slot = &poll->logged[hash % ARRAY_LENGTH(poll->logged)];
    if (*slot != hash)
        server_log("sacct: %s", head);
    *slot = hash;
}

static void time_flag(char flag[48], const char *name, int64_t unix_s)
{
    struct tm utc;
    size_t length = (size_t)snprintf(flag, 48, "--%s=", name);
    strftime(flag + length, 48 - length, "%Y-%m-%dT%H:%M:%S", gmtime_r(&(time_t){unix_s}, &utc));
}

static int read_window(struct slurm_poll *poll, struct task_run *run, int64_t from_s, int64_t to_s,
                       struct error *err)
{
    const struct setting *settings = poll->setup.settings;
    /* A delimiter that nobody can foresee, so that no job's name can pose as a row. */
    uint64_t secret;
    if (getrandom(&secret, sizeof secret, 0) < 0)
        return error_set(err, -EIO, "the kernel gives no random numbers");
    char from[48], to[48], delimiter[32], delimiter_flag[48], clusters[1100] = "";
    time_flag(from, "starttime", from_s);
    time_flag(to, "endtime", to_s);
    snprintf(delimiter, sizeof delimiter, "|%012" PRIx64 "|", secret >> 16);
    snprintf(delimiter_flag, sizeof delimiter_flag, "--delimiter=%s", delimiter);
    if (settings[SLURM_CLUSTERS].text)
        snprintf(clusters, sizeof clusters, "--clusters=%s", settings[SLURM_CLUSTERS].text);
    const char *format = FORMAT;
    const char *argv[] = {settings[SLURM_SACCT].text,
                          "--allusers",
                          "--duplicates",
                          "--parsable2",
                          "--noconvert",
                          delimiter_flag,
                          from,
                          to,
                          format,
                          clusters[0] ? clusters : NULL,
                          NULL};
    char *text;
    int rc = client_run(argv, settings[SLURM_TIMEOUT].number, run->stopping, &text, err);
    if (rc < 0)
        return rc;
    struct slurm_intake intake = {run->store,          &poll->setup,
                                  run->stopping,       .skips_waiting = true,
                                  .problem = log_once, .self = poll};
    rc = slurm_intake_read(&intake, text, &(struct sacct_options){NULL, delimiter}, err);
    free(text);
    return rc == -EBADMSG ? error_set(err, rc, "%s printed no header", argv[0]) : rc;
}

struct progress {
    int64_t read_s;    /* every job up to then has been asked for, ... */
    int64_t settled_s; /* ... and up to then, asked for again later */
};

static void cursor_name(char name[64], const struct slurm_poll *poll, const char *what)
{
    const char *clusters = poll->setup.settings[SLURM_CLUSTERS].text;
    snprintf(name, 64, "sacct/%" PRIx64 "/%s", text_hash(1, clusters ? clusters : ""), what);
}

/*
 * After an outage slurmdbd gets the controller's records late, when polls have passed their time.
 * So once it has answered for a while, all that has been read only once is read again.
 */
static void settle(struct slurm_poll *poll, struct progress *progress)
{
    if (poll->steady_polls++ == 0)
        poll->steady_since_s = progress->read_s;
    if (poll->steady_polls < SETTLING_POLLS)
        return;
    *progress = (struct progress){progress->settled_s, poll->steady_since_s};
    poll->steady_polls = 0;
}

int poll_jobs(void *state, struct task_run *run, struct error *err)
{
    struct slurm_poll *poll = state;
    char read_name[64], settled_name[64];
    cursor_name(read_name, poll, "read_s");
    cursor_name(settled_name, poll, "settled_s");
    int64_t now_s = time(NULL);
    int64_t first_s = now_s - (int64_t)(poll->setup.settings[SLURM_HISTORY].number * DAY_S);
    store_begin_reading(run->store);
    struct progress progress = {store_get_number(run->store, read_name, first_s),
                                store_get_number(run->store, settled_name, now_s)};
    int rc = store_commit(run->store, err);
    if (rc < 0)
        return rc;

    if (!poll->window_s)
        poll->window_s = DAY_S;
    int64_t from_s = (progress.read_s < now_s ? progress.read_s : now_s) - OVERLAP_S;
    bool behind = from_s + poll->window_s < now_s;
    progress.read_s = behind ? from_s + poll->window_s : now_s;
    rc = read_window(poll, run, from_s, behind ? progress.read_s : now_s + 1, err);
    if (rc == -ETIMEDOUT || rc == -EFBIG)
        poll->window_s = poll->window_s / 4 > LEAST_WINDOW_S ? poll->window_s / 4 : LEAST_WINDOW_S;
    if (rc < 0) {
        poll->steady_polls = 0;
        return rc;
    }
    poll->window_s = poll->window_s * 5 / 4 < DAY_S ? poll->window_s * 5 / 4 : DAY_S;
    if (!behind)
        settle(poll, &progress);
    else if (run->pause_s > 1)
        run->pause_s = 1;
    store_begin(run->store);
    store_set_number(run->store, read_name, progress.read_s);
    store_set_number(run->store, settled_name, progress.settled_s);
    return store_commit(run->store, err);
}
