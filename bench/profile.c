/* What all the profilers together cost a job that keeps one CPU busy. */
#include <json-c/json.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sysroot.h"
#include "harness.h"

#define JOB_SECONDS "30"
#define PLAIN_SECONDS "12"

static json_object *at(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

/* A profiler that did not run would flatter the figure. */
static void check_states(json_object *report)
{
    json_object_object_foreach(at(at(report, "profile"), "profilers"), name, status)
    {
        if (strcmp(json_object_get_string(at(status, "state")), "on") != 0)
            give_up("the %s profiler did not run: %s", name, json_object_get_string(status));
    }
}

/* The part of the last spinner's time that went to interrupts. */
static double taken(void)
{
    uint64_t taken_ns;
    if (sysroot_read_u64(&sysroot_own, &taken_ns, "taken") < 0)
        give_up("the spinner gave no figure");
    return (double)taken_ns / 1e9;
}

static double taken_without_jobwatt(void)
{
    run_program((const char *[]){"../spinner", PLAIN_SECONDS, "taken", NULL});
    return taken();
}

/* The GPU is the tests' stand-in, so a real driver's own time is not in the figure. */
void bench_profile(struct bench *bench)
{
    FILE *gpu = fopen("nvml", "we");
    if (!gpu)
        give_up("cannot write the GPU's scenario");
    fputs("faults\trecord_bytes=24\n"
          "device\tparent=-1\tuuid=GPU-0\twatts=300\tcounter_watts=300\tgpm_2=80\n",
          gpu);
    fclose(gpu);
    double before = taken_without_jobwatt();
    struct cost all = run_program((const char *[]){
        "env", "LD_LIBRARY_PATH=../../rig", "RIG_NVML=nvml", bench->jobwatt, "run", "--profile",
        "all", "--out", "profiled", "--", "../spinner", JOB_SECONDS, "taken", NULL});
    double during = taken(), after = taken_without_jobwatt();
    run_program((const char *[]){bench->jobwatt, "report", "profiled", "--format", "json", "-o",
                                 "profiled.json", NULL});
    json_object *report = json_object_from_file("profiled.json");
    if (!at(report, "profile"))
        give_up("the profiled run has no report");
    check_states(report);
    double job_s = json_object_get_double(at(report, "command_cpu_s"));
    json_object_put(report);
    double own_s = all.cpu_s - job_s, within_s = fmax(0, during - (before + after) / 2) * job_s;
    judge(bench, "All profilers, CPU / 1% of the job's", 1e3 * (own_s + within_s), 10 * job_s, "ms",
          1);
    judge(bench, "  of that, interrupts within the job", 1e3 * within_s, 10 * job_s, "ms", NAN);
    judge(bench, "  noise: those of two plain runs differ by", 1e3 * fabs(after - before) * job_s,
          10 * job_s, "ms", NAN);
    judge(bench, "  the job's CPU / wall, 1 on a quiet machine", job_s, all.wall_s, "s", NAN);
}
