#include <corewire/json.h>
#include <corewire/view.h>

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* An address that no instruction has. Under it, `places` holds the first line of the block with
 * that description that has not run yet. */
#define UNCLAIMED UINT64_MAX

/* Holds a row's number plus one. */
static void **place_of(cw_rows *rows, const cw_desc *desc, uint64_t pc) {
    cw_row key = {desc, pc};
    return cw_map_put(rows->core->arena, &rows->places, &key, sizeof key);
}

static void *as_place(size_t number) { return (void *)(uintptr_t)(number + 1); }

void cw_rows_init(cw_rows *rows, cw_core *core, size_t stride) {
    const cw_stream *stream = &core->stream;
    size_t count = stream->block ? stream->length : 0;
    *rows = (cw_rows){.core = core, .loop = stream->block ? stream->loop : NULL, .stride = stride};
    rows->list.at = CW_NEW(core->arena, cw_row, count);
    rows->data = cw_alloc(core->arena, count, stride);
    rows->list.count = rows->list.room = rows->data_count = rows->data_room = count;
    for (size_t i = 0; i < count; i++) {
        rows->list.at[i].desc = stream->block[i];
    }
}

void cw_rows_clear(cw_rows *rows) { memset(rows->data, 0, rows->list.count * rows->stride); }

static void find_twins(cw_rows *rows) {
    const cw_stream *stream = &rows->core->stream;
    rows->twins = CW_NEW(rows->core->arena, void *, stream->length);
    for (size_t i = stream->length; i--;) {
        void **first = place_of(rows, stream->block[i], UNCLAIMED);
        rows->twins[i] = *first ? *first : as_place(i);
        *first = as_place(i);
    }
}

/* Lines of a block may share a description. Where records do not say which line they are, the lines
 * are taken to run first in the order written. */
static void *new_place(cw_rows *rows, cw_row row) {
    if (rows->core->stream.block && !rows->twins) {
        find_twins(rows);
    }
    void **unclaimed = rows->core->stream.block ? place_of(rows, row.desc, UNCLAIMED) : NULL;
    if (unclaimed && *unclaimed) {
        void *place = *unclaimed;
        *unclaimed = rows->twins[(uintptr_t)place - 1];
        return place;
    }
    *CW_PUSH(rows->core->arena, rows->list) = row;
    (void)cw_push(rows->core->arena, &rows->data, &rows->data_count, &rows->data_room,
                  rows->stride);
    return as_place(rows->list.count - 1);
}

size_t cw_rows_look_up(cw_rows *rows, const cw_instr *instr) {
    cw_row row = {instr->desc, instr->record ? instr->record->pc : 0};
    void *place = cw_map_get(&rows->places, &row, sizeof row);
    if (!place) {
        place = new_place(rows, row);
        *place_of(rows, row.desc, row.pc) = place;
    }
    return (uintptr_t)place - 1;
}

static uint64_t weight_of(const cw_rows *rows, size_t row) {
    return *(const uint64_t *)cw_row_data(rows, row);
}

static int by_number(const void *left, const void *right) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

static int by_weight(const void *left, const void *right, void *rows) {
    uint64_t a = weight_of(rows, *(const size_t *)left),
             b = weight_of(rows, *(const size_t *)right);
    return a != b ? (a < b) - (a > b) : by_number(left, right);
}

cw_row_list cw_rows_choose(const cw_rows *rows, size_t top) {
    cw_row_list chosen = {.at = CW_NEW(rows->core->arena, size_t, rows->list.count)};
    bool whole = rows->core->stream.block;
    for (size_t row = 0; row < rows->list.count; row++) {
        if (whole || weight_of(rows, row)) {
            chosen.at[chosen.count++] = row;
        }
    }
    if (!whole && top && chosen.count > top) {
        qsort_r(chosen.at, chosen.count, sizeof(size_t), by_weight, (void *)(uintptr_t)rows);
        chosen.count = top;
        qsort(chosen.at, chosen.count, sizeof(size_t), by_number);
    }
    chosen.room = chosen.count;
    return chosen;
}

void cw_put_row(cw_page *page, const cw_rows *rows, size_t row) {
    const cw_row *at = &rows->list.at[row];
    if (at->pc) {
        cw_put(page, cw_address_text(rows->core, at->pc));
        cw_put(page, ": ");
    }
    cw_put(page, cw_desc_text(at->desc));
}

json_t *cw_row_json(const cw_rows *rows, size_t row) {
    const cw_row *at = &rows->list.at[row];
    json_t *json = json_pack("{sIso}", "Instruction", (json_int_t)row, "Text",
                             cw_json_text(cw_desc_text(at->desc)));
    if (at->pc) {
        json_object_set_new(json, "Address", json_sprintf("0x%" PRIx64, at->pc));
    }
    return json;
}
