/* DCMI's Get Power Reading, from the kernel's device or from what a command prints. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "agent/bmc/command.h"
#include "agent/bmc/ipmi.h"
#include "agent/bmc/status.h"

#define NETFN_GROUP 0x2c
#define GET_POWER_READING 0x02
#define GROUP_DCMI 0xdc
#define MODE_SYSTEM_POWER 0x01
#define ANSWER_BYTES 19
#define STATE_MEASURING 0x40

struct dcmi {
    struct bmc_status status;
    struct ipmi_device device;
    struct command command; /* no words: the device is asked */
};

/* Of the four powers in an answer, only "current" has a known time; the BMC picks the others'. */
struct power_reading {
    double watts;
    bool measuring;
};

static const char *completion_text(unsigned code)
{
    switch (code) {
    case IPMI_INVALID_COMMAND_ERR:
        return "it lacks DCMI power readings";
    case IPMI_NODE_BUSY_ERR:
        return "it is busy";
    case IPMI_TIMEOUT_ERR:
        return "the kernel got no answer from it";
    default:
        return "it refused the request";
    }
}

static int ask_device(struct dcmi *dcmi, struct power_reading *reading, struct error *err)
{
    const struct bmc_context *context = dcmi->status.context;
    unsigned char data[] = {GROUP_DCMI, MODE_SYSTEM_POWER, 0, 0};
    struct ipmi_msg request = {NETFN_GROUP, GET_POWER_READING, sizeof data, data};
    struct ipmi_answer answer = {0};
    int rc = ipmi_ask(&dcmi->device, &context->base.root, request,
                      bmc_timeout_ns(&context->settings), &answer, err);
    if (rc < 0)
        return rc;
    const unsigned char *bytes = answer.bytes;
    if (answer.length && bytes[0])
        return error_set(err, -EIO, "completion code 0x%02x for the BMC: %s", bytes[0],
                         completion_text(bytes[0]));
    if (answer.length < ANSWER_BYTES || bytes[1] != GROUP_DCMI)
        return error_set(err, -EBADMSG, "the BMC's answer is not a DCMI power reading");
    *reading = (struct power_reading){bytes[2] | bytes[3] << 8, bytes[18] & STATE_MEASURING};
    return 0;
}

static bool is_either(const char *text, const char *one, const char *other)
{
    return strcasecmp(text, one) == 0 || strcasecmp(text, other) == 0;
}

static bool parse_watts(char *value, double *watts)
{
    char *unit = strchr(value, ' ');
    if (!unit)
        return false;
    *unit++ = '\0';
    return is_either(text_trim(unit), "Watts", "W") && text_to_double(value, watts);
}

/* ipmitool, ipmi-dcmi and ipmiutil each print "label: value" lines, in words of their own. */
static bool parse_output(char *text, struct power_reading *reading)
{
    unsigned powers = 0, states = 0;
    for (char *value; (value = strsep(&text, "\n"));) {
        const char *label = text_trim(strsep(&value, ":"));
        if (!value)
            continue;
        value = text_trim(value);
        if (is_either(label, "Instantaneous power reading", "Current Power")) {
            if (!parse_watts(value, &reading->watts))
                return false;
            powers++;
        } else if (is_either(label, "Power reading state is", "Power Measurement")) {
            reading->measuring = is_either(value, "activated", "active");
            states++;
        }
    }
    return powers == 1 && states == 1;
}

static int ask_command(struct dcmi *dcmi, struct power_reading *reading, struct error *err)
{
    struct command_output output;
    int rc =
        command_run(&dcmi->command, bmc_timeout_ns(&dcmi->status.context->settings), &output, err);
    if (rc < 0)
        return rc;
    char *text = text_trim(output.text), *last_break = strrchr(text, '\n'), last_line[160];
    TEXT_COPY(last_line, last_break ? last_break + 1 : text);
    /* Whatever the status: ipmiutil goes on to ask for the power limit, which may fail. */
    if (parse_output(text, reading))
        return 0;
    const char *program = dcmi->command.argv[0];
    if (WIFSIGNALED(output.status))
        return error_set(err, -EIO, "%s was killed by signal %d", program, WTERMSIG(output.status));
    if (WEXITSTATUS(output.status))
        return error_set(err, -EIO, "%s exited with status %d%s%s", program,
                         WEXITSTATUS(output.status), last_line[0] ? ": " : "", last_line);
    return error_set(err, -EBADMSG, "%s did not print one DCMI power reading with its state",
                     program);
}

static void dcmi_read(void *state, struct reading *out)
{
    struct dcmi *dcmi = state;
    struct power_reading reading = {0};
    struct error err;
    int rc = (dcmi->command.argv[0] ? ask_command : ask_device)(dcmi, &reading, &err);
    if (rc == 0 && !reading.measuring)
        rc = error_set(&err, -ENODATA, "the BMC says that it is not measuring power");
    if (rc == 0)
        rc = bmc_check_watts(reading.watts, &err);
    if (rc == 0)
        *out = (struct reading){(uint64_t)(reading.watts * 1e6), true};
    bmc_note(&dcmi->status, rc < 0 ? err.text : NULL);
}

static bool dcmi_present(const struct source_context *context, struct error *err)
{
    const struct bmc_settings *settings = &bmc_context_of(context)->settings;
    if (settings->dcmi || bmc_is_set(settings->dcmi_command))
        return true;
    error_format(err, "not asked for with --dcmi or --dcmi-command");
    return false;
}

static int dcmi_open(const struct source_context *base, struct catalog *catalog, void **state,
                     struct error *err)
{
    const struct bmc_context *context = bmc_context_of(base);
    if (!dcmi_present(base, err))
        return -ENODEV;
    struct dcmi *dcmi = calloc(1, sizeof *dcmi);
    if (!dcmi)
        return error_no_memory(err);
    const char *line = context->settings.dcmi_command;
    int rc = bmc_is_set(line) ? command_parse(&dcmi->command, line, err) : 0;
    if (rc < 0) {
        free(dcmi);
        return rc;
    }
    dcmi->status = (struct bmc_status){context, source_dcmi.name};
    dcmi->device.fd = -1;
    /* Meters of one rank would be added up, and Redfish shows the same one. */
    catalog_add_device(catalog, DEVICE_NODE, "node")->rank = RANK_BEST + 1;
    catalog_add_channel(catalog, METRIC_POWER, 1);
    *state = dcmi;
    return 0;
}

static void dcmi_close(void *state)
{
    struct dcmi *dcmi = state;
    ipmi_close(&dcmi->device);
    free(dcmi);
}

const struct source_ops source_dcmi = {
    .name = "dcmi",
    .summary = "the whole node's power, by IPMI DCMI",
    .own_thread = true,
    .min_period_ns = NS_PER_S,
    .present = dcmi_present,
    .open = dcmi_open,
    .read = dcmi_read,
    .close = dcmi_close,
};
