/* Which optional x86-64 instructions this processor has. Elsewhere, none. */
#pragma once

#include <stdbool.h>

#define CPU_CRC_TARGET __attribute__((target("sse4.2")))
bool cpu_has_crc(void);

/* Shifts by any register, and counting of zeros. */
#define CPU_BITS_TARGET __attribute__((target("bmi,bmi2,lzcnt")))
bool cpu_has_bit_instructions(void);
