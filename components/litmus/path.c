/* Runs a thread symbolically, once for each combination of guesses, and asks the ordering what
 * each operation has to wait for. */
#include "path.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_PATH = 1024 }; /* in instructions; each makes at most two guesses */
enum { MOST_WORK = 100000 };  /* the instructions on all the paths of a thread */

typedef struct loop {
    uint64_t rounds;
    size_t guesses; /* made by the time it last went round */
} loop;

typedef struct builder {
    const cw_ordering *ordering;
    litmus_outcome *outcome;
    cw_arena *arena;
    const cw_litmus_thread *thread;
    unsigned thread_index;
    uint64_t unroll;
    size_t work;
    bool guesses[2 * LONGEST_PATH]; /* the first `fixed` come from the path before */
    size_t guess_count, fixed;
    loop *loops; /* by instruction */

    litmus_path *path;
    litmus_op ops[LITMUS_MAX_OPS];
    uint64_t fences[LITMUS_MAX_OPS + 1]; /* the rules enabled just before each operation */
    size_t pairs[LITMUS_MAX_OPS];
    size_t reservation; /* one more than the index of the load that holds it */
} builder;

static const litmus_value zero = {0};

/* ---- Values ---- */

void litmus_evaluate(litmus_value *v) {
    switch (v->form) {
    case LITMUS_OPERAND:
        v->value = cw_litmus_operand_value(v->operand, v->a->value);
        break;
    case LITMUS_COMPUTED:
        v->value = cw_litmus_compute(v->alu, v->size, v->a->value, v->b->value);
        break;
    case LITMUS_RESULT:
        v->value = cw_litmus_result(v->instr, v->a->value);
        break;
    case LITMUS_CHOSEN:
        v->value = v->a->value ? v->b->value : v->c->value;
        break;
    default:
        break;
    }
}

/* Dependencies are syntactic, so a value that is known beforehand still has them. */
static const litmus_value *derive(builder *b, litmus_value value) {
    const litmus_value *inputs[] = {value.a, value.b, value.c};
    bool given = true;
    for (size_t i = 0; i < CW_COUNT(inputs) && inputs[i]; i++) {
        value.needs |= inputs[i]->needs;
        value.picks |= inputs[i]->picks;
        given &= inputs[i]->form == LITMUS_GIVEN;
    }
    litmus_value *made = cw_copy(b->arena, &value, sizeof value);
    if (given) {
        litmus_evaluate(made);
        made->form = LITMUS_GIVEN;
    } else {
        *CW_PUSH(b->arena, b->path->computed) = made;
    }
    return made;
}

static const litmus_value *operand(builder *b, const cw_litmus_operand *from) {
    const litmus_value *reg = b->path->registers[from->reg];
    if (!(from->constant || from->inverted ||
          (from->reg && (from->size || from->left || from->right)))) {
        return reg;
    }
    return derive(b, (litmus_value){.form = LITMUS_OPERAND, .operand = from, .a = reg});
}

static const litmus_value *compute(builder *b, cw_litmus_alu alu, unsigned size,
                                   const litmus_value *x, const litmus_value *y) {
    return derive(
        b, (litmus_value){.form = LITMUS_COMPUTED, .alu = alu, .size = size, .a = x, .b = y});
}

static const litmus_value *apply(builder *b, const cw_litmus_instr *instr) {
    const litmus_value *x = operand(b, &instr->a);
    return compute(b, instr->alu, instr->size, x, operand(b, &instr->b));
}

/* `value`, as chosen by `condition`. */
static const litmus_value *picked(builder *b, const litmus_value *value,
                                  const litmus_value *condition) {
    b->path->picks = true;
    return derive(b, (litmus_value){.form = LITMUS_COMPUTED,
                                    .size = 8,
                                    .a = &zero,
                                    .b = value,
                                    .picks = condition->needs | condition->picks});
}

static void set_result(builder *b, const cw_litmus_instr *instr, const litmus_value *value) {
    if (instr->result) {
        b->path->registers[instr->result] =
            derive(b, (litmus_value){.form = LITMUS_RESULT, .instr = instr, .a = value});
    }
}

/* ---- Operations ---- */

static void depend(litmus_op *op, const litmus_value *value) {
    op->needs |= value->needs & ~CW_BIT(op->index);
    op->behind |= (value->needs | value->picks) & ~CW_BIT(op->index);
}

static litmus_op *add_op(builder *b, const cw_litmus_instr *instr, unsigned tags) {
    unsigned index = (unsigned)b->path->count++;
    litmus_op *op = &b->ops[index];
    *op = (litmus_op){.instr = instr, .thread = b->thread_index, .index = index, .address = &zero};
    cw_order_describe(b->ordering, tags, instr->fence, &op->order);
    b->fences[index + 1] = op->order.enables;
    b->pairs[index] = 0;
    return op;
}

static bool guess(builder *b) {
    if (b->guess_count >= b->fixed) {
        b->guesses[b->guess_count] = false;
    }
    return b->guesses[b->guess_count++];
}

/* Guesses a condition that is not known beforehand, and has `op` check the guess. */
static bool decide(builder *b, litmus_op *op, const litmus_value *condition) {
    depend(op, condition);
    op->guard = condition;
    op->expected = condition->form == LITMUS_GIVEN ? condition->value != 0 : guess(b);
    return op->expected;
}

static litmus_op *add_access(builder *b, const cw_litmus_instr *instr, unsigned tags) {
    litmus_op *op = add_op(b, instr, tags);
    const litmus_value *base = operand(b, &instr->a);
    const litmus_value *index = operand(b, &instr->b);
    op->address = index == &zero ? base : compute(b, CW_LITMUS_ADD, 8, base, index);
    depend(op, op->address);
    if (tags & CW_TAG_R) {
        op->read = CW_NEW(b->arena, litmus_value, 1);
        *op->read = (litmus_value){.form = LITMUS_READ, .needs = CW_BIT(op->index)};
    }
    return op;
}

static void set_data(litmus_op *store, const litmus_value *data) {
    store->data = data;
    depend(store, data);
}

static litmus_op *add_paired_store(builder *b, const cw_litmus_instr *instr, unsigned tags,
                                   size_t load) {
    litmus_op *store = add_access(b, instr, tags);
    b->pairs[store->index] = load + 1;
    store->needs |= CW_BIT(load);
    store->behind |= CW_BIT(load);
    return store;
}

static void run_conditional(builder *b, const cw_litmus_instr *instr) {
    litmus_value *flag = CW_NEW(b->arena, litmus_value, 1);
    flag->value = !(b->reservation && guess(b));
    if (!flag->value) {
        litmus_op *store = add_paired_store(b, instr, instr->tags | CW_TAG_W, b->reservation - 1);
        set_data(store, operand(b, &instr->c));
        flag->needs = b->ordering->hooks.flag_depends ? CW_BIT(store->index) : 0;
    }
    b->reservation = 0;
    set_result(b, instr, flag);
}

/* The load of an atomic, which is also its store if the two are fused and it `writes`. */
static litmus_op *add_atomic_load(builder *b, const cw_litmus_instr *instr, bool writes) {
    unsigned tags = instr->tags | CW_TAG_ACCESS;
    bool fused = writes && !b->ordering->hooks.split_atomics;
    return add_access(b, instr, fused ? tags : cw_order_half(tags, CW_TAG_R));
}

static litmus_op *add_atomic_store(builder *b, litmus_op *load) {
    unsigned tags = cw_order_half(load->instr->tags | CW_TAG_ACCESS, CW_TAG_W);
    return load->order.tags & CW_TAG_W ? load : add_paired_store(b, load->instr, tags, load->index);
}

static void run_update(builder *b, const cw_litmus_instr *instr) {
    litmus_op *load = add_atomic_load(b, instr, true);
    const litmus_value *data = operand(b, &instr->c);
    if (instr->alu != CW_LITMUS_MOVE) {
        data = compute(b, instr->alu, instr->size, load->read, data);
    }
    set_data(add_atomic_store(b, load), data);
    set_result(b, instr, load->read);
}

static void run_compare_swap(builder *b, const cw_litmus_instr *instr) {
    bool swaps = guess(b);
    bool pick = b->ordering->hooks.pick;
    litmus_op *load = add_atomic_load(b, instr, swaps);
    const litmus_value *wanted = operand(b, &instr->d);
    const litmus_value *equal = compute(b, CW_LITMUS_EQUAL, instr->size, load->read, wanted);
    const litmus_value *result = load->read;
    if (swaps) {
        litmus_op *store = add_atomic_store(b, load);
        const litmus_value *data = operand(b, &instr->c);
        litmus_value chosen = {.form = LITMUS_CHOSEN, .a = equal, .b = data, .c = data};
        set_data(store, pick ? picked(b, data, equal) : derive(b, chosen));
        /* The two are equal, so the result may as well come from the register. */
        result = pick && guess(b) ? picked(b, wanted, equal) : result;
    }
    litmus_op *check = add_op(b, instr, 0);
    depend(check, equal);
    check->guard = equal;
    check->expected = swaps;
    set_result(b, instr, result);
}

static void run_select(builder *b, const cw_litmus_instr *instr) {
    const litmus_value *condition = apply(b, instr);
    const litmus_value *yes = operand(b, &instr->c);
    const litmus_value *no = operand(b, &instr->d);
    if (b->ordering->hooks.pick) {
        set_result(b, instr,
                   picked(b, decide(b, add_op(b, instr, 0), condition) ? yes : no, condition));
    } else {
        set_result(
            b, instr,
            derive(b, (litmus_value){.form = LITMUS_CHOSEN, .a = condition, .b = yes, .c = no}));
    }
}

static void run_fence(builder *b, const cw_litmus_instr *instr) {
    const litmus_op *op = add_op(b, instr, 0);
    if (!op->order.leads) {
        b->fences[--b->path->count] |= op->order.enables;
    }
}

/* Returns the next instruction. */
static size_t run_branch(builder *b, const cw_litmus_instr *instr, size_t next) {
    const litmus_value *condition = apply(b, instr);
    bool taken = condition->value;
    if (condition->needs | condition->picks) {
        litmus_op *op = add_op(b, instr, CW_TAG_BRANCH);
        depend(op, condition);
        taken = instr->target != next && decide(b, op, condition);
    }
    if (!taken || instr->target >= next) {
        return taken ? instr->target : next;
    }
    /* A round that needed no guess is a counted loop's, which may run to its end. */
    loop *rounds = &b->loops[next - 1];
    rounds->rounds += rounds->guesses != b->guess_count;
    rounds->guesses = b->guess_count;
    if (rounds->rounds > b->unroll) {
        b->path->cut = cw_format(b->arena,
                                 "the loop at line %u can repeat more than the bound of %" PRIu64
                                 " times (--unroll)",
                                 instr->line, b->unroll);
    }
    return instr->target;
}

static size_t run(builder *b, const cw_litmus_instr *instr, size_t next) {
    switch (instr->kind) {
    case CW_LITMUS_COMPUTE:
        set_result(b, instr, apply(b, instr));
        break;
    case CW_LITMUS_SELECT:
        run_select(b, instr);
        break;
    case CW_LITMUS_BRANCH:
        return run_branch(b, instr, next);
    case CW_LITMUS_FENCE:
        run_fence(b, instr);
        break;
    case CW_LITMUS_LOAD:
        set_result(b, instr, add_access(b, instr, instr->tags | CW_TAG_R)->read);
        b->reservation = instr->tags & CW_TAG_ATOMIC ? b->path->count : b->reservation;
        break;
    case CW_LITMUS_STORE:
        set_data(add_access(b, instr, instr->tags | CW_TAG_W), operand(b, &instr->c));
        break;
    case CW_LITMUS_CONDITIONAL:
        run_conditional(b, instr);
        break;
    case CW_LITMUS_UPDATE:
        run_update(b, instr);
        break;
    case CW_LITMUS_COMPARE_SWAP:
        run_compare_swap(b, instr);
        break;
    }
    return next;
}

/* ---- Paths ---- */

/* Asks about each older operation, so that the search need ask again only where addresses matter.
 */
static void order_op(builder *b, litmus_op *op) {
    cw_ordering plain = *b->ordering;
    plain.hooks.refine = NULL;
    uint64_t between = 0;
    cw_order_access younger = {.op = &op->order};
    for (size_t i = op->index; i--;) {
        const litmus_op *older = &b->path->ops[i];
        between |= b->fences[i + 1];

        cw_order_access access = {.op = &older->order};
        uint64_t rules = cw_order_holds(&plain, &access, &younger, between);
        b->outcome->applied |= rules | cw_order_withholds(&plain, &access, &younger, false);
        access.addressed = true;
        if (rules && b->ordering->hooks.refine) {
            op->held |= CW_BIT(i);
            op->between = op->between ? op->between : CW_NEW(b->arena, uint64_t, op->index);
            op->between[i] = between;
        } else if (cw_order_holds(&plain, &access, &younger, between)) {
            op->needs |= CW_BIT(i);
            op->behind |= CW_BIT(i);
        } else if (rules) {
            depend(op, older->address);
        }
    }
}

static void finish_path(builder *b) {
    litmus_path *path = b->path;
    path->ops = cw_copy(b->arena, b->ops, path->count * sizeof *b->ops);

    for (size_t i = 0; i < path->count; i++) {
        litmus_op *op = &path->ops[i];
        op->pair = b->pairs[i] ? &path->ops[b->pairs[i] - 1] : NULL;
        path->loads |= op->read ? CW_BIT(i) : 0;
        path->stores |= op->data ? CW_BIT(i) : 0;
        path->paired |= op->pair ? CW_BIT(i) : 0;
        path->others |= op->read || op->data ? 0 : CW_BIT(i);
        order_op(b, op);
    }
}

static litmus_path *build_path(builder *b) {
    const cw_litmus_thread *thread = b->thread;
    litmus_path *path = b->path = CW_NEW(b->arena, litmus_path, 1);
    for (size_t reg = 0; reg < CW_LITMUS_REGISTERS; reg++) {
        litmus_value initial = {.value = cw_litmus_initial(thread->registers[reg])};
        path->registers[reg] = initial.value ? cw_copy(b->arena, &initial, sizeof initial) : &zero;
    }
    memset(b->loops, 0, thread->code.count * sizeof *b->loops);
    b->guess_count = b->reservation = b->fences[0] = 0;
    for (size_t at = 0, length = 0; at < thread->code.count && !path->cut; length++) {
        const cw_litmus_instr *instr = &thread->code.at[at];
        if (length == LONGEST_PATH || path->count + 3 > LITMUS_MAX_OPS) {
            path->cut = cw_format(b->arena,
                                  "at line %u, P%u runs past the bound of %d accesses and "
                                  "branches, or %d instructions",
                                  instr->line, b->thread_index, LITMUS_MAX_OPS - 2, LONGEST_PATH);
        } else {
            at = run(b, instr, at + 1);
            b->work++;
        }
    }
    finish_path(b);
    return path;
}

litmus_paths litmus_find_paths(litmus_outcome *outcome, unsigned thread,
                               const cw_ordering *ordering, uint64_t unroll) {
    builder b = {.ordering = ordering,
                 .outcome = outcome,
                 .arena = outcome->arena,
                 .thread = outcome->test->threads[thread],
                 .thread_index = thread,
                 .unroll = unroll};
    b.loops = CW_NEW(b.arena, loop, b.thread->code.count);
    litmus_paths paths = {0};
    while (b.work < MOST_WORK) {
        litmus_path *path = build_path(&b);
        *CW_PUSH(b.arena, paths) = path;
        /* Count in binary: the last guess that was "no" becomes "yes", and later ones start over.
         */
        for (b.fixed = b.guess_count; b.fixed && b.guesses[b.fixed - 1];) {
            b.fixed--;
        }
        if (!b.fixed) {
            return paths;
        }
        b.guesses[b.fixed - 1] = true;
    }
    outcome->incomplete = cw_format(
        b.arena,
        "the ways through P%u's branches have more than the bound of %d instructions in all",
        thread, MOST_WORK);
    return paths;
}
