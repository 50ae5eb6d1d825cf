/* What the decoders of the instruction sets share. */
#include "parser.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

const litmus_word *litmus_find(const litmus_word *table, const char *name) {
    for (; table->name; table++) {
        if (*table->name == tolower((unsigned char)*name) && strcasecmp(table->name, name) == 0) {
            return table;
        }
    }
    return NULL;
}

bool litmus_strip(const char **text, const char *prefix) {
    size_t length = strlen(prefix);
    bool found = strncmp(*text, prefix, length) == 0;
    *text += found ? length : 0;
    return found;
}

const litmus_word *litmus_strip_any(const char **text, const litmus_word *table) {
    while (table->name && !litmus_strip(text, table->name)) {
        table++;
    }
    return table->name ? table : NULL;
}

size_t litmus_split(char *text, char **words) {
    size_t count = 0;
    int depth = 0;
    text = cw_trim(text);
    for (char *at = *text ? text : NULL; at; at++) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (*at && (*at != ',' || depth)) {
            continue;
        }
        if (count == LITMUS_MAX_WORDS) {
            return count + 1;
        }
        bool last = !*at;
        *at = '\0';
        words[count++] = cw_trim(text);
        text = at + 1;
        if (last) {
            break;
        }
    }
    return count;
}

static char *take_mnemonic(litmus_parser *parser, char **text) {
    size_t length = strcspn(*text, " \t;");
    char *mnemonic = cw_lower(parser->arena, cw_strndup(parser->arena, *text, length));
    *text += length + strspn(*text + length, " \t;");
    return mnemonic;
}

bool litmus_decode(litmus_parser *parser, char *text) {
    parser->text = cw_strdup(parser->arena, text);
    parser->mnemonic = take_mnemonic(parser, &text);
    if (strcmp(parser->mnemonic, "lock") == 0) {
        parser->mnemonic = cw_format(parser->arena, "lock %s", take_mnemonic(parser, &text));
    }
    parser->word_count = litmus_split(text, parser->words);
    parser->test->length++;
    return strcmp(parser->mnemonic, "nop") == 0 ? litmus_count(parser, 0, 0)
                                                : parser->test->isa->decode(parser);
}

bool litmus_emit(litmus_parser *parser, cw_litmus_instr instr) {
    instr.text = parser->text;
    instr.line = parser->line;
    instr.size = instr.size ? instr.size : 8;
    *CW_PUSH(parser->arena, parser->thread->code) = instr;
    return true;
}

bool litmus_emit_fence(litmus_parser *parser, const char *fence) {
    return litmus_emit(parser, (cw_litmus_instr){.kind = CW_LITMUS_FENCE, .fence = fence});
}

bool litmus_unsupported(litmus_parser *parser) {
    return litmus_fail(parser,
                       "unsupported %s instruction '%.*s'; docs/litmus.md lists those that "
                       "are supported",
                       parser->test->isa->name, (int)strlen(parser->mnemonic), parser->text);
}

bool litmus_bad_operand(litmus_parser *parser, const char *operand, const char *wanted) {
    return litmus_fail(parser, "unsupported operand '%s' in '%s'; write %s", operand, parser->text,
                       wanted);
}

bool litmus_count(litmus_parser *parser, size_t least, size_t most) {
    if (parser->word_count >= least && parser->word_count <= most) {
        return true;
    }
    return litmus_fail(parser, "'%s' has too %s operands; this form takes %zu", parser->text,
                       parser->word_count < least ? "few" : "many",
                       parser->word_count < least ? least : most);
}

bool litmus_register(litmus_parser *parser, const char *word, uint8_t *reg, uint8_t *size) {
    unsigned bytes = 8;
    int found = parser->test->isa->find_register(word, &bytes);
    if (found < 0) {
        return litmus_fail(parser, "'%s' is not a general register of %s", word,
                           parser->test->isa->name);
    }
    *reg = (uint8_t)found;
    if (size) {
        *size = (uint8_t)bytes;
    }
    return true;
}

cw_litmus_instr litmus_flags_of(cw_litmus_instr operation) {
    operation.alu = operation.alu == CW_LITMUS_ADD   ? CW_LITMUS_FLAGS_OF_ADD
                    : operation.alu == CW_LITMUS_SUB ? CW_LITMUS_FLAGS_OF_SUB
                                                     : CW_LITMUS_FLAGS_OF_AND;
    operation.result = CW_LITMUS_FLAGS;
    return operation;
}
