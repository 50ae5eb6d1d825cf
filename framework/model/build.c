/* A model's birth and death: components, then inputs, then the rings, then the wires. */
#include "model.h"

static cw_model *allocate(const cw_design *design, void *context, cw_error *error) {
    cw_arena *arena = cw_arena_new();
    cw_model *model = CW_NEW(arena, cw_model, 1);
    *model = (cw_model){.kernel = cw_kernel_new(arena),
                        .arena = arena,
                        .design = design,
                        .error = error,
                        .context = context};
    model->cores = CW_NEW(arena, cw_core, design->cores.count);
    model->by_part = CW_NEW(arena, cw_component *, design->parts.count);
    for (size_t i = 0; i < design->cores.count; i++) {
        cw_core *core = &model->cores[i];
        *core = (cw_core){.kernel = model->kernel,
                          .config = &design->cores.at[i],
                          .model = model,
                          .arena = arena};
        core->rest = CW_NEW(arena, struct cw_core_rest, 1);
        core->rest->shared = cw_arena_new();
        const cw_unit *units = cw_timing_units(core->config->tables, &core->unit_count);
        core->units = cw_copy(arena, units, core->unit_count * sizeof *units);
        for (size_t j = 0; j < core->unit_count; j++) {
            core->instance_count += units[j].group ? 0 : units[j].count;
        }
    }
    for (size_t i = 0; i < design->wires.count; i++) {
        const cw_wire *wire = &design->wires.at[i];
        if (wire->input->type->hold) {
            model->cores[design->parts.at[wire->to].core].rest->wire_cycles += wire->latency;
        }
    }
    return model;
}

static bool make_components(cw_model *model) {
    for (size_t i = 0; i < model->design->parts.count; i++) {
        const cw_part *part = &model->design->parts.at[i];
        if (!part->type->policy && !(model->by_part[i] = cw_component_new(model, part))) {
            return false;
        }
    }
    return model->state != CW_FAILED;
}

/* Each core after the first that runs the command's input reads it afresh. */
static bool find_input(cw_core *core, cw_input *given, bool *given_is_taken) {
    cw_model *model = core->model;
    cw_request request = given ? given->request : (cw_request){0};
    if (core->config->input) {
        request.path = core->config->input;
        request.program = NULL;
        request.name = NULL;
    } else if (!given || !given->reader.hooks) {
        return cw_refuse(core->rest->driver, NULL,
                         "'%s' has nothing to run; name an input, or set core.input",
                         core->rest->driver->name);
    } else if (!*given_is_taken) {
        *given_is_taken = true;
        core->input = given;
        return true;
    } else if (given->file == stdin) {
        return cw_refuse(core->rest->driver, NULL,
                         "several cores cannot share standard input; give each its core.input");
    }
    core->rest->owns_input = true;
    core->input = cw_input_open(model->design, core->config, &request, model->error);
    return core->input;
}

static bool begin_core(cw_core *core) {
    cw_model *model = core->model;
    if (!cw_core_find_homes(core, model->error)) {
        return false;
    }
    for (size_t i = 0; core->isa && i < model->components.count; i++) {
        cw_component *self = model->components.at[i];
        if (self->core == core && self->type->begin) {
            self->type->begin(self);
        }
    }
    return model->state != CW_FAILED;
}

/* False if an input, or options for one, were given to a model that runs none. */
static bool refuse_unused(cw_model *model, const cw_input *given) {
    const cw_request *asked = &given->request;
    return !(given->reader.hooks || asked->iterations || asked->skip || asked->warmup ||
             asked->max) ||
           cw_fail(model->error, (cw_where){model->design->name, 0},
                   model->drivers ? "this model makes its own work; run it without an input, "
                                    "--iterations, --skip, --warmup or --max"
                                  : "nothing in this core runs instructions; include "
                                    "parts/out-of-order.ini or a shipped core");
}

static bool start_inputs(cw_model *model, cw_input *given, size_t region) {
    bool given_is_taken = false;
    bool wanted = false;
    for (cw_core *core = model->cores; core < model->cores + model->design->cores.count; core++) {
        if (!core->rest->wants_input) {
            if (!begin_core(core)) {
                return false;
            }
            continue;
        }
        wanted = true;
        if (!find_input(core, given, &given_is_taken)) {
            return false;
        }
        const cw_policy *reader = &core->input->reader;
        const cw_input_hooks *hooks = reader->hooks;
        core->isa = core->input->isa;
        model->warmup = core->input->request.warmup;
        if (!begin_core(core) ||
            !hooks->start(reader->state, core, core->config->input ? 0 : region, &core->stream,
                          model->error)) {
            return false;
        }
    }
    return wanted || !given || refuse_unused(model, given);
}

static bool prepare(cw_model *model) {
    for (size_t i = 0; i < model->components.count && model->state != CW_FAILED; i++) {
        cw_component *self = model->components.at[i];
        if (self->type->prepare) {
            self->type->prepare(self);
        }
    }
    for (size_t i = 0; i < model->design->cores.count; i++) {
        cw_core_make_ring(&model->cores[i]);
    }
    return model->state != CW_FAILED;
}

cw_model *cw_model_new(const cw_design *design, cw_input *input, size_t region, void *context,
                       cw_error *error) {
    cw_model *model = allocate(design, context, error);
    if (make_components(model) && start_inputs(model, input, region) && prepare(model) &&
        cw_model_connect(model, true)) {
        return model;
    }
    cw_model_free(model);
    return NULL;
}

bool cw_design_check(const cw_design *design, cw_error *error) {
    cw_model *model = allocate(design, NULL, error);
    bool good = make_components(model);
    for (size_t i = 0; good && i < design->cores.count; i++) {
        good = cw_core_find_homes(&model->cores[i], error);
    }
    good = good && cw_model_connect(model, false);
    cw_model_free(model);
    return good;
}

void cw_model_free(cw_model *model) {
    if (!model) {
        return;
    }
    for (size_t i = model->components.count; i-- > 0;) {
        cw_component *self = model->components.at[i];
        if (self->type->destroy) {
            self->type->destroy(self);
        }
    }
    for (size_t i = 0; i < model->design->cores.count; i++) {
        cw_arena_free(model->cores[i].rest->shared);
        if (model->cores[i].rest->owns_input) {
            cw_input_close(model->cores[i].input);
        }
    }
    cw_arena_free(model->arena);
}
