/* The command's own processes: CPU time, resident memory and storage traffic. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/source.h"

/* Always our own /proc: whatever the root is, that is where our process ids have meaning. */
#define OWN (&sysroot_own)

#define MAX_DEPTH 4096

struct process_stat {
    pid_t parent;
    uint64_t cpu_ticks; /* with the children that it has waited for */
    uint64_t threads, resident_pages;
};

struct usage {
    uint64_t cpu_ns, read_bytes, write_bytes, resident_bytes;
};

struct tree {
    struct job_processes job;
    uint64_t tick_ns, page_bytes;
    bool has_children_files; /* a kernel option; without it all of /proc is searched */
    struct usage highest;
    pid_t *found; /* parents before their children */
    size_t found_count;
};

static bool read_stat(pid_t pid, struct process_stat *stat)
{
    char text[1024];
    sysroot_read_text(OWN, text, sizeof text, "/proc/%d/stat", pid);
    const char *at = strrchr(text, ')'); /* the name before it may hold anything */
    uint64_t fields[25] = {0};
    for (size_t number = 3; number < ARRAY_LENGTH(fields); number++) {
        if (!at || !(at = strchr(at, ' ')))
            return false;
        at++;
        text_scan_u64(&at, &fields[number]);
    }
    stat->parent = (pid_t)fields[4];
    stat->cpu_ticks = fields[14] + fields[15] + fields[16] + fields[17];
    stat->threads = fields[20];
    stat->resident_pages = fields[24];
    return true;
}

bool job_processes_include(const struct job_processes *job, pid_t pid)
{
    if (!job->ancestor || pid == job->helper)
        return false;
    struct process_stat stat;
    for (int depth = 0; depth < MAX_DEPTH && pid > 1 && read_stat(pid, &stat); depth++) {
        if (stat.parent == job->ancestor)
            return true;
        pid = stat.parent;
    }
    return false;
}

static void add_found(struct tree *tree, uint64_t pid)
{
    pid_t *slot = (pid_t)pid == tree->job.helper ? NULL : ARRAY_ADD(tree->found, tree->found_count);
    if (slot)
        *slot = (pid_t)pid;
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
                add_found(tree, child);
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

static void search_all_processes(struct tree *tree)
{
    struct text_list names;
    sysroot_list(OWN, &names, "", "/proc/.");
    uint64_t pid;
    for (size_t i = 0; i < names.count; i++) {
        if (text_to_u64(names.items[i], &pid) && job_processes_include(&tree->job, (pid_t)pid))
            add_found(tree, pid);
    }
    text_list_clear(&names);
}

static uint64_t io_field(const char *text, const char *label)
{
    uint64_t value = 0;
    const char *at = strstr(text, label);
    if (at) {
        at += strlen(label);
        text_scan_u64(&at, &value);
    }
    return value;
}

/*
 * A child's totals move into its parent when it is waited for. Reading parents first means that
 * such a child is missed for one reading, and never counted twice.
 */
static void add_live_processes(struct tree *tree, struct usage *usage)
{
    tree->found_count = 0;
    if (tree->has_children_files)
        find_children(tree, tree->job.ancestor, 1);
    else
        search_all_processes(tree);
    for (size_t i = 0; i < tree->found_count; i++) {
        pid_t pid = tree->found[i];
        struct process_stat stat;
        if (!read_stat(pid, &stat))
            continue;
        char io[512];
        sysroot_read_text(OWN, io, sizeof io, "/proc/%d/io", pid);
        usage->cpu_ns += stat.cpu_ticks * tree->tick_ns;
        usage->resident_bytes += stat.resident_pages * tree->page_bytes;
        usage->read_bytes += io_field(io, "\nread_bytes:");
        usage->write_bytes += io_field(io, "\nwrite_bytes:");
        if (tree->has_children_files)
            find_children(tree, pid, stat.threads);
    }
}

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)(time.tv_sec * NS_PER_S + time.tv_usec * 1000);
}

static struct reading raise_to(uint64_t *highest, uint64_t value)
{
    *highest = value > *highest ? value : *highest;
    return (struct reading){*highest, true};
}

static void process_read(void *state, struct reading *out)
{
    struct tree *tree = state;
    struct rusage ended;
    getrusage(RUSAGE_CHILDREN, &ended);
    struct usage usage = {
        .cpu_ns = timeval_ns(ended.ru_utime) + timeval_ns(ended.ru_stime),
        .read_bytes = (uint64_t)ended.ru_inblock * 512,
        .write_bytes = (uint64_t)ended.ru_oublock * 512,
    };
    add_live_processes(tree, &usage);

    /* The kernel knows an ended process's true peak; it is news only if no reading saw as much. */
    uint64_t peak = (uint64_t)ended.ru_maxrss * 1024;
    if (peak <= tree->highest.resident_bytes || peak < usage.resident_bytes)
        peak = usage.resident_bytes;
    raise_to(&tree->highest.resident_bytes, peak);

    out[0] = raise_to(&tree->highest.cpu_ns, usage.cpu_ns);
    out[1] = raise_to(&tree->highest.read_bytes, usage.read_bytes);
    out[2] = raise_to(&tree->highest.write_bytes, usage.write_bytes);
    out[3] = (struct reading){usage.resident_bytes / 1024, true};
    out[4] = (struct reading){peak / 1024, true};
}

static int process_open(const struct source_context *context, struct catalog *catalog, void **state,
                        struct error *err)
{
    pid_t self = getpid();
    if (sysroot_access(OWN, R_OK, "/proc/%d/stat", self) < 0)
        return error_set(err, -EIO, "/proc is not mounted, so processes cannot be followed");
    struct tree *tree = calloc(1, sizeof *tree);
    if (!tree)
        return error_no_memory(err);
    tree->job = context->job;
    tree->tick_ns = (uint64_t)(NS_PER_S / sysconf(_SC_CLK_TCK));
    tree->page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    tree->has_children_files =
        sysroot_access(OWN, R_OK, "/proc/%d/task/%d/children", self, self) == 0;

    catalog_add_device(catalog, DEVICE_JOB, "command");
    catalog_add_channel(catalog, METRIC_CPU_BUSY, 1);
    catalog_add_channel(catalog, METRIC_READ_BYTES, 1);
    catalog_add_channel(catalog, METRIC_WRITE_BYTES, 1);
    catalog_add_channel(catalog, METRIC_MEM_USED, 1024);
    catalog_add_channel(catalog, METRIC_MEM_PEAK, 1024);
    *state = tree;
    return 0;
}

static void process_close(void *state)
{
    struct tree *tree = state;
    free(tree->found);
    free(tree);
}

const struct source_ops source_process = {
    .name = "process",
    .summary = "the command's processes",
    .min_period_ns = 100 * NS_PER_MS,
    .open = process_open,
    .read = process_read,
    .close = process_close,
};
