#include "server/api/pool.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/thread.h"

#define MOST_THREADS 8
#define GATHER_PAUSE_US 10000
#define MOST_GATHER_PAUSES 10

struct worker {
    struct pool *pool;
    struct store *store;
    pthread_t thread;
    pthread_cond_t called;
    bool is_idle;
};

struct pool {
    struct pool_plan plan;
    struct worker workers[MOST_THREADS];
    size_t running;
    pthread_mutex_t mutex;
    bool closed;
    size_t first, count;
    void *ring[];
};

/* While items keep coming, a larger batch is worth a short wait. */
static void gather(struct pool *pool)
{
    size_t before = 0;
    for (int i = 0; i < MOST_GATHER_PAUSES && before < pool->count &&
                    pool->count < pool->plan.batch && !pool->closed;
         i++) {
        before = pool->count;
        pthread_mutex_unlock(&pool->mutex);
        usleep(GATHER_PAUSE_US);
        pthread_mutex_lock(&pool->mutex);
    }
}

static size_t take(struct worker *worker, void **items, bool is_busy)
{
    struct pool *pool = worker->pool;
    size_t count = 0;
    pthread_mutex_lock(&pool->mutex);
    while (!pool->count && !pool->closed) {
        worker->is_idle = true;
        pthread_cond_wait(&worker->called, &pool->mutex);
        worker->is_idle = false;
    }
    if (is_busy)
        gather(pool);
    for (; pool->count && count < pool->plan.batch; pool->count--) {
        items[count++] = pool->ring[pool->first];
        pool->first = (pool->first + 1) % pool->plan.most_waiting;
    }
    pthread_mutex_unlock(&pool->mutex);
    return count;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    void *items[POOL_MOST_BATCH];
    for (size_t count = 0; (count = take(worker, items, count > 1));)
        worker->pool->plan.work(worker->pool->plan.self, worker->store, items, count);
    return NULL;
}

int pool_create(const struct pool_plan *plan, const char *folder, struct pool **created,
                struct error *err)
{
    struct pool *pool = *created = calloc(1, sizeof *pool + plan->most_waiting * sizeof(void *));
    if (!pool)
        return error_no_memory(err);
    pool->plan = *plan;
    pthread_mutex_init(&pool->mutex, NULL);
    for (; pool->running < plan->threads && pool->running < MOST_THREADS; pool->running++) {
        struct worker *worker = &pool->workers[pool->running];
        worker->pool = pool;
        pthread_cond_init(&worker->called, NULL);
        int rc = store_open(folder, &worker->store, err);
        if (rc < 0)
            return rc;
        if (thread_start(&worker->thread, work, worker) < 0)
            return error_set(err, -EAGAIN, "cannot start a thread");
    }
    return 0;
}

/* Always the first that is free, so that its cache is warm and the others' stay empty. */
static void call_worker(struct pool *pool)
{
    for (struct worker *worker = pool->workers; worker < pool->workers + MOST_THREADS; worker++) {
        if (worker->is_idle) {
            worker->is_idle = false;
            pthread_cond_signal(&worker->called);
            return;
        }
    }
}

bool pool_offer(struct pool *pool, void *item)
{
    pthread_mutex_lock(&pool->mutex);
    bool fits = !pool->closed && pool->count < pool->plan.most_waiting;
    if (fits) {
        pool->ring[(pool->first + pool->count++) % pool->plan.most_waiting] = item;
        call_worker(pool);
    }
    pthread_mutex_unlock(&pool->mutex);
    return fits;
}

void pool_close(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->mutex);
    pool->closed = true;
    for (size_t i = 0; i < pool->running; i++)
        call_worker(pool);
    pthread_mutex_unlock(&pool->mutex);
    while (pool->running)
        pthread_join(pool->workers[--pool->running].thread, NULL);
}

void pool_destroy(struct pool *pool)
{
    pool_close(pool);
    for (size_t i = 0; pool && i < MOST_THREADS; i++)
        store_close(pool->workers[i].store);
    free(pool);
}
