/* Making components and policies from a design's parts, and the services that they call. */
#include "model.h"

#include <string.h>
#include <strings.h>

enum { DEEPEST_POLICY = 8 };

/* What a new component inherits. Outside a model, `like` has only an arena and an error. */
typedef struct maker {
    const cw_design *design;
    size_t core;
    cw_component like;
    unsigned depth;
} maker;

static cw_component *make(const maker *from, const cw_part *part, const char *name);

static bool make_policy(const maker *from, const char *name, const char *kind, cw_where where,
                        cw_policy *policy) {
    cw_part part;
    if (from->depth >= DEEPEST_POLICY) {
        return cw_fail(from->like.error, where,
                       "policies are nested more than %d deep; does '%s' "
                       "name itself?",
                       DEEPEST_POLICY, policy->name);
    }
    if (!cw_design_policy(from->design, from->core, kind, policy->name, where, from->like.arena,
                          &part, from->like.error)) {
        return false;
    }
    maker inner = *from;
    inner.depth++;
    policy->hooks = part.type->hooks;
    policy->state = make(&inner, &part, name);
    return policy->state;
}

static bool make_hosted(const maker *from, cw_component *host, const char *key, const char *kind,
                        cw_policy *policy) {
    if (!policy->name || strcasecmp(policy->name, "none") == 0) {
        *policy = (cw_policy){0};
        return true;
    }
    return make_policy(from, cw_format(host->arena, "%s.%s", host->name, key), kind,
                       cw_key_where(host, key), policy);
}

static void enlist(cw_model *model, cw_component *self) {
    const cw_type *type = self->type;
    struct cw_core_rest *core = self->core->rest;
    self->index = (unsigned)model->components.count;
    *CW_PUSH(model->arena, model->components) = self;
    if (type->amend) {
        *CW_PUSH(model->arena, core->amenders) = self;
    }
    if (type->learn) {
        self->note = -(ptrdiff_t)((core->learners.count + 1) * sizeof(void *));
        *CW_PUSH(model->arena, core->learners) = self;
    }
    if (type->sample) {
        *CW_PUSH(model->arena, model->samplers) = self;
    }
}

static bool init(cw_component *self) {
    const cw_type *type = self->type;
    bool failed_before = self->model && self->model->state == CW_FAILED;
    if (!failed_before) {
        self->error->text[0] = 0;
    }
    if (!type->init || type->init(self)) {
        return true;
    }
    return !self->error->text[0] &&
           cw_refuse(self, NULL,
                     "the init hook of '%s' failed without a reason; return cw_refuse(...) from it",
                     type->name);
}

static cw_component *make(const maker *from, const cw_part *part, const char *name) {
    const cw_type *type = part->type;
    cw_component *self = cw_copy(from->like.arena, part->state, type->size);
    *self = from->like;
    self->type = type;
    self->name = name;
    self->section = part->section;
    bool good = true;
    for (size_t i = 0; good && i < type->param_count; i++) {
        const cw_param *param = &type->params[i];
        if (param->type == CW_PARAM_POLICY) {
            good = make_hosted(from, self, param->name, param->kind,
                               (cw_policy *)((char *)self + param->offset));
        }
    }
    good = good && init(self);
    if (self->model) {
        enlist(self->model, self);
    } else if (!good && type->destroy) {
        type->destroy(self);
    }
    return good ? self : NULL;
}

static maker maker_in(cw_model *model, size_t core) {
    return (maker){model->design,
                   core,
                   {.kernel = model->kernel,
                    .core = &model->cores[core],
                    .arena = model->arena,
                    .model = model,
                    .error = model->error}};
}

cw_component *cw_component_new(cw_model *model, const cw_part *part) {
    maker from = maker_in(model, part->core);
    return make(&from, part, part->name);
}

bool cw_policy_make(cw_component *host, const char *key, const char *kind, const char *name,
                    cw_policy *policy) {
    maker from = maker_in(host->model, (size_t)(host->core - host->model->cores));
    policy->name = name;
    return make_hosted(&from, host, key, kind, policy) || cw_abandon(host);
}

bool cw_design_make_policy(const cw_design *design, size_t core, const char *kind, const char *name,
                           cw_where where, cw_arena *arena, cw_policy *policy, cw_error *error) {
    maker from = {design, core, {.arena = arena, .error = error}};
    policy->name = name;
    return make_policy(&from, name, kind, where, policy);
}

void cw_timer_init(cw_timer *timer, cw_component *self, cw_phase phase, void (*fire)(void *self)) {
    *timer = (cw_timer){CW_NEVER, fire, self, self->kernel, phase};
    cw_kernel_add_timer(self->kernel, timer);
}

void cw_mute(cw_component *self, const char *input) {
    for (size_t i = 0; i < CW_MIN(self->type->port_count, 64); i++) {
        const cw_port *port = &self->type->ports[i];
        if (port->handler && strcmp(port->name, input) == 0) {
            self->muted |= CW_BIT(i);
        }
    }
}

size_t cw_wire_to(const cw_out *out, const cw_component *peer) {
    for (size_t i = 0; i < cw_wires(out); i++) {
        if (out->peers[i] == peer) {
            return i;
        }
    }
    return SIZE_MAX;
}

cw_where cw_key_where(const cw_component *self, const char *key) {
    if (!self->section) {
        return (cw_where){self->name, 0};
    }
    const cw_key *given = key ? cw_section_key(self->section, key) : NULL;
    return given ? given->where : self->section->where;
}

bool cw_abandon(cw_component *self) {
    if (self->model) {
        cw_model_fail(self->model);
    }
    return false;
}

bool cw_refuse(cw_component *self, const char *key, const char *format, ...) {
    if (self->model && self->model->state == CW_FAILED) {
        return false; /* the first cause is the one worth reporting */
    }
    va_list arguments;
    va_start(arguments, format);
    cw_vfail(self->error, cw_key_where(self, key), format, arguments);
    va_end(arguments);
    return cw_abandon(self);
}
