/* Dependencies through memory, where the addresses provably overlap. */
#include "walk.h"

enum {
    STORES_SEARCHED = 128, /* about the largest store queue; older stores are in the cache */
    STORES_AWAITED = 4,
    LINE = 64
};

typedef struct store {
    size_t at;
    uint32_t symbol; /* the first of its address, which rules most loads out */
    cw_reg carrier;
    bool fails; /* to forward to some load */
} store;

typedef struct linker {
    walk walk;
    cw_core *core;
    cw_desc **block;
    CW_LIST(store) stores;
    cw_reg failure; /* what every load that fails to forward writes */
} linker;

/* How far `later` lies beyond where `earlier` was that many iterations ago. */
static bool distance(const linker *self, const reach *later, const reach *earlier, size_t ago,
                     int64_t *bytes) {
    uint64_t stride = 0;
    bool known = later->size && earlier->size && sums_alike(&later->address, &earlier->address) &&
                 (!ago || walk_stride(&self->walk, &earlier->address, &stride));
    *bytes = (int64_t)(later->address.constant - earlier->address.constant + ago * stride);
    return known;
}

/* The register by which `writer` passes something on, made at first need; 0 if there is no room. */
static cw_reg carrier_of(linker *self, cw_desc *writer, cw_reg *carrier, const char *name) {
    cw_reg reg = *carrier ? 0 : cw_core_add_register(self->core, name);
    cw_write *write = reg ? cw_desc_add_write(self->core, writer) : NULL;
    if (write) {
        *write = (cw_write){reg, writer->latency, .from_memory = writer->flags & CW_LOAD};
        *carrier = reg;
    }
    return *carrier;
}

/* Like an address, it is needed before the reader starts. */
static bool add_read(linker *self, cw_desc *reader, cw_reg reg, size_t skip) {
    cw_read *read = reg && skip <= UINT16_MAX ? cw_desc_add_read(self->core, reader) : NULL;
    if (read) {
        *read = (cw_read){.reg = reg, .skip = (uint16_t)skip, .address = true};
    }
    return read;
}

/* Makes instruction `at` read what the store wrote that many iterations ago. */
static bool await(linker *self, size_t at, store *from, size_t ago) {
    return add_read(self, self->block[at],
                    carrier_of(self, self->block[from->at], &from->carrier, CW_CARRIER),
                    (ago - (from->at >= at)) * self->walk.length);
}

/* A load that fails to forward waits for its store to reach the cache, which that does only after
 * all older loads. So such failures follow one another, even where no data joins them. */
static void serialise(linker *self, size_t at, store *from) {
    cw_write *write = NULL;
    self->failure = self->failure ? self->failure : cw_core_add_register(self->core, "failed load");
    if (self->failure && (write = cw_desc_add_write(self->core, self->block[at]))) {
        *write = (cw_write){self->failure, self->block[at]->latency, .from_memory = true};
    }
    from->fails = from->fails || add_read(self, self->block[from->at], self->failure, 0);
}

static cw_overlap classify(const linker *self, const reach *load, const reach *stored, size_t ago,
                           int64_t offset) {
    uint64_t stride = 0;
    /* Cores follow the steps of the stack pointer, and of no other. */
    bool stack = load->registers < self->walk.target->isa.register_count &&
                 self->walk.target->roles[load->registers] & ROLE_STACK;
    bool moved = !stack && ago && walk_stride(&self->walk, &stored->address, &stride) && stride;
    return !moved && !offset && load->registers && load->registers == stored->registers
               ? CW_SAME_PLACE
               : CW_WITHIN_STORE;
}

/* `before` stores come before the load in the block. */
static void link_load(linker *self, size_t at, size_t before, cw_loop_access *access) {
    const step *load = &self->walk.steps[at];
    uint64_t missing = load->load.size < 64 ? CW_BIT(load->load.size) - 1 : UINT64_MAX;
    size_t ago = 0;
    unsigned awaited = 0;
    for (size_t i = 0; i < STORES_SEARCHED && missing && awaited < STORES_AWAITED; i++) {
        ago += !before;
        before = (before ? before : self->stores.count) - 1;
        store *from = &self->stores.at[before];
        const step *writer = &self->walk.steps[from->at];
        int64_t offset = 0;
        if (from->symbol != load->load.address.symbols[0] ||
            !distance(self, &load->load, &writer->store, ago, &offset) ||
            offset >= (int64_t)writer->store.size || offset <= -(int64_t)load->load.size) {
            continue;
        }
        int64_t end = writer->store.size - offset;
        uint64_t bytes = (end < 64 ? CW_BIT(end) - 1 : UINT64_MAX) & UINT64_MAX
                                                                         << CW_MAX(-offset, 0);
        bool waits = missing & bytes && await(self, at, from, ago);
        missing &= ~bytes;
        if (waits && !awaited++) {
            access->overlap = missing ? CW_BEYOND_STORE
                                      : classify(self, &load->load, &writer->store, ago, offset);
            access->vector = load->vector || writer->vector;
            if (missing && ago <= 1) {
                serialise(self, at, from);
            }
        }
    }
}

/* Pointers are taken to start at a line. One that moves shares a line in most iterations, or not.
 */
static bool shares_line(const linker *self, size_t number) {
    const step *steps = self->walk.steps;
    const reach *own = &steps[self->stores.at[number].at].store;
    const reach *last =
        &steps[self->stores.at[(number ? number : self->stores.count) - 1].at].store;
    int64_t bytes = 0;
    uint64_t stride = 0;
    if (!distance(self, own, last, !number, &bytes)) {
        return false;
    }
    return walk_stride(&self->walk, &own->address, &stride) && stride % LINE == 0
               ? own->address.constant / LINE == (own->address.constant - (uint64_t)bytes) / LINE
               : bytes >= -LINE / 2 && bytes <= LINE / 2;
}

static void link_all(linker *self) {
    const step *steps = self->walk.steps;
    for (size_t at = 0; at < self->walk.length; at++) {
        if (steps[at].store.present && strcmp(steps[at].desc->kind, "nop") != 0) {
            *CW_PUSH(self->walk.arena, self->stores) =
                (store){at, steps[at].store.address.symbols[0]};
        }
    }
    for (size_t at = 0, before = 0; self->stores.count && at < self->walk.length; at++) {
        cw_desc *desc = self->block[at];
        if (!(desc->flags & (CW_LOAD | CW_STORE)) || strcmp(desc->kind, "nop") == 0) {
            continue;
        }
        cw_loop_access *access = CW_NEW(self->core->arena, cw_loop_access, 1);
        ((cw_machine_instr *)(uintptr_t)desc->origin)->access = access;
        link_load(self, at, before, access);
        if (steps[at].store.present) {
            access->same_line = shares_line(self, before++);
        }
    }
}

bool may_link(const cw_desc *desc) {
    return desc->flags & (CW_LOAD | CW_STORE) || strncmp(desc->mnemonic, "push", 4) == 0;
}

void link_accesses(llvm_target *target, cw_core *core, cw_desc **block, size_t length) {
    uint32_t flags = 0;
    for (size_t i = 0; i < length; i++) {
        flags |= block[i]->flags;
    }
    if (flags & CW_STORE) {
        linker self = {{target, cw_arena_new()}, core, block};
        if (walk_loop(&self.walk, (const cw_desc *const *)block, length)) {
            link_all(&self);
        }
        cw_arena_free(self.walk.arena);
    }
}
