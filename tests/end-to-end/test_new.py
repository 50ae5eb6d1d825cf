"""`corewire new`, and the walk through it in docs/plug-ins.md."""
import json
import os
import re
import shlex
from pathlib import Path

import pytest
from harness import TOP, call, corewire, needs_llvm, run, write

LOOP = "repeat 8\n load r1 <- [r2] addr=0x10000 stride=4096,4160\n int_alu r3 <- r1, r3\n store [r2] <- r5 addr=0x900000 stride=4096,4160\n int_alu r5 <- r5\n branch r3 loop\nend\njump\n"
# For each kind, a counter that shows it at work.
SIGNS = {
    "predictor": "predictor.predictions", "prefetcher": "l1d.prefetcher.triggers",
    "replacement": "l1d.replacement.evictions", "hazard": "dispatch.hazard_stalls",
    "view": "probe.loads", "component": "probe.waits",
}


def make(kind):
    """Builds a new plug-in, and returns the arguments of the run that it suggests."""
    advice = corewire("new", kind, "probe").stdout
    os.chdir("probe")
    assert not call("make", "-s").stderr
    return shlex.split(advice.splitlines()[-1])[2:]


@pytest.mark.parametrize("kind", SIGNS)
def test_a_new_plug_in_takes_part(kind):
    make(kind)
    assert run("probe.ini", write("loop.ops", LOOP), "--iterations", 300)["stats"][SIGNS[kind]] > 0


@needs_llvm
def test_a_new_select_policy_changes_the_schedule():
    arguments = make("select")
    assert run(*arguments)["cycles"] != run(arguments[0], "--set", "probe.boost=0", *arguments[1:])["cycles"]


def test_a_new_ordering_rule_is_total_store_order():
    make("ordering-rule")
    loop = write("loop.ops", LOOP)
    assert run("probe.ini", loop)["cycles"] == run("big", loop, "--set", "lsu.rules=tso")["cycles"]
    assert run("probe.ini", loop)["cycles"] < run("big", loop, "--set", "lsu.rules=sc")["cycles"]


@needs_llvm
def test_a_new_instrument_sets_a_latency():
    assert run(*make("instrument"))["cycles"] // 100 == 10 + 1


def test_a_new_trace_reader_reads_its_sample_however_it_is_saved():
    expected = run(*make("trace-reader"))
    assert expected["instructions"] == 10
    text = Path("sample.probe").read_text()
    Path("saved.probe").write_text("\ufeff" + text.replace("\n", "\r\n\r\n  "))
    assert run("probe.ini", "saved.probe") == expected
    assert run("probe.ini", "-", "--set", "trace.format=probe", input=text) == expected


def test_mistakes_make_nothing():
    for kind, name, message in [("predicter", "x", "did you mean 'predictor'"), ("view", "my-view", "letters, digits"),
                                ("predictor", "gshare", "my_gshare"), ("prefetcher", "l1d", "my_l1d")]:
        assert message in corewire("new", kind, name, status=2).stderr
    assert not os.listdir()
    write("mine/notes", "kept")
    assert "exists" in corewire("new", "view", "mine", status=1).stderr
    assert os.listdir("mine") == ["notes"]


@needs_llvm
def test_the_walk_in_the_docs_works_on_an_installed_copy(installed):
    walk = (TOP / "docs/plug-ins.md").read_text().split("\n## ")[1]
    script = "\n".join(re.findall(r"```sh\n(.*?)```", walk, re.S))
    env = {name: value for name, value in installed.items() if name != "PKG_CONFIG_PATH"}
    printed = call("sh", "-ec", script, env=env).stdout
    assert str(TOP) not in Path("mine/Makefile").read_text()
    edited, built_in = [json.loads(line)["stats"] for line in printed.splitlines() if line.startswith("{")]
    assert 0 < edited["predictor.mispredictions"] != built_in["predictor.mispredictions"]
    assert edited["predictor.predictions"] == built_in["predictor.predictions"]
