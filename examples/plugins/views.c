/* Three views, one for each place in the report.
 *
 *     cc -shared -fPIC $(pkg-config --cflags corewire) views.c -o views.so
 *     corewire run views.ini ../kernels/dot.s --view summary,instruction_info,timeline
 */
#include <corewire/view.h>

/* ---- At the start: how much of the work touches memory ---- */

typedef struct mix {
    cw_component base;
    unsigned long instructions, accesses;
} mix;

static void count(void *state, const cw_instr *instr) {
    mix *self = state;
    self->instructions++;
    self->accesses += (instr->desc->flags & (CW_LOAD | CW_STORE)) != 0;
}

static void report_mix(void *state, FILE *out) {
    const mix *self = state;
    fprintf(out, "%lu of %lu instructions access memory\n\n", self->accesses, self->instructions);
}

static const cw_view_hooks mix_hooks = {.retired = count};
CW_VIEW_TYPE(mix, mix, &mix_hooks, .place = CW_PLACE_START, .report = report_mix,
             .help = "the share of loads and stores");

/* ---- After the instruction info: facts about the block, which need no events ---- */

static void report_operands(void *state, FILE *out) {
    const cw_stream *stream = &((const cw_component *)state)->core->stream;
    fputs("\n\nReads Writes\n", out);
    for (size_t i = 0; stream->block && i < stream->length; i++) {
        const cw_desc *desc = stream->block[i];
        fprintf(out, "%5u %6u  %s\n", desc->read_count, desc->write_count, cw_desc_text(desc));
    }
}

CW_VIEW_TYPE(operands, cw_component, NULL, .place = CW_PLACE_AFTER_INFO, .report = report_operands,
             .help = "the registers that each instruction reads and writes");

/* ---- At the end: the longest stretch in which nothing issued ---- */

typedef struct lull {
    cw_component base;
    cw_cycle idle_from, longest;
} lull;

static void end_lull(void *state, const cw_instr *instr) {
    (void)instr;
    lull *self = state;
    cw_cycle now = cw_now(&self->base);
    if (now > self->idle_from) {
        self->longest = CW_MAX(self->longest, now - self->idle_from);
    }
    self->idle_from = now + 1;
}

static void report_lull(void *state, FILE *out) {
    fprintf(out, "\n\nLongest wait between issues: %lu\n", (unsigned long)((lull *)state)->longest);
}

static const cw_view_hooks lull_hooks = {.issued = end_lull};
CW_VIEW_TYPE(lull, lull, &lull_hooks, .place = CW_PLACE_END, .report = report_lull,
             .help = "the most cycles without an issue");

CW_PLUGIN(&cw_type_mix, &cw_type_operands, &cw_type_lull);
