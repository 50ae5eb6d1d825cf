/* Sums numbers through a pipelined adder whose results come back as operands. */
#include <corewire/items.h>

typedef struct reduction {
    cw_component base;
    unsigned count, per_tick;
    cw_out out, room;
    cw_timer feed;
    uint64_t numbers, partial_sums, under_way, next_room;
    uint64_t additions;
} reduction;

/* A new number goes in with a partial sum if one is back, else with a second number if the input
 * can supply two, else with zero. When the numbers run out, partial sums pair up. */
static bool take_operands(reduction *self) {
    uint64_t numbers = CW_MIN(self->numbers, self->partial_sums ? 1 : self->per_tick);
    uint64_t sums = CW_MIN(self->partial_sums, 2 - numbers);
    if (!numbers && sums < 2) {
        return false;
    }
    self->numbers -= numbers;
    self->partial_sums -= sums;
    return true;
}

static void feed(void *state) {
    reduction *self = state;
    if (self->next_room && take_operands(self)) {
        cw_item addition = {.number = self->additions++, .born = cw_now(&self->base)};
        self->next_room--;
        self->under_way++;
        cw_send(&self->out, cw_msg_of(&addition, 0));
        cw_wake_at(&self->feed, addition.born + 1);
    }
}

static void on_room(void *state, cw_msg msg) {
    reduction *self = state;
    self->next_room += msg.value;
    cw_wake(&self->feed);
}

static void on_sum(void *state, cw_msg msg) {
    (void)msg;
    reduction *self = state;
    self->under_way--;
    self->partial_sums++;
    cw_core_retire(self->base.core, 1);
    cw_wake(&self->feed);
    if (!self->numbers && !self->under_way && self->partial_sums == 1) {
        cw_core_done(self->base.core);
    }
}

static bool init(void *state) {
    cw_core_drive(state, false);
    return true;
}

static void start(void *state) {
    reduction *self = state;
    self->numbers = self->count;
    cw_timer_init(&self->feed, &self->base, CW_PROMOTE, feed);
    cw_send(&self->room, cw_msg_of(NULL, UINT64_C(2) * self->count));
}

static const cw_param params[] = {
    CW_UINT(reduction, count, .init = 8, .min = 2, .max = 1000000000, .help = "numbers to sum"),
    CW_UINT(reduction, per_tick, .init = 1, .min = 1, .max = 2,
            .help = "numbers that the input can supply in a tick"),
};

static const cw_port ports[] = {
    CW_OUT(reduction, out, cw_item_msg, .help = "additions, to the adder's first stage"),
    CW_IN(next_room, cw_count_msg, on_room, .flags = CW_LATCHED, .help = "room in that stage"),
    CW_IN(in, cw_item_msg, on_sum, .flags = CW_LATCHED, .help = "sums, from the last stage"),
    CW_OUT(reduction, room, cw_count_msg, .help = "room for every sum"),
};

static const cw_counter counters[] = {
    CW_COUNTER(reduction, additions, "additions started, those with zero included"),
};

CW_TYPE(reduction, reduction, .kind = "driver", CW_PARAMS(params), CW_PORTS(ports),
        CW_COUNTERS(counters), .init = init, .start = start,
        .help = "sums numbers through a pipeline of stages with feedback");
