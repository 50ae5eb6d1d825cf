/* The attributes of a listing's line: their values, and which go together. */
#include "scanner.h"

#include <ctype.h>
#include <stdlib.h>

enum { MOST_SLOTS = 16 };

static const struct {
    const char *name;
    uint32_t flags;
} attributes[ATTRIBUTES] = {
    [PC] = {"pc"},
    [ADDR] = {"addr"},
    [SIZE] = {"size"},
    [STRIDE] = {"stride"},
    [WRAP] = {"wrap"},
    [RANDOM] = {"random"},
    [SEED] = {"seed"},
    [TARGET] = {"target"},
    [PATTERN] = {"pattern"},
    [PROBABILITY] = {"probability"},
    [OP] = {"op"},
    [NAME] = {"name"},
    [LATENCY] = {"latency"},
    [DELAY] = {"delay", CW_DELAY_SLOT},
    [TAKEN] = {"taken"},
    [NOT_TAKEN] = {"not_taken"},
    [LOOP] = {"loop"},
    [INDIRECT] = {"indirect"},
    [ANNUL] = {"annul", CW_DELAY_SLOT | CW_ANNULS},
    [SAVE] = {"save", CW_WINDOW_SAVE},
    [RESTORE] = {"restore", CW_WINDOW_RESTORE},
    [ACQUIRE] = {"acquire", CW_ACQUIRE},
    [RELEASE] = {"release", CW_RELEASE_ORDER},
    [SEQUENTIAL] = {"sequential", CW_SEQUENTIAL},
    [NO_RETURN] = {"no_return", CW_NO_RETURN},
    [LOAD_BARRIER] = {"load_barrier", CW_LOAD_BARRIER},
    [STORE_BARRIER] = {"store_barrier", CW_STORE_BARRIER},
};

#define OF_ADDRESS (CW_BIT(SIZE) | CW_BIT(STRIDE) | CW_BIT(WRAP) | CW_BIT(RANDOM))
#define OF_ORDER (CW_BIT(ACQUIRE) | CW_BIT(RELEASE) | CW_BIT(SEQUENTIAL) | CW_BIT(NO_RETURN))
#define OUTCOMES                                                                                   \
    (CW_BIT(TAKEN) | CW_BIT(NOT_TAKEN) | CW_BIT(LOOP) | CW_BIT(PATTERN) | CW_BIT(PROBABILITY))
#define OF_BRANCH (OUTCOMES | CW_BIT(TARGET) | CW_BIT(DELAY) | CW_BIT(ANNUL) | CW_BIT(INDIRECT))
#define MOVING                                                                                     \
    (CW_BIT(STRIDE) | CW_BIT(WRAP) | CW_BIT(RANDOM) | CW_BIT(PATTERN) | CW_BIT(PROBABILITY))

attribute cw_listing_attribute(const char *word) {
    attribute id = PC;
    while (id < ATTRIBUTES &&
           (attributes[id].name[0] != word[0] || strcmp(attributes[id].name, word) != 0)) {
        id++;
    }
    return id;
}

void cw_listing_offer_attributes(cw_nearest *nearest) {
    for (size_t i = 0; i < ATTRIBUTES; i++) {
        cw_nearest_offer(nearest, attributes[i].name);
    }
}

/* A whole number, which may end in K, M or G. */
static bool read_number(scanner *scan, attribute id, const char *value, uint64_t least,
                        uint64_t most, uint64_t *number) {
    if (cw_parse_uint(value, number) && *number >= least && *number <= most) {
        return true;
    }
    cw_param param = {
        .name = attributes[id].name, .type = CW_PARAM_SIZE, .min = least, .max = most};
    cw_key key = {.name = param.name, .value = value, .where = scan->in->where};
    return cw_param_set(&param, number, &key, scan->in->arena, scan->in->error);
}

static bool read_small(scanner *scan, attribute id, const char *value, uint64_t most,
                       uint8_t *small) {
    uint64_t number = 0;
    bool good = read_number(scan, id, value, 1, most, &number);
    *small = (uint8_t)number;
    return good;
}

static bool read_strides(scanner *scan, const char *value) {
    cw_words words = cw_split(scan->in->arena, value, ",");
    if (words.count > scan->in->depth + 1) {
        return FAIL(scan, "%zu strides, but only %u repeats and the iterations to step through",
                    words.count, scan->in->depth);
    }
    uint64_t *strides = CW_NEW(scan->in->arena, uint64_t, words.count);
    for (size_t i = 0; i < words.count; i++) {
        bool down = words.at[i][0] == '-';
        if (!read_number(scan, STRIDE, words.at[i] + down, 0, INT64_MAX, &strides[i])) {
            return false;
        }
        strides[i] = down ? 0 - strides[i] : strides[i];
    }
    scan->motion.strides = strides;
    scan->motion.stride_count = words.count;
    return true;
}

static bool read_pattern(scanner *scan, const char *value) {
    scan->motion.pattern = cw_lower(scan->in->arena, value);
    scan->motion.pattern_length = strlen(value);
    scan->step->outcome = OUTCOME_PATTERN;
    return !value[strspn(value, "TNtn")] ||
           FAIL(scan, "the pattern is '%s'; use T for taken and N for not taken", value);
}

static bool read_probability(scanner *scan, const char *value) {
    char *end = NULL;
    double share = strtod(value, &end);
    scan->motion.probability = share;
    scan->step->outcome = OUTCOME_RANDOM;
    return (!*end && share >= 0 && share <= 1) ||
           FAIL(scan, "the probability is '%s'; give a number from 0 to 1, such as 0.9", value);
}

/* Equal words get one address, so that forms can be compared as bytes. */
static const char *intern(listing *in, const char *word) {
    void **place = cw_map_put(in->arena, &in->words, word, strlen(word));
    return *place ? *place : (*place = cw_strdup(in->arena, word));
}

static bool set_value(scanner *scan, attribute id, const char *value) {
    listing_step *step = scan->step;
    uint64_t *const numbers[] = {[PC] = &step->pc,
                                 [ADDR] = &step->address,
                                 [WRAP] = &scan->motion.wrap,
                                 [RANDOM] = &scan->motion.random,
                                 [SEED] = &scan->motion.seed,
                                 [TARGET] = &step->target};
    uint64_t latency = 0;
    switch (id) {
    case SIZE:
        return read_small(scan, id, value, UINT8_MAX, &step->size);
    case DELAY:
        return read_small(scan, id, value, MOST_SLOTS, &step->slots);
    case STRIDE:
        return read_strides(scan, value);
    case PATTERN:
        return read_pattern(scan, value);
    case PROBABILITY:
        return read_probability(scan, value);
    case OP:
        scan->form->opcode = intern(scan->in, value);
        return true;
    case NAME:
        scan->form->fence = intern(scan->in, value);
        return true;
    case LATENCY:
        if (!read_number(scan, id, value, 0, CW_MAX_LATENCY - 1, &latency)) {
            return false;
        }
        scan->form->forced_latency = (uint16_t)(latency + 1);
        return true;
    default:
        return id < DELAY ? read_number(scan, id, value, id == WRAP || id == RANDOM,
                                        id == WRAP ? INT64_MAX : UINT64_MAX, numbers[id])
                          : FAIL(scan, "%s takes no value; write it alone", attributes[id].name);
    }
}

/* A value ends at white space, unless that follows a comma and leads to a number. */
static char *cut_value(scanner *scan) {
    char *value = scan->at;
    char *end = value + strcspn(value, " \t");
    while (end > value && end[-1] == ',') {
        char *next = end + strspn(end, " \t");
        if (!isdigit((unsigned char)*next) && *next != '-') {
            end--;
            break;
        }
        end = next + strcspn(next, " \t");
    }
    scan->at = end + (*end != '\0');
    *end = '\0';
    return value;
}

bool cw_listing_read_attribute(scanner *scan, attribute id) {
    const char *name = attributes[id].name;
    if (scan->given & CW_BIT(id)) {
        return FAIL(scan, "%s is given twice; keep one", name);
    }
    scan->given |= CW_BIT(id);
    scan->form->flags |= attributes[id].flags;
    if (*scan->at != '=') {
        return id >= DELAY || FAIL(scan, "%s needs a value; write %s=VALUE", name, name);
    }
    scan->at++;
    skip(scan, " \t");
    const char *value = cut_value(scan);
    return *value ? set_value(scan, id, value)
                  : FAIL(scan, "%s needs a value; write %s=VALUE", name, name);
}

/* Refuses those of the attributes in `mask` that are given. */
static bool refuse(scanner *scan, uint64_t mask, const char *why) {
    uint64_t wrong = scan->given & mask;
    return !wrong || FAIL(scan, "%s %s", attributes[cw_lowest_bit(wrong)].name, why);
}

static bool finish_branch(scanner *scan) {
    listing_form *form = scan->form;
    listing_step *step = scan->step;
    uint64_t outcomes = scan->given & OUTCOMES;
    if (!form->branch) {
        return refuse(scan, OF_BRANCH, "belongs on a branch, jump, call or return");
    }
    step->has_target = scan->given & CW_BIT(TARGET);
    if (form->flags & CW_DELAY_SLOT && !step->slots) {
        step->slots = 1;
    }
    form->slots = step->slots;
    if (form->branch != CW_CONDITIONAL) {
        step->outcome = OUTCOME_TAKEN;
        if (scan->given & CW_BIT(INDIRECT) && form->branch != CW_RETURN) {
            form->branch = form->branch == CW_JUMP ? CW_INDIRECT_JUMP : CW_INDIRECT_CALL;
        }
        return refuse(scan, (OUTCOMES & ~CW_BIT(TAKEN)) | CW_BIT(ANNUL),
                      "needs a conditional branch; write 'branch'");
    }
    if (cw_count_bits(outcomes) != 1) {
        return FAIL(scan, "a branch needs one outcome; give taken, not_taken, loop, "
                          "pattern=TTN or probability=0.9");
    }
    if (outcomes & (CW_BIT(TAKEN) | CW_BIT(LOOP))) {
        step->outcome = outcomes == CW_BIT(LOOP) ? OUTCOME_LOOP : OUTCOME_TAKEN;
    }
    return refuse(scan, CW_BIT(INDIRECT), "belongs on a jump or a call");
}

static bool finish_access(scanner *scan) {
    listing_form *form = scan->form;
    uint32_t barriers = CW_LOAD_BARRIER | CW_STORE_BARRIER;
    if (strcmp(form->kind, "fence") == 0) {
        form->flags |= form->flags & barriers ? 0 : barriers;
        form->fence = form->fence ? form->fence : "full";
    } else if (!refuse(scan, CW_BIT(NAME), "belongs on a fence; name an opcode with op=NAME")) {
        return false;
    }
    if (!(form->flags & (CW_LOAD | CW_STORE))) {
        return refuse(scan, OF_ADDRESS | OF_ORDER | CW_BIT(ADDR),
                      "needs a load, a store or a [] operand");
    }
    if (!(scan->given & CW_BIT(ADDR))) {
        return refuse(scan, OF_ADDRESS, "needs an address; add addr=NUMBER");
    }
    scan->step->size = scan->step->size ? scan->step->size : 8;
    return scan->motion.random >= scan->step->size ||
           refuse(scan, CW_BIT(RANDOM), "is below the size, and so adds nothing; give it in bytes");
}

bool cw_listing_check_attributes(scanner *scan) {
    if (scan->given & MOVING) {
        scan->step->motion = cw_copy(scan->in->arena, &scan->motion, sizeof scan->motion);
    }
    return finish_branch(scan) && finish_access(scan) &&
           (!(scan->given & CW_BIT(SAVE)) ||
            refuse(scan, CW_BIT(RESTORE), "and save undo each other; keep one")) &&
           (scan->given & (CW_BIT(RANDOM) | CW_BIT(PROBABILITY)) ||
            refuse(scan, CW_BIT(SEED), "needs random=N or probability=P"));
}
