/* Ordering rules as an INI table. */
#ifndef COMPONENTS_ORDERING_TABLE_H
#define COMPONENTS_ORDERING_TABLE_H

#include <corewire/ordering.h>

/* Fills in the hooks and state of `ordering` from a table's path or shipped name. */
bool cw_order_table_read(cw_ordering *ordering, const cw_registry *registry, const char *name,
                         cw_where where, cw_arena *arena, cw_error *error);

#endif
