/* Gives a functional unit a reservation table, which issue then obeys. */
#include <corewire/core.h>
#include <corewire/reservation.h>

enum { GREEDY, BEST };

typedef struct reservation_table {
    cw_component base;
    const char *unit;
    unsigned schedule;
    cw_table table;
} reservation_table;

/* A schedule adds to the table's own collisions, so that an operation that comes late is as safe as
 * one that comes on time. */
static bool follow_best_schedule(reservation_table *self, cw_unit *unit) {
    cw_table_schedules found;
    if (!cw_table_schedule(&self->table, &found, self->base.arena, self->base.error)) {
        return cw_abandon(&self->base);
    }
    uint64_t *masks = CW_NEW(self->base.arena, uint64_t, found.best.latencies.count);
    for (size_t i = 0; i < found.best.latencies.count; i++) {
        unsigned latency = found.best.latencies.at[i];
        masks[i] = self->table.collisions | (latency < 64 ? CW_BIT(latency) - 1 : UINT64_MAX);
    }
    unit->collisions = masks;
    unit->collision_count = found.best.latencies.count;
    return true;
}

static bool init(void *state) {
    reservation_table *self = state;
    cw_component *base = &self->base;
    int index = cw_unit_find(base->core->units, base->core->unit_count, self->unit,
                             cw_key_where(base, "unit"), base->error);
    if (index < 0 || !cw_table_read(&self->table, base->section, base->arena, base->error)) {
        return cw_abandon(base);
    }
    cw_unit *unit = &base->core->units[index];
    if (unit->group) {
        return cw_refuse(base, "unit", "%s is a group; give a table to each member", unit->name);
    }
    if (unit->collisions) {
        return cw_refuse(base, "unit", "%s has two reservation tables; keep one", unit->name);
    }
    unit->collisions = &self->table.collisions;
    unit->collision_count = 1;
    return self->schedule == GREEDY || follow_best_schedule(self, unit);
}

static const cw_param params[] = {
    CW_TEXT(reservation_table, unit, .required = true,
            .help = "the unit; each of its instances follows the table on its own"),
    CW_CHOICE(reservation_table, schedule, .choices = "greedy|best",
              .help = "start as early as the table allows, or by the minimal average latency"),
};

CW_TYPE(reservation_table, reservation_table, .kind = "timing", CW_PARAMS(params),
        .open_keys = true, .init = init,
        .help = "the stages of a unit that is not a straight pipeline, as rows like S1 = x..x");
