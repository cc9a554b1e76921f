/* Samples the stacks of the jobs that want it, weighs them, and gives them to the books to send. */
#pragma once

#include "agent/engine.h"

/* Set the first three, and leave the rest zero. */
struct stack_watches {
    struct engine *engine;
    unsigned rate_hz;
    int64_t began_ns; /* the agent's start */
    struct stack_watch *first;
    pid_t *unreaped;
    size_t unreaped_count;
    int64_t due_ns;
};

/* Call it whenever the jobs may have changed, and by the time that it returns. It never waits. */
int64_t stack_watches_tend(struct stack_watches *watches, int64_t now_ns);

/* Hands over what there is, for the agent's last message. */
void stack_watches_stop(struct stack_watches *watches);
