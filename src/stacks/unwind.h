/* From a thread's registers and the top of its stack to the functions that it was in. */
#pragma once

#include "stacks/processes.h"

struct thread_state {
    int64_t time_ns;
    uint64_t registers[REGISTER_COUNT];
    const char *stack; /* from the stack pointer upwards */
    size_t stack_bytes;
};

/*
 * Follows the files' unwind tables, and frame pointers where there are none. Adds the stack to the
 * binaries' tree, below a frame, and returns its innermost one.
 */
uint32_t unwind(struct binaries *binaries, struct process *process,
                const struct thread_state *thread, uint32_t top);
