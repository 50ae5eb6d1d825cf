/* Decides whether a loop can run for real, and which of its registers must then be pointers. */
#include "walk.h"

enum { LONGEST_STEP = 1 << 18 };

typedef enum role { UNUSED, EITHER, POINTER, INDEX } role;

static bool refuse(const step *at, const char *why, cw_error *error) {
    char *text = strdupa(at->desc->text);
    for (char *tab = text; (tab = strchr(tab, '\t'));) {
        *tab = ' ';
    }
    return cw_fail(error, at->desc->where, "'%s' %s", text, why);
}

static bool check_step(walk *self, const step *at, cw_error *error) {
    const cw_desc *desc = at->desc;
    const cw_machine_instr *origin = desc->origin;
    if (!origin->instr) {
        return refuse(at, "has no encoding", error);
    }
    const opcode_traits *traits =
        rules_of_opcode(self->target->rules, origin->opcode, desc->opcode);
    bool prefix = strstr(desc->opcode, "_PREFIX") && !strstr(desc->opcode, "LOCK");
    if (strcmp(traits->kind, "system") == 0 || traits->traits & TRAIT_STRING || prefix) {
        return refuse(at, "is a system or string instruction, or a bare prefix", error);
    }
    if (*at->mnemonic == 'f' && is_x86(self->target)) { /* an empty or full one traps */
        return refuse(at, "needs the x87 stack as the code before it left it", error);
    }
    if (desc->branch && desc->branch != CW_CONDITIONAL && desc->branch != CW_JUMP) {
        return refuse(at, "leaves the loop", error);
    }
    return true;
}

static bool touches(const step *at, const reach *access) {
    const char *kind = at->desc->kind;
    return access->present && strcmp(kind, "nop") != 0 && strcmp(kind, "fence") != 0;
}

/* An address needs exactly one pointer. A lone register is one, and a scaled one is not; a second
 * pass chooses among the rest. */
static bool cast(const step *at, const sum *address, role *roles, bool choose) {
    unsigned pointers = at->variable.number != 0;
    uint32_t free = 0;
    for (size_t i = SUM_TERMS; i--;) {
        uint32_t symbol = address->symbols[i];
        if (!symbol || symbol >= FIRST_NAME) {
            pointers += symbol && !at->variable.number &&
                        (strstr(at->desc->text, "fs:") || strstr(at->desc->text, "gs:"));
            continue;
        }
        role forced = address->factors[i] != 1 ? INDEX : !address->symbols[1] ? POINTER : EITHER;
        roles[symbol] = roles[symbol] <= EITHER ? forced : roles[symbol];
        pointers += roles[symbol] == POINTER ? (address->factors[i] == 1 ? 1 : 2) : 0;
        free = roles[symbol] == EITHER && !free ? symbol : free;
    }
    for (size_t i = 0; choose && i < SUM_TERMS; i++) {
        uint32_t symbol = address->symbols[i];
        if (symbol && symbol < FIRST_NAME && roles[symbol] == EITHER) {
            roles[symbol] = symbol == free && !pointers ? POINTER : INDEX;
        }
    }
    return !choose || pointers == 1 || (!pointers && free);
}

static bool cast_all(walk *self, role *roles, bool choose, cw_error *error) {
    for (size_t i = 0; i < 2 * self->length; i++) {
        const step *at = &self->steps[i / 2];
        const reach *access = i % 2 ? &at->store : &at->load;
        uint64_t stride = 0;
        if (!touches(at, access)) {
            continue;
        }
        if (!walk_stride(self, &access->address, &stride)) {
            return refuse(at, "has an address that is neither fixed nor stepped by a constant",
                          error);
        }
        if (stride + LONGEST_STEP > (uint64_t)2 * LONGEST_STEP) {
            return refuse(at, "has an address that moves more than 256 KB an iteration", error);
        }
        if (!cast(at, &access->address, roles, choose)) {
            return refuse(at, "has an address with no pointer in it, or with two", error);
        }
    }
    return true;
}

/* A register that follows others is used as it is given, in the first iteration. */
static role role_of(const walk *self, const role *roles, size_t reg) {
    const sum *start = &self->fates[reg].start;
    if (self->fates[reg].kind != FOLLOWS) {
        return roles[reg];
    }
    for (size_t i = 0; i < SUM_TERMS && start->symbols[i]; i++) {
        if (start->symbols[i] >= FIRST_NAME || roles[start->symbols[i]] == POINTER) {
            return POINTER;
        }
    }
    return INDEX;
}

bool cw_loop_layout(const cw_core *core, cw_arena *arena, cw_layout *layout, cw_error *error) {
    const cw_machine *machine = cw_input_machine(core->input);
    walk self = {(llvm_target *)(uintptr_t)machine, arena};
    if (!machine || !walk_loop(&self, core->stream.block, core->stream.length)) {
        return cw_fail(error, (cw_where){0}, "it is not x86-64, AArch64 or RISC-V assembly");
    }
    *layout = (cw_layout){.variables = CW_NEW(arena, cw_variable, self.length)};
    for (size_t i = 0; i < self.length; i++) {
        if (!check_step(&self, &self.steps[i], error)) {
            return false;
        }
        layout->variables[i] = self.steps[i].variable;
    }
    const cw_isa *isa = &self.target->isa;
    role *roles = CW_NEW(arena, role, isa->register_count);
    if (!cast_all(&self, roles, false, error) || !cast_all(&self, roles, true, error)) {
        return false;
    }
    for (size_t reg = 1; reg < isa->register_count; reg++) {
        const char *name = isa->registers[reg].name;
        if (role_of(&self, roles, reg) != UNUSED) {
            *CW_PUSH(arena, layout->registers) =
                (cw_address_register){name + (*name == '%'), role_of(&self, roles, reg) == POINTER,
                                      (int64_t)self.fates[reg].step};
        }
    }
    return true;
}
