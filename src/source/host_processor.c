#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "source/cpu_list.h"
#include "source/host.h"
#include "source/proc_file.h"

/* Cloud Carbon Footprint's average for a fully loaded virtual CPU. */
#define DEFAULT_W_PER_CPU 3.5

/* The makers' thermal design power for processors common in clusters. */
static const struct rating {
    char model[16];
    short watts, cores;
} ratings[] = {
    {"EPYC 7302", 155, 16},      {"EPYC 7313", 155, 16},     {"EPYC 7352", 155, 24},
    {"EPYC 7402", 180, 24},      {"EPYC 7413", 180, 24},     {"EPYC 7452", 155, 32},
    {"EPYC 7502", 180, 32},      {"EPYC 7513", 200, 32},     {"EPYC 7542", 225, 32},
    {"EPYC 7543", 225, 32},      {"EPYC 7643", 225, 48},     {"EPYC 7702", 200, 64},
    {"EPYC 7713", 225, 64},      {"EPYC 7742", 225, 64},     {"EPYC 7763", 280, 64},
    {"EPYC 7H12", 280, 64},      {"EPYC 9124", 200, 16},     {"EPYC 9254", 200, 24},
    {"EPYC 9334", 210, 32},      {"EPYC 9354", 280, 32},     {"EPYC 9454", 290, 48},
    {"EPYC 9534", 280, 64},      {"EPYC 9554", 360, 64},     {"EPYC 9634", 290, 84},
    {"EPYC 9654", 360, 96},      {"EPYC 9655", 400, 96},     {"EPYC 9754", 360, 128},
    {"EPYC 9755", 500, 128},     {"E5-2630 v3", 85, 8},      {"E5-2630 v4", 85, 10},
    {"E5-2650 v3", 105, 10},     {"E5-2650 v4", 105, 12},    {"E5-2680 v3", 120, 12},
    {"E5-2680 v4", 120, 14},     {"E5-2690 v3", 135, 12},    {"E5-2690 v4", 135, 14},
    {"E5-2698 v4", 135, 20},     {"Silver 4110", 85, 8},     {"Silver 4114", 85, 10},
    {"Silver 4210", 85, 10},     {"Silver 4214", 85, 12},    {"Silver 4216", 100, 16},
    {"Silver 4314", 135, 16},    {"Gold 5118", 105, 12},     {"Gold 5218", 125, 16},
    {"Gold 6126", 125, 12},      {"Gold 6130", 125, 16},     {"Gold 6132", 140, 14},
    {"Gold 6140", 140, 18},      {"Gold 6148", 150, 20},     {"Gold 6226R", 150, 16},
    {"Gold 6230", 125, 20},      {"Gold 6240", 150, 18},     {"Gold 6248", 150, 20},
    {"Gold 6248R", 205, 24},     {"Gold 6252", 150, 24},     {"Gold 6326", 185, 16},
    {"Gold 6330", 205, 28},      {"Gold 6338", 205, 32},     {"Gold 6342", 230, 24},
    {"Gold 6348", 235, 28},      {"Gold 6430", 270, 32},     {"Gold 6448Y", 225, 32},
    {"Platinum 8160", 150, 24},  {"Platinum 8168", 205, 24}, {"Platinum 8260", 165, 24},
    {"Platinum 8268", 205, 24},  {"Platinum 8280", 205, 28}, {"Platinum 8358", 250, 32},
    {"Platinum 8360Y", 250, 36}, {"Platinum 8368", 270, 38}, {"Platinum 8380", 270, 40},
    {"Platinum 8468", 350, 48},  {"Platinum 8470", 350, 52}, {"Platinum 8480+", 350, 56},
    {"Platinum 8592+", 350, 64},
};

static unsigned count_cpus(const struct sysroot *root)
{
    unsigned count = 0;
    struct proc_file stat;
    if (proc_file_open(&stat, root, "stat", NULL) == 0) {
        for (const char *line = proc_file_read(&stat); text_after(line, "cpu");
             line = proc_file_next_line(line))
            count += isdigit((unsigned char)line[3]) != 0;
    }
    proc_file_close(&stat);
    char online[1024];
    if (!count &&
        sysroot_read_text(root, online, sizeof online, "/sys/devices/system/cpu/online") == 0)
        count = cpu_list_count(online);
    return count ? count : (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
}

static const char *value_of(const char *cpuinfo, const char *label)
{
    const char *at = strstr(cpuinfo, label);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : "";
}

static double threads_per_core(const char *cpuinfo)
{
    /* A guest's CPUs are the host's hardware threads, whatever it is told. */
    if (strstr(cpuinfo, " hypervisor"))
        return 2;
    const char *threads_text = value_of(cpuinfo, "siblings");
    const char *cores_text = value_of(cpuinfo, "cpu cores");
    uint64_t threads, cores;
    if (text_scan_u64(&threads_text, &threads) && text_scan_u64(&cores_text, &cores) && threads &&
        cores)
        return (double)threads / (double)cores;
    return 1;
}

/* Powercap shows the rating to everyone, even where only root may read the energy. */
static double rating_from_powercap(const struct sysroot *root)
{
    struct text_list zones;
    sysroot_list(root, &zones, "intel-rapl:", "/sys/class/powercap");
    double watts = 0;
    for (size_t i = 0; i < zones.count; i++) {
        char name[32];
        uint64_t rated_uw;
        sysroot_read_text(root, name, sizeof name, "/sys/class/powercap/%s/name", zones.items[i]);
        if (text_after(name, "package") &&
            sysroot_read_u64(root, &rated_uw, "/sys/class/powercap/%s/constraint_0_max_power_uw",
                             zones.items[i]) == 0 &&
            rated_uw <= 2000000000)
            watts += (double)rated_uw / 1e6;
    }
    text_list_clear(&zones);
    return watts;
}

static double rating_per_core(const char *model)
{
    for (const struct rating *rating = ratings; rating < ratings + ARRAY_LENGTH(ratings);
         rating++) {
        const char *at = strcasestr(model, rating->model);
        if (at && !isalnum((unsigned char)at[strlen(rating->model)]))
            return (double)rating->watts / rating->cores;
    }
    return 0;
}

void host_find_processor(const struct sysroot *root, struct host_info *host)
{
    /* The first CPU's entry is enough, and the kernel then makes no others. */
    char cpuinfo[1024], model[sizeof host->cpu_model] = "";
    sysroot_read_text(root, cpuinfo, sizeof cpuinfo, "/proc/cpuinfo");
    const char *name = value_of(cpuinfo, "model name");
    size_t length = strcspn(name, "\n");
    memcpy(model, name, length < sizeof model ? length : sizeof model - 1);
    TEXT_COPY(host->cpu_model, text_trim(model));
    host->cpu_count = count_cpus(root);
    const char *siblings = value_of(cpuinfo, "siblings");
    uint64_t cpus_per_socket;
    if (text_scan_u64(&siblings, &cpus_per_socket) && cpus_per_socket)
        host->socket_count = (unsigned)(host->cpu_count / cpus_per_socket);

    const char *origin = "from powercap";
    host->cpu_rated_w = rating_from_powercap(root);
    if (host->cpu_rated_w <= 0) {
        origin = "by processor model";
        host->cpu_rated_w = rating_per_core(model) * host->cpu_count / threads_per_core(cpuinfo);
    }
    if (host->cpu_rated_w <= 0) {
        origin = "assumed";
        host->cpu_rated_w = DEFAULT_W_PER_CPU * host->cpu_count;
    }
    TEXT_COPY(host->cpu_rated_origin, origin);
}
