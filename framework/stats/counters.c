/* Reads the counters that components declare, and those that the model keeps for their pools. */
#include <corewire/model.h>

#include <string.h>

typedef struct visitor {
    void (*visit)(void *context, const cw_stat *stat);
    void *context;
} visitor;

static void visit_counter(const visitor *to, const cw_component *owner, const cw_counter *counter) {
    cw_stat stat = {owner, counter->name, counter->help, counter->type};
    const char *field = (const char *)owner + counter->offset;
    if (counter->type == CW_COUNTER_HISTOGRAM) {
        stat.histogram = (const void *)field;
    } else if (counter->type == CW_COUNTER_REAL) {
        memcpy(&stat.real, field, sizeof stat.real);
    } else {
        memcpy(&stat.count, field, sizeof stat.count);
    }
    to->visit(to->context, &stat);
}

static void visit_pool(const visitor *to, const cw_pool *pool, uint64_t cycles) {
    const cw_stat stats[] = {
        {pool->owner, "taken", "entries allocated", CW_COUNTER_COUNT, pool->taken},
        {pool->owner, "peak", "most entries in use at once", CW_COUNTER_COUNT, pool->peak},
        {pool->owner, "average", "mean entries in use", CW_COUNTER_REAL,
         .real = cycles ? (double)pool->entry_cycles / (double)cycles : 0},
    };
    for (size_t i = 0; i < CW_COUNT(stats); i++) {
        cw_stat stat = stats[i];
        char name[128];
        if (pool->name) {
            snprintf(name, sizeof name, "%s_%s", pool->name, stat.name);
            stat.name = name;
        }
        to->visit(to->context, &stat);
    }
}

void cw_model_stats(cw_model *model, void (*visit)(void *context, const cw_stat *stat),
                    void *context) {
    cw_model_settle(model);
    visitor to = {visit, context};
    size_t count = 0;
    cw_component *const *components = cw_model_components(model, &count);
    for (size_t i = 0; i < count; i++) {
        const cw_component *owner = components[i];
        for (size_t j = 0; j < owner->type->counter_count; j++) {
            visit_counter(&to, owner, &owner->type->counters[j]);
        }
        for (size_t j = 0; owner->core && j < owner->core->pools.count; j++) {
            if (owner->core->pools.at[j]->owner == owner) {
                visit_pool(&to, owner->core->pools.at[j], cw_model_cycles(model));
            }
        }
    }
}
