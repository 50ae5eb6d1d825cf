/* The pipeline view's JSON. A row is kept as text: as values, it would take a kilobyte. */
#include "pipeline.h"

#include <corewire/view.h>

#include <string.h>

/* Lines of a long block share descriptions, and a description names the first of them. */
static unsigned line_of(const cw_core *core, const cw_instr *instr) {
    const cw_stream *stream = &core->stream;
    const cw_record *record = instr->record;
    if (!stream->lines || !record) {
        return instr->desc->where.line;
    }
    return stream->loop    ? stream->lines[record - stream->loop]
           : record->place ? stream->lines[record->place - 1]
                           : 0;
}

static json_t *code_json(const cw_core *core, const cw_instr *instr, uint64_t pc) {
    unsigned line = line_of(core, instr);
    const char *place = line ? cw_format(core->arena, "line %u", line) : cw_address_text(core, pc);
    return json_pack("[oo]", cw_json_text(cw_trim(cw_desc_words(instr->desc, core->arena))),
                     cw_json_text(place));
}

/* Keys are numbered as they come, so a new one has the size of its list. */
static uint64_t number_of(cw_arena *arena, cw_map *numbers, uint64_t high, uint64_t low) {
    const uint64_t key[] = {high, low};
    void **number = cw_map_put(arena, numbers, key, sizeof key);
    *number = *number ? *number : (void *)numbers->count;
    return (uintptr_t)*number - 1;
}

uint64_t rows_code(pipeline *self, const cw_instr *instr) {
    const cw_core *core = self->waits.base.core;
    uint64_t pc = instr->record ? instr->record->pc : 0;
    uint64_t which = (uint64_t)line_of(core, instr) << 32 | instr->desc->id;
    uint64_t number = number_of(core->arena, &self->kept.code_numbers, which, pc);
    if (number == json_array_size(self->kept.code)) {
        json_array_append_new(self->kept.code, code_json(core, instr, pc));
    }
    return number;
}

uint64_t rows_reason(pipeline *self, const cw_wait *waited) {
    const cw_core *core = self->waits.base.core;
    uint64_t number =
        number_of(core->arena, &self->kept.reason_numbers, waited->cause, waited->detail);
    if (number == json_array_size(self->kept.reasons)) {
        json_array_append_new(self->kept.reasons,
                              cw_json_text(cw_wait_text(core, waited, core->arena)));
    }
    return number;
}

static char *put_item(char *to, uint64_t number, bool present, const char *otherwise) {
    to = present ? cw_print_uint(to, number) : stpcpy(to, otherwise);
    *to = ',';
    return to + 1;
}

static char *close_list(char *to, const char *closing) {
    return stpcpy(to - (to[-1] == ','), closing);
}

static json_t *row_text(const life *it, char *text) {
    char *to = put_item(stpcpy(text, "["), it->seq, true, "");
    to = put_item(to, it->code, true, "");
    for (step i = 0; i < STEPS; i++) {
        to = put_item(to, it->at[i], it->at[i] != CW_NEVER, "null");
    }
    to = stpcpy(to, it->flushed ? "1,[" : "0,[");
    for (size_t i = 0; i < it->producers.count; i++) {
        to = put_item(to, it->producers.at[i], true, "");
    }
    to = close_list(to, "],[");
    for (const wait *at = it->waits; at < it->waits + it->wait_count; at++) {
        to = put_item(to, at->reason, true, "");
        to = put_item(to, at->cycles, true, "");
        to = put_item(to, (uint64_t)at->culprit, at->culprit != NOBODY, "-1");
    }
    return json_stringn_nocheck(text, (size_t)(close_list(to, "]]") - text));
}

void rows_keep(pipeline *self, const life *it) {
    if (!it->tag || self->rows == ROWS_NONE) {
        return;
    }
    while (json_array_size(self->kept.rows) <= it->number) {
        json_array_append_new(self->kept.rows, json_null());
    }
    size_t room = (CW_UINT_DIGITS + 1) * (STEPS + 4 + 3 * CW_MAX_WAITS + it->producers.room);
    if (room > self->kept.draft_room) {
        self->kept.draft = CW_NEW(self->waits.base.arena, char, self->kept.draft_room = room);
    }
    json_array_set_new(self->kept.rows, it->number, row_text(it, self->kept.draft));
}

static json_t *units_json(const pipeline *self) {
    const cw_core *core = self->waits.base.core;
    json_t *units = json_array();
    for (const cw_unit *unit = core->units; unit < core->units + core->unit_count; unit++) {
        uint64_t busy = 0;
        CW_EACH_BIT (instance, unit->instances) {
            busy += self->busy[instance];
        }
        if (!unit->group) {
            json_array_append_new(units,
                                  json_pack("{so si so}", "name", cw_json_text(unit->name), "count",
                                            unit->count, "busy", cw_json_count(busy)));
        }
    }
    return units;
}

static json_t *pools_json(const pipeline *self) {
    json_t *pools = json_array();
    for (size_t i = 0; i < self->waits.base.core->pools.count; i++) {
        const cw_pool *pool = self->waits.base.core->pools.at[i];
        double average =
            (double)pool->entry_cycles / (double)cw_model_cycles(self->waits.base.model);
        json_array_append_new(
            pools, json_pack("{so so si so so}", "owner", cw_json_text(pool->owner->name), "name",
                             cw_json_text(pool->name), "size", pool->size, "average",
                             cw_json_real(average), "stalled", cw_json_count(self->stalled[i])));
    }
    return pools;
}

json_t *rows_json(void *state) {
    pipeline *self = state;
    for (size_t i = 0; i < self->waits.base.core->ring_size; i++) {
        rows_keep(self, &self->lives[i]);
    }
    json_t *rows = json_copy(self->kept.rows);
    for (size_t i = 0; self->rows == ROWS_ARRAYS && i < json_array_size(rows); i++) {
        json_array_set_new(rows, i,
                           json_loads(json_string_value(json_array_get(rows, i)), 0, NULL));
    }
    return json_pack("{so so so so so}", "units", units_json(self), "pools", pools_json(self),
                     "code", json_copy(self->kept.code), "reasons", json_copy(self->kept.reasons),
                     "instructions", rows);
}
