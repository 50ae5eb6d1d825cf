/* The textbook diagram: a row for each instruction, and the stage that it is in at each cycle. */
#include <corewire/classic.h>
#include <corewire/json.h>
#include <corewire/model.h>

#include <inttypes.h>
#include <string.h>

enum { CELL = 5, WIDEST_TEXT = 36, MOST_STAGES = 64 };
enum { LEAD = 2 }; /* added to cycles, as fetch and decode may lie before cycle 0 */

typedef struct forward {
    cw_reg reg;
    size_t from; /* a row */
} forward;

typedef struct row {
    const cw_desc *desc;
    uint64_t tag;
    cw_lost lost;
    cw_cycle fetch, decode, execute, executed; /* when it enters each, and leaves the last */
    CW_LIST(forward) forwards;
    CW_LIST(cw_cycle) sends; /* the cycles at whose end it forwards a result */
} row;

typedef struct diagram {
    cw_loss_view view;
    uint64_t first;
    unsigned instructions, cycles;
    bool decodes;  /* there is a stage between IF and EX */
    bool wired;    /* the stages after EX are components */
    cw_words back; /* their names, one for each cycle */
    cw_reg *wholes;
    size_t *writers; /* by register: its last writer's row, plus one */
    uint64_t seen;
    CW_LIST(row) rows;
} diagram;

/* ---- The stages, from the wiring ---- */

static const cw_part *next_stage(const cw_design *design, const cw_part *from) {
    for (size_t i = 0; i < design->wires.count; i++) {
        const cw_wire *wire = &design->wires.at[i];
        const cw_part *to = &design->parts.at[wire->to];
        if (strcmp(to->type->name, "pipe_stage") == 0 && &design->parts.at[wire->from] == from) {
            return to;
        }
    }
    return NULL;
}

static const cw_part *find_part(const diagram *self, const char *type) {
    const cw_design *design = cw_model_design(self->view.base.model);
    for (const cw_part *part = design->parts.at; part < design->parts.at + design->parts.count;
         part++) {
        if (&design->cores.at[part->core] == self->view.base.core->config &&
            strcmp(part->type->name, type) == 0) {
            return part;
        }
    }
    return NULL;
}

static void find_stages(diagram *self) {
    cw_arena *arena = self->view.base.arena;
    const cw_design *design = cw_model_design(self->view.base.model);
    const cw_part *stage = find_part(self, "execute");
    self->wired = find_part(self, "forwarding");
    self->decodes = stage || !self->wired;
    stage = stage ? stage : find_part(self, "in_order_issue");
    while (self->back.count < MOST_STAGES && (stage = next_stage(design, stage))) {
        const cw_key *latency = cw_section_key(stage->section, "latency");
        const char *dot = strrchr(stage->name, '.');
        uint64_t cycles = 1;
        for (cw_parse_uint(latency ? latency->value : "1", &cycles); cycles; cycles--) {
            *CW_PUSH(arena, self->back) = cw_format(arena, "%.3s", dot ? dot + 1 : stage->name);
        }
    }
    if (!self->wired) {
        *CW_PUSH(arena, self->back) = "WB";
    }
}

static void start(void *state) {
    diagram *self = state;
    const cw_isa *isa = self->view.base.core->isa;
    self->writers = CW_NEW(self->view.base.arena, size_t, isa ? isa->register_count : 1);
    cw_loss_start(self);
    find_stages(self);
}

/* ---- Rows ---- */

static cw_cycle end_of(const diagram *self, const row *of) {
    return of->executed + self->back.count;
}

/* A value is forwarded unless its writer has left the pipeline by the time that it is used. */
static void trace_operands(diagram *self, row *reader) {
    cw_arena *arena = self->view.base.arena;
    cw_operands operands = cw_operands_of(self->view.base.core, reader->desc, &self->wholes);
    for (const cw_operand *read = operands.reads; read != operands.writes; read++) {
        size_t from = self->writers[read->reg];
        row *writer = from ? &self->rows.at[from - 1] : NULL;
        bool repeated = read != operands.reads && read[-1].reg == read->reg;
        if (writer && !repeated && end_of(self, writer) > reader->execute &&
            writer->execute < reader->execute) {
            *CW_PUSH(arena, reader->forwards) = (forward){read->reg, from - 1};
            *CW_PUSH(arena, writer->sends) = reader->execute - 1;
        }
    }
    for (const cw_operand *write = operands.writes; write != operands.end; write++) {
        self->writers[write->reg] = self->rows.count;
    }
}

static void add_row(diagram *self, const cw_instr *instr, cw_lost lost) {
    const cw_desc *desc = instr->desc;
    row *added = CW_PUSH(self->view.base.arena, self->rows);
    const row *before = self->rows.count > 1 ? added - 1 : NULL;
    *added = (row){
        .desc = desc, .tag = instr->tag, .lost = lost, .execute = cw_now(&self->view.base) + LEAD};
    added->executed = added->execute + CW_MAX(desc->latency, 1);
    added->decode = added->execute - lost.raw - lost.structural - self->decodes;
    added->fetch = added->decode - 1;
    /* It is fetched as soon as the one before moves on, and then waits behind it. */
    if (before && self->decodes && !lost.control && !lost.fetch) {
        added->fetch =
            CW_MIN(added->fetch, before->execute < added->execute ? before->decode : before->fetch);
    }
    trace_operands(self, added);
}

static void on_dispatched(void *state, cw_msg msg) {
    diagram *self = state;
    CW_EACH_INSTR (instr, msg) {
        cw_lost lost = cw_lost_before(&self->view, instr);
        if (self->seen++ >= self->first && self->rows.count < self->instructions) {
            add_row(self, instr, lost);
        }
    }
}

/* How long a load takes is known only now, if the core has a real memory. */
static void on_completed(void *state, cw_msg msg) {
    diagram *self = state;
    CW_EACH_INSTR (instr, msg) {
        bool shown = instr->desc->flags & CW_DEFERRED && self->rows.count &&
                     instr->tag <= self->rows.at[self->rows.count - 1].tag;
        for (row *of = self->rows.at; shown && of < self->rows.at + self->rows.count; of++) {
            of->executed = of->tag == instr->tag ? cw_now(&self->view.base) + LEAD : of->executed;
        }
    }
}

static void clear(void *state) {
    diagram *self = state;
    const cw_isa *isa = self->view.base.core->isa;
    memset(self->writers, 0, (isa ? isa->register_count : 1) * sizeof *self->writers);
    self->rows = (__typeof__(self->rows)){0};
    self->seen = 0;
}

/* ---- Output ---- */

static const char *stage_at(const diagram *self, const row *of, cw_cycle cycle) {
    if (cycle < of->fetch || cycle >= end_of(self, of)) {
        return "";
    }
    if (cycle >= of->executed) {
        return self->back.at[cycle - of->executed];
    }
    if (cycle >= of->execute) {
        bool loading = cycle > of->execute && (of->desc->flags & CW_DEFERRED ||
                                               cycle < of->execute + of->desc->load_latency);
        return loading && !self->wired ? "MEM" : "EX";
    }
    return cycle == of->fetch ? "IF" : cycle == of->decode && self->decodes ? "ID" : "--";
}

static const char *text_of(const row *of) {
    return of->desc->text ? of->desc->text : of->desc->kind;
}

static cw_cycle last_column(const diagram *self) {
    cw_cycle last = 0;
    for (size_t i = 0; i < self->rows.count; i++) {
        last = CW_MAX(last, end_of(self, &self->rows.at[i]));
    }
    return CW_MIN(last, self->rows.at[0].fetch + self->cycles);
}

static void print_cells(const diagram *self, const row *of, cw_cycle end, FILE *out) {
    for (cw_cycle cycle = self->rows.at[0].fetch; cycle < end; cycle++) {
        bool sends = false;
        for (size_t i = 0; i < of->sends.count; i++) {
            sends |= of->sends.at[i] == cycle;
        }
        const char *stage = stage_at(self, of, cycle);
        fprintf(out, "%c%s%-*s", cycle == of->execute && of->forwards.count ? '>' : ' ', stage,
                cycle + 1 < end || of->forwards.count ? CELL - 1 - (int)strlen(stage) : 0,
                sends ? ">" : "");
    }
}

static void print_row(const diagram *self, size_t index, int width, FILE *out) {
    const row *of = &self->rows.at[index];
    cw_cycle origin = self->rows.at[0].fetch;
    cw_cycle last = last_column(self);
    cw_cycle gap = index ? of->lost.control + of->lost.fetch : 0;
    if (gap) {
        fprintf(out, "%4s%-*s %*s", "", width,
                of->lost.control ? "(bubble: branch)" : "(bubble: memory)",
                CELL * (int)(of->fetch - CW_MIN(gap, of->fetch - origin) - origin), "");
        for (cw_cycle i = 0; i < CW_MIN(gap, of->fetch - origin); i++) {
            fputs(i ? "   oo" : " oo", out);
        }
        fputc('\n', out);
    }
    fprintf(out, "%3zu ", index + 1);
    const char *text = text_of(of);
    for (int i = 0, length = (int)strlen(text); i <= width; i++) {
        fputc(i < length && i < width && text[i] != '\t' ? text[i] : ' ', out);
    }
    print_cells(self, of, CW_MIN(last, end_of(self, of)), out);
    for (size_t i = 0; i < of->forwards.count; i++) {
        const forward *from = &of->forwards.at[i];
        fprintf(out, "%s%s from %s of %zu", i ? ", " : " ",
                self->view.base.core->isa->registers[from->reg].name,
                stage_at(self, &self->rows.at[from->from], of->execute - 1), from->from + 1);
    }
    fputc('\n', out);
}

static void report(void *state, FILE *out) {
    diagram *self = state;
    if (!self->rows.count) {
        fputs("\nPipeline diagram: no instructions; lower diagram.first\n", out);
        return;
    }
    int width = (int)strlen("(bubble: branch)");
    cw_cycle last = last_column(self);
    size_t shown = 0;
    for (; shown < self->rows.count && self->rows.at[shown].fetch < last; shown++) {
        width = CW_MAX(width, (int)CW_MIN(strlen(text_of(&self->rows.at[shown])), WIDEST_TEXT));
    }
    fprintf(out, "\nPipeline diagram (-- stalled, oo no fetch, > forwarded):\n%*s", width + 5, "");
    for (uint64_t column = 1; column <= last - self->rows.at[0].fetch; column++) {
        fprintf(out, " %-*" PRIu64, column < last - self->rows.at[0].fetch ? CELL - 1 : 0, column);
    }
    fputc('\n', out);
    for (size_t i = 0; i < shown; i++) {
        print_row(self, i, width, out);
    }
}

static json_t *row_json(const diagram *self, const row *of, cw_cycle last) {
    json_t *stages = json_array();
    json_t *forwards = json_array();
    for (cw_cycle cycle = of->fetch; cycle < CW_MIN(last, end_of(self, of)); cycle++) {
        json_array_append_new(stages, cw_json_text(stage_at(self, of, cycle)));
    }
    for (size_t i = 0; i < of->forwards.count; i++) {
        const forward *from = &of->forwards.at[i];
        json_array_append_new(
            forwards,
            json_pack("{so so sI}", "register",
                      cw_json_text(self->view.base.core->isa->registers[from->reg].name), "stage",
                      cw_json_text(stage_at(self, &self->rows.at[from->from], of->execute - 1)),
                      "row", (json_int_t)from->from + 1));
    }
    return json_pack("{so sI so so}", "instruction", cw_json_text(text_of(of)), "cycle",
                     (json_int_t)(of->fetch - self->rows.at[0].fetch) + 1, "stages", stages,
                     "forwards", forwards);
}

static json_t *json(void *state) {
    diagram *self = state;
    json_t *rows = json_array();
    cw_cycle last = self->rows.count ? last_column(self) : 0;
    for (size_t i = 0; i < self->rows.count && self->rows.at[i].fetch < last; i++) {
        json_array_append_new(rows, row_json(self, &self->rows.at[i], last));
    }
    return rows;
}

static const cw_param params[] = {
    CW_SIZE(diagram, first, .max = UINT64_MAX, .help = "instructions to pass over"),
    CW_UINT(diagram, instructions, .init = 12, .min = 1, .max = 999, .help = "rows"),
    CW_UINT(diagram, cycles, .init = 40, .min = 1, .max = 9999, .help = "the most columns"),
};

static const cw_port ports[] = {
    CW_LOSS_PORTS(on_dispatched),
    CW_IN(completed, cw_instr_msg, on_completed, .flags = CW_TAP,
          .help = "for loads that wait for memory"),
};

CW_TYPE(diagram, diagram, .kind = "view", CW_PARAMS(params), CW_PORTS(ports), .start = start,
        .clear = clear, .report = report, .json = json,
        .help = "IF ID EX MEM WB by cycle, with stalls, bubbles and forwarding");
