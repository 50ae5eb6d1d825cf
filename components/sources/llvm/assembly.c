/* The assembly input: a compiler's output or a hand-written loop, each region run as a loop. */
#include "assembly.h"
#include "walk.h"

#include <string.h>

#define COMMENT_PREFIX "LLVM-MCA-"

enum { SKIP_UNTIMED = 1, SKIP_UNPARSED = 2 }; /* as bits of the key's choices */
enum { DEFAULT_ITERATIONS = 100, FIRST_ADDRESS = 0x10000, USUAL_SIZE = 4, LATEST_START = 63 };

typedef struct statement {
    const cw_llvm_instr *instr; /* NULL if an [op] section defines it */
    const timing_class *timing;
    const char *source, *printed;
    cw_where where;
    uint16_t forced_latency;
    bool calls, returns;
    bool checked, skipped;
} statement;

typedef struct assembly {
    cw_component base;
    unsigned call_latency, skip_unsupported, syntax;
    bool intel_syntax, hex_immediates, instruments, target_extras;
    bool memory_dependencies, acquire_at_cycle;

    llvm_target target;
    cw_input *input;
    cw_error *error;
    bool failed;
    const char *last_refused; /* one statement can draw several complaints */
    unsigned last_refused_line;
    bool noted_call, noted_return;
    CW_LIST(statement) statements;
    region_set regions;
    instrument_set active;
} assembly;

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
    CW_BOOL(assembly, acquire_at_cycle,
            .help = "take units as late as LLVM's AcquireAtCycle says, not all at issue"),
};

/* ---- Reading the file ---- */

static statement *add_statement(assembly *self, cw_llvm_facts *facts, const char *source,
                                cw_where where) {
    statement *added = CW_PUSH(self->input->arena, self->statements);
    added->source = source;
    added->where = where;
    added->forced_latency = (uint16_t)(instruments_apply(&self->active, &self->target, facts) + 1);
    return added;
}

static void on_instruction(void *state, const cw_llvm_instr *instr, const char *source,
                           cw_where where) {
    assembly *self = state;
    llvm_target *target = &self->target;
    cw_llvm_facts facts;
    target->api->inspect(target->llvm, instr, &facts);
    statement *added = add_statement(self, &facts, source, where);
    added->instr = instr;
    added->calls = facts.call;
    added->returns = facts.returns;
    added->timing = target->timed ? llvm_class(target, instr, facts.opcode) : NULL;
}

/* What follows `word` and any white space, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *word) {
    size_t length = strlen(word);
    return strncmp(text, word, length) == 0 ? text + length + strspn(text + length, " \t") : NULL;
}

static void on_comment(void *state, const char *text, cw_where where) {
    assembly *self = state;
    cw_arena *arena = self->input->arena;
    size_t at = self->statements.count;
    text += strlen(COMMENT_PREFIX);
    const char *begun = after(text, "BEGIN");
    const char *ended = after(text, "END");
    if (self->failed) {
        return;
    }
    if (begun) {
        self->failed = !regions_begin(&self->regions, arena, begun, at, where, self->error);
    } else if (ended) {
        self->failed = !regions_end(&self->regions, arena, ended, at, where, self->error);
    } else if (self->instruments) {
        self->failed = !instruments_comment(&self->active, arena, text, where, self->error);
    }
}

static bool on_problem(void *state, const char *message, const char *source, cw_where where) {
    assembly *self = state;
    if (self->failed ||
        (source && source == self->last_refused && where.line == self->last_refused_line)) {
        return !self->failed;
    }
    if (!source) {
        self->failed = !cw_fail(self->error, (cw_where){where.file, 0}, "%s", message);
        return false;
    }
    self->last_refused = source;
    self->last_refused_line = where.line;
    const char *text = custom_text(&self->target, source);
    cw_llvm_facts facts = {.name = llvm_mnemonic(self->input->arena, text)};
    if (cw_timing_operands(self->input->core->tables, facts.name)) {
        add_statement(self, &facts, source, where)->printed = text;
    } else if (self->skip_unsupported & SKIP_UNPARSED) {
        fprintf(stderr, "%s:%u: warning: %s; the line is skipped\n", where.file, where.line,
                message);
    } else {
        self->failed = !cw_fail(self->error, where,
                                "%s, in '%.200s' read as %s assembly; correct it, or give the "
                                "right triple and features",
                                message, text + 1, self->target.machine.arch);
    }
    return !self->failed;
}

/* ---- Checking the regions ---- */

static bool timed_by_section(assembly *self, const statement *checked) {
    cw_llvm_facts facts;
    self->target.api->inspect(self->target.llvm, checked->instr, &facts);
    cw_desc probe = {.opcode = facts.name,
                     .mnemonic = llvm_mnemonic(self->input->arena, checked->printed)};
    cw_error ignored;
    return cw_timing_apply(self->input->core->tables, &probe, self->input->arena, &ignored);
}

static void note_once(bool *noted, bool applies, const statement *at, const char *note) {
    if (applies && !*noted) {
        fprintf(stderr, "%s:%u: note: %s\n", at->where.file, at->where.line, note);
        *noted = true;
    }
}

static bool check_statement(assembly *self, statement *checked) {
    llvm_target *target = &self->target;
    if (checked->checked || !checked->instr) {
        return true;
    }
    checked->checked = true;
    checked->printed = target->api->print(target->llvm, checked->instr);
    if (checked->timing) {
        note_once(&self->noted_call, checked->calls, checked,
                  "a call is not followed, and takes the fixed call latency");
        note_once(&self->noted_return, checked->returns, checked,
                  "a return is not followed; the next instruction runs after it");
    }
    if (checked->timing || !target->timed || timed_by_section(self, checked)) {
        return true;
    }
    const char *text = checked->printed + strspn(checked->printed, " \t");
    checked->skipped = self->skip_unsupported & SKIP_UNTIMED;
    if (checked->skipped) {
        fprintf(stderr, "%s:%u: warning: %s has no timing for '%s'; it is skipped\n",
                checked->where.file, checked->where.line, target->machine.cpu, text);
        return true;
    }
    return cw_fail(
        self->error, checked->where,
        "unsupported instruction: LLVM's model of %s has no timing for '%s'; add an [op] "
        "section for it, or skip unsupported instructions",
        target->machine.cpu, text);
}

/* Keeps the regions that have anything to run. */
static bool check_regions(assembly *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->regions.all.count; i++) {
        region checked = self->regions.all.at[i];
        bool empty = true;
        for (size_t at = checked.first; at < checked.end; at++) {
            if (!check_statement(self, &self->statements.at[at])) {
                return false;
            }
            empty &= self->statements.at[at].skipped;
        }
        if (!empty) {
            self->regions.all.at[kept++] = checked;
        }
    }
    self->input->regions = self->regions.all.count = kept;
    return kept ||
           cw_fail(self->error, (cw_where){self->input->name, 0},
                   "no assembly instructions found%s",
                   self->statements.count ? " that can run; check the regions and what was skipped"
                                          : "; give a file with at least one");
}

static int claims(const cw_input *input) { return input->file ? 1 : 0; }

static bool open_file(void *state, cw_input *input, cw_error *error) {
    assembly *self = state;
    llvm_target *target = &self->target;
    const cw_core_config *core = input->core;
    self->input = input;
    self->error = error;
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
    compiler_text_mend(target, &text, self->intel_syntax);
    cw_llvm_listener listener = {self, on_instruction, on_comment, on_problem, COMMENT_PREFIX};
    parse_sparingly(target, &text, self->intel_syntax && is_x86(target), &listener);
    if (self->failed) {
        return false;
    }
    if (!target->api->syntax(target->llvm, (int)self->syntax - 1, self->hex_immediates)) {
        return cw_fail(error, cw_key_where(&self->base, "syntax"),
                       "%s has no output syntax %u; use a lower number", target->machine.arch,
                       self->syntax - 1);
    }
    llvm_read_registers(target);
    input->isa = &target->isa;
    input->origin_kind = CW_MACHINE_ORIGIN;
    regions_finish(&self->regions, input->arena, self->statements.count);
    return check_regions(self);
}

/* ---- Starting a region ---- */

/* A use still ends when it did. */
static void acquire_late(const cw_core *core, const cw_machine_instr *origin, cw_desc *desc) {
    for (size_t i = 0; origin->timing && i < origin->timing->use_count; i++) {
        const cw_machine_use *listed = &origin->timing->uses[i];
        for (cw_use *use = desc->uses; listed->acquire && use < desc->uses + desc->use_count;
             use++) {
            if (strcmp(core->units[use->unit].name,
                       origin->machine->resources[listed->resource].name) == 0) {
                use->start =
                    (uint8_t)CW_MIN(CW_MIN(listed->acquire, use->cycles - 1), LATEST_START);
                use->cycles = (uint16_t)(use->cycles - use->start);
            }
        }
    }
}

static cw_desc *describe(assembly *self, cw_core *core, const statement *from, cw_error *error) {
    llvm_subject subject = {.instr = from->instr,
                            .timing = from->timing,
                            .printed = from->printed,
                            .where = from->where,
                            .call_latency = self->call_latency,
                            .target_extras = self->target_extras};
    cw_machine_instr *origin = NULL;
    cw_desc *desc = from->instr ? llvm_describe(&self->target, core, &subject, &origin, error)
                                : custom_describe(&self->target, core, from->printed, from->where,
                                                  &origin, error);
    if (!desc) {
        return NULL;
    }
    origin->source = from->source;
    desc->forced_latency = from->forced_latency;
    if (!desc->size) {
        uint8_t bytes[CW_MAX_ENCODING];
        bool varies = from->instr && is_x86(&self->target);
        desc->size = varies ? (uint8_t)cw_machine_encode(origin, bytes) : USUAL_SIZE;
    }
    if (self->acquire_at_cycle) {
        acquire_late(core, origin, desc);
    }
    return desc;
}

/* Whatever its branches say, the block runs straight through and then starts again. */
static void lay_out(cw_record *loop, cw_desc *const *block, size_t length) {
    uint64_t pc = FIRST_ADDRESS;
    for (size_t i = 0; i < length; i++) {
        bool last = i + 1 == length;
        loop[i] = (cw_record){.desc = block[i], .pc = pc};
        pc += block[i]->size;
        loop[i].taken = block[i]->branch && (last || block[i]->branch != CW_CONDITIONAL);
        loop[i].target = !loop[i].taken ? 0 : last ? FIRST_ADDRESS : pc;
    }
}

static bool start(void *state, cw_core *core, size_t number, cw_stream *stream, cw_error *error) {
    assembly *self = state;
    const region *chosen = &self->regions.all.at[number];
    cw_desc **block = CW_NEW(core->arena, cw_desc *, chosen->end - chosen->first);
    size_t length = 0;
    for (size_t at = chosen->first; at < chosen->end; at++) {
        if (self->statements.at[at].skipped) {
            continue;
        }
        block[length] = describe(self, core, &self->statements.at[at], error);
        if (!block[length++]) {
            return false;
        }
    }
    if (self->memory_dependencies) {
        link_accesses(&self->target, core, block, length);
    }
    for (size_t i = 0; i < length; i++) {
        if (!cw_desc_finish(core, block[i], error)) {
            return false;
        }
    }
    cw_record *loop = CW_NEW(core->arena, cw_record, length);
    lay_out(loop, block, length);
    uint64_t asked = self->input->request.iterations;
    stream->loop = loop;
    stream->block = (const cw_desc *const *)block;
    stream->length = length;
    stream->iterations = asked ? asked : DEFAULT_ITERATIONS;
    stream->total = stream->iterations * length;
    stream->closed = true;
    stream->region = chosen->name;
    return true;
}

static void destroy(void *state) {
    assembly *self = state;
    instruments_close(&self->active);
    llvm_close(&self->target);
}

static const cw_input_hooks hooks = {.claims = claims, .open = open_file, .start = start};

CW_INPUT_TYPE(assembly, assembly, &hooks, CW_PARAMS(params), .destroy = destroy,
              .help = "reads assembly through LLVM, and runs each region as a loop");

const cw_machine *cw_input_machine(const cw_input *input) {
    bool ours = input && input->reader.hooks == &hooks;
    return ours ? &((const assembly *)input->reader.state)->target.machine : NULL;
}
