/* A file of physical registers. Each write holds some from dispatch until it retires. */
#include <corewire/renaming.h>

#include <strings.h>

typedef struct register_file {
    cw_component base;
    cw_pool pool;
    cw_register_file file;
    cw_out credits;

    bool all, used;
    uint64_t arrived;
} register_file;

/* The note of an instruction is the number of registers that it takes. */
static void *learn(void *state, cw_desc *desc) {
    register_file *self = state;
    cw_mappings mappings = cw_mappings_of(self->base.core, desc, self->all ? NULL : &self->file);
    if (mappings.need) {
        cw_pool_claim(&self->pool, desc, mappings.need, mappings.take);
        self->used |= mappings.take > 0;
    }
    return (void *)(uintptr_t)mappings.take;
}

static uint64_t taken_by(const register_file *self, const cw_instr *instr) {
    return (uintptr_t)cw_note(&self->base, instr->desc);
}

static void on_allocate(void *state, cw_msg msg) {
    register_file *self = state;
    uint64_t taken = 0;
    uint64_t spared = 0;
    CW_EACH_INSTR (instr, msg) {
        taken += taken_by(self, instr);
        if (CW_UNLIKELY(instr->eliminated)) {
            spared += taken_by(self, instr);
        }
    }
    self->arrived += msg.value;
    if (taken) {
        cw_pool_take(&self->pool, taken - spared);
        cw_pool_refund(&self->pool, spared);
    }
}

static void on_retired(void *state, cw_msg msg) {
    register_file *self = state;
    uint64_t freed = 0;
    CW_EACH_INSTR (instr, msg) {
        freed += instr->eliminated ? 0 : taken_by(self, instr);
    }
    if (freed) {
        cw_pool_release(&self->pool, freed);
    }
}

static void on_flushed(void *state, cw_msg msg) {
    register_file *self = state;
    const cw_flush *flush = msg.data;
    for (uint64_t seq = flush->first; seq < flush->dispatched; seq++) {
        const cw_instr *instr = cw_instr_at(self->base.core, seq);
        if (seq >= self->arrived) {
            cw_pool_refund(&self->pool, taken_by(self, instr));
        } else if (!instr->eliminated) {
            cw_pool_release(&self->pool, taken_by(self, instr));
        }
    }
    self->arrived = CW_MIN(self->arrived, flush->first);
}

static bool init(void *state) {
    register_file *self = state;
    const cw_words *classes = &self->file.registers;
    self->all = classes->count == 1 && strcasecmp(classes->at[0], "all") == 0;
    self->pool.cause = CW_CAUSE_REGISTERS;
    self->pool.credits = &self->credits;
    self->file.pool = &self->pool;
    if (!self->all) {
        cw_register_file_add(&self->base, &self->file);
    }
    return cw_pool_add(&self->base, &self->pool);
}

static void prepare(void *state) {
    register_file *self = state;
    if ((self->all && !self->pool.size) || (self->base.core->stream.closed && !self->used)) {
        cw_mute(&self->base, "allocate");
        cw_mute(&self->base, "retired");
        cw_mute(&self->base, "flushed");
    }
}

static const cw_param params[] = {
    CW_PARAM("size", UINT, register_file, pool.size, .help = "physical registers; 0 is unlimited"),
    CW_PARAM("registers", WORDS, register_file, file.registers, .required = true,
             .help = "the classes that it renames, as CLASS or CLASS*COST; 'all' limits the sum of "
                     "all files"),
    CW_PARAM("moves", WORDS, register_file, file.moves,
             .help = "those of them whose moves are eliminated"),
    CW_PARAM("moves_per_cycle", UINT, register_file, file.moves_per_cycle,
             .help = "0 is unlimited"),
    CW_PARAM("zero_moves_only", BOOL, register_file, file.zero_moves_only,
             .help = "eliminate only moves of a known zero"),
};

static const cw_port ports[] = {
    CW_IN(allocate, cw_instr_msg, on_allocate, .help = "renamed instructions"),
    CW_IN(retired, cw_instr_msg, on_retired, .help = "frees their registers"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .help = "likewise"),
    CW_OUT(register_file, credits, cw_credit_msg, .flags = CW_OPTIONAL, .help = "free registers"),
};

CW_TYPE(register_file, register_file, .kind = "register_file",
        .help = "physical registers, held from dispatch to retirement", CW_PARAMS(params),
        CW_PORTS(ports), .init = init, .learn = learn, .prepare = prepare);
