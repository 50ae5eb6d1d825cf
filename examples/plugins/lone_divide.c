/* Custom behaviour: nothing starts while a division is in flight, and divisions take longer.
 * It works in both pipelines:
 *
 *     [lone_divide]
 *     plugin = ./lone_divide.so
 */
#include <corewire/hazard.h>

#include <string.h>

typedef struct lone_divide {
    cw_hazard hazard;
    unsigned extra;
} lone_divide;

static bool divides(const cw_desc *desc) { return strcmp(desc->kind, "int_div") == 0; }

static unsigned stall(void *self, const cw_instr *next, const cw_instr *const *in_flight,
                      size_t count) {
    (void)self;
    (void)next;
    return count && divides(in_flight[count - 1]->desc) ? 1 : 0;
}

static void amend(void *state, cw_desc *desc) {
    const lone_divide *self = state;
    desc->latency += divides(desc) ? (uint16_t)self->extra : 0;
}

static const cw_hazard_hooks hooks = {.stall = stall};
static const cw_param params[] = {
    CW_UINT(lone_divide, extra, .max = 1000, .help = "more cycles until a division completes"),
};

CW_HAZARD_TYPE(lone_divide, lone_divide, &hooks, .help = "runs divisions alone", CW_PARAMS(params),
               .amend = amend);

CW_PLUGIN(&cw_type_lone_divide);
