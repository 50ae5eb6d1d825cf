#include "playback.h"

#include <inttypes.h>

/* A record, but for what changes from one visit to the next. */
typedef struct step {
    const cw_desc *desc;
    uint32_t offset; /* from the path's pc */
    uint8_t sizes[ACCESS_PLACES];
} step;

/* A path, decoded for one core. */
typedef struct plan {
    uint64_t untaken; /* where control goes if the branch is not taken; 1 if it always is */
    uint32_t branch;  /* its place among the steps; the last place if there is none */
    uint16_t blind;   /* loads and stores for which QEMU reported no access */
    bool branches;
    step steps[]; /* and then a uint16_t for each access: where its address lies in the records */
} plan;

_Static_assert(BLOCK_LIMIT * sizeof(cw_record) <= UINT16_MAX + 1, "an offset must fit");

static uint16_t *offsets_of(plan *made, const code_path *of) {
    return (uint16_t *)(made->steps + of->length);
}

typedef struct playback {
    selection part;
    const guest *guest;
    cw_decoder *decoder;
    cw_core *core;
    cw_map descs; /* by encoding */
    cw_register_stack stack;
    bool started;
    uint64_t played;
    playback_tally *tally;
    /* The rest of a visit that the reader had no room for. */
    size_t spare_at, spare_end;
    cw_record spare[BLOCK_LIMIT];
} playback;

static const cw_desc *describe(playback *self, const wire_instr *instr, cw_error *error) {
    void **known = cw_map_put(self->core->arena, &self->descs, instr->bytes, instr->size);
    if (!*known) {
        cw_desc *desc = cw_decode(self->decoder, self->core, instr->bytes, instr->size, error);
        if (desc && !desc->where.file) {
            desc->where.file = self->core->input->name;
        }
        *known = desc && cw_desc_finish(self->core, desc, error) ? desc : NULL;
    }
    return *known;
}

/* QEMU ends a block at a branch, or after its delay slot. */
static void find_branch(plan *made, const code_path *of) {
    uint32_t last = of->length - 1;
    bool before_slot = last && made->steps[last - 1].desc->flags & CW_DELAY_SLOT;
    made->branch = last - before_slot;
    const step *branch = &made->steps[made->branch];
    made->branches = branch->desc->branch != CW_NOT_BRANCH;
    bool owes_slot = !before_slot && branch->desc->flags & CW_DELAY_SLOT;
    made->untaken = branch->desc->branch == CW_CONDITIONAL ? of->end + (owes_slot ? 4 : 0) : 1;
}

static void count_blind(playback *self, plan *made, const code_path *of) {
    for (size_t i = 0; i < of->length; i++) {
        const step *each = &made->steps[i];
        const cw_desc *desc = each->desc;
        bool accesses = (desc->flags & (CW_LOAD | CW_STORE) && !desc->fence) ||
                        path_traits(self->guest, of, i) & TRAIT_CLEARS;
        if (accesses && !each->sizes[0] && !each->sizes[FIRST_STORE]) {
            made->blind++;
            snprintf(self->tally->example, sizeof self->tally->example, "%s", desc->mnemonic);
        }
    }
}

static plan *make_plan(playback *self, const code_path *of, cw_error *error) {
    plan *made =
        cw_alloc(self->core->arena, 1,
                 sizeof *made + of->length * sizeof(step) + of->access_count * sizeof(uint16_t));
    for (uint32_t i = 0, offset = 0; i < of->length; offset += of->instrs[i++].size) {
        made->steps[i] = (step){describe(self, &of->instrs[i], error), offset};
        if (!made->steps[i].desc) {
            return NULL;
        }
    }
    for (size_t i = 0; i < of->access_count; i++) {
        path_access access = of->accesses[i];
        size_t field =
            access.place < FIRST_STORE ? offsetof(cw_record, load) : offsetof(cw_record, store);
        made->steps[access.instr].sizes[access.place] = access.size;
        offsets_of(made, of)[i] = (uint16_t)(access.instr * sizeof(cw_record) + field +
                                             access.place % 2U * sizeof(uint64_t));
    }
    find_branch(made, of);
    count_blind(self, made, of);
    return made;
}

__attribute__((always_inline)) static inline void expand(playback *self, const visit *seen,
                                                         cw_record *records) {
    const code_path *of = seen->path;
    const plan *with = of->plan;
    const uint16_t *offsets = offsets_of(of->plan, of);
    const uint64_t *addresses = seen->addresses;
    uint64_t pc = of->pc;
    size_t access_count = of->access_count;
    cw_record *record = records;
    for (const step *next = with->steps; next != (const step *)offsets; next++, record++) {
        *record = (cw_record){.desc = next->desc, .pc = pc + next->offset};
        memcpy(record->load_size, next->sizes, sizeof record->load_size);
        memcpy(record->store_size, next->sizes + FIRST_STORE, sizeof record->store_size);
    }
    for (size_t i = 0; i < access_count; i++) {
        memcpy((char *)records + offsets[i], &addresses[i], sizeof *addresses);
    }
    bool taken = with->branches & (seen->next != with->untaken);
    records[with->branch].taken = taken;
    records[with->branch].target = seen->next & -(uint64_t)taken;
    self->tally->blind += with->blind;
}

static size_t take_spare(playback *self, cw_record *records, size_t room) {
    size_t count = CW_MIN(room, self->spare_end - self->spare_at);
    memcpy(records, self->spare + self->spare_at, count * sizeof *records);
    self->spare_at += count;
    return count;
}

static inline bool is_planned(playback *self, code_path *of, cw_error *error) {
    return CW_LIKELY(of->plan) || (of->plan = make_plan(self, of, error));
}

static void expand_to_spare(playback *self, const visit *seen, size_t from) {
    self->spare_at = from;
    self->spare_end = seen->path->length;
    expand(self, seen, self->spare);
}

static size_t read_records(void *state, cw_record *records, size_t room, cw_error *error) {
    playback *self = state;
    visit_source *source = self->part.source;
    visit seen;
    if (!self->started) {
        if (!selection_seek(&self->part, &seen, self->core->input->name, error) ||
            !is_planned(self, seen.path, error)) {
            return 0;
        }
        expand_to_spare(self, &seen, self->part.skip);
        self->started = true;
    }
    room = CW_MIN(room, self->part.limit - self->played);
    size_t count = take_spare(self, records, room);
    while (count < room && source->next(source, &seen, error) &&
           is_planned(self, seen.path, error)) {
        size_t length = seen.path->length;
        if (CW_LIKELY(length <= room - count)) {
            expand(self, &seen, records + count);
            count += length;
        } else {
            expand_to_spare(self, &seen, 0);
            count += take_spare(self, records + count, room - count);
        }
    }
    cw_decoder_follow(self->decoder, self->core, &self->stack, records, count);
    self->played += count;
    self->tally->instructions += count;
    return error->status ? 0 : count;
}

void playback_start(selection part, const guest *of, cw_decoder *decoder, cw_core *core,
                    cw_stream *stream, playback_tally *tally) {
    playback *self = CW_NEW(core->arena, playback, 1);
    self->part = part;
    self->guest = of;
    self->decoder = decoder;
    self->core = core;
    self->tally = tally;
    stream->read = read_records;
    stream->self = self;
}

void playback_warn(const playback_tally *tally, const char *name, FILE *out) {
    if (tally->blind > 1000 && tally->blind > tally->instructions / 100) {
        fprintf(out,
                "%s: warning: QEMU gave no address for %" PRIu64 " loads and stores, such as '%s'; "
                "they are timed as hits\n",
                name, tally->blind, tally->example);
    }
}
