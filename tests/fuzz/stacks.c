/* A run's file of stacks to a report; symbols' names; and a runtime's map of generated code. */
#include <string.h>
#include <unistd.h>

#include "stacks/demangle.h"
#include "stacks/perf_map.h"
#include "support/cli.h"
#include "support/loose_recording.h"

/* 100 W for 2 s. */
static const char recording[] =
    "H{\"host\":\"n1\",\"cpus\":1}\n"
    "S{\"name\":\"rapl\",\"state\":\"ok\",\"period_ns\":1000000000,\"devices\":[{\"kind\":\"cpu\"}]"
    ","
    "\"channels\":[{\"metric\":\"energy\",\"kind\":\"counter\",\"scale_num\":1000000}]}\n"
    "@ 1000000000 0: 0\nB{\"time_ns\":1000000000}\n@ 2000000000 0: 100\n@ 3000000000 0: 200\n"
    "E{\"time_ns\":3000000000}\n";

static void read_map(const struct part *part)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *file = fopen(path, "wxe");
    CHECK(file && fwrite(part->data, 1, part->size, file) == part->size && fclose(file) == 0);
    struct perf_map map = {.inner_pid = getpid()};
    struct stack_tree *tree = stack_tree_create();
    for (uint64_t address = 0x1000; address < 0x1100; address += 0x40) {
        uint32_t name = perf_map_name(&map, getpid(), &(struct view){{0}}, address, 1, tree);
        printf("%s ", name == NAME_NONE ? "unnamed" : "named");
    }
    unlink(path);
    stack_tree_destroy(tree);
    perf_map_clear(&map);
}

void fuzz_target(const struct input *input)
{
    const struct part *first = input->parts;
    if (part_is(first, "symbol")) {
        char name[STACK_NAME_BYTES];
        demangle(first->data, name, sizeof name);
        printf("[%s]\n", name);
    } else if (part_is(first, "map")) {
        read_map(first);
    } else {
        scratch_write("n1.stacks", first->data, first->size);
        loose_write("n1.jwr", recording, strlen(recording));
        cli_report(input, ".");
    }
}
