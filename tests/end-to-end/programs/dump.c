/* A view that prints each record as it retires: pc, size, branch, taken, target, then the address
 * and size of two loads and two stores. */
#include <corewire/view.h>

#include <inttypes.h>

static void retired(void *self, const cw_instr *instr) {
    (void)self;
    const cw_record *r = instr->record;
    printf("%" PRIx64 " %x %x %x %" PRIx64, r->pc, instr->desc->size, instr->desc->branch, r->taken,
           r->target);
    for (size_t i = 0; i < 4; i++) {
        printf(" %" PRIx64 " %x", (i < 2 ? r->load : r->store)[i % 2],
               (i < 2 ? r->load_size : r->store_size)[i % 2]);
    }
    putchar('\n');
}

static const cw_view_hooks hooks = {.retired = retired};

CW_VIEW_TYPE(dump, cw_component, &hooks, .help = "every record");
CW_PLUGIN(&cw_type_dump);
