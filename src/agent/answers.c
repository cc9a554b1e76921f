#include "agent/answers.h"

#include <string.h>
#include <unistd.h>

#include "agent/books/announced.h"
#include "base/array.h"

bool answers_trust(const struct ucred *peer)
{
    return peer->uid == 0 || peer->uid == geteuid();
}

void answers_conclude(struct link_packet *answer, const char *reason)
{
    link_begin(answer, reason ? "error" : "ok");
    if (reason)
        link_add(answer, "reason", reason);
}

const char *answers_admit(const struct books *books, const struct ucred *peer,
                          const struct link_packet *request, struct question *question)
{
    *question = (struct question){.of_node = link_is(request, "node")};
    if (!question->of_node && !link_is(request, "job"))
        return "unknown request, or another version of the protocol";
    link_get(request, "id", question->job_id, sizeof question->job_id);
    link_get(request, "step", question->step_id, sizeof question->step_id);
    if ((question->of_node || question->step_id[0]) && !answers_trust(peer))
        return "only root may ask that";
    if (question->of_node)
        return NULL;
    const struct job *job = books_find(books, question->job_id);
    if (job && (answers_trust(peer) || job->record.uid == peer->uid))
        return NULL;
    const struct job *own = books_find_process(books, peer->pid);
    if (!own || (question->job_id[0] && own != job))
        return "you have no such job on this node";
    TEXT_COPY(question->job_id, own->record.id);
    return NULL;
}

static void add_known(struct link_packet *answer, const char *key, uint64_t value)
{
    if (value != LEDGER_UNKNOWN)
        link_add_number(answer, key, value);
}

/* The total, the last interval's power if there is one, and the basis. */
static void add_energy(struct link_packet *answer, const struct energy *total,
                       const struct energy *now, uint64_t span_ns)
{
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        char key[32];
        if (!total[i].basis)
            continue;
        snprintf(key, sizeof key, "%s_uj", component_names[i]);
        link_add_number(answer, key, total[i].uj);
        snprintf(key, sizeof key, "%s_basis", component_names[i]);
        link_add(answer, key, basis_names[total[i].basis]);
        snprintf(key, sizeof key, "%s_mw", component_names[i]);
        if (span_ns && now[i].basis)
            link_add_number(answer, key,
                            (uint64_t)((double)now[i].uj * 1e6 / (double)span_ns + 0.5));
    }
}

static void add_usage(struct link_packet *answer, const struct ledger_usage *total,
                      const struct ledger_usage *now)
{
    link_add_number(answer, "run_ns", total->run_ns);
    add_energy(answer, total->energy, now->energy, now->run_ns);
    add_known(answer, "cpu_ns", total->cpu_ns);
    add_known(answer, "mem_peak", total->mem_peak_bytes);
    add_known(answer, "gpu_mem_peak", total->gpu_mem_peak_bytes);
}

/* Only a GPU can truly draw nothing. Any other meter that has never moved is as good as none. */
static void add_gaps(struct link_packet *answer, const struct ledger_usage *total)
{
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        char key[32];
        snprintf(key, sizeof key, "%s_gap_ns", component_names[i]);
        if (total->gap_ns[i] && (total->energy[i].uj || i == COMPONENT_GPU))
            link_add_number(answer, key, total->gap_ns[i]);
    }
}

/* Until its first interval a job has used nothing, of whatever the node measures. */
static struct ledger_usage from_zero(const struct books *books, struct ledger_usage usage)
{
    EACH_INSTRUMENT (instrument, &books->hardware) {
        enum device_kind kind = instrument->device.kind;
        if (!usage.run_ns && instrument->counted && (kind == DEVICE_CPU || kind == DEVICE_DRAM))
            energy_add(&usage.energy[kind == DEVICE_CPU ? COMPONENT_CPU : COMPONENT_DRAM],
                       (struct energy){0, instrument->draw.energy.basis});
    }
    return usage;
}

/* Whether it holds GPUs whose energy is missing from its total. */
static bool is_blind(const struct job *job)
{
    bool blind = job->lacks_gpus;
    for (size_t i = 0; i < job->holding_count; i++)
        blind |= job->holdings[i].total.held_ns && !job->holdings[i].total.energy.basis;
    return blind;
}

static void add_gpus(struct link_packet *answer, const struct job *job, uint64_t chosen)
{
    for (size_t i = 0, count = 0; i < job->holding_count && i < 64; i++) {
        const struct holding *holding = &job->holdings[i];
        const struct ledger_gpu *total = &holding->total;
        const uint64_t figures[] = {
            total->held_ns,     total->energy.basis ? total->energy.uj : LEDGER_UNKNOWN,
            total->watched_ns,  total->busy_ns,
            holding->mem_bytes, holding->now.temp_max_c,
            total->shared};
        char key[16], line[ARRAY_LENGTH(figures) * 24], *at = line;
        if (!(chosen >> i & 1))
            continue;
        for (size_t k = 0; k < ARRAY_LENGTH(figures); k++)
            at += figures[k] == LEDGER_UNKNOWN
                      ? sprintf(at, "- ")
                      : sprintf(at, "%llu ", (unsigned long long)figures[k]);
        snprintf(key, sizeof key, "gpu%zu", count++);
        link_add(answer, key, text_trim(line));
    }
}

/* The batch, interactive and extern steps stand for the whole job, as in Slurm's own plugins. */
static void give_to_slurm(const struct books *books, const struct question *question,
                          bool of_whole_host, struct link_packet *answer)
{
    const struct job *job = books_find(books, question->job_id);
    const struct job_step *step = job ? steps_find(job, question->step_id) : NULL;
    bool is_part = steps_is_numbered(question->step_id);
    if (!job || job->record.restart != question->restart || (is_part && !step)) {
        answers_conclude(answer, "it is not in the books yet");
        return;
    }
    struct ledger_usage total = is_part ? step->total.usage : job->total;
    for (int i = 0; of_whole_host && i < COMPONENT_COUNT; i++)
        total.energy[i] = i == COMPONENT_GPU ? total.energy[i] : books->total.meter[i];
    int64_t until_ns = is_part ? step->until_ns : job->until_ns;
    answers_conclude(answer, NULL);
    link_add_number(answer, "until_ns",
                    (uint64_t)(until_ns < books->settled_ns ? until_ns : books->settled_ns));
    add_usage(answer, &total, &ledger_no_usage);
    add_gaps(answer, &total);
    add_known(answer, "cpus", job->record.cpus);
    link_add_number(answer, "blind", is_blind(job) && (!is_part || step->gpu_list[0]));
    add_gpus(answer, job, is_part ? step->holdings : UINT64_MAX);
}

void answers_give_alone(const struct books *books, const struct question *question,
                        struct link_packet *answer)
{
    if (question->of_slurm)
        give_to_slurm(books, question, true, answer);
    else
        answers_give(books, &(struct ucred){0}, question, answer);
}

void answers_give(const struct books *books, const struct ucred *peer,
                  const struct question *question, struct link_packet *answer)
{
    if (question->of_slurm) {
        give_to_slurm(books, question, false, answer);
        return;
    }
    const struct job *job = books_find(books, question->job_id);
    const struct job_step *step = job ? steps_find(job, question->step_id) : NULL;
    if (!question->of_node && (!job || (question->step_id[0] && !step))) {
        answers_conclude(answer, job ? "the job has no such step" : "there is no such job");
        return;
    }
    answers_conclude(answer, NULL);
    if (question->of_node) {
        link_add_number(answer, "until_ns", (uint64_t)books->settled_ns);
        link_add_number(answer, "run_ns", books->total.run_ns);
        add_energy(answer, books->total.meter, books->now.meter, books->now.run_ns);
        return;
    }
    link_add(answer, "id", job->record.id);
    link_add_number(answer, "running", (step ? step->until_ns : job->until_ns) == NOT_YET);
    struct ledger_usage total = from_zero(books, step                  ? step->total.usage
                                                 : answers_trust(peer) ? job->total
                                                                       : job->shown);
    add_usage(answer, &total,
              !answers_trust(peer) || !job_is_running(job) ? &ledger_no_usage
              : step                                       ? &step->now
                                                           : &job->now);
    add_gaps(answer, &total);
}
