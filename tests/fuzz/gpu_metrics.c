/* amdgpu's binary table. A part is the start of one; the rest, up to its stated size, is unfilled.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "source/gpu/amd_table.h"
#include "support/fuzz.h"

/* From a buffer of exactly that size, so that a sanitizer sees any read beyond it. */
static void decode(const struct part *part, size_t size, struct amd_table *table)
{
    unsigned char *bytes = malloc(size ? size : 1);
    CHECK(bytes);
    memset(bytes, 0xff, size);
    memcpy(bytes, part->data, size < part->size ? size : part->size);
    bool is_known = amd_table_decode(bytes, size, table) == AMD_TABLE_KNOWN;
    free(bytes);
    for (int metric = 0; metric <= METRIC_SLOWED; metric++) {
        struct reading value = table->values[metric];
        if (!value.valid)
            continue;
        CHECK(is_known);
        CHECK((metric != METRIC_UTIL && metric != METRIC_MEM_UTIL) || value.raw <= 100);
        printf("%s %" PRIu64 "\n", metric_infos[metric].name, value.raw);
    }
    for (size_t i = 0; i < AMD_MAX_PARTITIONS; i++)
        CHECK(!table->partition_util[i].valid || table->partition_util[i].raw <= 100);
}

void fuzz_target(const struct input *input)
{
    struct amd_table before = {0}, now;
    EACH_PART (part, input) {
        const unsigned char *bytes = (const unsigned char *)part->data;
        size_t stated = part->size < 2 ? 0 : bytes[0] | (size_t)bytes[1] << 8;
        decode(part, part->size, &now);
        decode(part, stated < AMD_TABLE_MAX_BYTES ? stated : AMD_TABLE_MAX_BYTES, &now);
        for (enum metric metric = METRIC_THROTTLED; metric <= METRIC_SLOWED; metric++) {
            struct reading held = amd_table_throttled(&before, &now, metric);
            CHECK(!held.valid || held.raw <= 1);
        }
        before = now;
    }
}
