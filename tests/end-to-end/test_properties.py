"""What must hold on seeded variations of the shipped cores, running seeded programs."""
import json
import os
import random
import re
from pathlib import Path

import pytest
from harness import TOP, corewire, run, write

SEEDS = range(int(os.environ.get("COREWIRE_SEEDS", 24)))
ITERATIONS = 20
COMMON_VIEWS = "summary,counters,hotspots,intervals,mpki,timeline,why,resource_pressure,pipeline"
VIEWS = {core: COMMON_VIEWS + ",cpi_stack,bottleneck,dispatch_stats,scheduler_stats,retire_stats,register_stats"
         for core in ("jaguar", "little", "medium", "big", "champsim", "quad")}
VIEWS |= {core: "summary,counters,diagram,hazards" for core in ("five-stage", "scoreboard")}
KEYS = {
    "rob.size": [1, 3, 17, 200], "rob.retire_width": [0, 1, 3], "dispatch.width": [1, 3, 8], "issue.width": [1, 2, 5],
    "fetch.width": [1, 3, 8], "decode.width": [1, 2, 6], "lsu.loads": [1, 4, 40], "lsu.stores": [1, 4, 40],
    "lsu.rules": ["sc", "tso", "rvwmo"], "lsu.speculation": ["store_sets", "always", "never"],
    "l1d.mshrs": [1, 2, 16], "l1d.latency": [1, 3, 70], "l1d.ports": [1, 2], "l1d.replacement": ["random", "srrip"],
    "l1d.prefetcher": ["none", "next_line", "stride"], "l2.latency": [1, 30], "scoreboard.load_latency": [1, 5],
}


def program(pick):
    lines = []
    for _ in range(pick.randrange(5, 50)):
        a, b = (f"r{pick.randrange(6)}" for _ in range(2))
        where = pick.choice([f"addr={8 * pick.randrange(20)}", "addr=0x10000 stride=64", "addr=0 random=1M"])
        lines.append(pick.choice([
            *[f"int_alu {a} <- {a}, {b}", f"load {a} <- [{b}] {where}", f"store [{a}] <- {b} {where}"] * 3,
            f"move {a} <- {b}", f"int_mul {a} <- {b}", f"int_div {a} <- {b}", "fp_add f1 <- f1, f2", "fp_div f2 <- f1",
            f"branch {a} probability=0.6", f"branch {a} probability=0.95", "fence", f"atomic {a} <- [{b}] {where}"]))
    return lines


def variation(core, pick):
    """Options that change about half of the KEYS that the core has."""
    design = json.loads(corewire("check", core, "--json").stdout)
    present = [f"{part['name']}.{key}" for part in design["components"] for key in part["parameters"]]
    if core == "jaguar":  # its queues have no addresses, and so no other rules
        present.remove("lsu.rules")
    return [f"--set={key}={pick.choice(values)}" for key in present
            if (values := KEYS.get(re.sub(r"^cpu\d\.", "", key))) and pick.random() < 0.5]


def shuffled_configs(pick):
    """Copies the shipped cores and parts into this folder, where includes look first."""
    for source in sorted([*TOP.glob("configs/cores/*.ini"), *TOP.glob("configs/parts/*.ini")]):
        head, *sections = re.split(r"^(?=\[)", source.read_text() + "\n", flags=re.M)
        pick.shuffle(sections)
        text = re.sub(r"\bparts/", "./", "".join([head, *sections]))
        write(f"shuffled/{source.name}", text)


@pytest.mark.parametrize("seed", SEEDS)
def test_results_repeat_add_up_and_ignore_views_and_the_order_of_sections(seed):
    pick = random.Random(seed)
    core = list(VIEWS)[seed % len(VIEWS)]
    lines = program(pick)
    options = [write("a.ops", "\n".join(lines)), "--iterations", ITERATIONS, *variation(core, pick)]
    plain = run(core, *options)
    assert plain["instructions"] == ITERATIONS * len(lines) * (4 if core == "quad" else 1)

    watched = run(core, *options, "--view", VIEWS[core])
    assert watched["cycles"] == plain["cycles"]
    assert {key: watched["stats"][key] for key in plain["stats"]} == plain["stats"]
    assert run(core, *options, "--view", VIEWS[core], env={**os.environ, "MALLOC_PERTURB_": "165"}) == watched

    stacks = [view for name, view in watched["views"].items() if name.endswith("cpi_stack")]
    assert stacks or "cpi_stack" not in VIEWS[core]
    for stack in stacks:
        assert all(part["cycles"] >= 0 for part in stack["parts"])
        assert sum(part["cycles"] for part in stack["parts"]) == pytest.approx(plain["cycles"], abs=1e-6)

    shuffled_configs(pick)
    files = json.loads(corewire("check", f"shuffled/{core}.ini", "--json").stdout)["files"]
    assert all(Path(file).resolve().parent.name == "shuffled" for file in files), files
    assert run(f"shuffled/{core}.ini", *options) == plain
