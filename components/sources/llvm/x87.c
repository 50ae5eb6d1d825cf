/* The x87 register stack, of which LLVM's tables say next to nothing. An instruction is first
 * described by places on the stack, and then given the registers that are at those places. */
#include "target.h"

#include <fnmatch.h>

enum { TOP = 1, SECOND = 2, OPERAND = 4 };

/* It reads, then pushes, then writes, then pops. */
struct x87_effect {
    const char *opcodes;
    uint8_t reads, pushes, writes, pops;
};

#define EXCHANGE (&effects[0])

static const x87_effect effects[] = {
    {"XCH_F", TOP | OPERAND, 0, TOP | OPERAND, 0},
    {"@(?(I)LD_F*|FBLDm|FLDPI|FLDL*)", OPERAND, 1, TOP, 0},
    {"@(?(I)ST?(T)_FP*|FBSTPm)", TOP, 0, OPERAND, 1},
    {"?(I)ST_F*", TOP, 0, OPERAND, 0},
    {"*_FPrST0", TOP | OPERAND, 0, OPERAND, 1},
    {"*_FrST0", TOP | OPERAND, 0, OPERAND, 0},
    {"@(FCOMPP|UCOM_FPPr)", TOP | SECOND, 0, 0, 2},
    {"@(COMP_F*|F?(I)COMP*|?(U)COM_F?(I)Pr)", TOP | OPERAND, 0, 0, 1},
    {"@(?(U)COM_F*|F?(I)COM*|TST_F|XAM_F)", TOP | OPERAND, 0, 0, 0},
    {"@(FSINCOS|FPTAN|FXTRACT)", TOP, 1, TOP | SECOND, 0},
    {"@(FPATAN|FYL2X*)", TOP | SECOND, 0, SECOND, 1},
    {"@(FSCALE|FPREM*)", TOP | SECOND, 0, TOP, 0},
    {"@(@(ADD|SUB?(R)|MUL|DIV?(R)|CMOV*|CHS|ABS|SQRT)_F*|FSIN|FCOS|F2XM1|FRNDINT)", TOP | OPERAND,
     0, TOP, 0},
    {"@(FFREEP|FINCSTP)", 0, 0, 0, 1},
    {"FDECSTP", 0, 1, 0, 0},
};

const x87_effect *x87_effect_of(const char *opcode) {
    for (size_t i = 0; (*opcode == 'F' || strstr(opcode, "_F")) && i < CW_COUNT(effects); i++) {
        if (fnmatch(effects[i].opcodes, opcode, FNM_EXTMATCH) == 0) {
            return &effects[i];
        }
    }
    return NULL;
}

/* X87_DEPTH or more for any other register. */
static unsigned place_of(const llvm_target *target, cw_reg reg) {
    return (unsigned)(reg - target->x87_top);
}

x87_places x87_places_of(const llvm_target *target, const x87_effect *effect,
                         const cw_llvm_facts *facts) {
    unsigned operand = 0;
    for (size_t i = 0; i < facts->operand_count; i++) {
        unsigned place = place_of(target, facts->operands[i].reg);
        operand |= place < X87_DEPTH ? 1U << place : 0;
    }
    return (x87_places){(effect->reads & (TOP | SECOND)) | (effect->reads & OPERAND ? operand : 0),
                        (effect->writes & (TOP | SECOND)) |
                            (effect->writes & OPERAND ? operand : 0)};
}

static const x87_effect *effect_of(const cw_desc *desc) {
    return ((const cw_machine_instr *)desc->origin)->x87;
}

bool x87_uses_stack(const cw_desc *desc) { return effect_of(desc); }

/* The register at each place, a byte each from the top up, as a distance from the first. */
#define FIRST_ORDER UINT64_C(0x0706050403020100)

static unsigned register_at(uint64_t order, unsigned place) { return order >> 8 * place & 0xff; }

static uint64_t popped(uint64_t order, unsigned count) {
    return count % X87_DEPTH ? order >> 8 * count | order << (64 - 8 * count) : order;
}

static uint64_t pushed(uint64_t order, const x87_effect *effect) {
    return popped(order, X87_DEPTH - effect->pushes);
}

static uint64_t order_after(const llvm_target *target, uint64_t order, const cw_desc *desc) {
    const x87_effect *effect = effect_of(desc);
    for (size_t i = 0; effect == EXCHANGE && i < desc->read_count; i++) {
        unsigned place = place_of(target, desc->reads[i].reg);
        uint64_t change = place < X87_DEPTH ? register_at(order, 0) ^ register_at(order, place) : 0;
        order ^= change | change << 8 * (place % X87_DEPTH);
    }
    return popped(pushed(order, effect), effect->pops);
}

static cw_reg placed(const llvm_target *target, uint64_t order, cw_reg reg) {
    unsigned place = place_of(target, reg);
    return place < X87_DEPTH ? (cw_reg)(target->x87_top + register_at(order, place)) : reg;
}

/* An exchange that `renames` moves no value, as in hardware, and so waits for none. */
static void place(const llvm_target *target, uint64_t order, bool renames, cw_desc *desc) {
    if (renames && effect_of(desc) == EXCHANGE) {
        desc->read_count = desc->write_count = 0;
    }
    for (size_t i = 0; i < desc->read_count; i++) {
        desc->reads[i].reg = placed(target, order, desc->reads[i].reg);
    }
    for (size_t i = 0; i < desc->write_count; i++) {
        desc->writes[i].reg = placed(target, pushed(order, effect_of(desc)), desc->writes[i].reg);
    }
}

void x87_place_loop(const llvm_target *target, cw_desc **block, size_t length) {
    uint64_t order = FIRST_ORDER;
    for (size_t i = 0; i < length; i++) {
        order = effect_of(block[i]) ? order_after(target, order, block[i]) : order;
    }
    /* Every iteration has the same registers, so renaming must leave them as it found them. */
    bool renames = order == FIRST_ORDER;
    order = FIRST_ORDER;
    for (size_t i = 0; i < length; i++) {
        if (effect_of(block[i])) {
            uint64_t before = order;
            bool moves_values = !renames && effect_of(block[i]) == EXCHANGE;
            order = moves_values ? order : order_after(target, order, block[i]);
            place(target, before, renames, block[i]);
        }
    }
}

/* Only the places that it names tell one variant from another. */
static uint64_t order_used(const llvm_target *target, uint64_t order, const cw_desc *desc) {
    uint64_t used = 0;
    for (size_t i = 0; i < desc->read_count; i++) {
        unsigned place = place_of(target, placed(target, order, desc->reads[i].reg));
        used = place < X87_DEPTH ? used * X87_DEPTH + place : used;
    }
    for (size_t i = 0; i < desc->write_count; i++) {
        cw_reg reg = placed(target, pushed(order, effect_of(desc)), desc->writes[i].reg);
        used = place_of(target, reg) < X87_DEPTH ? used * X87_DEPTH + place_of(target, reg) : used;
    }
    return effect_of(desc) == EXCHANGE ? 0 : used;
}

void x87_place_record(const llvm_target *target, cw_core *core, cw_register_stack *stack,
                      cw_record *record) {
    const cw_desc *desc = record->desc;
    uint64_t order = stack->order ^ FIRST_ORDER;
    const uint64_t key[] = {desc->id, order_used(target, order, desc)};
    void **variant = cw_map_put(core->arena, &stack->variants, key, sizeof key);
    if (!*variant) {
        *variant = cw_desc_vary(core, desc);
        place(target, order, true, *variant);
        cw_desc_publish(core, *variant);
    }
    record->desc = *variant;
    stack->order = order_after(target, order, desc) ^ FIRST_ORDER;
}
