/* Gives clocks to processes that are running already. What they start later inherits them. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/sysroot.h"
#include "stacks/profiler.h"

#define MOST_PIDS 65536

static void add(struct pid_list *list, pid_t pid)
{
    pid_t *item = list->count < MOST_PIDS ? ARRAY_ADD(list->items, list->count) : NULL;
    if (item)
        *item = pid;
}

void pid_list_read(struct pid_list *list, const char *path)
{
    FILE *file = fopen(path, "re");
    char word[16];
    for (uint64_t pid; file && fscanf(file, "%15s", word) == 1;) {
        if (text_to_u64(word, &pid) && pid && pid <= INT_MAX)
            add(list, (pid_t)pid);
    }
    if (file)
        fclose(file);
}

static void list_threads(struct pid_list *list, pid_t pid)
{
    struct text_list names;
    uint64_t thread;
    sysroot_list(&sysroot_own, &names, "", "/proc/%d/task", pid);
    for (size_t i = 0; i < names.count; i++) {
        if (text_to_u64(names.items[i], &thread))
            add(list, (pid_t)thread);
    }
    text_list_clear(&names);
}

/* A thread that began after the listing may have inherited clocks, and must not get more. */
static void follow_process(struct profiler_run *run, pid_t pid)
{
    struct pid_list threads = {0};
    list_threads(&threads, pid);
    for (size_t i = 0; i < threads.count; i++) {
        struct error err;
        int64_t now_ns = clock_monotonic_ns();
        int rc = events_follow_thread(&run->events, threads.items[i], &err);
        if (rc < 0 && rc != -ESRCH)
            journal_problem(&run->journal, rc, &err);
        if (rc == 0 && !run->journal.from_ns)
            journal_begin(&run->journal, now_ns, run->events.sees_kernel);
    }
    struct process *process = threads.count ? processes_get(&run->processes, pid) : NULL;
    if (process) {
        process->is_followed = true;
        process_refresh(&run->processes, process, pid);
    }
    free(threads.items);
}

void follow_processes(struct profiler_run *run, const struct pid_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        follow_process(run, list->items[i]);
}

void follow_family(struct profiler_run *run, pid_t pid)
{
    struct pid_list family = {0};
    size_t kept = 0;
    add(&family, pid);
    for (size_t i = 0; i < family.count; i++) {
        pid_t member = family.items[i];
        if (member == getpid() || member == getppid() ||
            process_is_followed(&run->processes, member))
            continue;
        family.items[kept++] = member;
        struct pid_list threads = {0};
        list_threads(&threads, member);
        for (size_t k = 0; k < threads.count; k++) {
            char path[64];
            snprintf(path, sizeof path, "/proc/%d/task/%d/children", member, threads.items[k]);
            pid_list_read(&family, path);
        }
        free(threads.items);
    }
    family.count = kept;
    follow_processes(run, &family);
    free(family.items);
}
