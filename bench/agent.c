/* What a tick and a scrape cost the agent, beside node_exporter and beside the floor. */
#include <arpa/inet.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/sysroot.h"
#include "harness.h"
#include "source/proc_file.h"

#define PERIOD_NS (100 * NS_PER_MS)
#define WINDOWS 7
#define WINDOW_TICKS 20
#define JOBS 64
#define MANY_CPUS 128
#define SCOPE "jobs/fs/cgroup/system.slice/slurmstepd.scope"
#define NODE_EXPORTER "/usr/bin/prometheus-node-exporter"
#define PRESSURE                                                                       \
    "some avg10=0.00 avg60=0.00 avg300=0.00 total=123456\nfull avg10=0.00 avg60=0.00 " \
    "avg300=0.00 total=12345\n"

/* The agent reads the first three of a step, and all of a job. */
static const char *const cgroup_files[][2] = {
    {"cpu.stat", "usage_usec 9320889\nuser_usec 5225083\nsystem_usec 4095805\nnr_periods 0\n"},
    {"memory.current", "11653120\n"},
    {"memory.peak", "21653120\n"},
    {"memory.stat", "anon 8000000\nfile 3000000\nkernel 600000\nkernel_stack 98304\npagetables "
                    "200000\nsec_pagetables 0\npercpu 1000\nsock 0\nvmalloc 0\nshmem 4096\n"},
    {"io.stat", "259:0 rbytes=1459200 wbytes=314773504 rios=192 wios=353 dbytes=0 dios=0\n"},
    {"cpu.pressure", PRESSURE},
    {"memory.pressure", PRESSURE},
    {"io.pressure", PRESSURE},
};

struct subject {
    pid_t pid;
    int fd; /* a connection that is kept, as Prometheus keeps its own; -1 for the floor */
    bool asks_gzip;
    double per_tick_us[WINDOWS];
};

static void add_group(struct text_list *files, const char *folder, size_t count)
{
    run_program((const char *[]){"mkdir", "-p", folder, NULL});
    for (size_t i = 0; i < count; i++) {
        text_list_addf(files, "%s/%s", folder, cgroup_files[i][0]);
        FILE *file = fopen(files->items[files->count - 1], "w");
        if (!file || fputs(cgroup_files[i][1], file) < 0 || fclose(file) != 0)
            give_up("cannot write in %s", folder);
    }
}

static void make_jobs(struct text_list *files)
{
    add_group(files, SCOPE, 1);
    run_program((const char *[]){"cp", "-r", "sys/class", "jobs", NULL});
    for (int job = 1; job <= JOBS; job++) {
        char folder[128];
        int length = snprintf(folder, sizeof folder, SCOPE "/job_%d", 4700000 + job);
        add_group(files, folder, ARRAY_LENGTH(cgroup_files));
        snprintf(folder + length, sizeof folder - (size_t)length, "/step_batch");
        add_group(files, folder, 3);
    }
}

/* Beside RAPL: two InfiniBand cards. */
static void make_compute_node(void)
{
    static const char *const counters[] = {
        "port_xmit_data", "port_rcv_data", "port_xmit_packets",  "port_rcv_packets", "link_downed",
        "port_xmit_wait", "symbol_error",  "port_xmit_discards", "port_rcv_errors"};
    static const char *const card_files[][2] = {{"board_id", "MT_0000000223"},
                                                {"fw_ver", "20.31.1014"},
                                                {"hca_type", "MT4123"},
                                                {"ports/1/state", "4: ACTIVE"},
                                                {"ports/1/phys_state", "5: LinkUp"},
                                                {"ports/1/link_layer", "InfiniBand"},
                                                {"ports/1/rate", "200 Gb/sec (4X HDR)"}};
    run_program((const char *[]){"cp", "-r", "sys", "node", NULL});
    for (int i = 0; i < 2; i++) {
        char card[64], port[96];
        snprintf(card, sizeof card, "node/class/infiniband/mlx5_%d", i);
        snprintf(port, sizeof port, "%s/ports/1/counters", card);
        run_program((const char *[]){"mkdir", "-p", port, NULL});
        for (size_t k = 0; k < ARRAY_LENGTH(card_files); k++)
            write_file(card, card_files[k][0], card_files[k][1]);
        for (size_t k = 0; k < ARRAY_LENGTH(counters); k++)
            write_file(port, counters[k], "7");
    }
}

/* The same with the CPUs of two large sockets, in a /proc of its own. */
static void make_large_node(void)
{
    static const char ticks[] = "%s 912345678 1234 23456789 456789012 34567 0 456789 0 0 0\n";
    run_program((const char *[]){"cp", "-r", "node", "large", NULL});
    run_program((const char *[]){"mkdir", "proc", NULL});
    run_program((const char *[]){"cp", "/proc/meminfo", "/proc/cpuinfo", "proc", NULL});
    FILE *stat = fopen("proc/stat", "we");
    if (!stat)
        give_up("cannot write proc/stat");
    fprintf(stat, ticks, "cpu ");
    for (int i = 0; i < MANY_CPUS; i++) {
        char name[16], folder[64];
        snprintf(name, sizeof name, "cpu%d", i);
        fprintf(stat, ticks, name);
        snprintf(folder, sizeof folder, "large/devices/system/cpu/%s/topology", name);
        run_program((const char *[]){"mkdir", "-p", folder, NULL});
        write_file(folder, "physical_package_id", i < MANY_CPUS / 2 ? "0" : "1");
    }
    if (fclose(stat) != 0)
        give_up("cannot write proc/stat");
}

static struct sockaddr_in free_address(char text[32])
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        give_up("no port is free");
    close(fd);
    snprintf(text, 32, "127.0.0.1:%u", ntohs(address.sin_port));
    return address;
}

static struct subject start_server(const char *const *argv, struct sockaddr_in address)
{
    pid_t pid = start_program(argv);
    for (int tries = 0; tries < 300; tries++) {
        int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
            return (struct subject){pid, fd};
        close(fd);
        usleep(50000);
    }
    kill(pid, SIGKILL);
    give_up("%s did not start", argv[0]);
}

static struct subject start_agent(const struct bench *bench, const char *sysfs, const char *procfs)
{
    char program[PATH_MAX + 8], listen[32], state[32], socket_path[32];
    struct sockaddr_in address = free_address(listen);
    snprintf(program, sizeof program, "%s-agent", bench->jobwatt);
    snprintf(state, sizeof state, "%s.state", sysfs);
    snprintf(socket_path, sizeof socket_path, "%s.sock", sysfs);
    return start_server((const char *[]){program, "--sysfs", sysfs, "--procfs", procfs, "--state",
                                         state, "--socket", socket_path, "--listen", listen,
                                         "--metrics-open", "--period", "0.1", "--sources",
                                         "rapl,infiniband", NULL},
                        address);
}

/* Reads one answer: to its stated length, or to the last chunk. */
static void scrape(const struct subject *subject, const char *must_have)
{
    int fd = subject->fd;
    const char *request =
        subject->asks_gzip ? "GET /metrics HTTP/1.1\r\nHost: bench\r\nAccept-Encoding: gzip\r\n\r\n"
                           : "GET /metrics HTTP/1.1\r\nHost: bench\r\n\r\n";
    static char text[1 << 20];
    size_t length = 0;
    if (send(fd, request, strlen(request), MSG_NOSIGNAL) < 0)
        give_up("a scrape failed");
    for (bool whole = false; !whole;) {
        ssize_t count = recv(fd, text + length, sizeof text - length - 1, 0);
        if (count <= 0)
            give_up("a scrape failed");
        text[length += (size_t)count] = '\0';
        const char *body = strstr(text, "\r\n\r\n");
        uint64_t stated;
        if (body && proc_file_field(text, "Content-Length:", &stated))
            whole = text + length >= body + 4 + stated;
        else if (body)
            whole = strcmp(text + length - 5, "0\r\n\r\n") == 0;
    }
    if (!strstr(text, must_have))
        give_up("a scrape lacks %s", must_have);
}

static double private_dirty_mib(pid_t pid)
{
    char text[2048];
    uint64_t kib;
    sysroot_read_text(&sysroot_own, text, sizeof text, "/proc/%d/smaps_rollup", pid);
    if (!proc_file_field(text, "Private_Dirty:", &kib))
        give_up("cannot read the agent's memory");
    return (double)kib / 1024;
}

/* The two run side by side, and so meet the same conditions. It ends them. */
static void measure(struct subject *subjects, const char *const *must_have, double *ours_mib)
{
    for (int window = -1; window < WINDOWS; window++) {
        double before_us[2] = {program_cpu_us(subjects[0].pid), program_cpu_us(subjects[1].pid)};
        int64_t due_ns = clock_monotonic_ns(), begin_ns = due_ns;
        for (int turn = 0; turn < 2 * WINDOW_TICKS * (window < 0 ? 2 : 1); turn++) {
            struct timespec due = clock_timespec(due_ns += PERIOD_NS / 2);
            if (subjects[turn % 2].fd >= 0)
                scrape(&subjects[turn % 2], window < 0 ? "" : must_have[turn % 2]);
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        }
        double ticks = (double)(clock_monotonic_ns() - begin_ns) / PERIOD_NS;
        for (int i = 0; window >= 0 && i < 2; i++)
            subjects[i].per_tick_us[window] = (program_cpu_us(subjects[i].pid) - before_us[i]) /
                                              (subjects[i].fd < 0 ? ticks : WINDOW_TICKS);
    }
    *ours_mib = private_dirty_mib(subjects[0].pid);
    for (int i = 0; i < 2; i++) {
        kill(subjects[i].pid, SIGKILL);
        waitpid(subjects[i].pid, NULL, 0);
        close(subjects[i].fd);
    }
}

static struct subject start_node_exporter(const char *sysfs, const char *procfs, bool is_whole_node)
{
    char listen[32];
    struct sockaddr_in address = free_address(listen);
    return start_server((const char *[]){NODE_EXPORTER, "--path.sysfs", sysfs, "--path.procfs",
                                         procfs, "--web.listen-address", listen,
                                         "--collector.disable-defaults", "--collector.rapl",
                                         "--collector.cpu", "--collector.meminfo",
                                         is_whole_node ? "--collector.infiniband" : NULL, NULL},
                        address);
}

static void judge_pair(struct bench *bench, const char *work, struct subject *subjects,
                       double limit)
{
    judge(bench, work, median(subjects[0].per_tick_us, WINDOWS),
          median(subjects[1].per_tick_us, WINDOWS), "us", limit);
}

/* Without gzip, which would give node_exporter work that the agent does not do. */
static void compare_scrapes(struct bench *bench, bool is_whole_node)
{
    const char *sysfs = is_whole_node ? "node" : "sys";
    struct subject subjects[2] = {start_agent(bench, sysfs, "/proc"),
                                  start_node_exporter(sysfs, "/proc", is_whole_node)};
    double mib;
    measure(subjects,
            is_whole_node
                ? (const char *[]){"nic=\"mlx5_1", "data_received_bytes_total{device=\"mlx5_1"}
                : (const char *[]){"jobwatt_node_energy", "node_rapl_package"},
            &mib);
    judge_pair(bench,
               is_whole_node ? "Agent: tick and scrape, CPU / node_exporter"
                             : "The same with RAPL and /proc alone",
               subjects, 0.1);
    judge(bench, "  Private_Dirty / 3 MiB", mib, 3, "MiB", 1);
}

/* For information: Prometheus always asks for gzip, so this is what a site pays. */
static void compare_as_prometheus_asks(struct bench *bench)
{
    struct subject subjects[2] = {start_agent(bench, "node", "/proc"),
                                  start_node_exporter("node", "/proc", true)};
    subjects[0].asks_gzip = subjects[1].asks_gzip = true;
    double mib;
    measure(subjects, (const char *[]){"nic=\"mlx5_1", "Content-Encoding: gzip"}, &mib);
    judge_pair(bench, "  both asked for gzip, as by Prometheus", subjects, NAN);
}

/* For information: both do work for each CPU, of which the machine at hand may have few. */
static void compare_on_large_node(struct bench *bench)
{
    make_large_node();
    struct subject subjects[2] = {start_agent(bench, "large", "proc"),
                                  start_node_exporter("large", "proc", true)};
    double mib;
    measure(subjects, (const char *[]){"cpu=\"127\"", "cpu=\"127\""}, &mib);
    judge_pair(bench, "  with 128 simulated CPUs, and no gzip", subjects, NAN);
}

/* For information: how much of the limit is gone before any work is done. */
static void compare_floor(struct bench *bench)
{
    char program[PATH_MAX + 8], listen[32];
    struct sockaddr_in address = free_address(listen);
    snprintf(program, sizeof program, "%s-serving", bench->floor);
    struct subject subjects[2] = {
        start_server((const char *[]){program, listen, "100000000", "100000", RAPL_FILES,
                                      "/proc/stat", "/proc/meminfo", NULL},
                     address),
        start_node_exporter("sys", "/proc", false)};
    double mib;
    measure(subjects, (const char *[]){"up 1", "node_rapl_package"}, &mib);
    judge_pair(bench, "  the floor with a fixed page, in its place", subjects, NAN);
}

void bench_agent_scrape(struct bench *bench)
{
    if (access(NODE_EXPORTER, X_OK) < 0)
        give_up("the reference, " NODE_EXPORTER ", is not installed");
    /* A program that has just been built has dirty pages of its own. */
    run_program((const char *[]){"sh", "-c", "sync \"$0-agent\"", bench->jobwatt, NULL});
    make_compute_node();
    compare_scrapes(bench, true);
    compare_as_prometheus_asks(bench);
    compare_on_large_node(bench);
    compare_scrapes(bench, false);
    compare_floor(bench);
}

void bench_agent_jobs(struct bench *bench)
{
    const char *const start[] = {bench->floor, "100000000",  "100000",
                                 RAPL_FILES,   "/proc/stat", "/proc/meminfo"};
    static const char *floor[ARRAY_LENGTH(start) + 12 * JOBS];
    struct text_list files = {0};
    make_jobs(&files);
    memcpy((void *)floor, (const void *)start, sizeof start);
    for (size_t i = 0; i < files.count; i++)
        floor[ARRAY_LENGTH(start) + i] = files.items[i];
    struct subject subjects[2] = {start_agent(bench, "jobs", "/proc"), {start_program(floor), -1}};
    double mib;
    measure(subjects, (const char *[]){"job_id=\"4700064\"", ""}, &mib);
    judge_pair(bench, "Agent, 64 jobs: tick and scrape / floor", subjects, 2);
    judge(bench, "  Private_Dirty / 3 MiB", mib, 3, "MiB", 1);
    text_list_clear(&files);
}

void bench_agent_attribution(struct bench *bench)
{
    run_sibling(bench, "agent-attribution", ".");
}
