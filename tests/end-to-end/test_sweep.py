import json
import math
import os
import signal
import tempfile
from pathlib import Path

import pytest
from harness import corewire, needs, needs_llvm, run, write
from sweeping import (AWKWARD, CORE, LOOP, assert_equals_single_run, build_probe, ran, rows_of, start,
                      wait_until, write_files)

PROBED = ["sweep", "probed.ini", "loop.ops", "--vary", "probe.n=1..8", "-j2", "-o", "out.csv"]


@pytest.fixture(autouse=True)
def files(in_own_folder):
    write_files()


def sweep(*arguments, **options):
    return rows_of(corewire("sweep", "core.ini", *arguments, **options).stdout)


def test_rows_equal_single_runs():
    keys = ["rob.size", "dispatch.width", "kind int_mul.latency"]
    rows = sweep("loop.ops", "chain.ops", "--vary", "rob.size=4,32", "--vary", "dispatch.width=1..2",
                 "--vary", "kind int_mul.latency=3,9", "--iterations", 5)
    assert list(rows[0])[:7] == [*keys, "input", "instructions", "cycles", "ipc"]
    assert [tuple(row.values())[:4] for row in rows] == [
        (size, width, latency, name) for size in ("4", "32") for width in "12" for latency in "39"
        for name in ("loop.ops", "chain.ops")]
    assert len({row["cycles"] for row in rows}) > 6
    for row in rows:
        assert_equals_single_run(row, "core.ini", keys, row["input"], "--iterations", 5)


@needs_llvm
def test_each_region_has_a_row_and_workers_may_keep_their_input():
    write("two.s", "# LLVM-MCA-BEGIN a\nimulq %rax, %rbx\n# LLVM-MCA-END\n"
                   "# LLVM-MCA-BEGIN b\nvdivps %xmm0, %xmm1, %xmm2\nincq %rax\n# LLVM-MCA-END\n")
    lines = corewire("sweep", "llvm:skylake", "two.s", "--vary", "rob.size=2,4,64", "-j1", "--json").stdout
    rows = [json.loads(line) for line in lines.splitlines()]
    assert [row.pop("input") for row in rows] == ["two.s#0", "two.s#1"] * 3
    assert [row.pop("point") for row in rows] == [{"rob.size": n} for n in (2, 2, 4, 4, 64, 64)]
    singles = "".join(corewire("run", "llvm:skylake", "two.s", f"--set=rob.size={n}", "--json").stdout
                      for n in (2, 4, 64))
    assert rows == [json.loads(line) for line in singles.splitlines()]


@pytest.mark.parametrize("values, expected", [
    ("2..5", "2 3 4 5"), ("8..30+8", "8 16 24"), ("4..32x2,32,48", "4 8 16 32 48"),
    (" 4 .. 16 * 2 , 7,", "4 8 16 7")])
def test_ranges(values, expected):
    assert [row["rob.size"] for row in sweep("loop.ops", "--vary", f"rob.size={values}")] == expected.split()


def test_ranges_of_sizes():
    rows = rows_of(corewire("sweep", "medium", "loop.ops", "--vary", "l2.size=512K..2Mx2").stdout)
    assert [row["l2.size"] for row in rows] == ["512K", "1024K", "2048K"]


def test_a_sample_is_seeded_and_has_no_repeats():
    def points(seed, count=12):
        rows = sweep("loop.ops", "--vary", "rob.size=1..5", "--vary", "dispatch.width=1..4",
                     "--sample", count, "--seed", seed)
        return [(row["rob.size"], row["dispatch.width"]) for row in rows]
    assert len(set(points(1))) == 12
    assert points(1) == points(1) != points(2)
    assert len(points(1, 99)) == 20


def test_points_from_a_spreadsheet():
    Path("points.csv").write_bytes(b"\xef\xbb\xbfrob.size, dispatch.width,\r\n\r\n4.0,1,\r\n,,\r\n"
                                   b"# the core's own size\r\n,\"4\",\r\n")
    rows = sweep("loop.ops", "--points", "points.csv")
    assert [(row["rob.size"], row["dispatch.width"]) for row in rows] == [("4", "1"), ("", "4")]
    assert_equals_single_run(rows[1], "core.ini", ["dispatch.width"], "loop.ops")


def test_a_counter_that_only_some_points_have_leaves_the_others_empty():
    rows = rows_of(corewire("sweep", "medium", "loop.ops", "--vary", "l1d.prefetcher=none,stride",
                            "--view", "cpi_stack").stdout)
    assert all(None not in row and None not in row.values() for row in rows)
    assert sum(float(value or 0) for key, value in rows[0].items() if key.startswith("cpi_stack.")) == (
        pytest.approx(1 / float(rows[0]["ipc"])))


def test_weighted_means_and_speed_ups():
    write("list/windows.csv", "workload,input,weight,iterations,skip\n"
          "a,../loop.ops,0.75,40,\nA,../chain.ops,0.25,30,4\nb,../loop.ops,1,10,\n")
    rows = sweep("--manifest", "list/windows.csv", "--vary", "rob.size=64", "--baseline", "rob.size=4")
    assert [row["input"] for row in rows] == [
        "../loop.ops", "../chain.ops@4", "../loop.ops", "(mean of a)", "(mean)"]

    def cpis(size):
        windows = [("loop.ops", 40, 0), ("chain.ops", 30, 4), ("loop.ops", 10, 0)]
        each = [1 / run("core.ini", name, "--iterations", n, "--skip", skip, f"--set=rob.size={size}")["ipc"]
                for name, n, skip in windows]
        return 0.75 * each[0] + 0.25 * each[1], each[2]
    (a, b), (base_a, base_b) = cpis(64), cpis(4)
    assert base_a > 1.5 * a
    assert [float(row["speedup"]) for row in rows[2:]] == pytest.approx(
        [base_b / b, base_a / a, math.sqrt(base_a / a * base_b / b)])
    assert [float(row["ipc"]) for row in rows[3:]] == pytest.approx([1 / a, 2 / (a + b)])


def test_a_bare_baseline_is_the_core_as_it_is():
    rows = sweep("--baseline", "loop.ops", "--vary", "rob.size=16")
    assert [(row["input"], row["speedup"]) for row in rows] == [("loop.ops", "1"), ("(mean)", "1")]


def test_standard_input_serves_every_point():
    rows = sweep("-", "--vary", "rob.size=4,8,16", input=LOOP)
    for row in rows:
        assert_equals_single_run(row, "core.ini", ["rob.size"], "loop.ops")
    assert len(rows) == 3


@needs_llvm
@needs("qemu-x86_64")
def test_a_program_runs_once():
    window = ["--skip", 1000, "--warmup", 2000, "--max", 5000]
    corewire("sweep", "medium", "--vary", "rob.size=8,128", *window, "-o", "out.csv", "--", "/bin/true")
    for row in rows_of(Path("out.csv").read_text()):
        assert_equals_single_run(row, "medium", ["rob.size"], *window, "--", "/bin/true")
    done = corewire("sweep", "medium", "--vary", "rob.size=8,16,32", "--", "/bin/echo", "hello")
    assert done.stderr.count("hello") == 1
    assert len(rows_of(done.stdout)) == 3


def test_every_point_is_checked_before_any_runs():
    build_probe()
    done = corewire(*PROBED, "--vary", "rob.size=8,0", status=2)
    assert "probe.n=1 rob.size=0" in done.stderr
    assert ran() == [] and not list(Path().glob("out.csv*"))


def test_a_crash_costs_one_row_and_only_that_is_run_again():
    build_probe()
    write("crash", "")
    done = corewire(*PROBED, status=1)
    assert "probe.n=3 on loop.ops failed: it crashed (Segmentation fault)" in done.stderr
    assert [row["probe.n"] for row in rows_of(Path("out.csv").read_text())] == list("1245678")
    os.remove("crash")
    corewire(*PROBED)
    assert sorted(ran()) == list(range(1, 9))
    assert [row["probe.n"] for row in rows_of(Path("out.csv").read_text())] == list("12345678")
    assert not Path("out.csv.sweep").exists()


def start_and_hold():
    """A sweep that has finished four runs and is held in the next two."""
    build_probe()
    write("hold", "")
    process = start(*PROBED)
    wait_until(lambda: len(ran()) == 6 and Path("out.csv.sweep/journal.jsonl").read_text().count("\n") == 4)
    return process


def stop_part_way(number=signal.SIGKILL):
    process = start_and_hold()
    process.send_signal(number)
    process.communicate(timeout=60)  # which returns only once the workers have gone too
    assert process.returncode == -number and not Path("out.csv").exists()
    os.remove("hold")
    os.remove("ran")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_sweep_resumes_to_the_same_file(number):
    stop_part_way(number)
    with open("out.csv.sweep/journal.jsonl", "a") as journal:
        journal.write('{"key":"0123')
    assert "resuming: 4 of 8" in corewire(*PROBED).stderr
    assert sorted(ran()) == [5, 6, 7, 8]
    assert Path("out.csv").read_text() == corewire(*PROBED[:-2]).stdout


def edit_keeping_time(name, old, new):
    before = os.stat(name)
    write(name, Path(name).read_text().replace(old, new))
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("change", ["config", "plug-in", "input", "option"])
def test_no_result_is_reused_after_a_change(change):
    stop_part_way()
    options = ["--iterations=7"] if change == "option" else []
    if change == "config":
        edit_keeping_time("core.ini", "size = 16", "size = 12")
    elif change == "input":
        edit_keeping_time("loop.ops", "r1 <- r0", "r1 <- r1")
    elif change == "plug-in":
        build_probe(version=2)
    corewire(*PROBED, *options)
    assert sorted(ran()) == list(range(1, 9))
    assert Path("out.csv").read_text() == corewire(*PROBED[:-2], *options).stdout


@needs_llvm
def test_no_result_is_reused_after_an_included_file_changes():
    build_probe()
    write("crash", "")
    write("main.s", '.include "body.s"\n')
    command = ["sweep", "probed.ini", "main.s", "--triple=x86_64", "--vary", "probe.n=2,3", "-o", "out.csv"]
    for length in (1, 2):
        write("body.s", "addq %rax, %rbx\n" * length)
        corewire(*command, status=1)
        assert rows_of(Path("out.csv").read_text())[0]["instructions"] == str(100 * length)


def test_neither_a_second_sweep_nor_an_edit_gets_into_a_running_one():
    process = start_and_hold()
    assert "another sweep" in corewire(*PROBED, status=1).stderr
    write("core.ini", CORE.replace("size = 16", "size = 4"))
    os.remove("hold")
    assert "changed during the sweep" in process.communicate(timeout=60)[1]
    assert len({row["cycles"] for row in rows_of(Path("out.csv").read_text())}) == 1


def test_names_stay_text():
    names = [write(name.replace("/", "") + ".ops", LOOP) for name in AWKWARD]
    write("core.ini", CORE + "[=1+1]\ntype = scheduler\nunits = MUL\n")
    rows = sweep(*names, "--vary", "rob.size=8")
    assert [row["input"] for row in rows] == ["'" + name if name[0] == "=" else name for name in names]
    assert "'=1+1.peak" in rows[0]


@pytest.mark.parametrize("arguments, status, message", [
    (["--vary", "rob.sise=1,2"], 2, "did you mean 'size'"),
    (["--vary", "rob.size"], 2, "--vary needs"),
    (["--vary", "rob.size=8..4"], 2, "no range"),
    (["--vary", "rob.size=1..9x1"], 2, "no range"),
    (["--vary", "rob.size=1", "--vary", "ROB.size=2"], 2, "varied twice"),
    (["--vary", "rob.size=1..2000", "--vary", "dispatch.width=1..2000"], 2, "use --sample"),
    (["-o", "loop.ops"], 2, "both read and written"),
    (["-o", "missing/out.csv"], 1, "cannot write"),
    (["--slurm"], 2, "needs -o"),
    (["missing.ops"], 1, "missing.ops"),
])
def test_mistakes_in_arguments(arguments, status, message):
    done = corewire("sweep", "core.ini", "loop.ops", *arguments, status=status)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize("option, text, message", [
    ("--points", "rob.size\n4\n0\n", "t.csv:3: "),
    ("--points", "rob.size\n4\n#REF!\n", "t.csv:3: "),
    ("--points", "rob.size;dispatch.width\n4;1\n", "t.csv:1: the columns are not separated by commas"),
    ("--points", "rob.size,dispatch.width\n4\n", "t.csv:2: the row ends before"),
    ("--points", "rob.size\n4,5\n", "t.csv:2: '5' is in a column with no name"),
    ("--points", 'rob.size\n"4\n5\n', "t.csv:2: a stray or unclosed quote"),
    ("--manifest", "wieght\n1\n", "t.csv:1: unknown column 'wieght'; did you mean 'weight'"),
    ("--manifest", 'weight\n"0,5"\n', "t.csv:2: weight is '0,5'"),
    ("--manifest", "input\nnone.ops\n", "t.csv:2: "),
])
def test_mistakes_in_files(option, text, message):
    assert message in corewire("sweep", "core.ini", "loop.ops", option, write("t.csv", text), status=1).stderr


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="there is no /dev/shm")
def test_files_in_shared_memory_are_ordinary_files():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        listing = write(f"{folder}/a.ops", "nop\n")  # only its name says that it is a listing
        rows = sweep(listing, "--vary", "kind nop.latency=1,2")
    assert [row["instructions"] for row in rows] == ["1", "1"]


def test_messages_name_no_temporary_copy():
    assert corewire("sweep", "core.ini", "-", input="int_mul r1 <- ?\n", status=1).stderr.startswith("<stdin>:1: ")


@needs_llvm
@needs("qemu-x86_64")
def test_nor_a_temporary_recording():
    error = corewire("sweep", "little", "--vary", "issue.width=1,2", "--set", "core.watchdog=1", "--max=1K", "--", "true",
                     status=1).stderr
    assert "on true failed" in error and "/dev/fd" not in error
    assert "/dev/fd" not in corewire("sweep", "little", "--", "false", status=1).stderr


def test_a_row_of_totals_is_not_taken_for_a_window():
    write("m.csv", "workload,max,weight\na,10,1\nb,20,2\nTotal,30,3\n")
    assert "m.csv:4: a row of totals" in corewire("sweep", "core.ini", "loop.ops", "--manifest", "m.csv", status=1).stderr
