/* The message types of corewire/items.h. */
#include <corewire/items.h>

const cw_msg_type cw_item_msg = {
    .name = "item", .help = "a piece of work in a generic pipeline", .payload = sizeof(cw_item)};
const cw_msg_type cw_work_msg = {
    .name = "work", .help = "a stage begins on an item", .payload = sizeof(cw_work)};
