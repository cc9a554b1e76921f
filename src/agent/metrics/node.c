#include "agent/metrics/metrics.h"
#include "base/array.h"

ON_TICK static void add_books(struct page *page, const struct books *books, struct labels *labels)
{
    static const char *const accounts[] = {"jobs", "idle", "system"};
    const struct ledger_books *total = &books->total;
    const uint64_t *const parts[] = {total->jobs_uj, total->idle_uj, total->system_uj};
    labels->length = 0;
    page_family(page, "jobwatt_node_energy_joules_total", "counter", "Energy of the node.");
    for (int i = 0; i < COMPONENT_COUNT; i++)
        page_sample_by(page, labels, "component", component_names[i],
                       metrics_energy(total->meter[i]), 6);
    page_family(page, "jobwatt_node_power_watts", "gauge",
                "Mean power between the last two ticks.");
    for (int i = 0; i < COMPONENT_COUNT; i++)
        page_sample_by(page, labels, "component", component_names[i],
                       metrics_power(books->now.meter[i], books->now.run_ns), 3);
    page_family(page, "jobwatt_node_gap_seconds_total", "counter",
                "Time in which energy was bridged or missed.");
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        if (total->meter[i].basis || total->gap_ns[i])
            page_sample_by(page, labels, "component", component_names[i], total->gap_ns[i] / 1000,
                           6);
    }
    page_family(page, "jobwatt_node_booked_joules_total", "counter",
                "Where the node's energy went.");
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        labels_set(labels, "component", component_names[i]);
        for (size_t k = 0; total->meter[i].basis && k < ARRAY_LENGTH(accounts); k++)
            page_sample_by(page, labels, "to", accounts[k], parts[k][i], 6);
    }
    page_family(page, "jobwatt_node_basis_info", "gauge", "How each component is measured now.");
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        if (books->now.meter[i].basis)
            page_sample_by(page, labels_set(labels, "component", component_names[i]), "basis",
                           basis_names[books->now.meter[i].basis], 1, 0);
    }
}

ON_TICK static void add_meters(struct page *page, const struct hardware *hardware,
                               struct labels *labels)
{
    for (int of_health = 0; of_health < 2; of_health++) {
        if (of_health)
            page_family(page, "jobwatt_meter_up", "gauge", "Whether the meter gives readings.");
        else
            page_family(page, "jobwatt_meter_energy_joules_total", "counter",
                        "Energy by each meter. Meters overlap, so do not add them.");
        EACH_INSTRUMENT (instrument, hardware) {
            if (instrument->device.kind == DEVICE_CORE ||
                (!of_health && !instrument->draw.energy.basis))
                continue;
            labels_set(labels, "source", hardware->feeds[instrument->feed].name);
            labels_add(labels, "device", instrument->device.name);
            page_sample(page, labels, of_health ? instrument->draw.working : instrument->total_uj,
                        of_health ? 0 : 6);
        }
    }
    page_family(page, "jobwatt_source_up", "gauge",
                "Whether a source that is present could be opened.");
    for (size_t i = 0; i < hardware->feed_count; i++) {
        const struct feed *feed = &hardware->feeds[i];
        if (feed_is_present(feed))
            page_sample(page, labels_set(labels, "source", feed->name), feed->state == SOURCE_OK,
                        0);
    }
}

ON_TICK static void add_cores(struct page *page, const struct books *books, struct labels *labels)
{
    const struct hardware *hardware = &books->hardware;
    page_family(page, "jobwatt_core_energy_joules_total", "counter",
                "Energy of one CPU: measured, or divided from its socket's by CPU time.");
    for (size_t i = 0; i < hardware->core_count; i++) {
        const struct core *core = &hardware->cores[i];
        const struct instrument *own =
            core->instrument ? &hardware->instruments[core->instrument - 1] : NULL;
        labels->length = 0;
        labels_add_number(labels, "cpu", i);
        if (own && own->draw.energy.basis)
            page_sample_by(page, labels, "basis", "measured", own->total_uj, 6);
        /* Where cores have meters, a CPU without one is a second thread, which they cover. */
        else if (core->busy && i < books->core_uj_count && !hardware->has_core_meters)
            page_sample_by(page, labels, "basis", "divided", books->core_uj[i], 6);
    }
}

ON_TICK static void add_gpus(struct page *page, const struct hardware *hardware,
                             struct labels *labels)
{
    static const struct {
        const char *name, *help;
        size_t offset;
        unsigned decimals;
    } gauges[] = {
        {"jobwatt_gpu_utilization_ratio", "Part of the time in which the GPU computed.",
         offsetof(struct gpu, util), 2},
        {"jobwatt_gpu_memory_bytes", "GPU memory in use.", offsetof(struct gpu, mem_used), 0},
        {"jobwatt_gpu_temperature_celsius", "Temperature of the GPU.",
         offsetof(struct gpu, temperature), 3},
    };
    for (size_t k = 0; hardware->gpu_count && k < ARRAY_LENGTH(gauges); k++) {
        page_family(page, gauges[k].name, "gauge", gauges[k].help);
        for (size_t i = 0; i < hardware->gpu_count; i++) {
            const struct gpu *gpu = &hardware->gpus[i];
            const struct tap *const *tap =
                (const struct tap *const *)((const char *)gpu + gauges[k].offset);
            labels_add(labels_set(labels, "gpu", gpu->device.name), "uuid", gpu->device.id);
            page_sample(page, labels, metrics_tap(*tap), gauges[k].decimals);
        }
    }
}

ON_TICK void metrics_of_node(struct page *page, const struct books *books, uint64_t unsent)
{
    const struct hardware *hardware = &books->hardware;
    struct labels labels;
    page_family(page, "jobwatt_agent_info", "gauge", "The agent's version and node.");
    labels_add(labels_set(&labels, "version", JOBWATT_VERSION), "node", books->settings->host.name);
    page_sample(page, &labels, 1, 0);
    page_family(page, "jobwatt_agent_tick_timestamp_seconds", "gauge",
                "When these figures were read.");
    page_sample(page, NULL, (uint64_t)(books->settled_unix_ns / NS_PER_MS), 3);
    page_family(page, "jobwatt_agent_unsent_messages", "gauge", "Messages in the spool.");
    page_sample(page, NULL, unsent, 0);
    add_books(page, books, &labels);
    page_family(page, "jobwatt_node_cpu_seconds_total", "counter", "CPU time of all processes.");
    page_sample(page, NULL, books->total.cpu_ns, 9);
    page_family(page, "jobwatt_node_memory_bytes", "gauge", "Memory in use, page cache aside.");
    page_sample(page, NULL, metrics_tap(hardware->memory), 0);
    page_family(page, "jobwatt_nic_bytes_total", "counter", "Traffic of a network card.");
    for (size_t i = 0; i < 2 * hardware->nic_count; i++)
        page_sample_by(page, labels_set(&labels, "nic", hardware->nics[i / 2].name), "direction",
                       i % 2 ? "rx" : "tx", hardware->nics[i / 2].totals[i % 2], 0);
    add_meters(page, hardware, &labels);
    add_cores(page, books, &labels);
    add_gpus(page, hardware, &labels);
}
