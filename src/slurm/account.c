#include "slurm/account.h"

#include <stdio.h>
#include <string.h>

#include "analysis/footprint.h"
#include "base/array.h"
#include "base/clock.h"

#define STALE_NS (60 * NS_PER_S)

void account_init(struct account *account, int64_t begin_ns, bool of_node)
{
    *account = (struct account){
        .gpu_util_pct = NAN, .gpu_mem_peak_bytes = NAN, .cpu_util_pct = NAN, .cpus = NAN};
    for (int i = 0; i < COMPONENT_COUNT; i++)
        account->tallies[i] = (struct tally){begin_ns, of_node};
}

static double number_of(const struct link_packet *answer, const char *key)
{
    char text[48];
    double value;
    return link_get(answer, key, text, sizeof text) && text_to_double(text, &value) ? value : NAN;
}

static void take_energy(struct account *account, const struct link_packet *answer,
                        struct stretch stretch)
{
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        char key[32], basis[16] = "";
        snprintf(key, sizeof key, "%s_basis", component_names[i]);
        link_get(answer, key, basis, sizeof basis);
        uint64_t gap_ns = 0;
        snprintf(key, sizeof key, "%s_gap_ns", component_names[i]);
        link_get_number(answer, key, &gap_ns);
        stretch.gap_ns = (int64_t)gap_ns;
        snprintf(key, sizeof key, "%s_uj", component_names[i]);
        if (isnan(stretch.joules = number_of(answer, key) / 1e6))
            continue;
        *(strcmp(basis, basis_names[BASIS_MODELLED]) ? &account->measured : &account->modelled) |=
            1U << i;
        tally_take(&account->tallies[i], account->teller, stretch);
    }
}

static bool read_gpu(const struct link_packet *answer, size_t index, struct gpu_reading *gpu)
{
    char key[16], line[256], *rest;
    double *figures[] = {&gpu->held_ns,   &gpu->energy_uj,     &gpu->watched_ns, &gpu->busy_ns,
                         &gpu->mem_bytes, &gpu->temperature_c, &gpu->is_shared};
    snprintf(key, sizeof key, "gpu%zu", index);
    if (!link_get(answer, key, line, sizeof line))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(figures); i++) {
        const char *word = strtok_r(i ? NULL : line, " ", &rest);
        if (!word || !text_to_double(word, figures[i]))
            *figures[i] = NAN;
    }
    return true;
}

static void take_use(struct account *account, const struct link_packet *answer, double run_ns)
{
    double watched_ns = 0, busy_ns = 0;
    size_t count = 0;
    for (; count < MOST_GPUS && read_gpu(answer, count, &account->gpus[count]); count++) {
        const struct gpu_reading *gpu = &account->gpus[count];
        watched_ns += isnan(gpu->busy_ns) ? 0 : gpu->watched_ns;
        busy_ns += isnan(gpu->busy_ns) ? 0 : gpu->busy_ns;
    }
    account->gpu_count = count;
    account->gpu_util_pct = watched_ns > 0 ? 100 * busy_ns / watched_ns : NAN;
    account->gpu_mem_peak_bytes =
        fmax(account->gpu_mem_peak_bytes, number_of(answer, "gpu_mem_peak"));
    account->cpus = number_of(answer, "cpus");
    account->cpu_util_pct = 100 * number_of(answer, "cpu_ns") / run_ns / account->cpus;
}

/* Each answer's factors weigh the energy since the last, so they may change during a job. */
static void take_factors(struct account *account, const struct link_packet *answer)
{
    double total_j = 0, pue = number_of(answer, "pue");
    double grams = number_of(answer, "g_per_kwh"), price = number_of(answer, "price");
    for (int i = 0; i < COMPONENT_COUNT; i++)
        total_j += account->tallies[i].joules;
    if (isnan(pue + grams + price) || total_j <= account->weighed_j)
        return;
    double gain_j = total_j - account->weighed_j;
    account->weighed_j = total_j;
    account->facility_j += gain_j * pue;
    account->co2e_g += gain_j * pue * grams / JOULES_PER_KWH;
    account->cost += gain_j * pue * price / JOULES_PER_KWH;
    link_get(answer, "currency", account->currency, sizeof account->currency);
    link_get(answer, "origin", account->origin, sizeof account->origin);
}

void account_take(struct account *account, enum teller teller, const struct link_packet *answer)
{
    uint64_t run_ns, until_ns;
    if (!link_get_number(answer, "run_ns", &run_ns) || !run_ns || run_ns > INT64_MAX ||
        !link_get_number(answer, "until_ns", &until_ns) || until_ns > INT64_MAX)
        return;
    account->has_run = true;
    account->teller = teller;
    account->had_stand_in |= teller == TELLER_STAND_IN;
    account->is_blind = number_of(answer, "blind") > 0;
    take_energy(account, answer,
                (struct stretch){(int64_t)until_ns - (int64_t)run_ns, (int64_t)until_ns});
    take_use(account, answer, (double)run_ns);
    take_factors(account, answer);
}

unsigned account_components(const struct account *account, const struct settings *settings)
{
    return settings->components &
           (account->measured | (settings->modelled ? account->modelled : 0));
}

static bool is_whole(const struct account *account, const struct settings *settings)
{
    unsigned counted = account_components(account, settings);
    bool of_gpus = settings->components & 1U << COMPONENT_GPU;
    /* To hold no GPU is a true 0, where only GPUs count. */
    return account->has_run && !(of_gpus && account->is_blind) &&
           (counted || settings->components == 1U << COMPONENT_GPU) &&
           (settings->modelled || !(counted & account->modelled));
}

double account_joules(const struct account *account, const struct settings *settings,
                      int64_t now_ns)
{
    if (!account->has_run)
        return tally_is_sound(account->tallies, now_ns) ? 0 : NAN;
    double joules = is_whole(account, settings) ? 0 : NAN;
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        const struct tally *tally = &account->tallies[i];
        /* The stand-in leaves the BMC alone, and the rest of a node draws much the same always. */
        bool is_sound =
            i == COMPONENT_OTHER ? tally_has_few_gaps(tally) : tally_is_sound(tally, now_ns);
        if (account_components(account, settings) >> i & 1)
            joules += is_sound ? tally_joules(tally, now_ns) : NAN;
    }
    return joules;
}

double account_watts(const struct account *account, const struct settings *settings, int64_t now_ns)
{
    double watts = is_whole(account, settings) ? 0 : NAN;
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        const struct tally *tally = &account->tallies[i];
        bool is_stale = i != COMPONENT_OTHER && now_ns - tally->until_ns > STALE_NS;
        if (account_components(account, settings) >> i & 1)
            watts += tally->measured_ns > 0 && !is_stale ? tally->watts : NAN;
    }
    return watts;
}
