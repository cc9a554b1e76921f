/*
 * bmc_probe dcmi|redfish [SETTING=VALUE...]: opens a source, and for each line of input moves its
 * clock on by that many seconds and reads it once. Prints "log LINE", "energy UJ", "power UW" and
 * then "done".
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/bmc/bmc.h"

static int64_t time_ns, creep_ns;

static int64_t now(const struct clock *self)
{
    (void)self;
    return time_ns += creep_ns;
}

static void print_log(void *self, const char *line)
{
    (void)self;
    printf("log %s\n", line);
}

static const char *setting(char **argv, const char *name)
{
    for (; *argv; argv++) {
        const char *rest = text_after(*argv, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

static void read_once(const struct source_ops *ops, void *state, const struct catalog *catalog)
{
    struct reading readings[2] = {0};
    ops->read(state, readings);
    for (size_t i = 0; i < catalog->channel_count; i++) {
        const struct channel *channel = &catalog->channels[i];
        if (readings[i].valid && catalog->devices[channel->device].kind == DEVICE_NODE)
            printf("%s %" PRIu64 "\n", channel->metric == METRIC_ENERGY ? "energy" : "power",
                   readings[i].raw * channel->scale_num / channel->scale_den);
    }
    puts("done");
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const struct source_ops *ops =
        argc > 1 && strcmp(argv[1], "dcmi") == 0 ? &source_dcmi : &source_redfish;
    const char *timeout = setting(argv, "timeout");
    creep_ns = setting(argv, "slow") ? 5 * NS_PER_S : 0; /* at each look at the clock */
    struct bmc_context context = {
        .base.root.dev = setting(argv, "devfs"),
        .settings = {setting(argv, "dcmi") != NULL, setting(argv, "command"), setting(argv, "url"),
                     setting(argv, "credentials"), setting(argv, "auth"), setting(argv, "chassis"),
                     setting(argv, "ca"), setting(argv, "insecure") != NULL,
                     timeout ? strtod(timeout, NULL) : 0},
        .log = print_log,
        .clock = &(struct clock){now},
    };
    struct catalog catalog = {0};
    struct error err;
    void *state;
    if (bmc_check_settings(&context.settings, &err) < 0 || !ops->present(&context.base, &err) ||
        ops->open(&context.base, &catalog, &state, &err) < 0) {
        fprintf(stderr, "%s\n", err.text);
        return 1;
    }
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        time_ns += (int64_t)(strtod(line, NULL) * 1e9);
        read_once(ops, state, &catalog);
    }
    ops->close(state);
    catalog_clear(&catalog);
    return 0;
}
