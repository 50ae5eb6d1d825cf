/* A stage of any pipeline. It works on an item for some ticks, and keeps it until the next stage
 * has room. */
#include <corewire/fifo.h>
#include <corewire/items.h>

typedef struct job {
    cw_item item;
    cw_cycle last_tick;
    bool fed_back; /* it came without room, so it frees none */
} job;

typedef CW_FIFO(job) job_queue;

typedef struct stage {
    cw_component base;
    unsigned ticks, copies, queue, passes;
    cw_out out, room, again, began;
    job_queue fresh, fed_back, working;
    uint64_t next_room;
    cw_timer begin, finish;
    uint64_t items, busy_ticks, blocked_ticks;
} stage;

static void begin_work(void *state) {
    stage *self = state;
    while (self->working.count < self->copies && self->fresh.count + self->fed_back.count) {
        job_queue *from = self->fed_back.count ? &self->fed_back : &self->fresh;
        job next = *CW_FIFO_FRONT(*from);
        CW_FIFO_POP(*from);
        next.last_tick = cw_now(&self->base) + self->ticks - 1;
        *CW_FIFO_PUSH(self->base.arena, self->working) = next;
        self->items++;
        self->busy_ticks += self->ticks;
        cw_wake_at(&self->finish, next.last_tick);
        cw_work work = {&self->base, next.item.number, self->ticks};
        cw_send(&self->began, cw_msg_of(&work, 0));
    }
}

static void pass_on(void *state) {
    stage *self = state;
    cw_cycle now = cw_now(&self->base);
    while (self->working.count) {
        job done = *CW_FIFO_FRONT(self->working);
        bool leaves = !cw_wired(&self->again) || done.item.pass + 1 >= self->passes;
        if (done.last_tick > now) {
            cw_wake_at(&self->finish, done.last_tick);
            return;
        }
        if (leaves && !self->next_room) {
            return;
        }
        CW_FIFO_POP(self->working);
        self->blocked_ticks += now - done.last_tick;
        self->next_room -= leaves;
        done.item.pass = !leaves ? done.item.pass + 1 : self->passes > 1 ? 0 : done.item.pass;
        cw_send(leaves ? &self->out : &self->again, cw_msg_of(&done.item, 0));
        if (!done.fed_back) {
            cw_send(&self->room, cw_msg_of(NULL, 1));
        }
        if (self->fresh.count + self->fed_back.count) {
            cw_wake(&self->begin);
        }
    }
}

static void on_item(void *state, cw_msg msg) {
    stage *self = state;
    *CW_FIFO_PUSH(self->base.arena, self->fresh) = (job){.item = *(cw_item *)msg.data};
    cw_wake(&self->begin);
}

static void on_fed_back(void *state, cw_msg msg) {
    stage *self = state;
    *CW_FIFO_PUSH(self->base.arena, self->fed_back) =
        (job){.item = *(cw_item *)msg.data, .fed_back = true};
    cw_wake(&self->begin);
}

static void on_room(void *state, cw_msg msg) {
    stage *self = state;
    self->next_room += msg.value;
    if (self->working.count) {
        cw_wake(&self->finish);
    }
}

static void start(void *state) {
    stage *self = state;
    cw_timer_init(&self->begin, &self->base, CW_ISSUE, begin_work);
    cw_timer_init(&self->finish, &self->base, CW_DISPATCH, pass_on);
    if ((self->passes > 1) != cw_wired(&self->again)) {
        cw_refuse(&self->base, "passes",
                  "feedback needs both 'passes' above 1 and a wire '%s.again = STAGE.back'",
                  self->base.name);
    }
    cw_send(&self->room, cw_msg_of(NULL, self->copies + self->queue));
}

static void explain(void *state, FILE *out) {
    stage *self = state;
    if (self->working.count) {
        fprintf(out, "item %llu waits for room in the next stage\n",
                (unsigned long long)CW_FIFO_FRONT(self->working)->item.number);
    }
}

static const cw_param params[] = {
    CW_UINT(stage, ticks, .init = 1, .min = 1, .help = "how long it works on an item"),
    CW_UINT(stage, copies, .init = 1, .min = 1, .help = "items that it can work on side by side"),
    CW_UINT(stage, queue, .help = "items that can wait in front of it"),
    CW_UINT(stage, passes, .init = 1, .min = 1,
            .help = "visits after which an item leaves by `out`; until then it goes to `again`"),
};

static const cw_port ports[] = {
    CW_IN(in, cw_item_msg, on_item, .flags = CW_LATCHED, .help = "new items"),
    CW_OUT(stage, room, cw_count_msg, .help = "room for more items at `in`"),
    CW_OUT(stage, out, cw_item_msg, .help = "finished items"),
    CW_IN(next_room, cw_count_msg, on_room, .flags = CW_LATCHED, .help = "room beyond `out`"),
    CW_OUT(stage, again, cw_item_msg, .flags = CW_OPTIONAL, .help = "items with passes to go"),
    CW_IN(back, cw_item_msg, on_fed_back, .flags = CW_OPTIONAL | CW_LATCHED | CW_MANY,
          .help = "fed-back items, which need no room and go before new ones"),
    CW_OUT(stage, began, cw_work_msg, .flags = CW_OPTIONAL, .help = "work begins on an item"),
};

static const cw_counter counters[] = {
    CW_COUNTER(stage, items, "items worked on, counting each pass"),
    CW_COUNTER(stage, busy_ticks, "ticks of work"),
    CW_COUNTER(stage, blocked_ticks, "ticks for which a finished item waited for room"),
};

CW_TYPE(stage, stage, .kind = "stage", CW_PARAMS(params), CW_PORTS(ports), CW_COUNTERS(counters),
        .start = start, .explain = explain, .help = "a stage of a pipeline that is not a CPU");
