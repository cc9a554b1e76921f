#include "source/gpu/rocm_smi.h"

#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/library.h"
#include "source/gpu/amd_table.h"

#define AT(call) offsetof(struct rocm_smi_calls, call)

static const struct symbol symbols[] = {
    {AT(init), {"rsmi_init"}},
    {AT(shut_down), {"rsmi_shut_down"}},
    {AT(count), {"rsmi_num_monitor_devices"}},
    {AT(pci_id), {"rsmi_dev_pci_id_get"}},
    {AT(energy), {"rsmi_dev_energy_count_get"}},
    {AT(average_power_uw), {"rsmi_dev_power_ave_get"}},
};

static void load(struct rocm_smi *smi)
{
    /* The number differs between releases and distributions. */
    static const char *const sonames[] = {
        "librocm_smi64.so.1", "librocm_smi64.so.7", "librocm_smi64.so.6",
        "librocm_smi64.so.5", "librocm_smi64.so",   "/opt/rocm/lib/librocm_smi64.so",
    };
    for (size_t i = 0; !smi->started && i < ARRAY_LENGTH(sonames); i++) {
        if (!library_load(sonames[i], symbols, ARRAY_LENGTH(symbols), &smi->calls) ||
            !smi->calls.init || !smi->calls.count || smi->calls.init(0) != 0)
            continue;
        smi->started = true;
        /* An old library may not know the card, where a newer one beside it does. */
        if (smi->calls.count(&smi->count) != 0 || !smi->count)
            rocm_smi_unload(smi);
    }
    smi->tried = true;
}

bool rocm_smi_find(struct rocm_smi *smi, const char *pci, size_t place, size_t card_count,
                   uint32_t *index)
{
    if (!smi->tried)
        load(smi);
    if (!smi->started)
        return false;
    *index = (uint32_t)place;
    if (!pci[0] || !smi->calls.pci_id)
        return smi->count == card_count;
    for (*index = 0; *index < smi->count; ++*index) {
        uint64_t id = 0;
        char address[32];
        if (smi->calls.pci_id(*index, &id) != 0)
            continue;
        snprintf(address, sizeof address, "%04x:%02x:%02x.%x", (unsigned)(id >> 32),
                 (unsigned)(id >> 8 & 0xFF), (unsigned)(id >> 3 & 0x1F), (unsigned)(id & 7));
        if (strcmp(address, pci) == 0)
            return true;
    }
    return false;
}

struct reading rocm_smi_energy(const struct rocm_smi *smi, uint32_t index)
{
    uint64_t count = 0, time_ns = 0;
    float unit_uj = 0;
    if (!smi->calls.energy || smi->calls.energy(index, &count, &unit_uj, &time_ns) != 0 ||
        count == UINT64_MAX || !(unit_uj > 0))
        return (struct reading){0};
    /* The library rounds the kernel's 15.259 uJ to 15.3, which would add 0.27%. */
    if (unit_uj < 15.2F || unit_uj > 15.4F)
        count = (uint64_t)((double)count * unit_uj * AMD_ENERGY_UNITS_PER_J / 1e6);
    return (struct reading){.raw = count, .valid = true};
}

struct reading rocm_smi_power_uw(const struct rocm_smi *smi, uint32_t index)
{
    struct reading power = {0};
    power.valid =
        smi->calls.average_power_uw && smi->calls.average_power_uw(index, 0, &power.raw) == 0;
    return power;
}

void rocm_smi_unload(struct rocm_smi *smi)
{
    if (smi->started && smi->calls.shut_down)
        smi->calls.shut_down();
    *smi = (struct rocm_smi){0};
}
