/* The reports of their own runs that people send. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/timeparse.h"
#include "server/api/body.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/options.h"

#define MOST_HOSTS 10000
#define MOST_DEVICES 64
#define MOST_ITEMS 20000
#define MOST_NUMBER 9e18

/* Times the scale; LEDGER_UNKNOWN if it is absent. */
static uint64_t number_of(struct request *request, json_object *object, const char *key,
                          double scale)
{
    json_object *value = json_object_object_get(object, key);
    double number = json_object_get_double(value) * scale;
    if ((json_object_is_type(value, json_type_int) ||
         json_object_is_type(value, json_type_double)) &&
        number >= 0 && number <= MOST_NUMBER)
        return (uint64_t)llround(number);
    if (value)
        request_refuse(request, 400, "%s must be a number from 0 to %g", key, MOST_NUMBER / scale);
    return LEDGER_UNKNOWN;
}

/* Energy that does not say that it was measured is not taken to be. */
static struct energy energy_of(uint64_t uj, const char *basis_name)
{
    enum basis basis = BASIS_COUNTER;
    while (basis < BASIS_MODELLED && strcmp(basis_names[basis], basis_name) != 0)
        basis++;
    return uj == LEDGER_UNKNOWN ? (struct energy){0} : (struct energy){uj, basis};
}

/* On a shared node the report has the run's share only as a total, of which the GPUs are a part. */
static void read_whole(struct request *request, json_object *host, struct figures *figures)
{
    struct ledger_usage usage = ledger_no_usage;
    struct energy rest = {0};
    uint64_t own_uj = number_of(request, host, "own_energy_j", 1e6);
    uint64_t run_ns = number_of(request, host, "runtime_s", 1e9);
    uint64_t covered_ppm = number_of(request, host, "coverage", 1e6);
    bool is_shared = json_object_object_get(host, "shared") && own_uj != LEDGER_UNKNOWN;
    usage.run_ns = run_ns == LEDGER_UNKNOWN ? 0 : run_ns;
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        struct energy energy = energy_of(
            number_of(request, json_object_object_get(host, "energy_j"), component_names[i], 1e6),
            body_text(request, json_object_object_get(host, "basis"), component_names[i]));
        energy_add(is_shared && i != COMPONENT_GPU ? &rest : &usage.energy[i], energy);
    }
    uint64_t gpu_uj = usage.energy[COMPONENT_GPU].uj;
    rest.uj = own_uj > gpu_uj ? own_uj - gpu_uj : 0;
    usage.cpu_ns = number_of(request, host, "command_cpu_s", 1e9);
    usage.mem_peak_bytes = number_of(request, host, "command_mem_peak_bytes", 1);
    usage.gpu_mem_peak_bytes = number_of(request, host, "gpu_mem_peak_bytes", 1);
    figures_put_usage(figures, &usage, number_of(request, host, "allocated_cpus", 1),
                      LEDGER_UNKNOWN);
    figures_put_energy(figures, PART_UNSPLIT, rest);
    figures->known &= ~(UINT64_C(1) << SUM_COVERED_NS);
    if (covered_ppm <= 1000000)
        figures_put(figures, SUM_COVERED_NS, (wide)usage.run_ns * covered_ppm / 1000000);
}

static void read_gpu(struct request *request, json_object *object, uint64_t run_ns,
                     struct item *item)
{
    struct ledger_gpu gpu = ledger_no_gpu;
    uint64_t busy_ppm = number_of(request, object, "util_pct", 1e4);
    gpu.held_ns = gpu.watched_ns = run_ns;
    gpu.busy_ns =
        busy_ppm <= 1000000 ? (uint64_t)((wide)run_ns * busy_ppm / 1000000) : LEDGER_UNKNOWN;
    gpu.energy =
        energy_of(number_of(request, object, "energy_j", 1e6), body_text(request, object, "basis"));
    gpu.mem_peak_bytes = number_of(request, object, "mem_peak_bytes", 1);
    gpu.temp_max_c = number_of(request, object, "temp_max_c", 1);
    TEXT_COPY(item->label, body_text(request, object, "uuid"));
    TEXT_COPY(item->note, body_text(request, object, "model"));
    item->mem_total_bytes = (int64_t)number_of(request, object, "mem_total_bytes", 1);
    figures_put_gpu(&item->figures, &gpu);
}

static void read_host(struct request *request, json_object *host, struct items *items)
{
    json_object *list;
    size_t first = items->count;
    struct figures *whole = &items_add(items, ITEM_WHOLE, "")->figures;
    read_whole(request, host, whole);
    uint64_t run_ns = (uint64_t)figures_exact(whole, SUM_RUN_NS);
    for (size_t i = body_list(request, host, "gpus", MOST_DEVICES, &list); i-- > 0;) {
        json_object *gpu = json_object_array_get_idx(list, i);
        read_gpu(request, gpu, run_ns, items_add(items, ITEM_GPU, body_text(request, gpu, "name")));
    }
    for (size_t i = body_list(request, host, "nics", MOST_DEVICES, &list); i-- > 0;) {
        json_object *nic = json_object_array_get_idx(list, i);
        struct figures *figures =
            &items_add(items, ITEM_NIC, body_text(request, nic, "name"))->figures;
        figures_put_known(figures, SUM_TX_BYTES, number_of(request, nic, "tx_bytes", 1));
        figures_put_known(figures, SUM_RX_BYTES, number_of(request, nic, "rx_bytes", 1));
    }
    if (!body_text(request, host, "name")[0])
        request_refuse(request, 400, "a host has no name");
    if (items->count > MOST_ITEMS)
        request_refuse(request, 413, "there are more than %d hosts, GPUs and NICs", MOST_ITEMS);
    for (size_t i = first; i < items->count; i++)
        TEXT_COPY(items->items[i].host, body_text(request, host, "name"));
}

static int64_t time_of(struct request *request, json_object *report, const char *key)
{
    int64_t unix_ns = -1;
    struct error err;
    if (time_parse(body_text(request, report, key), &unix_ns, &err) < 0 || unix_ns < 0)
        request_refuse(request, 400, "%s must be a time, as in a report of jobwatt run", key);
    return unix_ns / NS_PER_MS;
}

static void read_facts(struct request *request, json_object *report, struct job_facts *facts)
{
    uint64_t status = number_of(request, report, "exit_status", 1);
    bool complete = json_object_get_boolean(json_object_object_get(report, "complete"));
    TEXT_COPY(facts->cluster, server_text(request->site->config, SERVER_CLUSTER));
    TEXT_COPY(facts->user, request->caller.name);
    body_check_length(request, "run_id", body_text(request, report, "run_id"), sizeof facts->id);
    body_check_length(request, "app", body_text(request, report, "app"), sizeof facts->name);
    TEXT_COPY(facts->id, body_text(request, report, "run_id"));
    TEXT_COPY(facts->name, body_text(request, report, "app"));
    TEXT_COPY(facts->state, !complete                  ? "INCOMPLETE"
                            : status == 0              ? "COMPLETED"
                            : status == LEDGER_UNKNOWN ? "ENDED"
                                                       : "FAILED");
    if (status < 256)
        snprintf(facts->exit_code, sizeof facts->exit_code, "%u:0", (unsigned)status);
    facts->start_ms = time_of(request, report, "start");
    facts->end_ms = time_of(request, report, "end");
    facts->elapsed_ms = (int64_t)number_of(request, report, "runtime_s", 1e3);
}

void handle_upload(struct request *request, json_object *reply)
{
    json_object *report = request_json(request), *hosts;
    struct job_facts facts = job_no_facts;
    struct items items = {0};
    struct error err;
    read_facts(request, report, &facts);
    size_t count = body_list(request, report, "hosts", MOST_HOSTS, &hosts);
    for (size_t i = 0; i < count && !request->status; i++)
        read_host(request, json_object_array_get_idx(hosts, i), &items);
    if (!request->status) {
        items_add_up(&items);
        facts.nodes = facts.gpus = 0;
        for (size_t i = 0; i < items.count; i++) {
            facts.nodes += items.items[i].kind == ITEM_WHOLE;
            facts.gpus += items.items[i].kind == ITEM_GPU;
        }
        store_begin(request->store);
        body_conclude(request, store_put_upload(request->store, &facts, &items, &err), &err, reply);
    }
    items_clear(&items);
    json_object_put(report);
}
