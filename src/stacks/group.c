/* Following a job by its control group, and becoming its owner. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "stacks/owner.h"
#include "stacks/profiler.h"

#define MOST_DEPTH 8
#define MOST_GROUPS 1024

// NOLINTNEXTLINE(misc-no-recursion): as deep as MOST_DEPTH
static void list_members(struct pid_list *list, const char *folder, int depth)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/cgroup.procs", folder);
    pid_list_read(list, path);
    DIR *entries = depth < MOST_DEPTH ? opendir(folder) : NULL;
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.' &&
            snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) < PATH_MAX)
            list_members(list, path, depth + 1);
    }
    closedir(entries);
}

/* The kernel gives root these files of one that has had more rights, such as a setgid program. */
static bool is_ordinary(pid_t pid, uid_t owner)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    return owner_has_ids(pid, owner) && stat(path, &status) == 0 && status.st_uid == owner;
}

struct identity {
    gid_t gid, groups[MOST_GROUPS];
    size_t group_count;
};

/* From a process, not from the user database: a job may have another group than its owner's. */
static bool find_identity(const struct job_group *group, struct identity *identity)
{
    struct pid_list members = {0};
    uint64_t gid, groups[MOST_GROUPS];
    bool found = false;
    list_members(&members, group->folder, 0);
    for (size_t i = 0; !found && i < members.count; i++) {
        pid_t pid = members.items[i];
        if (!is_ordinary(pid, group->owner) || !process_status(pid, "Gid", &gid, 1))
            continue;
        identity->gid = (gid_t)gid;
        identity->group_count = process_status(pid, "Groups", groups, MOST_GROUPS);
        for (size_t k = 0; k < identity->group_count; k++)
            identity->groups[k] = (gid_t)groups[k];
        found = is_ordinary(pid, group->owner); /* still, so the number was not reused meanwhile */
    }
    free(members.items);
    return found;
}

static int become(uid_t owner, const struct identity *identity, struct error *err)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    bool changes = getuid() != owner || geteuid() != owner;
    /*
     * The owner must never be able to trace us: the rings hold stacks of root's processes. Changing
     * the user makes us dumpable where fs.suid_dumpable is 1, so the saved id stays until after
     * that.
     */
    if ((changes && (setgroups(identity->group_count, identity->groups) < 0 ||
                     setresgid(identity->gid, identity->gid, identity->gid) < 0 ||
                     setresuid(owner, owner, (uid_t)-1) < 0)) ||
        prctl(PR_SET_DUMPABLE, 0) < 0 || setresuid(owner, owner, owner) < 0 ||
        syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_set(err, -EACCES,
                         "the agent cannot act as the job's owner (%s); it needs CAP_SETUID and "
                         "CAP_SETGID, which jobwatt-agent-profiling.conf gives",
                         strerror(errno));
    return 0;
}

int group_enter(struct profiler_run *run, struct job_group *group, struct error *err)
{
    struct identity identity;
    if (!group->owner)
        return error_set(err, -EACCES,
                         "the job is root's, and programs are never read with root's rights");
    if (!find_identity(group, &identity))
        return -EAGAIN;
    /* Slurm makes no groups for perf_event in version 1. */
    int64_t now_ns = clock_monotonic_ns();
    int fd = open(group->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    group->is_watched = fd >= 0 && events_follow_cgroup(&run->events, fd, NULL) == 0;
    if (fd >= 0)
        close(fd);
    int rc = become(group->owner, &identity, err);
    group->is_entered = rc == 0;
    run->processes.owner = group->owner;
    if (rc == 0 && group->is_watched)
        journal_begin(&run->journal, now_ns, run->events.sees_kernel);
    return rc;
}

void group_look(struct profiler_run *run, const struct job_group *group)
{
    struct pid_list members = {0};
    size_t kept = 0;
    list_members(&members, group->folder, 0);
    records_read(run, clock_monotonic_ns());
    for (size_t i = 0; i < members.count; i++) {
        pid_t pid = members.items[i];
        uint64_t parent;
        /* The record of its birth may have been lost, or be on its way. */
        if (!process_is_followed(&run->processes, pid) && owner_has_ids(pid, group->owner) &&
            process_status(pid, "PPid", &parent, 1) &&
            !process_is_followed(&run->processes, (pid_t)parent))
            members.items[kept++] = pid;
    }
    members.count = kept;
    follow_processes(run, &members);
    free(members.items);
}
