/* One line of a listing: KIND [RESULT, ... <-] [SOURCE, ...] [ATTRIBUTE[=VALUE]]... */
#include "scanner.h"

#include <corewire/kinds.h>

#include <ctype.h>
#include <stdlib.h>

enum { MOST_REGISTERS = 8192, LONGEST_WORD = 63 };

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

static bool in_word(char c) { return isalnum((unsigned char)c) || c == '_' || c == '.'; }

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
    size_t digits = 0;
    while (isdigit((unsigned char)name[1 + digits])) {
        digits++;
    }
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
            cw_listing_attribute(name) != ATTRIBUTES ||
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
    cw_listing_offer_attributes(&nearest);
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
    if (stores && strcmp(scan->form->kind, "load") == 0) {
        return FAIL(scan, "a load cannot write memory; write load RESULT <- [ADDRESS], or store");
    }
    if (!scan->results && scan->form->write_count && strcmp(scan->form->kind, "store") == 0 &&
        !scan->stored) {
        return FAIL(scan, "a store's address goes on the left; write store [ADDRESS] <- SOURCE");
    }
    scan->stored |= stores;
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

/* A constant is always ready. It is checked only so that a slip such as 1r is not taken for one. */
static bool read_constant(scanner *scan, const char *word) {
    char *end = NULL;
    (void)strtod(word, &end);
    end += *end && strchr("kmg", *end);
    return !*end || FAIL(scan, "'%s' is neither a number nor a register; correct it", word);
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
        return read_constant(scan, word);
    }
    skip(scan, " \t");
    attribute id = class_of(word) == LISTING_CLASSES ? cw_listing_attribute(word) : ATTRIBUTES;
    if (id != ATTRIBUTES) {
        return cw_listing_read_attribute(scan, id);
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
        if (*word == *heads[i].word && strcmp(word, heads[i].word) == 0) {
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
    return cw_listing_check_attributes(&scan);
}
