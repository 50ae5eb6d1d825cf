/* Charges each lost cycle to an instruction: RAW and structural stalls to the one that waited, and
 * control stalls to the branch before it. */
#include <corewire/classic.h>
#include <corewire/json.h>

#include <inttypes.h>
#include <stdlib.h>

enum { RAW, STRUCTURAL, CONTROL, CAUSES };

typedef struct row {
    struct place {
        uint64_t pc; /* or the position in a loop */
        const cw_desc *desc;
    } place;
    size_t order;
    uint64_t executions, lost[CAUSES];
} row;

typedef struct hazards {
    cw_loss_view view;
    unsigned rows;
    cw_map by_place;
    CW_LIST(row *) all;
    row *last_branch;
    uint64_t lost[CAUSES];
} hazards;

static row *row_of(hazards *self, const cw_instr *instr) {
    cw_arena *arena = self->view.base.arena;
    const cw_record *loop = self->view.base.core->stream.loop;
    const cw_record *record = instr->record;
    struct place place = {!record ? 0 : loop ? (uint64_t)(record - loop) : record->pc, instr->desc};
    void **found = cw_map_put(arena, &self->by_place, &place, sizeof place);
    if (!*found) {
        row added = {.place = place, .order = self->all.count};
        *found = cw_copy(arena, &added, sizeof added);
        *CW_PUSH(arena, self->all) = *found;
    }
    return *found;
}

static void charge(hazards *self, row *to, int cause, uint64_t cycles) {
    to->lost[cause] += cycles;
    self->lost[cause] += cycles;
}

static void on_dispatched(void *state, cw_msg msg) {
    hazards *self = state;
    CW_EACH_INSTR (instr, msg) {
        cw_lost lost = cw_lost_before(&self->view, instr);
        row *own = row_of(self, instr);
        own->executions++;
        charge(self, own, RAW, lost.raw);
        charge(self, own, STRUCTURAL, lost.structural + lost.fetch);
        charge(self, self->last_branch ? self->last_branch : own,
               self->last_branch ? CONTROL : STRUCTURAL, lost.control);
        self->last_branch = instr->desc->branch ? own : self->last_branch;
    }
}

static void clear(void *state) {
    hazards *self = state;
    for (size_t i = 0; i < self->all.count; i++) {
        *self->all.at[i] = (row){.place = self->all.at[i]->place, .order = i};
    }
}

static int by_order(const void *left, const void *right) {
    const row *a = *(row *const *)left;
    const row *b = *(row *const *)right;
    return (a->order > b->order) - (a->order < b->order);
}

static int by_loss(const void *left, const void *right) {
    const uint64_t *a = (*(row *const *)left)->lost;
    const uint64_t *b = (*(row *const *)right)->lost;
    uint64_t first = a[RAW] + a[STRUCTURAL] + a[CONTROL];
    uint64_t second = b[RAW] + b[STRUCTURAL] + b[CONTROL];
    return first == second ? by_order(left, right) : first < second ? 1 : -1;
}

/* The rows that lost most, in the order in which they first ran. */
static row **shown_rows(hazards *self, size_t *count) {
    *count = self->rows ? CW_MIN(self->rows, self->all.count) : self->all.count;
    if (!*count) {
        return NULL;
    }
    row **shown = cw_copy(self->view.base.arena, self->all.at, self->all.count * sizeof(row *));
    qsort(shown, self->all.count, sizeof *shown, by_loss);
    qsort(shown, *count, sizeof *shown, by_order);
    return shown;
}

static const char *text_of(const row *of) {
    return of->place.desc->text ? of->place.desc->text : of->place.desc->kind;
}

static void print_losses(const uint64_t *lost, FILE *out) {
    fprintf(out, " %10" PRIu64 " %10" PRIu64 " %10" PRIu64 "  ", lost[RAW], lost[STRUCTURAL],
            lost[CONTROL]);
}

static void report(void *state, FILE *out) {
    hazards *self = state;
    size_t count = 0;
    row **shown = shown_rows(self, &count);
    fputs("\nLost cycles:\nExecutions        RAW Structural    Control  Instruction\n", out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%10" PRIu64, shown[i]->executions);
        print_losses(shown[i]->lost, out);
        if (!self->view.base.core->stream.block && !self->view.base.core->stream.loop) {
            fprintf(out, "%#" PRIx64 "  ", shown[i]->place.pc);
        }
        fprintf(out, "%s\n", text_of(shown[i]));
    }
    fprintf(out, "%10s", "");
    print_losses(self->lost, out);
    fputs("total", out);
    if (count < self->all.count) {
        fprintf(out, ", with %zu more instructions", self->all.count - count);
    }
    fputc('\n', out);
}

static json_t *json(void *state) {
    hazards *self = state;
    size_t count = 0;
    row **shown = shown_rows(self, &count);
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++) {
        const uint64_t *lost = shown[i]->lost;
        json_array_append_new(
            rows, json_pack("{so ss sI sI sI sI}", "instruction", cw_json_text(text_of(shown[i])),
                            "pc", cw_format(self->view.base.arena, "%#" PRIx64, shown[i]->place.pc),
                            "executions", (json_int_t)shown[i]->executions, "raw",
                            (json_int_t)lost[RAW], "structural", (json_int_t)lost[STRUCTURAL],
                            "control", (json_int_t)lost[CONTROL]));
    }
    return rows;
}

static const cw_param params[] = {
    CW_UINT(hazards, rows, .init = 40, .help = "the costliest instructions to show; 0 is all"),
};

static const cw_port ports[] = {CW_LOSS_PORTS(on_dispatched)};

static const cw_counter counters[] = {
    CW_STAT("raw", COUNT, hazards, lost[RAW], "cycles lost waiting for a source"),
    CW_STAT("structural", COUNT, hazards, lost[STRUCTURAL], "cycles lost to units and memory"),
    CW_STAT("control", COUNT, hazards, lost[CONTROL], "cycles lost after branches"),
};

CW_TYPE(hazards, hazards, .kind = "view", CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters),
        .start = cw_loss_start, .clear = clear, .report = report, .json = json,
        .help = "the RAW, structural and control stalls of each instruction, in order");
