/* The abstract machine: one memory, and threads whose operations perform in any order that the
 * rules allow. A depth-first search visits each of its states once.
 *
 * 1. A store writes memory, after the older accesses to its address.
 * 2. A load reads the youngest older store known to have its address, or memory once that store
 *    has performed.
 * 3. A run is dropped if an access finds that a younger one of its address has gone too early.
 * 4. No other thread writes between the write that a paired load read and the paired store. */
#include "path.h"

#include <inttypes.h>
#include <stdlib.h>

/* A state is known by a 128-bit sum over who read what and what memory holds. */
typedef struct fingerprint {
    uint64_t low, high;
} fingerprint;

typedef struct move {
    const litmus_op *op;
    uint64_t done; /* of its thread, before it */
} move;

typedef struct machine {
    const cw_litmus_test *test;
    const cw_ordering *ordering;
    litmus_outcome *outcome;
    cw_error *error;
    litmus_bounds bounds;
    bool stopped, failed;

    size_t threads;
    litmus_path *paths[CW_LITMUS_MAX_THREADS];
    uint64_t done[CW_LITMUS_MAX_THREADS];
    const litmus_op *memory[CW_LITMUS_MAX_VARIABLES + 1]; /* the last is for stray addresses */
    move moves[CW_LITMUS_MAX_THREADS * LITMUS_MAX_OPS];
    size_t move_count, access_count;
    fingerprint *seen;
    size_t seen_room;
    litmus_final final;
} machine;

static uint64_t bit_of(const litmus_op *op) { return CW_BIT(op->index); }
static uint64_t older_than(const litmus_op *op) { return bit_of(op) - 1; }
static bool performed(const machine *m, const litmus_op *op) {
    return m->done[op->thread] & bit_of(op);
}

/* ---- Visited states ---- */

static uint64_t id_of(const litmus_op *op) {
    return op ? 1 + op->thread * LITMUS_MAX_OPS + op->index : 0;
}

static fingerprint with(fingerprint print, uint64_t fact) {
    uint64_t seed = fact;
    print.low ^= cw_random(&seed);
    print.high ^= cw_random(&seed);
    return print;
}

static fingerprint *slot_of(const machine *m, fingerprint print) {
    for (size_t at = print.low;; at++) {
        fingerprint *slot = &m->seen[at & (m->seen_room - 1)];
        if (!(slot->low | slot->high) || (slot->low == print.low && slot->high == print.high)) {
            return slot;
        }
    }
}

static bool grow(machine *m) {
    fingerprint *old = m->seen;
    size_t old_room = m->seen_room;
    size_t room = CW_MAX(512, 2 * old_room);
    fingerprint *grown = calloc(room, sizeof *grown);
    if (!grown) {
        return false;
    }
    m->seen = grown;
    m->seen_room = room;
    for (size_t i = 0; i < old_room; i++) {
        if (old[i].low | old[i].high) {
            *slot_of(m, old[i]) = old[i];
        }
    }
    free(old);
    return true;
}

static bool is_new(machine *m, fingerprint print) {
    litmus_outcome *outcome = m->outcome;
    bool room = 2 * outcome->visited < m->seen_room || grow(m);
    fingerprint *slot = room ? slot_of(m, print) : NULL;
    if (slot && slot->low | slot->high) {
        return false;
    }
    if (!slot || outcome->visited == m->bounds.states) {
        m->stopped = true;
        outcome->incomplete = cw_format(
            outcome->arena, "the search stopped at %s %" PRIu64 " machine states (--max-states)",
            slot ? "the bound of" : "the end of memory, after", outcome->visited);
        return false;
    }
    *slot = print;
    outcome->visited++;
    return true;
}

/* ---- What may perform ---- */

static cw_order_access access_of(const litmus_op *op, uint64_t done) {
    bool addressed = !(op->address->needs & ~done);
    return (cw_order_access){&op->order, addressed ? op->address->value : 0, addressed};
}

static bool is_held(const machine *m, const litmus_op *op) {
    const litmus_path *path = m->paths[op->thread];
    uint64_t done = m->done[op->thread];
    CW_EACH_BIT (i, op->held & ~done) {
        cw_order_access older = access_of(&path->ops[i], done);
        cw_order_access younger = access_of(op, done);
        if (cw_order_holds(m->ordering, &older, &younger, op->between[i])) {
            return true;
        }
    }
    return false;
}

/* Those of `among` that are known to have the address of `op`. */
static uint64_t sharing(const machine *m, const litmus_op *op, uint64_t among) {
    const litmus_path *path = m->paths[op->thread];
    uint64_t found = 0;
    CW_EACH_BIT (i, among) {
        const litmus_value *address = path->ops[i].address;
        if (address->value == op->address->value && !(address->needs & ~m->done[op->thread])) {
            found |= CW_BIT(i);
        }
    }
    return found;
}

/* A load may run ahead of the conditions that picked its operands. That taints whatever comes of
 * it, through registers, rules and forwarding, and a store or a barrier waits for the taint. */
static bool is_tainted(const machine *m, const litmus_op *op, uint64_t also) {
    const litmus_path *path = m->paths[op->thread];
    for (uint64_t rest = path->picks ? op->behind | also : 0; rest;) {
        const litmus_op *older = &path->ops[cw_highest_bit(rest)];
        if (!performed(m, older)) {
            return true;
        }
        rest |= older->behind;
        const litmus_op *source = older->read ? older->source : NULL;
        if (source && source->thread == op->thread) {
            rest |= source->address->needs | source->address->picks;
            rest |= source->data->needs | source->data->picks;
        }
        rest &= older_than(older);
    }
    return false;
}

/* Rule 4, as seen from a store of another thread. */
static bool is_reserved(const machine *m, const litmus_op *store) {
    for (size_t t = 0; t < m->threads; t++) {
        CW_EACH_BIT (i, t == store->thread ? 0 : m->paths[t]->paired & ~m->done[t]) {
            const litmus_op *load = m->paths[t]->ops[i].pair;
            if (performed(m, load) && load->address->value == store->address->value &&
                (!load->source || performed(m, load->source))) {
                return true;
            }
        }
    }
    return false;
}

static bool may_store(const machine *m, const litmus_op *op, uint64_t same) {
    uint64_t older = same & older_than(op);
    return !(older & ~m->done[op->thread]) &&
           (!op->pair || op->pair->address->value == op->address->value) &&
           !is_tainted(m, op, older) && !is_reserved(m, op);
}

static bool may_forward(const machine *m, const litmus_op *store, const litmus_op *load) {
    uint64_t done = m->done[load->thread];
    cw_order_access from = access_of(store, done);
    cw_order_access to = access_of(load, done);
    return !(store->data->needs & ~done) &&
           !cw_order_withholds(m->ordering, &from, &to, !store->pair || performed(m, store->pair));
}

/* Rule 3: a younger load must have read what `op` leaves, or a store between the two. */
static bool is_coherent(const machine *m, const litmus_op *op, uint64_t same) {
    CW_EACH_BIT (i, same & ~older_than(op) & m->done[op->thread]) {
        const litmus_op *younger = &m->paths[op->thread]->ops[i];
        if (younger->data) {
            return false;
        }
        const litmus_op *read = younger->source;
        if (read != (op->data ? op : op->source) &&
            !(read && read->thread == op->thread && read->index > op->index)) {
            return false;
        }
    }
    return true;
}

/* ---- Performing ---- */

static uint64_t written_by(const litmus_op *store) {
    return cw_litmus_fit(store->data->value, store->instr->size, false);
}

/* Works out the values that were waiting for `op` last. */
static void evaluate_after(const machine *m, const litmus_op *op, size_t variable) {
    if (op->read && op->source) {
        op->read->value = written_by(op->source);
    } else if (op->read) {
        op->read->value =
            variable < m->test->variable_count ? m->test->variables[variable]->initial : 0;
    }
    const litmus_path *path = m->paths[op->thread];
    uint64_t done = m->done[op->thread];
    for (size_t i = 0; i < path->computed.count; i++) {
        litmus_value *value = path->computed.at[i];
        if (value->needs & bit_of(op) && !(value->needs & ~done)) {
            litmus_evaluate(value);
        }
    }
}

/* Branches and barriers perform as soon as they can. False if a guess turns out wrong. */
static bool settle(machine *m, size_t thread) {
    const litmus_path *path = m->paths[thread];
    CW_EACH_BIT (i, path->others & ~m->done[thread]) {
        const litmus_op *op = &path->ops[i];
        if (op->needs & ~m->done[thread] || is_held(m, op) ||
            (op->instr->fence && is_tainted(m, op, 0))) {
            continue;
        }
        if (op->guard && (op->guard->value != 0) != op->expected) {
            return false;
        }
        m->done[thread] |= CW_BIT(i);
    }
    return true;
}

static void search(machine *m, fingerprint print);

/* Searches on from `op` performing next. False if it cannot do so yet. */
static bool try_access(machine *m, litmus_op *op, fingerprint print) {
    const litmus_path *path = m->paths[op->thread];
    uint64_t done = m->done[op->thread];
    uint64_t same = sharing(m, op, path->loads | path->stores);
    uint64_t buffered = same & path->stores & older_than(op);
    size_t variable = cw_litmus_variable_at(m->test, op->address->value);
    const litmus_op *old = op->source = m->memory[variable];
    if (op->data && !may_store(m, op, same)) {
        return false;
    }
    if (buffered && !(done & CW_BIT(cw_highest_bit(buffered)))) {
        op->source = &path->ops[cw_highest_bit(buffered)];
        if (!may_forward(m, op->source, op)) {
            return false;
        }
    }
    print = with(print, id_of(op) << 16 | (op->read ? id_of(op->source) : 0));
    if (op->data) {
        print = with(old ? with(print, id_of(old)) : print, id_of(op));
    }
    if (!is_coherent(m, op, same) || !is_new(m, print)) {
        return true;
    }
    m->done[op->thread] |= bit_of(op);
    m->memory[variable] = op->data ? op : old;
    m->moves[m->move_count++] = (move){op, done};
    evaluate_after(m, op, variable);
    if (settle(m, op->thread)) {
        search(m, print);
    }
    m->move_count--;
    m->memory[variable] = old;
    m->done[op->thread] = done;
    return true;
}

/* ---- The end of a run ---- */

static void keep_witness(const machine *m) {
    for (size_t i = 0; i < m->move_count; i++) {
        const litmus_op *op = m->moves[i].op;
        const litmus_path *path = m->paths[op->thread];
        const litmus_op *source = op->read ? op->source : NULL;
        uint64_t passed = (path->loads | path->stores) & older_than(op) & ~m->moves[i].done;
        *CW_PUSH(m->outcome->arena, m->outcome->witness) = (litmus_step){
            .instr = op->instr,
            .thread = op->thread,
            .tags = op->order.tags,
            .address = op->address->value,
            .read = op->read ? op->read->value : 0,
            .written = op->data ? written_by(op) : 0,
            .source = source ? source->instr : NULL,
            .source_thread = source ? source->thread : 0,
            .forwarded = source && source->thread == op->thread && passed & bit_of(source),
            .passed = passed ? path->ops[cw_lowest_bit(passed)].instr : NULL};
    }
}

/* Only a whole run shows what a test really accesses: a wrong guess may go anywhere. */
static bool check_accesses(const machine *m) {
    const cw_litmus_instr *first[CW_LITMUS_MAX_VARIABLES] = {0};
    for (size_t i = 0; i < m->move_count; i++) {
        const cw_litmus_instr *instr = m->moves[i].op->instr;
        cw_where where = {m->test->path, instr->line};
        size_t variable = cw_litmus_variable_at(m->test, m->moves[i].op->address->value);
        if (variable == m->test->variable_count) {
            return cw_fail(m->error, where,
                           "'%s' can access an address that is no variable's; give "
                           "its register a variable in { }, and no offset",
                           instr->text);
        }
        if (first[variable] && first[variable]->size != instr->size) {
            return cw_fail(m->error, where,
                           "mixed-size accesses are not supported: '%s' and '%s' at "
                           "line %u differ in size on %s",
                           instr->text, first[variable]->text, first[variable]->line,
                           m->test->variables[variable]->name);
        }
        first[variable] = instr;
    }
    return true;
}

static void finish_run(machine *m) {
    const cw_litmus_test *test = m->test;
    if (!check_accesses(m)) {
        m->stopped = m->failed = true;
        return;
    }
    for (size_t t = 0; t < test->thread_count; t++) {
        if (m->paths[t]->cut) {
            m->outcome->incomplete = m->paths[t]->cut;
            return;
        }
        for (size_t reg = 0; reg < CW_LITMUS_REGISTERS; reg++) {
            m->final.registers[t][reg] = m->paths[t]->registers[reg]->value;
        }
    }
    for (size_t i = 0; i < test->variable_count; i++) {
        const litmus_op *store = m->memory[i];
        m->final.variables[i] =
            store ? litmus_stored(test->variables[i], store->instr->size, store->data->value)
                  : test->variables[i]->initial;
    }
    if (litmus_record(m->outcome, &m->final)) {
        keep_witness(m);
        m->stopped = m->bounds.witness_only;
    }
}

/* Those that an access may touch, as bits. */
static uint64_t variables_of(const machine *m, const litmus_op *op) {
    size_t variable = cw_litmus_variable_at(m->test, op->address->value);
    return op->address->needs & ~m->done[op->thread] || variable == m->test->variable_count
               ? UINT64_MAX
               : CW_BIT(variable);
}

/* The variables on which the order of the accesses to come can matter. */
static uint64_t find_contended(const machine *m) {
    uint64_t once = 0;
    uint64_t twice = 0;
    uint64_t written = 0;
    for (size_t t = 0; t < m->threads; t++) {
        const litmus_path *path = m->paths[t];
        CW_EACH_BIT (i, (path->loads | path->stores) & ~m->done[t]) {
            uint64_t variables = variables_of(m, &path->ops[i]);
            twice |= once & variables;
            once |= variables;
            written |= path->ops[i].data ? variables : 0;
        }
    }
    return twice & written;
}

/* Tries `all` the accesses that are ready, or else just one that is not contended: nothing can tell
 * when that performed, so it stands for every other order. */
static bool try_accesses(machine *m, fingerprint print, uint64_t contended, bool all) {
    for (size_t t = 0; t < m->threads; t++) {
        const litmus_path *path = m->paths[t];
        CW_EACH_BIT (i, (path->loads | path->stores) & ~m->done[t]) {
            litmus_op *op = &path->ops[i];
            if (!(op->needs & ~m->done[t]) && !m->stopped &&
                (all || !(variables_of(m, op) & contended)) && !is_held(m, op) &&
                try_access(m, op, print) && !all) {
                return true;
            }
        }
    }
    return false;
}

static void search(machine *m, fingerprint print) {
    if (m->move_count == m->access_count) {
        finish_run(m);
    } else if (m->bounds.witness_only || !try_accesses(m, print, find_contended(m), false)) {
        try_accesses(m, print, 0, true);
    }
}

/* Searches every combination of the paths of the threads from `thread` on. */
static void combine(machine *m, const litmus_paths *paths, size_t thread, fingerprint print) {
    if (thread == m->threads) {
        if (is_new(m, print)) {
            search(m, print);
        }
        return;
    }
    for (size_t i = 0; i < paths[thread].count && !m->stopped; i++) {
        litmus_path *path = m->paths[thread] = paths[thread].at[i];
        unsigned accesses = cw_count_bits(path->loads | path->stores);
        m->done[thread] = 0;
        m->access_count += accesses;
        if (settle(m, thread)) {
            combine(m, paths, thread + 1, with(print, (thread + 1) << 48 | i));
        }
        m->access_count -= accesses;
    }
}

bool litmus_enumerate(litmus_outcome *outcome, const cw_litmus_test *test,
                      const cw_ordering *ordering, litmus_bounds bounds, cw_arena *arena,
                      cw_error *error) {
    *outcome = (litmus_outcome){.test = test, .arena = arena};
    machine m = {.test = test,
                 .threads = test->thread_count,
                 .ordering = ordering,
                 .outcome = outcome,
                 .error = error,
                 .bounds = bounds};
    litmus_paths paths[CW_LITMUS_MAX_THREADS];
    for (unsigned t = 0; t < test->thread_count; t++) {
        paths[t] = litmus_find_paths(outcome, t, ordering, bounds.unroll);
    }
    combine(&m, paths, 0, (fingerprint){0});
    free(m.seen);
    litmus_sort(outcome);
    return !m.failed;
}
