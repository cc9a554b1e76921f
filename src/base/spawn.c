#include "base/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "base/sysroot.h"

/*
 * One of our own standard streams is given by a copy. Else it could be replaced before its turn,
 * and before glibc 2.29 it would stay closed on exec. The caller closes the copies.
 */
static int give_streams(posix_spawn_file_actions_t *actions, const int streams[3], int copies[3])
{
    int rc = 0;
    for (int fd = 0; fd < 3 && !rc; fd++) {
        if (streams[fd] == SPAWN_NO_STREAM)
            rc = posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
        else if (streams[fd] > STDERR_FILENO)
            rc = posix_spawn_file_actions_adddup2(actions, streams[fd], fd);
        else if ((copies[fd] = fcntl(streams[fd], F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
            rc = errno;
        else
            rc = posix_spawn_file_actions_adddup2(actions, copies[fd], fd);
    }
    return rc;
}

/* Vendor libraries open descriptors without O_CLOEXEC. */
static void close_inheritable(posix_spawn_file_actions_t *actions)
{
    struct text_list names;
    sysroot_list(&sysroot_own, &names, "", "/proc/self/fd");
    for (size_t i = 0; i < names.count; i++) {
        uint64_t fd;
        if (text_to_u64(names.items[i], &fd) && fd > STDERR_FILENO && fcntl((int)fd, F_GETFD) == 0)
            posix_spawn_file_actions_addclose(actions, (int)fd);
    }
    text_list_clear(&names);
}

static void set_apart(posix_spawnattr_t *attributes)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

int spawn_program(const struct spawn *spawn, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int copies[3] = {-1, -1, -1};
    int rc = give_streams(&actions, spawn->streams, copies);
    if (spawn->apart) {
        close_inheritable(&actions);
        set_apart(&attributes);
    }
    if (!rc)
        rc = posix_spawnp(pid, spawn->argv[0], &actions, &attributes, (char *const *)spawn->argv,
                          spawn->variables ? spawn->variables : environ);
    for (int fd = 0; fd < 3; fd++) {
        if (copies[fd] >= 0)
            close(copies[fd]);
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -rc;
}
