/*
 * acct_gather_interconnect/jobwatt: gres/gpumem and gres/gpuutil for Slurm 22.05, which has no
 * other way in for them. From 23.02 on, Slurm's own GPU plugins fill the same places.
 */
#include <slurm/slurmdb.h>

#include "plugin.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* they are in no public header */

EXPORT const char plugin_name[] = "jobwatt's GPU memory and utilisation";
EXPORT const char plugin_type[] = "acct_gather_interconnect/jobwatt";
EXPORT const uint32_t plugin_version = SLURM_VERSION_NUMBER;

/* These two are private, and so only for the one series. */
struct tres_usage {
    uint64_t reads, writes, size_read, size_written;
};

int assoc_mgr_find_tres_pos(slurmdb_tres_rec_t *tres, bool is_locked);

static void put(struct tres_usage *usage, char *name, double value)
{
    int place = assoc_mgr_find_tres_pos(&(slurmdb_tres_rec_t){.type = "gres", .name = name}, false);
    if (place >= 0 && value >= 0)
        usage[place].size_read = (uint64_t)(value + 0.5);
}

EXPORT int acct_gather_interconnect_p_get_data(struct tres_usage *usage)
{
    double mem_peak_bytes, util_pct;
    if (usage && jobwatt_gpu_tres(&mem_peak_bytes, &util_pct)) {
        put(usage, "gpumem", mem_peak_bytes);
        put(usage, "gpuutil", util_pct);
    }
    return SLURM_SUCCESS;
}

/* Without this, Slurm would find the energy plugin's, through the link to that file. */
EXPORT int fini(void)
{
    return SLURM_SUCCESS;
}

EXPORT int acct_gather_interconnect_p_node_update(void)
{
    return SLURM_SUCCESS;
}

EXPORT void acct_gather_interconnect_p_conf_options(void *options, const int *count)
{
    (void)options;
    (void)count;
}

EXPORT void acct_gather_interconnect_p_conf_set(void *table)
{
    (void)table;
}

EXPORT void acct_gather_interconnect_p_conf_values(void *list)
{
    (void)list;
}
