/* What the kernel tells, laid out as perf_event_open(2) gives it for the fields that we ask for. */
#include <string.h>

#include "base/clock.h"
#include "stacks/owner.h"
#include "stacks/profiler.h"
#include "stacks/unwind.h"

#define SWEEP_NS (10 * NS_PER_S)

struct sample_record {
    uint32_t pid, tid;
    uint64_t time_ns, abi;
    uint64_t registers[REGISTER_COUNT]; /* these and the rest are absent without an ABI */
    uint64_t stack_room;
    char stack[]; /* followed by how much of it was filled */
};

struct map_record {
    uint32_t pid, tid;
    uint64_t start, length, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct name_record {
    uint32_t pid, tid;
    char name[];
};

struct task_record {
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct lost_record {
    uint64_t id, count;
};

/* False if it is not the owner's. Such a one keeps the name that it had at the record's time. */
static bool look_at(struct processes *processes, struct process *process, pid_t thread)
{
    bool is_owners = owner_may_see(processes, process);
    if (!process->is_current && (is_owners || !process->name[0]))
        process_refresh(processes, process, thread);
    return is_owners;
}

static uint32_t find_stack(struct profiler_run *run, const struct sample_record *sample)
{
    struct stack_tree *tree = run->journal.tree;
    struct process *process = processes_get(&run->processes, (pid_t)sample->pid);
    if (!process)
        return stack_tree_child(tree, STACK_ROOT, STACK_OTHER_NAME);
    process->is_followed = true;
    process->view.ids[0] = (pid_t)sample->tid; /* the first thread may have ended */
    if (!look_at(&run->processes, process, (pid_t)sample->tid))
        return stack_tree_child(tree, STACK_ROOT, stack_tree_name(tree, STACK_HIDDEN));
    uint32_t top = stack_tree_child(
        tree, STACK_ROOT, stack_tree_name(tree, process->name[0] ? process->name : "[unknown]"));
    if (sample->abi != PERF_SAMPLE_REGS_ABI_64)
        return sample->abi ? stack_tree_child(tree, top, stack_tree_name(tree, "[32-bit code]"))
                           : top;
    struct thread_state thread = {(int64_t)sample->time_ns, .stack = sample->stack};
    for (int i = 0; i < REGISTER_COUNT; i++)
        thread.registers[SAMPLED_REGISTER(i)] = sample->registers[i];
    if (sample->stack_room)
        memcpy(&thread.stack_bytes, sample->stack + sample->stack_room, sizeof thread.stack_bytes);
    return unwind(&run->binaries, process, &thread, top);
}

static void take_sample(struct profiler_run *run, const struct perf_event_header *record,
                        int64_t time_ns)
{
    struct stack_tree *tree = run->journal.tree;
    const struct sample_record *sample = (const void *)(record + 1);
    /* A process that is being taken down, or a group's CPU that is falling idle, has no number. */
    if ((pid_t)sample->pid <= 0)
        return;
    uint32_t frame = find_stack(run, sample);
    if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER || !sample->abi)
        frame = stack_tree_child(tree, frame, stack_tree_name(tree, "[kernel]"));
    journal_count(&run->journal, time_ns, frame);
}

static void take_map(struct processes *processes, const struct map_record *map)
{
    struct process *process = processes_get(processes, (pid_t)map->pid);
    if (process)
        process_map(processes, process,
                    (struct mapping){map->start, map->start + map->length, map->offset, map->inode,
                                     map->path});
}

static void take_name(struct processes *processes, const struct name_record *name, bool is_exec)
{
    struct process *process =
        name->pid == name->tid ? processes_get(processes, (pid_t)name->pid) : NULL;
    if (process)
        TEXT_COPY(process->name, name->name);
    if (process && is_exec)
        process_exec(process);
}

/* The child may be gone by now, and a parent that only starts others is never sampled. */
static void take_fork(struct processes *processes, const struct task_record *task)
{
    struct process *parent = processes_get(processes, (pid_t)task->parent_pid);
    if (parent)
        look_at(processes, parent, (pid_t)task->parent_tid);
    processes_fork(processes, (pid_t)task->parent_pid, (pid_t)task->pid);
}

static void take(void *self, const struct perf_event_header *record, int64_t time_ns)
{
    struct profiler_run *run = self;
    const void *body = record + 1;
    const struct task_record *task = body;
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(run, record, time_ns);
    } else if (record->type == PERF_RECORD_MMAP2) {
        take_map(&run->processes, body);
    } else if (record->type == PERF_RECORD_COMM) {
        take_name(&run->processes, body, record->misc & PERF_RECORD_MISC_COMM_EXEC);
    } else if (record->type == PERF_RECORD_FORK && task->pid != task->parent_pid) {
        take_fork(&run->processes, task);
    } else if (record->type == PERF_RECORD_EXIT && task->pid == task->tid) {
        processes_exit(&run->processes, (pid_t)task->pid);
    } else if (record->type == PERF_RECORD_LOST) {
        run->journal.lost += ((const struct lost_record *)body)->count;
        if (!run->has_doubted)
            processes_doubt(&run->processes);
        run->has_doubted = true;
    }
}

void records_read(struct profiler_run *run, int64_t until_ns)
{
    run->has_doubted = false;
    events_drain(&run->events, until_ns, take, run);
    binaries_rest(&run->binaries, until_ns);
    if (until_ns - run->swept_ns >= SWEEP_NS) {
        processes_sweep(&run->processes);
        run->swept_ns = clock_monotonic_ns();
    }
}
