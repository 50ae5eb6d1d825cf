/* Turns the plug-in's messages into visits, and undoes what is QEMU's doing rather than the
 * program's: accesses split into pieces, and instructions run more often than they retire. */
#include "live.h"
#include "address_space.h"

typedef struct block {
    uint64_t pc;
    uint32_t length, number;
    code_path *latest; /* nearly every visit to a block takes the same code_path */
    const wire_instr *instrs;
} block;

/* A visit in the making. The fields up to the last access name its path. */
typedef struct draft {
    uint32_t block, length;
    path_access accesses[ACCESS_LIMIT];
    uint32_t access_count;
    uint64_t addresses[ACCESS_LIMIT];
} draft;

typedef struct live {
    visit_source base;
    emulator *emulator;
    const launch *launch;
    cw_arena *arena;
    address_space space;
    const uint64_t *at, *end;
    CW_LIST(block *) blocks;
    cw_map paths;
    block *current; /* NULL before the first and after the last */
    uint32_t begun; /* the plug-in's count as it started */
    const code_path *previous;
    bool drained, *ended;
    draft drafts[2], *draft; /* the other holds the addresses of the last visit */
    visit held;              /* with delay slots, the visit after the one last given out */
    bool holds;
} live;

static bool fail_damaged(const live *self, cw_error *error) {
    return cw_fail(error, (cw_where){self->launch->name, 0},
                   "the program overwrote QEMU's memory; check it for stray pointers");
}

static bool add_block(live *self, const uint64_t *body, size_t words) {
    size_t length = words ? (words - 1) * sizeof *body / sizeof(wire_instr) : 0;
    if (!length || length > BLOCK_LIMIT) {
        return false;
    }
    block added = {body[0], (uint32_t)length, (uint32_t)self->blocks.count,
                   .instrs = cw_copy(self->arena, body + 1, length * sizeof(wire_instr))};
    *CW_PUSH(self->arena, self->blocks) = cw_copy(self->arena, &added, sizeof added);
    return true;
}

static bool add_mapping(live *self, const uint64_t *body, size_t words) {
    bool good = words * sizeof *body > sizeof(wire_mapping) && !((const char *)(body + words))[-1];
    if (good) {
        address_space_map(&self->space, (const wire_mapping *)body);
    }
    return good;
}

/* Joins a piece to an access of the same instruction that it touches, or else gives it a place of
 * its own. A record has two places for loads and two for stores; a gather's further ones are lost.
 */
static inline void add_access(draft *into, uint32_t instr, uint32_t detail, uint64_t address) {
    unsigned size = CW_MIN(detail / 2, UINT8_MAX), first = detail % 2 * FIRST_STORE, place = first;
    address &= CW_BIT(ADDRESS_BITS) - 1;
    for (size_t i = into->access_count; i-- && into->accesses[i].instr == instr;) {
        path_access *earlier = &into->accesses[i];
        if (earlier->place / FIRST_STORE != detail % 2) {
            continue;
        }
        uint64_t start = CW_MIN(address, into->addresses[i]);
        uint64_t span = CW_MAX(address + size, into->addresses[i] + earlier->size) - start;
        if (span <= size + earlier->size && span <= UINT8_MAX) {
            into->addresses[i] = start;
            earlier->size = (uint8_t)span;
            return;
        }
        place++;
    }
    if (place < first + 2 && into->access_count < ACCESS_LIMIT) {
        into->accesses[into->access_count] =
            (path_access){(uint16_t)instr, (uint8_t)place, (uint8_t)size};
        into->addresses[into->access_count++] = address;
    }
}

static code_path *new_path(live *self, const block *in, const draft *made) {
    code_path *added = CW_NEW(self->arena, code_path, 1);
    *added = (code_path){
        made->length,
        made->access_count,
        in->pc,
        in->pc,
        .instrs = in->instrs,
        .accesses = cw_copy(self->arena, made->accesses, made->access_count * sizeof(path_access))};
    uint64_t named = 0;
    for (size_t i = 0; i < made->length; i++) {
        named = added->end < named ? named : address_space_name(&self->space, added->end);
        added->end += in->instrs[i].size;
    }
    return added;
}

static inline bool takes(const draft *made, const code_path *known) {
    bool same = known && known->length == made->length && known->access_count == made->access_count;
    for (size_t i = 0; same && i < made->access_count; i++) {
        same = memcmp(&known->accesses[i], &made->accesses[i], sizeof(path_access)) == 0;
    }
    return same;
}

static code_path *path_of(live *self, block *in, draft *made) {
    while (made->access_count && made->accesses[made->access_count - 1].instr >= made->length) {
        made->access_count--;
    }
    if (CW_UNLIKELY(!takes(made, in->latest))) {
        made->block = in->number;
        void **known =
            cw_map_put(self->arena, &self->paths, made,
                       offsetof(draft, accesses) + made->access_count * sizeof(path_access));
        in->latest = *known = *known ? *known : new_path(self, in, made);
    }
    return in->latest;
}

/* The pass in which a string instruction finds that its count has run out. */
static bool is_extra_pass(const live *self, const code_path *taken) {
    return taken->length == 1 && !taken->access_count && self->previous &&
           self->previous->end == taken->end &&
           path_traits(self->launch->guest, taken, 0) & TRAIT_REPEATS;
}

/* Ends the visit to the current block, now that `next` follows. False if nothing of it is left. */
static inline bool end_visit(live *self, const block *next, uint32_t begun, visit *out) {
    draft *made = self->draft;
    made->length = CW_MIN(begun - self->begun, self->current->length);
    if (!made->length) {
        return false;
    }
    code_path *taken = path_of(self, self->current, made);
    const guest *of = self->launch->guest;
    if (of->delay_slots && next && next->pc == taken->end - 4 &&
        path_traits(of, taken, taken->length - 1) & TRAIT_RESTARTS) {
        taken = --made->length ? path_of(self, self->current, made) : NULL;
    }
    if (!taken || is_extra_pass(self, taken)) {
        self->previous = NULL;
        return false;
    }
    *out = (visit){taken, made->addresses, next ? next->pc : taken->end};
    self->previous = taken;
    self->draft = &self->drafts[made == self->drafts];
    return true;
}

static inline bool enter(live *self, block *next, uint32_t begun, visit *out) {
    bool ended = self->current && end_visit(self, next, begun, out);
    self->current = next;
    if (next && next->latest) {
        path_prefetch(next->latest);
    }
    self->begun = begun;
    self->draft->access_count = 0;
    return ended;
}

static bool next_chunk(live *self) {
    const wire_chunk *chunk = self->drained ? NULL : emulator_next(self->emulator);
    self->drained = !chunk;
    if (chunk) {
        self->at = chunk->words;
        self->end = chunk->words + CW_MIN(chunk->used, WIRE_CHUNK_WORDS);
    }
    return chunk;
}

static bool next_visit(visit_source *base, visit *out, cw_error *error) {
    live *self = (live *)base;
    self->draft->access_count = 0;
    __builtin_prefetch((const void *)((uintptr_t)self->at + WIRE_AHEAD * sizeof *self->at));
    do {
        while (self->at != self->end) {
            uint64_t head = *self->at++;
            size_t small = wire_small(head), large = wire_large(head),
                   left = (size_t)(self->end - self->at);
            wire_kind kind = wire_kind_of(head);
            if (kind == WIRE_ACCESS && left) {
                add_access(self->draft, (uint32_t)small % BLOCK_LIMIT, (uint32_t)large,
                           *self->at++);
            } else if (kind == WIRE_ENTER && small < self->blocks.count) {
                if (enter(self, self->blocks.at[small], (uint32_t)large, out)) {
                    return true;
                }
            } else if (large <= left &&
                       ((kind == WIRE_BLOCK && add_block(self, self->at, large)) ||
                        (kind == WIRE_MAPPING && add_mapping(self, self->at, large)))) {
                self->at += large;
            } else {
                return fail_damaged(self, error);
            }
        }
    } while (next_chunk(self));
    if (enter(self, NULL, emulator_instructions(self->emulator), out)) {
        return true;
    }
    *self->ended = emulator_saw_all(self->emulator, error);
    return false;
}

/* Where a delay slot is a block of its own, the branch's outcome shows only after that block. */
static bool next_delayed(visit_source *base, visit *out, cw_error *error) {
    live *self = (live *)base;
    if (self->holds) {
        self->holds = false;
        *out = self->held;
    } else if (!next_visit(base, out, error)) {
        return false;
    }
    const code_path *taken = out->path;
    if (out->next == taken->end &&
        path_traits(self->launch->guest, taken, taken->length - 1) & TRAIT_DELAYED) {
        self->holds = next_visit(base, &self->held, error);
        out->next = self->holds && self->held.path->length == 1 ? self->held.next : taken->end + 4;
    }
    return !error->status;
}

visit_source *live_source(emulator *from, const launch *what, const cw_formats *with,
                          symbol_table *symbols, bool *ended) {
    live *self = CW_NEW(symbols->arena, live, 1);
    self->base.next = what->guest->delay_slots ? next_delayed : next_visit;
    self->emulator = from;
    self->launch = what;
    self->arena = symbols->arena;
    self->space = (address_space){.formats = with, .symbols = symbols};
    self->ended = ended;
    self->draft = self->drafts;
    return &self->base;
}
