#include "nvml_scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#define JOULES_AT_START 123456.0

static struct scenario scenario;
static struct stat loaded;
static double loaded_s, joules_when_loaded[MAX_DEVICES], gpm_when_loaded[MAX_DEVICES][GPM_IDS];

static double seconds(struct timespec time)
{
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double now_s(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return seconds(time);
}

/* Lines are a kind and then key=value fields, each after a tab. */
static const char *field(const char *line, const char *key)
{
    char label[40];
    snprintf(label, sizeof label, "\t%s=", key);
    const char *at = strstr(line, label);
    return at ? at + strlen(label) : "";
}

#define INTEGER(to, key) ((to)->key = (__typeof__((to)->key))strtoull(field(line, #key), NULL, 10))
#define REAL(to, key) ((to)->key = strtod(field(line, #key), NULL))
#define TEXT(to, key)                                                                     \
    snprintf((to)->key, sizeof(to)->key, "%.*s", (int)strcspn(field(line, #key), "\t\n"), \
             field(line, #key))

static void parse_device(const char *line, struct nvml_device *to)
{
    TEXT(to, uuid), TEXT(to, name);
    INTEGER(to, parent), INTEGER(to, minor), INTEGER(to, bus), INTEGER(to, accounting);
    INTEGER(to, util), INTEGER(to, mem_util), INTEGER(to, temperature_c), INTEGER(to, clock_mhz);
    INTEGER(to, gpu_instance), INTEGER(to, compute_instance);
    INTEGER(to, gpu_slices), INTEGER(to, compute_slices);
    INTEGER(to, handle_error), INTEGER(to, error), INTEGER(to, energy_error);
    INTEGER(to, power_error), INTEGER(to, resets);
    INTEGER(to, mem_used), INTEGER(to, mem_total), INTEGER(to, reasons);
    REAL(to, watts), REAL(to, counter_watts);
    INTEGER(to, gpm_error);
    to->gpm_known = 0;
    for (unsigned id = 0; id < GPM_IDS; id++) {
        char key[16];
        snprintf(key, sizeof key, "gpm_%u", id);
        to->gpm[id] = strtod(field(line, key), NULL);
        to->gpm_known |= (unsigned long long)(field(line, key)[0] != 0) << id;
    }
}

static void parse(const char *line)
{
    if (strncmp(line, "faults", 6) == 0) {
        INTEGER(&scenario, init_error), INTEGER(&scenario, record_bytes);
        INTEGER(&scenario, init_crashes), INTEGER(&scenario, call_crashes);
        REAL(&scenario, init_delay_s), REAL(&scenario, call_delay_s);
    } else if (strncmp(line, "device", 6) == 0 && scenario.device_count < MAX_DEVICES) {
        size_t index = scenario.device_count++;
        unsigned resets = scenario.devices[index].resets;
        parse_device(line, &scenario.devices[index]);
        if (scenario.devices[index].resets != resets)
            joules_when_loaded[index] = 0;
    } else if (strncmp(line, "process", 7) == 0 && scenario.process_count < MAX_PROCESSES) {
        struct process *to = &scenario.processes[scenario.process_count++];
        INTEGER(to, device), INTEGER(to, pid), INTEGER(to, lists);
        INTEGER(to, bytes), INTEGER(to, max_bytes), INTEGER(to, start_unix_us);
    }
}

static double joules_at(size_t index, double time_s)
{
    return joules_when_loaded[index] + scenario.devices[index].counter_watts * (time_s - loaded_s);
}

static double gpm_at(size_t index, unsigned id, double time_s)
{
    return gpm_when_loaded[index][id] + scenario.devices[index].gpm[id] * (time_s - loaded_s);
}

struct scenario *scenario_now(void)
{
    const char *path = getenv("RIG_NVML");
    struct stat status;
    if (!path || stat(path, &status) < 0 ||
        (status.st_ino == loaded.st_ino && seconds(status.st_mtim) == seconds(loaded.st_mtim)))
        return &scenario;
    FILE *file = fopen(path, "re");
    if (!file)
        return &scenario;
    /* The power changed when the file was written, however late we notice. */
    double changed_s = now_s(CLOCK_MONOTONIC) - (now_s(CLOCK_REALTIME) - seconds(status.st_mtim));
    for (size_t i = 0; i < MAX_DEVICES; i++)
        joules_when_loaded[i] = loaded.st_ino ? joules_at(i, changed_s) : JOULES_AT_START;
    for (size_t i = 0; i < scenario.device_count * GPM_IDS; i++)
        gpm_when_loaded[i / GPM_IDS][i % GPM_IDS] = gpm_at(i / GPM_IDS, i % GPM_IDS, changed_s);
    loaded = status;
    loaded_s = changed_s;
    scenario.device_count = scenario.process_count = 0;
    for (char line[1024]; fgets(line, sizeof line, file);)
        parse(line);
    fclose(file);
    return &scenario;
}

double scenario_joules(const struct nvml_device *device)
{
    return joules_at((size_t)(device - scenario.devices), now_s(CLOCK_MONOTONIC));
}

double scenario_gpm_sum(const struct nvml_device *device, unsigned id, double time_s)
{
    return gpm_at((size_t)(device - scenario.devices), id, time_s);
}
