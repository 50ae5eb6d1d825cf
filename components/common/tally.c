/* How many cycles saw each count of something. */
#include <corewire/json.h>
#include <corewire/view.h>

void cw_tally_widen(cw_tally *tally, const cw_component *self, uint64_t count) {
    cw_histogram_add(&tally->earlier, self->arena, tally->count, 1);
    tally->cycle = cw_now(self);
    tally->count = count;
}

cw_histogram cw_tally_read(const cw_tally *tally, const cw_component *self) {
    cw_histogram whole = {0};
    uint64_t busy = tally->count != 0;
    cw_histogram_add(&whole, self->arena, tally->count, busy);
    for (size_t value = 1; value < tally->earlier.bins.count; value++) {
        cw_histogram_add(&whole, self->arena, value, tally->earlier.bins.at[value]);
        busy += tally->earlier.bins.at[value];
    }
    uint64_t cycles = cw_model_cycles(self->model);
    whole.bins.at[0] = cycles - CW_MIN(busy, cycles);
    return whole;
}

void cw_put_tally(cw_page *page, const cw_tally *tally, const cw_component *self,
                  cw_tally_style style) {
    cw_histogram whole = cw_tally_read(tally, self);
    for (size_t value = 0; value < whole.bins.count; value++) {
        if (whole.bins.at[value]) {
            cw_put_count(page, " ", value);
            cw_put(page, ",");
            cw_put_repeat(page, ' ', style.gap - (style.aligned && value >= 10));
            cw_put_uint(page, whole.bins.at[value]);
            cw_put(page, "  (");
            style.put_percent(
                page, cw_ratio(whole.bins.at[value], cw_model_cycles(self->model)) * 100, 1);
            cw_put(page, "%)\n");
        }
    }
}

json_t *cw_tally_json(const cw_tally *tally, const cw_component *self) {
    cw_histogram whole = cw_tally_read(tally, self);
    json_t *list = json_array();
    for (size_t value = 0; value < whole.bins.count; value++) {
        json_array_append_new(list, json_integer((json_int_t)whole.bins.at[value]));
    }
    return list;
}
