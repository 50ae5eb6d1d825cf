/* A RISC-V vector instruction's timing depends on LMUL and SEW, which vsetvli or a comment sets.
 * LLVM keeps that timing under pseudo-opcodes, such as PseudoVDIV_VV_M2_E32 for VDIV_VV. */
#include <corewire/instrument.h>

#include <stdlib.h>
#include <string.h>

typedef struct riscv_vector {
    cw_component base;
    bool grouped; /* LMUL is known */
    int lmul;     /* its logarithm, from -3 to 3 */
    unsigned sew; /* in bits; 0 if unknown */
} riscv_vector;

static const char *const groups[] = {"MF8", "MF4", "MF2", "M1", "M2", "M4", "M8"};
static const char *const widths[] = {"E8", "E16", "E32", "E64"};

static const char *group_name(int lmul) { return abs(lmul) <= 3 ? groups[lmul + 3] : "none"; }

static const char *comment(void *state, const char *name, const char *argument) {
    riscv_vector *self = state;
    bool is_lmul = strcmp(name, "RISCV-LMUL") == 0;
    for (int i = 0; is_lmul && i < (int)CW_COUNT(groups); i++) {
        if (strcasecmp(argument, groups[i]) == 0) {
            self->grouped = true;
            self->lmul = i - 3;
            return NULL;
        }
    }
    for (unsigned i = 0; !is_lmul && i < CW_COUNT(widths); i++) {
        if (strcasecmp(argument, widths[i]) == 0) {
            self->sew = 8U << i;
            return NULL;
        }
    }
    return is_lmul ? "M1, M2, M4, M8, MF2, MF4 or MF8" : "E8, E16, E32 or E64";
}

static void set_type(riscv_vector *self, int64_t vtype) {
    self->grouped = true;
    self->lmul = (int)(vtype & 3) - (int)(vtype & 4);
    self->sew = 8U << (vtype >> 3 & 7);
}

CW_FORMAT(2) static bool time_as(cw_instrumented *instr, const char *format, ...) {
    char name[96];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    return instr->time_as(instr, name);
}

/* The element width in the name of a load or store, as in VLSEG2E32_V or VLUXEI16_V, or 0. */
static unsigned access_width(const char *opcode) {
    const char *end = strchr(opcode, '_');
    if (!end || strcmp(end, "_V") != 0 || !strchr("LS", opcode[1])) {
        return 0;
    }
    const char *last_e = memrchr(opcode, 'E', (size_t)(end - opcode));
    return last_e ? (unsigned)strtoul(last_e + 1 + (last_e[1] == 'I'), NULL, 10) : 0;
}

/* Its own elements are as many as SEW and LMUL make, so it has a register group of its own size. */
static void time_access(const riscv_vector *self, cw_instrumented *instr, unsigned width) {
    unsigned sew = self->sew ? self->sew : width;
    const char *own =
        group_name(self->lmul + (int)cw_highest_bit(width) - (int)cw_highest_bit(sew));
    if (strstr(instr->opcode, "EI")) {
        time_as(instr, "Pseudo%s_%s_%s", instr->opcode, own, group_name(self->lmul));
    } else {
        time_as(instr, "Pseudo%s_%s", instr->opcode, own);
    }
}

static bool time_by_stem(const riscv_vector *self, cw_instrumented *instr, const char *stem) {
    const char *group = group_name(self->lmul);
    return time_as(instr, "Pseudo%s_%s_E%u", stem, group, self->sew) ||
           time_as(instr, "Pseudo%s_%s", stem, group) ||
           time_as(instr, "Pseudo%s_B%u", stem, 64U >> ((self->lmul + 3) & 7)) || /* on masks */
           time_as(instr, "Pseudo%s_%s_E%u_%s", stem, group, self->sew, group);   /* with indexes */
}

/* A scalar floating-point operand, the F after an underscore, is named by its register class. */
static bool time_with_scalar(const riscv_vector *self, cw_instrumented *instr, unsigned bits) {
    const char *suffix = strchr(instr->opcode, '_');
    const char *scalar = suffix ? strchr(suffix, 'F') : NULL;
    char stem[64];
    return scalar &&
           snprintf(stem, sizeof stem, "%.*sFPR%u%s", (int)(scalar - instr->opcode), instr->opcode,
                    bits, scalar + 1) > 0 &&
           time_by_stem(self, instr, stem);
}

static void instruction(void *state, cw_instrumented *instr) {
    riscv_vector *self = state;
    const char *opcode = instr->opcode;
    if ((strcmp(opcode, "VSETVLI") == 0 || strcmp(opcode, "VSETIVLI") == 0) &&
        instr->immediate_count) {
        set_type(self, instr->immediates[instr->immediate_count - 1]);
        return;
    }
    bool moves_mask = strcmp(opcode, "VLM_V") == 0 || strcmp(opcode, "VSM_V") == 0;
    if (!self->grouped || !strchr(opcode, '_') || moves_mask) {
        return;
    }
    unsigned width = opcode[0] == 'V' ? access_width(opcode) : 0;
    if (width) {
        time_access(self, instr, width);
    } else if (!time_by_stem(self, instr, opcode) && !time_with_scalar(self, instr, self->sew)) {
        time_with_scalar(self, instr, 16);
    }
}

static const cw_instrument_hooks hooks = {.names = "RISCV-LMUL, RISCV-SEW",
                                          .target = "RISCV",
                                          .comment = comment,
                                          .instruction = instruction};

CW_INSTRUMENT_TYPE(riscv_vector, riscv_vector, &hooks,
                   .help = "times RISC-V vector instructions by the LMUL and SEW in force");
