"""Caches, TLBs, DRAM and coherence, seen through listings."""
import sys

import pytest
from harness import EXAMPLES, TOP, build_plugin, corewire, run, write

sys.path.append(str(TOP / "tests" / "bench"))
import bench_memory  # noqa: E402

PLAIN = [f"--set={key}" for key in bench_memory.PLAIN]


def play(text, *sets, core="medium", passes=1000, warmup=0):
    result = run(core, write("a.ops", text), f"--iterations={passes}", f"--warmup={warmup}", *PLAIN,
                 *(f"--set={key}" for key in sets))
    return {**result["stats"], "cycles": result["cycles"]}


@pytest.mark.parametrize("core", ["little", "medium"])
def test_a_chase_recovers_each_level(core):
    sets = ["l1d.size=12K", "l1d.ways=3", "l1d.latency=2", "l2.size=80K", "l2.ways=5", "l2.latency=7",
            "llc.size=384K", "llc.ways=8", "llc.latency=31"]
    assert bench_memory.caches(core, sets) == [(12, 2), (80, 7), (384, 31)]


@pytest.mark.parametrize("size", [37, 200])
def test_overlapping_misses_recover_the_rob(size):
    assert bench_memory.rob_size("medium", [f"rob.size={size}"]) == size


def test_a_longer_wire_adds_to_the_latency():
    assert bench_memory.chase("medium", ["wires.l1d.miss=l2.request +3"], 128 << 10) == pytest.approx(17, abs=0.02)


def test_mshrs_bound_the_misses_in_flight():
    for mshrs in (1, 2, 5):
        stats = play("load r1 <- [r2] addr=0x100000 stride=64 wrap=128K", f"l1d.mshrs={mshrs}",
                     passes=8000, warmup=4000)
        assert stats["cycles"] / 4000 == pytest.approx(10 / mshrs, rel=0.02)


def test_misses_to_one_line_share_an_mshr():
    stats = play("load r1 <- [r2] addr=0x100000 stride=8", passes=800)
    assert stats["l1d.misses"] - stats["l1d.merges"] == stats["l2.load_accesses"] == 100


def test_ports_bound_the_hits_in_a_cycle():
    for ports in (1, 2):
        stats = play("load r1 <- [r2] addr=0x100\n" * 8, f"l1d.ports={ports}", warmup=4000)
        assert stats["cycles"] == pytest.approx(4000 / ports, rel=0.02)


def test_only_dirty_lines_are_written_back():
    assert play("store [r2] <- r1 addr=0x100000 stride=64", passes=2000)["l1d.write_backs"] in range(1450, 1489)
    assert play("load r1 <- [r2] addr=0x100000 stride=64", passes=2000)["l1d.write_backs"] == 0


def test_replacement_policies():
    one_set = ["l1d.size=256", "l1d.ways=4"]
    loop = "load r1 <- [r1] addr=0x100000 stride=64 wrap=320"
    assert play(loop, *one_set)["l1d.misses"] == 1000
    assert 200 < play(loop, *one_set, "l1d.replacement=random")["l1d.misses"] < 600
    scanned = "load r1 <- [r1] addr=0x40\n" * 2 + "repeat 4\nload r1 <- [r1] addr=0x100000 stride=64\nend"
    assert play(scanned, *one_set)["l1d.misses"] == 5000
    assert play(scanned, *one_set, "l1d.replacement=srrip")["l1d.misses"] == 4001


@pytest.mark.parametrize("prefetcher, stride, helps", [
    ("next_line", 64, True), ("next_line", 192, False), ("stride", 192, True), ("stride", -192, True)])
def test_prefetchers(prefetcher, stride, helps):
    chase = f"load r1 <- [r1] addr=0x1000000 stride={stride}"
    stats = play(chase, f"l1d.prefetcher={prefetcher}")
    assert (stats["cycles"] < 0.6 * play(chase)["cycles"]) == helps
    assert (stats["l1d.useful_prefetches"] > 990) == helps


def test_tlb_reach_and_walks():
    pages = [f"{name}.page=4K" for name in ("dtlb", "itlb", "stlb", "walker")]

    def chase(count):
        return play(f"load r1 <- [r1] addr=0x1000000 stride=4160 wrap={4160 * count}", *pages,
                    "stlb.entries=192", passes=3000, warmup=1000)
    assert chase(60)["cycles"] == pytest.approx(2000 * 4, abs=5)
    assert chase(128)["cycles"] == pytest.approx(2000 * (4 + 8), abs=15)
    walked = chase(400)
    assert walked["cycles"] == pytest.approx(2000 * (4 + 8 + 10), abs=30)
    assert walked["walker.walks"] == walked["walker.reads"] == pytest.approx(2000, abs=2)


def test_dram_rows_and_banks():
    def each(stride, *sets, address="r1"):
        stats = play(f"load r1 <- [{address}] addr=0x1000000 stride={stride}", "dram.row_size=1M", *sets,
                     passes=600, warmup=100)
        return stats["cycles"] / 500
    caches = 4 + 10 + 20
    assert each(64) == pytest.approx(caches + 20 + 60 + 10, abs=1)
    assert each("1M", "dram.banks=1") == pytest.approx(caches + 20 + 3 * 60 + 10, abs=1)
    assert each(64, "dram.burst=25", address="r2") == pytest.approx(25, abs=1)
    assert each("1M", "dram.banks=1", address="r2") > 4 * each("1M", address="r2")


def test_cores_share_lines_that_they_read_and_fight_for_those_that_they_write():
    def total(text, counter, *options):
        stats = run("quad", write("a.ops", text), "--iterations=200", *options)["stats"]
        return sum(stats[f"cpu{core}.{counter}"] for core in range(4))
    write_one = "atomic r1 <- [r2] addr=0x8000"
    assert total("load r1 <- [r1] addr=0x8000", "l1d.misses") == 4
    assert total(write_one, "l1d.invalidations") > 50
    assert total(write_one, "l1d.invalidations", "--set=llc.addresses=apart") == 0
    assert total(write_one, "l1d.misses", "--set=llc.addresses=apart") == 4


@pytest.mark.parametrize("example, instructions", [("lock", 4 * 108), ("queue", 2 * 53 + 2 * 56)])
def test_each_core_runs_its_own_listing(example, instructions):
    assert run(EXAMPLES / "multicore" / f"{example}.ini", "--iterations=20")["instructions"] == 20 * instructions


def test_policies_plug_in(installed):
    plugin = build_plugin(write("first.c", """#include <corewire/cache.h>
static unsigned victim(void *self, const cw_set *set) { (void)self; (void)set; return 0; }
static const cw_replacement_hooks hooks = {.victim = victim};
CW_REPLACEMENT_TYPE(first, cw_component, &hooks, .help = "always the first way");
CW_PLUGIN(&cw_type_first);
"""), installed)
    stats = play("load r1 <- [r1] addr=0x100000 stride=64 wrap=320", "l1d.size=256", "l1d.ways=4",
                 "mine.type=first", f"mine.plugin={plugin}", "l1d.replacement=mine")
    assert stats["l1d.misses"] == 2 * 200 + 3


@pytest.mark.parametrize("text, line, cause", [
    ("[l1d]\nsize = 33000", 4, "whole sets"),
    ("[l1d]\nline = 48", 4, "power of two"),
    ("[l2]\nline = 128", 4, "make them equal"),
    ("[l2]\nreplacement = none", 4, "needs a replacement policy"),
    ("[l2]\nreplacement = stride", 4, "replacement"),
    ("[dtlb]\nentries = 7", 4, "whole sets"),
    ("[dtlb]\npage = 3K", 4, "power of two"),
])
def test_mistakes(text, line, cause):
    write("core.ini", f"[core]\ninclude = medium\n{text}\n")
    message = corewire("run", "core.ini", write("a.ops", "load r1 <- [r1] addr=0"), status=1).stderr
    assert message.startswith(f"core.ini:{line}: ") and cause in message


def test_cores_need_a_shared_cache_to_share_memory():
    write("two.ini", "[a]\nmodel = parts/little-core\n[b]\nmodel = parts/little-core\n[dram]\n[wires]\n"
                     "a.l2.miss = dram.request\nb.l2.miss = dram.request\ndram.response = a.l2.fill, b.l2.fill\n")
    write("a.ops", "load r1 <- [r1] addr=0")
    assert "cannot keep them coherent" in corewire("run", "two.ini", "a.ops", status=1).stderr
    assert run("two.ini", "a.ops", "--set=dram.addresses=apart")["instructions"] == 2
