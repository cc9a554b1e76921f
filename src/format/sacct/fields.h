/* sacct's columns, and what their cells can hold. */
#pragma once

#include "format/sacct/sacct.h"

/* clang-format off */
enum sacct_field {
    FIELD_JOB_ID, FIELD_JOB_ID_RAW, FIELD_NAME, FIELD_CLUSTER, FIELD_USER, FIELD_GROUP,
    FIELD_ACCOUNT, FIELD_PARTITION, FIELD_QOS, FIELD_STATE, FIELD_EXIT_CODE, FIELD_NODE_LIST,
    FIELD_FOLDER, FIELD_RESTARTS, FIELD_UID, FIELD_GID, FIELD_SUBMIT, FIELD_START, FIELD_END,
    FIELD_ELAPSED, FIELD_ELAPSED_RAW, FIELD_TOTAL_CPU, FIELD_NODES, FIELD_CPUS, FIELD_REQ_CPUS,
    FIELD_TASKS, FIELD_REQ_MEM, FIELD_MAX_RSS, FIELD_ENERGY, FIELD_ENERGY_RAW, FIELD_ALLOCATED,
    FIELD_REQUESTED, FIELD_ALLOCATED_GRES, FIELD_IN_MAX, FIELD_IN_TOTAL, FIELD_OUT_TOTAL,
    /* Not used, but their form helps to tell where a name ends. */
    FIELD_OTHER_TIME, FIELD_OTHER_TRES, FIELD_OTHER_TEXT, FIELD_OTHER,
    FIELD_COUNT
};
/* clang-format on */

/* Case does not matter, nor does a width such as %20. */
enum sacct_field sacct_field_find(const char *name);

/* Whether a cell can hold the delimiter or a line end, which sacct does not escape. */
bool sacct_field_stretches(enum sacct_field field);
bool sacct_field_is_text(enum sacct_field field);
bool sacct_field_accepts(enum sacct_field field, const char *text);
/* Whether sacct itself would write an accepted text so. Doubts about a row are settled by that. */
bool sacct_field_is_usual(enum sacct_field field, const char *text);

/* Each is false for what is malformed, and gives SACCT_UNKNOWN for None, Unknown and the like. */
bool sacct_scan_count(const char *text, int64_t *value);
bool sacct_scan_duration(const char *text, int64_t *ms);
/* 62.50G with a base of 1024, 8.89K with one of 1000; a bare number counts in bare units. */
bool sacct_scan_amount(const char *text, double base, double bare, int64_t *value);

/* The moments that a time can mean: two in the hour that clocks repeat. -1 if it is malformed. */
int sacct_scan_time(const char *text, int64_t moments_s[2]);

/* From a list such as cpu=4,mem=62.50G,gres/gpu:a100=2. Typed kinds are added up if need be. */
int64_t sacct_tres(const char *list, const char *name, double base, double bare);
