/* One line of a listing: KIND [RESULT, ... <-] [SOURCE, ...] [ATTRIBUTE[=VALUE]]... */
#include "listing.h"

#include <corewire/kinds.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_REGISTERS = 8192, MOST_SLOTS = 16, LONGEST_WORD = 63 };

typedef enum attribute {
    PC,
    ADDR,
    SIZE,
    STRIDE,
    WRAP,
    RANDOM,
    SEED,
    TARGET,
    PATTERN,
    PROBABILITY,
    OP,
    NAME,
    LATENCY,
    DELAY, /* the first that needs no value */
    TAKEN,
    NOT_TAKEN,
    LOOP,
    INDIRECT,
    ANNUL,
    SAVE,
    RESTORE,
    ACQUIRE,
    RELEASE,
    SEQUENTIAL,
    NO_RETURN,
    LOAD_BARRIER,
    STORE_BARRIER,
    ATTRIBUTES
} attribute;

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
#define OUTCOMES                                                                                   \
    (CW_BIT(TAKEN) | CW_BIT(NOT_TAKEN) | CW_BIT(LOOP) | CW_BIT(PATTERN) | CW_BIT(PROBABILITY))
#define OF_BRANCH (OUTCOMES | CW_BIT(TARGET) | CW_BIT(DELAY) | CW_BIT(ANNUL) | CW_BIT(INDIRECT))
#define MOVING                                                                                     \
    (CW_BIT(STRIDE) | CW_BIT(WRAP) | CW_BIT(RANDOM) | CW_BIT(PATTERN) | CW_BIT(PROBABILITY))

/* First words that say more than their kind. */
static const struct head {
    const char *word, *kind;
    cw_branch branch;
    uint32_t flags;
} heads[] = {
    {"branch", "branch", CW_CONDITIONAL},
    {"jump", "branch", CW_JUMP},
    {"call", "branch", CW_CALL},
    {"return", "branch", CW_RETURN},
    {"load", "load", CW_NOT_BRANCH, CW_LOAD},
    {"store", "store", CW_NOT_BRANCH, CW_STORE},
    {"atomic", "atomic", CW_NOT_BRANCH, CW_LOAD | CW_STORE | CW_ATOMIC},
    {"fence", "fence", CW_NOT_BRANCH, CW_SIDE_EFFECTS},
    {"system", "system", CW_NOT_BRANCH, CW_SIDE_EFFECTS},
};

typedef struct scanner {
    listing *in;
    char *at;
    listing_form *form;
    listing_step *step;
    listing_motion motion;
    uint64_t given; /* attributes, as bits */
    bool results;   /* the arrow is still to come */
} scanner;

#define FAIL(scan, ...) cw_fail((scan)->in->error, (scan)->in->where, __VA_ARGS__)

static bool in_word(char c) { return isalnum((unsigned char)c) || c == '_' || c == '.'; }

static void skip(scanner *scan, const char *characters) {
    scan->at += strspn(scan->at, characters);
}

/* Copies the next word in lower case. */
static bool read_word(scanner *scan, char word[LONGEST_WORD + 1]) {
    size_t length = 0;
    for (; in_word(*scan->at) && length < LONGEST_WORD; scan->at++) {
        word[length++] = (char)tolower((unsigned char)*scan->at);
    }
    word[length] = '\0';
    if (in_word(*scan->at)) {
        return FAIL(scan, "a word is longer than %d characters; shorten it", LONGEST_WORD);
    }
    return length ||
           FAIL(scan, "cannot read '%.20s'; write KIND RESULT <- SOURCE, ... KEY=VALUE", scan->at);
}

static attribute find_attribute(const char *word) {
    attribute id = PC;
    while (id < ATTRIBUTES &&
           (attributes[id].name[0] != word[0] || strcmp(attributes[id].name, word) != 0)) {
        id++;
    }
    return id;
}

static bool add_register(listing *in, const char *name, listing_class of) {
    if (in->registers.count > MOST_REGISTERS) {
        return cw_fail(in->error, in->where, "more than %d registers; use some again",
                       MOST_REGISTERS);
    }
    cw_reg reg = (cw_reg)in->registers.count;
    CW_PUSH(in->arena, in->registers)->name = cw_strdup(in->arena, name);
    *CW_PUSH(in->arena, in->classes[of]) = reg;
    *cw_map_put(in->arena, &in->register_names, name, strlen(name)) =
        cw_copy(in->arena, &reg, sizeof reg);
    return true;
}

/* The class of a register that needs no declaration, or LISTING_CLASSES. */
static listing_class class_of(const char *name) {
    size_t digits = strspn(name + 1, "0123456789");
    if (digits && !name[1 + digits] && (digits == 1 || name[1] != '0') && strchr("rfv", name[0])) {
        return name[0] == 'r' ? CLASS_INT : CLASS_FP;
    }
    return strcmp(name, "flags") == 0 ? CLASS_FLAGS : LISTING_CLASSES;
}

bool cw_listing_declare(listing *into, const char *names, listing_class of) {
    scanner scan = {.in = into, .at = cw_strdup(into->arena, names)};
    for (skip(&scan, " \t,"); *scan.at; skip(&scan, " \t,")) {
        char name[LONGEST_WORD + 1] = "";
        if (!read_word(&scan, name)) {
            return false;
        }
        if (isdigit((unsigned char)name[0]) || class_of(name) != LISTING_CLASSES ||
            find_attribute(name) != ATTRIBUTES ||
            cw_map_get(&into->register_names, name, strlen(name))) {
            return FAIL(&scan, "'%s' already has a meaning; choose another name", name);
        }
        if (!add_register(into, name, of)) {
            return false;
        }
    }
    return true;
}

static bool fail_word(scanner *scan, const char *word) {
    cw_nearest nearest = {.wrong = word};
    for (size_t i = 1; i < scan->in->registers.count; i++) {
        cw_nearest_offer(&nearest, scan->in->registers.at[i].name);
    }
    for (size_t i = 0; i < ATTRIBUTES; i++) {
        cw_nearest_offer(&nearest, attributes[i].name);
    }
    cw_fail_unknown(scan->in->error, scan->in->where, "register or attribute", &nearest);
    return cw_fail_more(scan->in->error,
                        " Registers are r0..., f0..., flags, and names after 'int' or 'fp'");
}

static bool add_operand(scanner *scan, const char *name, bool address) {
    listing_form *form = scan->form;
    const cw_reg *reg = cw_map_get(&scan->in->register_names, name, strlen(name));
    if (!reg) {
        listing_class of = class_of(name);
        return of == LISTING_CLASSES
                   ? fail_word(scan, name)
                   : add_register(scan->in, name, of) && add_operand(scan, name, address);
    }
    bool written = scan->results && !address;
    uint8_t *count = written ? &form->write_count : &form->read_count;
    if (*count == LISTING_OPERANDS) {
        return FAIL(scan, "more than %d sources or results; split the instruction",
                    LISTING_OPERANDS);
    }
    form->address_reads |= (uint16_t)(address << *count);
    (written ? form->writes : form->reads)[(*count)++] = *reg;
    return true;
}

static bool read_brackets(scanner *scan) {
    bool stores = scan->results || strcmp(scan->form->kind, "store") == 0;
    scan->form->flags |= stores ? CW_STORE : CW_LOAD;
    scan->at++;
    for (skip(scan, " \t,+"); *scan->at != ']'; skip(scan, " \t,+")) {
        char name[LONGEST_WORD + 1] = "";
        if (!isalpha((unsigned char)*scan->at) && *scan->at != '_') {
            return FAIL(scan, "only registers go between [ and ]; give the address as addr=NUMBER");
        }
        if (!read_word(scan, name) || !add_operand(scan, name, true)) {
            return false;
        }
    }
    scan->at++;
    return true;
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

static bool read_attribute(scanner *scan, attribute id) {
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

static bool read_item(scanner *scan) {
    if (*scan->at == '[') {
        return read_brackets(scan);
    }
    if (scan->results && strncmp(scan->at, "<-", 2) == 0) {
        scan->at += 2;
        scan->results = false;
        return true;
    }
    scan->at += *scan->at == '-' && isdigit((unsigned char)scan->at[1]);
    char word[LONGEST_WORD + 1] = "";
    if (!read_word(scan, word)) {
        return false;
    }
    if (isdigit((unsigned char)word[0]) && !scan->results) {
        return true; /* a constant, which is always ready */
    }
    skip(scan, " \t");
    attribute id = find_attribute(word);
    if (id != ATTRIBUTES) {
        return read_attribute(scan, id);
    }
    return add_operand(scan, word, false) &&
           (*scan->at != '=' ||
            FAIL(scan, "'=' after the register %s; write %s <- SOURCE, ...", word, word));
}

static bool read_head(scanner *scan) {
    char word[LONGEST_WORD + 1] = "";
    if (!read_word(scan, word)) {
        return false;
    }
    for (size_t i = 0; i < CW_COUNT(heads); i++) {
        if (strcmp(word, heads[i].word) == 0) {
            scan->form->kind = heads[i].kind;
            scan->form->branch = (uint8_t)heads[i].branch;
            scan->form->flags = heads[i].flags;
            return true;
        }
    }
    scan->form->kind = cw_kind_find(word);
    if (scan->form->kind) {
        return true;
    }
    static const char *const others[] = {"jump", "call", "return", "repeat", "end", "int", "fp"};
    cw_nearest nearest = {.wrong = word};
    for (size_t i = 0; i < CW_KIND_COUNT + CW_COUNT(others); i++) {
        cw_nearest_offer(&nearest, i < CW_KIND_COUNT ? cw_kinds[i] : others[i - CW_KIND_COUNT]);
    }
    return cw_fail_unknown(scan->in->error, scan->in->where, "kind", &nearest);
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
        return refuse(scan, OF_ADDRESS | CW_BIT(ADDR), "needs a load, a store or a [] operand");
    }
    if (!(scan->given & CW_BIT(ADDR))) {
        return refuse(scan, OF_ADDRESS, "needs an address; add addr=NUMBER");
    }
    scan->step->size = scan->step->size ? scan->step->size : 8;
    return true;
}

bool cw_listing_line(listing *into, char *line, listing_form *form, listing_step *step) {
    scanner scan = {.in = into, .at = line, .form = form, .step = step};
    scan.motion.seed = into->lines;
    scan.results = strstr(line, "<-");
    bool arrow = scan.results;
    if (!read_head(&scan)) {
        return false;
    }
    bool has_result = !form->branch && !(form->flags & (CW_STORE | CW_SIDE_EFFECTS));
    const char *end = scan.at;
    for (skip(&scan, " \t,"); *scan.at; skip(&scan, " \t,")) {
        if (!read_item(&scan)) {
            return false;
        }
        end = scan.given ? end : scan.at;
    }
    if (has_result && !arrow && form->read_count > cw_count_bits(form->address_reads)) {
        return FAIL(&scan, "which register is the result? Write RESULT <- SOURCE, ...");
    }
    line[end - line] = '\0';
    form->text = cw_trim(line);
    if (scan.given & MOVING) {
        step->motion = cw_copy(into->arena, &scan.motion, sizeof scan.motion);
    }
    return finish_branch(&scan) && finish_access(&scan);
}
