"""Programs under QEMU, their recordings, and the views of them."""
import json
import os
import platform
import random
import re
import shutil
import signal
import subprocess
import time
from collections import namedtuple
from pathlib import Path

import pytest
from harness import BUILD, TOP, call, corewire, needs, needs_llvm, run, write

SOURCES = Path(__file__).parent / "programs"
ISAS = ["x86_64", "aarch64", "riscv64", "sparc"]
Record = namedtuple("Record", "pc size branch taken target load load_size load2 load2_size store store_size")
pytestmark = [needs_llvm, needs(f"qemu-{platform.machine()}")]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """built(name, isa) is the path of that test program."""
    folder = tmp_path_factory.mktemp("programs")

    def build(name, isa=None):
        source, target = SOURCES / name, folder / f"{Path(name).stem}-{isa or 'host'}"
        linker = ["sparc64-linux-gnu-ld", "-m", "elf32_sparc"] if isa == "sparc" else ["ld.lld"]
        if isa and not all(map(shutil.which, ["clang", linker[0], f"qemu-{isa}"])):
            pytest.skip(f"needs clang, {linker[0]} and qemu-{isa}")
        if target.exists():
            return target
        if name == "dump.c":
            call("cc", "-shared", "-fPIC", f"-I{TOP}/framework/include",
                 f"-I{TOP}/components/common/include", source, "-o", target)
        elif isa:
            extra = {"riscv64": ["-mno-relax"], "sparc": ["-mcpu=v8"]}.get(isa, [])
            call("clang", f"--target={isa}-linux-gnu", "-fintegrated-as", *extra, "-O1", "-fno-pic",
                 "-ffreestanding", "-c", source, "-o", f"{target}.o")
            call(*linker, "-e", "begin", f"{target}.o", "-o", target)
        else:
            call("cc", "-O1", "-fno-if-conversion", "-pthread", source, "-o", target)
        return target

    return build


@pytest.fixture
def records(built):
    core = write("dump.ini", f"[core]\ninclude = big\n[dump]\nplugin = {built('dump.c')}\n")

    def read(*arguments):
        lines = corewire("run", core, "--json", *arguments).stdout.splitlines()[:-1]
        return [Record(*(int(word, 16) for word in line.split()[:11])) for line in lines]

    return read


def single_steps(isa, *command):
    """The address of each instruction, from QEMU's own log."""
    qemu = shutil.which(f"qemu-{isa}")
    step = "-one-insn-per-tb" if "one-insn-per-tb" in call(qemu, "-h").stdout else "-singlestep"
    call(qemu, step, "-d", "exec,nochain", "-D", "steps.log", *command, env={"PATH": "/usr/local/bin:/usr/bin:/bin"})
    return [int(pc, 16) for pc in re.findall(r"^Trace .*?\[\w+/(\w+)/", Path("steps.log").read_text(), re.M)]


def symbols(program):
    return {line.split()[2]: int(line.split()[0], 16) for line in call("nm", program).stdout.splitlines()}


# ---- Against QEMU's own log ----


@pytest.mark.parametrize("isa", ISAS)
def test_every_instruction_is_the_one_that_qemu_steps_through(built, records, isa):
    program = built("bare.c", isa)
    steps = single_steps(isa, program)
    if isa == "sparc":  # a save or restore that traps is logged twice, and retires once
        once = [pc for pc, following in zip(steps, steps[1:] + [0]) if pc != following]
        assert len(once) < len(steps)
        steps = once
    assert len(steps) > 5000
    assert [record.pc for record in records("--", program)] == steps


@pytest.mark.parametrize("isa", ISAS)
def test_branches_say_where_control_goes(built, records, isa):
    all_ = records("--", built("bare.c", isa))
    expected, slot = all_[0].pc, None
    for record in all_:
        assert record.pc == expected
        following = record.pc + record.size
        expected, slot = slot or following, None
        if record.taken and isa == "sparc":
            slot = record.target
        elif record.taken:
            expected = record.target
    assert {record.taken for record in all_ if record.branch == 1} == {0, 1}


@pytest.mark.parametrize("isa", ISAS)
def test_accesses_fall_on_the_array_that_is_sorted(built, records, isa):
    program = built("bare.c", isa)
    start = symbols(program)["data"]
    loads = {(r.load, r.load_size) for r in records("--function", "sort", "--", program) if r.load_size}
    assert {load for load in loads if start <= load[0] < start + 256} == {(start + 4 * i, 4) for i in range(64)}


def test_split_accesses_string_instructions_and_page_crossings(built, records):
    program = built("quirks.s", "x86_64")
    at, all_ = symbols(program), records("--", program)
    assert [record.pc for record in all_] == single_steps("x86_64", "-cpu", "max", program)
    assert [(r.load, r.load_size, r.load2_size) for r in all_ if r.pc == at["wide"]] == [(at["buffer"], 32, 0)]
    assert [(r.load, r.store) for r in all_ if r.pc == at["copy"]] == [
        (at["buffer"] + i, at["buffer"] + 64 + i) for i in range(5)]


def test_accesses_without_an_address_are_reported(built):
    done = corewire("run", "big", "--qemu-cpu", "neoverse-n1", "--", built("zero.s", "aarch64"))
    assert "no address for 2000 loads and stores" in done.stderr


@pytest.mark.parametrize("isa", ISAS[:3])
def test_dynamically_linked_programs_count_as_qemu_does(isa):
    native = isa == platform.machine()
    program = Path("/bin/true" if native else f"/usr/{isa}-linux-gnu/lib/libc.so.6")
    if not program.exists():
        pytest.skip(f"needs the C library for {isa}")
    cpu = {"x86_64": "max", "aarch64": "cortex-a57", "riscv64": "rv64"}[isa]
    steps = single_steps(isa, "-cpu", cpu, "-seed", 1, *([] if native else ["-L", program.parents[1]]), program)
    assert run("predictor-only", "--qemu-cpu", cpu, "--", program)["instructions"] == len(steps)


# ---- Choosing a part ----


def test_skip_warmup_and_max_are_exact(built, records):
    program = built("bare.c", "aarch64")
    assert records("--skip", 1001, "--max", 777, "--", program) == records("--", program)[1001:1778]
    assert run("big", "--skip", 5, "--warmup", 1003, "--max", 501, "--", program)["instructions"] == 501
    assert "--skip" in corewire("run", "big", "--skip", "1M", "--", program, status=1).stderr


@pytest.mark.parametrize("isa", ISAS)
def test_function_takes_every_call_from_entry_to_return(built, records, isa):
    program = built("bare.c", isa)
    at = symbols(program)
    inside = [r for r in records("--", program) if at["descend"] <= r.pc < at["sort"]]
    assert records("--function", "descend", "--", program) == inside


def test_function_includes_callees_and_survives_longjmp(built):
    count = run("predictor-only", "--function", "recover", "--", built("hosted.c"))["instructions"]
    assert 50 < count < 10000
    assert run("predictor-only", "--function", "getenv", "--", built("hosted.c"), "echo", input="x")["instructions"] < 1000
    error = corewire("run", "big", "--function", "recovre", "--", built("hosted.c"), "echo", input="x", status=2).stderr
    assert "did you mean 'recover'" in error


def test_max_ends_a_program_that_would_not(built):
    assert run("predictor-only", "--max", "1M", "--", built("hosted.c"), "forever")["instructions"] == 10**6


# ---- The child ----


def test_runs_repeat_whatever_the_environment(built):
    command = ["big", "--", built("hosted.c"), "wander"]
    assert run(*command) == run(*command, env={**os.environ, "EXTRA": "x" * 1000})


def test_random_bytes_follow_the_seed(built):
    def drawn(seed):
        return corewire("run", "predictor-only", "--set", f"program.seed={seed}", "--", built("hosted.c"), "random").stderr
    assert drawn(1) == drawn(1) != drawn(2)
    assert drawn(0) != drawn(0)


def test_the_program_reads_standard_input_and_prints_to_standard_error(built):
    command, env = ["--", built("hosted.c"), "echo"], {**os.environ, "GREETING": "a,b"}
    done = corewire("run", "predictor-only", "--json", *command, input="x", env=env)
    assert done.stderr == "x unset\n" and json.loads(done.stdout)
    for setting, value in [("GREETING", "a,b"), ("GREETING=hello", "hello")]:
        done = corewire("run", "predictor-only", "--set", f"program.environment={setting}", *command, input="y", env=env)
        assert done.stderr == f"y {value}\n"


@pytest.mark.parametrize("arguments, message", [
    (["thread"], "second thread"), (["fork"], "another process"), (["exec", "/bin/sleep"], "called exec")])
def test_what_cannot_be_followed_gives_no_result(built, arguments, message):
    done = corewire("run", "predictor-only", "--", built("hosted.c"), *arguments, status=1)
    assert message in done.stderr and not done.stdout
    assert message in corewire("record", "-o", "t", "--", built("hosted.c"), *arguments, status=1).stderr
    assert not os.listdir()


@pytest.mark.parametrize("arguments", [["exec", "/no/such/program"], ["close"]])
def test_a_failed_exec_and_closed_descriptors_do_no_harm(built, arguments):
    assert run("predictor-only", "--", built("hosted.c"), *arguments)["instructions"] > 500000


@pytest.mark.parametrize("what, message", [("fail", "exited with status 3"), ("crash", "signal 11")])
def test_a_failure_is_reported_with_all_that_ran(built, what, message):
    done = corewire("run", "predictor-only", "--json", "--", built("hosted.c"), what, status=1)
    assert message in done.stderr
    assert message in corewire("record", "-o", "t", "--", built("hosted.c"), what, status=1).stderr
    assert run("predictor-only", "t") == json.loads(done.stdout)


def test_what_cannot_start_is_named(built):
    Path(write("script", "#!/bin/sh\n")).chmod(0o755)
    program = built("hosted.c")
    for arguments, status, message in [
            (["--", "no-such-program"], 1, "no such program"), (["--", "./script"], 1, "interpreter"),
            (["--", "./"], 1, "directory"), (["--qemu", "no-such-qemu", "--", program], 2, "no-such-qemu"),
            (["--qemu-cpu", "nonsense", "--", program], 1, "before the program began"),
            ([program], 1, "put -- before it")]:
        assert message in corewire("run", "big", *arguments, status=status).stderr


def test_imported_cores_run_programs_of_their_instruction_set(built):
    for core, isa in [("llvm:znver3", "x86_64"), ("llvm:cortex-a55", "aarch64"), ("llvm:sifive-u74", "riscv64")]:
        assert run(core, "--", built("bare.c", isa))["instructions"] > 5000
    corewire("run", "llvm:znver3", "--", built("bare.c", "aarch64"), status=1)


# ---- Recordings ----

VIEWS = ["--view", "cpi_stack,mpki,hotspots,intervals"]


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("part", [[], ["--skip", 1003, "--warmup", 500, "--max", 2001], ["--function", "descend", "--skip", 7]])
def test_a_recording_replays_to_the_same_result(built, isa, part):
    program = built("bare.c", isa)
    corewire("record", "-o", "t", *part, "--", program)
    assert run("big", "t", *VIEWS, env={"PATH": ""}) == run("big", *VIEWS, *part, "--", program)


def test_a_part_of_a_recording_can_be_chosen_later(built, records):
    program = built("bare.c", "riscv64")
    corewire("record", "-o", "t", "--", program)
    for part in [["--function", "sort"], ["--skip", 99, "--max", 1234]]:
        assert records("t", *part) == records(*part, "--", program)


@needs("gzip")
def test_a_long_recording_is_small_and_can_be_piped():
    seeded = random.Random(1)
    write("text", " ".join(str(seeded.randrange(5000)) for _ in range(40000)))
    corewire("record", "-o", "t", "--", "gzip", "-k", "text")
    result = run("predictor-only", "t")
    assert Path("t").read_bytes().count(b"\x5d\x2a\x4d\x18\x04\0\0\0") > 1, "it should have several frames"
    assert os.path.getsize("t") < 0.5 * result["instructions"]
    assert json.loads(call("sh", "-c", f"cat t | '{BUILD}/corewire' run predictor-only - --json").stdout) == result


def test_no_damage_to_a_recording_goes_unnoticed(built):
    corewire("record", "-o", "t", "--", built("bare.c", "aarch64"))
    whole, seeded = Path("t").read_bytes(), random.Random(2)
    cases = [(whole[:size], "truncated") for size in [5, 19, 20, 30, len(whole) - 1]]
    cases += [(whole[:16] + b"\2" + whole[17:], "version 2")]
    for at in seeded.sample(range(40, len(whole)), 20):
        cases.append((whole[:at] + bytes([whole[at] ^ 0xff]) + whole[at + 1:], "damaged"))
    for content, message in cases:
        Path("bad").write_bytes(content)
        done = corewire("run", "predictor-only", "bad", "--max", 10, status=1)
        assert message in done.stderr and not done.stdout
    Path("bad").write_bytes(whole + whole)
    assert "followed by" in corewire("run", "predictor-only", "bad", status=1).stderr


@pytest.mark.parametrize("what", ["forever", "sleep"])
def test_an_interrupted_recording_leaves_no_file(built, what):
    child = subprocess.Popen([BUILD / "corewire", "record", "-o", "t", "--", built("hosted.c"), what])
    children = Path(f"/proc/{child.pid}/task/{child.pid}/children")
    while child.poll() is None and not children.read_text():  # QEMU starts once the output is open
        time.sleep(0.01)
    child.terminate()
    assert child.wait(100) == -signal.SIGTERM and not os.listdir()


# ---- Views ----


def shares(result):
    stack = result["views"]["cpi_stack"]
    assert sum(part["cycles"] for part in stack["parts"]) == pytest.approx(result["cycles"], abs=1e-6)
    return {part["name"]: part["cycles"] / result["cycles"] for part in stack["parts"]}


@pytest.mark.parametrize("core", ["little", "medium", "big"])
def test_the_views_find_the_load_and_the_branch(built, core):
    result = run(core, *VIEWS, "--function", "main", "--warmup", 1000, "--", built("hosted.c"), "wander")
    assert shares(result)["dram"] > 0.5
    spots = result["views"]["hotspots"]
    assert spots["functions"][0]["name"] == "wander"
    assert spots["loads"][0]["symbol"].startswith("wander+") and spots["loads"][0]["misses"] > 3800
    assert spots["branches"][0]["symbol"].startswith("wander+") and 1700 < spots["branches"][0]["mispredictions"] < 2300
    for event in result["views"]["mpki"]["events"]:
        assert event["mpki"] == pytest.approx(1000 * result["stats"][event["name"]] / result["instructions"])
    table = result["views"]["intervals"]
    sums = dict(zip(table["columns"], map(sum, zip(*table["rows"]))))
    assert 20 <= len(table["rows"]) <= 40
    assert (sums["instructions"], sums["cycles"]) == (result["instructions"], result["cycles"])
    assert sums["l1d.misses"] == result["stats"]["l1d.misses"]


@pytest.mark.parametrize("core", ["little", "big"])
def test_the_cpi_stack_blames_what_a_change_removes(built, core):
    def stack(*settings):
        return shares(run(core, "--view", "cpi_stack", *settings, "--", built("bare.c", "aarch64")))
    assert stack("--set", "predictor.type=not_taken")["mispredict"] > 0.2
    assert stack("--set", "predictor.type=perfect").get("mispredict", 0) < 0.02
    chain = write("chain.ops", "int_div r1 <- r1\n")
    found = shares(run(core, chain, "--iterations", 2000, "--view", "cpi_stack"))
    assert found["operands" if core == "little" else "execution"] > 0.8


def test_views_leave_the_run_alone_and_print(built):
    program = built("bare.c", "riscv64")
    watched = run("big", *VIEWS, "--", program)
    assert {**run("big", "--", program), "views": watched["views"]} == watched
    text = corewire("run", "little", *VIEWS, "--set", "intervals.every=1000", "--", program).stdout
    assert all(title in text for title in ["CPI stack", "MPKI", "sort+0x", "Intervals of 1000 "])
    error = corewire("run", "big", "--set", "mpki.counters=l1d.mises", "--", program, status=2).stderr
    assert "did you mean 'l1d.misses'" in error


def test_each_core_has_views_of_its_own(built):
    result = run("quad", *VIEWS, "--", built("bare.c", "riscv64"))
    stack, events = result["views"]["cpu2.cpi_stack"], result["views"]["cpu2.mpki"]["events"]
    assert 4 * stack["instructions"] == result["instructions"]
    assert sum(part["cycles"] for part in stack["parts"]) == pytest.approx(result["cycles"])
    assert {event["name"].split(".")[0] for event in events} == {"cpu2", "llc"}


def test_a_recording_does_not_replace_what_the_program_reads():
    write("words", "b\na\n")
    assert "both read and written" in corewire("record", "-o", "words", "--", "sort", "./words", status=2).stderr
    assert Path("words").read_text() == "b\na\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 assembler")
@pytest.mark.parametrize("after, chained", [
    ("mov $1, %eax", False),
    ("mov $1, %al", True),
    ("mov $1, %al; movzbl %al, %eax", False),
    ("mov $1, %al; movzbl %ah, %eax", True),
])
def test_a_write_to_part_of_a_register_leaves_the_rest(after, chained):
    write("a.s", f".globl _start\n_start:\n.rept 200\nimul %rax, %rax\n{after}\n.endr\n"
                 "mov $60, %eax\nxor %edi, %edi\nsyscall\n")
    call("cc", "-nostdlib", "-static", "a.s", "-o", "a")
    core = write("core.ini", "[core]\ninclude = parts/out-of-order.ini, parts/kinds.ini\n[kind int_mul]\nlatency = 20\n")
    cycles = run(core, "--", "./a")["cycles"]
    assert cycles >= 200 * 20 if chained else cycles < 200 * 5
