/* The minimal average latency of a reservation table, by Howard's policy iteration.
 *
 * The graph is not the textbook's, whose states have an edge for every permitted latency. Here a
 * state is the pipeline in a cycle that permits a start, and has two edges: start, or wait. The
 * best schedule is the cycle of this graph with the most starts for its time. */
#include <corewire/reservation.h>

#include <string.h>

enum { START, WAIT };
enum { MOST_GREEDY = 64, LONGEST_WALK = 1 << 16 };

typedef struct node {
    uint32_t next[2];
    uint8_t time[2];
    uint8_t choice;
    uint8_t mark; /* the round in which it was last valued, or ON_PATH */
} node;

enum { ON_PATH = UINT8_MAX };

/* Starts in so much time, in lowest terms. */
typedef struct rate {
    int32_t starts, time;
} rate;

typedef struct worth {
    rate rate;    /* of the cycle that its choices lead to */
    int64_t bias; /* starts ahead of that rate on the way there, times rate.time */
} worth;

typedef struct graph {
    const cw_table *table;
    cw_arena *scratch;
    size_t count, room;
    uint64_t *masks;
    node *nodes;
    uint32_t *slots; /* an open hash table of 2 * room node numbers, each plus one */
    worth *worths;
    uint32_t *path;
    CW_LIST(uint32_t) cycles; /* a node on each cycle of the present choices */
    uint8_t round;
} graph;

/* Moves on to the next cycle that permits a start, and returns how far that is. */
static unsigned advance(uint64_t *mask) {
    uint64_t free_cycles = ~(*mask | 1);
    unsigned time = free_cycles ? cw_lowest_bit(free_cycles) : 64;
    *mask = time < 64 ? *mask >> time : 0;
    return time;
}

static uint32_t *slot_of(const graph *g, uint64_t mask) {
    size_t last = 2 * g->room - 1;
    size_t at = (size_t)(mask * UINT64_C(0x9e3779b97f4a7c15) >> 40) & last;
    while (g->slots[at] && g->masks[g->slots[at] - 1] != mask) {
        at = (at + 1) & last;
    }
    return &g->slots[at];
}

static void grow(graph *g) {
    g->room = g->room ? 8 * g->room : CW_TABLE_STATES >> 12;
    uint64_t *masks = CW_NEW(g->scratch, uint64_t, g->room);
    node *nodes = CW_NEW(g->scratch, node, g->room);
    if (g->count) {
        memcpy(masks, g->masks, g->count * sizeof *masks);
        memcpy(nodes, g->nodes, g->count * sizeof *nodes);
    }
    g->masks = masks;
    g->nodes = nodes;
    g->slots = CW_NEW(g->scratch, uint32_t, 2 * g->room);
    for (uint32_t i = 0; i < g->count; i++) {
        *slot_of(g, masks[i]) = i + 1;
    }
}

static bool find_node(graph *g, uint64_t mask, uint32_t *number) {
    if (g->count == g->room && g->room < CW_TABLE_STATES) {
        grow(g);
    }
    uint32_t *slot = slot_of(g, mask);
    if (!*slot) {
        if (g->count == CW_TABLE_STATES) {
            return false;
        }
        g->masks[g->count++] = mask;
        *slot = (uint32_t)g->count;
    }
    *number = *slot - 1;
    return true;
}

static bool explore(graph *g) {
    uint32_t next = 0;
    find_node(g, 0, &next);
    for (size_t i = 0; i < g->count; i++) {
        for (int choice = START; choice <= WAIT; choice++) {
            uint64_t mask = g->masks[i] | (choice == START ? g->table->collisions : 0);
            unsigned time = advance(&mask);
            if (!find_node(g, mask, &next)) {
                return false;
            }
            g->nodes[i].next[choice] = next;
            g->nodes[i].time[choice] = (uint8_t)time;
        }
    }
    return true;
}

static uint32_t follow(const graph *g, uint32_t at) {
    return g->nodes[at].next[g->nodes[at].choice];
}

static worth worth_of(const graph *g, const node *from, int choice) {
    worth value = g->worths[from->next[choice]];
    value.bias +=
        (choice == START ? value.rate.time : 0) - (int64_t)value.rate.starts * from->time[choice];
    return value;
}

static int64_t compare(rate a, rate b) {
    return (int64_t)a.starts * b.time - (int64_t)b.starts * a.time;
}

/* Values the cycle that fills the end of the path from `entry` on, and takes it off the path. Its
 * lowest node has bias 0, so a cycle that stays keeps its values and the iteration ends. */
static size_t value_cycle(graph *g, uint32_t entry, size_t length) {
    rate of = {0, 0};
    size_t first = length;
    size_t lowest = length - 1;
    do {
        const node *member = &g->nodes[g->path[--first]];
        of.starts += member->choice == START;
        of.time += member->time[member->choice];
        lowest = g->path[first] < g->path[lowest] ? first : lowest;
    } while (g->path[first] != entry);
    int32_t divisor = of.time;
    for (int32_t rest = of.starts, next = 0; rest; divisor = rest, rest = next) {
        next = divisor % rest;
    }
    uint32_t root = g->path[lowest];
    g->worths[root] = (worth){{of.starts / divisor, of.time / divisor}, 0};
    g->nodes[root].mark = g->round;
    *CW_PUSH(g->scratch, g->cycles) = root;
    for (size_t at = lowest; (at = (at == first ? length : at) - 1) != lowest;) {
        node *member = &g->nodes[g->path[at]];
        g->worths[g->path[at]] = worth_of(g, member, member->choice);
        member->mark = g->round;
    }
    return first;
}

static void value_choices(graph *g) {
    g->round = g->round == 1 ? 2 : 1;
    g->cycles.count = 0;
    for (uint32_t i = 0; i < g->count; i++) {
        size_t length = 0;
        uint32_t at = i;
        for (; g->nodes[at].mark != g->round && g->nodes[at].mark != ON_PATH; at = follow(g, at)) {
            g->nodes[at].mark = ON_PATH;
            g->path[length++] = at;
        }
        if (g->nodes[at].mark == ON_PATH) {
            length = value_cycle(g, at, length);
        }
        while (length--) {
            node *member = &g->nodes[g->path[length]];
            g->worths[g->path[length]] = worth_of(g, member, member->choice);
            member->mark = g->round;
        }
    }
}

/* Later nodes go first and pass their gains on at once, which saves rounds. */
static bool improve_choices(graph *g) {
    bool changed = false;
    for (size_t i = g->count; i--;) {
        node *at = &g->nodes[i];
        worth held = worth_of(g, at, at->choice);
        worth other = worth_of(g, at, !at->choice);
        int64_t lead = compare(other.rate, held.rate);
        if (lead > 0 || (lead == 0 && other.bias > held.bias)) {
            at->choice = !at->choice;
            held = other;
            changed = true;
        }
        g->worths[i] = held;
    }
    return changed;
}

static void add_latency(cw_latency_cycle *cycle, unsigned latency, cw_arena *arena) {
    *CW_PUSH(arena, cycle->latencies) = latency;
    cycle->period += latency;
}

/* Turns the cycle so that it reads as the textbooks print it: the smallest latencies first. */
static cw_latency_cycle turned(cw_latency_cycle cycle, cw_arena *arena) {
    size_t count = cycle.latencies.count;
    const unsigned *at = cycle.latencies.at;
    size_t least = 0;
    for (size_t turn = 1; turn < count; turn++) {
        size_t same = 0;
        while (same < count && at[(turn + same) % count] == at[(least + same) % count]) {
            same++;
        }
        least =
            same < count && at[(turn + same) % count] < at[(least + same) % count] ? turn : least;
    }
    cw_latency_cycle result = {0};
    for (size_t i = 0; i < count; i++) {
        add_latency(&result, at[(least + i) % count], arena);
    }
    return result;
}

static cw_latency_cycle cycle_at(const graph *g, uint32_t first, cw_arena *arena) {
    while (g->nodes[first].choice != START) {
        first = follow(g, first);
    }
    cw_latency_cycle cycle = {0};
    uint32_t at = first;
    do {
        unsigned latency = 0;
        do {
            latency += g->nodes[at].time[g->nodes[at].choice];
            at = follow(g, at);
        } while (g->nodes[at].choice != START);
        add_latency(&cycle, latency, g->scratch);
    } while (at != first);
    return turned(cycle, arena);
}

static uint32_t best_cycle(const graph *g) {
    uint32_t best = 0;
    for (size_t i = 0; i < g->cycles.count; i++) {
        uint32_t other = g->cycles.at[i];
        best = !i || compare(g->worths[other].rate, g->worths[best].rate) > 0 ? other : best;
    }
    return best;
}

static bool is_at_bound(const graph *g, uint32_t at) {
    return compare(g->worths[at].rate, (rate){1, (int32_t)g->table->lower_bound}) == 0;
}

/* Every node starts by choosing START, so the first cycles are the greedy ones. */
static void solve(graph *g, cw_table_schedules *found, cw_arena *arena) {
    g->worths = CW_NEW(g->scratch, worth, g->count);
    g->path = CW_NEW(g->scratch, uint32_t, g->count);
    value_choices(g);
    for (size_t i = 0; i < CW_MIN(g->cycles.count, MOST_GREEDY); i++) {
        *CW_PUSH(arena, found->greedy) = cycle_at(g, g->cycles.at[i], arena);
    }
    found->more_greedy = g->cycles.count > MOST_GREEDY;
    uint32_t best = best_cycle(g);
    rate reached = g->worths[best].rate;
    found->best = cycle_at(g, best, arena);
    while (!is_at_bound(g, best) && improve_choices(g)) {
        value_choices(g);
        best = best_cycle(g);
        if (compare(g->worths[best].rate, reached) > 0) {
            reached = g->worths[best].rate;
            found->best = cycle_at(g, best, arena);
        }
    }
}

/* The cycle that greedy starts fall into from an idle pipeline; empty if that takes too long. */
static cw_latency_cycle walk_greedily(const cw_table *table, cw_arena *arena) {
    uint64_t mask = 0;
    for (size_t i = 0; i < LONGEST_WALK; i++) {
        mask |= table->collisions;
        advance(&mask);
    }
    cw_latency_cycle cycle = {0};
    uint64_t first = mask;
    do {
        mask |= table->collisions;
        add_latency(&cycle, advance(&mask), arena);
    } while (mask != first && cycle.latencies.count < LONGEST_WALK / 16);
    return mask == first ? turned(cycle, arena) : (cw_latency_cycle){0};
}

static bool is_permitted(const cw_table *table, unsigned constant) {
    for (unsigned multiple = constant; multiple < 64; multiple += constant) {
        if (table->collisions >> multiple & 1) {
            return false;
        }
    }
    return true;
}

/* Sparse tables have the most states, but a plain schedule often meets their lower bound. */
static bool meet_bound(const cw_table *table, cw_table_schedules *found, cw_arena *arena) {
    cw_latency_cycle greedy = walk_greedily(table, arena);
    found->more_greedy = true;
    if (greedy.period) {
        *CW_PUSH(arena, found->greedy) = greedy;
    }
    if (greedy.period && greedy.period == greedy.latencies.count * table->lower_bound) {
        found->best = greedy;
    } else if (is_permitted(table, table->lower_bound)) {
        add_latency(&found->best, table->lower_bound, arena);
    }
    return found->best.period;
}

bool cw_table_schedule(const cw_table *table, cw_table_schedules *found, cw_arena *arena,
                       cw_error *error) {
    *found = (cw_table_schedules){0};
    graph g = {.table = table, .scratch = cw_arena_new()};
    bool whole = explore(&g);
    if (whole) {
        solve(&g, found, arena);
    }
    cw_arena_free(g.scratch);
    return whole || meet_bound(table, found, arena) ||
           cw_fail(error, table->where,
                   "the table has more than the limit of %d states; its minimal average latency "
                   "is from %u to %u. Shorten it, or split the pipeline in two",
                   CW_TABLE_STATES, table->lower_bound, table->upper_bound);
}
