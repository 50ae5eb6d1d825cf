/* Runs every unit test, or those of the files whose names contain the argument. */
#include "test.h"

#include <CUnit/Basic.h>
#include <string.h>

void test_add(const char *file, const char *name, void (*test)(void)) {
    if (!CU_registry_initialized()) {
        CU_initialize_registry();
    }
    CU_pSuite suite = CU_get_suite(file);
    CU_add_test(suite ? suite : CU_add_suite(file, NULL, NULL), name, test);
}

int main(int argc, char **argv) {
    CU_set_fail_on_inactive(CU_FALSE);
    for (CU_pSuite suite = CU_get_registry()->pSuite; suite && argc > 1; suite = suite->pNext) {
        CU_set_suite_active(suite, strstr(suite->pName, argv[1]) != NULL);
    }
    CU_basic_run_tests();
    int failed = CU_get_number_of_failures() || !CU_get_number_of_tests_run();
    CU_cleanup_registry();
    return failed;
}
