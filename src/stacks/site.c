#include "stacks/site.h"

#include <dwarf.h>
#include <stdlib.h>

/* Enough for ordinary frames, for those that align the stack, and for those of signals. */
static struct rule compile(const Dwarf_Op *steps, size_t count, bool is_place)
{
    const struct rule too_hard = {RULE_TOO_HARD};
    uint64_t base = UINT64_MAX, offset = 0;
    int loads = is_place;
    for (const Dwarf_Op *step = steps; step < steps + count; step++) {
        bool is_last = step + 1 == steps + count;
        bool starts = base == UINT64_MAX || (base == RULE_CFA && !offset);
        if (starts && step->atom == DW_OP_call_frame_cfa) {
            base = RULE_CFA;
        } else if (starts && step->atom >= DW_OP_breg0 &&
                   step->atom - DW_OP_breg0 < REGISTER_COUNT && step->atom <= DW_OP_breg31) {
            base = step->atom - DW_OP_breg0;
            offset = step->number;
        } else if (starts && (step->atom == DW_OP_bregx || step->atom == DW_OP_regx) &&
                   step->number < REGISTER_COUNT) {
            base = step->number;
            offset = step->atom == DW_OP_bregx ? step->number2 : 0;
            loads -= step->atom == DW_OP_regx;
        } else if (step->atom == DW_OP_plus_uconst) {
            offset += step->number;
        } else if (is_last && (step->atom == DW_OP_deref || step->atom == DW_OP_stack_value)) {
            loads += step->atom == DW_OP_deref ? 1 : -1;
        } else {
            return too_hard;
        }
    }
    if (base == UINT64_MAX || loads < 0 || loads > 1 || (int64_t)offset != (int32_t)offset)
        return too_hard;
    return (struct rule){loads ? RULE_LOAD : RULE_SUM, (uint8_t)base, (int32_t)offset};
}

void site_read_rules(struct site *site, Dwarf_CFI *table, uint64_t address)
{
    Dwarf_Frame *frame;
    Dwarf_Op room[3], *steps;
    size_t count;
    if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
        return;
    dwarf_frame_info(frame, NULL, NULL, &site->is_signal);
    site->cfa = dwarf_frame_cfa(frame, &steps, &count) == 0 ? compile(steps, count, false)
                                                            : (struct rule){RULE_TOO_HARD};
    for (int i = 0; i < SAVED_COUNT; i++) {
        if (dwarf_frame_register(frame, SAVED_REGISTER(i), room, &steps, &count) != 0)
            site->saved[i].kind = RULE_TOO_HARD;
        else if (count)
            site->saved[i] = compile(steps, count, true);
        else /* libdw calls some registers undefined that a function has merely left alone */
            site->saved[i].kind = steps && i == 0 ? RULE_UNDEFINED : RULE_SAME;
    }
    free(frame);
}
