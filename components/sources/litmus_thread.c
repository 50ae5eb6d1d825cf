/* Feeds a core with one thread of a litmus test, and gives its instructions their meaning. Nothing
 * is known beforehand: a branch is guessed at random and checked when it completes, arithmetic is
 * done at issue, and a load gets whatever the load/store unit finds. */
#include <corewire/events.h>
#include <corewire/litmus.h>
#include <corewire/model.h>
#include <stdlib.h>
#include <string.h>

/* An instruction's inputs are its four operands and the reservation, renamed like a register. */
enum { A, B, C, D, RESERVED, INPUTS };
enum { RESERVATION = CW_LITMUS_REGISTERS, LONGEST_RUN = 100000 };

/* An instruction in flight. */
typedef struct flight {
    cw_litmus_event event;
    struct thread *thread;
    uint64_t producers[INPUTS]; /* each one's `seq` plus 1, or 0 */
    uint64_t result;
    size_t next; /* the instruction that was fetched after it */
} flight;

typedef struct thread {
    cw_component base;
    unsigned delay, pause, spurious;
    cw_out out, flush, finished;

    const cw_litmus_test *test;
    const cw_litmus_thread *program;
    const cw_desc **descs;
    uint64_t random;
    uint64_t stamp;          /* the `operand` of its writes */
    cw_litmus_report report; /* its registers are the retired ones */
    cw_litmus_event reservation;

    cw_timer timer;
    cw_cycle paused_until;
    bool running;
    size_t at;
    uint64_t room, next, retired;
    uint64_t writers[RESERVATION + 1]; /* as in flight.producers */
    flight *flights;
    size_t undrained; /* stores that have retired but not performed */
} thread;

static flight *flight_of(const thread *self, uint64_t seq) {
    return &self->flights[seq & self->base.core->ring_mask];
}

static bool one_in(thread *self, uint64_t n) { return n && cw_random(&self->random) % n == 0; }

/* Up to `most` cycles, on a scale that is itself random, so that near misses are common too. */
static cw_cycle random_delay(thread *self, unsigned most) {
    uint64_t random = cw_random(&self->random);
    return (random >> 8) % (most + 1) >> random % 3;
}

/* ---- Values ---- */

static uint64_t input(const flight *f, unsigned which) {
    const thread *self = f->thread;
    const cw_litmus_instr *instr = f->event.instr;
    const cw_litmus_operand *operand =
        (const cw_litmus_operand *[]){&instr->a, &instr->b, &instr->c, &instr->d}[which];
    return cw_litmus_operand_value(operand, f->producers[which] > self->retired
                                                ? flight_of(self, f->producers[which] - 1)->result
                                                : self->report.registers[operand->reg]);
}

static uint64_t apply(const flight *f) {
    return cw_litmus_compute(f->event.instr->alu, f->event.instr->size, input(f, A), input(f, B));
}

static const cw_datum *of_this_run(const thread *self, const cw_datum *write) {
    return write && cw_litmus_run_of(write) == self->stamp / CW_LITMUS_MAX_THREADS ? write : NULL;
}

static void load(flight *f, const cw_datum *read) {
    const cw_litmus_test *test = f->thread->test;
    size_t variable = cw_litmus_variable_at(test, f->event.address);
    f->event.read = of_this_run(f->thread, read);
    f->event.loaded = f->event.read                     ? read->value
                      : variable < test->variable_count ? test->variables[variable]->initial
                                                        : 0;
    f->result = cw_litmus_result(f->event.instr, f->event.loaded);
}

/* Whether only this thread has written since the write that the load-reserved read. */
static bool is_reserved(const flight *f, const cw_datum *newest) {
    const thread *self = f->thread;
    const cw_litmus_event *reserver = f->producers[RESERVED] > self->retired
                                          ? &flight_of(self, f->producers[RESERVED] - 1)->event
                                          : &self->reservation;
    if (!reserver->instr || reserver->instr->kind != CW_LITMUS_LOAD ||
        reserver->address != f->event.address) {
        return false;
    }
    while (newest && newest != reserver->read && newest->operand == self->stamp) {
        newest = newest->old;
    }
    return of_this_run(self, newest) == reserver->read;
}

/* The cache calls this while it owns the line. An atomic issues as soon as it has its address, so
 * only now is its data sure to be there. */
static bool modify(cw_datum *write, const cw_datum *old) {
    flight *f = write->context;
    const cw_litmus_instr *instr = f->event.instr;
    write->value = cw_litmus_fit(input(f, C), instr->size, false);
    if (instr->kind == CW_LITMUS_CONDITIONAL) {
        f->result = !is_reserved(f, old) || one_in(f->thread, f->thread->spurious);
        return !f->result;
    }
    load(f, old);
    if (instr->kind == CW_LITMUS_COMPARE_SWAP) {
        return cw_litmus_compute(CW_LITMUS_EQUAL, instr->size, f->event.loaded, input(f, D));
    }
    write->value = cw_litmus_compute(instr->alu, instr->size, f->event.loaded, write->value);
    write->value = cw_litmus_fit(write->value, instr->size, false);
    return true;
}

static void on_evaluate(void *state, cw_msg msg) {
    thread *self = state;
    cw_evaluation *asked = msg.data;
    flight *f = flight_of(self, asked->instr->seq);
    asked->address = f->event.address = input(f, A) + input(f, B);
    asked->size = f->event.instr->size;
    if (asked->write) {
        asked->write->value = cw_litmus_fit(input(f, C), asked->size, false);
        asked->write->operand = self->stamp;
        asked->write->context = f;
        asked->write->modify = f->event.instr->kind == CW_LITMUS_STORE ? NULL : modify;
        f->event.write = asked->write;
    }
}

static void on_issued(void *state, cw_msg msg) {
    thread *self = state;
    CW_EACH_INSTR (instr, msg) {
        flight *f = flight_of(self, instr->seq);
        f->event.at[CW_LITMUS_ISSUED] = cw_now(&self->base);
        if (f->event.instr->kind == CW_LITMUS_SELECT) {
            f->result = cw_litmus_result(f->event.instr, input(f, apply(f) ? C : D));
        } else if (f->event.instr->kind <= CW_LITMUS_BRANCH) {
            f->result = cw_litmus_result(f->event.instr, apply(f));
        }
    }
}

static void on_performed(void *state, cw_msg msg) {
    thread *self = state;
    const cw_performed *performed = msg.data;
    cw_litmus_event *event = NULL;
    if (performed->seq >= self->retired) {
        event = &flight_of(self, performed->seq)->event;
    } else {
        event = &self->report.events.at[self->report.events.count - 1];
        while (event->write != performed->write) {
            event--;
        }
        self->undrained--;
        cw_wake(&self->timer);
    }
    event->at[CW_LITMUS_PERFORMED] = cw_now(&self->base);
    event->forwarded = performed->forwarded;
    if (!performed->write) {
        load(flight_of(self, performed->seq), performed->read);
    } else if (!performed->write->happened) {
        event->write = NULL;
    }
}

/* ---- Fetch and retirement ---- */

static size_t successor(const thread *self, const cw_litmus_instr *instr, bool taken) {
    return taken ? instr->target : (size_t)(instr - self->program->code.at) + 1;
}

static void note_writes(thread *self, const cw_litmus_instr *instr, uint64_t seq) {
    if (instr->result) {
        self->writers[instr->result] = seq + 1;
    }
    if (instr->tags & CW_TAG_ATOMIC && instr->kind <= CW_LITMUS_CONDITIONAL) {
        self->writers[RESERVATION] = seq + 1;
    }
}

static void fetch_one(thread *self) {
    const cw_litmus_instr *instr = &self->program->code.at[self->at];
    const uint64_t *writers = self->writers;
    flight *f = flight_of(self, self->next);
    *f = (flight){.event.instr = instr,
                  .thread = self,
                  .producers = {writers[instr->a.reg], writers[instr->b.reg], writers[instr->c.reg],
                                writers[instr->d.reg], writers[RESERVATION]}};
    bool conditional = instr->a.reg || instr->b.reg;
    bool taken = instr->kind == CW_LITMUS_BRANCH && (conditional ? one_in(self, 2) : apply(f));
    note_writes(self, instr, self->next);
    cw_instr_begin(self->base.core, self->next++, self->descs[self->at], NULL);
    self->at = f->next = successor(self, instr, taken);
    self->room--;
    if (instr->kind >= CW_LITMUS_FENCE && self->pause && one_in(self, 4)) {
        self->paused_until = cw_now(&self->base) + random_delay(self, self->pause);
    }
}

static void fetch(void *state) {
    thread *self = state;
    cw_core *core = self->base.core;
    uint64_t first = self->next;
    bool more = self->running && self->at < self->program->code.count;
    for (; more && self->room && self->next - self->retired < core->window &&
           cw_now(&self->base) >= self->paused_until;
         more = self->at < self->program->code.count) {
        fetch_one(self);
    }
    if (self->next > first) {
        cw_send(&self->out, cw_run_of(core, first, self->next - first));
    }
    if (more && cw_now(&self->base) < self->paused_until) {
        cw_wake_at(&self->timer, self->paused_until);
    } else if (self->running && !more && self->retired == self->next && !self->undrained) {
        self->running = false;
        cw_send(&self->finished, cw_msg_of(&self->report, 0));
    }
}

static void on_room(void *state, cw_msg msg) {
    thread *self = state;
    if (!self->room) {
        cw_wake(&self->timer);
    }
    self->room += msg.value;
}

static void on_dispatched(void *state, cw_msg msg) {
    thread *self = state;
    CW_EACH_INSTR (instr, msg) {
        flight_of(self, instr->seq)->event.at[CW_LITMUS_DISPATCHED] = cw_now(&self->base);
    }
}

static void on_completed(void *state, cw_msg msg) {
    thread *self = state;
    CW_EACH_INSTR (instr, msg) {
        flight *f = flight_of(self, instr->seq);
        f->event.at[CW_LITMUS_COMPLETED] = cw_now(&self->base);
        size_t next =
            successor(self, f->event.instr, f->event.instr->kind == CW_LITMUS_BRANCH && f->result);
        if (next != f->next) {
            f->next = next;
            cw_send(&self->flush, cw_msg_of(instr, 1));
        }
    }
}

static void leave(thread *self, flight *f) {
    f->event.at[CW_LITMUS_LEFT] = cw_now(&self->base);
    *CW_PUSH(self->base.arena, self->report.events) = f->event;
}

static void on_retired(void *state, cw_msg msg) {
    thread *self = state;
    bool was_full = self->next - self->retired >= self->base.core->window;
    CW_EACH_INSTR (instr, msg) {
        flight *f = flight_of(self, instr->seq);
        const cw_litmus_instr *meaning = f->event.instr;
        self->report.registers[meaning->result] = meaning->result ? f->result : 0;
        if (meaning->tags & CW_TAG_ATOMIC && meaning->kind <= CW_LITMUS_CONDITIONAL) {
            self->reservation = f->event;
        }
        self->undrained += meaning->kind == CW_LITMUS_STORE && !f->event.at[CW_LITMUS_PERFORMED];
        leave(self, f);
    }
    self->retired += msg.value;
    cw_core_retire(self->base.core, msg.value);
    if (self->report.events.count > LONGEST_RUN) {
        cw_fail(self->base.error, (cw_where){self->test->path, 0},
                "in a timed run, P%u does not end "
                "within the bound of %d instructions",
                self->report.thread, LONGEST_RUN);
        cw_abandon(&self->base);
    } else if (was_full || self->retired == self->next) {
        cw_wake(&self->timer);
    }
}

static void on_flushed(void *state, cw_msg msg) {
    thread *self = state;
    uint64_t first = ((const cw_flush *)msg.data)->first;
    for (uint64_t seq = first; seq < self->next; seq++) {
        flight *f = flight_of(self, seq);
        f->event.squashed = true;
        f->event.write = NULL;
        if (f->event.at[CW_LITMUS_DISPATCHED]) {
            leave(self, f);
        }
    }
    /* An instruction that is replayed may be the oldest, with nothing left to say what follows. */
    self->at = first > self->retired
                   ? flight_of(self, first - 1)->next
                   : (size_t)(flight_of(self, first)->event.instr - self->program->code.at);
    cw_core_squash(self->base.core, first, self->next);
    self->next = first;
    self->room = 0;
    memset(self->writers, 0, sizeof self->writers);
    for (uint64_t seq = self->retired; seq < first; seq++) {
        note_writes(self, flight_of(self, seq)->event.instr, seq);
    }
}

static void on_go(void *state, cw_msg msg) {
    thread *self = state;
    if (!msg.value) {
        cw_core_done(self->base.core);
        return;
    }
    for (size_t reg = 0; reg < CW_LITMUS_REGISTERS; reg++) {
        self->report.registers[reg] = cw_litmus_initial(self->program->registers[reg]);
    }
    self->stamp = msg.value * CW_LITMUS_MAX_THREADS + self->report.thread;
    self->report.events.count = self->at = 0;
    self->reservation.instr = NULL;
    self->running = true;
    self->paused_until = cw_now(&self->base) + random_delay(self, self->delay);
    cw_core_retire(self->base.core, 0); /* an empty thread is not stuck */
    cw_wake(&self->timer);
}

/* ---- Setting up ---- */

static const cw_isa *make_registers(cw_arena *arena) {
    cw_register *registers = CW_NEW(arena, cw_register, CW_LITMUS_REGISTERS);
    cw_reg *members = CW_NEW(arena, cw_reg, CW_LITMUS_REGISTERS);
    for (size_t reg = 0; reg < CW_LITMUS_REGISTERS; reg++) {
        registers[reg].name = cw_format(arena, "r%zu", reg);
        members[reg] = (cw_reg)reg;
    }
    cw_register_class all = {"int", members + 1, CW_LITMUS_REGISTERS - 1};
    cw_isa isa = {.name = "litmus",
                  .registers = registers,
                  .register_count = CW_LITMUS_REGISTERS,
                  .classes = cw_copy(arena, &all, sizeof all),
                  .class_count = 1,
                  .generic = true};
    return cw_copy(arena, &isa, sizeof isa);
}

/* An instruction as the pipeline sees it. */
static cw_desc *describe(cw_core *core, const cw_litmus_test *test, const cw_litmus_instr *instr) {
    static const struct {
        const char *name;
        unsigned tags;
    } kinds[] = {[CW_LITMUS_COMPUTE] = {"int_alu", 0},
                 [CW_LITMUS_SELECT] = {"int_alu", 0},
                 [CW_LITMUS_BRANCH] = {"branch", 0},
                 [CW_LITMUS_FENCE] = {"fence", 0},
                 [CW_LITMUS_LOAD] = {"load", CW_TAG_R},
                 [CW_LITMUS_STORE] = {"store", CW_TAG_W},
                 [CW_LITMUS_CONDITIONAL] = {"atomic", CW_TAG_W},
                 [CW_LITMUS_UPDATE] = {"atomic", CW_TAG_ACCESS},
                 [CW_LITMUS_COMPARE_SWAP] = {"atomic", CW_TAG_ACCESS}};
    const uint8_t inputs[] = {instr->a.reg, instr->b.reg, instr->c.reg, instr->d.reg};
    bool access = instr->kind >= CW_LITMUS_LOAD;
    cw_desc *desc = cw_desc_new(core, CW_COUNT(inputs), instr->result != 0, 0);
    desc->read_count = 0;
    for (size_t i = 0; i < CW_COUNT(inputs); i++) {
        if (inputs[i]) {
            desc->reads[desc->read_count++] =
                (cw_read){.reg = inputs[i], .address = access && i < 2};
        }
    }
    if (instr->result) {
        desc->writes[0] = (cw_write){.reg = instr->result, .clears = true, .from_memory = access};
    }
    desc->kind = kinds[instr->kind].name;
    desc->flags = cw_order_flags(kinds[instr->kind].tags | instr->tags);
    if (instr->kind == CW_LITMUS_BRANCH) {
        desc->branch = desc->read_count ? CW_CONDITIONAL : CW_JUMP;
    }
    desc->fence = instr->fence;
    desc->text = instr->text;
    desc->where = (cw_where){test->path, instr->line};
    return desc;
}

static bool init(void *state) {
    thread *self = state;
    const cw_litmus_job *job = cw_model_context(self->base.model);
    const char *core = self->base.core->config->name;
    size_t index = strtoul(core + strcspn(core, "0123456789"), NULL, 10);
    if (!job || index >= job->test->thread_count) {
        return cw_refuse(&self->base, NULL,
                         "a litmus_thread needs a test; use corewire litmus --timed");
    }
    self->test = job->test;
    self->program = self->test->threads[index];
    self->report.thread = (unsigned)index;
    self->random = job->seed + (index << 48);
    cw_timer_init(&self->timer, &self->base, CW_FETCH, fetch);
    cw_core_drive(&self->base, false);
    cw_core_set_isa(self->base.core, make_registers(self->base.arena));
    return true;
}

static void prepare(void *state) {
    thread *self = state;
    self->descs = CW_NEW(self->base.arena, const cw_desc *, self->program->code.count);
    for (size_t i = 0; i < self->program->code.count; i++) {
        cw_desc *desc = describe(self->base.core, self->test, &self->program->code.at[i]);
        self->descs[i] = desc;
        if (!cw_desc_finish(self->base.core, desc, self->base.error)) {
            cw_abandon(&self->base);
            return;
        }
    }
}

static void start(void *state) {
    thread *self = state;
    self->flights = CW_NEW(self->base.arena, flight, self->base.core->ring_size);
}

static const cw_param params[] = {
    CW_UINT(thread, delay, .init = 400, .help = "the most cycles before a run starts"),
    CW_UINT(thread, pause, .init = 200, .help = "the most for which fetch pauses after an access"),
    CW_UINT(thread, spurious, .init = 4,
            .help = "one store-conditional in this many fails for no reason; 0 for none"),
};

static const cw_port ports[] = {
    CW_IN(go, cw_count_msg, on_go, .flags = CW_LATCHED,
          .help = "the next run's number, or 0 to end"),
    CW_IN(room, cw_room_msg, on_room, .flags = CW_LATCHED, .help = "from the next stage"),
    CW_IN(dispatched, cw_instr_msg, on_dispatched, .flags = CW_TAP, .help = "for the timeline"),
    CW_IN(issued, cw_instr_msg, on_issued, .flags = CW_LATCHED | CW_AT_ONCE,
          .help = "arithmetic is done now"),
    CW_IN(evaluate, cw_evaluate_msg, on_evaluate, .flags = CW_LATCHED,
          .help = "asks for an access's address and data"),
    CW_IN(performed, cw_performed_msg, on_performed, .flags = CW_LATCHED,
          .help = "what each access read and wrote"),
    CW_IN(completed, cw_instr_msg, on_completed, .flags = CW_AT_ONCE, .help = "checks branches"),
    CW_IN(retired, cw_instr_msg, on_retired, .flags = CW_LATCHED | CW_AT_ONCE,
          .help = "in program order"),
    CW_IN(flushed, cw_flushed_msg, on_flushed, .flags = CW_LATCHED, .help = "rewinds"),
    CW_OUT(thread, out, cw_instr_msg, .help = "in program order"),
    CW_OUT(thread, flush, cw_flush_msg, .flags = CW_AT_ONCE, .help = "after a wrong guess"),
    CW_OUT(thread, finished, cw_litmus_report_msg, .help = "a run's registers and accesses"),
};

CW_TYPE(litmus_thread, thread, .kind = "source", CW_PARAMS(params), CW_PORTS(ports), .init = init,
        .prepare = prepare, .start = start,
        .help = "feeds core cpuN with thread N of a litmus test, for corewire litmus --timed");
