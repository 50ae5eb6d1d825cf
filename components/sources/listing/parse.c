/* The structure of a listing: comments, declarations, repeats, and where branches lead. */
#include "listing.h"

#include <ctype.h>
#include <string.h>

/* Up to here every line has a description of its own, for the views that list them. Later lines
 * share one with their equals, so that a long trace costs little. */
enum { OWN_FORMS = 10000, FIRST_PC = 0x1000, PLACES = 1 << 24 };

typedef struct block {
    size_t first; /* its first step */
    uint64_t passes, executions;
    cw_where where;
} block;

typedef struct parser {
    listing *into;
    block blocks[LISTING_DEPTH + 1]; /* the whole file, then the open repeats */
    cw_map shared;
    unsigned slots_due;
    cw_where delayed;
} parser;

/* What follows `word` at the start of the line, or NULL. */
static char *after(char *line, const char *word) {
    size_t length = strlen(word);
    bool starts = (*line | ' ') == *word && strncasecmp(line, word, length) == 0 &&
                  (!line[length] || isspace((unsigned char)line[length]));
    return starts ? cw_trim(line + length) : NULL;
}

static bool slots_are_filled(const parser *in) {
    return !in->slots_due ||
           cw_fail(in->into->error, in->delayed,
                   "the delay slot is missing; follow the branch with an instruction, or a nop");
}

static bool open_repeat(parser *in, const char *count) {
    listing *into = in->into;
    uint64_t passes = 0;
    static const cw_param param = {
        .name = "repeat", .type = CW_PARAM_SIZE, .min = 1, .max = UINT64_MAX};
    cw_key key = {.name = param.name, .value = count, .where = into->where};
    cw_error ignored = {0};
    if (!cw_param_set(&param, &passes, &key, into->arena, &ignored)) {
        return cw_fail(into->error, into->where,
                       "cannot repeat '%s' times; write 'repeat N', with N from 1, and later 'end'",
                       count);
    }
    if (into->depth == LISTING_DEPTH) {
        return cw_fail(into->error, into->where, "repeats are nested more than %d deep",
                       LISTING_DEPTH);
    }
    block *opened = &in->blocks[++into->depth];
    *opened = (block){.first = into->steps.count + 1, .passes = passes, .where = into->where};
    if (__builtin_mul_overflow(opened[-1].executions, passes, &opened->executions)) {
        return cw_fail(into->error, into->where, "the repeats multiply to more than 2^64 passes");
    }
    *CW_PUSH(into->arena, into->steps) = (listing_step){.type = STEP_REPEAT, .passes = passes};
    return slots_are_filled(in);
}

static uint64_t pc_from(const listing *of, size_t step) {
    while (step < of->steps.count && of->steps.at[step].type != STEP_INSTRUCTION) {
        step++;
    }
    return step < of->steps.count ? of->steps.at[step].pc : of->next_pc;
}

static bool close_repeat(parser *in, const char *rest) {
    listing *into = in->into;
    if (!into->depth || *rest) {
        return cw_fail(into->error, into->where,
                       *rest ? "'end' stands alone; remove what follows it"
                             : "'end' without a 'repeat'; remove it");
    }
    const block *closed = &in->blocks[into->depth--];
    if (closed->first == into->steps.count) {
        return cw_fail(into->error, closed->where, "the repeat is empty; remove it");
    }
    CW_PUSH(into->arena, into->steps)->type = STEP_END;
    return slots_are_filled(in);
}

static uint32_t add_form(parser *in, const listing_form *form) {
    listing *into = in->into;
    uint32_t index = (uint32_t)into->forms.count;
    if (into->lines >= OWN_FORMS) {
        void **place = cw_map_put(into->arena, &in->shared, form, offsetof(listing_form, text));
        if (*place) {
            return *(uint32_t *)*place;
        }
        *place = cw_copy(into->arena, &index, sizeof index);
    }
    *CW_PUSH(into->arena, into->forms) = *form;
    return index;
}

static bool add_instruction(parser *in, char *line) {
    listing *into = in->into;
    listing_form form;
    memset(&form, 0, sizeof form); /* its padding is compared too */
    form.line = into->where.line;
    static const listing_motion still = {0};
    listing_step step = {.pc = into->next_pc, .motion = &still};
    if (!cw_listing_line(into, line, &form, &step)) {
        return false;
    }
    if (in->slots_due && form.branch) {
        return cw_fail(into->error, into->where, "a branch in a delay slot; put a nop before it");
    }
    in->slots_due = step.slots ? step.slots : in->slots_due - (in->slots_due > 0);
    in->delayed = step.slots ? into->where : in->delayed;
    step.form = add_form(in, &form);
    step.place = into->steps.room < PLACES ? (into->lines + 1) % PLACES : 0;
    *CW_PUSH(into->arena, into->steps) = step;
    into->next_pc = step.pc + LISTING_INSTRUCTION_SIZE;
    into->line_numbers[into->lines++] = into->where.line;
    into->total += in->blocks[into->depth].executions;
    return true;
}

/* A branch leads to the instruction that runs next, or back if it closes a loop. */
static void aim_branches(listing *of) {
    size_t starts[LISTING_DEPTH + 1] = {0};
    size_t depth = 0;
    for (size_t i = 0; i < of->steps.count; i++) {
        listing_step *step = &of->steps.at[i];
        if (step->type == STEP_REPEAT) {
            starts[++depth] = i;
        } else if (step->type == STEP_END) {
            depth--;
        } else if (of->forms.at[step->form].branch && !step->has_target) {
            size_t next = i + 1 + step->slots;
            bool last = next == of->steps.count || of->steps.at[next].type == STEP_END;
            step->target =
                pc_from(of, last || step->outcome == OUTCOME_LOOP ? starts[depth] : next);
        }
    }
}

static bool read_line(parser *in, char *line) {
    char *rest = NULL;
    if ((rest = after(line, "repeat"))) {
        return open_repeat(in, rest);
    }
    if ((rest = after(line, "end"))) {
        return close_repeat(in, rest);
    }
    if ((rest = after(line, "int"))) {
        return cw_listing_declare(in->into, rest, CLASS_INT);
    }
    if ((rest = after(line, "fp"))) {
        return cw_listing_declare(in->into, rest, CLASS_FP);
    }
    return !*line || add_instruction(in, line);
}

bool cw_listing_parse(listing *into, cw_text *text) {
    parser in = {.into = into, .blocks = {{.executions = 1}}};
    into->next_pc = FIRST_PC;
    into->steps.room = cw_text_count_lines(text); /* growing would leave as much again behind */
    into->steps.at = CW_NEW(into->arena, listing_step, into->steps.room);
    into->line_numbers = CW_NEW(into->arena, unsigned, into->steps.room);
    CW_PUSH(into->arena, into->registers)->name = "";
    into->where = text->where;
    for (char *line = NULL; (line = cw_text_line(text));) {
        into->where = text->where;
        line[strcspn(line, "#;")] = '\0';
        if (!read_line(&in, cw_trim(line))) {
            return false;
        }
    }
    if (into->depth) {
        return cw_fail(into->error, in.blocks[into->depth].where, "this repeat has no 'end'");
    }
    if (!into->lines) {
        return cw_fail(into->error, (cw_where){into->where.file, 0},
                       "the listing has no instructions");
    }
    if (!slots_are_filled(&in)) {
        return false;
    }
    aim_branches(into);
    return true;
}
