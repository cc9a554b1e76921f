#include "unit.h"

#include "source/gpu/rocm_smi.h"

/* Device 0 has the kernel's unit, rounded; 1 counts microjoules; 2 has no counter. */
static unsigned energy(uint32_t index, uint64_t *count, float *unit_uj, uint64_t *time_ns)
{
    *count = index == 0 ? 1000 * 65536 : 1000 * 1000000;
    *unit_uj = index == 0 ? 15.3F : 1.0F;
    *time_ns = 1;
    return index == 2 ? 2 : 0;
}

static void energy_is_in_the_kernels_exact_unit(void **unused)
{
    (void)unused;
    struct rocm_smi smi = {.calls.energy = energy};
    assert_int_equal(rocm_smi_energy(&smi, 0).raw, 1000 * 65536);
    assert_int_equal(rocm_smi_energy(&smi, 1).raw, 1000 * 65536);
    assert_false(rocm_smi_energy(&smi, 2).valid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(energy_is_in_the_kernels_exact_unit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
