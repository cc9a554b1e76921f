#include "unit.h"

#include <stdio.h>
#include <string.h>

#include "source/gpu/select.h"

struct fixture {
    struct gpu_node node;
    char ids[16][24];
    bool part_of_node;
};

/* One character per card: 'x' is out of reach, '.' is not, 'b' is of a bigger model. */
static struct fixture *cards(struct fixture *f, enum gpu_vendor vendor, const char *pattern)
{
    *f = (struct fixture){.node = {.vendor = vendor, .count = strlen(pattern)}};
    for (unsigned i = 0; pattern[i]; i++) {
        snprintf(f->ids[i], sizeof f->ids[i], "GPU-ab%ucd", i);
        f->node.units[i] = (struct gpu_unit){.id = f->ids[i],
                                             .model = pattern[i] == 'b' ? "H100" : "T4",
                                             .card = i,
                                             .slurm_index = i,
                                             .accessible = pattern[i] != 'x'};
    }
    return f;
}

/* `held` has a digit for each unit that is the job's; `warning` is part of the only one. */
static void check(struct fixture *f, char *const *environment, const char *held,
                  const char *warning)
{
    struct source_context context = {.environment = environment, .part_of_node = f->part_of_node};
    struct text_list warnings = {0};
    gpu_select(&f->node, &context, &warnings);
    char actual[16] = "";
    for (size_t i = 0, length = 0; i < f->node.count; i++) {
        if (f->node.units[i].held)
            actual[length++] = (char)('0' + i);
    }
    bool warned_right =
        warning ? warnings.count == 1 && strstr(warnings.items[0], warning) : warnings.count == 0;
    if (strcmp(actual, held) != 0 || !warned_right)
        fail_msg("%s: holds \"%s\", not \"%s\"; warning: %s", environment[0], actual, held,
                 warnings.count ? warnings.items[0] : "none");
    text_list_clear(&warnings);
}

#define CHECK(f, held, warning, ...) check(f, (char *const[]){__VA_ARGS__, NULL}, held, warning)
#define CUDA "CUDA_VISIBLE_DEVICES="
#define ROCR "ROCR_VISIBLE_DEVICES="
#define HIP "HIP_VISIBLE_DEVICES="
#define JOB "SLURM_JOB_GPUS="

static void cuda_lists(void **unused)
{
    (void)unused;
    struct fixture f;
    cards(&f, GPU_NVIDIA, "........");
    CHECK(&f, "01234567", NULL, "HOME=/");
    CHECK(&f, "01234567", NULL, ROCR "1");
    CHECK(&f, "3", NULL, CUDA "3");
    CHECK(&f, "257", NULL, CUDA "7, 2,5,");
    CHECK(&f, "1", NULL, CUDA "1,1");
    CHECK(&f, "", NULL, CUDA "");
    CHECK(&f, "", NULL, CUDA "-1");
    CHECK(&f, "", NULL, CUDA "NoDevFiles");
    CHECK(&f, "02", NULL, CUDA "0,2,-1,1");
    CHECK(&f, "0", "\"8\"", CUDA "0,8,1");
    CHECK(&f, "", "\"all\"", CUDA "all");
    CHECK(&f, "", "names no GPU", CUDA "99999999999999999999999");
    CHECK(&f, "46", NULL, CUDA "GPU-ab4cd,GPU-AB6");
    CHECK(&f, "1", "\"GPU-ab\"", CUDA "1,GPU-ab");
}

static void indices_count_accessible_cards(void **unused)
{
    (void)unused;
    struct fixture f;
    cards(&f, GPU_NVIDIA, "x.x.");
    CHECK(&f, "13", NULL, "HOME=/");
    CHECK(&f, "1", NULL, CUDA "0");
    CHECK(&f, "3", NULL, CUDA "1", JOB "1,3");
    CHECK(&f, "13", NULL, CUDA "1,3", JOB "1,3");
    CHECK(&f, "", "names no GPU", CUDA "GPU-ab0cd");
}

static void mig_slices(void **unused)
{
    (void)unused;
    struct fixture f;
    cards(&f, GPU_NVIDIA, "....");
    for (unsigned i = 0; i < 3; i++) {
        snprintf(f.ids[i], sizeof f.ids[i], "MIG-e%uf", i);
        f.node.units[i].card = 0;
        f.node.units[i].card_id = "GPU-ab0cd";
        f.node.units[i].instance = 7 + i;
    }
    CHECK(&f, "1", NULL, CUDA "MIG-e1f");
    CHECK(&f, "2", NULL, CUDA "MIG-GPU-ab0cd/9/0");
    CHECK(&f, "", "names no GPU", CUDA "MIG-GPU-ab0cd/9/1");
    CHECK(&f, "012", NULL, CUDA "GPU-ab0cd");
    CHECK(&f, "012", NULL, CUDA "0");
    CHECK(&f, "3", NULL, CUDA "1");
    CHECK(&f, "1", NULL, JOB "1");
    CHECK(&f, "2", NULL, JOB "2", CUDA "MIG-e2f");
}

static void slurm_without_confinement(void **unused)
{
    (void)unused;
    struct fixture f;
    cards(&f, GPU_NVIDIA, "....");
    CHECK(&f, "13", NULL, JOB "1,3");
    CHECK(&f, "13", NULL, JOB "1,3", CUDA "1,3");
    CHECK(&f, "1", NULL, JOB "1,3", CUDA "1");
    CHECK(&f, "1", "within Slurm's allocation", JOB "1", CUDA "0");
    CHECK(&f, "23", "within Slurm's allocation", JOB "2,3", CUDA "0,1");
    CHECK(&f, "3", "outside Slurm's allocation", JOB "1", CUDA "3");
    CHECK(&f, "", NULL, JOB "1", CUDA "");
    CHECK(&f, "2", NULL, JOB "0,1", "SLURM_STEP_GPUS=2", "SLURM_STEP_ID=0");
    CHECK(&f, "0", NULL, JOB "1", "SLURM_STEP_ID=0", CUDA "0");
    /* A batch script that was submitted from a step. */
    CHECK(&f, "0", NULL, JOB "0", "SLURM_STEP_GPUS=2", "SLURM_STEP_ID=0", CUDA "0");
    CHECK(&f, "1", NULL, JOB "1", "SLURM_STEP_ID=4294967290");
    CHECK(&f, "0", "was ignored", JOB "6", CUDA "0");
}

static void slurm_job_without_gpus(void **unused)
{
    (void)unused;
    struct fixture f;
    cards(&f, GPU_NVIDIA, "..");
    CHECK(&f, "01", NULL, "SLURM_JOB_ID=1");
    f.part_of_node = true;
    CHECK(&f, "", "no GPU is counted", "SLURM_JOB_ID=1");
    CHECK(&f, "", "no GPU is counted", "SLURM_JOB_ID=1", "SLURM_STEP_ID=0", JOB "1");
    CHECK(&f, "01", NULL, "SLURM_JOB_ID=1", JOB "0,1");
    CHECK(&f, "01", NULL, "PBS_JOBID=1");
    f.node.hides_units = true;
    CHECK(&f, "01", NULL, "SLURM_JOB_ID=1");
}

static void mixed_models(void **unused)
{
    (void)unused;
    struct fixture f;
    cards(&f, GPU_NVIDIA, ".bb");
    CHECK(&f, "0", "PCI_BUS_ID", CUDA "0");
    CHECK(&f, "0", NULL, CUDA "0", "CUDA_DEVICE_ORDER=PCI_BUS_ID");
    CHECK(&f, "0", NULL, CUDA "GPU-ab0cd");
    CHECK(&f, "012", NULL, CUDA "0,1,2");
}

static void amd_variables_nest(void **unused)
{
    (void)unused;
    struct fixture f;
    cards(&f, GPU_AMD, "........");
    CHECK(&f, "5", NULL, HIP "5");
    CHECK(&f, "5", NULL, CUDA "5");
    CHECK(&f, "5", NULL, "GPU_DEVICE_ORDINAL=5");
    CHECK(&f, "5", NULL, HIP "5", CUDA "0");
    CHECK(&f, "2", NULL, ROCR "6,2,4", HIP "1");
    CHECK(&f, "4", NULL, ROCR "GPU-ab4cd,GPU-ab1cd", CUDA "0");
    CHECK(&f, "", NULL, ROCR "", HIP "0");
    CHECK(&f, "", "\"7\"", ROCR "1,2", HIP "7");
}

static void amd_variables_with_one_value(void **unused)
{
    (void)unused;
    struct fixture f;
    cards(&f, GPU_AMD, "........");
    CHECK(&f, "23", NULL, ROCR "2,3", CUDA "2,3", "GPU_DEVICE_ORDINAL=2,3");
    CHECK(&f, "12", NULL, ROCR "1,2", HIP "1,2");
    CHECK(&f, "02", NULL, ROCR "0,2", CUDA "0,2", JOB "0,2");
    CHECK(&f, "3", NULL, ROCR "3", CUDA "2,3", JOB "2,3");
    CHECK(&f, "2", NULL, ROCR "2,3", CUDA "2,3", HIP "0", JOB "2,3");
    cards(&f, GPU_AMD, "xx..xxxx");
    CHECK(&f, "23", NULL, ROCR "0,1", CUDA "0,1", JOB "2,3");
}

static void intel_cards_and_tiles(void **unused)
{
    (void)unused;
    struct fixture f;
    cards(&f, GPU_INTEL, "....");
    for (unsigned i = 0; i < 4; i++) {
        f.node.units[i].card = f.node.units[i].slurm_index = i / 2;
        f.node.units[i].instance = i % 2;
    }
    CHECK(&f, "0123", NULL, "ZE_AFFINITY_MASK=");
    CHECK(&f, "23", NULL, "ZE_AFFINITY_MASK=1");
    CHECK(&f, "12", NULL, "ZE_AFFINITY_MASK=0.1,1.0");
    CHECK(&f, "1", NULL, "ZE_AFFINITY_MASK=1", "ZE_FLAT_DEVICE_HIERARCHY=FLAT");
    CHECK(&f, "23", NULL, JOB "1", CUDA "0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuda_lists),
        cmocka_unit_test(indices_count_accessible_cards),
        cmocka_unit_test(mig_slices),
        cmocka_unit_test(slurm_without_confinement),
        cmocka_unit_test(slurm_job_without_gpus),
        cmocka_unit_test(mixed_models),
        cmocka_unit_test(amd_variables_nest),
        cmocka_unit_test(amd_variables_with_one_value),
        cmocka_unit_test(intel_cards_and_tiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
