#include "client/fields.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "analysis/footprint.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/timeparse.h"
#include "base/units.h"
#include "format/json_value.h"

#define JOB (FOR_JOBS | FOR_TOP)
#define PRICED (JOB | FOR_USAGE)
#define USED (PRICED | OF_HOSTS | OF_STEPS)
#define PEAKED (JOB | OF_HOSTS | OF_STEPS)
#define WASTE (FOR_WASTE | OF_WASTEFUL_JOBS)
#define WIDEST_NAME 20

static const struct field fields[] = {
    {"id jobid", "Job", "id", KIND_TEXT, JOB | OF_WASTEFUL_JOBS},
    {"rawid jobidraw", "Raw id", "raw_id", KIND_TEXT, JOB},
    {"attempt", "Attempt", "attempt", KIND_COUNT, JOB | OF_WASTEFUL_JOBS},
    {"restarts", "Restarts", "restart", KIND_COUNT, JOB},
    {"step", "Step", "id", KIND_TEXT, OF_STEPS},
    {"node", "Node", "name", KIND_TEXT, FOR_AUDIT | OF_HOSTS},
    {"node", "Node", "host", KIND_TEXT, OF_GPUS},
    {"gpu", "GPU", "name", KIND_TEXT, OF_GPUS},
    {"name jobname", "Name", "name", KIND_NAME, JOB | OF_STEPS | OF_WASTEFUL_JOBS},
    {"user", "User", "user", KIND_TEXT, PRICED | WASTE},
    {"group", "Group", "group", KIND_TEXT, JOB},
    {"account", "Account", "account", KIND_TEXT, PRICED | WASTE},
    {"partition", "Partition", "partition", KIND_TEXT, PRICED | WASTE},
    {"cluster", "Cluster", "cluster", KIND_TEXT, PRICED | FOR_AUDIT | WASTE},
    {"qos", "QOS", "qos", KIND_TEXT, JOB},
    {"state", "State", "state", KIND_TEXT, JOB | OF_STEPS | OF_WASTEFUL_JOBS},
    {"exitcode", "Exit", "exit_code", KIND_TEXT, JOB},
    {"submit createdat", "Submitted", "submit", KIND_TIME, JOB},
    {"start startedat", "Start", "start", KIND_TIME, JOB},
    {"end endedat", "End", "end", KIND_TIME, JOB | OF_WASTEFUL_JOBS},
    {"from", "From", "from", KIND_TIME, FOR_USAGE},
    {"to", "To", "to", KIND_TIME, FOR_USAGE},
    {"jobs", "Jobs", "jobs", KIND_COUNT, FOR_USAGE | FOR_WASTE},
    {"elapsed runtime", "Elapsed", "runtime_s", KIND_DURATION, PEAKED | FOR_AUDIT},
    {"nodelist", "Nodes", "node_list", KIND_TEXT, JOB},
    {"nodes nnodes allocnodes", "Nodes", "nodes", KIND_COUNT, JOB},
    {"cpus ncpus alloccpus", "CPUs", "cpus", KIND_COUNT, JOB},
    {"gpus", "GPUs", "gpus", KIND_COUNT, JOB},
    {"mem reqmem", "Memory", "mem_bytes", KIND_BYTES, JOB},
    {"energy consumedenergy", "Energy", "energy_j.total", KIND_ENERGY, USED, "total_basis"},
    {"energy", "Energy", "energy_j", KIND_ENERGY, OF_GPUS, "basis"},
    {"kwh", "kWh", "energy_j.total", KIND_KWH, USED, "total_basis"},
    {"cpuenergy", "CPU energy", "energy_j.cpu", KIND_ENERGY, USED, "basis.cpu"},
    {"dramenergy", "DRAM energy", "energy_j.dram", KIND_ENERGY, USED, "basis.dram"},
    {"gpuenergy", "GPU energy", "energy_j.gpu", KIND_ENERGY, USED, "basis.gpu"},
    {"otherenergy", "Other energy", "energy_j.other", KIND_ENERGY, USED, "basis.other"},
    {"hostenergy", "Host energy", "host_energy_j", KIND_ENERGY, USED, "total_basis"},
    {"facility", "Facility", "facility_energy_j", KIND_ENERGY, PRICED, "total_basis"},
    {"power", "Power", "power_w", KIND_POWER, JOB, "total_basis"},
    {"power", "Power", "power_w", KIND_POWER, OF_GPUS, "basis"},
    {"co2e emissions", "CO2e", "co2e_g", KIND_MASS, PRICED, "total_basis"},
    {"hostemissions", "Host CO2e", "host_co2e_g", KIND_MASS, PRICED, "total_basis"},
    {"gpuemissions", "GPU CO2e", "gpu_co2e_g", KIND_MASS, PRICED, "basis.gpu"},
    {"provider", "Provider", "provider", KIND_TEXT, PRICED},
    {"cost", "Cost", "cost", KIND_MONEY, PRICED, "total_basis"},
    {"currency", "Currency", "currency", KIND_TEXT, PRICED},
    {"basis", "Basis", "total_basis", KIND_TEXT, USED},
    {"coverage", "Coverage", "coverage", KIND_FRACTION, USED | FOR_AUDIT},
    {"source", "Source", "source", KIND_TEXT, JOB},
    {"nodehours", "Node-h", "node_s", KIND_HOURS, PRICED},
    {"cpuhours cputime", "CPU-h", "allocated_cpu_s", KIND_HOURS, PRICED},
    {"gpuhours", "GPU-h", "allocated_gpu_s", KIND_HOURS, PRICED},
    {"totalcpu", "CPU time", "cpu_s", KIND_DURATION, USED},
    {"cpuutil cpuusage", "CPU", "cpu_util_pct", KIND_PERCENT, USED},
    {"memutil cpumemoryusage", "Mem", "mem_used_pct", KIND_PERCENT, USED},
    {"gpuutil gpuusage", "GPU", "gpu_util_pct", KIND_PERCENT, USED},
    {"gpumemutil gpumemoryusage", "GPU mem", "gpu_mem_used_pct", KIND_PERCENT, USED},
    {"util", "Util", "util_pct", KIND_PERCENT, OF_GPUS},
    {"mempeak maxrss", "Peak mem", "mem_peak_bytes", KIND_BYTES, PEAKED | OF_GPUS},
    {"gpumempeak", "Peak GPU mem", "gpu_mem_peak_bytes", KIND_BYTES, PEAKED},
    {"memtotal", "Of", "mem_total_bytes", KIND_BYTES, OF_GPUS},
    {"temp", "Peak temp", "temp_max_c", KIND_CELSIUS, OF_GPUS},
    {"read", "Read", "read_bytes", KIND_BYTES, USED},
    {"write", "Written", "write_bytes", KIND_BYTES, USED},
    {"powernow", "Power", "recent.power_w", KIND_POWER, FOR_TOP, "total_basis"},
    {"cpunow", "CPU", "recent.cpu_util_pct", KIND_PERCENT, FOR_TOP},
    {"gpunow", "GPU", "recent.gpu_util_pct", KIND_PERCENT, FOR_TOP},
    {"memnow", "Memory", "recent.mem_bytes", KIND_BYTES, FOR_TOP},
    {"gpumemnow", "GPU mem", "recent.gpu_mem_bytes", KIND_BYTES, FOR_TOP},
    {"kind", "Kind", "kind", KIND_TEXT, FOR_WASTE},
    {"kinds", "Advice", "kinds", KIND_NAME, OF_WASTEFUL_JOBS},
    {"energy", "At stake", "energy_j", KIND_ENERGY, WASTE, "modelled"},
    {"kwh", "kWh", "energy_j", KIND_KWH, WASTE, "modelled"},
    {"share", "Share", "share", KIND_FRACTION, OF_WASTEFUL_JOBS},
    {"modelled", "Modelled", "modelled", KIND_SWITCH, WASTE},
    {"facility", "Facility", "facility_energy_j", KIND_ENERGY, WASTE, "modelled"},
    {"co2e emissions", "CO2e", "co2e_g", KIND_MASS, WASTE, "modelled"},
    {"cost", "Cost", "cost", KIND_MONEY, WASTE, "modelled"},
    {"meter", "Meter", "meter_uj", KIND_MICROJOULES, FOR_AUDIT, "basis"},
    {"jobs", "Jobs", "jobs_uj", KIND_MICROJOULES, FOR_AUDIT},
    {"idle", "Idle", "idle_uj", KIND_MICROJOULES, FOR_AUDIT},
    {"system", "System", "system_uj", KIND_MICROJOULES, FOR_AUDIT},
    {"charged", "Charged", "charged_uj", KIND_MICROJOULES, FOR_AUDIT},
    {"balanced", "Balanced", "balanced", KIND_SWITCH, FOR_AUDIT},
};

static bool is_among(const char *words, const char *name, size_t length)
{
    for (const char *at = words; *at; at += strcspn(at, " "), at += *at == ' ') {
        if (strcspn(at, " ") == length && strncasecmp(at, name, length) == 0)
            return true;
    }
    return false;
}

const struct field *field_find(unsigned table, const char *name, size_t length)
{
    for (const struct field *field = fields; field < fields + ARRAY_LENGTH(fields); field++) {
        if (field->tables & table &&
            (is_among(field->names, name, length) || is_among(field->path, name, length)))
            return field;
    }
    return NULL;
}

void field_print_list(unsigned table)
{
    printf("%-28s %s\n", "Names", "In JSON and CSV");
    for (const struct field *field = fields; field < fields + ARRAY_LENGTH(fields); field++) {
        if (field->tables & table)
            printf("%-28s %s\n", field->names, field->path);
    }
}

static void show_mass(double grams, char cell[CELL_BYTES])
{
    double scaled = grams >= 999500 ? grams / 1e6 : grams >= 999.5 ? grams / 1e3 : grams;
    snprintf(cell, CELL_BYTES, scaled >= 999.5 ? "%.0f %s" : "%.3g %s", scaled,
             grams >= 999500  ? "t"
             : grams >= 999.5 ? "kg"
                              : "g");
}

const char *field_show_number(enum field_kind kind, double value, char cell[CELL_BYTES])
{
    static const char *(*const units[])(char *, double) = {[KIND_DURATION] = units_duration,
                                                           [KIND_HOURS] = units_number,
                                                           [KIND_ENERGY] = units_energy,
                                                           [KIND_MICROJOULES] = units_energy,
                                                           [KIND_POWER] = units_power,
                                                           [KIND_MONEY] = units_money,
                                                           [KIND_BYTES] = units_bytes,
                                                           [KIND_PERCENT] = units_percent,
                                                           [KIND_FRACTION] = units_percent,
                                                           [KIND_KWH] = units_number,
                                                           [KIND_CELSIUS] = NULL};
    value *= kind == KIND_HOURS         ? 1 / 3600.0
             : kind == KIND_KWH         ? 1 / JOULES_PER_KWH
             : kind == KIND_MICROJOULES ? 1e-6
             : kind == KIND_FRACTION    ? 100
                                        : 1;
    if (isnan(value))
        snprintf(cell, CELL_BYTES, "-");
    else if (units[kind])
        units[kind](cell, value);
    else if (kind == KIND_MASS)
        show_mass(value, cell);
    else
        snprintf(cell, CELL_BYTES, kind == KIND_CELSIUS ? "%.0f C" : "%.0f", value);
    return cell;
}

static void show_text(enum field_kind kind, const char *text, char cell[CELL_BYTES])
{
    int64_t unix_ns;
    struct tm local;
    text_copy(cell, CELL_BYTES, text[0] ? text : "-");
    if (kind == KIND_TIME && text[0] && time_parse(text, &unix_ns, NULL) == 0)
        strftime(cell, CELL_BYTES, "%F %H:%M", localtime_r(&(time_t){unix_ns / NS_PER_S}, &local));
    if (kind == KIND_NAME && text_width(cell) > WIDEST_NAME &&
        text_fit(cell, WIDEST_NAME) + 3 < CELL_BYTES)
        memcpy(cell + text_fit(cell, WIDEST_NAME - 2), "..", 3);
}

static bool means_modelled(json_object *row, const char *path)
{
    const char *basis = value_text(row, path);
    return basis[0] ? strcmp(basis, "modelled") == 0 : value_is_true(row, path);
}

const char *field_show(const struct field *field, json_object *row, char cell[CELL_BYTES])
{
    char number[CELL_BYTES];
    if (field->kind == KIND_SWITCH) {
        show_text(KIND_TEXT, value_is_true(row, field->path) ? "yes" : "NO", cell);
    } else if (field->kind < KIND_COUNT) {
        show_text(field->kind, value_text(row, field->path), cell);
    } else {
        double value = value_number(row, field->path);
        bool modelled = field->basis && !isnan(value) && means_modelled(row, field->basis);
        snprintf(cell, CELL_BYTES, "%s%s", modelled ? "~" : "",
                 field_show_number(field->kind, value, number));
    }
    return cell;
}

const char *field_show_named(unsigned table, const char *name, json_object *row,
                             char cell[CELL_BYTES])
{
    return field_show(field_find(table, name, strlen(name)), row, cell);
}
