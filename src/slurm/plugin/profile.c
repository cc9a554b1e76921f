/*
 * The Energy table of Slurm's profile, with columns for each GPU. The two calls are in no public
 * header, but every energy plugin uses them, and they are the same from 22.05 to 26.05.
 */
#include <stdio.h>
#include <string.h>

#include "plugin.h"

#define NO_PARENT (-1)
#define PER_GPU 4
#define MOST_COLUMNS (1 + PER_GPU * MOST_GPUS)

struct column {
    char *name;
    enum {
        COLUMN_END,
        COLUMN_WHOLE,
        COLUMN_REAL
    } type;
};

int acct_gather_profile_g_create_dataset(const char *name, int64_t parent, struct column *columns)
    __attribute__((weak));
int acct_gather_profile_g_add_sample_data(int table, void *row, time_t time) __attribute__((weak));

static struct {
    bool was_tried;
    int table;
    size_t gpu_count;
    enum teller teller;
    struct gpu_reading before[MOST_GPUS];
} profile;

/* GPUs are numbered within the step, as its runtime does, so all nodes have the same columns. */
static int create_table(size_t gpu_count)
{
    static const char *const titles[PER_GPU] = {"Power", "Utilization", "MemoryMiB", "Temperature"};
    static char names[MOST_COLUMNS][24];
    struct column columns[MOST_COLUMNS + 1] = {{"Power", COLUMN_WHOLE}};
    for (size_t i = 0; i < PER_GPU * gpu_count; i++) {
        snprintf(names[i], sizeof names[i], "GPU%zu%s", i / PER_GPU, titles[i % PER_GPU]);
        columns[1 + i] = (struct column){names[i], COLUMN_REAL};
    }
    return acct_gather_profile_g_create_dataset("Energy", NO_PARENT, columns);
}

static void fill(const struct gpu_reading *now, const struct gpu_reading *before, double *cells)
{
    cells[0] = (now->energy_uj - before->energy_uj) * 1e3 / (now->held_ns - before->held_ns);
    cells[1] = (now->busy_ns - before->busy_ns) * 100 / (now->watched_ns - before->watched_ns);
    cells[2] = now->mem_bytes / (1 << 20);
    cells[3] = now->temperature_c;
}

void profile_add(const struct account *account, double watts)
{
    if (!acct_gather_profile_g_create_dataset || !acct_gather_profile_g_add_sample_data ||
        isnan(watts))
        return;
    if (!profile.was_tried) {
        profile.was_tried = true;
        profile.table = create_table(profile.gpu_count = account->gpu_count);
    }
    /* Another teller's totals, or those of an agent that began anew, count from its own start. */
    if (account->teller != profile.teller || account->gpus[0].held_ns < profile.before[0].held_ns)
        memset(profile.before, 0, sizeof profile.before);
    /* A row for no new reading would repeat the last. */
    if (profile.table < 0 ||
        (profile.gpu_count && account->gpus[0].held_ns == profile.before[0].held_ns))
        return;
    struct {
        uint64_t watts;
        double cells[MOST_COLUMNS];
    } row = {(uint64_t)(watts + 0.5)};
    for (size_t i = 0; i < PER_GPU * profile.gpu_count; i++)
        row.cells[i] = NAN;
    for (size_t i = 0; i < profile.gpu_count && i < account->gpu_count; i++)
        fill(&account->gpus[i], &profile.before[i], row.cells + PER_GPU * i);
    memcpy(profile.before, account->gpus, sizeof profile.before);
    profile.teller = account->teller;
    acct_gather_profile_g_add_sample_data(profile.table, &row, time(NULL));
}
