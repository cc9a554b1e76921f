/* What a column's name, and a look at its cells, say about whether it holds power. */
#pragma once

#include "channel/catalog.h"
#include "format/table/table.h"

enum power_sign {
    POWER_NEVER,   /* text, or another quantity: gpu_util, cpu_energy_j, power_limit_w */
    POWER_UNKNOWN, /* numbers, with no hint either way */
    POWER_LIKELY,  /* cpu0, wall, value */
    POWER_STATED,  /* cpu0_w, Power */
};

struct power_name {
    enum power_sign sign;
    enum device_kind kind; /* DEVICE_NODE unless it begins with cpu, dram or gpu */
    double unit_w;         /* 1 unless stated */
    bool unit_in_doubt;    /* MW, which may be mW in capitals */
    bool other_unit;       /* joules, percent and the like */
    bool numeric, empty;   /* what most cells are; whether all are missing */
    bool total, rail;      /* cpu_total_w; gpu0_mem_w, which is part of gpu0_w */
    struct words key;      /* what tells its device from others of its kind: "0" in cpu0_pkg_w */
};

void power_name_read(const struct csv_table *table, size_t column, struct power_name *name);

/* In watts, or 0 if the words name no unit of power. */
double power_unit_w(const struct words *words);
