#include "cli/inspect/inspect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *inspect_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

const char *inspect_kind(const cw_type *type) { return type->kind ? type->kind : "component"; }

bool inspect_load_plugins(cli_context *cli, cw_words plugins) {
    for (size_t i = 0; i < plugins.count; i++) {
        if (!cw_registry_load(cli->registry, plugins.at[i], (cw_where){"--plugin", 0},
                              &cli->error)) {
            return false;
        }
    }
    return true;
}

static int by_kind(const void *left, const void *right) {
    const cw_type *a = *(const cw_type *const *)left;
    const cw_type *b = *(const cw_type *const *)right;
    int order = strcmp(inspect_kind(a), inspect_kind(b));
    return order ? order : strcmp(a->name, b->name);
}

const cw_type **inspect_sorted_types(cli_context *cli, size_t *count) {
    const cw_type *const *known = cw_registry_types(cli->registry, count);
    const cw_type **types = cw_copy(cli->arena, known, *count * sizeof *types);
    qsort(types, *count, sizeof *types, by_kind);
    return types;
}

const cw_type *inspect_usual_type(cli_context *cli, const char *section) {
    const char *path = cw_registry_path(cli->registry, cli->arena, "configs/cores/big.ini");
    cw_design *design = cw_design_load(cli->registry, path, NULL, &cli->error);
    const cw_type *type = NULL;
    for (size_t i = 0; design && i < design->parts.count; i++) {
        type = strcasecmp(section, design->parts.at[i].name) == 0 ? design->parts.at[i].type : type;
    }
    cw_design_free(design);
    return type;
}

static const char *allowed_values(const cw_param *param, cw_arena *arena) {
    switch (param->type) {
    case CW_PARAM_UINT:
        return cw_format(arena, "%" PRIu64 " to %" PRIu64, param->min,
                         param->max ? param->max : CW_UINT_LIMIT);
    case CW_PARAM_SIZE:
        return param->max
                   ? cw_format(arena, "size, %" PRIu64 " to %" PRIu64, param->min, param->max)
                   : "size";
    case CW_PARAM_BOOL:
        return "yes|no";
    case CW_PARAM_REAL:
        return param->max
                   ? cw_format(arena, "number, %" PRIu64 " to %" PRIu64, param->min, param->max)
                   : "number";
    case CW_PARAM_PATH:
        return "path";
    case CW_PARAM_WORDS:
        return "list";
    case CW_PARAM_CHOICE:
        return param->choices;
    case CW_PARAM_POLICY:
        return cw_format(arena, "any %s", param->kind);
    default:
        return "text";
    }
}

static const char *default_value(const cw_type *type, const cw_param *param, cw_arena *arena) {
    void *state = cw_alloc(arena, 1, type->size);
    cw_error ignored;
    return !param->required && cw_params_read(param, 1, state, NULL, false, arena, &ignored)
               ? cw_param_show(param, state, arena)
               : NULL;
}

static json_t *port_json(const cw_port *port) {
    static const struct {
        unsigned flags;
        const char *name;
    } names[] = {{CW_TAP, "tap"},
                 {CW_OPTIONAL, "optional"},
                 {CW_LATCHED, "latched"},
                 {CW_MANY, "many"},
                 {CW_AT_ONCE, "at once"}};
    json_t *flags = json_array();
    unsigned rest = port->flags;
    for (size_t i = 0; i < CW_COUNT(names); i++) {
        if ((rest & names[i].flags) == names[i].flags) {
            json_array_append_new(flags, json_string(names[i].name));
            rest &= ~names[i].flags;
        }
    }
    return json_pack("{so ss so so so}", "name", cw_json_text(port->name), "direction",
                     port->handler ? "in" : "out", "message", cw_json_text(port->type->name),
                     "flags", flags, "help", cw_json_text(port->help));
}

json_t *inspect_type(const cw_type *type, cw_arena *arena) {
    static const char *const counter_types[] = {"count", "fixed", "real", "histogram"};
    json_t *params = json_array();
    json_t *ports = json_array();
    json_t *counters = json_array();
    for (size_t i = 0; i < type->param_count; i++) {
        const cw_param *param = &type->params[i];
        json_array_append_new(
            params, json_pack("{so so sb so so}", "name", cw_json_text(param->name), "default",
                              cw_json_text(default_value(type, param, arena)), "required",
                              param->required, "values", cw_json_text(allowed_values(param, arena)),
                              "help", cw_json_text(param->help)));
    }
    for (size_t i = 0; i < type->port_count; i++) {
        json_array_append_new(ports, port_json(&type->ports[i]));
    }
    for (size_t i = 0; i < type->counter_count; i++) {
        const cw_counter *counter = &type->counters[i];
        json_array_append_new(counters, json_pack("{so ss so}", "name", cw_json_text(counter->name),
                                                  "type", counter_types[counter->type], "help",
                                                  cw_json_text(counter->help)));
    }
    return json_pack("{so so so so so so}", "name", cw_json_text(type->name), "kind",
                     cw_json_text(inspect_kind(type)), "help", cw_json_text(type->help),
                     "parameters", params, "ports", ports, "counters", counters);
}

static json_t *part_json(const cw_design *design, const cw_part *part, cw_arena *arena) {
    json_t *params = json_object();
    for (size_t i = 0; i < part->type->param_count; i++) {
        const cw_param *param = &part->type->params[i];
        cw_json_set(params, param->name, cw_json_text(cw_param_show(param, part->state, arena)));
    }
    return json_pack("{so so so so so}", "name", cw_json_text(part->name), "type",
                     cw_json_text(part->type->name), "kind", cw_json_text(inspect_kind(part->type)),
                     "core", cw_json_text(design->cores.at[part->core].name), "parameters", params);
}

static json_t *wire_json(const cw_design *design, const cw_wire *wire) {
    return json_pack("{so so so so so si}", "from", cw_json_text(design->parts.at[wire->from].name),
                     "output", cw_json_text(wire->output->name), "to",
                     cw_json_text(design->parts.at[wire->to].name), "input",
                     cw_json_text(wire->input->name), "message",
                     cw_json_text(wire->output->type->name), "latency", (int)wire->latency);
}

json_t *inspect_design(const cw_design *design, cw_arena *arena) {
    json_t *files = json_array();
    json_t *parts = json_array();
    json_t *wires = json_array();
    for (size_t i = 0; i < design->files.count; i++) {
        json_array_append_new(files, cw_json_text(design->files.at[i]));
    }
    for (size_t i = 0; i < design->parts.count; i++) {
        json_array_append_new(parts, part_json(design, &design->parts.at[i], arena));
    }
    for (size_t i = 0; i < design->wires.count; i++) {
        json_array_append_new(wires, wire_json(design, &design->wires.at[i]));
    }
    return json_pack("{so so so so}", "name", cw_json_text(design->name), "files", files,
                     "components", parts, "wires", wires);
}
