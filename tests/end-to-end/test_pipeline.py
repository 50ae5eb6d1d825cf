"""The wiring is real: each test changes only INI text, and its cycles are worked out by hand.

A lone one-cycle instruction dispatches in cycle 0, issues in 1, completes in 2 and retires in 3,
so a run whose last instruction completes in cycle c takes c + 2 cycles.
"""
import random
import re
from pathlib import Path

import pytest
from harness import EXAMPLES, TOP, build_plugin, corewire, needs_llvm, run, write
from test_traces import champsim_loop

TIMING = """
[units]
A = 1
B = 1
[kind int_alu]
latency = 1
uses = A
[kind move]
latency = 1
uses = A
move = yes
[kind int_mul]
latency = 3
uses = B
[kind int_div]
latency = 20
uses = B
[kind load]
latency = 5
uses = A
[kind store]
latency = 4
uses = B
[kind fence]
latency = 2
uses = A
"""
CHAIN = "repeat 100\nint_alu r1 <- r1\nend\n"


def core(changes="", pipeline="out-of-order"):
    write("base.ini", f"[core]\ninclude = parts/{pipeline}.ini\n{TIMING}")
    return write("core.ini", f"[core]\ninclude = base.ini\n{changes}")


def cycles(listing, changes="", pipeline="out-of-order"):
    return run(core(changes, pipeline), write("a.ops", listing))["cycles"]


def scheduler(name, size, units, more=""):
    return f"[{name}]\ntype = scheduler\nsize = {size}\nunits = {units}\n{more}\n"


def test_a_chain_takes_a_cycle_a_link():
    assert cycles(CHAIN) == 101 + 2


@pytest.mark.parametrize("latency", [1, 2])
def test_a_slower_wakeup_wire_slows_every_link(latency):
    wire = f"[wires]\nissue.wakeup = default_scheduler.wakeup +{latency}"
    assert cycles(CHAIN, wire) == 103 + 99 * latency


def test_so_it_does_in_order():
    assert cycles(CHAIN, pipeline="in-order") == 101
    assert cycles(CHAIN, "[wires]\nissue.wakeup = issue.woken +1", "in-order") == 101 + 99


@pytest.mark.parametrize("output, input_", [("rename.renamed", "default_scheduler.allocate"),
                                            ("execute.completed", "rob.complete")])
def test_an_extra_stage_adds_its_latency_once(output, input_):
    stage = f"[extra]\ntype = pipe_stage\nlatency = 2\n[wires]\n{output} = -{input_}, extra.in\nextra.out = {input_}"
    assert cycles(CHAIN, stage) == 103 + 2


def test_splitting_a_scheduler_lets_other_work_pass_a_full_one():
    listing = "int_div r1 <- r9\n" + "int_mul r2 <- r1\n" * 4 + "repeat 30\nint_alu r4 <- r4\nend\n"
    # The multiplies fill it until cycle 21, so the adds issue in 22 to 51.
    assert cycles(listing, scheduler("both", 4, "A, B")) == 52 + 2
    # The adds issue in 2 to 31.
    assert cycles(listing, scheduler("for_a", 4, "A") + scheduler("for_b", 4, "B")) == 32 + 2


def test_one_scheduler_alone_can_be_in_order():
    listing = "int_div r1 <- r9\nint_mul r2 <- r1\nint_mul r3 <- r9\nrepeat 10\nint_alu r3 <- r3\nend\n"
    ordered = "in_order = yes"
    # The first multiply issues in 21; all else is done long before.
    assert cycles(listing, scheduler("a", 16, "A") + scheduler("b", 16, "B")) == 24 + 2
    assert cycles(listing, scheduler("a", 16, "A", ordered) + scheduler("b", 16, "B")) == 24 + 2
    # The second follows it in 22, and the adds issue in 25 to 34.
    assert cycles(listing, scheduler("a", 16, "A") + scheduler("b", 16, "B", ordered)) == 35 + 2


def test_a_plugin_replaces_the_reorder_buffer(installed):
    plugin = build_plugin(EXAMPLES / "plugins/periodic_rob.c", installed)
    # The chain completes in 101, and the next multiples are 104 and 150.
    assert cycles(CHAIN, f"[rob]\ntype = periodic_rob\nplugin = {plugin}") == 104 + 1
    assert cycles(CHAIN, f"[rob]\ntype = periodic_rob\nplugin = {plugin}\nperiod = 50") == 150 + 1


def test_a_custom_hazard_stalls_both_pipelines(installed):
    hazard = f"[lone_divide]\nplugin = {build_plugin(EXAMPLES / 'plugins/lone_divide.c', installed)}\n"
    listing = "int_div r2 <- r9\nrepeat 30\nint_alu r1 <- r1\nend\n"
    assert cycles(listing) == 31 + 2
    # The division completes in 21, when the first add dispatches.
    assert cycles(listing, hazard) == 52 + 2
    assert cycles(listing, hazard + "extra = 5") == 57 + 2
    early = "[kind int_div]\nretire_early = yes\n"
    assert cycles(listing, early, "in-order") == 31 + 1
    assert cycles(listing, early + hazard, "in-order") == 50 + 1


def test_a_slow_credit_wire_limits_a_small_buffer():
    listing = "repeat 10\nint_alu r1 <- r9\nend\n"
    # Each takes the only entry from its dispatch to its retirement, 3 cycles later.
    assert cycles(listing, "[rob]\nsize = 1") == 10 * 3 + 1
    assert cycles(listing, "[rob]\nsize = 1\n[wires]\nrob.credits = dispatch.rob_credits +2") == 31 + 9 * 2


def test_an_eliminated_move_shares_a_value_not_a_name():
    moves = "[file]\ntype = register_file\nregisters = int\nmoves = int\n"
    # The add needs the division's result, although r1 has been written again.
    assert cycles("int_div r1 <- r9\nmove r2 <- r1\nint_alu r1 <- 0\nint_alu r3 <- r2\n", moves) == 22 + 2
    # And here it does not, although r1 is now the division's.
    assert cycles("move r2 <- r1\nint_div r1 <- r9\nint_alu r3 <- r2\n", moves) == 21 + 2
    assert cycles("int_div r1 <- r9\nmove r2 <- r1\nint_alu r3 <- r2\n") == 23 + 2


def test_memory_order_without_addresses():
    store_load = "store [r1] <- r2\nload r3 <- [r4]\n"
    assert cycles(store_load) == 6 + 2
    assert cycles(store_load, "[lsu]\nnoalias = no") == 10 + 2
    # A store waits for an older load to issue, which waits for the division.
    assert cycles("int_div r4 <- r9\nload r3 <- [r4] latency=1\nstore [r1] <- r2\n") == 25 + 2
    # Load, fence and load complete in 6, 8 and 13.
    barrier = "[op LFENCE]\nload_barrier = yes\nstore_barrier = no"
    assert cycles("load r1 <- [r9]\nfence op=LFENCE\nload r2 <- [r9]\n", barrier) == 13 + 2
    assert cycles("load r1 <- [r9]\nload r2 <- [r9]\n", "[lsu]\nloads = 1") == 13 + 2


def test_a_producer_goes_before_an_older_instruction_that_nothing_waits_for():
    listing = "int_mul r5 <- r9\nint_mul r1 <- r9\nint_alu r2 <- r1, r1\n"
    assert cycles(listing) == 5 + 2
    assert cycles(listing, "[issue]\nfavour_producers = no") == 6 + 2


def test_a_unit_can_be_taken_late():
    listing = "int_alu r1 <- r9 op=LATE\nint_mul r2 <- r1\n"
    # The multiply is ready in 2, but B is booked for that cycle.
    assert cycles(listing, "[op LATE]\nuses = A, B@1") == 6 + 2
    assert cycles(listing, "[op LATE]\nuses = A, B@2") == 5 + 2


def test_a_deadlock_names_who_waits_for_what():
    cut = "[wires]\nissue.wakeup = -default_scheduler.wakeup, spare.wakeup\n" + "[spare]\ntype = scheduler\n"
    error = corewire("run", core(cut), write("a.ops", CHAIN), status=1).stderr
    assert "deadlock" in error
    assert re.search(r"default_scheduler: #1 .*\(a\.ops:2\) waits for the wake-up of #0", error)
    assert "waits for credits from rob" in error


@pytest.mark.parametrize("wires, said", [
    ("rename.renamed = issue.in", "hears twice that an instruction is ready"),
    ("issue.ready = issue.in", "hears twice that an instruction is ready"),
    ("dispatch.dispatched = rob.complete", "completes after it has retired"),
    ("issue.accessed = source.retired", "source: waits on `retired` for the oldest"),
    ("execute.completed = -rob.complete\nissue.accessed = rob.complete", "rob: #0 int_div")])
def test_a_wire_from_the_wrong_stage_stops_the_run(wires, said):
    listing = write("a.ops", "repeat 200\nint_div r1 <- r2\nint_alu r3 <- r4\nend")
    assert said in corewire("run", core("[wires]\n" + wires), listing, status=1).stderr


def test_a_core_without_a_units_section_has_those_that_it_names():
    write("bare.ini", "[core]\ninclude = parts/out-of-order.ini\n[kind *]\nuses = B*2, A\n"
          + scheduler("both", 8, "A, C"))
    assert run("bare.ini", write("a.ops", "repeat 10\nint_alu r1 <- r2\nend"))["cycles"] == 20 + 2


def test_the_watchdog_ends_a_run_in_which_nothing_retires():
    core()
    slow = write("slow.ini", "[core]\ninclude = base.ini\nwatchdog = 2000\n")
    error = corewire("run", slow, write("a.ops", "int_div r1 <- r9 latency=9000\n"), status=1).stderr
    assert "nothing retires for 2000 cycles" in error and "rob: #0" in error


def test_a_sized_queue_needs_its_credit_wire():
    unwired = core(scheduler("a", 4, "A") + "[wires]\na.credits = none\n")
    assert re.match(r"core\.ini:\d+: .*credits", corewire("check", unwired, status=1).stderr)


def test_skip_warmup_and_max_choose_what_is_measured():
    result = run(core(), write("a.ops", CHAIN), "--iterations", 10, "--skip", 50, "--warmup", 200, "--max", 300)
    assert (result["instructions"], result["cycles"]) == (300, 300)
    assert "ends before" in corewire("run", "core.ini", "a.ops", "--warmup", 101, status=1).stderr


@needs_llvm
def test_shuffled_sections_change_nothing():
    def sections(path):
        return re.split(r"(?m)^(?=\[)", (TOP / "configs" / path).read_text())[1:]

    def result(seed):
        for name, path in ("stages.ini", "parts/out-of-order.ini"), ("core.ini", "cores/jaguar.ini"):
            parts = sections(path)
            random.Random(seed).shuffle(parts)
            write(name, "\n".join(parts).replace("parts/out-of-order.ini", "stages.ini"))
        return run("core.ini", EXAMPLES / "kernels/dot.s", "--iterations", 300)

    wanted = run("jaguar", EXAMPLES / "kernels/dot.s", "--iterations", 300)
    assert wanted["cycles"] == 610
    assert [result(seed) for seed in range(5)] == [wanted] * 5


@pytest.mark.parametrize("kind, latency", [("int_alu", 1), ("int_mul", 3)])
def test_a_load_does_not_wait_for_what_only_its_operation_needs(kind, latency):
    listing = write("a.ops", f"repeat 8\n{kind} r1 <- r1, [r2] addr=0x8000\nend\n")
    result = run("big", listing, "--iterations", 400, "--warmup", 1600)
    assert result["cycles"] == pytest.approx(1600 * latency, rel=0.01)


def test_an_option_that_the_input_would_ignore_is_refused():
    Path("a.champsimtrace").write_bytes(champsim_loop(100))
    for name, option in (write("a.ops", CHAIN), "--function"), ("a.ops", "--qemu-cpu"), ("a.champsimtrace", "--iterations"):
        assert option in corewire("run", "big", name, option, "3", status=2).stderr


def test_a_sized_scheduler_without_units_takes_the_place_of_the_default():
    work = "repeat 100\nint_mul r1 <- r1\nint_alu r2 <- r3\nend\n"
    bounded = run(core("[scheduler]\nsize = 1\n"), write("a.ops", work))
    assert bounded["stats"]["scheduler.peak"] == 1
    assert bounded["cycles"] == cycles(work, "[default_scheduler]\nsize = 1\n")


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_listing_may_end_its_lines_in_any_way(ending):
    lines = [f"int_mul r{n % 7} <- r{n % 5}" for n in range(3000)]
    plain, other = (run("medium", write("a.ops", end.join(lines)), "--iterations=1") for end in ("\n", ending))
    assert other == plain and plain["instructions"] == 3000


@needs_llvm
def test_a_merge_is_a_dependency_beside_a_read_of_the_same_register():
    loop = write("a.s", "incq %rbx\nincq %rcx\nmovzbl (%rax), %r9d\norb (%rbx,%rcx), %r9b\n")
    rows = run("llvm:znver3", loop, "--iterations=1", "--view=pipeline")["views"]["pipeline"]["instructions"]
    assert rows[3][9] == [2, 0, 1, 2]
