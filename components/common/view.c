#include <corewire/json.h>
#include <corewire/view.h>

#include <string.h>

static const cw_view_hooks *hooks_of(const void *self) {
    return ((const cw_component *)self)->type->hooks;
}

#define RELAY(event)                                                                               \
    static void on_##event(void *self, cw_msg msg) {                                               \
        CW_EACH_INSTR (instr, msg) {                                                               \
            hooks_of(self)->event(self, instr);                                                    \
        }                                                                                          \
    }
RELAY(dispatched)
RELAY(ready)
RELAY(issued)
RELAY(completed)
RELAY(retired)

const cw_port cw_view_ports[CW_VIEW_PORTS] = {
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP, .help = "entered the back end"),
    CW_IN(ready, cw_instr_msg, on_ready, .flags = CW_TAP, .help = "need only a free unit"),
    CW_IN(issued, cw_instr_msg, on_issued, .flags = CW_TAP, .help = "started to execute"),
    CW_IN(completed, cw_instr_msg, on_completed, .flags = CW_TAP, .help = "have their results"),
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_TAP, .help = "left the core"),
};

void cw_view_prepare(void *self) {
    static const cw_view_hooks none;
    const cw_view_hooks *hooks = hooks_of(self) ? hooks_of(self) : &none;
    cw_view_event *const events[CW_VIEW_PORTS] = {hooks->dispatched, hooks->ready, hooks->issued,
                                                  hooks->completed, hooks->retired};
    for (size_t i = 0; i < CW_VIEW_PORTS; i++) {
        if (!events[i]) {
            cw_mute(self, cw_view_ports[i].name);
        }
    }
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

static bool has_output(const cw_type *type, const char *name) {
    for (size_t i = 0; i < type->port_count; i++) {
        if (!type->ports[i].handler && strcmp(type->ports[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

unsigned cw_core_width(const cw_core *core) {
    size_t count;
    cw_component *const *components = cw_model_components(core->model, &count);
    for (size_t i = 0; i < count; i++) {
        const cw_type *type = components[i]->type;
        if (components[i]->core != core || !has_output(type, "slots")) {
            continue;
        }
        for (const cw_param *param = type->params; param < type->params + type->param_count;
             param++) {
            if (param->type == CW_PARAM_UINT && strcmp(param->name, "width") == 0) {
                return CW_MAX(*(const unsigned *)((const char *)components[i] + param->offset), 1);
            }
        }
    }
    return 1;
}

const cw_pool *cw_core_pool(const cw_core *core, cw_cause cause) {
    for (size_t i = 0; i < core->pools.count; i++) {
        if (core->pools.at[i]->cause == cause) {
            return core->pools.at[i];
        }
    }
    return NULL;
}

uint64_t cw_core_iterations(const cw_core *core, uint64_t instructions) {
    const cw_stream *stream = &core->stream;
    uint64_t each = stream->loop ? stream->length : stream->total / CW_MAX(stream->iterations, 1);
    return each ? CW_MAX((instructions + each / 2) / each, 1) : stream->iterations;
}

bool cw_core_in_order(const cw_core *core) { return !cw_core_pool(core, CW_CAUSE_ROB); }

const char *cw_register_name(const cw_core *core, cw_reg reg) {
    return core->isa->registers[reg].name;
}

json_t *cw_json_number(double value) {
    json_int_t whole = (json_int_t)value;
    return (double)whole == value ? json_integer(whole) : json_real(value);
}
