/* The messages of pipelines that are not CPUs, through which plain items flow.
 *
 *   a.out = b.in           cw_item_msg, one for each unit of room
 *   b.room = a.next_room   cw_count_msg
 *
 * Within a tick, a driver sends in CW_PROMOTE, work begins in CW_ISSUE, and finished items move on
 * in CW_DISPATCH. */
#ifndef COREWIRE_ITEMS_H
#define COREWIRE_ITEMS_H

#include <corewire/events.h>

CW_BEGIN_DECLS

/* `data` is a cw_item. */
extern const cw_msg_type cw_item_msg;
typedef struct cw_item {
    uint64_t number; /* from 0 */
    cw_cycle born;
    unsigned pass; /* how often it has been fed back */
} cw_item;

/* A stage's output `began`, for a CW_TAP. `data` is a cw_work. */
extern const cw_msg_type cw_work_msg;
typedef struct cw_work {
    const cw_component *stage;
    uint64_t item;
    unsigned ticks;
} cw_work;

CW_END_DECLS
#endif
