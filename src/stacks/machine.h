/* The registers, by their numbers in DWARF. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#define REGISTER_COUNT 17
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_PC 16
#define REGISTER_RETURN 16
#define REGISTER_BASE 3 /* from which a frame with an aligned stack may be found */
/* As perf_event numbers them, and then the order in which they come. */
#define SAMPLED_MASK UINT64_C(0xff01ff)
#define SAMPLED_REGISTER(i) ((i) < 9 ? (const uint8_t[]){0, 3, 2, 1, 4, 5, 6, 7, 16}[i] : (i)-1)
#define ADDRESS_MASK UINT64_MAX
#else
#define REGISTER_COUNT 33
#define REGISTER_FP 29
#define REGISTER_SP 31
#define REGISTER_PC 32
#define REGISTER_RETURN 30
#define REGISTER_BASE 19
#define SAMPLED_MASK ((UINT64_C(1) << REGISTER_COUNT) - 1)
#define SAMPLED_REGISTER(i) (i)
#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1) /* above that may be a pointer's signature */
#endif
