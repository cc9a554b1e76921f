#include "source/errand.h"

#define STACK_BYTES (1U << 20)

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

static bool run_apart(void *(*function)(void *), struct errand *errand)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int rc = pthread_create(&thread, &attributes, function, errand);
    pthread_attr_destroy(&attributes);
    return rc == 0;
}

bool errand_start(struct errand *errand)
{
    errand->busy = true;
    if (run_apart(run_work, errand))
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
    if (idle && !run_apart(run_release, errand))
        errand->release(errand);
}
