/* What a load/store queue without addresses tells views, on its output `ordered`.
 *
 * Memory instructions form sets, numbered from 1. A set is issued once all its members are, and
 * finished once all have completed. A data edge holds a set until the earlier one is finished, and
 * an order edge until it is issued. */
#ifndef COREWIRE_MEMORY_ORDER_H
#define COREWIRE_MEMORY_ORDER_H

#include <corewire/core.h>

CW_BEGIN_DECLS

enum { CW_MAX_ORDER_EDGES = 3 };

typedef struct cw_order_edge {
    uint64_t set;
    uint64_t youngest; /* the `seq` of that set's last member so far */
    bool data;
} cw_order_edge;

/* `data` is a cw_order: an instruction joins a set. Only the one that opens it brings edges, and
 * only those that hold. */
extern const cw_msg_type cw_order_msg;
typedef struct cw_order {
    const cw_instr *instr;
    uint64_t set;
    bool opens;
    unsigned edge_count;
    cw_order_edge edges[CW_MAX_ORDER_EDGES];
} cw_order;

CW_END_DECLS
#endif
