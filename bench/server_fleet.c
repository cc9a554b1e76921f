#include "server_fleet.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "harness.h"

#define QUARTER_TICKS (LEDGER_QUARTER_S / TICK_S)
#define TICK_NS (TICK_S * NS_PER_S)
#define BLOCK_TICKS (8 * HOUR_TICKS) /* is cut into a slot's jobs */
#define GAP_TICKS 2
#define WIDE_NODES 4
#define JOB_CPUS 16
#define GIB (UINT64_C(1) << 30)
#define UJ_PER_DECIWATT (TICK_S * UINT64_C(100000))

static const char *const gpu_names[FLEET_SLOTS] = {"gpu0", "gpu1", "gpu2", "gpu3"};
static const char *const nic_names[FLEET_NICS] = {"cxi0", "cxi1"};
static struct ledger_sensor sensors[] = {{"rapl"}, {"nvml"}, {"cxi"}, {"cpu"}, {"memory"}};

uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t x = (a + 1) * UINT64_C(0x9e3779b97f4a7c15) + b;
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

/* About normal, with the given deviation as a part of the level. */
static uint64_t noisy(uint64_t seed, double level, double deviation)
{
    uint64_t bits = mix(seed, 0);
    double sum =
        (double)((bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48));
    return (uint64_t)(level * (1 + deviation * (sum / 65536 - 2) * 1.732));
}

struct run {
    uint64_t id;
    int64_t start, end, next; /* the slot is empty from the end until the next */
};

static struct run run_at(const struct fleet *fleet, int node, int slot, int64_t tick)
{
    static const int64_t cuts[] = {1, 1, 2, 2, 3, 4, 6, 12};
    uint64_t place =
        (uint64_t)(slot ? node : node - node % WIDE_NODES) * FLEET_SLOTS + (uint64_t)slot;
    int64_t shifted = tick + (int64_t)(mix(place, 0) % BLOCK_TICKS);
    int64_t length = BLOCK_TICKS / cuts[mix(place, (uint64_t)(shifted / BLOCK_TICKS)) % 8];
    int64_t start = tick - shifted % length;
    return (struct run){(uint64_t)(start % 10000000 + 10000000) * 100000 + place,
                        start > fleet->start_tick ? start : fleet->start_tick,
                        start + length - GAP_TICKS, start + length};
}

uint64_t fleet_job_id(const struct fleet *fleet, int node, int64_t tick)
{
    return run_at(fleet, node, FLEET_SLOTS - 1, tick).id;
}

int64_t fleet_next_tick(const struct fleet *fleet, int node, int64_t sent_tick)
{
    int64_t next = sent_tick + PUSH_TICKS - (sent_tick + node) % PUSH_TICKS;
    for (int slot = 0; slot < FLEET_SLOTS; slot++) {
        struct run run = run_at(fleet, node, slot, sent_tick);
        int64_t change = sent_tick < run.end ? run.end : run.next;
        next = change < next ? change : next;
    }
    return next;
}

void fleet_name_user(uint64_t user, char name[LEDGER_ID_BYTES], char account[LEDGER_ID_BYTES])
{
    snprintf(name, LEDGER_ID_BYTES, "u%" PRIu64, 2000 + user);
    snprintf(account, LEDGER_ID_BYTES, "p%" PRIu64, user / USERS_PER_ACCOUNT);
}

/* What a job does in one tick. Each job has levels of its own; power has 3% of noise. */
struct use {
    uint64_t uj[COMPONENT_OTHER], cpu_ns, gpu_ns, mem_mib, gpu_mem_mib, temp_c, io_bytes, wait_ns;
};

static struct use use_at(const struct run *run, int node, int64_t tick)
{
    uint64_t seed = mix(run->id + (uint64_t)node, (uint64_t)tick);
    double load = 0.4 + (double)(mix(run->id, 1) % 500) / 1000;
    return (struct use){{noisy(seed, 1200 * load * UJ_PER_DECIWATT, 0.03),
                         noisy(seed + 1, 150 * load * UJ_PER_DECIWATT, 0.03),
                         noisy(seed + 2, 4500 * load * UJ_PER_DECIWATT, 0.03)},
                        noisy(seed + 3, JOB_CPUS * load * TICK_NS / 1000, 0.03) * 1000,
                        noisy(seed + 4, 100 * load, 0.03) * (TICK_NS / 100),
                        noisy(seed + 5, 60000 * load, 0.001),
                        (uint64_t)(70000 * load),
                        noisy(seed + 6, 85 * load, 0.01),
                        noisy(seed + 7, 4000 * load, 0.25) * 4096,
                        noisy(seed + 8, 20000, 0.25) * 1000};
}

static void add_energy(struct energy *sum, uint64_t uj)
{
    *sum = (struct energy){sum->uj + uj, BASIS_COUNTER};
}

/* So many hundredths of a tick's use. */
static void add_use(struct ledger_usage *usage, const struct use *use, uint64_t part)
{
    usage->run_ns += TICK_NS;
    for (int i = 0; i < COMPONENT_OTHER; i++)
        add_energy(&usage->energy[i], use->uj[i] * part / 100);
    ledger_add(&usage->cpu_ns, use->cpu_ns * part / 100);
    ledger_add(&usage->mem_kib_s, use->mem_mib * 1024 * TICK_S * part / 100);
    ledger_raise(&usage->mem_peak_bytes, (use->mem_mib << 20) * part / 100);
}

static void open_quarter(struct ledger_job *job, struct fleet_job *room, int node, int slot,
                         int64_t tick)
{
    static const char *const steps[FLEET_STEPS] = {"0", "batch", "extern"};
    size_t index = job->quarter_count++;
    struct ledger_gpu *gpu = &room->gpus[index];
    room->quarters[index] =
        (struct ledger_job_quarter){.start_s = (uint64_t)(tick - tick % QUARTER_TICKS) * TICK_S,
                                    .usage = ledger_no_usage,
                                    .gpus = gpu,
                                    .gpu_count = 1,
                                    .steps = room->steps[index],
                                    .step_count = FLEET_STEPS};
    *gpu = ledger_no_gpu;
    gpu->mem_total_bytes = 80 * GIB;
    snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%016" PRIx64 "-%016" PRIx64,
             mix((uint64_t)node, (uint64_t)slot), mix((uint64_t)slot, (uint64_t)node));
    TEXT_COPY(gpu->name, gpu_names[slot]);
    TEXT_COPY(gpu->model, "NVIDIA H100 80GB HBM3");
    for (size_t i = 0; i < FLEET_STEPS; i++) {
        room->steps[index][i] =
            (struct ledger_step){"", job->start_ms, job->end_ms, ledger_no_usage};
        TEXT_COPY(room->steps[index][i].id, steps[i]);
    }
}

static void add_to_quarter(struct ledger_job_quarter *quarter, const struct use *use)
{
    static const uint64_t parts[FLEET_STEPS] = {98, 2, 0};
    struct ledger_gpu *gpu = quarter->gpus;
    add_use(&quarter->usage, use, 100);
    ledger_add(&quarter->usage.read_bytes, use->io_bytes);
    ledger_add(&quarter->usage.write_bytes, use->io_bytes / 3);
    for (int i = 0; i < PRESSURE_COUNT; i++)
        ledger_add(&quarter->usage.wait_ns[i], i == PRESSURE_MEMORY ? 0 : use->wait_ns >> i);
    for (size_t i = 0; i < FLEET_STEPS; i++)
        add_use(&quarter->steps[i].usage, use, parts[i]);
    gpu->held_ns += TICK_NS;
    add_energy(&gpu->energy, use->uj[COMPONENT_GPU]);
    ledger_add(&gpu->watched_ns, TICK_NS);
    ledger_add(&gpu->busy_ns, use->gpu_ns);
    ledger_add(&gpu->mem_busy_ns, use->gpu_ns / 2);
    ledger_add(&gpu->mem_kib_s, use->gpu_mem_mib * 1024 * TICK_S);
    ledger_raise(&gpu->temp_max_c, use->temp_c);
    quarter->usage.gpu_mem_peak_bytes = gpu->mem_peak_bytes = use->gpu_mem_mib << 20;
}

struct point {
    enum ledger_quantity quantity;
    const char *device;
    uint64_t value;
};

static size_t add_points(struct ledger_series *curves, uint64_t (*values)[PUSH_TICKS],
                         const struct point *points, size_t count, int64_t from, int64_t tick)
{
    for (size_t i = 0; i < count; i++) {
        curves[i] = (struct ledger_series){
            points[i].quantity,       "", (uint64_t)from * TICK_S, TICK_S, values[i],
            (size_t)(tick - from + 1)};
        TEXT_COPY(curves[i].device, points[i].device);
        values[i][tick - from] = points[i].value;
    }
    return count;
}

static void add_job_points(struct ledger_job *job, struct fleet_job *room, const struct use *use,
                           const char *gpu, int64_t from, int64_t tick)
{
    const struct point points[FLEET_JOB_CURVES] = {
        {QUANTITY_POWER, "", (use->uj[COMPONENT_CPU] + use->uj[COMPONENT_DRAM]) / UJ_PER_DECIWATT},
        {QUANTITY_UTIL, "", use->cpu_ns * 100 / TICK_NS},
        {QUANTITY_MEMORY, "", use->mem_mib},
        {QUANTITY_POWER, gpu, use->uj[COMPONENT_GPU] / UJ_PER_DECIWATT},
        {QUANTITY_UTIL, gpu, use->gpu_ns * 100 / TICK_NS},
        {QUANTITY_MEMORY, gpu, use->gpu_mem_mib},
        {QUANTITY_TEMPERATURE, gpu, use->temp_c}};
    job->curve_count = add_points(room->curves, room->values, points, FLEET_JOB_CURVES, from, tick);
}

struct writing {
    const struct fleet *fleet;
    int node;
    int64_t from, to;
    struct fleet_message *out;
    struct ledger_job *jobs[FLEET_SLOTS];
    uint64_t ids[FLEET_SLOTS];
};

static void open_job(struct writing *writing, int slot)
{
    const struct fleet *fleet = writing->fleet;
    struct run run = run_at(fleet, writing->node, slot, writing->from);
    if (writing->from >= run.end)
        run = run_at(fleet, writing->node, slot, writing->to);
    if (writing->from >= run.end)
        return;
    struct ledger_job *job = &writing->out->jobs[writing->out->message.job_count++];
    uint64_t user = mix(run.id, 2) % (uint64_t)((fleet->nodes - 1) / NODES_PER_USER + 1);
    *job = ledger_no_job;
    snprintf(job->id, sizeof job->id, "%" PRIu64, run.id);
    job->start_ms = (uint64_t)run.start * TICK_S * 1000;
    job->end_ms = writing->to == run.end ? (uint64_t)run.end * TICK_S * 1000 : LEDGER_UNKNOWN;
    job->restart = 0;
    job->uid = 2000 + user;
    fleet_name_user(user, job->user, job->account);
    TEXT_COPY(job->partition, "gpu");
    TEXT_COPY(job->name, "train");
    job->verified = true;
    job->cpus = JOB_CPUS;
    job->mem_bytes = 120 * GIB;
    job->quarters = writing->out->room[slot].quarters;
    job->curves = writing->out->room[slot].curves;
    writing->jobs[slot] = job;
    writing->ids[slot] = run.id;
}

/* Gives the sum of all slots. */
static struct use add_jobs(const struct writing *writing, int64_t tick)
{
    struct use all = {0};
    for (int slot = 0; slot < FLEET_SLOTS; slot++) {
        struct run run = run_at(writing->fleet, writing->node, slot, tick);
        if (tick >= run.end)
            continue;
        struct use use = use_at(&run, writing->node, tick);
        for (int i = 0; i < COMPONENT_OTHER; i++)
            all.uj[i] += use.uj[i];
        all.cpu_ns += use.cpu_ns;
        all.mem_mib += use.mem_mib;
        if (run.id != writing->ids[slot])
            continue;
        struct ledger_job *job = writing->jobs[slot];
        struct fleet_job *room = &writing->out->room[slot];
        if (!job->quarter_count || tick % QUARTER_TICKS == 0)
            open_quarter(job, room, writing->node, slot, tick);
        add_to_quarter(&job->quarters[job->quarter_count - 1], &use);
        if (tick >= writing->from)
            add_job_points(job, room, &use, gpu_names[slot], writing->from, tick);
    }
    return all;
}

static struct ledger_books *books_at(struct fleet_message *out, int64_t tick)
{
    if (!out->message.books_count || tick % QUARTER_TICKS == 0) {
        size_t index = out->message.books_count++;
        out->books[index] =
            (struct ledger_books){(uint64_t)(tick - tick % QUARTER_TICKS) * TICK_S,
                                  .nics = out->nics[index], .nic_count = FLEET_NICS};
        for (int i = 0; i < FLEET_NICS; i++) {
            out->nics[index][i] = (struct ledger_nic){""};
            TEXT_COPY(out->nics[index][i].name, nic_names[i]);
        }
    }
    return &out->books[out->message.books_count - 1];
}

static void add_tick(const struct writing *writing, int64_t tick)
{
    struct fleet_message *out = writing->out;
    struct ledger_books *books = books_at(out, tick);
    struct use jobs = add_jobs(writing, tick);
    uint64_t seed = mix((uint64_t)writing->node, (uint64_t)tick), jobs_uj = 0, kb[2 * FLEET_NICS];
    uint64_t idle_uj = 100 * UJ_PER_DECIWATT, system_uj = noisy(seed, 50 * UJ_PER_DECIWATT, 0.25);
    books->run_ns += TICK_NS;
    books->cpu_ns += jobs.cpu_ns;
    for (int i = 0; i < COMPONENT_OTHER; i++) {
        add_energy(&books->meter[i], jobs.uj[i] + (i == COMPONENT_CPU ? idle_uj + system_uj : 0));
        books->jobs_uj[i] += jobs.uj[i];
        jobs_uj += jobs.uj[i];
    }
    books->idle_uj[COMPONENT_CPU] += idle_uj;
    books->system_uj[COMPONENT_CPU] += system_uj;
    for (int i = 0; i < 2 * FLEET_NICS; i++) {
        uint64_t bytes = noisy(seed + 1 + (uint64_t)i, 5e8, 0.1);
        *(i % 2 ? &books->nics[i / 2].rx_bytes : &books->nics[i / 2].tx_bytes) += bytes;
        kb[i] = bytes / TICK_S / 1000;
    }
    if (tick < writing->from)
        return;
    out->jobs_uj += jobs_uj;
    out->meter_uj += jobs_uj + idle_uj + system_uj;
    const struct point points[FLEET_NODE_CURVES] = {
        {QUANTITY_POWER, "", (jobs_uj + idle_uj + system_uj) / UJ_PER_DECIWATT},
        {QUANTITY_POWER, "gpu", jobs.uj[COMPONENT_GPU] / UJ_PER_DECIWATT},
        {QUANTITY_POWER, "jobs", jobs_uj / UJ_PER_DECIWATT},
        {QUANTITY_POWER, "idle", idle_uj / UJ_PER_DECIWATT},
        {QUANTITY_POWER, "system", system_uj / UJ_PER_DECIWATT},
        {QUANTITY_UTIL, "", jobs.cpu_ns * 100 / TICK_NS},
        {QUANTITY_MEMORY, "", jobs.mem_mib + 4096},
        {QUANTITY_TX, nic_names[0], kb[0]},
        {QUANTITY_RX, nic_names[0], kb[1]},
        {QUANTITY_TX, nic_names[1], kb[2]},
        {QUANTITY_RX, nic_names[1], kb[3]}};
    out->message.curve_count =
        add_points(out->curves, out->values, points, FLEET_NODE_CURVES, writing->from, tick);
}

void fleet_write(const struct fleet *fleet, int node, int64_t sent_tick, struct fleet_message *out)
{
    struct writing writing = {fleet, node, sent_tick, fleet_next_tick(fleet, node, sent_tick), out};
    out->meter_uj = out->jobs_uj = 0;
    out->message = (struct ledger_message){.version = LEDGER_VERSION,
                                           .epoch = (uint64_t)fleet->start_tick * TICK_S * 1000,
                                           .sequence = (uint64_t)(writing.to - fleet->start_tick),
                                           .time_ms = (uint64_t)writing.to * TICK_S * 1000,
                                           .push_period_ms = PUSH_TICKS * TICK_S * 1000,
                                           .cpus = FLEET_SLOTS * JOB_CPUS,
                                           .mem_bytes = 512 * GIB,
                                           .gpus = FLEET_SLOTS,
                                           .books = out->books,
                                           .jobs = out->jobs,
                                           .sensors = sensors,
                                           .sensor_count = ARRAY_LENGTH(sensors),
                                           .curves = out->curves};
    TEXT_COPY(out->message.cluster, fleet->cluster);
    snprintf(out->message.node, sizeof out->message.node, "n%05d", node);
    for (int slot = 0; slot < FLEET_SLOTS; slot++)
        open_job(&writing, slot);
    int64_t first = sent_tick - sent_tick % QUARTER_TICKS;
    for (int64_t tick = first > fleet->start_tick ? first : fleet->start_tick; tick < writing.to;
         tick++)
        add_tick(&writing, tick);
}

int *fleet_shuffle(const struct fleet *fleet, uint64_t seed)
{
    int *order = calloc((size_t)fleet->nodes, sizeof *order);
    if (!order)
        give_up("out of memory");
    for (int i = 0; i < fleet->nodes; i++) {
        uint64_t other = mix(seed, (uint64_t)i) % (uint64_t)(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}
