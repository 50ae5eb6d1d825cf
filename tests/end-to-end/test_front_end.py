"""Fetch, decode, the predictors and the cores that are made of them."""
import os
import shutil

import pytest
from harness import EXAMPLES, call, needs, run, write

LEARNERS = ["gshare", "tournament", "perceptron", "tage_sc_l"]


def simulate(core, listing, *sets, options=()):
    return run(core, write("l.ops", listing), *options, *(word for text in sets for word in ("--set", text)))


def cycles_a_pass(core, body, *sets):
    """In the steady state, by the difference between two lengths."""
    short, long = (simulate(core, f"repeat {n}\n{body}\nend\n", *sets)["cycles"] for n in (300, 600))
    return (long - short) / 300


def wrong(predictor, listing, *sets, options=()):
    result = simulate("predictor-only", listing, f"predictor.type={predictor}", *sets, options=options)
    return result["stats"]["predictor.mispredictions"]


@pytest.mark.parametrize("predictor, expected", [
    ("taken", 10 + 50), ("not_taken", 40), ("backward_taken", 10), ("one_bit", 2 * 10), ("bimodal", 1 + 10), ("perfect", 0)])
def test_simple_predictors_on_ten_loops_of_five(predictor, expected):
    assert wrong(predictor, "repeat 10\nrepeat 5\nbranch not_taken\nbranch loop\nend\nend\n") == expected


@pytest.mark.parametrize("predictor", LEARNERS)
@pytest.mark.parametrize("delay", [0, 20])
def test_history_predicts_a_pattern_even_when_training_is_late(predictor, delay):
    listing = "repeat 4000\nbranch pattern=TTNTNNN\nend\n"
    assert wrong(predictor, listing, f"fetch.delay={delay}", options=("--warmup", 2000)) == 0
    assert wrong("bimodal", listing, f"fetch.delay={delay}", options=("--warmup", 2000)) > 250


@pytest.mark.parametrize("predictor", LEARNERS)
def test_no_predictor_sees_the_outcome(predictor):
    assert 4700 < wrong(predictor, "repeat 10000\nbranch probability=0.5\nend\n") < 5300


def test_the_loop_predictor_counts_through_noise():
    listing = "repeat 300\nrepeat 100\nbranch probability=0.5\nbranch loop\nend\nend\n"
    without, with_loops = (wrong("tage_sc_l", listing, "predictor.corrector=no", f"predictor.loops={on}") for on in ("no", "yes"))
    assert without - with_loops > 200


@pytest.mark.parametrize("sets, bits", [
    (["type=bimodal", "entries=1K"], 2048), (["type=one_bit", "entries=1K"], 1024), (["type=taken"], 0),
    (["type=gshare", "entries=1K", "history=10"], 2058), (["type=tournament"], 29 * 1024 + 12),
    (["type=perceptron"], 64 << 13), (["type=tage_sc_l"], 64 << 13), (["type=tage_sc_l", "size=4K"], 4 << 13)])
def test_storage_is_reported_and_within_its_budget(sets, bits):
    result = simulate("predictor-only", "branch taken\n", *(f"predictor.{text}" for text in sets))
    assert bits * 0.999 <= result["stats"]["predictor.storage_bits"] <= bits


MISPREDICTED = "branch taken"  # under not_taken


@pytest.mark.parametrize("core, penalty", [("little", 7), ("medium", 11), ("big", 14), ("champsim", 11)])
def test_the_penalty_is_the_way_round_from_fetch_to_execution(core, penalty):
    """l1i.latency + decode.stages + dispatch to issue (out of order) + the branch + the redirect wire."""
    def turn(*sets):
        return cycles_a_pass(core, MISPREDICTED, "predictor.type=not_taken", *sets)
    assert turn() == penalty
    assert turn("decode.stages=20") - turn("decode.stages=10") == 10
    assert turn("l1i.latency=9") - turn("l1i.latency=6") == 3
    assert turn("wires.resolver.redirect=fetch.redirect +9") - turn("wires.resolver.redirect=fetch.redirect +4") == 5
    assert turn("kind branch.latency=3") == penalty + 2
    assert turn("wires.fetch.out=decode.in +2") == penalty + 2


def test_a_branch_that_waits_for_its_operand_costs_more():
    body = "int_mul r1 <- 0\nbranch r1 taken"
    assert cycles_a_pass("big", body, "predictor.type=not_taken") == 14 + 3


def test_a_branch_may_resolve_at_another_stage():
    sets = ["predictor.type=not_taken", "wires.decode.out=resolver.in"]
    assert cycles_a_pass("big", MISPREDICTED, *sets) == 14 - 2


@pytest.mark.parametrize("body, sets, cycles", [
    ("nop\n" * 15 + "branch loop", [], 2),
    ("nop\n" * 15 + "branch loop", ["fetch.width=2"], 8),
    ("nop\n" * 15 + "branch loop", ["decode.width=4"], 4),
    ("nop\n" * 15 + "branch loop", ["fetch.block=16"], 4),
    ("jump\n" * 3 + "branch loop", [], 4),
    ("jump\n" * 3 + "branch loop", ["btb.latency=2"], 12),
    ("jump\n" * 3 + "branch loop", ["predictor.latency=3"], 7),
    ("jump\n" * 3 + "branch loop", ["btb.entries=2"], 4 * (2 + 7)),
    ("jump\n" * 3 + "branch loop", ["btb.entries=2", "btb.type=none"], 4),
])
def test_what_limits_fetch(body, sets, cycles):
    assert cycles_a_pass("big", body, *sets) == cycles


def test_code_that_overflows_the_instruction_cache_is_slower():
    listing = "repeat 20\n" + "nop\n" * 4096 + "end\n"
    fits, overflows = (simulate("medium", listing, f"l1i.size={size}", options=("--warmup", 8192)) for size in ("16K", "8K"))
    assert fits["stats"]["l1i.misses"] == 0
    assert overflows["stats"]["l1i.misses"] >= 17 * 256
    assert overflows["cycles"] > fits["cycles"]


@pytest.mark.parametrize("entries, expected", [(6, 0), (4, 2 * 10)])
def test_calls_deeper_than_the_return_stack(entries, expected):
    calls = "".join(f"call pc={0x1000 * (i + 1)}\n" for i in range(6))
    result = simulate("predictor-only", f"repeat 10\n{calls}" + "return\n" * 6 + "end\n",
                      "core.include=parts/targets.ini", f"return_stack.entries={entries}")
    assert result["stats"]["fetch.wrong_targets"] == expected


def test_an_indirect_jump_is_predicted_from_its_path():
    listing = "repeat 200\n" + "".join(f"jump indirect pc=0x500 target={0x2000 + 64 * i}\n" for i in range(3)) + "end\n"

    def targets(*sets):
        return simulate("predictor-only", listing, "core.include=parts/targets.ini", *sets,
                        options=("--warmup", 300))["stats"]["fetch.wrong_targets"]
    assert (targets(), targets("indirect_predictor.type=none")) == (0, 300)


REPLAYS = """repeat 2000
int_div r1 <- r1
store [r1] <- r2 addr=0x8000 random=32
load r3 <- [r4] addr=0x8000 random=32
branch pattern=TTNTN
call
return
branch probability=0.9
end
"""


@pytest.mark.parametrize("core", ["medium", "big"])
def test_every_branch_trains_once_despite_flushes(core):
    result = simulate(core, REPLAYS, "lsu.speculation=always", "predictor.type=taken")
    stats = result["stats"]
    assert stats["lsu.alias_replays"] > 100
    assert (result["instructions"], stats["fetch.branches"], stats["fetch.wrong_targets"]) == (14000, 8000, 0)
    assert stats["fetch.mispredictions"] == wrong("taken", REPLAYS)


@needs("g++")
def test_a_champsim_predictor_runs_unchanged_in_both_styles(installed):
    shutil.copytree(EXAMPLES / "champsim-predictor", ".", dirs_exist_ok=True)
    call("make", "CXXFLAGS=-Wall -Werror", env=installed)
    assert simulate("predictor.ini", "repeat 1000\nbranch pattern=TTN\nend\n",
                    options=("--warmup", 100))["stats"]["predictor.mispredictions"] == 0
    alone = simulate("predictor.ini", REPLAYS)["stats"]["predictor.mispredictions"]
    flushed = simulate("big", REPLAYS, "predictor.plugin=predictor.so", "lsu.speculation=always")["stats"]
    assert flushed["lsu.alias_replays"] and flushed["predictor.mispredictions"] == alone

    write("old/old.cc", """#include "ooo_cpu.h"
        static bool last[NUM_CPUS];
        void O3_CPU::initialize_branch_predictor() { last[cpu] = true; }
        uint8_t O3_CPU::predict_branch(uint64_t) { return last[cpu]; }
        void O3_CPU::last_branch_result(uint64_t, uint64_t, uint8_t taken, uint8_t type) {
            if (type == BRANCH_CONDITIONAL) last[cpu] = taken;
        }""")
    call("make", "FOLDER=old", "CXXFLAGS=", env=installed)
    assert simulate("predictor.ini", "repeat 9\nbranch pattern=TTN\njump\nend\n")["stats"]["predictor.mispredictions"] == 5


@pytest.mark.skipif("COREWIRE_CHAMPSIM_TRACE" not in os.environ, reason="COREWIRE_CHAMPSIM_TRACE is not set")
def test_champsim_agrees_with_champsim_on_the_gzip_trace():
    result = run("champsim", os.environ["COREWIRE_CHAMPSIM_TRACE"], "--max", 4_900_000)
    assert result["stats"]["fetch.wrong_directions"] == pytest.approx(15.86 * 4900, rel=0.05)
    assert result["stats"]["l1d.load_misses"] == pytest.approx(121_039, rel=0.15)
    assert result["ipc"] == pytest.approx(1.174, rel=0.15)
