#include "server/store/figures.h"

#include "base/clock.h"

_Static_assert(FIGURE_COUNT <= 64, "each figure has a bit");

void figures_put(struct figures *figures, unsigned figure, wide value)
{
    wide *kept = &figures->values[figure];
    if (figures_have(figures, figure) && figure >= SUM_RUN_NS)
        *kept += value;
    else if (!figures_have(figures, figure) || value > *kept)
        *kept = value;
    figures->known |= UINT64_C(1) << figure;
}

void figures_put_known(struct figures *figures, unsigned figure, uint64_t value)
{
    if (value != LEDGER_UNKNOWN)
        figures_put(figures, figure, value);
}

static unsigned terms_of(unsigned part, enum basis basis)
{
    return SUM_TERMS + part * BASIS_MODELLED + basis - 1;
}

void figures_put_energy(struct figures *figures, unsigned part, struct energy energy)
{
    if (!energy.basis)
        return;
    figures_put(figures, SUM_ENERGY_UJ + part, energy.uj);
    figures_put(figures, terms_of(part, energy.basis), 1);
    if (energy.basis == BASIS_MODELLED)
        figures_put(figures, SUM_MODELLED_UJ, energy.uj);
}

void figures_add(struct figures *sum, const struct figures *term, int sign)
{
    uint64_t wanted = sign > 0 ? term->known : term->known >> SUM_RUN_NS << SUM_RUN_NS;
    for (; wanted; wanted &= wanted - 1) {
        unsigned figure = (unsigned)__builtin_ctzll(wanted);
        figures_put(sum, figure, sign > 0 ? term->values[figure] : -term->values[figure]);
    }
}

static wide kib_seconds(uint64_t bytes, uint64_t ns)
{
    return (wide)bytes * ns / (1024 * NS_PER_S);
}

static void put_pair(struct figures *figures, unsigned used_figure, uint64_t used, wide of)
{
    if (used == LEDGER_UNKNOWN)
        return;
    figures_put(figures, used_figure, used);
    figures_put(figures, used_figure + 1, of);
}

static bool is_amount(uint64_t value)
{
    return value && value != LEDGER_UNKNOWN;
}

void figures_put_usage(struct figures *figures, const struct ledger_usage *usage, uint64_t cpus,
                       uint64_t mem_bytes)
{
    double coverage = ledger_coverage(usage);
    figures_put(figures, SUM_RUN_NS, usage->run_ns);
    if (!isnan(coverage))
        figures_put(figures, SUM_COVERED_NS,
                    usage->run_ns - (wide)((1 - coverage) * (double)usage->run_ns));
    for (unsigned i = 0; i < COMPONENT_COUNT; i++)
        figures_put_energy(figures, i, usage->energy[i]);
    figures_put_known(figures, SUM_CPU_NS, usage->cpu_ns);
    if (is_amount(cpus)) {
        figures_put(figures, SUM_CPU_HELD_NS, (wide)cpus * usage->run_ns);
        put_pair(figures, SUM_CPU_USED_NS, usage->cpu_ns, (wide)cpus * usage->run_ns);
    }
    if (is_amount(mem_bytes)) {
        wide held = kib_seconds(mem_bytes, usage->run_ns);
        figures_put(figures, SUM_MEM_HELD_KIB_S, held);
        put_pair(figures, SUM_MEM_USED_KIB_S, usage->mem_kib_s, held);
    }
    figures_put_known(figures, SUM_READ_BYTES, usage->read_bytes);
    figures_put_known(figures, SUM_WRITE_BYTES, usage->write_bytes);
    for (unsigned i = 0; i < PRESSURE_COUNT; i++)
        figures_put_known(figures, SUM_WAIT_NS + i, usage->wait_ns[i]);
    figures_put_known(figures, PEAK_MEM_BYTES, usage->mem_peak_bytes);
    figures_put_known(figures, PEAK_GPU_MEM_BYTES, usage->gpu_mem_peak_bytes);
}

void figures_put_gpu(struct figures *figures, const struct ledger_gpu *gpu)
{
    figures_put(figures, SUM_GPU_HELD_NS, gpu->held_ns);
    figures_put_energy(figures, COMPONENT_GPU, gpu->energy);
    if (gpu->watched_ns != LEDGER_UNKNOWN)
        put_pair(figures, SUM_GPU_USED_NS, gpu->busy_ns, gpu->watched_ns);
    if (is_amount(gpu->mem_total_bytes))
        put_pair(figures, SUM_GPU_MEM_USED_KIB_S, gpu->mem_kib_s,
                 kib_seconds(gpu->mem_total_bytes, gpu->held_ns));
    figures_put_known(figures, PEAK_GPU_MEM_BYTES, gpu->mem_peak_bytes);
    figures_put_known(figures, SUM_GPU_THROTTLED_NS, gpu->throttled_ns);
    figures_put_known(figures, SUM_GPU_SLOWED_NS, gpu->slowed_ns);
    figures_put_known(figures, PEAK_TEMP_C, gpu->temp_max_c);
}

enum basis figures_basis(const struct figures *figures, unsigned part)
{
    for (enum basis basis = BASIS_MODELLED; basis > BASIS_NONE; basis--) {
        for (unsigned i = 0; i < PART_COUNT; i++) {
            if ((i == part || part == PART_COUNT) && figures_exact(figures, terms_of(i, basis)) > 0)
                return basis;
        }
    }
    return BASIS_NONE;
}

wide figures_uj(const struct figures *figures, unsigned part)
{
    wide sum = 0;
    for (unsigned i = 0; i < PART_COUNT; i++)
        sum += i == part || part == PART_COUNT ? figures_exact(figures, SUM_ENERGY_UJ + i) : 0;
    return sum;
}

double figures_joules(const struct figures *figures, unsigned part)
{
    return figures_basis(figures, part) ? (double)figures_uj(figures, part) / 1e6 : NAN;
}

double figures_host_joules(const struct figures *figures)
{
    double joules = NAN;
    for (unsigned i = 0; i < PART_COUNT; i++)
        figure_add(&joules, i == COMPONENT_GPU ? NAN : figures_joules(figures, i));
    return joules;
}

double figures_ratio(const struct figures *figures, unsigned above, unsigned below)
{
    return figures_exact(figures, below) > 0
               ? figures_real(figures, above) / figures_real(figures, below)
               : NAN;
}

void figures_write(const struct figures *figures, struct bytes *bytes)
{
    bytes_put_number(bytes, figures->known);
    for (uint64_t left = figures->known; left; left &= left - 1)
        bytes_put_number(bytes, figures->values[__builtin_ctzll(left)]);
}

void figures_read(struct figures *figures, struct reader *reader)
{
    wide known = reader_number(reader);
    reader->bad |= known < 0 || known >> FIGURE_COUNT;
    figures->known = reader->bad ? 0 : (uint64_t)known;
    for (uint64_t left = figures->known; left; left &= left - 1)
        figures->values[__builtin_ctzll(left)] = reader_number(reader);
}
