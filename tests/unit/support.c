#include "test.h"

#include <corewire/base.h>
#include <string.h>

TEST(map_keeps_every_key_as_it_grows) {
    cw_arena *arena = cw_arena_new();
    cw_map map = {0};
    static char values[1000];
    for (size_t i = 0; i < sizeof values; i++) {
        *cw_map_put(arena, &map, &i, sizeof i) = &values[i];
    }
    for (size_t i = 0; i < sizeof values; i++) {
        CU_ASSERT_PTR_EQUAL(cw_map_get(&map, &i, sizeof i), &values[i]);
    }
    CU_ASSERT_PTR_NULL(cw_map_get(&map, "absent", 6));
    cw_arena_free(arena);
}

TEST(lines_end_at_lf_crlf_or_cr) {
    char bytes[] = "a\r\nb\rc\n\nd";
    cw_text text = {bytes, bytes + strlen(bytes), {"f", 0}};
    const char *wanted[] = {"a", "b", "c", "", "d"};
    for (size_t i = 0; i < CW_COUNT(wanted); i++) {
        CU_ASSERT_STRING_EQUAL(cw_text_line(&text), wanted[i]);
    }
    CU_ASSERT_PTR_NULL(cw_text_line(&text));
    CU_ASSERT_EQUAL(text.where.line, 5);
}

TEST(numbers_are_whole_and_never_octal) {
    uint64_t value = 0;
    CU_ASSERT(cw_parse_uint("010", &value) && value == 10);
    CU_ASSERT(cw_parse_uint("0x10", &value) && value == 16);
    CU_ASSERT_FALSE(cw_parse_uint("-1", &value));
    CU_ASSERT_FALSE(cw_parse_uint("1 2", &value));
    CU_ASSERT_FALSE(cw_parse_uint("18446744073709551616", &value));
}
