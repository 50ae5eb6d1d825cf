/* Running a model: the main loop, the warm-up, the watchdog and the end. */
#include "model.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { CHECK_INTERVAL = 1024, DEFAULT_WATCHDOG = 1000000 };

static cw_cycle end_of(const cw_model *model) { return CW_MAX(model->end, model->kernel->now); }

void cw_model_settle(cw_model *model) {
    model->end = end_of(model);
    for (size_t i = 0; i < model->design->cores.count; i++) {
        const cw_core *core = &model->cores[i];
        for (size_t j = 0; j < core->pools.count; j++) {
            cw_pool *pool = core->pools.at[j];
            pool->entry_cycles = pool->balance + pool->used * model->end;
        }
    }
    /* Views go last, as they hear what the stages settle. */
    for (int views = 0; views < 2; views++) {
        for (size_t i = 0; i < model->components.count; i++) {
            cw_component *self = model->components.at[i];
            const cw_type *type = self->type;
            if (type->settle && (type->report || type->json) == views) {
                type->settle(self, model->end);
            }
        }
    }
}

static void clear_counters(cw_component *self) {
    for (size_t i = 0; i < self->type->counter_count; i++) {
        const cw_counter *counter = &self->type->counters[i];
        void *field = (char *)self + counter->offset;
        if (counter->type == CW_COUNTER_HISTOGRAM) {
            ((cw_histogram *)field)->bins.count = 0;
        } else if (counter->type != CW_COUNTER_FIXED) {
            memset(field, 0, sizeof(uint64_t));
        }
    }
    if (self->type->clear) {
        self->type->clear(self);
    }
}

static void end_warmup(cw_model *model) {
    cw_model_settle(model);
    model->origin = model->end;
    for (cw_core *core = model->cores; core < model->cores + model->design->cores.count; core++) {
        /* Alone, a core counts exactly what --max asks for; among others it may have run ahead. */
        core->rest->warmed =
            model->drivers > 1 ? core->retired : CW_MIN(core->retired, model->warmup);
        for (size_t i = 0; i < core->pools.count; i++) {
            cw_pool *pool = core->pools.at[i];
            pool->balance -= pool->entry_cycles;
            pool->taken = 0;
            pool->peak = pool->used;
        }
    }
    model->warmup = 0;
    for (size_t i = 0; i < model->components.count; i++) {
        clear_counters(model->components.at[i]);
    }
}

static void check_progress(cw_model *model, cw_cycle next) {
    bool warm = true;
    for (cw_core *core = model->cores; core < model->cores + model->design->cores.count; core++) {
        uint64_t patience = core->config->watchdog ? core->config->watchdog : DEFAULT_WATCHDOG;
        if (!core->rest->driver || core->rest->done) {
            continue;
        }
        warm &= core->retired >= model->warmup;
        if (next - core->last_progress > patience) {
            cw_model_stuck(model,
                           cw_format(model->arena,
                                     "nothing retires for %" PRIu64 " cycles (core.watchdog)",
                                     patience));
            return;
        }
    }
    if (model->warmup && warm) {
        end_warmup(model);
    }
    model->next_check = model->warmup ? 0 : next + CHECK_INTERVAL;
}

static bool check_pools(const cw_core *core) {
    for (size_t i = 0; i < core->pools.count; i++) {
        const cw_pool *pool = core->pools.at[i];
        if ((int64_t)pool->used < 0) {
            return cw_refuse(pool->owner, NULL,
                             "'%s' gave back more entries than it took; balance cw_pool_take and "
                             "cw_pool_release",
                             pool->owner->name);
        }
    }
    return true;
}

static void finish(cw_model *model) {
    model->state = CW_FINISHED;
    for (cw_core *core = model->cores; core < model->cores + model->design->cores.count; core++) {
        const cw_input *input = core->input;
        const cw_input_hooks *hooks = input ? input->reader.hooks : NULL;
        if (!check_pools(core)) {
            return;
        }
        if (!input) {
            continue;
        }
        if (hooks->finish && !hooks->finish(input->reader.state, model->error)) {
            model->drained = !model->warmup && core->retired;
            model->state = CW_FAILED;
            return;
        }
        if (model->warmup || (input->request.skip && !core->retired)) {
            model->state = CW_FAILED;
            cw_fail(
                model->error, (cw_where){input->name, 0},
                "it ends before --skip and --warmup do, leaving nothing to measure; lower them");
            return;
        }
    }
}

static void sample(const cw_model *model, uint64_t cycles) {
    for (size_t i = 0; i < model->samplers.count; i++) {
        cw_component *self = model->samplers.at[i];
        self->type->sample(self, cycles);
    }
}

/* All that may follow a cycle, but seldom does, so the kernel pauses for it. */
static void end_cycle(cw_model *model, cw_cycle next) {
    cw_kernel *kernel = model->kernel;
    /* Without a driver, a model runs until nothing is left to happen. */
    bool over = model->drivers ? !model->running : next == CW_NEVER;
    model->end = over || next == CW_NEVER ? kernel->now + 1 : next;
    sample(model, model->end - kernel->now);
    if (model->state != CW_RUNNING) {
        return;
    }
    if (model->leaving.count) {
        cw_model_cut_taps(model);
    }
    if (kernel->rest->fault) {
        cw_model_report_fault(model);
    } else if (over) {
        finish(model);
    } else if (next == CW_NEVER) {
        cw_model_stuck(model, "nothing is left to happen");
    } else {
        if (next >= model->next_check) {
            check_progress(model, next);
        }
        cw_kernel_advance(kernel, next);
    }
}

cw_state cw_model_step(cw_model *model, uint64_t active_cycles) {
    while (active_cycles && model->state == CW_RUNNING) {
        bool watched = model->samplers.count || !model->running;
        cw_kernel_pause(model->kernel, watched ? 0 : model->next_check);
        end_cycle(model, cw_kernel_run(model->kernel, &active_cycles));
    }
    return model->state;
}

bool cw_model_drained(const cw_model *model) { return model->drained; }
uint64_t cw_model_cycles(const cw_model *model) { return end_of(model) - model->origin; }
cw_cycle cw_model_origin(const cw_model *model) { return model->origin; }
const cw_design *cw_model_design(const cw_model *model) { return model->design; }
void *cw_model_context(const cw_model *model) { return model->context; }

uint64_t cw_core_instructions(const cw_core *core) { return core->retired - core->rest->warmed; }

uint64_t cw_model_instructions(const cw_model *model) {
    uint64_t total = 0;
    for (size_t i = 0; i < model->design->cores.count; i++) {
        total += cw_core_instructions(&model->cores[i]);
    }
    return total;
}

cw_core *cw_model_cores(const cw_model *model, size_t *count) {
    *count = model->design->cores.count;
    return model->cores;
}

cw_component *const *cw_model_components(const cw_model *model, size_t *count) {
    *count = model->components.count;
    return model->components.at;
}

cw_component *cw_model_component(const cw_model *model, const char *name) {
    for (size_t i = 0; i < model->components.count; i++) {
        if (strcasecmp(model->components.at[i]->name, name) == 0) {
            return model->components.at[i];
        }
    }
    return NULL;
}
