"""Run by tests/slurm/run, which starts the cluster."""
import os
import signal
from pathlib import Path

import pytest
from harness import call, corewire, needs, needs_llvm, write
from sweeping import (AWKWARD, LOOP, assert_equals_single_run, build_probe, ran, rows_of, start, wait_until,
                      write_files)

PROBED = ["sweep", "probed.ini", "loop.ops", "--vary", "probe.n=1..8"]
SLURM = ["--slurm", "-j2", "-o", "out.csv"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    folder = tmp_path / "a%j \\ it's $HOME"
    folder.mkdir()
    monkeypatch.chdir(folder)
    write_files()
    build_probe()


def jobs():
    return call("squeue", "--noheader", "--array", "--format=%i").stdout.split()


def assert_same_as_here(*arguments):
    assert Path("out.csv").read_text() == corewire(*arguments).stdout
    assert not Path("out.csv.sweep").exists()


def test_rows_equal_single_runs_and_names_stay_text():
    names = [write(name.replace("/", "") + ".ops", LOOP) for name in [*AWKWARD, "x\n#SBATCH --hold"]]
    sweep = ["sweep", "core.ini", "chain.ops", *names, "--vary", "rob.size=4..32x2"]
    assert "an array of 3" in corewire(*sweep, *SLURM, "-j3", "--sbatch=--time=5").stderr
    assert_same_as_here(*sweep)
    rows = rows_of(Path("out.csv").read_text())
    assert len(rows) == 24 and not Path("made").exists()
    for row in rows:
        assert_equals_single_run(row, "core.ini", ["rob.size"], row["input"].lstrip("'"))


@needs_llvm
@needs("qemu-x86_64")
def test_a_program_is_recorded_before_the_array_starts():
    sweep, program = ["sweep", "medium", "--vary", "rob.size=8,16,32"], ["--", "/bin/echo", "hello"]
    assert corewire(*sweep, *SLURM, *program).stderr.count("hello") == 1
    assert_same_as_here(*sweep, *program)


def start_and_hold():
    write("hold", "")
    process = start(*PROBED, *SLURM)
    wait_until(lambda: len(ran()) == 6 and sum(
        path.read_text().count("\n") for path in Path("out.csv.sweep").glob("task-*.jsonl")) == 4)
    return process


def test_the_array_outlives_a_killed_sweep_and_is_not_run_twice():
    process = start_and_hold()
    process.kill()
    process.communicate()
    again = start(*PROBED, *SLURM)
    os.remove("hold")
    assert "resuming: 8 of 8" in again.communicate(timeout=120)[1]
    assert sorted(ran()) == list(range(1, 9))
    assert_same_as_here(*PROBED)


@pytest.mark.parametrize("how", ["both are killed", "ctrl-c", "the array is cancelled"])
def test_a_stopped_array_resumes(how):
    process = start_and_hold()
    if how != "the array is cancelled":
        process.send_signal(signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
    if how != "ctrl-c":
        call("scancel", "--signal=KILL", "--full", *jobs())
    errors = process.communicate(timeout=120)[1]
    assert ("4 of 8 runs failed" in errors) == (how == "the array is cancelled")
    wait_until(lambda: not jobs())
    os.remove("hold")
    os.remove("ran")
    corewire(*PROBED, *SLURM)
    assert sorted(ran()) == [5, 6, 7, 8]
    assert_same_as_here(*PROBED)


def test_a_crash_costs_one_row():
    write("crash", "")
    assert "probe.n=3 on loop.ops failed: it crashed" in corewire(*PROBED, *SLURM, status=1).stderr
    assert [row["probe.n"] for row in rows_of(Path("out.csv").read_text())] == list("1245678")


def test_a_refused_array_leaves_nothing():
    assert "partition" in corewire(*PROBED, *SLURM, "--sbatch=--partition=none", status=1).stderr
    assert not list(Path().glob("out.csv*"))
