"""The load/store unit with addresses: forwarding, speculation and ordering rules."""
import random
import re

import pytest
from harness import EXAMPLES, build_plugin, corewire, needs_llvm, run, write

LATE_STORE = "int_div r3 <- r4\nstore [r3] <- r5 addr=0x8000\n"
STORE_MISS = "store [r2] <- r3 addr=0x1000000 stride=64\n"
NO_PREFETCH = ("l1d.prefetcher=none", "lsu.prefetch_stores=no")


def play(text, *sets, core="medium", passes=600, warm=100):
    """Counters, with the cycles of a pass as `each` and the ordering view by rule."""
    result = run(core, write("a.ops", text), f"--iterations={passes}", "--view=ordering",
                 f"--warmup={warm * len(text.strip().splitlines())}", *(f"--set={key}" for key in sets))
    rules = {cost["rule"]: cost for cost in result["views"]["ordering"]}
    return {**result["stats"], "each": result["cycles"] / (passes - warm), "rules": rules}


def on_all_cores(*sets):
    return [f"--set=*.{key}" for key in sets]


@pytest.mark.parametrize("core", ["little", "medium"])
@pytest.mark.parametrize("latency", [3, 7])
def test_forwarding_latency(core, latency):
    stats = play("store [r2] <- r1 addr=0x8000\nload r1 <- [r2] addr=0x8004 size=4",
                 f"lsu.forward_latency={latency}", core=core)
    assert stats["each"] == pytest.approx(latency, abs=0.02)
    assert stats["lsu.forwards"] == pytest.approx(500, abs=2)


def test_a_read_modify_write_forwards_its_result():
    assert play("int_mul [r2] <- [r2] addr=0x8000")["each"] == pytest.approx(4 + 3, abs=0.02)


def test_a_partial_overlap_waits_for_the_store_to_perform():
    stats = play("store [r2] <- r1 addr=0x8004 size=4\nload r1 <- [r2] addr=0x8000")
    assert stats["lsu.forwards"] == 0 and stats["each"] > 6
    assert stats["lsu.partial_overlaps"] == pytest.approx(500, abs=2)


def test_the_penalty_of_a_partial_overlap():
    chain = "store [r2] <- r1 addr=0x8004 size=4\nload r1 <- [r2] addr=0x8000"
    assert play(chain, "lsu.overlap_penalty=9")["each"] == pytest.approx(play(chain)["each"] + 9, abs=0.05)


@pytest.mark.parametrize("stride, each", [(8, 0.5), (64, 1)])
def test_ordered_stores_merge_within_a_line(stride, each):
    stats = play(f"store [r2] <- r3 addr=0x8000 stride={stride} wrap=256", "lsu.drain_width=1", "lsu.merge_stores=2",
                 core="big", passes=4000, warm=2000)
    assert stats["each"] == pytest.approx(each, rel=0.05)


def test_an_access_across_lines_reads_both():
    assert play("load r1 <- [r1] addr=0x803c", warm=0)["l1d.load_accesses"] == 1200


def test_store_sets_learn_from_a_replay():
    collides = LATE_STORE + "load r6 <- [r2] addr=0x8000"
    prefix = "load r7 <- [r2] addr=0x8000\n"
    assert play(collides, "lsu.speculation=always")["lsu.alias_replays"] > 400
    assert play(collides, warm=0)["lsu.alias_replays"] == 1
    assert play(prefix + collides, warm=0)["lsu.alias_replays"] <= 2
    assert play(collides, "lsu.forget=100", warm=0)["lsu.alias_replays"] > 3
    for speculation in ("never", "perfect"):
        assert play(collides, f"lsu.speculation={speculation}", warm=0)["lsu.alias_replays"] == 0


def test_loads_pass_unknown_stores():
    apart = "int_mul r3 <- r1\nstore [r3] <- r5 addr=0x8000\nload r1 <- [r1] addr=0x9000"
    assert play(apart)["each"] == pytest.approx(4, abs=0.02)
    assert play(apart, "lsu.speculation=never")["each"] == pytest.approx(3 + 4, abs=0.02)


@pytest.mark.parametrize("core", ["little", "medium"])
def test_the_store_buffer_hides_a_miss_until_it_is_full(core):
    burst = "repeat 1\n" + STORE_MISS + "store [r2] <- r3 addr=0x100\n" * 5 + "end\nrepeat 300\nint_alu r1 <- r1\nend"
    roomy, tight = (play(burst, f"lsu.stores={size}", *NO_PREFETCH, core=core, passes=50, warm=0)["each"]
                    for size in (8, 2))
    assert tight > roomy + 80


def test_stores_drain_out_of_order_only_where_the_rules_allow():
    tso, pso = (play(STORE_MISS, f"lsu.rules={rules}", *NO_PREFETCH) for rules in ("tso", "pso"))
    assert tso["each"] > 8 * pso["each"]
    assert tso["rules"]["order W>W"]["cycles_lost"] == pytest.approx(500 * tso["each"], rel=0.1)
    assert play(STORE_MISS, "lsu.rules=tso", "l1d.prefetcher=none")["each"] < 1.2 * pso["each"]


def test_a_store_that_would_miss_anyway_is_not_blamed_on_the_rule():
    stats = play(STORE_MISS, "l1d.prefetcher=none")
    assert stats["lsu.rule_cycles"] < 0.1 * 500 * stats["each"]


def test_ordered_hits_lose_the_rest_of_the_drain_width():
    tso, pso = (play("store [r2] <- r3 addr=0x8000 stride=8 wrap=256", f"lsu.rules={rules}", core="big",
                     passes=4000, warm=2000) for rules in ("tso", "pso"))
    assert tso["lsu.rule_cycles"] == pytest.approx(2000 * (tso["each"] - pso["each"]), rel=0.15)


def test_a_wait_that_a_slower_chain_hides_is_not_lost():
    hidden = ("store [r2] <- r3 addr=0x1000000 stride=64\nload r4 <- [r2] addr=0x100\n"
              "repeat 40\nint_alu r5 <- r5\nbranch r5 probability=0.5\nend")
    sc, pso = (play(hidden, f"lsu.rules={rules}", *NO_PREFETCH, core="big") for rules in ("sc", "pso"))
    assert sc["rules"]["order *>*"]["cycles_waited"] > 500 * 50
    assert sc["each"] == pytest.approx(pso["each"], rel=0.01)
    assert sc["lsu.rule_cycles"] < 0.01 * 500 * sc["each"]


def test_the_cpi_stack_knows_which_level_served_an_atomic():
    loop = write("a.ops", "atomic r1 <- [r2] addr=0x1000000 stride=4096\n")
    report = corewire("run", "medium", loop, "--iterations=2000", "--view=cpi_stack").stdout
    assert "dram" in report and "no level" not in report


@needs_llvm
@pytest.mark.parametrize("core", ["jaguar", "llvm:znver3"])
@pytest.mark.parametrize("key", ["rules=sc", "enforce=stall", "ranges=0-0xfffffff sc"])
def test_a_core_without_addresses_says_how_to_get_rules(core, key):
    command = [core, write("a.s", "mov %rax,(%rdi)\nmov (%rsi),%rbx\n"), f"--set=lsu.{key}"]
    advice = re.search(r"add --set (\S+),", corewire("run", *command, status=2).stderr)[1]
    assert run(*command, f"--set={advice}")["stats"]["lsu.load_accesses"] == 100


def test_an_address_range_has_rules_of_its_own():
    def each(*sets):
        return play(STORE_MISS, *NO_PREFETCH, *sets)["each"]
    assert each("lsu.ranges=0x1000000-0x1ffffff pso") == each("lsu.rules=pso")
    assert each("lsu.ranges=0-0xfff sc, 0x2000000 - 0x2ffffff pso") == each("lsu.rules=tso")
    assert each("lsu.rules=rvwmo", "lsu.ranges=0x1000000-0x1ffffff sc") == each("lsu.rules=sc")


def test_stalling_serialises_loads_and_speculating_does_not():
    loads = "load r1 <- [r2] addr=0x8000"
    stalled = play(loads, "lsu.enforce=stall")
    assert stalled["each"] == pytest.approx(4, abs=0.02)
    assert stalled["lsu.rule_cycles"] == stalled["rules"]["order R>*"]["cycles_lost"] == pytest.approx(1500, abs=6)
    assert play(loads)["each"] <= 1
    assert play(loads, "lsu.enforce=stall", "lsu.rules=rvwmo")["each"] <= 1


@pytest.mark.parametrize("core", ["little", "medium"])
@pytest.mark.parametrize("enforce", ["stall", "speculate"])
def test_a_load_waits_for_a_store_under_sc_or_across_a_fence(core, enforce):
    def with_(fence, rules):
        return play(f"{STORE_MISS}{fence}\nload r1 <- [r2] addr=0x100", f"lsu.rules={rules}",
                    f"lsu.enforce={enforce}", "l1d.prefetcher=none", core=core)
    free, fenced = with_("fence name=sfence", "pso"), with_("fence name=mfence", "pso")
    assert free["each"] < 0.5 * fenced["each"]
    assert fenced["lsu.fence_cycles"] == pytest.approx(500 * fenced["each"], rel=0.1)
    assert fenced["rules"]["mfence *>*"]["cycles_lost"] == fenced["lsu.fence_cycles"]
    assert with_("nop", "sc")["each"] == pytest.approx(fenced["each"], rel=0.05)


def test_another_cores_write_replays_a_load_that_went_early():
    def replays(*sets):
        stats = run("quad", write("a.ops", "load r1 <- [r2] addr=0x1000000 stride=64\nload r3 <- [r2] addr=0x100\n"),
                    f"--set=cpu0.input={write('b.ops', STORE_MISS + 'atomic r1 <- [r2] addr=0x108')}",
                    "--iterations=200", *on_all_cores(*sets))["stats"]
        return stats["cpu1.lsu.rule_replays"]
    assert replays("lsu.rules=tso") > 5
    assert replays("lsu.rules=rvwmo") == replays("lsu.enforce=stall") == replays("lsu.replay=no") == 0


def random_listing(seed):
    pick = random.Random(seed)
    lines = []
    for _ in range(40):
        a, b = (f"r{pick.randrange(4)}" for _ in range(2))
        where = pick.choice([f"addr={pick.randrange(150)} size={pick.choice([1, 4, 8, 32])}", "addr=0 random=1K", ""])
        order = pick.choice(["", "", "", "acquire", "release"])
        lines.append(pick.choice([
            *[f"load {a} <- [{b}] {where} {order}", f"store [{a}] <- {b} {where} {order}"] * 3,
            f"atomic {a} <- [{b}] {where} {order}", f"int_alu [{a}] <- [{a}], {b} {where}", f"int_div {a} <- {b}",
            f"fence name={pick.choice(['full', 'sfence', 'isb', 'fence.tso'])}", f"branch {a} probability=0.7"]))
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(24))
def test_random_listings_finish_with_every_store_performed_once(seed):
    pick = random.Random(seed)
    text = random_listing(seed)
    sets = [f"lsu.rules={pick.choice(['sc', 'tso', 'pso', 'rvwmo', 'armv8', 'llvm_mca'])}",
            f"lsu.enforce={pick.choice(['stall', 'speculate'])}", f"lsu.ranges=0-63 {pick.choice(['sc', 'pso'])}",
            f"lsu.speculation={pick.choice(['store_sets', 'always', 'never', 'perfect'])}",
            f"lsu.loads={pick.choice([1, 3, 32])}", f"lsu.stores={pick.choice([1, 3, 32])}",
            f"lsu.jitter={pick.choice([0, 30])}", f"lsu.merge_stores={pick.choice([1, 4])}",
            f"lsu.overlap_penalty={pick.choice([0, 5])}", "l1d.size=512", "l1d.ways=2"]
    stats = run("quad", write("a.ops", text), "--iterations=30", *on_all_cores(*sets), "--set=llc.size=2K",
                "--set=cpu1.model=parts/little-core")["stats"]
    stores = sum(line.startswith(("store", "atomic", "int_alu")) for line in text.splitlines())
    for core in range(4):
        assert stats[f"cpu{core}.lsu.atomics"] == 30 * text.count("atomic")
        assert 0 <= 30 * stores - stats[f"cpu{core}.lsu.store_accesses"] <= 32  # the rest are buffered


def test_the_view_names_the_costliest_rule_first():
    report = corewire("run", "quad", EXAMPLES / "multicore" / "lock.ops", "--iterations=50", "--view=ordering",
                      *on_all_cores("lsu.enforce=stall")).stdout
    assert report.count("Cycles lost") == 4 and "order R>*" in report


@pytest.mark.parametrize("key, cause", [
    ("rules = rvwno", "rvwmo"),
    ("ranges = 0x100 pso", "FIRST-LAST RULES"),
    ("ranges = 0x200-0x100 pso", "FIRST-LAST RULES"),
    ("ranges = 0-9 pso, 9-20 sc", "overlap"),
    ("ranges = 0-9 missing.ini", "missing.ini"),
    ("line = 48", "power of two"),
])
def test_mistakes(key, cause):
    write("core.ini", f"[core]\ninclude = medium\n[lsu]\n{key}\n")
    message = corewire("check", "core.ini", status=1).stderr
    assert message.startswith("core.ini:4: ") and cause in message


def test_a_plugin_orders_by_address(installed):
    plugin = build_plugin(write("paged.c", """#include <corewire/ordering.h>
static const cw_rule rules[] = {{.name = "stores to one page", .kind = CW_RULE_ORDER}};
static bool describe(const void *self, const char *fence, cw_order_op *op) {
    op->leads = op->follows = !fence && (op->tags & CW_TAG_W);
    return true;
}
static uint64_t refine(const void *self, const cw_order_access *a, const cw_order_access *b, uint64_t all) {
    return a->addressed && b->addressed && a->address >> 12 != b->address >> 12 ? 0 : all;
}
static const cw_ordering_hooks hooks = {.rules = rules, .rule_count = 1, .describe = describe, .refine = refine};
CW_ORDERING_TYPE(paged, cw_component, &hooks, .help = "orders stores within a page");
CW_PLUGIN(&cw_type_paged);
"""), installed)

    def each(stride, rules):
        return play(f"store [r2] <- r3 addr=0x1000000 stride={stride}", f"lsu.rules={rules}", *NO_PREFETCH)["each"]
    assert each(4160, plugin) == each(4160, "pso")
    assert each(64, plugin) > 5 * each(64, "pso")


@needs_llvm
@pytest.mark.parametrize("cpu", ["znver3", "atom"])
def test_loads_without_addresses_take_the_imported_latency(cpu):
    write("a.s", "movq (%rax), %rax\naddq %rbx, %rax\n")
    write("core.ini", f"[core]\ninclude = llvm:{cpu}, parts/data-memory.ini\ntriple = x86_64\n")
    assert run("core.ini", "a.s")["cycles"] == pytest.approx(run(f"llvm:{cpu}", "a.s", "--triple=x86_64")["cycles"], abs=2)


def test_a_barrier_without_an_access_reads_nothing():
    stats = play("load r1 <- [r2] addr=0x8000\nint_alu r3 <- r1 load_barrier\nint_alu r4 <- r4", passes=3000, warm=0)
    assert stats["lsu.load_accesses"] == 3000
