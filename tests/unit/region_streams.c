/* The library against the real drain. */
#include "unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "region/region.h"
#include "sampler/drain.h"
#include "sampler/marks.h"

#define THREADS 2048

static struct seen {
    struct drain *drain;
    pthread_mutex_t mutex;
    _Atomic uint64_t count;
    uint64_t lost, faults, by_rank[MAX_HOST_RANKS];
    struct mark first[8];
    struct {
        int64_t depth, time_ns;
    } threads[THREADS];
} seen;

#ifdef __SANITIZE_THREAD__
/*
 * Two writers of one slot are ordered through the drain, which frees its chunk between them. It
 * does so in another mapping, and ThreadSanitizer knows an atomic only by its address.
 */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "race_top:pool_append\n";
}
#endif

static void on_name(void *self, uint32_t name, const char *text)
{
    (void)self;
    (void)name;
    (void)text;
}

/* On the drain's thread, where an assertion cannot fail safely. */
static void on_marks(void *self, const struct mark *marks, size_t count)
{
    (void)self;
    for (size_t i = 0; i < count; i++) {
        size_t thread = marks[i].thread % THREADS;
        seen.threads[thread].depth += marks[i].begins ? 1 : -1;
        seen.faults += seen.threads[thread].depth < 0;
        seen.faults += marks[i].time_ns < seen.threads[thread].time_ns;
        seen.threads[thread].time_ns = marks[i].time_ns;
        seen.by_rank[marks[i].rank]++;
        if (seen.count + i < 8)
            seen.first[seen.count + i] = marks[i];
    }
    seen.count += count;
}

static void on_lost(void *self, uint64_t count, const char *reason)
{
    (void)self;
    (void)reason;
    seen.lost += count;
}

static int set_up(void **state)
{
    (void)state;
    static const struct sink sink = {
        .region_name = on_name, .marks = on_marks, .marks_lost = on_lost};
    memset(&seen, 0, sizeof seen);
    pthread_mutex_init(&seen.mutex, NULL);
    seen.drain = drain_create(&sink, &seen.mutex);
    return 0;
}

static void attach(char address[MARKS_ADDRESS_BYTES], unsigned rank)
{
    int fd = mark_pool_create(address);
    assert_int_equal(drain_add(seen.drain, fd, rank), 0);
    assert_int_equal(region_attach(address), 0);
    close(fd);
}

static void finish(const char *address)
{
    region_detach(address);
    assert_false(region_is_active());
    drain_halt(seen.drain);
    drain_finish(seen.drain);
    assert_int_equal(seen.faults, 0);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(seen.threads[i].depth, 0);
}

static void await_marks(uint64_t count)
{
    for (int tries = 0; seen.count < count && tries < 30000; tries++)
        usleep(1000);
    assert_true(seen.count >= count);
}

static struct region_name work = {"work"};

static void call(struct region_stream *stream, uint64_t count)
{
    while (count--) {
        region_begin(&work, stream);
        region_end(&work, stream);
    }
}

static void interleaved_tasks_have_threads_of_their_own(void **state)
{
    (void)state;
    char address[MARKS_ADDRESS_BYTES];
    struct region_stream tasks[2] = {0};
    attach(address, 0);
    region_begin(&work, &tasks[0]);
    region_begin(&work, &tasks[1]);
    region_end(&work, &tasks[0]);
    region_end(&work, &tasks[1]);
    finish(address);
    assert_int_equal(seen.count, 4);
    assert_int_not_equal(seen.first[0].thread, seen.first[2].thread);
}

static void *call_often(void *stream)
{
    call(stream, 100000);
    return NULL;
}

static void streams_that_share_a_track_stay_in_order(void **state)
{
    (void)state;
    static struct region_stream streams[4 * POOL_TRACKS];
    char address[MARKS_ADDRESS_BYTES];
    pthread_t threads[4];
    attach(address, 0);
    drain_start(seen.drain);
    for (size_t i = 0; i < 4 * POOL_TRACKS; i++)
        call(&streams[i], 1);
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, call_often, &streams[i * POOL_TRACKS]);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    finish(address);
    assert_int_equal(seen.count, 2 * (4 * POOL_TRACKS + 4 * 100000));
    assert_int_equal(seen.lost, 0);
}

static void a_full_pool_drops_whole_calls_and_recovers(void **state)
{
    (void)state;
    const uint64_t room = (POOL_CHUNKS - POOL_END_CHUNKS) * CHUNK_SLOTS, deep = 100;
    char address[MARKS_ADDRESS_BYTES];
    attach(address, 0);
    region_begin(&work, NULL);
    call(NULL, room / 2 + 1000);
    for (uint64_t i = 0; i < deep; i++)
        region_begin(&work, NULL);
    drain_start(seen.drain);
    await_marks(room);
    for (uint64_t i = 0; i < deep; i++)
        region_end(&work, NULL);
    call(NULL, 5);
    region_end(&work, NULL);
    finish(address);
    assert_int_equal(seen.lost, 2 * (1000 + deep));
    assert_int_equal(seen.count, room + 2 * (1 + 5));
}

static void a_pool_sees_only_calls_that_began_while_it_was_attached(void **state)
{
    (void)state;
    char outer[MARKS_ADDRESS_BYTES], inner[MARKS_ADDRESS_BYTES];
    region_begin(&work, NULL);
    attach(outer, 1);
    region_begin(&work, NULL);
    attach(inner, 2);
    region_end(&work, NULL);
    call(NULL, 3);
    region_detach(inner);
    region_end(&work, NULL);
    call(NULL, 1);
    finish(outer);
    assert_int_equal(seen.by_rank[1], 2 * 5);
    assert_int_equal(seen.by_rank[2], 2 * 3);
}

static void any_of_many_pools_wakes_the_drain(void **state)
{
    (void)state;
    char address[MARKS_ADDRESS_BYTES];
    drain_start(seen.drain);
    for (unsigned rank = 0; rank < MAX_HOST_RANKS - 1; rank++) {
        int fd = mark_pool_create(address);
        assert_int_equal(drain_add(seen.drain, fd, rank), 0);
        close(fd);
    }
    attach(address, MAX_HOST_RANKS - 1);
    call(NULL, 1);
    await_marks(2);
    assert_int_equal(drain_add(seen.drain, STDIN_FILENO, 0), -ENOSPC);
    finish(address);
    assert_int_equal(seen.by_rank[MAX_HOST_RANKS - 1], 2);
}

int main(void)
{
    unsetenv(MARKS_VARIABLE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(interleaved_tasks_have_threads_of_their_own, set_up),
        cmocka_unit_test_setup(streams_that_share_a_track_stay_in_order, set_up),
        cmocka_unit_test_setup(a_full_pool_drops_whole_calls_and_recovers, set_up),
        cmocka_unit_test_setup(a_pool_sees_only_calls_that_began_while_it_was_attached, set_up),
        cmocka_unit_test_setup(any_of_many_pools_wakes_the_drain, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
