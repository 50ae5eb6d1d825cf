/* Describes one region of assembly to a core, as a loop. */
#include "assembly.h"
#include "walk.h"

enum { DEFAULT_ITERATIONS = 100, FIRST_ADDRESS = 0x10000, USUAL_SIZE = 4, LATEST_START = 63 };

/* In a longer region equal lines share a description, to stay within the host's caches. In a
 * shorter one, a message about an instruction can name its very line. */
enum { OWN_DESCRIPTIONS = 500 };

typedef struct builder {
    assembly *from;
    cw_core *core;
    cw_error *error;
    cw_arena *scratch; /* if descriptions are shared */
    cw_map shared;     /* form -> description */
    CW_LIST(cw_desc *) made;
    bool has_x87;
} builder;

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

static cw_desc *describe(builder *self, const statement *line) {
    assembly *from = self->from;
    const form *of = line->form;
    llvm_subject subject = {.instr = of->instr,
                            .timing = of->timing,
                            .printed = of->printed,
                            .where = {from->file, line->line},
                            .call_latency = from->call_latency,
                            .target_extras = from->target_extras,
                            .x87_stack = from->x87_stack};
    cw_machine_instr *origin = NULL;
    cw_desc *desc = of->instr
                        ? llvm_describe(&from->target, self->core, &subject, &origin, self->error)
                        : custom_describe(&from->target, self->core, of->printed, subject.where,
                                          &origin, self->error);
    if (!desc) {
        return NULL;
    }
    self->has_x87 |= x87_uses_stack(desc);
    origin->source = of->source;
    desc->forced_latency = of->forced_latency;
    if (!desc->size) {
        uint8_t bytes[CW_MAX_ENCODING];
        bool varies = of->instr && is_x86(&from->target);
        desc->size = varies ? (uint8_t)cw_machine_encode(origin, bytes) : USUAL_SIZE;
    }
    if (from->acquire_at_cycle) {
        acquire_late(self->core, origin, desc);
    }
    return self->made.at[self->made.count++] = desc;
}

/* Whether it will be given operands that depend on its place in the loop. */
static bool is_placed(const assembly *from, const cw_desc *desc) {
    return x87_uses_stack(desc) || (from->memory_dependencies && may_link(desc));
}

static cw_desc *find_description(builder *self, const statement *line) {
    if (!self->scratch) {
        return describe(self, line);
    }
    void **known = cw_map_put(self->scratch, &self->shared, &line->form, sizeof(form *));
    if (*known) {
        return *known;
    }
    cw_desc *desc = describe(self, line);
    *known = desc && !is_placed(self->from, desc) ? desc : NULL;
    return desc;
}

static bool describe_block(builder *self, const region *chosen, cw_stream *stream) {
    size_t most = chosen->end - chosen->first;
    cw_desc **block = CW_NEW(self->core->arena, cw_desc *, most);
    self->made.at = CW_NEW(self->core->arena, cw_desc *, most);
    unsigned *lines = CW_NEW(self->core->arena, unsigned, most);
    const statement *line = self->from->statements.at + chosen->first;
    for (const statement *end = line + most; line < end; line++) {
        lines[stream->length] = line->line;
        if (!line->form->skipped && !(block[stream->length++] = find_description(self, line))) {
            return false;
        }
    }
    if (self->has_x87) {
        x87_place_loop(&self->from->target, block, stream->length);
    }
    if (self->from->memory_dependencies) {
        link_accesses(&self->from->target, self->core, block, stream->length);
    }
    for (size_t i = 0; i < self->made.count; i++) {
        if (!cw_desc_finish(self->core, self->made.at[i], self->error)) {
            return false;
        }
    }
    stream->lines = lines;
    stream->block = (const cw_desc *const *)block;
    return true;
}

/* Whatever its branches say, the block runs straight through and then starts again. */
static cw_record *lay_out(cw_arena *arena, const cw_desc *const *block, size_t length) {
    cw_record *loop = CW_NEW(arena, cw_record, length);
    uint64_t pc = FIRST_ADDRESS;
    for (size_t i = 0; i < length; i++) {
        bool last = i + 1 == length;
        loop[i] = (cw_record){.desc = block[i], .pc = pc};
        pc += block[i]->size;
        loop[i].taken = block[i]->branch && (last || block[i]->branch != CW_CONDITIONAL);
        loop[i].target = !loop[i].taken ? 0 : last ? FIRST_ADDRESS : pc;
    }
    return loop;
}

bool loop_start(void *state, cw_core *core, size_t number, cw_stream *stream, cw_error *error) {
    assembly *from = state;
    const region *chosen = &from->regions.all.at[number];
    uint64_t asked = from->input->request.iterations;
    *stream = (cw_stream){
        .iterations = asked ? asked : DEFAULT_ITERATIONS, .closed = true, .region = chosen->name};
    builder self = {from, core, error};
    self.scratch = chosen->end - chosen->first > OWN_DESCRIPTIONS ? cw_arena_new() : NULL;
    bool good = describe_block(&self, chosen, stream);
    cw_arena_free(self.scratch);
    if (good) {
        stream->loop = lay_out(core->arena, stream->block, stream->length);
        stream->total = stream->iterations * stream->length;
    }
    return good;
}
