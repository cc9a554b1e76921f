/* One request to the BMC through the kernel's IPMI device, and its answer. */
#pragma once

#include <linux/ipmi.h>

#include "base/sysroot.h"

struct ipmi_device {
    int fd; /* -1 while closed */
    long last_id;
};

struct ipmi_answer {
    unsigned char bytes[IPMI_MAX_MSG_LENGTH]; /* the first is the completion code */
    size_t length;
};

/* Opens the device if need be, and closes it if it fails, since its driver may be reloaded. */
int ipmi_ask(struct ipmi_device *device, const struct sysroot *root, struct ipmi_msg request,
             int64_t timeout_ns, struct ipmi_answer *answer, struct error *err);

void ipmi_close(struct ipmi_device *device);
