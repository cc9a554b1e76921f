#include "unit.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "format/power_log.h"

#define PARIS "CET-1CEST,M3.5.0,M10.5.0/3"
#define SMI "timestamp, power.draw [W]\n"
#define AT "2024/03/20 10:00:"

/*
 * `expected` has each series' seconds from the log's first time, then each power channel's kind and
 * watts; or it is NULL for a refusal. `message` is part of the error or of a warning; NULL for
 * none.
 */
struct example {
    const char *text, *expected, *message;
    struct power_log_options options;
};

#define READS(text_, expected_)                  \
    {                                            \
        .text = (text_), .expected = (expected_) \
    }
#define WARNS(text_, expected_, part)                               \
    {                                                               \
        .text = (text_), .expected = (expected_), .message = (part) \
    }
#define FAILS(text_, part)                 \
    {                                      \
        .text = (text_), .message = (part) \
    }

static int read_text(const char *text, const struct power_log_options *options,
                     struct power_log *log, struct error *err)
{
    int fd = memfd_create("log", 0);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    int rc = power_log_read(path, options, log, err);
    close(fd);
    return rc;
}

static void describe(const struct power_log *log, FILE *out)
{
    for (size_t i = 0; i < log->series_count; i++) {
        const struct log_series *series = &log->series[i];
        const struct catalog *catalog = &series->catalog;
        fputs(i ? " | t" : "t", out);
        for (size_t row = 0; row < series->row_count; row++)
            fprintf(out, " %g", clock_seconds(series->unix_ns[row] - log->series[0].unix_ns[0]));
        for (size_t j = 0; j < catalog->channel_count; j++) {
            if (catalog->channels[j].metric != METRIC_POWER)
                continue;
            fprintf(out, " %s",
                    device_kind_names[catalog->devices[catalog->channels[j].device].kind]);
            for (size_t row = 0; row < series->row_count; row++) {
                struct reading reading = series->readings[row * catalog->channel_count + j];
                fprintf(out, reading.valid ? " %.10g" : " -", (double)reading.raw / 1e6);
            }
        }
    }
}

static void check(const struct example *examples, size_t count)
{
    size_t faults = 0;
    for (const struct example *example = examples; example < examples + count; example++) {
        struct power_log log;
        struct error err = {""};
        int rc = read_text(example->text, &example->options, &log, &err);
        char found[512] = "";
        FILE *out = fmemopen(found, sizeof found, "w");
        describe(&log, out);
        fclose(out);
        const char *said = log.warnings.count ? log.warnings.items[0] : err.text;
        if ((rc < 0) != !example->expected || strcmp(found, rc < 0 ? "" : example->expected) != 0 ||
            (example->message ? !strstr(said, example->message) : *said != '\0')) {
            print_error("%s\ngave \"%s\" and said \"%s\"\n\n", example->text, found, said);
            faults++;
        }
        power_log_clear(&log);
    }
    assert_int_equal(faults, 0);
}

#define PLAIN "t 0 1 node 1200.5 90"
static const struct example layouts[] = {
    READS("time,power\n0,1200.5\n1,90\n", PLAIN),
    READS("TIME;VALUE\r\n0;1.200,5\r\n1;90", PLAIN),
    READS("sep=:\ntime:watts\n0:1200.5\n1:90\n", PLAIN),
    READS("time\tpower\r0\t1 200,5\r1\t90\r", PLAIN),
    READS("# time  power\n2024-03-20 10:00:00   1200.5\n2024-03-20 10:00:01  90\n", PLAIN),
    READS("| time | power |\n|---|---|\n| 0 | 1200.5 |\n| 1 | 90 |\n", PLAIN),
    READS("\"time\",\"a \"\"b\"\"\",\"power\"\n0,\"x,\ny\",\"1,200.5\"\n1,5\" disk,90\n", PLAIN),
    READS("Time log, rack 4\nTime zone,UTC\nInterval,1\n\ntime,power\n0,1200.5\n1,90\n", PLAIN),
    READS("time,power,\n0,1200.5,\n,,\n# pause\ntime,power,\n1,90,\nTotal,1290.5,\n", PLAIN),
    READS("time,power\nms,kW\n0,1.2005\n1000,0.09\n", PLAIN),
    READS("time,power\n0,1.2005 kW\n1,90W\n", PLAIN),
    READS(",time,index,power\n0,0,0,1200.5\n1,1,1,90\n", PLAIN),
    READS("time,power,note\n0,1200.5\n1,90\n", PLAIN),
    WARNS("time,power\n0,1200.5\nlost\n??,5\n1,90\n", PLAIN, "2 unreadable rows"),
    WARNS("time,power\n0,1200.5\n1,90\n2", PLAIN, "line 4"),
    FAILS("time,power\n0,1,5\n1,2,5\n", ":2: it has 3 cells"),
    FAILS("time,cpu,gpu\n0,1,2\ntime,gpu,cpu\n1,2,1\n", ":3: a header with other columns"),
    FAILS("0,100\n1,100\n", "column names"),
    FAILS("time,power\n", "holds no table"),
    FAILS("", "holds no table"),
    FAILS("time,power\n0,5\n", "only time"),
};

static const struct example numbers[] = {
    READS("time,power\n0,1.234\n1,2.345\n", "t 0 1 node 1.234 2.345"),
    READS("time;power\n0;1,234\n1;2,5\n", "t 0 1 node 1.234 2.5"),
    READS("time;power\n0;1.234\n0,5;987\n", "t 0 0.5 node 1234 987"),
    READS("time,power\n0,\"1,234\"\n1,987.5\n", "t 0 1 node 1234 987.5"),
    WARNS("time;power\n0;73,634\n1;70,669\n", "t 0 1 node 73.634 70.669", "as a decimal"),
    WARNS("time;dram;cpu0\n0;1,250;70,125\n1;1,250;70,125\n",
          "t 0 1 dram 1.25 1.25 cpu 70.125 70.125", "as a decimal"),
    FAILS("time,wall_w\n0,\n1,\n", "no readings"),
    FAILS("time;power\n0;1,234\n1;1,345\n", ":2: '1,234'"),
    FAILS("time,power\n0,987\n1,1.234\n", ":3: '1.234'"),
    FAILS("time;power\n0;1,5\n1;2.5\n2;1.234\n", "both decimal"),
    READS("time,power\n0,5\n1,\n2,NaN\n3,n/a\n4,0\n", "t 0 1 2 3 4 node 5 - - - 0"),
    WARNS("time,power\n0,5\n1,-1\n2,4294967295\n3,oops\n4,5 V\n", "t 0 1 2 3 4 node 5 - - - -",
          "4 impossible"),
    WARNS("time,gpu_mw\n0,65535\n1,4294967295\n", "t 0 1 gpu 65.535 -", "line 3"),
    WARNS("time,power\n0,120.5\n1,121.5\n2,12", "t 0 1 2 node 120.5 121.5 -", "cut short"),
    FAILS("time,gpu_w\n0,\n1,\n", "no reading"),
};

static const struct example columns[] = {
    READS("time,CPU0,Dram,gpu,wall\n0,1,2,30,40\n1,1,2,30,40\n",
          "t 0 1 cpu 1 1 dram 2 2 gpu 30 30 node 40 40"),
    READS("time,gpu_util,cpu_temp,gpu0_mem,cpu_energy_j,cpu_time,gpu0_limit_w,GPU0 [%],fan,gpu0_w\n"
          "0,1,2,3,4,5,6,7,8,9\n1,1,2,3,4,5,6,7,8,9\n",
          "t 0 1 gpu 9 9"),
    READS("time,cpu,power\n0,5 %,9\n1,5 %,9\n", "t 0 1 node 9 9"),
    READS("time,cpu_total_w,cpu0_w,cpu1_w\n0,3,1,2\n1,3,1,2\n", "t 0 1 cpu 1 1 cpu 2 2"),
    READS("time,gpu1_w,gpu10_w,gpu_w\n0,1,2,3\n1,1,2,3\n", "t 0 1 gpu 1 1 gpu 2 2"),
    FAILS("time,cpu_total_w,cpu0_w,cpu1_w\n0,9,1,2\n1,9,1,2\n", "--cpu-columns"),
    FAILS("time,gpu_w,gpu_w\n0,5,5\n1,5,5\n", "--gpu-columns"),
    WARNS("time,cpu0_w,cpu0_core_w\n0,9,1\n1,9,1\n", "t 0 1 cpu 9 9", "'cpu0_core_w'"),
    WARNS("time,cpu_w,cpu_nice\n0,9,1\n1,9,1\n", "t 0 1 cpu 9 9", "'cpu_nice'"),
    WARNS("time,gpu0_w,gpu1_w\n0,9,ERR!\n1,9,ERR!\n", "t 0 1 gpu 9 9 gpu - -", "'gpu1_w'"),
    WARNS("time,gpu0_w,gpu1_power_v2\n0,9,1\n1,9,1\n", "t 0 1 gpu 9 9", "'gpu1_power_v2'"),
    WARNS("time,reading\n0,9\n1,9\n", "t 0 1 node 9 9", "to be watts"),
    FAILS("time,wall_w,bmc_w\n0,1,2\n1,1,2\n", "'wall_w', 'bmc_w' are ambiguous"),
    FAILS("time,energy_kwh\n0,1\n1,2\n", "no column of watts"),
    FAILS("time,Power (MW)\n0,1\n1,2\n", "megawatts"),
    {"time,Wall [kW],bmc_w\n0,1,2\n1,1,2\n", "t 0 1 node 1000 1000", NULL, {.node_column = "wall"}},
    {"time,a,b,cpu\n0,1,2,3\n1,1,2,3\n", "t 0 1 cpu 1 1 cpu 2 2", NULL, {.cpu_columns = "A, 3"}},
    {"time,cpu,a_w,b_w\n0,1,2,3\n1,1,2,3\n", "t 0 1 cpu 1 1", NULL, {.node_column = "none"}},
    {"time,a\n0,1\n1,1\n", NULL, "no column 'b' (--gpu-columns)", {.gpu_columns = "b"}},
    {"time,a\n0,1\n1,1\n", NULL, "already", {.cpu_columns = "a", .gpu_columns = "a"}},
    {"time,a_j\n0,1\n1,1\n", NULL, "not in a unit of power", {.cpu_columns = "a_j"}},
    {"n,power\n0,1\n2,1\n", "t 0 2 node 1 1", NULL, {.time_column = "n"}},
    FAILS("n,power\n0,1\n2,1\n", "--time-column"),
};

static const struct example orders[] = {
    READS("time,power\n2,3\n0,1\n1,2\n", "t 0 1 2 node 1 2 3"),
    READS("time,w\n0,1\n1,2\n1,2\n2,3\n3,4\n", "t 0 1 2 3 node 1 2 3 4"),
    WARNS("time,power\n0,1\n1,2\n1,4\n2,3\n", "t 0 1 2 node 1 3 3", "line 4"),
    FAILS("time,power\n0,1\n0,9\n1,1\n1,9\n", "2 rows each"),
    FAILS("time,w\n0,1\n1,1\n2,1\n3,1\n4,1\n5,1\n6,1\n0,9\n1,9\n2,9\n3,9\n4,9\n", "starts again"),
    FAILS("time,host,power\n0,a,1\n0.1,b,9\n1,a,1\n1.1,b,9\n", "'host' names several"),
    READS("time,gpu,power\n0,0,1\n0,1,9\n1,0,1\n1,1,9\n", "t 0 1 gpu 1 1 | t 0 1 gpu 9 9"),
    READS("time_ms,w\n0,1\n500,1\n", "t 0 0.5 node 1 1"),
    WARNS("time,w\n0,1\n500,1\n", "t 0 500 node 1 1", "to be seconds"),
    READS("time,w\n23:59:59,1\n00:00:01,2\n", "t 0 2 node 1 2"),
    READS("time,w\n59:59.5,1\n00:00.5,2\n", "t 0 1 node 1 2"),
    FAILS("time,w\n10:15,1\n10:16,2\n", "hours and minutes"),
    READS("time,w\n12/01/2024 00:00,1\n13/01/2024 00:00,2\n", "t 0 86400 node 1 2"),
    FAILS("time,w\n01/02/2024 10:00,1\n01/02/2024 10:01,2\n", ":2: the date in '01/02/2024"),
    {"time,w\n1/2/24 0:00,1\n1/3/24 0:00,2\n", "t 0 86400 node 1 2", NULL, {.date_order = "mdy"}},
    {"time,w\n1/13/2024,1\n1/14/2024,2\n", NULL, "no date in the order", {.date_order = "dmy"}},
    READS("time,w\n2025-03-30 01:59,1\n2025-03-30 03:00,2\n", "t 0 60 node 1 2"),
    FAILS("time,w\n2025-03-30 01:59,1\n2025-03-30 02:00,2\n", "TZ"),
    READS("time,w\n2025-10-26 01:30,1\n2025-10-26 02:00,2\n2025-10-26 02:30,3\n"
          "2025-10-26 02:00,4\n2025-10-26 02:30,5\n2025-10-26 03:00,6\n",
          "t 0 1800 3600 5400 7200 9000 node 1 2 3 4 5 6"),
    READS(
        "time,w\n2025-10-26 03:00,4\n2025-10-26 02:00,3\n2025-10-26 02:00,2\n2025-10-26 01:00,1\n",
        "t 0 3600 7200 10800 node 1 2 3 4"),
    FAILS("time,w\n2025-10-26 01:30,1\n2025-10-26 02:30,2\n2025-10-26 03:30,3\n", "twice"),
};

static const struct example nvidia_smi[] = {
    READS("timestamp, power.limit [W], power.draw.instant [W], power.draw [W]\n" AT
          "00.000, 400.00, 70.00, 60.00\n" AT "01.000, 400.00, 70.00, [N/A]\n",
          "t 0 1 gpu 60 -"),
    READS("timestamp, power.draw [W], power.draw.average [W]\n" AT
          "00.000, [Not Supported], 70.00 W\n" AT "01.000, [Not Supported], 71.00 W\n",
          "t 0 1 gpu 70 71"),
    {"timestamp, power.draw [W], power.draw.instant [W]\n" AT "00, 1, 2\n" AT "01, 1, 2\n",
     "t 0 1 gpu 2 2",
     NULL,
     {.gpu_columns = "power.draw.instant"}},
    WARNS(SMI AT "00.000, 60.25 W\n" SMI AT "01.000, 61.25 W\n" AT "02.000, 61.2",
          "t 0 1 2 gpu 60.25 61.25 -", "cut short"),
    READS("timestamp, index, power.draw [W]\n" AT "00.000, 0, 60\n" AT "00.002, 1, 300\n" AT
          "01.000, 0, 61\n" AT "01.002, 1, 301\n",
          "t 0 1 gpu 60 61 | t 0.002 1.002 gpu 300 301"),
    FAILS(SMI AT "00.000, 60\n" AT "00.002, 60\n" AT "01.000, 60\n" AT "01.003, 60\n", "2 GPUs"),
    FAILS(SMI AT "00, 60\n" AT "00, 60\n" AT "00, 60\n" AT "01, 60\n" AT "01, 60\n" AT "01, 60\n",
          "3 GPUs"),
    WARNS(SMI AT "00, 6\n" AT "01, 90\n" AT "02, 7\n" AT "03, 91\n" AT "04, 6\n" AT "05, 90\n" AT
                 "06, 7\n" AT "07, 90\n",
          "t 0 1 2 3 4 5 6 7 gpu 6 90 7 91 6 90 7 90", "take turns"),
    FAILS("timestamp, power.limit [W]\n" AT "00, 400\n" AT "01, 400\n", "no column of watts"),
};

#define EXAMPLES_TEST(name, examples)            \
    static void name(void **state)               \
    {                                            \
        (void)state;                             \
        check(examples, ARRAY_LENGTH(examples)); \
    }

EXAMPLES_TEST(saved_files_read_like_clean_ones, layouts)
EXAMPLES_TEST(numbers_are_not_guessed, numbers)
EXAMPLES_TEST(each_watt_counts_once, columns)
EXAMPLES_TEST(rows_are_put_in_order, orders)
EXAMPLES_TEST(nvidia_smi_logs_read, nvidia_smi)

static void every_form_of_time_gives_the_same_moments(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "time,w\n1650478346,1\n1650478346.5,1\n",
        "time,w\n1650478346000,1\n1650478346500,1\n",
        "time,w\n1650478346000000,1\n1650478346500000,1\n",
        "time,w\n1650478346000000000,1\n1650478346500000000,1\n",
        "time,w\n44671.8419675926,1\n44671.8419733796,1\n",
        "elapsed,time,w\n0,2022-04-20 20:12:26,1\n0.5,2022-04-20 20:12:26.5,1\n",
        "Time (UTC),w\n2022-04-20 18:12:26,1\n2022-04-20 18:12:26.5,1\n",
        "Time (UTC-4),w\n2022-04-20 14:12:26,1\n2022-04-20 14:12:26.5,1\n",
        "Datum;Zeit;W\n20.04.2022;20:12:26;1\n20.04.2022;20:12:26,5;1\n",
        "w,time,date\n1,8:12:26 PM,4/20/22\n1,8:12:26.5 PM,4/20/22\n",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        struct power_log log;
        struct error err;
        if (read_text(texts[i], NULL, &log, &err) < 0)
            fail_msg("%s", err.text);
        assert_false(log.elapsed_time);
        assert_int_equal(log.series[0].unix_ns[0], 1650478346 * NS_PER_S);
        assert_int_equal(log.series[0].catalog.period_ns, NS_PER_S / 2);
        power_log_clear(&log);
    }
}

static void nvidia_smi_describes_its_gpus(void **state)
{
    (void)state;
    const char *text =
        "timestamp, index, name, uuid, pci.bus_id, utilization.gpu [%], utilization.memory [%], "
        "memory.used [MiB], memory.total [MiB], temperature.gpu, power.draw [W]\n" AT
        "00, 3, NVIDIA A100, GPU-ab, 00000000:3B:00.0, 97 %, 40 %, 2048 MiB, 4096 MiB, 71, 9 W\n" AT
        "01, 3, NVIDIA A100, GPU-ab, 00000000:3B:00.0, [N/A], 40 %, 2048 MiB, 4096 MiB, 71, 9 W\n";
    struct power_log log;
    assert_int_equal(read_text(text, NULL, &log, NULL), 0);
    const struct catalog *catalog = &log.series[0].catalog;
    assert_int_equal(catalog->device_count, 1);
    assert_string_equal(catalog->devices[0].name, "gpu3");
    assert_string_equal(catalog->devices[0].id, "GPU-ab");
    assert_string_equal(catalog->devices[0].pci, "0000:3b:00.0");
    assert_string_equal(catalog->devices[0].model, "NVIDIA A100");
    assert_int_equal(catalog->devices[0].mem_total_bytes, UINT64_C(4096) << 20);
    const enum metric metrics[] = {METRIC_POWER, METRIC_UTIL, METRIC_MEM_UTIL, METRIC_MEM_USED,
                                   METRIC_TEMPERATURE};
    const uint64_t raw[] = {9000000, 97, 40, UINT64_C(2048) << 20, 71000};
    assert_int_equal(catalog->channel_count, 5);
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(catalog->channels[i].metric, metrics[i]);
        assert_int_equal(log.series[0].readings[i].raw, raw[i]);
    }
    assert_false(log.series[0].readings[6].valid);
    power_log_clear(&log);
}

static void only_single_devices_have_a_power_limit(void **state)
{
    (void)state;
    struct power_log log;
    assert_int_equal(read_text("t,cpu0,gpu_w,wall\n0,1,1,1\n1,1,1,1\n", NULL, &log, NULL), 0);
    const struct channel *channels = log.series[0].catalog.channels;
    assert_true(log.elapsed_time);
    assert_int_not_equal(channels[0].max_power_w, 0);
    assert_int_equal(channels[1].max_power_w + channels[2].max_power_w, 0);
    power_log_clear(&log);
}

static void check_damaged(const char *text)
{
    struct power_log log;
    struct error err = {""};
    if (read_text(text, NULL, &log, &err) < 0) {
        assert_int_equal(log.series_count + log.warnings.count, 0);
        assert_non_null(strstr(err.text, "/dev/fd/"));
        return;
    }
    assert_true(log.series_count > 0);
    for (const struct log_series *at = log.series; at < log.series + log.series_count; at++) {
        assert_true(at->row_count >= 2 && at->catalog.period_ns > 0);
        for (size_t row = 1; row < at->row_count; row++)
            assert_true(at->unix_ns[row] > at->unix_ns[row - 1]);
    }
    power_log_clear(&log);
}

static void damaged_logs_read_soundly_or_are_refused(void **state)
{
    (void)state;
    static const char bytes[] = "0123456789,;.:/-e \t\n\"'#[W\xc2\xe2";
    const struct example *const sets[] = {layouts, numbers, columns, orders, nvidia_smi};
    const size_t counts[] = {ARRAY_LENGTH(layouts), ARRAY_LENGTH(numbers), ARRAY_LENGTH(columns),
                             ARRAY_LENGTH(orders), ARRAY_LENGTH(nvidia_smi)};
    uint64_t seed = 1;
    for (size_t round = 0; round < 10000; round++) {
        char text[1024] = {0};
        size_t set = round % ARRAY_LENGTH(sets);
        snprintf(text, 1000, "%s\n", sets[set][next_random(&seed) % counts[set]].text);
        for (uint64_t edits = 1 + next_random(&seed) % 4; edits; edits--) {
            char *at = text + next_random(&seed) % strlen(text);
            if (next_random(&seed) % 2)
                memmove(at + 1, at, strlen(at));
            *at = bytes[next_random(&seed) % (sizeof bytes - 1)];
        }
        check_damaged(text);
    }
}

int main(void)
{
    setenv("TZ", PARIS, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_files_read_like_clean_ones),
        cmocka_unit_test(numbers_are_not_guessed),
        cmocka_unit_test(each_watt_counts_once),
        cmocka_unit_test(rows_are_put_in_order),
        cmocka_unit_test(nvidia_smi_logs_read),
        cmocka_unit_test(every_form_of_time_gives_the_same_moments),
        cmocka_unit_test(nvidia_smi_describes_its_gpus),
        cmocka_unit_test(only_single_devices_have_a_power_limit),
        cmocka_unit_test(damaged_logs_read_soundly_or_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
