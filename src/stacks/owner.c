#include "stacks/owner.h"

#include <string.h>
#include <sys/xattr.h>

#include "base/sysroot.h"

bool owner_has_ids(pid_t pid, uid_t owner)
{
    uint64_t ids[4];
    return process_status(pid, "Uid", ids, 4) == 4 && ids[0] == owner && ids[1] == owner &&
           ids[2] == owner && ids[3] == owner;
}

/* By our own files: the owner can arrange those that the job's processes see. */
static bool raises_rights(const char *program)
{
    struct stat status;
    return (stat(program, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID)) ||
           getxattr(program, "security.capability", NULL, 0) > 0;
}

/* The record is up to a second old, and the process may have gone on to another program. */
static bool has_same_name(const struct process *process)
{
    char text[sizeof process->name + 2], name[sizeof process->name];
    sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/%d/comm", process->pid);
    TEXT_COPY(name, text);
    return !process->name[0] || strcmp(name, process->name) == 0;
}

/* One that has ended cannot be looked at, and is taken for what its parent was. */
bool owner_may_see(const struct processes *processes, struct process *process)
{
    struct standing *standing = &process->standing;
    if (!processes->owner)
        return true;
    if (!standing->is_checked) {
        uint64_t uid;
        standing->is_raised |= standing->program && raises_rights(standing->program);
        /* In this order, since it may end between the two. */
        if (standing->is_raised || (!owner_has_ids(process->pid, processes->owner) &&
                                    process_status(process->pid, "Uid", &uid, 1)))
            standing->is_owners = false;
        standing->is_checked = standing->program != NULL;
    }
    if (!standing->is_owners && !standing->is_raised)
        standing->is_owners =
            owner_has_ids(process->pid, processes->owner) && has_same_name(process);
    return standing->is_owners;
}
