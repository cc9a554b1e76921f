#include "agent/stacks/watch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "agent/stacks/feed.h"
#include "base/array.h"
#include "ledger/stacks.h"

#define TEND_NS (250 * NS_PER_MS)
/* Stacks are large, so they go with the first push, and then ever more seldom. */
#define LONGEST_PAUSE_NS (300 * NS_PER_S)

struct stack_watch {
    struct stack_watch *next;
    char id[LEDGER_ID_BYTES];
    uint64_t start_ms, since_ms;
    struct stacks_feed feed;
    struct stacks_reader reader; /* of that feed; its weigher goes on from one to the next */
    uint64_t inode;              /* of the group that the last feed was for */
    bool has_failed;
    struct power_track track; /* on the monotonic clock */
    uint64_t host_uj, gpu_uj; /* of the job's total, what has been taken over */
    int64_t send_ns, pause_ns;
};

/* What the books say of a job, copied so that the lock can be let go. */
struct outlook {
    bool is_over;
    uint64_t inode; /* 0 while it has no group */
    uid_t owner;
    char folder[PATH_MAX], cpus[2048];
};

static bool is_of(const struct stack_watch *watch, const struct job *job)
{
    return watch->start_ms == job->record.start_ms && strcmp(watch->id, job->record.id) == 0;
}

static struct job *find_job(const struct books *books, const struct stack_watch *watch)
{
    struct job *job = books->jobs;
    while (job && !is_of(watch, job))
        job = job->next;
    return job;
}

static uint64_t host_uj_of(const struct job *job)
{
    const struct energy *energy = job->total.energy;
    return energy[COMPONENT_CPU].uj + energy[COMPONENT_DRAM].uj + energy[COMPONENT_OTHER].uj;
}

static void add_watch(struct stack_watches *watches, const struct job *job)
{
    const struct books *books = watches->engine->books;
    struct stack_watch *watch = malloc(sizeof *watch);
    struct stack_tree *tree = watch ? stack_tree_create() : NULL;
    /* What an earlier agent sampled of the job has been sent, with the energy of that time. */
    bool joins = job->from_ns < watches->began_ns;
    int64_t from_ns = joins ? books->settled_ns : job->from_ns;
    struct power_track track = {0};
    if (!tree || power_track_add(&track, from_ns, 0) < 0) {
        stack_tree_destroy(tree);
        free(watch);
        return;
    }
    *watch = (struct stack_watch){
        watches->first,
        "",
        job->record.start_ms,
        (uint64_t)clock_unix_ms(),
        .reader = {{tree, &watch->track, 0, from_ns, INT64_MAX, INT64_MIN, INT64_MAX}},
        .track = track,
        .host_uj = joins ? host_uj_of(job) : 0,
        .gpu_uj = joins ? job->total.energy[COMPONENT_GPU].uj : 0,
        .pause_ns = books->settings->push_period_ns / 2,
    };
    TEXT_COPY(watch->id, job->record.id);
    tree->facts.incomplete = joins || job->record.partial;
    watches->first = watch;
}

static bool add_watches(struct stack_watches *watches)
{
    const struct books *books = watches->engine->books;
    const struct stack_watch *before = watches->first;
    for (const struct job *job = books->jobs; job; job = job->next) {
        if (!(profiler_choose(&books->settings->profiling, job->profilers_asked) &
              1U << PROFILER_STACKS) ||
            !job_is_running(job))
            continue;
        const struct stack_watch *watch = watches->first;
        while (watch && !is_of(watch, job))
            watch = watch->next;
        if (!watch)
            add_watch(watches, job);
    }
    return watches->first != before;
}

static void take_energy(struct stack_watch *watch, const struct job *job, int64_t until_ns)
{
    struct stack_tree *tree = watch->reader.weigher.tree;
    struct power_track *track = &watch->track;
    uint64_t host_uj = host_uj_of(job), gpu_uj = job->total.energy[COMPONENT_GPU].uj;
    int64_t last_ns = track->points[track->count - 1].unix_ns;
    if (power_track_add(track, until_ns > last_ns ? until_ns : last_ns,
                        (double)(host_uj - watch->host_uj) / 1e6) == 0)
        watch->host_uj = host_uj;
    if (gpu_uj > watch->gpu_uj)
        stack_tree_add(tree, STACK_ROOT, STACK_GPU,
                       (struct stack_weight){0, gpu_uj - watch->gpu_uj});
    watch->gpu_uj = gpu_uj;
    for (int i = 0; i < COMPONENT_COUNT; i++)
        stack_facts_add(&tree->facts, &(struct stack_facts){.basis = job->total.energy[i].basis});
    size_t passed = watch->reader.weigher.point;
    memmove(track->points, track->points + passed,
            (track->count -= passed) * sizeof *track->points);
    watch->reader.weigher.point = 0;
}

static void look(const struct books *books, struct stack_watch *watch, struct outlook *outlook)
{
    const struct job *job = find_job(books, watch);
    outlook->is_over = !job || job->until_ns <= books->settled_ns;
    outlook->inode = 0;
    if (!job)
        return;
    take_energy(watch, job, outlook->is_over ? job->until_ns : books->settled_ns);
    const struct cgroup *group = job->cgroup ? &job->cgroup->group : NULL;
    if (outlook->is_over || !group || group->gone || job->record.uid >= UINT32_MAX ||
        sysroot_path(books->settings->root, outlook->folder, "/sys/fs/cgroup/%s%s",
                     books->tree.mounts.folders[group->home], group->path) < 0)
        return;
    outlook->inode = group->inode;
    outlook->owner = (uid_t)job->record.uid;
    if (job->cpu_list)
        TEXT_COPY(outlook->cpus, job->cpu_list);
    else
        sysroot_read_text(&sysroot_own, outlook->cpus, sizeof outlook->cpus,
                          "/sys/devices/system/cpu/online");
}

static void retire_feed(struct stack_watches *watches, struct stack_watch *watch)
{
    struct stacks_reader *reader = &watch->reader;
    pid_t *unreaped = ARRAY_ADD(watches->unreaped, watches->unreaped_count);
    if (unreaped)
        *unreaped = watch->feed.pid;
    stacks_feed_clear(&watch->feed);
    if (!reader->has_ended && !reader->failure)
        reader->failure = error_set(&reader->problem, -EIO, STACKS_PROGRAM " ended early");
    watch->has_failed = !reader->has_ended || (reader->failure && !reader->period_us);
    reader->weigher.tree->facts.incomplete |= watch->has_failed;
}

/* Without a step that lasts throughout, Slurm makes a job's group anew for each step. */
static void start_feed(const struct stack_watches *watches, struct stack_watch *watch,
                       const struct outlook *outlook)
{
    struct stacks_reader *reader = &watch->reader;
    struct weigher weigher = reader->weigher;
    stacks_reader_clear(reader);
    reader->weigher = weigher;
    watch->inode = outlook->inode;
    reader->failure = stacks_feed_start(
        &watch->feed, watches->rate_hz,
        &(struct stacks_group){outlook->folder, outlook->owner, outlook->cpus}, &reader->problem);
    watch->has_failed = reader->failure < 0;
}

static void hand_over(struct engine *engine, struct stack_watch *watch, bool is_last, bool sends)
{
    struct stacks_reader *reader = &watch->reader;
    const struct stack_tree *tree = reader->weigher.tree;
    struct ledger_stacks *stacks =
        sends && tree->facts.hosts ? ledger_stacks_create(tree, watch->since_ms) : NULL;
    if (stacks)
        stacks->facts.incomplete |= !is_last;
    engine_lock(engine);
    struct job *job = find_job(engine->books, watch);
    if (job && is_last && stacks && !stacks->facts.incomplete &&
        job->total.cpu_ns != LEDGER_UNKNOWN)
        stacks_reader_compare(reader, stack_tree_total(tree).cpu_us,
                              (double)job->total.cpu_ns / 1e9);
    if (job)
        stacks_reader_tell(reader, tree->facts.hosts, &job->record.profiling);
    if (job && stacks) {
        ledger_stacks_destroy(job->stacks);
        job->stacks = stacks;
        engine->books->has_news |= is_last;
    } else {
        ledger_stacks_destroy(stacks);
    }
    engine_unlock(engine);
}

static void destroy(struct stack_watch *watch)
{
    stacks_feed_clear(&watch->feed);
    stack_tree_destroy(watch->reader.weigher.tree);
    stacks_reader_clear(&watch->reader);
    power_track_clear(&watch->track);
    free(watch);
}

/* False once it is done with. */
static bool tend(struct stack_watches *watches, struct stack_watch *watch, int64_t now_ns)
{
    struct outlook outlook;
    struct stacks_reader *reader = &watch->reader;
    engine_lock(watches->engine);
    look(watches->engine->books, watch, &outlook);
    engine_unlock(watches->engine);
    /* A slice waits until the books have been settled past its end. */
    int64_t known_ns = watch->track.points[watch->track.count - 1].unix_ns;
    reader->weigher.end_ns = known_ns;
    if (watch->feed.pid && outlook.inode != watch->inode)
        stacks_feed_end(&watch->feed, now_ns);
    if (watch->feed.pid &&
        !stacks_feed_read(&watch->feed, reader, outlook.is_over ? INT64_MAX : known_ns, now_ns))
        retire_feed(watches, watch);
    if (!watch->feed.pid && !watch->has_failed && outlook.inode && outlook.inode != watch->inode)
        start_feed(watches, watch, &outlook);
    if (!watch->feed.pid)
        weigher_skip(&reader->weigher, known_ns,
                     watch->has_failed ? STACK_UNSAMPLED : stacks_reader_rest(reader));

    bool is_last = outlook.is_over && !watch->feed.pid;
    bool is_due = now_ns >= watch->send_ns && reader->weigher.tree->facts.samples;
    if (is_due) {
        watch->pause_ns =
            2 * watch->pause_ns < LONGEST_PAUSE_NS ? 2 * watch->pause_ns : LONGEST_PAUSE_NS;
        watch->send_ns = now_ns + watch->pause_ns;
    }
    hand_over(watches->engine, watch, is_last, is_last || is_due);
    if (is_last)
        engine_ask(watches->engine);
    return !is_last;
}

static void reap(struct stack_watches *watches)
{
    size_t kept = 0;
    for (size_t i = 0; i < watches->unreaped_count; i++) {
        if (waitpid(watches->unreaped[i], NULL, WNOHANG) == 0)
            watches->unreaped[kept++] = watches->unreaped[i];
    }
    watches->unreaped_count = kept;
}

int64_t stack_watches_tend(struct stack_watches *watches, int64_t now_ns)
{
    engine_lock(watches->engine);
    bool has_new = add_watches(watches);
    engine_unlock(watches->engine);
    reap(watches);
    if (has_new || now_ns >= watches->due_ns) {
        watches->due_ns = now_ns + TEND_NS;
        for (struct stack_watch **link = &watches->first, *watch; (watch = *link);) {
            if (tend(watches, watch, now_ns)) {
                link = &watch->next;
            } else {
                *link = watch->next;
                destroy(watch);
            }
        }
    }
    return watches->first ? watches->due_ns : INT64_MAX;
}

void stack_watches_stop(struct stack_watches *watches)
{
    for (struct stack_watch *watch; (watch = watches->first); destroy(watch)) {
        watches->first = watch->next;
        hand_over(watches->engine, watch, false, true);
    }
}
