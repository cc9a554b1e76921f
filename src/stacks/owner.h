/*
 * Whose a process is. A control group's samples include the scheduler's processes and setuid
 * programs, and what those do is not for the job's owner to see.
 */
#pragma once

#include "stacks/processes.h"

/* Real, effective, saved and for files: the scheduler's own processes borrow some of them. */
bool owner_has_ids(pid_t pid, uid_t owner);

/* At the time of the record being read. Always true where the processes have no owner set. */
bool owner_may_see(const struct processes *processes, struct process *process);
