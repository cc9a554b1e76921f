/* What the profilers found, as a part of a job's record. */
#include "ledger/message.h"

#define RECORD struct profiler_status
static const struct field status_fields[] = {
    {FIELD("name", CHOICE, profiler), .required = true, .names = profiler_names,
     .name_count = PROFILER_COUNT},
    {FIELD("state", CHOICE, state), .required = true, .names = profiler_state_names,
     .name_count = PROFILER_STATES},
    {FIELD("reason", TEXT, reason)},
    {0},
};
static const struct schema status_schema = {sizeof(RECORD), status_fields};
#undef RECORD

#define RECORD struct prof_row
static const char *row_fault(const void *record)
{
    const RECORD *row = record;
    if (row->seconds < 0 || row->seconds > 1e9)
        return "has an impossible number of seconds";
    return (row->subject >= PROF_OF_MOUNT) != (row->name[0] != '\0')
               ? "must have a name exactly if it is of a GPU or a mount"
               : NULL;
}

static const struct field row_fields[] = {
    {FIELD("of", CHOICE, subject), .required = true, .names = prof_subject_names,
     .name_count = PROF_SUBJECTS},
    {FIELD("name", TEXT, name)},
    {FIELD("label", TEXT, label)},
    {FIELD("seconds", REAL, seconds)},
    {FIELD("counts", COUNTS, counts), .names = prof_count_names, .name_count = PROF_COUNTS},
    {0},
};
static const struct schema row_schema = {sizeof(RECORD), row_fields, row_fault};
#undef RECORD

#define RECORD struct profiling
static const struct field profiling_fields[] = {
    {FIELD("profilers", LIST, statuses), .schema = &status_schema,
     COUNTED(status_count, PROFILER_COUNT)},
    {FIELD("profiles", LIST, rows), .schema = &row_schema, COUNTED(row_count, PROFILING_MAX_ROWS)},
    {0},
};
const struct schema ledger_profiling_schema = {sizeof(RECORD), profiling_fields};
#undef RECORD
