/* Pools written by hand, as a writer that dies or runs wild would leave them. */
#include "unit.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sampler/pool_reader.h"

struct rig {
    struct mark_pool *pool;
    struct pool_reader *reader;
    struct sink sink;
    pthread_mutex_t mutex;
    struct mark_outlet outlet;
    uint32_t names;
    int64_t times_ns[8];
    uint64_t count, lost;
};

static void on_name(void *self, uint32_t name, const char *text)
{
    assert_int_equal(name, ((struct rig *)self)->names++);
    assert_in_range(strlen(text), 1, POOL_NAME_BYTES - 1);
}

static void on_marks(void *self, const struct mark *marks, size_t count)
{
    struct rig *rig = self;
    for (size_t i = 0; i < count; i++) {
        assert_true(marks[i].name < rig->names);
        rig->times_ns[rig->count++ % 8] = marks[i].time_ns;
    }
}

static void on_lost(void *self, uint64_t count, const char *reason)
{
    (void)reason;
    ((struct rig *)self)->lost += count;
}

static int set_up(void **state)
{
    static struct rig rig;
    char address[MARKS_ADDRESS_BYTES];
    int fd = mark_pool_create(address);
    assert_true(fd >= 0);
    assert_int_equal(ftruncate(fd, 0), -1);
    rig = (struct rig){
        .pool = mmap(NULL, sizeof *rig.pool, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0),
        .sink = {&rig, .region_name = on_name, .marks = on_marks, .marks_lost = on_lost},
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .outlet = {&rig.sink, &rig.mutex},
    };
    close(fd);
    rig.reader = pool_reader_create(rig.pool, 0, &rig.outlet);
    rig.pool->header.stream_count = 1;
    rig.pool->names[0].text[0] = 'a';
    *state = &rig;
    return 0;
}

static int tear_down(void **state)
{
    struct rig *rig = *state;
    pool_reader_destroy(rig->reader);
    return munmap(rig->pool, sizeof *rig->pool);
}

static void fill(struct rig *rig, uint32_t chunk, uint32_t slot, int64_t time_ns)
{
    rig->pool->chunks[chunk][slot].time_ns = time_ns;
    rig->pool->chunks[chunk][slot].tag = TAG_FILLED;
}

/* Chunk 0 has three slots, of which the second is not filled; the track has gone on to chunk 1. */
static void leave_a_hole(struct rig *rig)
{
    rig->pool->taken[0] = 3;
    rig->pool->links[1] = head_make(1, 0, 3);
    rig->pool->tracks[0].head = head_make(2, 1, 1);
    fill(rig, 0, 0, 10);
    fill(rig, 0, 2, 30);
    fill(rig, 1, 0, 40);
    pool_reader_drain(rig->reader, false);
    assert_memory_equal(rig->times_ns, ((int64_t[]){10, 30, 40}), 3 * sizeof(int64_t));
    assert_int_equal(rig->pool->taken[0], 3);
}

static void a_late_writer_keeps_its_slot_and_its_order(void **state)
{
    struct rig *rig = *state;
    leave_a_hole(rig);
    fill(rig, 0, 1, 20);
    fill(rig, 1, 1, 50);
    rig->pool->tracks[0].head++;
    pool_reader_drain(rig->reader, true);
    assert_memory_equal(rig->times_ns + 3, ((int64_t[]){20, 50}), 2 * sizeof(int64_t));
    assert_int_equal(rig->lost, 0);
    assert_int_equal(rig->pool->taken[0], 2);
    assert_int_equal(rig->pool->chunks[0][2].tag, 0);
}

static void a_dead_writer_costs_one_mark(void **state)
{
    struct rig *rig = *state;
    leave_a_hole(rig);
    pool_reader_drain(rig->reader, true);
    assert_int_equal(rig->count, 3);
    assert_int_equal(rig->lost, 1);
}

static void overwritten_memory_is_a_loss_and_no_crash(void **state)
{
    struct rig *rig = *state;
    struct mark_pool *pool = rig->pool;
    uint64_t seed = 7;
    memset(pool->names[1].text, 0xff, 3 * sizeof pool->names[1]);
    for (uint32_t round = 1; round <= 3000; round++) {
        uint64_t bits = next_random(&seed);
        uint32_t chunk = bits % 4, track = (bits >> 8) % POOL_TRACKS;
        pool->header.stream_count = (uint32_t)(bits >> 16) % 100000;
        pool->links[chunk] = bits & 16 ? pool->tracks[track].head : next_random(&seed);
        pool->tracks[track].head =
            bits & 32 ? head_make(head_serial(pool->tracks[track].head) + 1, chunk, round % 2000)
                      : next_random(&seed);
        for (size_t i = 0; i < 64; i++) {
            struct pool_slot *slot = &pool->chunks[chunk][i];
            slot->time_ns = (int64_t)(next_random(&seed) >> i);
            slot->stream = (uint32_t)(next_random(&seed) >> i);
            slot->tag = (uint32_t)(next_random(&seed) >> i);
        }
        pool_reader_drain(rig->reader, false);
    }
    assert_true(rig->count > 0 && rig->lost > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_late_writer_keeps_its_slot_and_its_order, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_dead_writer_costs_one_mark, set_up, tear_down),
        cmocka_unit_test_setup_teardown(overwritten_memory_is_a_loss_and_no_crash, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
