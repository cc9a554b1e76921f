#include "slurm/tally.h"

#include <stdlib.h>

#include "base/clock.h"

/* Counters move in steps of up to 100 ms, so the power of a shorter time is noise. */
#define WINDOW_NS NS_PER_S
#define SLIGHT_NS NS_PER_S
/* What passes between an agent's last tick and its stand-in's first, with room to spare. */
#define HANDOVER_NS (20 * NS_PER_S)
#define MOST_GUESSED 0.05

double tally_mean_watts(const struct tally *tally)
{
    return tally->measured_ns > 0 ? tally->joules / clock_seconds(tally->measured_ns) : 0;
}

/* Of a stretch that overlaps what is counted, only what it gains from now on is new. */
static void join(struct tally *tally, struct thread *thread, struct stretch stretch)
{
    bool overlaps = tally->has_any ? stretch.from_ns < tally->until_ns : tally->drops_past;
    *thread = (struct thread){
        .is_known = true,
        .from_ns = stretch.from_ns,
        .other_joules = tally->joules - (overlaps ? stretch.joules : 0),
        .other_ns = tally->measured_ns - (overlaps ? stretch.until_ns - stretch.from_ns : 0),
        .other_gap_ns = tally->gap_ns - (overlaps ? stretch.gap_ns : 0),
        .mark = {stretch.from_ns, overlaps ? stretch.until_ns : stretch.from_ns,
                 overlaps ? stretch.joules : 0},
    };
    if (!tally->has_any && (overlaps || stretch.from_ns < tally->begin_ns))
        tally->begin_ns = thread->mark.until_ns;
}

void tally_take(struct tally *tally, enum teller teller, struct stretch stretch)
{
    struct thread *thread = &tally->threads[teller];
    if (!thread->is_known || llabs(stretch.from_ns - thread->from_ns) > NS_PER_MS)
        join(tally, thread, stretch);
    tally->joules = thread->other_joules + stretch.joules;
    tally->measured_ns = thread->other_ns + stretch.until_ns - stretch.from_ns;
    tally->gap_ns = thread->other_gap_ns + stretch.gap_ns;
    tally->until_ns = stretch.until_ns;
    tally->has_any = true;
    int64_t window_ns = stretch.until_ns - thread->mark.until_ns;
    if (window_ns >= WINDOW_NS) {
        double gain = stretch.joules - thread->mark.joules;
        tally->watts = gain > 0 ? gain / clock_seconds(window_ns) : 0;
        tally->has_watts = true;
        thread->mark = stretch;
    } else if (!tally->has_watts) {
        tally->watts = tally_mean_watts(tally);
    }
}

/* Below zero where two tellers' times overlap, by less than a tick. */
static int64_t holes_ns(const struct tally *tally)
{
    return tally->until_ns - tally->begin_ns - tally->measured_ns;
}

static int64_t tail_ns(const struct tally *tally, int64_t now_ns)
{
    return now_ns > tally->until_ns ? now_ns - tally->until_ns : 0;
}

double tally_joules(const struct tally *tally, int64_t now_ns)
{
    double joules = tally->joules + tally_mean_watts(tally) * clock_seconds(holes_ns(tally)) +
                    tally->watts * clock_seconds(tail_ns(tally, now_ns));
    return joules > 0 ? joules : 0;
}

int64_t tally_guessed_ns(const struct tally *tally, int64_t now_ns)
{
    return tally->has_any ? llabs(holes_ns(tally)) + tail_ns(tally, now_ns) + tally->gap_ns
                          : now_ns - tally->begin_ns;
}

static bool may_guess(const struct tally *tally, int64_t guessed_ns)
{
    int64_t read_ns = tally->measured_ns - tally->gap_ns;
    return guessed_ns <= SLIGHT_NS || (guessed_ns <= HANDOVER_NS && guessed_ns <= read_ns) ||
           (double)guessed_ns <= MOST_GUESSED * (double)read_ns;
}

bool tally_is_sound(const struct tally *tally, int64_t now_ns)
{
    return may_guess(tally, tally_guessed_ns(tally, now_ns));
}

bool tally_has_few_gaps(const struct tally *tally)
{
    return may_guess(tally, tally->gap_ns);
}
