/* What a BMC says by Redfish or IPMI, what a DCMI command prints, and dcgm-exporter's page. */
#include <errno.h>
#include <linux/ipmi.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>

#include "agent/bmc/bmc.h"
#include "source/gpu/dcgm.h"
#include "support/checks.h"
#include "support/outside.h"
#include "support/sources.h"

/* The IPMI device's queue: the parts "answer", "late" (to the request before) and "event". */
static const struct part *queue, *queue_end;
static long request_id;

static int take_from_queue(struct ipmi_recv *received)
{
    const struct part *part = queue++;
    size_t room = received->msg.data_len;
    received->recv_type =
        part_is(part, "event") ? IPMI_ASYNC_EVENT_RECV_TYPE : IPMI_RESPONSE_RECV_TYPE;
    received->msgid = request_id - part_is(part, "late");
    received->msg.data_len = part->size < room ? part->size : room;
    memcpy(received->msg.data, part->data, received->msg.data_len);
    errno = EMSGSIZE;
    return part->size > room ? -1 : 0;
}

/* The linker's --wrap leads here. The device is a plain file, which is always ready. */
int ipmi_ioctl(int fd, unsigned long request, void *argument) __asm__("__wrap_ioctl");

int ipmi_ioctl(int fd, unsigned long request, void *argument)
{
    (void)fd;
    if (request == IPMICTL_SEND_COMMAND) {
        request_id = ((struct ipmi_req *)argument)->msgid;
        return 0;
    }
    CHECK(request == IPMICTL_RECEIVE_MSG_TRUNC);
    errno = ENODEV;
    return queue < queue_end ? take_from_queue(argument) : -1;
}

static void log_line(void *self, const char *line)
{
    (void)self;
    check_text(line);
    puts(line);
}

static void read_bmc(const struct source_ops *ops, struct bmc_settings settings)
{
    struct bmc_context context = {{{"sys", "proc", "dev"}}, settings, log_line};
    struct opened_source source;
    opened_begin(&source, ops, &context.base);
    do
        opened_read(&source);
    while (settings.dcmi && source.is_open && queue < queue_end);
    if (ops == &source_redfish)
        opened_read(&source);
    opened_end(&source);
}

static void read_device(const struct input *input)
{
    scratch_write("dev/ipmi0", "", 0);
    queue = input->parts;
    queue_end = queue + input->count;
    read_bmc(&source_dcmi, (struct bmc_settings){.dcmi = true});
}

static void read_exporter(void)
{
    struct dcgm *dcgm = dcgm_create(OUTSIDE_URL "/metrics");
    struct dcgm_view view = {.has_renewed = true};
    double figures[GPU_FIGURES];
    gpu_figures_clear(figures);
    /* The page is fetched on a thread of its own. */
    while (dcgm_read(dcgm, &view, "GPU-1", -1, figures) == GPU_PROFILING_NO_ANSWER)
        sched_yield();
    for (int i = 0; i < GPU_FIGURES; i++)
        printf("%g ", figures[i]);
    dcgm_destroy(dcgm);
}

void fuzz_target(const struct input *input)
{
    outside_answer_from(input);
    if (input_text(input, "answer")) {
        read_device(input);
        return;
    }
    scratch_write_parts(input);
    if (input_text(input, "/metrics"))
        read_exporter();
    else if (input_text(input, "dcmi"))
        read_bmc(&source_dcmi, (struct bmc_settings){.dcmi_command = "cat dcmi"});
    else
        read_bmc(&source_redfish,
                 (struct bmc_settings){.redfish_url = OUTSIDE_URL,
                                       .redfish_credentials_file =
                                           input_text(input, "login") ? "login" : NULL,
                                       .redfish_chassis = input_text(input, "chassis")});
}
