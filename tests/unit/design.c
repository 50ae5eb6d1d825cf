/* The loader's rules, on types made for the purpose. */
#include "test.h"

#include <corewire/design.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct node {
    cw_component base;
    unsigned size, depth;
    cw_policy choose;
    cw_out out, other;
} node;

static void ignore(void *self, cw_msg msg) { (void)self, (void)msg; }

static const cw_param params[] = {CW_UINT(node, size, .init = 1), CW_UINT(node, depth, .help = ""),
                                  CW_POLICY(node, choose, .kind = "rule")};
static const cw_port ports[] = {
    CW_OUT(node, out, cw_instr_msg, .flags = CW_OPTIONAL),
    CW_IN(in, cw_instr_msg, ignore, .flags = CW_OPTIONAL),
    CW_IN(many, cw_instr_msg, ignore, .flags = CW_OPTIONAL | CW_MANY | CW_LATCHED),
    CW_IN(now, cw_instr_msg, ignore, .flags = CW_OPTIONAL | CW_AT_ONCE),
    CW_OUT(node, other, cw_credit_msg, .flags = CW_OPTIONAL),
};
static const cw_port tap_ports[] = {CW_IN(out, cw_instr_msg, ignore, .flags = CW_TAP)};
static const cw_port sink_ports[] = {CW_IN(in, cw_instr_msg, ignore, .flags = 0)};

static const cw_type *const types[] = {
    &(const cw_type){"node", sizeof(node), "box", CW_PARAMS(params), CW_PORTS(ports)},
    &(const cw_type){"small", sizeof(node), "box", CW_PARAMS(params), .ports = ports,
                     .port_count = 2},
    &(const cw_type){"sink", sizeof(node), CW_PORTS(sink_ports)},
    &(const cw_type){"tap", sizeof(node), "view", CW_PORTS(tap_ports)},
    &(const cw_type){"oldest", sizeof(node), "rule", CW_PARAMS(params), .policy = true},
    NULL};

static const char base[] = "[a]\ntype = node\nsize = 2\ndepth = 3\n[b]\ntype = node\n"
                           "[c]\ntype = node\n[wires]\na.out = b.in, c.many\n";

static void put(const char *folder, const char *name, const char *head, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = text ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "%s%s", head, text);
        fclose(file);
    } else {
        unlink(path);
    }
}

static void describe(const cw_design *design, FILE *out) {
    for (const cw_part *p = design->parts.at; p < design->parts.at + design->parts.count; p++) {
        const node *state = p->state;
        fprintf(out, "%s:%u,%u ", p->name, state->size, state->depth);
    }
    for (const cw_wire *w = design->wires.at; w < design->wires.at + design->wires.count; w++) {
        fprintf(out, "| %s>%s.%s+%u ", design->parts.at[w->from].name, design->parts.at[w->to].name,
                w->input->name, w->latency);
    }
    fputc('$', out);
}

/* Loads `text` as top.ini, below a two-line include of `base`. The design's description, or its
 * error, must hold `expected`. */
static void expect(const char *text, const char *set, const char *expected) {
    char folder[] = "/tmp/corewire-XXXXXX";
    CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(folder));
    put(folder, "base.ini", "", base);
    put(folder, "top.ini", "[core]\ninclude = base.ini\n", text);
    cw_arena *arena = cw_arena_new();
    cw_registry *registry = cw_registry_new(types, "/nowhere");
    cw_overrides overrides = {.sets = cw_split(arena, set, ";")};
    cw_error error = {0};
    cw_design *design =
        cw_design_load(registry, cw_format(arena, "%s/top.ini", folder), &overrides, &error);
    if (design) {
        FILE *out = fmemopen(error.text, sizeof error.text, "w");
        describe(design, out);
        fclose(out);
    }
    if (!strstr(error.text, expected)) {
        printf("\nexpected: %s\n     got: %s\n", expected, error.text);
    }
    CU_ASSERT_PTR_NOT_NULL(strstr(error.text, expected));
    cw_design_free(design);
    cw_registry_free(registry);
    cw_arena_free(arena);
    put(folder, "base.ini", "", NULL);
    put(folder, "top.ini", "", NULL);
    rmdir(folder);
}

TEST(later_layers_override_earlier_ones) {
    expect("[A]\nSIZE = 5\n[b]\nsize = 6", "b.size=7", "a:5,3 b:7,0 c:1,0 | a>b.in+0 | a>c.many");
    expect("[a]\ntype = NODE", "", "a:2,3");
    expect("[a]\ntype = small\nsize = 4", "", "a:4,0 b:1,0 c:1,0 | a>b.in+0");
    expect("", "a.size=9;a.type=small", "a:9,0");
    expect("[node]", "", "node:1,0");
    expect("[b]\ntype = none", "", "a:2,3 c:1,0 | a>c.many+0 $");
    expect("[c]\ntype = small", "", "c:1,0 | a>b.in+0 $");
}

TEST(wires_are_replaced_added_retimed_and_removed) {
    expect("[wires]\nc.out = b.in", "", "c:1,0 | a>c.many+0 | c>b.in+0 $");
    expect("[wires]\nb.out = c.many+2", "", "| a>c.many+0 | b>c.many+2 $");
    expect("", "wires.a.out=b.in + 3", "c:1,0 | a>b.in+3 | a>c.many+0 $");
    expect("[wires]\na.out = -b.in", "", "c:1,0 | a>c.many+0 $");
    expect("[wires]\na.out = c.in, none", "", "c:1,0 | a>c.in+0 $");
    expect("[wires]\nb.out = a.many +1\n@box.out = a.many\nc.out = -a.many", "",
           "| a>a.many+0 | a>b.in+0 | a>c.many+0 | b>a.many+1 $");
    expect("[wires]\n@small.out = *.many", "", "c:1,0 | a>b.in+0 | a>c.many+0 $");
}

TEST(a_tap_wires_itself_unless_it_is_named) {
    expect("[tap]", "", "| a>tap.out+0 | b>tap.out+0 | c>tap.out+0 $");
    expect("[tap]\n[wires]\nb.out = tap.out", "", "| a>c.many+0 | b>tap.out+0 $");
}

TEST(a_sub_model_is_overridden_and_wired_from_outside) {
    expect("[x]\nmodel = base.ini\n[x.a]\nsize = 8\n[x.b]\ntype = none\n[wires]\nx.a.out = c.in",
           "x.c.depth=4",
           "x.a:8,3 x.c:1,4 | a>b.in+0 | a>c.many+0 | x.a>c.in+0 | x.a>x.c.many+0 $");
    expect("[x]\nmodel = base.ini", "x.wires.a.out=none", "| a>c.many+0 $");
    expect("[x]\nmodel = base.ini\n[x.a]\nsize = 8\n[wires]\nx.a.out = c.in", "x.type=none",
           "c:1,0 | a>b.in+0 | a>c.many+0 $");
    expect("[x]\nmodel = base.ini\n[x.a]\nsize = 8\n[y]\nmodel = base.ini\n[*.a]\nsize = 7", "",
           "x.a:8,3 x.b:1,0 x.c:1,0 y.a:7,3");
    expect("[x]\nmodel = top.ini", "", "top.ini:4: a design may have at most");
    expect("[x]\nmodel = base.ini\n[y.a]", "",
           "top.ini:5: unknown sub-model 'y'; did you mean 'x'");
}

TEST(each_mistake_has_a_place_and_a_cause) {
    expect("[a]\nsise = 1", "", "top.ini:4: unknown key 'sise' in [a]; did you mean 'size'?");
    expect("", "aa.size=1", "--set aa.size=1: unknown section 'aa'; did you mean 'a'?");
    expect("[x]\nmodel = base.ini", "x.node.type=node;node.size=1", "mean 'x.node', or '*.node'");
    expect("", "node.size=1", "--set node.size=1: unknown section 'node'");
    expect("", "size=1", "--set size=1: write SECTION.KEY=VALUE");
    expect("[d]\ntype = none", "", "top.ini:4: unknown section 'd'");
    expect("[a]\nchoose = oldist", "", "top.ini:4: unknown rule 'oldist'; did you mean 'oldest'?");
    expect("[oldest]\nchoose = oldest", "", "top.ini:4: policies nest");
    expect("[wires]\nb.in = a.out", "", "top.ini:4: b.in is an input");
    expect("[wires]\n@bx.out = a.many", "", "top.ini:4: unknown type or kind 'bx'");
    expect("[wires]\n*.ot = a.many", "", "top.ini:4: unknown output port 'ot'");
    expect("[wires]\na.out = c.in\nb.out = c.in", "",
           "top.ini:5: c.in is already wired from a.out");
    expect("[wires]\na.out = c.now +1", "", "top.ini:4: the wire from a.out to c.now cannot have");
    expect("[wires]\na.out = c.in 1", "", "top.ini:4: 'c.in 1' is no port");
    expect("[wires]\na.out = b.in c.in", "", "top.ini:4: 'b.in c.in' is no port");
    expect("[wires]\na.out = -c.in", "", "top.ini:4: there is no wire from a.out to c.in");
    expect("[b]\ntype = sink\n[a]\ntype = none", "", "top.ini:6: missing wire: the input b.in");
}

TEST(only_immediate_inputs_without_latency_make_a_loop) {
    expect("[wires]\nb.out = a.in", "",
           "top.ini:4: zero-latency loop of immediate inputs: a.out -> b.in, b.out -> a.in;");
    expect("[wires]\nb.out = a.in +1", "", "| b>a.in+1 $");
    expect("[wires]\nb.out = a.many", "", "| b>a.many+0 $");
}
