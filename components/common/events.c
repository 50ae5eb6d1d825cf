#include <corewire/events.h>
#include <corewire/memory_order.h>

const cw_msg_type cw_count_msg = {"count", "a number"};
const cw_msg_type cw_grant_msg = {"grants", "the units that an instruction takes",
                                  sizeof(cw_grants)};
const cw_msg_type cw_stall_msg = {"stall", "why the next instruction waits", sizeof(cw_stall)};
const cw_msg_type cw_order_msg = {"order", "what a memory instruction must wait for",
                                  sizeof(cw_order)};
