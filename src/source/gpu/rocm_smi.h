/* ROCm SMI, for cards whose gpu_metrics we cannot read. A test holds it against AMD's header. */
#pragma once

#include "channel/channel.h"

/* Each gives 0 on success. */
struct rocm_smi_calls {
    unsigned (*init)(uint64_t);
    unsigned (*shut_down)(void);
    unsigned (*count)(uint32_t *);
    unsigned (*pci_id)(uint32_t, uint64_t *);
    unsigned (*energy)(uint32_t, uint64_t *, float *, uint64_t *);
    unsigned (*average_power_uw)(uint32_t, uint32_t, uint64_t *);
};

/* Starts zeroed. */
struct rocm_smi {
    bool tried, started;
    struct rocm_smi_calls calls;
    uint32_t count; /* of its devices */
};

/*
 * Finds the library's index for the card at a PCI address, loading the library on first use.
 * Where either side has no addresses, the card's place among the node's cards must do.
 */
bool rocm_smi_find(struct rocm_smi *smi, const char *pci, size_t place, size_t card_count,
                   uint32_t *index);

/* In the kernel's units, 2^-16 J. */
struct reading rocm_smi_energy(const struct rocm_smi *smi, uint32_t index);
struct reading rocm_smi_power_uw(const struct rocm_smi *smi, uint32_t index);

void rocm_smi_unload(struct rocm_smi *smi);
