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
    step steps[];
} plan;

typedef struct playback {
    selection part;
    const guest *guest;
    cw_decoder *decoder;
    cw_core *core;
    cw_map descs; /* by encoding */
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
    plan *made = cw_alloc(self->core->arena, 1, sizeof *made + of->length * sizeof(step));
    for (uint32_t i = 0, offset = 0; i < of->length; offset += of->instrs[i++].size) {
        made->steps[i] = (step){describe(self, &of->instrs[i], error), offset};
        if (!made->steps[i].desc) {
            return NULL;
        }
    }
    for (const path_access *access = of->accesses; access != of->accesses + of->access_count;
         access++) {
        made->steps[access->instr].sizes[access->place] = access->size;
    }
    find_branch(made, of);
    count_blind(self, made, of);
    return made;
}

static inline bool expand(playback *self, const visit *seen, cw_record *records, cw_error *error) {
    code_path *of = seen->path;
    if (CW_UNLIKELY(!of->plan) && !(of->plan = make_plan(self, of, error))) {
        return false;
    }
    const plan *with = of->plan;
    uint64_t pc = of->pc;
    for (size_t i = 0, length = of->length; i < length; i++) {
        step next = with->steps[i];
        records[i] = (cw_record){.desc = next.desc,
                                 .pc = pc + next.offset,
                                 .load_size = {next.sizes[0], next.sizes[1]},
                                 .store_size = {next.sizes[2], next.sizes[3]}};
    }
    for (size_t i = 0, count = of->access_count; i < count; i++) {
        path_access access = of->accesses[i];
        cw_record *record = &records[access.instr];
        (access.place < FIRST_STORE ? record->load : record->store)[access.place % 2] =
            seen->addresses[i];
    }
    bool taken = with->branches & (seen->next != with->untaken);
    records[with->branch].taken = taken;
    records[with->branch].target = seen->next & -(uint64_t)taken;
    self->tally->blind += with->blind;
    return true;
}

static size_t take_spare(playback *self, cw_record *records, size_t room) {
    size_t count = CW_MIN(room, self->spare_end - self->spare_at);
    memcpy(records, self->spare + self->spare_at, count * sizeof *records);
    self->spare_at += count;
    return count;
}

static bool expand_to_spare(playback *self, const visit *seen, size_t from, cw_error *error) {
    self->spare_at = from;
    self->spare_end = seen->path->length;
    return expand(self, seen, self->spare, error);
}

static size_t read_records(void *state, cw_record *records, size_t room, cw_error *error) {
    playback *self = state;
    visit_source *source = self->part.source;
    visit seen;
    if (!self->started && (!selection_seek(&self->part, &seen, self->core->input->name, error) ||
                           !expand_to_spare(self, &seen, self->part.skip, error))) {
        return 0;
    }
    self->started = true;
    room = CW_MIN(room, self->part.limit - self->played);
    size_t count = take_spare(self, records, room);
    while (count < room && source->next(source, &seen, error)) {
        if (CW_LIKELY(seen.path->length <= room - count)) {
            if (!expand(self, &seen, records + count, error)) {
                return 0;
            }
            count += seen.path->length;
        } else if (expand_to_spare(self, &seen, 0, error)) {
            count += take_spare(self, records + count, room - count);
        } else {
            return 0;
        }
    }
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
