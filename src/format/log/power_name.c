#include "format/log/power_name.h"

#include <string.h>

#include "base/array.h"
#include "format/table/number.h"

#define SAMPLE_CELLS 32

static const char other_units[] =
    "%|pct|percent|j|uj|mj|kj|joule|joules|wh|mwh|kwh|ws|w h|kw h|watt hour|watt hours|"
    "kilowatt hour|kilowatt hours|celsius|degc|hz|khz|mhz|ghz|volt|volts|mv|amp|amps|ma|va|kva|var|"
    "kvar|rpm|bytes|kb|mb|gb|kib|mib|gib";
/* These may be in watts, and are still not what was drawn. */
static const char not_drawn[] = "limit|cap|capping|tdp|budget|rated|max|maximum|min|minimum|peak|"
                                "std|stddev|stdev|error|factor|apparent|reactive|per|state";
static const char other_quantities[] =
    "util|utilization|utilisation|busy|idle|temp|temperature|energy|freq|frequency|clock|clocks|"
    "clk|voltage|speed|id|idx|index|count|num|number|name|uuid|time|cycles|instructions|ratio|"
    "mode|status|pstate|throttle|throttled|intensity|price|cost|c|v|s|ms|us|ns|seconds";
/* Another quantity, unless the name says power too: gpu_usage, power_usage. */
static const char other_unless_power[] = "usage|use|load|current|mem|memory|fan|used|free|user|"
                                         "sys|iowait|cores|threads|sm|epoch|step|sample|row|pid";
static const char power_words[] = "power|pwr|draw|wattage|leistung|puissance|potencia";
static const char node_words[] = "value|wall|node|total|system|pdu|bmc|ipmi|dcmi|meter|psu|p";
static const char total_words[] = "total|tot|sum|all";
static const char rail_words[] = "core|cores|uncore|pp|mem|memory|hbm|vram|soc|sram";
static const char filler_words[] = "package|pkg|socket|rapl|board|device|card|usage|use|load|"
                                   "consumption|current|avg|average|mean|instant|value|in|milli|"
                                   "kilo|micro|mega";

double power_unit_w(const struct words *words)
{
    static const struct {
        const char *names;
        double watts;
    } units[] = {
        {"uw|microwatt|microwatts|micro watt|micro watts", 1e-6},
        {"mw|milliwatt|milliwatts|milli watt|milli watts|mwatt|mwatts", 1e-3},
        {"kw|kilowatt|kilowatts|kilo watt|kilo watts|kwatt|kwatts", 1e3},
        {"megawatt|megawatts|mega watt|mega watts", 1e6},
        {"w|watt|watts", 1},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        if (words_have(words, units[i].names))
            return units[i].watts;
    }
    return 0;
}

/* Adds the unit that the cells carry, if any, to the words. */
static void look_at_cells(const struct csv_table *table, size_t column, struct power_name *name,
                          struct words *words)
{
    size_t seen = 0, numbers = 0;
    for (size_t row = 0; row < table->row_count && seen < SAMPLE_CELLS; row++) {
        const char *cell = table_cell(table, row, column);
        struct number number;
        struct words unit;
        if (number_is_missing(cell))
            continue;
        seen++;
        if (!number_scan(cell, &number))
            continue;
        words_split(&unit, number.suffix);
        if (*number.suffix && !power_unit_w(&unit) && !words_have(&unit, other_units))
            continue;
        if (!numbers++)
            words_append(words, number.suffix);
    }
    name->empty = !seen;
    name->numeric = numbers && numbers * 2 >= seen;
}

/* True if the key has a word that is no number, and so could mean anything. */
static bool find_key(const struct words *words, struct power_name *name)
{
    bool strange = false;
    struct words word;
    for (const char *cursor = words->text; words_next(&cursor, &word);) {
        if (words_are(&word, total_words)) {
            name->total = true;
        } else if (words_are(&word, rail_words)) {
            name->rail = name->kind != DEVICE_DRAM;
        } else if (!words_are(&word, "cpu|gpu|dram") && !words_are(&word, filler_words) &&
                   !words_are(&word, power_words) && !power_unit_w(&word)) {
            strange |= word.text[0] < '0' || word.text[0] > '9';
            words_append(&name->key, word.text);
        }
    }
    return strange;
}

static enum device_kind find_kind(const struct words *words)
{
    if (words_begin(words, "gpu"))
        return DEVICE_GPU;
    if (!words_begin(words, "cpu|dram"))
        return DEVICE_NODE;
    return words_have(words, "dram") ? DEVICE_DRAM : DEVICE_CPU;
}

void power_name_read(const struct csv_table *table, size_t column, struct power_name *name)
{
    const struct table_column *header = &table->columns[column];
    struct words words = header->words;
    *name = (struct power_name){.kind = find_kind(&words)};
    look_at_cells(table, column, name, &words);
    double unit_w =
        power_unit_w(&header->words) ? power_unit_w(&header->words) : power_unit_w(&words);
    name->unit_w = unit_w ? unit_w : 1;
    name->unit_in_doubt =
        unit_w == 1e-3 && (strstr(header->name, "MW") || strstr(header->unit, "MW"));
    name->other_unit = words_have(&words, other_units);
    bool strange = find_key(&words, name), says_power = words_have(&words, power_words);

    bool other_quantity = words_have(&words, other_quantities) ||
                          (!says_power && words_have(&words, other_unless_power));
    /* A component that may be power is left to be warned of, so that none goes missing unseen. */
    bool may_be_power = name->kind != DEVICE_NODE && says_power;
    bool text = !name->numeric && !name->empty;
    if (name->other_unit || words_have(&words, not_drawn) || !words.text[0])
        name->sign = POWER_NEVER;
    else if ((other_quantity || text) && !unit_w)
        name->sign = may_be_power ? POWER_UNKNOWN : POWER_NEVER;
    else if (unit_w || says_power)
        name->sign = POWER_STATED;
    else if (name->kind == DEVICE_NODE ? words_have(&words, node_words) : !strange)
        name->sign = POWER_LIKELY;
    else
        name->sign = POWER_UNKNOWN;
}
