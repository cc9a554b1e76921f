#include "base/cpu.h"

#include <features.h>

#ifndef __x86_64__

bool cpu_has_crc(void)
{
    return false;
}

bool cpu_has_bit_instructions(void)
{
    return false;
}

#elif __GLIBC_PREREQ(2, 34)

/* libc has asked already, and in a virtual machine each question is a slow trap. */
#include <sys/platform/x86.h>

bool cpu_has_crc(void)
{
    return CPU_FEATURE_PRESENT(SSE4_2);
}

bool cpu_has_bit_instructions(void)
{
    return CPU_FEATURE_PRESENT(BMI1) && CPU_FEATURE_PRESENT(BMI2) && CPU_FEATURE_PRESENT(LZCNT);
}

#else

#include <cpuid.h>

bool cpu_has_crc(void)
{
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_SSE4_2;
}

bool cpu_has_bit_instructions(void)
{
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & bit_BMI && ebx & bit_BMI2 &&
           __get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) && ecx & bit_LZCNT;
}

#endif
