#include "source/gpu/amd_table.h"

#include "base/array.h"

#define TEMPERATURE_AT 4 /* the edge up to 1.3, then the hot spot */
#define HOT_SPOT_AT 6    /* up to 1.3 */
#define HOT_SPOT_FLAG (UINT64_C(1) << 36)
#define COOL_HOT_SPOT_C 85
#define LIMITING_HOT_SPOT_C 99
#define HEAT_FLAGS (UINT64_C(0xFFFFFF) << 32) /* those below are for power and current */
#define POWER_LIMIT 1 /* among the limited cycles; the others are for heat */
#define DIES_PER_PARTITION 8
#define XGMI_LINKS 8

/* Byte offsets; 0 where a version lacks the field. 1.4 and 1.5 leave their throttle flags empty. */
struct layout {
    unsigned size, power, activity, energy, clock;
    unsigned asic_flags, common_flags, cycles;
    unsigned partitions, partition_size;
    unsigned links; /* each link's kilobytes read, and then those written */
};

static const struct layout layouts[] = {
    [1] = {96, 22, 16, 24, 54, .asic_flags = 68},
    [2] = {104, 22, 16, 24, 54, .asic_flags = 68},
    [3] = {120, 22, 16, 24, 54, .asic_flags = 68, .common_flags = 112},
    [4] = {288, 10, 12, 24, .clock = 240, .links = 104},
    [5] = {360, 10, 12, 88, .clock = 312, .links = 176},
    [6] = {1664, 10, 12, 16, 264, .cycles = 32, .partitions = 312, .partition_size = 168,
           .links = 128},
    [7] = {2208, 10, 12, 24, 296, .cycles = 40, .partitions = 344, .partition_size = 232,
           .links = 136},
    [8] = {3872, 10, 12, 24, 296, .cycles = 40, .partitions = 344, .partition_size = 440,
           .links = 136},
};

/* Little-endian; the driver fills what it does not know with ones. */
static struct reading field(const unsigned char *bytes, size_t offset, unsigned width,
                            uint64_t scale)
{
    struct reading value = {0};
    for (unsigned i = 0; offset && i < width; i++) {
        value.raw |= (uint64_t)bytes[offset + i] << 8 * i;
        value.valid |= bytes[offset + i] != 0xFF;
    }
    value.raw *= scale;
    return value;
}

static struct reading percentage(struct reading value)
{
    value.valid &= value.raw <= 100;
    return value;
}

static struct reading throttle_flag(const unsigned char *bytes, const struct layout *layout)
{
    struct reading flags = field(bytes, layout->common_flags, 8, 1);
    /* Radeon 7000 cards raise this flag even when cold. */
    if (field(bytes, HOT_SPOT_AT, 2, 1).raw < COOL_HOT_SPOT_C)
        flags.raw &= ~HOT_SPOT_FLAG;
    if (!flags.valid)
        flags = field(bytes, layout->asic_flags, 4, 1);
    flags.raw = flags.raw != 0;
    return flags;
}

/* A chip's own flags, which are all that 1.1 and 1.2 have, differ in meaning. */
static struct reading heat_flag(const unsigned char *bytes, const struct layout *layout)
{
    struct reading flags = field(bytes, layout->common_flags, 8, 1);
    if (field(bytes, HOT_SPOT_AT, 2, 1).raw < LIMITING_HOT_SPOT_C)
        flags.raw &= ~HOT_SPOT_FLAG;
    flags.raw = (flags.raw & HEAT_FLAGS) != 0;
    return flags;
}

static struct reading partition_util(const unsigned char *bytes, size_t offset)
{
    uint64_t sum = 0, count = 0;
    for (size_t die = 0; die < DIES_PER_PARTITION; die++) {
        struct reading busy = percentage(field(bytes, offset + 4 * die, 4, 1));
        sum += busy.valid ? busy.raw : 0;
        count += busy.valid;
    }
    return (struct reading){.raw = count ? (sum + count / 2) / count : 0, .valid = count > 0};
}

static void decode_tail(const unsigned char *bytes, const struct layout *layout,
                        struct amd_table *table)
{
    table->values[METRIC_FREQUENCY] = field(bytes, layout->clock, 2, 1);
    table->values[METRIC_THROTTLED] = throttle_flag(bytes, layout);
    table->values[METRIC_SLOWED] = heat_flag(bytes, layout);
    for (size_t i = 0; layout->links && i < 2 * (size_t)XGMI_LINKS; i++) {
        struct reading link = field(bytes, layout->links + 8 * i, 8, 1024);
        table->link_bytes[i / XGMI_LINKS].raw += link.valid ? link.raw : 0;
        table->link_bytes[i / XGMI_LINKS].valid |= link.valid;
    }
    if (!layout->cycles)
        return;
    table->cycles = field(bytes, layout->cycles, 4, 1);
    for (size_t i = 0; i < ARRAY_LENGTH(table->limited_cycles); i++)
        table->limited_cycles[i] = field(bytes, layout->cycles + 4 * (i + 1), 4, 1);
    for (size_t i = 0; i < AMD_MAX_PARTITIONS; i++)
        table->partition_util[i] =
            partition_util(bytes, layout->partitions + i * layout->partition_size);
}

enum amd_table_kind amd_table_decode(const unsigned char *bytes, size_t length,
                                     struct amd_table *table)
{
    *table = (struct amd_table){0};
    if (length < 4)
        return AMD_TABLE_NONE;
    unsigned size = bytes[0] | (unsigned)bytes[1] << 8;
    table->major = bytes[2];
    table->minor = bytes[3];
    if (table->major == 2 || table->major == 3)
        return AMD_TABLE_INTEGRATED;
    if (table->major != 1 || !table->minor || table->minor >= ARRAY_LENGTH(layouts))
        return AMD_TABLE_UNKNOWN;
    /* From 1.6 on the size depends on array lengths, all behind the energy, that have changed. */
    const struct layout *layout = &layouts[table->minor];
    if (size > length || (layout->cycles ? size < layout->energy + 8 : size != layout->size))
        return AMD_TABLE_UNKNOWN;

    table->values[METRIC_ENERGY] = field(bytes, layout->energy, 8, 1);
    table->values[METRIC_POWER] = field(bytes, layout->power, 2, 1000000);
    table->values[METRIC_TEMPERATURE] = field(bytes, TEMPERATURE_AT, 2, 1000);
    table->values[METRIC_UTIL] = percentage(field(bytes, layout->activity, 2, 1));
    table->values[METRIC_MEM_UTIL] = percentage(field(bytes, layout->activity + 2, 2, 1));
    if (size == layout->size)
        decode_tail(bytes, layout, table);
    return AMD_TABLE_KNOWN;
}

struct reading amd_table_throttled(const struct amd_table *before, const struct amd_table *now,
                                   enum metric metric)
{
    uint32_t cycles = (uint32_t)(now->cycles.raw - before->cycles.raw);
    if (!now->cycles.valid || !before->cycles.valid || !cycles)
        return now->values[metric];
    struct reading throttled = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(now->limited_cycles); i++) {
        if (!now->limited_cycles[i].valid || !before->limited_cycles[i].valid ||
            (metric == METRIC_SLOWED && i == POWER_LIMIT))
            continue;
        uint32_t limited = (uint32_t)(now->limited_cycles[i].raw - before->limited_cycles[i].raw);
        throttled.raw |= limited > cycles / 2;
        throttled.valid = true;
    }
    return throttled;
}
