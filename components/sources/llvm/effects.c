/* The arithmetic that addresses are made of, and the accesses, read from each instruction's text.
 */
#include "walk.h"

#include <fnmatch.h>

#define MINUS UINT64_MAX

/* Whether the mnemonic is one of the words in `list`, each of which has a space on both sides. */
static bool is(const walk *self, const char *list) {
    const char *mnemonic = self->now->mnemonic;
    size_t length = strlen(mnemonic);
    for (const char *at = list; length && (at = strstr(at + 1, mnemonic));) {
        if (at[-1] == ' ' && at[length] == ' ') {
            return true;
        }
    }
    return false;
}

static const char *operand(const walk *self, size_t at) {
    return at < self->now->operands.count ? self->now->operands.at[at] : "";
}

static sum shifted(sum value, sum by) {
    bool fixed = by.known && !by.symbols[0] && by.constant < 32;
    return fixed ? sum_add(sum_of(0), value, CW_BIT(by.constant)) : (sum){0};
}

static void set_accesses(walk *self, reach found) {
    step *now = self->now;
    found.present = true;
    now->load = now->desc->flags & CW_LOAD ? found : (reach){0};
    now->store = now->desc->flags & CW_STORE ? found : (reach){0};
}

static results writing(const walk *self, sum value) {
    return (results){{walk_register(self, operand(self, 0))}, {value}};
}

/* ---- x86-64, as "qword ptr fs:[rax + 8*rcx - 16]" ---- */

static unsigned x86_size(const char *text) {
    static const struct {
        const char *word;
        unsigned size;
    } sizes[] = {{"qword ", 8},    {"dword ", 4},    {"byte ", 1},     {"word ", 2},
                 {"xmmword ", 16}, {"ymmword ", 32}, {"zmmword ", 64}, {"tbyte ", 10}};
    for (size_t i = 0; i < CW_COUNT(sizes); i++) {
        if (strncmp(text, sizes[i].word, strlen(sizes[i].word)) == 0) {
            return sizes[i].size;
        }
    }
    return 0;
}

static reach x86_address(walk *self, const char *text) {
    const char *at = strchr(text, '[');
    reach found = {sum_of(0), x86_size(text)};
    if (at - text >= 3 && at[-1] == ':' && (at[-3] == 'f' || at[-3] == 'g')) {
        found.address = walk_name(self, cw_strndup(self->arena, at - 3, 3));
    }
    bool relative = false;
    for (; *at && *at != ']'; at += strcspn(at, "+-]")) {
        uint64_t factor = *at++ == '-' ? MINUS : 1;
        char *word = cw_trim(cw_strndup(self->arena, at, strcspn(at, "+-]")));
        if (*word && word[1] == '*') {
            factor *= (uint64_t)(*word - '0');
            word += 2;
        }
        if (strcmp(word, "rip") == 0) {
            relative = true;
        } else {
            cw_reg reg = walk_register(self, word);
            found.registers = reg ? found.registers << 16 | reg : found.registers;
            found.address = sum_add(found.address, walk_value(self, word), factor);
        }
    }
    if (relative && !found.address.symbols[0]) { /* a number means another place at each line */
        self->now->variable.displacement = (int32_t)found.address.constant;
        found.address = walk_name(self, cw_format(self->arena, " %td", self->now - self->steps));
    }
    self->now->variable.number = relative ? found.address.symbols[0] - FIRST_NAME : 0;
    return found;
}

/* Neither memory, nor a register of 8 or 16 bits. */
static sum x86_value(walk *self, size_t at) {
    const char *word = operand(self, at);
    if (strncmp(word, "offset ", strlen("offset ")) == 0) {
        return walk_name(self, word + strlen("offset "));
    }
    bool wide = *word == 'e' || (*word == 'r' && !strchr("wb", word[strlen(word) - 1]));
    return !*word || strchr(word, '[') || (walk_register(self, word) && !wide)
               ? (sum){0}
               : walk_value(self, word);
}

static results x86_stack(walk *self) {
    step *now = self->now;
    bool leaves = is(self, " leave ");
    bool pushes = is(self, " push ");
    sum top = walk_value(self, leaves ? "rbp" : "rsp");
    sum after = sum_add(top, sum_of(8), pushes ? MINUS : 1);
    *(pushes ? &now->store : &now->load) =
        (reach){pushes ? after : top, 8, walk_register(self, "rsp"), true};
    now->vector = false;
    bool replaced = !pushes && strcmp(operand(self, 0), "rsp") == 0;
    return (results){{replaced ? 0 : walk_register(self, "rsp")}, {after}};
}

static sum x86_result(walk *self, sum address) {
    sum first = x86_value(self, 0);
    sum second = x86_value(self, 1);
    if (!first.known) {
        return first;
    }
    if (is(self, " xor ") && strcmp(operand(self, 0), operand(self, 1)) == 0) {
        return sum_of(0);
    }
    return is(self, " mov movabs movsxd ") ? second
           : is(self, " lea ")             ? address
           : is(self, " add sub ")         ? sum_add(first, second, is(self, " add ") ? 1 : MINUS)
           : is(self, " inc dec ") ? sum_add(first, sum_of(1), is(self, " inc ") ? 1 : MINUS)
           : is(self, " shl ")     ? shifted(first, *operand(self, 1) ? second : sum_of(1))
                                   : (sum){0};
}

results x86_effects(walk *self) {
    step *now = self->now;
    reach found = {0};
    unsigned places = 0;
    now->vector = *now->mnemonic == 'f';
    for (size_t i = 0; i < now->operands.count; i++) {
        const char *text = now->operands.at[i];
        if (strchr(text, '[')) {
            found = x86_address(self, text);
            places++;
        } else {
            now->vector |= strstr(text, "mm") != NULL;
        }
    }
    set_accesses(self, places == 1 ? found : (reach){0});
    if (is(self, " push pop leave ")) {
        return x86_stack(self);
    }
    if (is(self, " cdqe ")) {
        return (results){{walk_register(self, "eax")}, {walk_value(self, "eax")}};
    }
    /* APX has forms with a third operand. */
    return now->operands.count > 2 ? (results){0} : writing(self, x86_result(self, found.address));
}

/* ---- AArch64, as "[x0, w1, sxtw #3]", "[x0, #8]!" or "[x0], #8" ---- */

static unsigned aarch64_size(const walk *self) {
    static const char letters[] = "bhwsxdq";
    static const unsigned sizes[] = {1, 2, 4, 4, 8, 8, 16};
    const char *mnemonic = self->now->mnemonic;
    if (fnmatch("@(ld|st)@(r|ur|p|np|ar|apr|lr)?(?(s)[bhw])", mnemonic, FNM_EXTMATCH) != 0) {
        return 0;
    }
    const char *letter = strchr("bhw", mnemonic[strlen(mnemonic) - 1]);
    letter = strchr(letters, letter ? *letter : *operand(self, 0));
    return !letter || !*letter
               ? 0
               : sizes[letter - letters] * (is(self, " ldp stp ldnp stnp ldpsw ") ? 2 : 1);
}

/* An operand, and what may follow it to shift or extend it. */
static sum aarch64_value(walk *self, const char *word, const char *how) {
    sum value = walk_value(self, word);
    if (!*how) {
        return value;
    }
    const char *amount = strchr(how, '#');
    return fnmatch("@(lsl|[su]xt[wx])*", how, FNM_EXTMATCH) == 0
               ? shifted(value, walk_value(self, amount ? amount : "0"))
               : (sum){0};
}

static results aarch64_access(walk *self, size_t at) {
    const char *text = operand(self, at);
    cw_words parts = cw_split(self->arena, text, "[],!");
    sum base = walk_value(self, parts.at[0]);
    sum offset = parts.count < 2
                     ? sum_of(0)
                     : aarch64_value(self, parts.at[1], parts.count > 2 ? parts.at[2] : "");
    reach found = {sum_add(base, offset, 1), aarch64_size(self), walk_register(self, parts.at[0])};
    set_accesses(self, found);
    self->now->vector = !strchr("wx", *operand(self, 0));
    const char *after = operand(self, at + 1);
    cw_reg stepped = *after || strchr(text, '!') ? walk_register(self, parts.at[0]) : 0;
    return (results){{stepped},
                     {*after ? sum_add(base, walk_value(self, after), 1) : found.address}};
}

results aarch64_effects(walk *self) {
    for (size_t i = 0; i < self->now->operands.count; i++) {
        if (*operand(self, i) == '[') {
            return aarch64_access(self, i);
        }
    }
    if (!is(self, " mov sxtw adrp add adds sub subs lsl ") || strchr(operand(self, 1), '[')) {
        return (results){0};
    }
    sum first = walk_value(self, operand(self, 1));
    if (is(self, " adrp ")) { /* a number is relative to the pc */
        return first.symbols[0] ? writing(self, first) : (results){0};
    }
    sum second = aarch64_value(self, operand(self, 2), operand(self, 3));
    return writing(self, is(self, " mov sxtw ") ? first
                         : is(self, " lsl ")
                             ? shifted(first, second)
                             : sum_add(first, second, is(self, " add adds ") ? 1 : MINUS));
}

/* ---- RISC-V, as "8(a0)" ---- */

static void riscv_access(walk *self) {
    static const char letters[] = "bhwdq";
    const char *mnemonic = self->now->mnemonic;
    const char *text = operand(self, 1);
    const char *base = strrchr(text, '(');
    self->now->vector = *mnemonic == 'f';
    if (!base || fnmatch("?(f)[ls][bhwdq]?(u)", mnemonic, FNM_EXTMATCH) != 0) {
        return;
    }
    sum offset = walk_value(self, cw_strndup(self->arena, text, (size_t)(base - text)));
    const char *pointer = cw_strndup(self->arena, base + 1, strcspn(base + 1, ")"));
    unsigned size = 1U << (strchr(letters, mnemonic[1 + self->now->vector]) - letters);
    set_accesses(self, (reach){sum_add(walk_value(self, pointer), offset, 1), size,
                               walk_register(self, pointer)});
}

results riscv_effects(walk *self) {
    if (self->now->desc->flags & (CW_LOAD | CW_STORE)) {
        riscv_access(self);
    }
    if (!is(self, " mv li sext.w lui add addi addw addiw sub subw slli sh1add sh2add sh3add ")) {
        return (results){0};
    }
    sum first = walk_value(self, operand(self, 1));
    sum second = walk_value(self, operand(self, 2)); /* 0 if there is none */
    if (is(self, " sh1add sh2add sh3add ")) {
        first = shifted(first, sum_of((uint64_t)(self->now->mnemonic[2] - '0')));
    }
    if (is(self, " lui ") && !first.symbols[0]) {
        first = sum_of((uint64_t)(int32_t)(first.constant << 12));
    }
    return writing(self, is(self, " slli ")
                             ? shifted(first, second)
                             : sum_add(first, second, is(self, " sub subw ") ? MINUS : 1));
}
