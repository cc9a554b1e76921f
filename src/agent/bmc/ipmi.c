#include "agent/bmc/ipmi.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

static int open_device(struct ipmi_device *device, const struct sysroot *root, struct error *err)
{
    static const char *const names[] = {"ipmi0", "ipmi/0", "ipmidev/0"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        char path[PATH_MAX];
        int rc = sysroot_path(root, path, "/dev/%s", names[i]);
        if (rc == 0 && (device->fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) >= 0)
            return 0;
        rc = rc ? rc : -errno;
        if (rc != -ENOENT)
            return error_set(err, rc, "cannot open %s/%s: %s", root->dev, names[i], strerror(-rc));
    }
    return error_set(err, -ENODEV,
                     "there is no %s/ipmi0; load the modules ipmi_si and ipmi_devintf", root->dev);
}

static int send_request(struct ipmi_device *device, struct ipmi_msg message)
{
    struct ipmi_system_interface_addr bmc = {IPMI_SYSTEM_INTERFACE_ADDR_TYPE, IPMI_BMC_CHANNEL};
    struct ipmi_req request = {(unsigned char *)&bmc, sizeof bmc, ++device->last_id, message};
    return ioctl(device->fd, IPMICTL_SEND_COMMAND, &request) < 0 ? -errno : 0;
}

/* -EAGAIN for anything but the answer to the last request, such as a late one to an earlier. */
static int receive(const struct ipmi_device *device, struct ipmi_answer *answer)
{
    struct ipmi_addr sender;
    struct ipmi_recv received = {.addr = (unsigned char *)&sender,
                                 .addr_len = sizeof sender,
                                 .msg = {.data = answer->bytes, .data_len = sizeof answer->bytes}};
    if (ioctl(device->fd, IPMICTL_RECEIVE_MSG_TRUNC, &received) < 0 && errno != EMSGSIZE)
        return errno == EINTR ? -EAGAIN : -errno;
    answer->length = received.msg.data_len;
    bool ours = received.recv_type == IPMI_RESPONSE_RECV_TYPE && received.msgid == device->last_id;
    return ours ? 0 : -EAGAIN;
}

static int await_answer(const struct ipmi_device *device, int64_t deadline_ns,
                        struct ipmi_answer *answer)
{
    for (int64_t left_ns; (left_ns = deadline_ns - clock_monotonic_ns()) > 0;) {
        struct pollfd waiting = {device->fd, POLLIN};
        if (poll(&waiting, 1, (int)(left_ns / NS_PER_MS + 1)) <= 0)
            continue;
        int rc = waiting.revents & POLLIN ? receive(device, answer) : -EIO;
        if (rc != -EAGAIN)
            return rc;
    }
    return -ETIMEDOUT;
}

int ipmi_ask(struct ipmi_device *device, const struct sysroot *root, struct ipmi_msg request,
             int64_t timeout_ns, struct ipmi_answer *answer, struct error *err)
{
    int rc = device->fd < 0 ? open_device(device, root, err) : 0;
    if (rc < 0)
        return rc;
    rc = send_request(device, request);
    if (rc == 0)
        rc = await_answer(device, clock_monotonic_ns() + timeout_ns, answer);
    if (rc == 0)
        return 0;
    if (rc == -ETIMEDOUT)
        return error_set(err, rc, "the BMC did not answer within %g s", clock_seconds(timeout_ns));
    ipmi_close(device);
    return error_set(err, rc, "the IPMI device failed: %s", strerror(-rc));
}

void ipmi_close(struct ipmi_device *device)
{
    if (device->fd >= 0)
        close(device->fd);
    device->fd = -1;
}
