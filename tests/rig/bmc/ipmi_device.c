/*
 * Preloaded, stands in for the kernel's IPMI device as linux/ipmi.h describes it. Opening
 * $RIG_IPMI_DEVICE connects to the abstract socket $RIG_IPMI_SOCKET, where bmcs.py plays the BMC.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/ipmi.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

struct packet {
    int64_t id;
    unsigned char type, netfn, command;
    unsigned char data[IPMI_MAX_MSG_LENGTH];
};

#define HEAD_BYTES offsetof(struct packet, data)

static int fail(int code)
{
    errno = code;
    return -1;
}

static int open_path(const char *path, int flags, va_list rest)
{
    const char *device = getenv("RIG_IPMI_DEVICE"), *name = getenv("RIG_IPMI_SOCKET");
    if (!device || !name || strcmp(path, device) != 0) {
        int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
        return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    }
    struct sockaddr_un address = {AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | (flags & O_CLOEXEC ? SOCK_CLOEXEC : 0), 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address,
                          offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0)
        return fd;
    close(fd);
    return fail(ENOENT);
}

static int open_device_or_file(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_path(path, flags, rest);
    va_end(rest);
    return fd;
}

int open(const char *, int, ...) __attribute__((alias("open_device_or_file")));
int open64(const char *, int, ...) __attribute__((alias("open_device_or_file")));

static int send_command(int fd, const struct ipmi_req *request)
{
    const struct ipmi_system_interface_addr *to = (void *)request->addr;
    if (request->addr_len < sizeof *to || to->addr_type != IPMI_SYSTEM_INTERFACE_ADDR_TYPE ||
        to->channel != IPMI_BMC_CHANNEL || to->lun > 3 || request->msg.netfn & 1)
        return fail(EINVAL);
    if (request->msg.data_len > IPMI_MAX_MSG_LENGTH)
        return fail(EMSGSIZE);
    struct packet packet = {request->msgid, 0, request->msg.netfn, request->msg.cmd};
    if (request->msg.data_len)
        memcpy(packet.data, request->msg.data, request->msg.data_len);
    return send(fd, &packet, HEAD_BYTES + request->msg.data_len, MSG_NOSIGNAL) < 0 ? fail(ENODEV)
                                                                                   : 0;
}

static int receive(int fd, struct ipmi_recv *answer)
{
    struct ipmi_system_interface_addr from = {IPMI_SYSTEM_INTERFACE_ADDR_TYPE, IPMI_BMC_CHANNEL};
    if (answer->addr_len < sizeof from)
        return fail(EINVAL);
    struct packet packet;
    ssize_t count = recv(fd, &packet, sizeof packet, MSG_DONTWAIT);
    if (count < (ssize_t)HEAD_BYTES)
        return fail(count < 0 && errno == EAGAIN ? EAGAIN : ENODEV);
    size_t length = (size_t)count - HEAD_BYTES, room = answer->msg.data_len;
    memcpy(answer->addr, &from, sizeof from);
    answer->addr_len = sizeof from;
    answer->recv_type = packet.type;
    answer->msgid = packet.id;
    answer->msg.netfn = packet.netfn;
    answer->msg.cmd = packet.command;
    answer->msg.data_len = length < room ? length : room;
    memcpy(answer->msg.data, packet.data, answer->msg.data_len);
    return length > room ? fail(EMSGSIZE) : 0;
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    int type = 0;
    if (_IOC_TYPE(request) != IPMI_IOC_MAGIC ||
        getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) < 0)
        return (int)syscall(SYS_ioctl, fd, request, argument);
    switch ((unsigned)request) {
    case IPMICTL_SEND_COMMAND:
        return send_command(fd, argument);
    case IPMICTL_RECEIVE_MSG:
    case IPMICTL_RECEIVE_MSG_TRUNC:
        return receive(fd, argument);
    case IPMICTL_GET_MY_ADDRESS_CMD:
        *(unsigned *)argument = IPMI_BMC_SLAVE_ADDR;
        return 0;
    case IPMICTL_SET_GETS_EVENTS_CMD:
    case IPMICTL_SET_MY_ADDRESS_CMD:
        return 0;
    default:
        return fail(ENOTTY);
    }
}

/* Tools that find no device turn to the machine's I/O ports, which no test may touch. */
int iopl(int level)
{
    (void)level;
    return fail(EPERM);
}
