/* The assembly input: a compiler's output or a hand-written loop, each region run as a loop. */
#include "assembly.h"

static const cw_param params[] = {
    CW_UINT(assembly, call_latency, .init = 100, .max = CW_MAX_LATENCY,
            .help = "cycles that a call takes under LLVM's timing"),
    CW_CHOICE(assembly, skip_unsupported, .choices = "none|lack-sched|parse-failure|any",
              .help = "leave out instructions without timing, lines that do not parse, or both"),
    CW_CHOICE(assembly, syntax, .choices = "auto|0|1|2",
              .help = "LLVM's output variant (on x86, 0 is AT&T and 1 Intel); auto is the file's"),
    CW_BOOL(assembly, intel_syntax, .help = "x86 input starts as if after .intel_syntax noprefix"),
    CW_BOOL(assembly, hex_immediates, .help = "print immediates in hexadecimal"),
    CW_BOOL(assembly, instruments, .init = true,
            .help = "obey comments such as LLVM-MCA-LATENCY, and vsetvli"),
    CW_BOOL(assembly, target_extras, .init = true,
            .help = "on x86, fences are barriers and a stack engine serves push and pop"),
    CW_BOOL(assembly, memory_dependencies, .init = true,
            .help = "a load waits for the earlier stores that it provably overlaps"),
    CW_BOOL(assembly, x87_stack, .init = true,
            .help = "x87 instructions depend on each other through their register stack"),
    CW_BOOL(assembly, acquire_at_cycle,
            .help = "take units as late as LLVM's AcquireAtCycle says, not all at issue"),
};

static int claims(const cw_input *input) { return input->file ? 1 : 0; }

static bool open_file(void *state, cw_input *input, cw_error *error) {
    assembly *self = state;
    llvm_target *target = &self->target;
    const cw_core_config *core = input->core;
    self->input = input;
    llvm_choice choice = {.triple = core->triple,
                          .mattr = core->mattr,
                          .all_features = !core->timing,
                          .where = {input->name, 0}};
    cw_text text;
    if (!compiler_text_read(input, &text, error) ||
        !llvm_open_for_core(target, input->design->registry, core, choice, input->arena, error) ||
        (self->instruments && !instruments_open(&self->active, input, &target->machine, error))) {
        return false;
    }
    self->file = text.where.file;
    compiler_text_mend(target, &text, self->intel_syntax);
    if (!statements_read(self, &text, error)) {
        return false;
    }
    llvm_read_registers(target);
    input->isa = &target->isa;
    input->origin_kind = CW_MACHINE_ORIGIN;
    input->regions = self->regions.all.count;
    return llvm_check_patterns(target, input->design->registry, core, error);
}

static void destroy(void *state) {
    assembly *self = state;
    instruments_close(&self->active);
    llvm_close(&self->target);
}

static const cw_input_hooks hooks = {.claims = claims, .open = open_file, .start = loop_start};

CW_INPUT_TYPE(assembly, assembly, &hooks, CW_PARAMS(params), .destroy = destroy,
              .help = "reads assembly through LLVM, and runs each region as a loop");

const cw_machine *cw_input_machine(const cw_input *input) {
    bool ours = input && input->reader.hooks == &hooks;
    return ours ? &((const assembly *)input->reader.state)->target.machine : NULL;
}
