#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/program.h"
#include "base/spawn.h"
#include "format/stacks_file.h"

/* What is preloaded into the job is not for us; but elfutils may come from a module. */
static char *find_library_path(void)
{
    for (char **entry = environ; *entry; entry++) {
        if (text_after(*entry, "LD_LIBRARY_PATH="))
            return *entry;
    }
    return NULL;
}

int stacks_program_start(unsigned rate_hz, const struct stacks_group *group, int output, pid_t *pid,
                         struct error *err)
{
    char program[PATH_MAX], rate[16], owner[16];
    int ends[2];
    if (!program_find_beside(STACKS_PROGRAM, program))
        return error_set(err, -ENOPKG,
                         "the program " STACKS_PROGRAM " is not installed; it is built where "
                         "elfutils' libdw and its headers are");
    snprintf(rate, sizeof rate, "%u", rate_hz);
    snprintf(owner, sizeof owner, "%u", group ? group->owner : 0);
    const char *argv[] = {
        program, rate, group ? group->folder : NULL, owner, group ? group->cpus : NULL, NULL};
    char *variables[] = {find_library_path(), NULL};
    int rc = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -errno : 0;
    if (rc == 0) {
        rc = spawn_program(
            &(struct spawn){argv, {ends[1], output, SPAWN_NO_STREAM}, variables, .apart = true},
            pid);
        close(ends[1]);
        if (rc == 0)
            return ends[0];
        close(ends[0]);
    }
    return error_set(err, rc, "cannot run %s: %s", program, strerror(-rc));
}
