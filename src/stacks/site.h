/* What is known of one place in the code: its function, and how to get from there to the caller. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "stacks/machine.h"

#define RULE_CFA REGISTER_COUNT

/* A value from a register, or from the frame's address (the CFA), and an offset. */
struct rule {
    enum __attribute__((packed)) {
        RULE_NONE, /* the file has none for this place */
        RULE_TOO_HARD,
        RULE_UNDEFINED,
        RULE_SAME,
        RULE_SUM,
        RULE_LOAD, /* what is stored at the sum */
    } kind;
    uint8_t base;
    int32_t offset;
};

/* The registers that a caller's frame can depend on. */
#define SAVED_COUNT 3
#define SAVED_REGISTER(i) ((const uint8_t[]){REGISTER_RETURN, REGISTER_FP, REGISTER_BASE}[i])

struct site {
    struct rule cfa, saved[SAVED_COUNT];
    uint32_t name;
    bool is_named;  /* else the name is only that of its file */
    bool is_signal; /* its "caller" was interrupted, and made no call */
};

/* libdw runs a function's whole program of rules for each answer, so we keep the little we need. */
void site_read_rules(struct site *site, Dwarf_CFI *table, uint64_t address);
