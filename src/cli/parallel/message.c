#include "cli/parallel/message.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sysroot.h"

static int open_socket(const char *name, bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    socklen_t length =
        (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1));
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    const struct sockaddr *any = (const struct sockaddr *)&address;
    if (listens ? bind(fd, any, length) == 0 && listen(fd, MAX_HOST_RANKS) == 0
                : connect(fd, any, length) == 0)
        return fd;
    int rc = -errno;
    close(fd);
    return rc;
}

/* Anyone may take an abstract name, or call one. */
static int only_our_user(int fd, pid_t *peer)
{
    struct ucred who;
    socklen_t length = sizeof who;
    if (fd < 0)
        return fd;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &length) < 0 || who.uid != geteuid()) {
        close(fd);
        return -EPERM;
    }
    if (peer)
        *peer = who.pid;
    return fd;
}

int message_listen(const char *name)
{
    return open_socket(name, true);
}

int message_connect(const char *name)
{
    return only_our_user(open_socket(name, false), NULL);
}

int message_accept(int listener, pid_t *peer)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    return only_our_user(fd < 0 ? -errno : fd, peer);
}

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MESSAGE_FDS * sizeof(int))];
};

bool message_send(int socket, const struct message *message, const int fds[MESSAGE_FDS])
{
    struct iovec part = {(void *)message,
                         offsetof(struct message, text) + strlen(message->text) + 1};
    struct msghdr packet = {.msg_iov = &part, .msg_iovlen = 1};
    union control control = {0};
    size_t count = 0;
    while (fds && count < MESSAGE_FDS && fds[count] >= 0)
        count++;
    if (count) {
        control.header = (struct cmsghdr){.cmsg_len = CMSG_LEN(count * sizeof(int)),
                                          .cmsg_level = SOL_SOCKET,
                                          .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), fds, count * sizeof(int));
        packet.msg_control = &control;
        packet.msg_controllen = CMSG_SPACE(count * sizeof(int));
    }
    return sendmsg(socket, &packet, MSG_NOSIGNAL) > 0;
}

bool message_receive(int socket, int64_t patience_ns, struct message *message, int fds[MESSAGE_FDS])
{
    struct pollfd wanted = {socket, POLLIN, 0};
    struct timespec patience = clock_timespec(patience_ns > 0 ? patience_ns : 0);
    ppoll(&wanted, 1, &patience, NULL);
    *message = (struct message){0};
    struct iovec part = {message, offsetof(struct message, text) + sizeof message->text - 1};
    union control control = {0};
    struct msghdr packet = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = fds ? sizeof control : 0};
    ssize_t length = recvmsg(socket, &packet, MSG_CMSG_CLOEXEC);
    for (size_t i = 0; fds && i < MESSAGE_FDS; i++) {
        fds[i] = -1;
        if (length > 0 && control.header.cmsg_len >= CMSG_LEN((i + 1) * sizeof(int)))
            memcpy(&fds[i], control.bytes + CMSG_LEN(i * sizeof(int)), sizeof(int));
    }
    return length > (ssize_t)offsetof(struct message, text);
}

/* A launcher takes a rank to be alive for as long as anyone holds its pipes and sockets. */
static void let_go_of_all(int keep)
{
    struct text_list open_fds;
    sysroot_list(&sysroot_own, &open_fds, "", "/proc/self/fd");
    uint64_t fd;
    for (size_t i = 0; i < open_fds.count; i++) {
        if (text_to_u64(open_fds.items[i], &fd) && (int)fd != keep)
            close((int)fd);
    }
    text_list_clear(&open_fds);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        open("/dev/null", O_RDWR);
}

int message_fork_apart(int keep)
{
    pid_t middle = fork();
    if (middle < 0)
        return -errno;
    if (middle > 0) {
        waitpid(middle, NULL, 0);
        return 1;
    }
    child_block_signals(NULL);
    setsid();
    if (fork() != 0)
        _exit(0);
    let_go_of_all(keep);
    return 0;
}
