/* Feeds items to a generic pipeline, takes them back at its end, and times them. */
#include <corewire/items.h>

typedef struct item_source {
    cw_component base;
    unsigned count, interval, in_flight, branch_every;
    cw_out out, room;
    cw_timer feed;
    uint64_t sent, done, next_room;
    cw_cycle next_tick, halfway;
    uint64_t first_latency;
    double ticks_per_result;
} item_source;

static bool awaits_branch(const item_source *self) {
    return self->branch_every && self->sent % self->branch_every == 0 && self->done < self->sent;
}

static void feed(void *state) {
    item_source *self = state;
    cw_cycle now = cw_now(&self->base);
    while (self->sent < self->count && self->next_room && !awaits_branch(self) &&
           (!self->in_flight || self->sent - self->done < self->in_flight)) {
        if (now < self->next_tick) {
            cw_wake_at(&self->feed, self->next_tick);
            return;
        }
        cw_item item = {.number = self->sent++, .born = now};
        self->next_room--;
        self->next_tick = now + self->interval;
        cw_send(&self->out, cw_msg_of(&item, 0));
    }
}

static void on_room(void *state, cw_msg msg) {
    item_source *self = state;
    self->next_room += msg.value;
    cw_wake(&self->feed);
}

static void on_result(void *state, cw_msg msg) {
    item_source *self = state;
    cw_cycle elapsed = cw_now(&self->base) + 1;
    unsigned half = self->count / 2;
    if (!self->done++) {
        self->first_latency = elapsed - ((const cw_item *)msg.data)->born;
    }
    self->halfway = self->done == half ? elapsed : self->halfway;
    cw_core_retire(self->base.core, 1);
    cw_wake(&self->feed);
    if (self->done == self->count) {
        self->ticks_per_result = (double)(elapsed - self->halfway) / (self->count - half);
        cw_core_done(self->base.core);
    }
}

static bool init(void *state) {
    cw_core_drive(state, false);
    return true;
}

static void start(void *state) {
    item_source *self = state;
    cw_timer_init(&self->feed, &self->base, CW_PROMOTE, feed);
    cw_send(&self->room, cw_msg_of(NULL, self->count));
}

static const cw_param params[] = {
    CW_UINT(item_source, count, .init = 100, .min = 1, .max = 1000000000, .help = "items to send"),
    CW_UINT(item_source, interval, .init = 1, .help = "the fewest ticks from one item to the next"),
    CW_UINT(item_source, in_flight, .help = "the most in the pipeline at once; 0 is unlimited"),
    CW_UINT(item_source, branch_every,
            .help = "after every so many items, wait for the last to finish, as at a taken branch"),
};

static const cw_port ports[] = {
    CW_OUT(item_source, out, cw_item_msg, .help = "to the first stage"),
    CW_IN(next_room, cw_count_msg, on_room, .flags = CW_LATCHED, .help = "room in the first stage"),
    CW_IN(in, cw_item_msg, on_result, .flags = CW_LATCHED, .help = "from the last stage"),
    CW_OUT(item_source, room, cw_count_msg, .help = "room for every result"),
};

static const cw_counter counters[] = {
    CW_COUNTER(item_source, first_latency, "ticks that the first result took"),
    CW_STAT("ticks_per_result", REAL, item_source, ticks_per_result,
            "over the second half of the items, when the pipeline is full"),
};

CW_TYPE(item_source, item_source, .kind = "driver", CW_PARAMS(params), CW_PORTS(ports),
        CW_COUNTERS(counters), .init = init, .start = start,
        .help = "feeds items to a pipeline of stages, and times the results");
