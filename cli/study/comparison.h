/* How two designs differ, and how two of their results do. */
#ifndef CLI_STUDY_COMPARISON_H
#define CLI_STUDY_COMPARISON_H

#include <corewire/design.h>
#include <corewire/json.h>

/* An array of {"key", "a", "b"}, with null for a key that one side lacks. */
json_t *comparison_of_designs(const cw_design *a, const cw_design *b, cw_arena *arena);
/* An array of {"name", "a", "b", "change"} in cycles, from the largest change down. */
json_t *comparison_of_stacks(const json_t *a, const json_t *b, cw_arena *arena);

void comparison_print_keys(const json_t *differences, FILE *out);
/* `comparison` has the results "a" and "b", and "cpi_stack". */
void comparison_print_cycles(const json_t *comparison, FILE *out);

#endif
