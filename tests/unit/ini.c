#include "test.h"

#include <corewire/ini.h>

#include <string.h>

typedef struct parsed {
    cw_arena *arena;
    cw_ini ini;
    cw_error error;
} parsed;

static bool parse(parsed *p, const char *bytes) {
    cw_text text = {.next = cw_strdup(p->arena, bytes), .where = {"f.ini", 0}};
    text.end = text.next + strlen(bytes);
    return cw_ini_parse(&p->ini, p->arena, &text, &p->error);
}

static const char *value(const parsed *p, const char *section, const char *name) {
    const cw_key *key = cw_section_key(cw_ini_section(&p->ini, section), name);
    return key ? key->value : "(absent)";
}

TEST(indentation_and_comments_change_nothing) {
    parsed p = {cw_arena_new()};
    CU_ASSERT_FATAL(parse(&p,
                          "; top\r\n  [ Rob ];x\r\nsize = 64 # entries\r\n\twidth=2\t; a = b\r\n"
                          "  # depth = 1\npath = \"a #1.so\" ; c\nname = c#\ncpu: llvm:x\n"
                          "none = ; nothing\n[other]\n[rob]\nlate = 1"));
    CU_ASSERT_STRING_EQUAL(value(&p, "rob", "SIZE"), "64");
    CU_ASSERT_STRING_EQUAL(value(&p, "rob", "width"), "2");
    CU_ASSERT_STRING_EQUAL(value(&p, "rob", "depth"), "(absent)");
    CU_ASSERT_STRING_EQUAL(value(&p, "rob", "path"), "a #1.so");
    CU_ASSERT_STRING_EQUAL(value(&p, "rob", "name"), "c#");
    CU_ASSERT_STRING_EQUAL(value(&p, "rob", "cpu"), "llvm:x");
    CU_ASSERT_STRING_EQUAL(value(&p, "rob", "none"), "");
    CU_ASSERT_EQUAL(cw_section_key(&p.ini.at[0], "late")->where.line, 12);
    CU_ASSERT_EQUAL(p.ini.count, 2);
    cw_arena_free(p.arena);
}

TEST(long_lines_and_long_or_empty_sections_are_whole) {
    parsed p = {cw_arena_new()};
    for (int length = 40; length < 5000; length += length < 220 ? 1 : 1000) {
        const char *name = cw_format(p.arena, "op %0*d", length, 1);
        const char *long_value = cw_format(p.arena, "%0*d, x = y", length, 2);
        CU_ASSERT_FATAL(parse(&p, cw_format(p.arena, "[%s]\nuses = %s\n; %0*d = 3\n[%s0]\n", name,
                                            long_value, length, 3, name)));
        CU_ASSERT_STRING_EQUAL(value(&p, name, "uses"), long_value);
        CU_ASSERT(p.ini.count == 2 && p.ini.at[0].keys.count == 1 && p.ini.at[1].where.line == 4);
    }
    cw_arena_free(p.arena);
}

TEST(a_malformed_line_is_named) {
    static const char *const cases[][2] = {
        {"[a]\nx = 1\n[b]\n[A]\nX = 2", "f.ini:5: 'X' is given twice in [a], first on line 2"},
        {"[a]\nx = 1,\n   2\ny = 3", "f.ini:3: '2' is neither"},
        {"[a]\n\nsize", "f.ini:3: 'size' is neither"},
        {"x = 1", "f.ini:1: 'x' is outside any section"},
        {"[a", "f.ini:1: the section's name lacks its ']'"},
        {"[a] x = 1", "f.ini:1: text follows"},
        {"[ ]", "f.ini:1: the section has no name"},
        {"[a]\n= 1", "f.ini:2: the key has no name"},
        {"[a]\nb:c = 1", "f.ini:2: a key's name cannot hold ':'"},
    };
    parsed p = {cw_arena_new()};
    for (size_t i = 0; i < CW_COUNT(cases); i++) {
        CU_ASSERT_FALSE(parse(&p, cases[i][0]));
        CU_ASSERT_NSTRING_EQUAL(p.error.text, cases[i][1], strlen(cases[i][1]));
    }
    cw_arena_free(p.arena);
}

typedef struct fields {
    unsigned count, mode;
    uint64_t size;
    bool on;
    double share;
    const char *path;
    cw_words words;
} fields;

static const cw_param params[] = {
    CW_UINT(fields, count, .init = 3, .min = 1, .max = 4096),
    CW_CHOICE(fields, mode, .choices = "stall|speculate"),
    CW_SIZE(fields, size, .help = ""),
    CW_BOOL(fields, on, .help = ""),
    CW_REAL(fields, share, .max = 1),
    CW_PATH(fields, path, .help = ""),
    CW_WORDS(fields, words, .help = ""),
};

TEST(values_are_checked_and_shown_back) {
    static const struct {
        size_t row;
        const char *given, *shown; /* NULL: refused */
    } cases[] = {
        {0, "010", "10"},
        {0, "0x10", "16"},
        {0, "4K", "4096"},
        {0, "0"},
        {0, "4097"},
        {0, "-1"},
        {0, "1.5"},
        {0, "1,000"},
        {0, ""},
        {0, "4294967297"},
        {1, "STALL", "stall"},
        {1, "spec"},
        {2, "32 KiB", "32K"},
        {2, "2mb", "2M"},
        {2, "1025", "1025"},
        {2, "99999999999G"},
        {2, "K"},
        {3, "On", "yes"},
        {3, "2"},
        {4, "0.25", "0.25"},
        {4, "nan"},
        {4, "0,5"},
        {4, "1.5"},
        {5, "x.so", "dir/x.so"},
        {6, "a,b , c,", "a, b, c"},
    };
    cw_arena *arena = cw_arena_new();
    for (size_t i = 0; i < CW_COUNT(cases); i++) {
        fields state = {0};
        cw_error error = {0};
        const cw_param *param = &params[cases[i].row];
        cw_key key = {param->name, cases[i].given, {"dir/f.ini", 7}};
        bool good = cw_param_set(param, &state, &key, arena, &error);
        CU_ASSERT_EQUAL(good, cases[i].shown != NULL);
        if (cases[i].shown) {
            CU_ASSERT_STRING_EQUAL(cw_param_show(param, &state, arena), cases[i].shown);
        } else {
            CU_ASSERT_PTR_NOT_NULL(strstr(error.text, "dir/f.ini:7: "));
        }
    }
    cw_arena_free(arena);
}
