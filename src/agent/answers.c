#include "agent/answers.h"

#include <string.h>
#include <unistd.h>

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

/* Until its first interval a job has used nothing, of whatever the node measures. */
static struct ledger_usage from_zero(const struct books *books, struct ledger_usage usage)
{
    EACH_INSTRUMENT(instrument, &books->hardware)
    {
        enum device_kind kind = instrument->device.kind;
        if (!usage.run_ns && instrument->counted && (kind == DEVICE_CPU || kind == DEVICE_DRAM))
            energy_add(&usage.energy[kind == DEVICE_CPU ? COMPONENT_CPU : COMPONENT_DRAM],
                       (struct energy){0, instrument->draw.energy.basis});
    }
    return usage;
}

void answers_give(const struct books *books, const struct ucred *peer,
                  const struct question *question, struct link_packet *answer)
{
    const struct job *job = books_find(books, question->job_id);
    const struct job_step *step = job ? job->steps : NULL;
    while (step && strcmp(step->total.id, question->step_id) != 0)
        step = step->next;
    if (!question->of_node && (!job || (question->step_id[0] && !step))) {
        answers_conclude(answer, job ? "the job has no such step" : "there is no such job");
        return;
    }
    answers_conclude(answer, NULL);
    if (question->of_node) {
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
}
