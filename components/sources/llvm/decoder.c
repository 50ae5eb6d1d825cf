/* Describes the machine code of real programs. */
#include "target.h"

#include <corewire/kinds.h>

#include <string.h>

struct cw_decoder {
    llvm_target target;
    bool met_x87;
};

typedef struct known_isa {
    const char *name, *triple;
    const char *cpu; /* for a core without LLVM's timing */
} known_isa;

static const known_isa isas[] = {
    {"x86-64", "x86_64-unknown-linux-gnu"},
    {"aarch64", "aarch64-unknown-linux-gnu"},
    {"riscv64", "riscv64-unknown-linux-gnu"},
    {"sparc", "sparc-unknown-linux-gnu", "v9"},
    {"sparc64", "sparcv9-unknown-linux-gnu", "niagara4"},
};

static bool open_isa(llvm_target *target, const cw_registry *registry, const cw_core_config *core,
                     const char *name, cw_error *error) {
    const known_isa *isa = isas;
    while (isa < isas + CW_COUNT(isas) && strcmp(isa->name, name) != 0) {
        isa++;
    }
    if (isa == isas + CW_COUNT(isas)) {
        return cw_fail(error, (cw_where){0},
                       "cannot decode %s code; use x86-64, aarch64, riscv64, sparc or sparc64",
                       name);
    }
    llvm_choice choice = {.triple = isa->triple, .cpu = isa->cpu, .all_features = true};
    if (!llvm_open_for_core(target, registry, core, choice, target->arena, error)) {
        const cw_key *timing = cw_section_key(core->section, "timing");
        return timing && target->rules && !target->machine.known &&
               cw_fail(error, timing->where,
                       "the code is for %s, and %s is no CPU of that instruction set; choose "
                       "another core",
                       name, core->timing);
    }
    target->api->syntax(target->llvm, -1, false);
    llvm_read_registers(target);
    target->isa.name = isa->name;
    return llvm_check_patterns(target, registry, core, error);
}

cw_decoder *cw_decoder_open(const cw_registry *registry, const cw_core_config *core,
                            const char *isa, cw_error *error) {
    cw_arena *arena = cw_arena_new();
    cw_decoder *decoder = CW_NEW(arena, cw_decoder, 1);
    decoder->target.arena = arena;
    if (!open_isa(&decoder->target, registry, core, isa, error)) {
        cw_decoder_close(decoder);
        return NULL;
    }
    return decoder;
}

void cw_decoder_close(cw_decoder *decoder) {
    if (decoder) {
        llvm_close(&decoder->target);
        cw_arena_free(decoder->target.arena);
    }
}

const cw_isa *cw_decoder_isa(const cw_decoder *decoder) { return &decoder->target.isa; }

static cw_desc *describe_unknown(const llvm_target *target, cw_core *core) {
    cw_desc *desc = cw_desc_new(core, 0, 0, 0);
    desc->kind = cw_kind_find("system");
    desc->opcode = "UNKNOWN";
    desc->mnemonic = desc->text = "(unknown)";
    desc->uops = 1;
    cw_machine_instr origin = {.machine = &target->machine, .printed = desc->text};
    desc->origin = cw_copy(core->arena, &origin, sizeof origin);
    return desc;
}

/* LLVM decodes some x86 prefixes as instructions of their own. */
static bool decode_past_prefixes(llvm_target *target, const uint8_t *bytes, size_t size,
                                 llvm_subject *subject, cw_llvm_facts *facts) {
    for (size_t used = 0;; bytes += used, size -= used) {
        subject->instr = size ? target->api->decode(target->llvm, bytes, size, &used) : NULL;
        if (!subject->instr || !used) {
            return false;
        }
        target->api->inspect(target->llvm, subject->instr, facts);
        if (!strstr(facts->name, "_PREFIX")) {
            return true;
        }
        subject->locked |= memchr(bytes, 0xf0, used) != NULL;
        subject->repeated |= strncmp(facts->name, "REP", 3) == 0;
    }
}

cw_desc *cw_decode(cw_decoder *decoder, cw_core *core, const uint8_t *bytes, size_t size,
                   cw_error *error) {
    llvm_target *target = &decoder->target;
    llvm_subject subject = {
        .call_latency = 1, .decoded = true, .target_extras = true, .x87_stack = true};
    cw_llvm_facts facts;
    if (!decode_past_prefixes(target, bytes, size, &subject, &facts)) {
        cw_desc *unknown = describe_unknown(target, core);
        unknown->size = (uint8_t)size;
        return unknown;
    }
    subject.printed = target->api->print(target->llvm, subject.instr);
    if (subject.locked) {
        subject.printed = cw_format(target->arena, "\tlock%s", subject.printed);
    }
    /* A trace has a record for each element of a string, for which LLVM's figure is far too high.
     */
    bool string = rules_of_opcode(target->rules, facts.opcode, facts.name)->traits & TRAIT_STRING;
    if (target->timed && !string) {
        subject.timing = llvm_class(target, subject.instr, facts.opcode);
    }
    cw_machine_instr *origin = NULL;
    cw_desc *desc = llvm_describe(target, core, &subject, &origin, error);
    if (desc) {
        decoder->met_x87 |= x87_uses_stack(desc);
        desc->size = (uint8_t)size;
        origin->has_target =
            (desc->branch == CW_CONDITIONAL || desc->branch == CW_JUMP ||
             desc->branch == CW_CALL) &&
            target->api->target(target->llvm, subject.instr, size, &origin->target_offset);
    }
    return desc;
}

void cw_decoder_follow(const cw_decoder *decoder, cw_core *core, cw_register_stack *stack,
                       cw_record *records, size_t count) {
    for (size_t i = 0; decoder->met_x87 && i < count; i++) {
        if (x87_uses_stack(records[i].desc)) {
            x87_place_record(&decoder->target, core, stack, &records[i]);
        }
    }
}
