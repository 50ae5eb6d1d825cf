import json
import re

import pytest
from harness import corewire, run, write
from sweeping import LOOP, write_files


@pytest.fixture(autouse=True)
def files(in_own_folder):
    write_files()


def test_compare_names_the_differences_and_accounts_for_every_cycle():
    write("b.ini", "[core]\ninclude = core.ini\n[rob]\nsize = 4\n[kind int_mul]\nlatency = 9\n"
                   "[extra]\ntype = scheduler\nunits = MUL\n"
                   "[wires]\nrob.credits = dispatch.rob_credits +2\n")
    result = json.loads(corewire("compare", "core.ini", "b.ini", "loop.ops", "--json").stdout)
    assert {it["key"]: (it["a"], it["b"]) for it in result["differences"]} == {
        "rob.size": ("16", "4"), "kind int_mul.latency": ("12", "9"), "extra.type": (None, "scheduler"),
        "rob.credits -> dispatch.rob_credits": ("+0", "+2")}
    a, b = (run(core, "loop.ops")["cycles"] for core in ("core.ini", "b.ini"))
    assert (result["a"]["cycles"], result["b"]["cycles"]) == (a, b) and b > 2 * a
    assert result["speedup"] == pytest.approx(a / b)
    assert sum(part["change"] for part in result["cpi_stack"]) == pytest.approx(b - a)


def test_compare_blames_memory_for_a_slower_memory():
    write("chase.ops", "repeat 200\nload r1 <- [r1] addr=0x100000 size=8 stride=4160\nend\n")
    text = corewire("compare", "medium", "medium", "chase.ops", "--set", "l1d.prefetcher=none",
                    "--set", "l2.prefetcher=none", "--set-b", "dram.latency=500").stdout
    assert "dram.latency" in text
    assert text.split("CPI stack")[1].splitlines()[1].split()[0] == "dram"


def test_a_change_that_rounds_to_nothing_has_no_minus_sign():
    write("long.ops", "int_mul r2 <- r2\nrepeat 30000\nint_alu r1 <- r1, r2\nend\n")
    text = corewire("compare", "core.ini", "core.ini", "long.ops", "--set-b", "kind int_mul.latency=11").stdout
    assert re.search(r"^Cycles .* -1 +\+0\.0%$", text, re.M) and not re.search(r"-0(\.0+)?\b(?!\.)", text)


def test_compare_of_equals():
    assert "No key differs" in corewire("compare", "core.ini", "core.ini", "-", input=LOOP).stdout


def test_sensitivity_ranks_the_gains_that_single_runs_give():
    ranking = run("core.ini", "-", "--view", "sensitivity", input=LOOP)["views"]["sensitivity"]
    rows = ranking["doubled"]
    assert (rows[0]["key"], rows[0]["from"], rows[0]["to"]) == ("rob.size", "16", "32")
    assert {"dispatch.width", "units.MUL"} <= {row["key"] for row in rows}
    assert ranking["cycles"] == run("core.ini", "loop.ops")["cycles"] > rows[0]["cycles"]
    assert [row["cycles"] for row in rows] == sorted(row["cycles"] for row in rows)
    for row in rows:
        assert row["cycles"] == run("core.ini", "loop.ops", f"--set={row['key']}={row['to']}")["cycles"]


def test_sensitivity_as_text():
    text = corewire("run", "core.ini", "loop.ops", "--set=rob.size=128", "--set=dispatch.width=1",
                    "--view", "sensitivity").stdout
    assert text.split("Gain\n")[1].split()[:3] == ["dispatch.width", "1", "2"]
    assert "rob.size" in text.split("No change:")[1]
