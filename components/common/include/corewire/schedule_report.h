/* The analysis of a reservation table as text, JSON and Graphviz. */
#ifndef COREWIRE_SCHEDULE_REPORT_H
#define COREWIRE_SCHEDULE_REPORT_H

#include <corewire/reservation.h>

CW_BEGIN_DECLS

enum { CW_DIAGRAM_STATES = 4096 }; /* a larger state diagram is left out */

struct json_t;

void cw_table_print(const cw_table *table, const cw_table_schedules *found, cw_arena *arena,
                    FILE *out);
struct json_t *cw_table_json(const cw_table *table, const cw_table_schedules *found,
                             cw_arena *arena);
bool cw_table_graph(const cw_table *table, cw_arena *arena, FILE *out, cw_error *error);

CW_END_DECLS
#endif
