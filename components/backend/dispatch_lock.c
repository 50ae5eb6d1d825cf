/* Units without a buffer in an out-of-order core: once an instruction for them has dispatched, the
 * next waits until that one has issued and is done with them. */
#include <corewire/core.h>

typedef struct dispatch_lock {
    cw_component base;
    cw_words units;
    cw_out credits;

    cw_pool pool;
    uint64_t issued; /* one more than the number of the last holder that has issued */
} dispatch_lock;

/* The note of an instruction is how long it uses the units. */
static void *learn(void *state, cw_desc *desc) {
    dispatch_lock *self = state;
    uintptr_t cycles = 0;
    for (const cw_use *use = desc->uses; use < desc->uses + desc->use_count; use++) {
        if (!(self->base.core->units[use->unit].members & ~self->pool.units)) {
            cycles = CW_MAX(cycles, (uintptr_t)use->start + use->cycles);
        }
    }
    if (cycles) {
        cw_pool_claim(&self->pool, desc, 1, 1);
    }
    return (void *)cycles;
}

static void unlock(void *state, cw_msg msg) {
    (void)msg;
    cw_pool_refund(&((dispatch_lock *)state)->pool, 1);
}

static void on_issued(void *state, cw_msg msg) {
    dispatch_lock *self = state;
    CW_EACH_INSTR (instr, msg) {
        uintptr_t cycles = (uintptr_t)cw_note(&self->base, instr->desc);
        if (cycles) {
            self->issued = instr->seq + 1;
            cw_at(self->base.kernel, cw_now(&self->base) + cycles, CW_RELEASE, unlock, self,
                  cw_msg_of(NULL, 0));
        }
    }
}

static void on_flushed(void *state, cw_msg msg) {
    dispatch_lock *self = state;
    cw_flush unissued = *(const cw_flush *)msg.data;
    uint64_t first = unissued.first;
    unissued.first = CW_MAX(first, self->issued);
    cw_pool_flush(&self->pool, &unissued, 0);
    self->issued = CW_MIN(self->issued, first);
}

static bool init(void *state) {
    dispatch_lock *self = state;
    self->pool = (cw_pool){.cause = CW_CAUSE_LOCK, .size = 1, .credits = &self->credits};
    return cw_units_named(&self->base, "units", &self->units, &self->pool.units) &&
           cw_pool_add(&self->base, &self->pool);
}

static const cw_param params[] = {
    CW_WORDS(dispatch_lock, units, .required = true, .help = "the units and groups that it guards"),
};

static const cw_port ports[] = {
    CW_IN(issued, cw_instr_msg, on_issued, .flags = CW_LATCHED, .help = "starts the holder's time"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .help = "unlocks if the holder is squashed"),
    CW_OUT(dispatch_lock, credits, cw_credit_msg, .help = "the lock"),
};

CW_TYPE(dispatch_lock, dispatch_lock, .kind = "dispatch_lock",
        .help = "lets one instruction at a time dispatch to units without a buffer",
        CW_PARAMS(params), CW_PORTS(ports), .init = init, .learn = learn);
