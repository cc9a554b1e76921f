#include "source/errand.h"

#include "base/thread.h"

void errand_init(struct errand *errand, void (*work)(struct errand *),
                 void (*release)(struct errand *))
{
    *errand = (struct errand){work, release};
    pthread_mutex_init(&errand->mutex, NULL);
}

static void *run_release(void *argument)
{
    struct errand *errand = argument;
    errand->release(errand);
    return NULL;
}

static void *run_work(void *argument)
{
    struct errand *errand = argument;
    errand->work(errand);
    pthread_mutex_lock(&errand->mutex);
    bool abandoned = errand->abandoned;
    errand->busy = false;
    wakeup_all(&errand->wakeup);
    pthread_mutex_unlock(&errand->mutex);
    return abandoned ? run_release(errand) : NULL;
}

bool errand_start(struct errand *errand)
{
    errand->busy = true;
    if (thread_start(NULL, run_work, errand) == 0)
        return true;
    errand->busy = false;
    return false;
}

bool errand_wait(struct errand *errand, int64_t patience_ns)
{
    int64_t deadline_ns = clock_monotonic_ns() + patience_ns;
    pthread_mutex_lock(&errand->mutex);
    while (errand->busy && clock_monotonic_ns() < deadline_ns)
        system_clock.wait(&system_clock, &errand->wakeup, &errand->mutex, deadline_ns);
    bool idle = !errand->busy;
    pthread_mutex_unlock(&errand->mutex);
    return idle;
}

void errand_abandon(struct errand *errand)
{
    pthread_mutex_lock(&errand->mutex);
    bool idle = !errand->busy;
    errand->abandoned = true;
    pthread_mutex_unlock(&errand->mutex);
    if (idle && thread_start(NULL, run_release, errand) < 0)
        errand->release(errand);
}
