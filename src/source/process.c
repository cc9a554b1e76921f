/* The command's own processes: CPU time, resident memory and storage traffic. */
#include "source/process.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/proc_file.h"
#include "source/profile/command.h"

/* Always our own /proc: whatever the root is, that is where our process ids have meaning. */
#define OWN (&sysroot_own)

#define MOST_KEPT_OPEN 256
#define MOST_READINGS_BETWEEN_SEARCHES 20

struct usage {
    uint64_t cpu_ns, read_bytes, write_bytes, resident_bytes;
    uint64_t counts[ENDED_COUNTS]; /* for the profilers */
    bool io_hidden;                /* as another user's is, or a setuid program's */
};

struct member {
    pid_t pid;
    int stat_fd, io_fd; /* negative while closed */
};

struct tree {
    const struct job_processes *job;
    uint64_t tick_ns, page_bytes;
    bool has_children_files; /* a kernel option; without it all of /proc is searched */
    bool io_unknown;
    bool stands_in; /* for what perf_event may not count */
    int loadavg_fd;
    uint64_t newest_pid;
    unsigned calm; /* readings since a process was last created on the node, or one of ours ended */
    struct usage highest;
    struct member *members; /* parents before their children */
    size_t member_count;
};

static void add_member(struct tree *tree, uint64_t pid)
{
    if (job_processes_is_stranger(tree->job, (pid_t)pid))
        return;
    struct member *member = ARRAY_ADD(tree->members, tree->member_count);
    if (member)
        *member = (struct member){(pid_t)pid, -1, -1};
}

static void close_member(struct member *member)
{
    if (member->stat_fd >= 0)
        close(member->stat_fd);
    if (member->io_fd >= 0)
        close(member->io_fd);
    member->stat_fd = member->io_fd = -1;
}

static void forget_members(struct tree *tree)
{
    while (tree->member_count)
        close_member(&tree->members[--tree->member_count]);
}

static void find_children_of_thread(struct tree *tree, pid_t pid, uint64_t thread)
{
    int fd = sysroot_open(OWN, "/proc/%d/task/%d/children", pid, (int)thread);
    if (fd < 0)
        return;
    char text[4096];
    uint64_t child = 0;
    for (ssize_t length; (length = read(fd, text, sizeof text)) > 0;) {
        for (ssize_t i = 0; i < length; i++) {
            if (text[i] != ' ') {
                child = child * 10 + (uint64_t)(text[i] - '0');
            } else {
                add_member(tree, child);
                child = 0;
            }
        }
    }
    close(fd);
}

static void find_children(struct tree *tree, pid_t pid, uint64_t threads)
{
    if (threads <= 1) {
        find_children_of_thread(tree, pid, (uint64_t)pid);
        return;
    }
    struct text_list names;
    sysroot_list(OWN, &names, "", "/proc/%d/task", pid);
    uint64_t thread;
    for (size_t i = 0; i < names.count; i++) {
        if (text_to_u64(names.items[i], &thread))
            find_children_of_thread(tree, pid, thread);
    }
    text_list_clear(&names);
}

static void find_first_members(struct tree *tree)
{
    const struct job_processes *job = tree->job;
    if (job->includes_ancestor)
        add_member(tree, (uint64_t)job->ancestor);
    else if (job->ancestor)
        find_children(tree, job->ancestor, 1);
    for (const _Atomic pid_t *rank = job->ranks; *rank; rank++)
        find_children(tree, *rank, 1);
}

static void search_all_processes(struct tree *tree)
{
    struct text_list names;
    sysroot_list(OWN, &names, "", "/proc/.");
    uint64_t pid;
    for (size_t i = 0; i < names.count; i++) {
        if (text_to_u64(names.items[i], &pid) && job_processes_include(tree->job, (pid_t)pid))
            add_member(tree, pid);
    }
    text_list_clear(&names);
}

/*
 * Searching costs a file for each thread, and is needless while the node starts no process. One
 * more search follows a change, since a process has its id before it is among its parent's
 * children.
 */
static bool needs_search(struct tree *tree)
{
    char text[128];
    const char *last = text;
    sysroot_pread_text(tree->loadavg_fd, text, sizeof text);
    for (const char *at = text; *at; at++)
        last = *at == ' ' ? at : last;
    uint64_t newest_pid = 0;
    bool same = text_scan_u64(&last, &newest_pid) && newest_pid == tree->newest_pid;
    tree->newest_pid = newest_pid;
    tree->calm = same ? tree->calm + 1 : 0;
    return tree->calm <= 1 || tree->calm % MOST_READINGS_BETWEEN_SEARCHES == 0;
}

static bool read_member(const struct tree *tree, struct member *member, struct process_stat *stat,
                        struct usage *usage)
{
    char text[1024];
    if (member->stat_fd < 0) {
        member->stat_fd = sysroot_open(OWN, "/proc/%d/stat", member->pid);
        member->io_fd = member->stat_fd < 0 ? -1 : sysroot_open(OWN, "/proc/%d/io", member->pid);
    }
    sysroot_pread_text(member->stat_fd, text, sizeof text);
    if (!process_stat_parse(text, stat))
        return false;
    usage->cpu_ns += stat->cpu_ticks * tree->tick_ns;
    usage->resident_bytes += stat->resident_pages * tree->page_bytes;
    usage->counts[ENDED_USER_NS] += stat->user_ticks * tree->tick_ns;
    uint64_t bytes, calls[PROF_CALL_COUNTS];
    /* One that has ended has no memory, and its parent is about to have its totals. */
    if (sysroot_pread_text(member->io_fd, text, sizeof text) <= 0)
        usage->io_hidden |= stat->resident_pages > 0;
    usage->read_bytes += proc_file_field(text, "read_bytes:", &bytes) ? bytes : 0;
    usage->write_bytes += proc_file_field(text, "write_bytes:", &bytes) ? bytes : 0;
    bool has_calls = tree->job->counts_calls && process_calls_parse(text, calls);
    for (int i = 0; has_calls && i < PROF_CALL_COUNTS; i++)
        usage->counts[i] += calls[i];
    return true;
}

/*
 * A child's totals move into its parent when it is waited for. Reading parents first means that
 * such a child is missed for one reading, and never counted twice.
 */
static void add_live_processes(struct tree *tree, struct usage *usage)
{
    bool search = needs_search(tree);
    if (search)
        forget_members(tree);
    if (search && tree->has_children_files)
        find_first_members(tree);
    else if (search)
        search_all_processes(tree);
    for (size_t i = 0; i < tree->member_count; i++) {
        struct process_stat stat;
        bool alive = read_member(tree, &tree->members[i], &stat, usage);
        if (i >= MOST_KEPT_OPEN)
            close_member(&tree->members[i]);
        if (!alive)
            tree->calm = 0;
        else if (search && tree->has_children_files)
            find_children(tree, tree->members[i].pid, stat.threads);
    }
}

static struct reading raise_to(uint64_t *highest, uint64_t value)
{
    *highest = value > *highest ? value : *highest;
    return (struct reading){*highest, true};
}

static void process_read(void *state, struct reading *out)
{
    struct tree *tree = state;
    const struct job_processes *job = tree->job;
    struct usage usage = {job->ended_cpu_ns, job->ended_read_bytes, job->ended_write_bytes, 0};
    for (int i = 0; i < ENDED_COUNTS; i++)
        usage.counts[i] = job->ended_counts[i];
    add_live_processes(tree, &usage);

    /* The kernel knows an ended process's true peak; it is news only if no reading saw as much. */
    uint64_t peak = job->ended_peak_bytes;
    if (peak <= tree->highest.resident_bytes || peak < usage.resident_bytes)
        peak = usage.resident_bytes;
    raise_to(&tree->highest.resident_bytes, peak);

    out[0] = raise_to(&tree->highest.cpu_ns, usage.cpu_ns);
    out[1] = raise_to(&tree->highest.read_bytes, usage.read_bytes);
    out[2] = raise_to(&tree->highest.write_bytes, usage.write_bytes);
    /* Waiting for a process gives its totals after all, but only its parent can do that. */
    tree->io_unknown |= usage.io_hidden && job->includes_ancestor;
    out[1].valid = out[2].valid = !usage.io_hidden && !tree->io_unknown;
    out[3] = (struct reading){usage.resident_bytes / 1024, true};
    out[4] = (struct reading){peak / 1024, true};
    struct reading *next = &out[5];
    for (int i = 0; job->counts_calls && i < PROF_CALL_COUNTS; i++)
        *next++ =
            (struct reading){raise_to(&tree->highest.counts[i], usage.counts[i]).raw, out[1].valid};
    for (int i = ENDED_USER_NS; tree->stands_in && i < ENDED_COUNTS; i++)
        *next++ = raise_to(&tree->highest.counts[i], usage.counts[i]);
    /* Nobody tells us when an attached process's children end. */
    if (tree->stands_in && job->includes_ancestor)
        next[-1].valid = false;
}

static bool has_children_files(void)
{
    return sysroot_access(OWN, R_OK, "/proc/thread-self/children") == 0;
}

size_t process_list_job(const struct job_processes *job, pid_t **pids)
{
    struct tree tree = {job, .has_children_files = has_children_files(), .loadavg_fd = -1};
    size_t count = 0;
    add_live_processes(&tree, &(struct usage){0});
    *pids = NULL;
    while (count < tree.member_count && ARRAY_ADD(*pids, count))
        (*pids)[count - 1] = tree.members[count - 1].pid;
    forget_members(&tree);
    free(tree.members);
    return count;
}

static int process_open(const struct source_context *context, struct catalog *catalog, void **state,
                        struct error *err)
{
    bool lists_children = has_children_files();
    if (!lists_children && sysroot_access(OWN, R_OK, "/proc/self/stat") < 0)
        return error_set(err, -EIO, "/proc is not mounted, so processes cannot be followed");
    struct tree *tree = malloc(sizeof *tree);
    if (!tree)
        return error_no_memory(err);
    *tree = (struct tree){
        .job = &context->job,
        .tick_ns = (uint64_t)(NS_PER_S / sysconf(_SC_CLK_TCK)),
        .page_bytes = (uint64_t)sysconf(_SC_PAGESIZE),
        .has_children_files = lists_children,
        .stands_in = context->counters && context->counters->events.user_only,
        .io_unknown = sysroot_access(OWN, F_OK, "/proc/self/io") < 0, /* a kernel option too */
        .loadavg_fd = sysroot_open(OWN, "/proc/loadavg"),
    };
    catalog_add_device(catalog, DEVICE_JOB, "command");
    catalog_add_channel(catalog, METRIC_CPU_BUSY, 1);
    catalog_add_channel(catalog, METRIC_READ_BYTES, 1);
    catalog_add_channel(catalog, METRIC_WRITE_BYTES, 1);
    catalog_add_channel(catalog, METRIC_MEM_USED, 1024);
    catalog_add_channel(catalog, METRIC_MEM_PEAK, 1024);
    for (int i = 0; context->job.counts_calls && i < PROF_CALL_COUNTS; i++)
        catalog_add_channel(catalog, METRIC_PROFILED + PROF_READ_BYTES + i, 1);
    if (tree->stands_in) {
        catalog_add_channel(catalog, METRIC_PROFILED + PROF_CYCLES_NS, 1);
        catalog_add_channel(catalog, METRIC_PROFILED + PROF_ENDED_SWITCHES, 1);
    }
    *state = tree;
    return 0;
}

static void process_close(void *state)
{
    struct tree *tree = state;
    forget_members(tree);
    if (tree->loadavg_fd >= 0)
        close(tree->loadavg_fd);
    free(tree->members);
    free(tree);
}

const struct source_ops source_process = {
    .name = "process",
    .summary = "the command's processes",
    .min_period_ns = 500 * NS_PER_MS,
    .open = process_open,
    .read = process_read,
    .close = process_close,
};
