/* Reads assembly into statements and regions, and checks that the core can run them. */
#include "assembly.h"

#include <limits.h>

typedef struct reader {
    assembly *into;
    cw_arena *arena;
    cw_error *error;
    repeat_set repeats;
    bool failed;
    const char *last_refused; /* one statement can draw several complaints */
    unsigned last_refused_line;
    bool noted_call, noted_return;
} reader;

/* ---- Parsing ---- */

/* Instruments may time a line otherwise than its equals, and it then has a form of its own. */
static void add_statement(reader *self, form *of, bool repeated, unsigned line) {
    assembly *into = self->into;
    llvm_target *target = &into->target;
    cw_instrumented shown = {of->name, of->immediates, of->immediate_count};
    unsigned timed_as = of->opcode;
    uint16_t forced = (uint16_t)(instruments_apply(&into->active, target, shown, &timed_as) + 1);
    if (!repeated || timed_as != of->timed_as || forced != of->forced_latency) {
        of = repeated ? cw_copy(self->arena, of, sizeof *of) : of;
        of->timed_as = timed_as;
        of->forced_latency = forced;
        of->timing = of->instr && target->timed ? llvm_class(target, of->instr, timed_as) : NULL;
    }
    *CW_PUSH(self->arena, into->statements) = (statement){of, line};
}

static void catch_up(reader *self, unsigned line) {
    for (form *repeated; (repeated = repeats_next(&self->repeats, line));) {
        add_statement(self, repeated, true, self->repeats.passed);
    }
}

static void on_instruction(void *state, const cw_llvm_instr *instr, const char *source,
                           cw_where where) {
    reader *self = state;
    llvm_target *target = &self->into->target;
    catch_up(self, where.line);
    cw_llvm_facts facts;
    target->api->inspect(target->llvm, instr, &facts);
    form *made = CW_NEW(self->arena, form, 1);
    *made = (form){.instr = instr,
                   .source = source,
                   .name = facts.name,
                   .opcode = facts.opcode,
                   .calls = facts.call,
                   .returns = facts.returns};
    int64_t immediates[CW_LLVM_MAX_OPERANDS];
    bool symbolic = false; /* `1b` and `.` are another place at each line */
    for (const cw_llvm_operand *at = facts.operands; at < facts.operands + facts.operand_count;
         at++) {
        immediates[made->immediate_count] = at->immediate;
        made->immediate_count += at->is_immediate;
        symbolic |= !at->is_immediate && !at->is_register;
    }
    made->immediates = cw_copy(self->arena, immediates, made->immediate_count * sizeof(int64_t));
    add_statement(self, made, false, where.line);
    repeats_hear(&self->repeats, where.line, symbolic ? NULL : made);
}

/* What follows `word` and any white space, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *word) {
    size_t length = strlen(word);
    return strncmp(text, word, length) == 0 ? text + length + strspn(text + length, " \t") : NULL;
}

static void on_comment(void *state, const char *text, cw_where where) {
    reader *self = state;
    assembly *into = self->into;
    catch_up(self, where.line);
    size_t at = into->statements.count;
    text += strlen(COMMENT_PREFIX);
    const char *begun = after(text, "BEGIN");
    const char *ended = after(text, "END");
    if (self->failed) {
        return;
    }
    if (begun) {
        self->failed = !regions_begin(&into->regions, self->arena, begun, at, where, self->error);
    } else if (ended) {
        self->failed = !regions_end(&into->regions, self->arena, ended, at, where, self->error);
    } else if (into->instruments) {
        self->failed = !instruments_comment(&into->active, self->arena, text, where, self->error);
    }
}

static bool on_problem(void *state, const char *message, const char *source, cw_where where) {
    reader *self = state;
    assembly *into = self->into;
    if (self->failed ||
        (source && source == self->last_refused && where.line == self->last_refused_line)) {
        return !self->failed;
    }
    if (!source) {
        self->failed = !cw_fail(self->error, (cw_where){where.file, 0}, "%s", message);
        return false;
    }
    catch_up(self, where.line);
    repeats_hear(&self->repeats, where.line, NULL);
    self->last_refused = source;
    self->last_refused_line = where.line;
    const char *text = custom_text(&into->target, source);
    form custom = {.source = source, .printed = text, .name = llvm_mnemonic(self->arena, text)};
    if (cw_timing_operands(into->input->core->tables, custom.name)) {
        add_statement(self, cw_copy(self->arena, &custom, sizeof custom), false, where.line);
    } else if (into->skip_unsupported & SKIP_UNPARSED) {
        fprintf(stderr, "%s:%u: warning: %s; the line is skipped\n", where.file, where.line,
                message);
    } else {
        self->failed = !cw_fail(self->error, where,
                                "%s, in '%.200s' read as %s assembly; correct it, or give the "
                                "right triple and features",
                                message, text + 1, into->target.machine.arch);
    }
    return !self->failed;
}

static bool parse(reader *self, cw_text *text) {
    llvm_target *target = &self->into->target;
    cw_llvm_listener listener = {self, on_instruction, on_comment, on_problem, COMMENT_PREFIX};
    cw_arena *scratch = cw_arena_new();
    self->into->statements.room = cw_text_count_lines(text);
    self->into->statements.at = CW_NEW(self->arena, statement, self->into->statements.room);
    repeats_blank(&self->repeats, scratch, target, text);
    target->api->parse(target->llvm, text->where.file, text->next, (size_t)(text->end - text->next),
                       self->into->intel_syntax && is_x86(target), &listener);
    catch_up(self, UINT_MAX);
    cw_arena_free(scratch);
    return !self->failed;
}

/* ---- Checking the regions ---- */

static bool timed_by_section(const reader *self, const form *checked) {
    cw_desc probe = {.opcode = checked->name,
                     .mnemonic = llvm_mnemonic(self->arena, checked->printed)};
    cw_error ignored;
    return cw_timing_apply(self->into->input->core->tables, &probe, self->arena, &ignored);
}

static void note_once(bool *noted, bool applies, cw_where where, const char *note) {
    if (applies && !*noted) {
        fprintf(stderr, "%s:%u: note: %s\n", where.file, where.line, note);
        *noted = true;
    }
}

static bool check_form(reader *self, form *checked, cw_where where) {
    llvm_target *target = &self->into->target;
    if (!checked->printed) {
        checked->printed = target->api->print(target->llvm, checked->instr);
    }
    if (checked->timing) {
        note_once(&self->noted_call, checked->calls, where,
                  "a call is not followed, and takes the fixed call latency");
        note_once(&self->noted_return, checked->returns, where,
                  "a return is not followed; the next instruction runs after it");
    }
    if (checked->timing || !target->timed || timed_by_section(self, checked)) {
        return true;
    }
    const char *text = checked->printed + strspn(checked->printed, " \t");
    checked->skipped = self->into->skip_unsupported & SKIP_UNTIMED;
    if (checked->skipped) {
        fprintf(stderr, "%s:%u: warning: %s has no timing for '%s'; it is skipped\n", where.file,
                where.line, target->machine.cpu, text);
        return true;
    }
    return cw_fail(
        self->error, where,
        "unsupported instruction: LLVM's model of %s has no timing for '%s'; add an [op] "
        "section for it, or skip unsupported instructions",
        target->machine.cpu, text);
}

static bool check_regions(reader *self) {
    assembly *into = self->into;
    size_t kept = 0;
    for (size_t i = 0; i < into->regions.all.count; i++) {
        region checked = into->regions.all.at[i];
        bool empty = true;
        for (size_t place = checked.first; place < checked.end; place++) {
            statement *at = &into->statements.at[place];
            if (!at->checked && at->form->instr &&
                !check_form(self, at->form, (cw_where){into->file, at->line})) {
                return false;
            }
            at->checked = true;
            empty &= at->form->skipped;
        }
        if (!empty) {
            into->regions.all.at[kept++] = checked;
        }
    }
    into->regions.all.count = kept;
    return kept ||
           cw_fail(self->error, (cw_where){into->file, 0}, "no assembly instructions found%s",
                   into->statements.count ? " that can run; check the regions and what was skipped"
                                          : "; give a file with at least one");
}

bool statements_read(assembly *self, cw_text *text, cw_error *error) {
    llvm_target *target = &self->target;
    reader in = {self, self->input->arena, error};
    if (!parse(&in, text)) {
        return false;
    }
    if (!target->api->syntax(target->llvm, (int)self->syntax - 1, self->hex_immediates)) {
        return cw_fail(error, cw_key_where(&self->base, "syntax"),
                       "%s has no output syntax %u; use a lower number", target->machine.arch,
                       self->syntax - 1);
    }
    regions_finish(&self->regions, in.arena, self->statements.count);
    return check_regions(&in);
}
