/* Turns a design's wires into links between components, and starts them. */
#include "model.h"

static bool is_muted(const cw_component *receiver, const cw_port *input) {
    size_t port = (size_t)(input - receiver->type->ports);
    return port < 64 && receiver->muted >> port & 1;
}

static cw_out *out_of(const cw_model *model, const cw_wire *wire) {
    return (cw_out *)((char *)model->by_part[wire->from] + wire->output->offset);
}

/* Fan-outs of the usual sizes are spelt out, so that each wire has a call site of its own. */
static void send_to_two(void *self, cw_msg msg) {
    const cw_link *links = self;
    links[0].handler(links[0].self, msg);
    links[1].handler(links[1].self, msg);
}

static void send_to_three(void *self, cw_msg msg) {
    const cw_link *links = self;
    links[0].handler(links[0].self, msg);
    links[1].handler(links[1].self, msg);
    links[2].handler(links[2].self, msg);
}

static void send_to_many(void *self, cw_msg msg) {
    const cw_out *out = self;
    for (const cw_link *link = out->links, *last = out->end - 3; link != last; link++) {
        link->handler(link->self, msg);
    }
    send_to_three((void *)(uintptr_t)(out->end - 3), msg);
}

static void join_links(cw_out *out) {
    size_t count = cw_wires(out);
    void *links = (void *)(uintptr_t)out->links;
    out->all = count == 1   ? out->links[0]
               : count == 2 ? (cw_link){send_to_two, links}
               : count == 3 ? (cw_link){send_to_three, links}
                            : (cw_link){send_to_many, out};
}

void cw_hang_up(cw_component *self) {
    cw_model *model = self->model;
    if (!model->warmup) {
        *CW_PUSH(model->arena, model->leaving) = self;
        cw_kernel_pause(model->kernel, 0);
    }
}

static void ignore(void *self, cw_msg msg) {
    (void)self;
    (void)msg;
}

/* A cut wire keeps its place in `links`, by which senders know the others. */
static void join_uncut(cw_arena *arena, cw_out *out) {
    cw_link *links = CW_NEW(arena, cw_link, cw_wires(out));
    cw_out *uncut = CW_NEW(arena, cw_out, 1);
    uncut->links = uncut->end = links;
    for (const cw_link *link = out->links; link != out->end; link++) {
        if (link->handler != ignore) {
            *links++ = *link;
            uncut->end = links;
            join_links(uncut);
        }
    }
    out->all = uncut->all;
}

static void cut_taps(cw_model *model, const cw_component *leaver) {
    const cw_design *design = model->design;
    cw_link *link = model->links;
    for (const cw_wire *wire = design->wires.at; wire < design->wires.at + design->wires.count;
         wire++) {
        const cw_component *receiver = model->by_part[wire->to];
        if (is_muted(receiver, wire->input)) {
            continue;
        }
        if (receiver == leaver && (wire->input->flags & CW_TAP) == CW_TAP &&
            link->handler != ignore) {
            link->handler = ignore;
            join_uncut(model->arena, out_of(model, wire));
        }
        link++;
    }
}

void cw_model_cut_taps(cw_model *model) {
    while (model->leaving.count) {
        cut_taps(model, model->leaving.at[--model->leaving.count]);
    }
}

static bool check_credits(const cw_core *core) {
    for (size_t i = 0; i < core->pools.count; i++) {
        const cw_pool *pool = core->pools.at[i];
        if (pool->size && !cw_wired(pool->credits)) {
            return cw_refuse(pool->owner, NULL,
                             "'%s' has a size but no wire for its credits; wire them to dispatch, "
                             "or make it unlimited with 0",
                             pool->owner->name);
        }
    }
    return true;
}

static void start_all(cw_model *model) {
    for (size_t i = 0; i < model->design->cores.count; i++) {
        const cw_core *core = &model->cores[i];
        for (size_t j = 0; j < core->pools.count; j++) {
            cw_pool_refund(core->pools.at[j], core->pools.at[j]->size);
        }
    }
    for (size_t i = 0; i < model->components.count && model->state != CW_FAILED; i++) {
        cw_component *self = model->components.at[i];
        if (self->type->start) {
            self->type->start(self);
        }
    }
}

bool cw_model_connect(cw_model *model, bool start) {
    const cw_design *design = model->design;
    size_t room = design->wires.count;
    cw_link *links = model->links = CW_NEW(model->arena, cw_link, room);
    cw_component **peers = CW_NEW(model->arena, cw_component *, room);
    cw_delay *delays = CW_NEW(model->arena, cw_delay, room);
    unsigned *latencies = CW_NEW(model->arena, unsigned, room);
    cw_out **outs = CW_NEW(model->arena, cw_out *, room);
    size_t count = 0;

    /* While components start, every wire queues for cycle 0: none hears before it has started. */
    for (const cw_wire *wire = design->wires.at; wire < design->wires.at + room; wire++) {
        cw_component *receiver = model->by_part[wire->to];
        if (is_muted(receiver, wire->input)) {
            continue;
        }
        cw_out *out = out_of(model, wire);
        if (!out->links) {
            out->links = &links[count];
            out->peers = &peers[count];
        }
        delays[count] =
            (cw_delay){model->kernel, wire->input->type, {wire->input->handler, receiver}};
        links[count] = (cw_link){cw_delay_send, &delays[count]};
        peers[count] = receiver;
        latencies[count] = wire->latency;
        outs[count] = out;
        out->end = &links[++count];
        join_links(out);
    }
    for (size_t i = 0; i < design->cores.count; i++) {
        if (!check_credits(&model->cores[i])) {
            return false;
        }
    }
    if (start) {
        start_all(model);
    }
    for (size_t i = 0; i < count; i++) {
        delays[i].latency = latencies[i];
        links[i] = latencies[i] ? links[i] : delays[i].target;
        join_links(outs[i]);
    }
    return model->state != CW_FAILED;
}
