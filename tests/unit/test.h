/* TEST(name) { ... } defines a CUnit test in a suite named after its file. */
#ifndef TESTS_UNIT_TEST_H
#define TESTS_UNIT_TEST_H

#include <CUnit/CUnit.h>

void test_add(const char *file, const char *name, void (*test)(void));

#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void) { test_add(__FILE__, #name, name); } \
    static void name(void)

#endif
