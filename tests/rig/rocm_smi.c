/* A stand-in ROCm SMI. $RIG_ROCM_SMI lists its devices as "BUS:WATTS BUS:WATTS ...". */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum {
    SUCCESS = 0,
    INVALID_ARGS = 1,
    NOT_SUPPORTED = 2,
    INIT_ERROR = 8
};

static bool find(uint32_t index, uint64_t *bus, double *watts)
{
    char *cursor = getenv("RIG_ROCM_SMI");
    while (cursor && *cursor) {
        *bus = strtoull(cursor, &cursor, 10);
        if (*cursor != ':')
            break;
        *watts = strtod(cursor + 1, &cursor);
        if (index-- == 0)
            return true;
    }
    return false;
}

unsigned rsmi_init(uint64_t flags)
{
    return getenv("RIG_ROCM_SMI") && !flags ? SUCCESS : INIT_ERROR;
}

unsigned rsmi_shut_down(void)
{
    return SUCCESS;
}

unsigned rsmi_num_monitor_devices(uint32_t *count)
{
    uint64_t bus;
    double watts;
    for (*count = 0; find(*count, &bus, &watts);)
        ++*count;
    return SUCCESS;
}

unsigned rsmi_dev_pci_id_get(uint32_t index, uint64_t *id)
{
    double watts;
    if (!find(index, id, &watts))
        return INVALID_ARGS;
    *id <<= 8;
    return SUCCESS;
}

/* As in the real library, the count is in the kernel's 2^-16 J and the resolution is rounded. */
unsigned rsmi_dev_energy_count_get(uint32_t index, uint64_t *count, float *resolution, uint64_t *ns)
{
    uint64_t bus;
    double watts;
    if (!find(index, &bus, &watts))
        return INVALID_ARGS;
    if (watts <= 0)
        return NOT_SUPPORTED;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    *count = (uint64_t)(watts * (double)*ns / 1e9 * 65536);
    *resolution = 15.3F;
    return SUCCESS;
}
