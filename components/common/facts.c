/* What reports say of a core and of its instructions. */
#include <corewire/json.h>
#include <corewire/view.h>

#include <inttypes.h>
#include <string.h>

static bool has_output(const cw_type *type, const char *name) {
    for (size_t i = 0; i < type->port_count; i++) {
        if (!type->ports[i].handler && strcmp(type->ports[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

bool cw_core_has_pipeline(const cw_core *core) {
    size_t count;
    cw_component *const *components = cw_model_components(core->model, &count);
    for (size_t i = 0; i < count; i++) {
        if (components[i]->core == core && has_output(components[i]->type, "dispatched")) {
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

const char *cw_desc_text(const cw_desc *desc) {
    return desc->text ? desc->text : desc->opcode ? desc->opcode : desc->kind ? desc->kind : "?";
}

char *cw_desc_words(const cw_desc *desc, cw_arena *arena) {
    char *text = cw_strdup(arena, cw_desc_text(desc));
    for (char *tab = text; (tab = strchr(tab, '\t'));) {
        *tab = ' ';
    }
    return text;
}

const char *cw_symbol_text(const cw_core *core, uint64_t pc) {
    uint64_t offset = 0;
    const char *name = core->input ? cw_input_symbol(core->input, pc, &offset) : NULL;
    return name ? cw_format(core->arena, "%s+0x%" PRIx64, name, offset) : NULL;
}

const char *cw_address_text(const cw_core *core, uint64_t pc) {
    const char *symbol = cw_symbol_text(core, pc);
    return symbol ? symbol : cw_format(core->arena, "0x%" PRIx64, pc);
}

json_t *cw_json_number(double value) {
    json_int_t whole = (json_int_t)value;
    return (double)whole == value ? json_integer(whole) : json_real(value);
}
