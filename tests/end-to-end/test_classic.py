"""The scoreboard, the five-stage and RISC pipelines, generic stages and interleaved memory."""
import json
from pathlib import Path

import pytest
from harness import EXAMPLES, call, corewire, needs, needs_llvm, run, write

ARRAY_SUM = EXAMPLES / "array-sum.ops"
PIPELINES = EXAMPLES / "pipelines"


def sets(**keys):
    return [word for key, value in keys.items() for word in ("--set", f"{key.replace('__', '.')}={value}")]


def play(core, text, *arguments, **keys):
    return run(core, write("test.ops", text), *arguments, *sets(**keys))


def stalls(result):
    return [result["stats"][f"scoreboard.{cause}_stalls"] for cause in ("raw", "structural", "control")]


def lost(core, text, **keys):
    stats = play(core, text, "--view", "hazards", **keys)["stats"]
    return [stats[f"hazards.{cause}"] for cause in ("raw", "structural", "control")]


def rewired(core, wires):
    return write("core.ini", f"[core]\ninclude = cores/{core}.ini\n[wires]\n{wires}\n")


# ---- The scoreboard ----

@pytest.mark.parametrize("forwarding, load, penalty, cycles, ipc, raw, control", [
    ("yes", 1, 0, 164, 1.000, 0, 0), ("yes", 3, 2, 290, 0.566, 64, 62), ("yes", 3, 5, 383, 0.428, 64, 155),
    ("no", 3, 5, 447, 0.367, 128, 155), ("yes", 5, 15, 757, 0.217, 128, 465)])
def test_the_published_rows(forwarding, load, penalty, cycles, ipc, raw, control):
    result = run("scoreboard", ARRAY_SUM, "--view", "hazards", *sets(
        scoreboard__forwarding=forwarding, scoreboard__load_latency=load, scoreboard__branch_penalty=penalty))
    assert (result["instructions"], result["cycles"], round(result["ipc"], 3)) == (164, cycles, ipc)
    assert stalls(result) == [raw, 0, control]
    rows = result["views"]["hazards"]
    assert (sum(row["raw"] for row in rows), rows[7]["control"]) == (raw, control)
    assert rows[4]["raw"] == 32 * (load - (forwarding == "yes"))


def test_independent_loads_issue_every_cycle_and_nothing_waits_to_overwrite():
    result = play("scoreboard", "repeat 300\nload r1 <- [r2]\nint_alu r2 <- 0\nend", scoreboard__load_latency=200)
    assert result["cycles"] == 600


def test_units_pipelined_or_not():
    muls = "repeat 10\nint_mul r1 <- r2\nend"
    assert stalls(play("scoreboard", muls)) == [0, 0, 0]
    assert stalls(play("scoreboard", muls, scoreboard__unpipelined="mul")) == [0, 18, 0]
    assert stalls(play("scoreboard", muls, scoreboard__unpipelined="mul", units__mul=2)) == [0, 4, 0]


def test_a_wide_core():
    def cycles(text, **keys):
        return play("scoreboard", text, scoreboard__width=2, scoreboard__branch_penalty=0, **keys)["cycles"]
    adds = "repeat 20\nint_alu r1 <- r2\nend"
    assert (cycles(adds), cycles(adds, scoreboard__commit_width=1), cycles(adds, units__alu=1)) == (10, 20, 20)
    assert cycles("load r1 <- [r2]\nint_alu r3 <- r1\nint_alu r4 <- 0\nint_alu r5 <- 0") == 5
    assert (cycles("branch taken\nnop"), cycles("branch not_taken\nnop")) == (2, 1)


def test_two_results_cannot_share_one_commit_slot():
    assert stalls(play("scoreboard", "load r1 <- [r2]\nnop\nnop", scoreboard__commit_width=1)) == [0, 1, 0]


def test_a_predictor_leaves_only_mispredictions_to_pay():
    result = run("scoreboard", ARRAY_SUM, *sets(predictor__type="backward_taken"))
    assert (result["stats"]["scoreboard.mispredictions"], stalls(result)[2]) == (1, 2)


def test_a_cache_decides_the_scoreboards_load_latency():
    core = write("core.ini", "[core]\ninclude = cores/scoreboard.ini\n[l1d]\ntype = cache\nlatency = 3\n"
                 "[memory]\ntype = interleaved_memory\nbanks = 16\nlatency = 20\n[wires]\n"
                 "scoreboard.request = l1d.request\nl1d.response = scoreboard.response\n"
                 "l1d.miss = memory.request\nmemory.response = l1d.fill\n")
    assert stalls(run(core, ARRAY_SUM)) == [64 + 2 * 20, 0, 62]


@needs_llvm
def test_the_scoreboard_sees_through_sub_registers():
    source = write("chain.s", "imull %ebx, %eax\naddq %rax, %rcx\n")
    assert stalls(run("scoreboard", source, "--triple", "x86_64", "--iterations", 1)) == [2, 0, 0]


# ---- Five stages ----

LOAD_USE = "load r1 <- [r2] addr=0\nint_alu r3 <- r1\n"
CHAIN = "int_alu r1 <- r2\nint_alu r3 <- r1\n"


def test_five_stages_fill_and_forward():
    assert play("five-stage", "repeat 10\nint_alu r1 <- r1\nend")["cycles"] == 14
    assert (lost("five-stage", CHAIN), lost("five-stage", LOAD_USE)) == ([0, 0, 0], [1, 0, 0])


@pytest.mark.parametrize("stage, bubbles", [("execute.completed", 0), ("MEM.out", 1), ("WB.out", 2)])
def test_the_wires_decide_the_bubbles(stage, bubbles):
    wires = {"execute.completed": "none, MEM.in, resolver.in", "MEM.out": "none, WB.in, memory_path.in",
             "WB.out": "commit.complete"}
    wires[stage] += ", forwarding.results, forwarding.loads"
    core = rewired("five-stage", "\n".join(f"{output} = {inputs}" for output, inputs in wires.items()))
    assert lost(core, CHAIN) == lost(core, LOAD_USE) == [bubbles, 0, 0]


@pytest.mark.parametrize("stage, penalty", [("issue.issued", 1), ("MEM.out", 3), ("WB.out", 4)])
def test_a_branch_resolved_in_stage_n_loses_n_less_one(stage, penalty):
    core = rewired("five-stage", f"execute.completed = none, MEM.in, forwarding.results\n{stage} = resolver.in")
    assert lost("five-stage", "branch taken\nnop") == [0, 0, 2]
    assert lost(core, "branch taken\nbranch not_taken\nnop") == [0, 0, penalty]


def test_one_memory_is_a_structural_hazard():
    assert lost("five-stage", "load r1 <- [r2]\nrepeat 5\nnop\nend", memory_path__paths=1) == [0, 1, 0]


def test_the_diagram():
    listing = write("test.ops", LOAD_USE + "branch r3 taken\nnop\n")
    assert corewire("run", "five-stage", listing, "--view", "diagram").stdout.splitlines()[2:] == [
        "                      1    2    3    4    5    6    7    8    9    10   11",
        "  1 load r1 <- [r2]   IF   ID   EX   MEM> WB",
        "  2 int_alu r3 <- r1       IF   ID   --  >EX>  MEM  WB   r1 from MEM of 1",
        "  3 branch r3                   IF   --   ID  >EX   MEM  WB   r3 from EX of 2",
        "    (bubble: branch)                      oo   oo",
        "  4 nop                                             IF   ID   EX   MEM  WB"]


def test_a_history_table_with_and_without_the_target_instruction():
    loop = "repeat 10\nnop\nbranch loop\nend\nnop"
    assert lost("five-stage", loop)[2] == 9 * 2
    assert lost("five-stage", loop, table__type="history_table")[2] == 2 * 2
    assert lost("five-stage", loop, table__type="history_table", table__holds_instruction="no")[2] == 2 * 2 + 8


# ---- Delay slots, memory paths and windows ----

@pytest.mark.parametrize("filled, loss", [({}, 0.06), ({"fetch__jumps_filled": 0, "fetch__branches_filled": 0}, 0.20)])
def test_the_share_of_slots_filled(filled, loss):
    result = run("risc1", EXAMPLES / "delay-slots.ops", *sets(**filled))
    assert (result["cycles"] - 1) / result["instructions"] == pytest.approx(1 + loss)


@pytest.mark.parametrize("branch, instructions, cycles_lost", [
    ("taken delay", 3, 0), ("not_taken delay", 3, 0), ("taken annul", 3, 0), ("not_taken annul", 2, 1)])
def test_a_slot_runs_either_way_unless_annulled(branch, instructions, cycles_lost):
    text = f"branch {branch}\nint_alu r1 <- 0\nnop"
    assert play("risc1", text)["instructions"] == instructions
    assert lost("risc1", text) == [0, 0, cycles_lost]


@pytest.mark.parametrize("slots", [1, 2, 3])
def test_slots_hide_the_penalty(slots):
    text = f"jump delay={slots}\nint_alu r1 <- 0\n" + "nop\n" * slots
    assert lost("five-stage", text, fetch__delay_slots=slots)[2] == max(2 - slots, 0)
    assert play("five-stage", text, fetch__delay_slots=slots)["stats"]["fetch.filled_share"] == pytest.approx(1 / slots)


@pytest.mark.parametrize("written, slots", [(2, 1), (1, 2)])
def test_slots_that_the_core_does_not_have_are_refused(written, slots):
    listing = write("test.ops", f"nop\njump delay={written}\nnop\nnop")
    message = corewire("run", "risc1", listing, *sets(fetch__delay_slots=slots), status=1).stderr
    assert message.startswith("test.ops:2: ") and f"--set fetch.delay_slots={written}" in message


@pytest.mark.parametrize("core, stages, apart, together", [
    ("risc1", 2, [0, 2, 0], [0, 1, 0]), ("risc2", 3, [0, 2, 0], [0, 1, 0]), ("risc-four-stage", 4, [0, 0, 0], [1, 0, 0])])
def test_the_risc_pipelines(core, stages, apart, together):
    assert play(core, CHAIN + "int_alu r4 <- r1, r3")["cycles"] == 2 + stages
    assert lost(core, "load r1 <- [r2] addr=0 size=4\nstore [r2] <- r3 addr=8 size=4\nint_alu r4 <- r1") == apart
    assert lost(core, LOAD_USE.replace("addr=0", "addr=0 size=4")) == together


def test_a_slow_memory_freezes_the_pipeline():
    assert lost("risc-four-stage", "load r1 <- [r2] addr=0 size=4\nnop\nnop\nnop", memory__latency=5) == [0, 4, 0]


@pytest.mark.parametrize("calls, spills", [(6, 0), (7, 1), (20, 14)])
def test_eight_windows_hold_seven_frames(calls, spills):
    text = f"repeat {calls}\ncall delay\nnop\nend\nrepeat {calls}\nreturn delay\nnop\nend"
    result = play("risc2", text)
    stats = result["stats"]
    assert (stats["windows.registers"], stats["windows.spills"], stats["windows.fills"]) == (138, spills, spills)
    assert (stats["memory.writes"], stats["memory.reads"]) == (16 * spills, 16 * spills)
    assert result["cycles"] == 4 * calls + 2 + 32 * spills


SAVE = "save %sp, -96, %sp"


@needs_llvm
@pytest.mark.parametrize("core", ["board.ini", "in-order.ini", "out-of-order.ini"])
@pytest.mark.parametrize("written, moves, read, waits", [
    ("%o0", [SAVE], "%i0", True), ("%o0", [SAVE], "%o0", False), ("%l0", [SAVE], "%l0", False),
    ("%i0", ["restore"], "%o0", True), ("%i0", ["restore"], "%i0", False),
    ("%l0", [SAVE, SAVE, "restore", "restore"], "%l0", True), ("%g2", [SAVE], "%g2", True)])
def test_dependencies_follow_a_sparc_window(core, written, moves, read, waits):
    timing = "[op sdiv]\nlatency = 100\nretire_early = yes\n[op smul]\nlatency = 100\n"
    for pipeline in ("in-order", "out-of-order"):
        write(f"{pipeline}.ini", f"[core]\ninclude = parts/{pipeline}.ini, parts/kinds.ini\n{timing}")
    write("board.ini", f"[core]\ninclude = scoreboard\n{timing}")
    lines = [f"sdiv %g1, 3, {written}", *moves, f"smul {read}, 3, %g3", "add %g3, 1, %g4"]
    result = run(core, write("test.s", "\n".join(lines)), "--triple", "sparc", "--iterations", 1)
    assert result["cycles"] // 100 == 1 + waits


@needs_llvm
@needs("clang")
@needs("sparc64-linux-gnu-ld")
@needs("qemu-sparc")
def test_a_load_under_way_finds_its_register_in_the_next_window():
    source = f".global _start\n_start: ld [%sp], %o0\n{SAVE}\nadd %i0, 1, %l0\nclr %o0\nmov 1, %g1\nta 0x10\n"
    call("clang", "--target=sparc-linux-gnu", "-fintegrated-as", "-c", write("load.s", source))
    call("sparc64-linux-gnu-ld", "-m", "elf32_sparc", "load.o", "-o", "load")
    core = write("core.ini", "[core]\ninclude = scoreboard\n[memory]\ntype = interleaved_memory\nlatency = 50\n"
                 "[wires]\nscoreboard.request = memory.request\nmemory.response = scoreboard.response\n")
    assert stalls(run(core, "--", "./load"))[0] == 50 - 2


def traps_from_depths(depths, frames):
    """The frames in registers are those from `lowest` to the running one."""
    lowest = spills = fills = 0
    for depth in depths:
        if depth - lowest == frames:
            lowest, spills = lowest + 1, spills + 1
        elif depth < lowest:
            lowest, fills = depth, fills + 1
    return spills, fills


def depths_of_the_recursion():
    """recursion.c again: the call depth after every call and return."""
    depths = [0]

    def traced(function):
        def entered(*arguments):
            depths.append(depths[-1] + 1)
            result = function(*arguments)
            depths.append(depths[-1] - 1)
            return result
        return entered
    fibonacci = traced(lambda n: n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2))
    ackermann = traced(lambda m, n: n + 1 if m == 0 else ackermann(m - 1, 1 if n == 0 else ackermann(m, n - 1)))
    assert traced(lambda: (fibonacci(15), ackermann(2, 9)))() == (610, 21)
    return depths


@needs_llvm
@needs("clang")
@needs("sparc64-linux-gnu-ld")
@needs("qemu-sparc")
def test_a_recursive_sparc_program_against_its_call_depths():
    call("make", "-f", EXAMPLES / "programs/sparc/Makefile")
    corewire("record", "-o", "recursion.cwt", "--", "./recursion")
    depths = depths_of_the_recursion()
    for windows in (2, 3, 4, 8, 16, 32):
        stats = run("risc2", "recursion.cwt", *sets(windows__windows=windows))["stats"]
        spills, fills = traps_from_depths(depths, windows - 1)
        assert (stats["windows.opened"], stats["windows.spills"], stats["windows.fills"]) == (len(depths) // 2, spills, fills)
        assert (stats["memory.writes"], stats["memory.reads"]) == (16 * spills, 16 * fills + 3)
    live = run("risc1", "--view", "hazards", "--", "./recursion")
    assert live["stats"]["hazards.control"] == 0 and 0 < live["stats"]["fetch.filled_share"] < 1


# ---- Generic stages ----

@pytest.mark.parametrize("example, ticks, latency", [
    ("prefetch", 1, 3), ("polynomial-three-stages", 5, 15), ("polynomial-six-stages", 4, 15),
    ("polynomial-fed-back", 15, 15), ("polynomial-interleaved", 12, 21), ("fp-adder", 1, 4)])
def test_ticks_for_each_result(example, ticks, latency):
    stats = {key.split(".")[1]: value for key, value in run(PIPELINES / f"{example}.ini")["stats"].items()}
    assert (stats["ticks_per_result"], stats["first_latency"]) == (ticks, latency)


def test_a_taken_branch_empties_the_prefetch_pipeline():
    assert run(PIPELINES / "prefetch.ini", *sets(program__branch_every=5))["cycles"] == 100 + 2 * 20


@pytest.mark.parametrize("arguments", [[ARRAY_SUM], ["--iterations", 5]])
def test_a_pipeline_of_items_takes_no_input(arguments):
    assert "makes its own work" in corewire("run", PIPELINES / "prefetch.ini", *arguments, status=1).stderr


def test_two_copies_of_the_slow_stage_double_the_rate():
    stats = run(PIPELINES / "prefetch.ini", *sets(decode__ticks=4, decode__copies=2))["stats"]
    assert stats["program.ticks_per_result"] == 2 and stats["fetch.blocked_ticks"] > 0


def test_the_sum_of_eight_numbers():
    result = run(PIPELINES / "fp-adder-sum.ini")
    for later, stage in enumerate(["compare", "align", "add", "normalise"]):
        slots = [slot + 1 - later for slot, item in enumerate(result["views"]["space_time"][stage]) if item]
        assert slots == [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16]
    assert (result["cycles"], run(PIPELINES / "fp-adder-sum-unpipelined.ini")["cycles"]) == (19, 28)


# ---- Interleaved memory ----

@pytest.mark.parametrize("words, shared, per_bank", [
    (range(24, 28), 1, 1), (range(26, 30), 2, 1), (range(0, 25, 5), 5, 2), (range(0, 20, 4), 5, 5)])
def test_accesses_to_four_banks(words, shared, per_bank):
    text = "".join(f"load r{word} <- [] addr={4 * word} size=4\n" for word in words) + "fence"
    for rows, accesses in (("shared", shared), ("per_bank", per_bank)):
        result = play(PIPELINES / "interleaved-memory.ini", text, memory__row_address=rows)
        assert (result["stats"]["memory.accesses"], result["cycles"]) == (accesses, 8 * accesses + 1)


@pytest.mark.parametrize("listing, shared, per_bank", [
    ("vector-add", 192, 192), ("vector-add-misaligned", 384, 192), ("vector-add-strided", 768, 192),
    ("vector-add-one-bank", 768, 768)])
def test_vector_add(listing, shared, per_bank):
    for rows, accesses in (("shared", shared), ("per_bank", per_bank)):
        result = run(PIPELINES / "interleaved-memory.ini", PIPELINES / f"{listing}.ops", *sets(memory__row_address=rows))
        assert result["stats"]["memory.accesses"] == accesses


# ---- The estimate ----

def estimate(*arguments):
    return json.loads(corewire("estimate", "--json", *arguments).stdout)


@pytest.mark.parametrize("core, keys, penalty", [("scoreboard", {"scoreboard__branch_penalty": 5}, 5), ("five-stage", {}, 2)])
def test_the_estimate_counts_taken_branches_without_a_predictor(core, keys, penalty):
    found = estimate(core, ARRAY_SUM, *sets(**keys))
    assert (found["branch_penalty"], found["cycles"]) == (penalty, 164 + 31 * penalty)


def test_the_estimate_measures_its_rates_with_the_cores_predictor_and_caches():
    listing = write("test.ops", "repeat 4000\nload r1 <- [r2] addr=0 stride=16,0\nnop\nnop\nbranch pattern=TTTN\nend")
    found = estimate("little", listing, "--branch-penalty", 10, "--miss-penalty", 100,
                     *sets(predictor__type="taken", btb__type="none"))
    assert [found[key] for key in ("branch_rate", "misprediction_rate", "load_rate", "miss_rate")] == [0.25] * 4
    assert found["cpi"] == pytest.approx(1 / 2 + 10 / 16 + 100 / 16)
    assert estimate("little", listing)["miss_penalty"] > estimate("little", listing, "--iterations", 9)["miss_penalty"] > 0


def test_text_that_is_not_utf8_keeps_its_row_in_json():
    Path("test.ops").write_bytes(b"int_alu r1 <- r1 op=caf\xe9\nnop\n")
    views = run("five-stage", "test.ops", "--view", "diagram,hazards")["views"]
    assert len(views["diagram"]) == len(views["hazards"]) == 2
