#include "cli/mca/schema.h"

#include <corewire/view.h>

#include <string.h>

/* llvm-mca's key for each view, or NULL for those that it leaves out. Any other keeps its name. */
static const struct {
    const char *type, *key;
} view_keys[] = {
    {"summary", "SummaryView"},
    {"bottleneck", "BottleneckAnalysis"},
    {"instruction_info", "InstructionInfoView"},
    {"dispatch_stats", "DispatchStatistics"},
    {"resource_pressure", "ResourcePressureView"},
    {"timeline", "TimelineView"},
    {"scheduler_stats", NULL},
    {"retire_stats", NULL},
    {"register_stats", NULL},
};

static json_t *parameters(const mca_flags *flags, const cw_machine *machine) {
    const struct {
        const char *key;
        unsigned value;
    } sizes[] = {{"-decoder-throughput", flags->decoder_throughput},
                 {"-micro-op-queue-size", flags->micro_op_queue},
                 {"-dispatch", flags->dispatch},
                 {"-register-file-size", flags->registers},
                 {"-lqueue", flags->load_queue},
                 {"-squeue", flags->store_queue}};
    const char *triple = flags->triple && !flags->march ? flags->triple : machine->triple;
    triple = triple ? triple : "";
    json_t *result =
        json_pack("{sososo}", "-mcpu", cw_json_text(machine->cpu), "-mtriple", cw_json_text(triple),
                  "-march", json_stringn(triple, strcspn(triple, "-")));
    for (size_t i = 0; machine->out_of_order && i < CW_COUNT(sizes); i++) {
        if (sizes[i].value) {
            json_object_set_new(result, sizes[i].key, cw_json_count(sizes[i].value));
        }
    }
    if (machine->out_of_order && !flags->noalias.on) {
        json_object_set_new(result, "-noalias", json_false());
    }
    return result;
}

/* llvm-mca follows the name with an instance's number as a character, not as digits. */
static json_t *instance_names(const cw_core *core) {
    json_t *names = json_array();
    for (size_t i = 0; i < core->unit_count && !core->units[i].group; i++) {
        const cw_unit *unit = &core->units[i];
        for (unsigned instance = 0; instance < unit->count; instance++) {
            const char *name = cw_format(core->arena, "%s.%c", unit->name, (int)instance);
            json_array_append_new(
                names, json_stringn(name, strlen(unit->name) + (unit->count > 1 ? 2 : 0)));
        }
    }
    return names;
}

static const char *key_of(const cw_component *view) {
    for (size_t i = 0; i < CW_COUNT(view_keys); i++) {
        if (strcmp(view_keys[i].type, view->type->name) == 0) {
            return view_keys[i].key;
        }
    }
    return view->name;
}

static json_t *region_json(cw_model *model) {
    size_t count;
    const cw_core *core = cw_model_cores(model, &count);
    json_t *texts = json_array();
    for (size_t i = 0; core->stream.block && i < core->stream.length; i++) {
        json_array_append_new(texts, cw_json_text(cw_desc_text(core->stream.block[i])));
    }
    json_t *region = json_pack("{soso}", "Instructions", texts, "Name",
                               cw_json_text(core->stream.region ? core->stream.region : ""));
    cw_model_settle(model);
    cw_component *const *components = cw_model_components(model, &count);
    for (size_t i = 0; i < count; i++) {
        if (components[i]->type->json && key_of(components[i])) {
            cw_json_set(region, key_of(components[i]), components[i]->type->json(components[i]));
        }
    }
    json_object_del(json_object_get(region, "DispatchStatistics"), "CyclesDispatching");
    return region;
}

typedef struct nest {
    FILE *out;
    const char *line_end; /* with the next line's indentation */
} nest;

static int write_nested(const char *bytes, size_t size, void *state) {
    const nest *within = state;
    for (const char *end = bytes + size; bytes < end; bytes++) {
        if (*bytes == '\n') {
            fputs_unlocked(within->line_end, within->out);
        } else {
            putc_unlocked(*bytes, within->out);
        }
    }
    return 0;
}

/* Takes `value`. */
static void write_value(const char *before, json_t *value, nest within) {
    fputs(before, within.out);
    json_dump_callback(value, write_nested, &within,
                       JSON_INDENT(2) | JSON_SORT_KEYS | JSON_REAL_PRECISION(17));
    json_decref(value);
}

void mca_json_write_region(cw_model *model, size_t region, FILE *out) {
    write_value(region ? ",\n    " : "{\n  \"CodeRegions\": [\n    ", region_json(model),
                (nest){out, "\n    "});
}

void mca_json_write_end(const mca_flags *flags, const cw_machine *machine, cw_model *last,
                        bool partial, FILE *out) {
    size_t count;
    json_t *target = json_pack("{soso}", "CPUName", cw_json_text(machine->cpu), "Resources",
                               instance_names(cw_model_cores(last, &count)));
    nest within = {out, "\n  "};
    write_value("\n  ],\n  \"SimulationParameters\": ", parameters(flags, machine), within);
    write_value(",\n  \"TargetInfo\": ", target, within);
    fputs(partial ? ",\n  \"partial\": true\n}\n" : "\n}\n", out);
}
