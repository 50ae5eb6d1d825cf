/* From LLVM's facts about one instruction to its description: operands, latencies and units. */
#include "target.h"

#include <ctype.h>
#include <string.h>

enum { ROOM = 2 * CW_LLVM_MAX_OPERANDS };

typedef struct draft {
    llvm_target *target;
    const llvm_subject *subject;
    const opcode_traits *traits;
    cw_llvm_facts facts;
    bool mended; /* with the facts that the tables omit, which llvm-mca goes without */
    bool repeated;
    uint32_t flags;
    uint16_t latency;
    uint64_t stepped; /* definitions that are an updated base register, by operand */
    size_t read_count, write_count;
    cw_read reads[ROOM];
    cw_write writes[ROOM];
} draft;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_prefix(const char *word, size_t length) {
    static const char *const prefixes[] = {"lock", "rep", "repne", "notrack", "data16", "addr32"};
    for (size_t i = 0; i < CW_COUNT(prefixes); i++) {
        if (word[0] == prefixes[i][0] && strlen(prefixes[i]) == length &&
            starts_with(word, prefixes[i])) {
            return true;
        }
    }
    return word[0] == '{';
}

char *llvm_mnemonic(cw_arena *arena, const char *printed) {
    static const char gaps[] = " \t;";
    for (const char *word = printed + strspn(printed, gaps);;) {
        size_t length = strcspn(word, gaps);
        const char *next = word + length + strspn(word + length, gaps);
        if (!*next || !is_prefix(word, length)) {
            return cw_strndup(arena, word, length);
        }
        word = next;
    }
}

/* Only x86 declares its address operands; the other targets print them in brackets. */
static bool is_address(const draft *d, const cw_llvm_operand *operand) {
    if (!(d->flags & (CW_LOAD | CW_STORE))) {
        return false;
    }
    if (operand->memory || is_x86(d->target)) {
        return operand->memory;
    }
    const char *name = d->target->isa.registers[operand->reg].name;
    const char *at = *name ? strpbrk(d->subject->printed, "[(") : NULL;
    while (at && (at = strstr(at + 1, name))) {
        if (!isalnum((unsigned char)at[-1]) && !isalnum((unsigned char)at[strlen(name)])) {
            return true;
        }
    }
    return false;
}

static void add_read(draft *d, cw_reg reg, unsigned use_index, bool implicit, bool address) {
    if (d->read_count == ROOM) {
        return;
    }
    const cw_llvm_facts *facts = &d->facts;
    cw_read *read = &d->reads[d->read_count++];
    *read = (cw_read){.reg = reg, .address = address};
    read->independent =
        facts->breaks_dependency &&
        (facts->independent ? use_index < 64 && facts->independent >> use_index & 1 : !implicit);
    const timing_class *timing = d->subject->timing;
    for (size_t i = 0; timing && i < timing->raw.advance_count; i++) {
        if (timing->raw.advances[i].use_index == use_index && !read->advance_count++) {
            read->advances = &timing->advances[i];
        }
    }
}

static void add_explicit_read(draft *d, const cw_llvm_operand *operand, unsigned use_index) {
    if (!operand->reg || d->target->constant[operand->reg]) {
        return;
    }
    bool address = is_address(d, operand);
    d->stepped |= address && operand->tied_to >= 0 ? CW_BIT(operand->tied_to) : 0;
    add_read(d, operand->reg, use_index, false, address);
}

static bool is_pointer(const draft *d, cw_reg reg) {
    return d->flags & (CW_LOAD | CW_STORE) && d->target->roles[reg] & (ROLE_STACK | ROLE_POINTER);
}

/* Use indexes count every declared source, register or not, then the implicit, then the extra. */
static void find_reads(draft *d) {
    const cw_llvm_facts *facts = &d->facts;
    unsigned index = 0;
    for (unsigned i = facts->definitions; i + facts->optional_definition < facts->declared; i++) {
        if (i < facts->operand_count) {
            add_explicit_read(d, &facts->operands[i], index);
        }
        index++;
    }
    for (unsigned i = 0; i < facts->implicit_read_count; i++) {
        cw_reg reg = facts->implicit_reads[i];
        add_read(d, reg, index++, true, is_pointer(d, reg));
    }
    for (unsigned i = facts->declared; i < facts->operand_count && !facts->variadic_definitions;
         i++) {
        add_explicit_read(d, &facts->operands[i], index++);
    }
}

enum { NO_ENTRY = UINT16_MAX };

/* `position` counts dropped writes too, and `entry` is its place in the class's latencies. */
static cw_write *add_write(draft *d, cw_reg reg, unsigned position, unsigned entry, bool stepped) {
    if (!reg || d->target->constant[reg] || d->write_count == ROOM) {
        return NULL;
    }
    cw_write *write = &d->writes[d->write_count++];
    *write = (cw_write){.reg = reg,
                        .latency = d->latency,
                        .clears = position < 64 && d->facts.clears >> position & 1,
                        .zero = d->facts.zero_idiom,
                        .from_memory = d->flags & CW_LOAD && !stepped};
    const timing_class *timing = d->subject->timing;
    if (timing && entry < timing->raw.latency_count) {
        const cw_llvm_latency *listed = &timing->raw.latencies[entry];
        write->latency = listed->cycles < 0 ? d->latency : (uint16_t)listed->cycles;
        write->id = (uint16_t)listed->write_id;
    }
    return write;
}

/* Returns the operand that is the optional definition, if the opcode has one. */
static unsigned find_explicit_writes(draft *d) {
    const cw_llvm_facts *facts = &d->facts;
    unsigned optional = facts->declared - 1;
    unsigned position = 0;
    for (unsigned i = 0; i < facts->operand_count && position < facts->definitions; i++) {
        if (!facts->operands[i].is_register) {
            continue;
        }
        if (facts->operands[position].optional_definition) {
            /* Thumb1's flag result; as in llvm-mca, its place holds an instant write. */
            optional = position;
            cw_write *blank = add_write(d, facts->operands[0].reg, position, NO_ENTRY, false);
            if (blank) {
                blank->latency = 0;
            }
        } else {
            add_write(d, facts->operands[i].reg, position, position, d->stepped >> i & 1);
        }
        position++;
    }
    return optional;
}

static void find_writes(draft *d) {
    const cw_llvm_facts *facts = &d->facts;
    unsigned optional = find_explicit_writes(d);
    unsigned position = facts->definitions;
    /* A stack engine steps the stack pointer at decode, so nothing waits for that write. */
    bool engine = d->subject->target_extras && d->traits->traits & TRAIT_STACK;
    for (unsigned i = 0; i < facts->implicit_write_count; i++, position++) {
        cw_reg reg = facts->implicit_writes[i];
        if (!engine || !(d->target->roles[reg] & ROLE_STACK)) {
            add_write(d, reg, position, position, is_pointer(d, reg));
        }
    }
    if (facts->optional_definition && optional < facts->operand_count) {
        add_write(d, facts->operands[optional].reg, position++, NO_ENTRY, false);
    }
    for (unsigned i = facts->declared; i < facts->operand_count && facts->variadic_definitions;
         i++) {
        if (facts->operands[i].is_register) {
            add_write(d, facts->operands[i].reg, position++, NO_ENTRY, false);
        }
    }
}

/* The widest register of that role. */
static cw_reg register_of_role(const llvm_target *target, unsigned role) {
    for (size_t reg = 1; reg < target->isa.register_count; reg++) {
        if (target->roles[reg] & role && !target->isa.registers[reg].super_count) {
            return (cw_reg)reg;
        }
    }
    return 0;
}

static void mend_operands(draft *d) {
    unsigned traits = d->traits->traits;
    if (starts_with(d->facts.name, "NOOP")) { /* the address in a long x86 nop is only padding */
        d->read_count = 0;
    }
    if (traits & TRAIT_STACK_UNSAID) {
        add_read(d, register_of_role(d->target, ROLE_STACK), UINT16_MAX, true, true);
    }
    if (traits & TRAIT_STRING && d->repeated) {
        cw_reg count = register_of_role(d->target, ROLE_COUNT);
        add_read(d, count, UINT16_MAX, true, false);
        add_write(d, count, UINT16_MAX, NO_ENTRY, true);
    }
    /* LLVM knows zero idioms only for a particular CPU. */
    if (traits & TRAIT_ZERO_IDIOM && !d->target->timed && d->read_count == 2 &&
        d->reads[0].reg == d->reads[1].reg) {
        d->reads[0].independent = d->reads[1].independent = true;
        for (size_t i = 0; i < d->write_count; i++) {
            d->writes[i].zero = true;
        }
    }
}

/* Replaces the few places on the x87 stack that LLVM lists, with all of them. */
static void mend_x87(draft *d, cw_arena *arena) {
    cw_reg top = d->target->x87_top;
    size_t kept = 0;
    for (size_t i = 0; i < d->read_count; i++) {
        d->reads[kept] = d->reads[i];
        kept += (unsigned)(d->reads[i].reg - top) >= X87_DEPTH;
    }
    d->read_count = kept;
    kept = 0;
    for (size_t i = 0; i < d->write_count; i++) {
        d->writes[kept] = d->writes[i];
        kept += (unsigned)(d->writes[i].reg - top) >= X87_DEPTH;
    }
    d->write_count = kept;
    x87_places places = x87_places_of(d->target, d->traits->x87, &d->facts);
    cw_advance late = {.cycles = (int16_t)CW_MIN(d->target->machine.load_latency, d->latency - 1U)};
    CW_EACH_BIT (place, places.reads) {
        add_read(d, (cw_reg)(top + place), UINT16_MAX, true, false);
        if (d->flags & CW_LOAD && d->latency) { /* the operation follows the load */
            d->reads[d->read_count - 1].advances = cw_copy(arena, &late, sizeof late);
            d->reads[d->read_count - 1].advance_count = 1;
        }
    }
    CW_EACH_BIT (place, places.writes) {
        add_write(d, (cw_reg)(top + place), UINT16_MAX, NO_ENTRY, false);
    }
}

static uint32_t mend_access(const draft *d, uint32_t access) {
    const char *kind = d->traits->kind;
    unsigned traits = d->traits->traits;
    /* LLVM has hints and the like touch memory only to keep them in place. */
    if (strcmp(kind, "nop") == 0 || strcmp(kind, "system") == 0 ||
        (strcmp(kind, "fence") == 0 && !d->subject->timing)) {
        return 0;
    }
    access |= (traits & TRAIT_LOADS ? CW_LOAD : 0U) | (traits & TRAIT_STORES ? CW_STORE : 0U);
    return access & (traits & TRAIT_ONLY_LOADS    ? CW_LOAD
                     : traits & TRAIT_ONLY_STORES ? CW_STORE
                                                  : access);
}

static uint32_t find_flags(const draft *d, const char *text) {
    const cw_llvm_facts *facts = &d->facts;
    uint32_t access = (facts->may_load ? CW_LOAD : 0U) | (facts->may_store ? CW_STORE : 0U);
    access = d->mended ? mend_access(d, access) : access;
    bool locked =
        access == (CW_LOAD | CW_STORE) && (d->subject->locked || starts_with(text, "lock"));
    return access | d->traits->flags | (locked ? CW_ATOMIC : 0U) |
           (facts->side_effects ? CW_SIDE_EFFECTS : 0U) | (facts->move ? CW_MOVE : 0U) |
           (facts->delay_slot ? CW_DELAY_SLOT : 0U) |
           (d->subject->timing ? d->subject->timing->flags : 0U);
}

static uint16_t find_latency(const draft *d) {
    const llvm_subject *subject = d->subject;
    if (!subject->timing) {
        return 0;
    }
    int latency = subject->timing->raw.table.latency;
    bool unknown = latency < 0 || (d->facts.call && !subject->decoded);
    return (uint16_t)(unknown ? subject->call_latency : (unsigned)latency);
}

/* The core's units have the names of LLVM's resources, but may have been moved or added to. */
static bool place_uses(llvm_target *target, const cw_core *core, const timing_class *timing,
                       cw_desc *desc, cw_error *error) {
    for (size_t i = 0; i < timing->use_count; i++) {
        const char *name = target->machine.resources[timing->uses[i].resource].name;
        uint8_t *unit = &target->units[timing->uses[i].resource];
        if (*unit >= core->unit_count || strcmp(core->units[*unit].name, name) != 0) {
            int found = cw_unit_find(core->units, core->unit_count, name, desc->where, error);
            if (found < 0) {
                return cw_fail(error, desc->where,
                               "%s uses the unit %s, which the core lacks; add it to [units], as "
                               "`corewire import llvm:%s` has it",
                               desc->mnemonic, name, target->machine.cpu);
            }
            *unit = (uint8_t)found;
        }
        desc->uses[i] = (cw_use){.unit = *unit, .cycles = timing->uses[i].cycles};
    }
    return true;
}

static cw_machine_instr *make_origin(const draft *d, cw_arena *arena) {
    const llvm_subject *subject = d->subject;
    cw_machine_instr origin = {.machine = &d->target->machine,
                               .timing = subject->timing ? &subject->timing->raw.table : NULL,
                               .printed = subject->printed,
                               .opcode = d->facts.opcode,
                               .may_load = d->facts.may_load,
                               .may_store = d->facts.may_store,
                               .side_effects = d->facts.side_effects,
                               .target_extras = subject->target_extras,
                               .x87 = subject->x87_stack ? d->traits->x87 : NULL,
                               .instr = subject->decoded ? NULL : subject->instr};
    return cw_copy(arena, &origin, sizeof origin);
}

cw_desc *llvm_describe(llvm_target *target, cw_core *core, const llvm_subject *subject,
                       cw_machine_instr **origin, cw_error *error) {
    const timing_class *timing = subject->timing;
    const char *text = subject->printed + strspn(subject->printed, " \t");
    draft d; /* left unzeroed for its size */
    d.target = target;
    d.subject = subject;
    target->api->inspect(target->llvm, subject->instr, &d.facts);
    d.traits = rules_of_opcode(target->rules, d.facts.opcode, d.facts.name);
    d.mended = subject->decoded || !target->timed;
    d.repeated = subject->repeated || starts_with(text, "rep");
    d.flags = find_flags(&d, text);
    d.latency = find_latency(&d);
    d.stepped = d.read_count = d.write_count = 0;
    find_reads(&d);
    find_writes(&d);
    if (d.mended) {
        mend_operands(&d);
    }
    if (subject->x87_stack && d.traits->x87) {
        mend_x87(&d, core->arena);
    }

    cw_desc *desc = cw_desc_new(core, d.read_count, d.write_count, timing ? timing->use_count : 0);
    memcpy(desc->reads, d.reads, d.read_count * sizeof(cw_read));
    memcpy(desc->writes, d.writes, d.write_count * sizeof(cw_write));
    desc->flags = d.flags;
    desc->latency = d.latency;
    desc->load_latency =
        d.flags & CW_LOAD ? (uint16_t)CW_MIN(d.latency, target->machine.load_latency) : 0;
    desc->uops = timing ? (uint16_t)timing->raw.table.uops : 1;
    desc->size = (uint8_t)d.facts.size;
    desc->opcode = d.facts.name;
    desc->text = text;
    desc->mnemonic = llvm_mnemonic(core->arena, text);
    desc->where = subject->where;
    desc->origin = *origin = make_origin(&d, core->arena);
    llvm_classify(target, &d.facts, d.traits, desc);
    return !timing || place_uses(target, core, timing, desc, error) ? desc : NULL;
}
