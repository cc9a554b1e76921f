#include "ledger/message.h"

#include <errno.h>

#include "base/array.h"
#include "ledger/stacks.h"

#define REQUIRED .required = true
/* The year 10000: any later time would overflow somebody's arithmetic. */
#define LAST_S UINT64_C(253402300800)

static bool is_time(uint64_t ms)
{
    return ms == LEDGER_UNKNOWN || ms / 1000 < LAST_S;
}

static const char *span_fault(uint64_t start_ms, uint64_t end_ms)
{
    if (!is_time(start_ms) || !is_time(end_ms))
        return "has a time beyond the year 9999";
    return end_ms < start_ms ? "ends before it starts" : NULL;
}

static const char *quarter_fault(uint64_t start_s)
{
    return start_s % LEDGER_QUARTER_S || start_s >= LAST_S ? "does not start on a quarter hour"
                                                           : NULL;
}

#define RECORD struct ledger_usage
static const struct field usage_fields[] = {
    {FIELD("run_ns", AMOUNT, run_ns), REQUIRED},
    {FIELD("energy_uj", ENERGY, energy)},
    {FIELD("gap_ns", AMOUNTS, gap_ns)},
    {FIELD("cpu_ns", NUMBER, cpu_ns)},
    {FIELD("mem_kib_s", NUMBER, mem_kib_s)},
    {FIELD("read", NUMBER, read_bytes)},
    {FIELD("write", NUMBER, write_bytes)},
    {FIELD("wait_ns", NUMBERS, wait_ns)},
    {FIELD("mem_peak", NUMBER, mem_peak_bytes)},
    {FIELD("gpu_mem_peak", NUMBER, gpu_mem_peak_bytes)},
    {0},
};
const struct schema ledger_usage_schema = {sizeof(RECORD), usage_fields};
#undef RECORD

#define RECORD struct ledger_gpu
static const struct field gpu_fields[] = {
    {FIELD("uuid", TEXT, uuid), REQUIRED},
    {FIELD("name", TEXT, name), REQUIRED},
    {FIELD("model", TEXT, model)},
    {FIELD("mem_total", NUMBER, mem_total_bytes)},
    {FIELD("shared", BOOL, shared)},
    {FIELD("held_ns", AMOUNT, held_ns), REQUIRED},
    {FIELD("energy_uj", ENERGY, energy)},
    {FIELD("gap_ns", AMOUNT, gap_ns)},
    {FIELD("watched_ns", NUMBER, watched_ns)},
    {FIELD("busy_ns", NUMBER, busy_ns)},
    {FIELD("mem_busy_ns", NUMBER, mem_busy_ns)},
    {FIELD("throttled_ns", NUMBER, throttled_ns)},
    {FIELD("slowed_ns", NUMBER, slowed_ns)},
    {FIELD("mem_kib_s", NUMBER, mem_kib_s)},
    {FIELD("mem_peak", NUMBER, mem_peak_bytes)},
    {FIELD("temp_max_c", NUMBER, temp_max_c)},
    {0},
};
const struct schema ledger_gpu_schema = {sizeof(RECORD), gpu_fields};
#undef RECORD

#define RECORD struct ledger_step
static const char *step_fault(const void *record)
{
    const RECORD *step = record;
    return span_fault(step->start_ms, step->end_ms);
}

static const struct field step_fields[] = {
    {FIELD("id", TEXT, id), REQUIRED},
    {FIELD("start_ms", NUMBER, start_ms), REQUIRED},
    {FIELD("end_ms", NUMBER, end_ms)},
    {FIELD(NULL, OBJECT, usage), .schema = &ledger_usage_schema},
    {0},
};
const struct schema ledger_step_schema = {sizeof(RECORD), step_fields, step_fault};
#undef RECORD

#define RECORD struct ledger_job_quarter
static const char *job_quarter_fault(const void *record)
{
    return quarter_fault(((const RECORD *)record)->start_s);
}

static const struct field job_quarter_fields[] = {
    {FIELD("start_s", NUMBER, start_s), REQUIRED},
    {FIELD(NULL, OBJECT, usage), .schema = &ledger_usage_schema},
    {FIELD("gpus", LIST, gpus), .schema = &ledger_gpu_schema,
     COUNTED(gpu_count, LEDGER_MAX_DEVICES)},
    {FIELD("steps", LIST, steps), .schema = &ledger_step_schema,
     COUNTED(step_count, LEDGER_MAX_STEPS)},
    {0},
};
const struct schema ledger_job_quarter_schema = {sizeof(RECORD), job_quarter_fields,
                                                 job_quarter_fault};
#undef RECORD

#define RECORD struct ledger_series
static const char *series_fault(const void *record)
{
    const RECORD *series = record;
    if (!series->step_s || LEDGER_QUARTER_S % series->step_s)
        return "needs a step that divides a quarter hour";
    return series->start_s % series->step_s || series->start_s >= LAST_S
               ? "does not start on a multiple of its step"
               : NULL;
}

static const struct field series_fields[] = {
    {FIELD("of", CHOICE, quantity), REQUIRED, .names = ledger_quantity_names,
     .name_count = QUANTITY_COUNT},
    {FIELD("device", TEXT, device)},
    {FIELD("start_s", NUMBER, start_s), REQUIRED},
    {FIELD("step_s", NUMBER, step_s), REQUIRED},
    {FIELD("values", VALUES, values), REQUIRED, COUNTED(value_count, LEDGER_MAX_VALUES)},
    {0},
};
static const struct schema series_schema = {sizeof(RECORD), series_fields, series_fault};
#undef RECORD

#define RECORD struct ledger_job
static const char *job_fault(const void *record)
{
    const RECORD *job = record;
    return span_fault(job->start_ms, job->end_ms);
}

static const struct field job_fields[] = {
    {FIELD("id", TEXT, id), REQUIRED},
    {FIELD("start_ms", NUMBER, start_ms), REQUIRED},
    {FIELD("end_ms", NUMBER, end_ms)},
    {FIELD("restart", NUMBER, restart)},
    {FIELD("uid", NUMBER, uid)},
    {FIELD("user", TEXT, user)},
    {FIELD("account", TEXT, account)},
    {FIELD("partition", TEXT, partition)},
    {FIELD("cluster", TEXT, cluster)},
    {FIELD("name", TEXT, name)},
    {FIELD("verified", BOOL, verified)},
    {FIELD("partial", BOOL, partial)},
    {FIELD("cpus", NUMBER, cpus)},
    {FIELD("mem", NUMBER, mem_bytes)},
    {FIELD("quarters", LIST, quarters), .schema = &ledger_job_quarter_schema,
     COUNTED(quarter_count, LEDGER_MAX_QUARTERS)},
    {FIELD("curves", LIST, curves), .schema = &series_schema,
     COUNTED(curve_count, LEDGER_MAX_CURVES)},
    {FIELD(NULL, OBJECT, profiling), .schema = &ledger_profiling_schema},
    {FIELD("profile_curves", LIST, profile_curves), .schema = &series_schema,
     COUNTED(profile_curve_count, LEDGER_MAX_CURVES)},
    {FIELD("stacks", LIST, stacks), .schema = &ledger_stacks_schema, COUNTED(stacks_count, 1)},
    {0},
};
const struct schema ledger_job_schema = {sizeof(RECORD), job_fields, job_fault};
#undef RECORD

#define RECORD struct ledger_nic
static const struct field nic_fields[] = {
    {FIELD("name", TEXT, name), REQUIRED},
    {FIELD("tx", NUMBER, tx_bytes)},
    {FIELD("rx", NUMBER, rx_bytes)},
    {0},
};
static const struct schema nic_schema = {sizeof(RECORD), nic_fields};
#undef RECORD

#define RECORD struct ledger_books
static const char *books_fault(const void *record)
{
    const RECORD *books = record;
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        if (books->jobs_uj[i] + books->idle_uj[i] + books->system_uj[i] != books->meter[i].uj)
            return "does not balance: jobs + idle + system must equal the meter";
    }
    return quarter_fault(books->start_s);
}

static const struct field books_fields[] = {
    {FIELD("start_s", NUMBER, start_s), REQUIRED},
    {FIELD("run_ns", AMOUNT, run_ns), REQUIRED},
    {FIELD("meter_uj", ENERGY, meter)},
    {FIELD("gap_ns", AMOUNTS, gap_ns)},
    {FIELD("jobs_uj", AMOUNTS, jobs_uj), REQUIRED},
    {FIELD("idle_uj", AMOUNTS, idle_uj), REQUIRED},
    {FIELD("system_uj", AMOUNTS, system_uj), REQUIRED},
    {FIELD("cpu_ns", NUMBER, cpu_ns)},
    {FIELD("nics", LIST, nics), .schema = &nic_schema, COUNTED(nic_count, LEDGER_MAX_DEVICES)},
    {0},
};
const struct schema ledger_books_schema = {sizeof(RECORD), books_fields, books_fault};
#undef RECORD

#define RECORD struct ledger_sensor
static const struct field sensor_fields[] = {
    {FIELD("name", TEXT, name), REQUIRED},
    {FIELD("state", CHOICE, state), REQUIRED, .names = source_state_names,
     .name_count = ARRAY_LENGTH(source_state_names)},
    {FIELD("reason", TEXT, reason)},
    {0},
};
static const struct schema sensor_schema = {sizeof(RECORD), sensor_fields};
#undef RECORD

#define RECORD struct ledger_message
static const char *message_fault(const void *record)
{
    const RECORD *message = record;
    return message->version != LEDGER_VERSION ? "is of another version"
                                              : span_fault(0, message->time_ms);
}

static const struct field message_fields[] = {
    {FIELD("version", NUMBER, version), REQUIRED},
    {FIELD("cluster", TEXT, cluster)},
    {FIELD("node", TEXT, node), REQUIRED},
    {FIELD("epoch", NUMBER, epoch), REQUIRED},
    {FIELD("sequence", NUMBER, sequence), REQUIRED},
    {FIELD("time_ms", NUMBER, time_ms), REQUIRED},
    {FIELD("push_period_ms", NUMBER, push_period_ms)},
    {FIELD("cpus", NUMBER, cpus)},
    {FIELD("mem", NUMBER, mem_bytes)},
    {FIELD("gpus", NUMBER, gpus)},
    {FIELD("books", LIST, books), .schema = &ledger_books_schema,
     COUNTED(books_count, LEDGER_MAX_QUARTERS)},
    {FIELD("jobs", LIST, jobs), .schema = &ledger_job_schema, COUNTED(job_count, LEDGER_MAX_JOBS)},
    {FIELD("sensors", LIST, sensors), .schema = &sensor_schema,
     COUNTED(sensor_count, LEDGER_MAX_DEVICES)},
    {FIELD("curves", LIST, curves), .schema = &series_schema,
     COUNTED(curve_count, LEDGER_MAX_CURVES)},
    {0},
};
const struct schema ledger_message_schema = {sizeof(RECORD), message_fields, message_fault};
#undef RECORD

int ledger_read(const char *text, size_t length, struct ledger_message *message, struct error *err)
{
    if (length > LEDGER_MAX_BYTES)
        return error_set(err, -E2BIG, "the message has %zu bytes; the limit is %u", length,
                         LEDGER_MAX_BYTES);
    int rc = schema_read_text(&ledger_message_schema, text, length, message, err);
    /* It is read first, so it is known whatever else a later version has changed. */
    if (rc == -EINVAL && message->version > LEDGER_VERSION && message->version <= LEDGER_MAX_NUMBER)
        return error_set(err, -EPROTONOSUPPORT, "the message is of version %llu; %d is known here",
                         (unsigned long long)message->version, LEDGER_VERSION);
    return rc;
}

void ledger_clear(struct ledger_message *message)
{
    schema_clear(&ledger_message_schema, message);
}
