/* The .ops listing as an input. Repeats are played from counters, never expanded. */
#include "listing.h"

#include <string.h>

enum { RETURN_STACK = 1024 };

typedef struct listing_input {
    cw_component base;
    uint64_t address_offset;
    cw_input *input;
    listing parsed;
    cw_register_class classes[LISTING_CLASSES];
    cw_isa isa;
} listing_input;

typedef struct level {
    size_t first;
    uint64_t passes, pass;
    uint64_t count; /* passes that this repeat has ever begun, less one */
} level;

typedef struct player {
    const listing *parsed;
    const cw_desc **descs; /* by form */
    uint64_t address_offset;
    size_t next;
    level *top;
    level levels[LISTING_DEPTH + 1]; /* the iterations, then the open repeats */
    uint64_t returns[RETURN_STACK];
    size_t calls, remembered;
} player;

/* A number that depends only on the line's seed and on how often the line has run. */
static uint64_t draw(const listing_motion *motion, const level *top) {
    uint64_t state = motion->seed;
    state = cw_random(&state) + top->count;
    return cw_random(&state);
}

static uint64_t offset_of(const listing_step *step, const level *top) {
    const listing_motion *motion = step->motion;
    uint64_t offset = 0;
    for (size_t i = 0; i < motion->stride_count; i++) {
        const level *around = top - i;
        offset +=
            motion->strides[i] * (i + 1 < motion->stride_count ? around->pass : around->count);
    }
    if (motion->wrap) {
        int64_t rest = (int64_t)offset % (int64_t)motion->wrap;
        offset = (uint64_t)rest + (rest < 0 ? motion->wrap : 0);
    }
    if (motion->random) {
        offset += draw(motion, top) % (motion->random / step->size) * step->size;
    }
    return offset;
}

static bool is_taken(const listing_step *step, const level *top) {
    switch (step->outcome) {
    case OUTCOME_LOOP:
        return top->pass + 1 < top->passes;
    case OUTCOME_PATTERN:
        return step->motion->pattern[top->count % step->motion->pattern_length] == 't';
    case OUTCOME_RANDOM:
        return (double)(draw(step->motion, top) >> 11) * 0x1p-53 < step->motion->probability;
    default:
        return step->outcome == OUTCOME_TAKEN;
    }
}

static void play_branch(player *play, const listing_step *step, cw_record *record) {
    const cw_desc *desc = record->desc;
    record->taken = is_taken(step, play->top);
    record->target = step->target;
    if (desc->branch == CW_CALL || desc->branch == CW_INDIRECT_CALL) {
        play->returns[play->calls++ % RETURN_STACK] =
            step->pc + LISTING_INSTRUCTION_SIZE * (UINT64_C(1) + step->slots);
        play->remembered = CW_MIN(play->remembered + 1, RETURN_STACK);
    } else if (desc->branch == CW_RETURN && play->remembered) {
        uint64_t caller = play->returns[--play->calls % RETURN_STACK];
        record->target = step->has_target ? step->target : caller;
        play->remembered--;
    }
    if (desc->flags & CW_ANNULS && !record->taken) {
        play->next += step->slots;
    }
}

static void play_instruction(player *play, const listing_step *step, cw_record *record) {
    *record = (cw_record){.desc = play->descs[step->form], .pc = step->pc, .place = step->place};
    if (step->size) {
        uint64_t address = play->address_offset + step->address + offset_of(step, play->top);
        if (record->desc->flags & CW_LOAD) {
            record->load[0] = address;
            record->load_size[0] = step->size;
        }
        if (record->desc->flags & CW_STORE) {
            record->store[0] = address;
            record->store_size[0] = step->size;
        }
    }
    if (record->desc->branch) {
        play_branch(play, step, record);
    }
}

static bool begin_next_pass(player *play) {
    level *top = play->top;
    if (top->pass + 1 >= top->passes) {
        return false;
    }
    top->pass++;
    top->count++;
    play->next = top->first;
    return true;
}

static size_t read_records(void *self, cw_record *records, size_t room, cw_error *error) {
    (void)error;
    player *play = self;
    size_t count = 0;
    while (count < room && (play->next < play->parsed->steps.count || begin_next_pass(play))) {
        const listing_step *step = &play->parsed->steps.at[play->next++];
        if (step->type == STEP_INSTRUCTION) {
            play_instruction(play, step, &records[count++]);
        } else if (step->type == STEP_REPEAT) {
            uint64_t before = play->top->count * step->passes;
            *++play->top = (level){.first = play->next, .passes = step->passes, .count = before};
        } else if (!begin_next_pass(play)) {
            play->top--;
        }
    }
    return count;
}

static cw_desc *describe(cw_core *core, const listing_form *form, const char *file) {
    cw_desc *desc = cw_desc_new(core, form->read_count, form->write_count, 0);
    desc->flags = form->flags;
    desc->branch = form->branch;
    desc->delay_slots = form->slots;
    desc->size = LISTING_INSTRUCTION_SIZE;
    desc->kind = form->kind;
    desc->opcode = form->opcode;
    desc->fence = form->fence;
    desc->text = form->text;
    desc->where = (cw_where){file, form->line};
    desc->forced_latency = form->forced_latency;
    for (unsigned i = 0; i < form->read_count; i++) {
        desc->reads[i] = (cw_read){.reg = form->reads[i], .address = form->address_reads >> i & 1};
    }
    for (unsigned i = 0; i < form->write_count; i++) {
        desc->writes[i] = (cw_write){.reg = form->writes[i], .from_memory = form->flags & CW_LOAD};
    }
    return desc;
}

static bool start(void *state, cw_core *core, size_t region, cw_stream *stream, cw_error *error) {
    (void)region;
    listing_input *self = state;
    const listing *parsed = &self->parsed;
    player *play = CW_NEW(core->arena, player, 1);
    play->parsed = parsed;
    play->address_offset = self->address_offset;
    play->top = play->levels;
    play->top->passes = CW_MAX(self->input->request.iterations, 1);
    play->descs = CW_NEW(core->arena, const cw_desc *, parsed->forms.count);
    for (size_t i = 0; i < parsed->forms.count; i++) {
        cw_desc *desc = describe(core, &parsed->forms.at[i], parsed->where.file);
        if (!cw_desc_finish(core, desc, error)) {
            return false;
        }
        play->descs[i] = desc;
    }
    const cw_desc **block = CW_NEW(core->arena, const cw_desc *, parsed->lines);
    for (size_t i = 0, line = 0; i < parsed->steps.count; i++) {
        if (parsed->steps.at[i].type == STEP_INSTRUCTION) {
            block[line++] = play->descs[parsed->steps.at[i].form];
        }
    }
    *stream = (cw_stream){.read = read_records,
                          .self = play,
                          .block = block,
                          .length = parsed->lines,
                          .iterations = play->top->passes,
                          .total = parsed->total * play->top->passes,
                          .closed = true,
                          .lines = parsed->line_numbers};
    return true;
}

static bool open_listing(void *state, cw_input *input, cw_error *error) {
    static const char *const names[LISTING_CLASSES] = {"int", "fp", "flags"};
    listing_input *self = state;
    listing *parsed = &self->parsed;
    self->input = input;
    parsed->arena = input->arena;
    parsed->error = error;
    cw_text text;
    if (!cw_input_text(input, &text, error) || !cw_listing_parse(parsed, &text)) {
        return false;
    }
    for (size_t i = 0; i < LISTING_CLASSES; i++) {
        self->classes[i] =
            (cw_register_class){names[i], parsed->classes[i].at, parsed->classes[i].count};
    }
    self->isa = (cw_isa){.name = "listing",
                         .registers = parsed->registers.at,
                         .register_count = parsed->registers.count,
                         .classes = self->classes,
                         .class_count = LISTING_CLASSES,
                         .generic = true};
    input->isa = &self->isa;
    return true;
}

/* No assembler has an arrow outside a comment, so it marks a listing on standard input. */
static bool has_arrow(const cw_input *input) {
    bool comment = false;
    for (size_t i = 0; i + 1 < input->head_size; i++) {
        unsigned char c = input->head[i];
        comment = c != '\n' && (comment || strchr("#;/@!\".", c));
        if (!comment && c == '<' && input->head[i + 1] == '-') {
            return !memchr(input->head, 0, input->head_size);
        }
    }
    return false;
}

static int claims(const cw_input *input) {
    if (!input->file) {
        return 0;
    }
    const char *suffix = strrchr(input->name, '.');
    return suffix && strcasecmp(suffix, ".ops") == 0 ? 50 : has_arrow(input) ? 10 : 0;
}

static const cw_input_hooks hooks = {.claims = claims, .open = open_listing, .start = start};

static const cw_param params[] = {
    CW_SIZE(listing_input, address_offset, .max = UINT64_MAX,
            .help = "added to every data address, to keep the data of several cores apart"),
};

CW_INPUT_TYPE(listing, listing_input, &hooks, CW_PARAMS(params),
              .help = "reads a .ops listing: kinds, registers, addresses and branch outcomes");
