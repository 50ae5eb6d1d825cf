"""Whatever goes wrong around a run ends in a message, with no process or partial file left."""
import os
import platform
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, EXAMPLES, TOP, call, corewire, needs, needs_llvm, write

LOOP = EXAMPLES / "array-sum.ops"
FOREVER = ["--", "sh", "-c", "while :; do :; done"]
SWEEP = ["sweep", "jaguar", LOOP, "--vary", "rob.size=1..40"]
WITH_QEMU = [needs_llvm, needs(f"qemu-{platform.machine()}")]


@pytest.fixture
def start(monkeypatch):
    """Starts corewire in a process group of its own, by which its descendants can be found."""
    monkeypatch.setenv("TMPDIR", os.getcwd())
    children = []

    def begin(*arguments, stdout=subprocess.PIPE):
        children.append(subprocess.Popen([BUILD / "corewire", *map(str, arguments)], preexec_fn=os.setpgrp, text=True,
                                         stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE))
        return children[-1]

    yield begin
    for child in children:
        child.kill()
        for pid in descendants(child):
            os.kill(pid, signal.SIGKILL)


def descendants(child):
    found = {}
    for status in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, tail = status.read_text().rsplit(") ", 1)
        except (OSError, ValueError):
            continue
        pid, name = head.split(" (", 1)
        state, _, group = tail.split()[:3]
        if int(group) == child.pid != int(pid) and state != "Z":
            found[int(pid)] = name
    return found


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def qemu_of(child):
    """Waits until the program is well under way."""
    pid = wait_for(lambda: [pid for pid, name in descendants(child).items() if name.startswith("qemu")])[0]
    wait_for(lambda: int(Path(f"/proc/{pid}/stat").read_text().split()[13]) > 3)  # ticks of processor time
    return pid


def finish(child):
    out, error = child.communicate(timeout=30)
    wait_for(lambda: not descendants(child))
    return child.returncode, out, error


# ---- Output that cannot be written ----


@pytest.mark.parametrize("command", [
    ["corewire", "run", "jaguar", LOOP, "--html", "disk/out"],
    ["corewire", "run", "jaguar", LOOP, "--kanata", "disk/out"],
    ["corewire", "compare", "little", "big", LOOP, "--html", "disk/out"],
    ["corewire", *SWEEP, "--html", "disk/out"],
    ["corewire", *SWEEP, "-o", "disk/out"],
    pytest.param(["corewire", "import", "llvm:znver3", "--triple", "x86_64", "-o", "disk/out"], marks=needs_llvm),
    pytest.param(["corewire-mca", "-mtriple=x86_64", "-mcpu=btver2", EXAMPLES / "kernels/dot.s", "-o", "disk/out"],
                 marks=needs_llvm),
    pytest.param(["corewire", "calibrate", "jaguar", "--reference", "reference.csv", "--fit", "disk/out"], marks=needs_llvm),
    pytest.param(["corewire", "record", "-o", "disk/out", "--max", "100K", *FOREVER], marks=WITH_QEMU),
], ids=lambda command: "-".join(map(str, [command[1], command[-2]])))
def test_a_full_disk_keeps_the_old_file(command):
    write("reference.csv", "item,cycles\nint_mul_latency,5\n")
    status, error, left = on_a_full_disk([BUILD / command[0], *command[1:]])
    assert status == 1 and "disk/out" in error and "No space left on device" in error
    assert [name for name in left if not name.startswith("./out.sweep")] == ["./out", "old"]  # a sweep can resume


@pytest.mark.parametrize("command", [SWEEP, pytest.param(["compare", "little", "big", "--max", "100K", *FOREVER], marks=WITH_QEMU)],
                         ids=["journal", "recording"])
def test_a_full_folder_for_temporary_files_is_reported(command):
    status, error, left = on_a_full_disk(["env", "TMPDIR=disk", BUILD / "corewire", *command])
    assert status == 1 and "No space left on device" in error and "TMPDIR" in error and left == ["./out", "old"]


def test_a_new_plug_in_on_a_full_disk_leaves_no_folder():
    status, error, left = on_a_full_disk(["env", "-C", "disk", BUILD / "corewire", "new", "view", "mine"])
    assert status == 1 and "No space left on device" in error and left == ["./out", "old"]


def on_a_full_disk(command):
    """Runs it where disk/ is a file system that one file fills. Lists disk/ and reads that file."""
    os.mkdir("disk")
    mount = "mount -t tmpfs -o size=1 none disk"
    if subprocess.run(f"unshare -rm {mount}", shell=True, capture_output=True).returncode:
        pytest.skip("cannot mount a small file system in a namespace")
    script = (f"{mount}; echo old >disk/out; {shlex.join(map(str, command))} >/dev/null; echo $?; "
              "cd disk; find . -mindepth 1; cat out")
    done = call("unshare", "-rm", "sh", "-c", script)
    status, *left = done.stdout.split()
    return int(status), done.stderr, left


PRINTING = [["list"], ["describe", "cache"], ["graph", "big"], ["check", "big"], ["--help"], SWEEP,
            ["compare", "little", "big", LOOP], ["estimate", "five-stage", LOOP],
            ["litmus", "tso", EXAMPLES / "litmus/x86"], ["schedule", EXAMPLES / "tables/four-stages.ini"],
            pytest.param(["run", "little", "--max", "1K", *FOREVER], marks=WITH_QEMU),
            pytest.param(["record", "-o", "-", "--max", "100K", *FOREVER], marks=WITH_QEMU)]


@pytest.mark.parametrize("arguments", PRINTING, ids=lambda arguments: arguments[0])
def test_every_command_notices_a_full_or_closed_standard_output(arguments, start):
    with open("/dev/full", "w") as full:
        status, _, error = finish(start(*arguments, stdout=full))
    assert status == 1 and "No space left on device" in error
    reader, writer = os.pipe()
    os.close(reader)
    status, _, error = finish(start(*arguments, stdout=writer))
    os.close(writer)
    assert status == -signal.SIGPIPE and "pipe" not in error and not os.listdir()


# ---- Processes that die ----

UNDER_QEMU = [pytest.param(arguments, marks=WITH_QEMU, id=arguments[0]) for arguments in (
    ["run", "little", "--html", "out", "--window", "0:100"], ["record", "-o", "out"], ["compare", "little", "big", "--html", "out"],
    ["sweep", "little", "--vary", "l1d.ways=2,4", "-o", "out"])]


@pytest.mark.parametrize("arguments", UNDER_QEMU)
def test_a_killed_qemu_is_reported(arguments, start):
    child = start(*arguments, *FOREVER)
    os.kill(qemu_of(child), signal.SIGKILL)
    status, _, error = finish(child)
    assert status == 1 and "signal 9 (Killed)" in error and os.listdir() in ([], ["out"])
    # As after a crash of the program, what had run until then is kept, and whole.
    if os.listdir() and arguments[0] == "record":
        corewire("run", "little", "out")
    elif os.listdir():
        assert Path("out").read_text().rstrip().endswith("</html>")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["TERM", "KILL"])
@pytest.mark.parametrize("arguments", UNDER_QEMU)
def test_a_killed_corewire_takes_qemu_along(arguments, number, start):
    child = start(*arguments, *FOREVER)
    qemu_of(child)
    child.send_signal(number)
    assert finish(child)[0] == -number
    assert {path.name for path in Path().rglob("*")} <= {"out.sweep", "journal.jsonl"}  # a sweep can resume


# ---- Plug-ins that misbehave ----

WAKE = "cw_wake_at(&self->timer, (cw_now(&self->base) / self->period + 1) * self->period);"
RELEASE = "cw_pool_release(&self->pool, self->head - first);"
IGNORE = "static void ignore(void *state, cw_msg msg) {}\nstatic void on_allocate"
FAULTS = {
    "no credit": (RELEASE, "", ["deadlock", "rob"]),
    "double credit": (RELEASE, RELEASE + RELEASE, ["'rob' gave back more"]),
    "silent init": ("return cw_pool_add(&self->base, &self->pool);", "return false;", ["init hook of 'periodic_rob'"]),
    "no retirement": (WAKE, "", ["deadlock", "rob"]),
    "past cycle": (WAKE, "cw_at(self->base.kernel, cw_now(&self->base) - 1, CW_RETIRE, ignore, self, (cw_msg){0});",
                   ["past"]),
    "past phase": (WAKE, "cw_at(self->base.kernel, cw_now(&self->base), CW_RETIRE, ignore, self, (cw_msg){0});", ["past"]),
    "past timer": (WAKE, "cw_wake_at(&self->timer, cw_now(&self->base) - 1);", ["past"]),
    "busy for ever": ("uint64_t first = self->head;",
                      "uint64_t first = 0; cw_wake_at(&self->timer, cw_now(&self->base) + 1); return;",
                      ["nothing retires"]),
    "endless cycle": ("uint64_t first = self->head;", "uint64_t first = 0; cw_at(self->base.kernel, "
                      "cw_now(&self->base), CW_RETIRE, (cw_handler *)retire, self, (cw_msg){0}); return;", ["never ends", "rob"]),
    "base misplaced": ("cw_component base;\n    unsigned size, period;", "unsigned size, period; cw_component base;",
                       ["first member"]),
    "small field": ("unsigned size, period;", "uint8_t size, period;", ["'size' is too small"]),
    "no choices": ("CW_UINT(rob, period,", "CW_CHOICE(rob, period,", ["'period' has no choices"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_misbehaving_plug_in_ends_the_run(fault):
    old, new, words = FAULTS[fault]
    source = (EXAMPLES / "plugins/periodic_rob.c").read_text()
    assert old in source
    write("rob.c", source.replace(old, new).replace("static void on_allocate", IGNORE))
    call("cc", "-shared", "-fPIC", f"-I{TOP}/framework/include", f"-I{TOP}/components/common/include",
         "rob.c", "-o", "rob.so")
    write("c.ini", "[core]\ninclude = jaguar\nwatchdog = 10000\n[rob]\ntype = periodic_rob\nplugin = ./rob.so\n")
    done = corewire("run", "c.ini", LOOP, "--html", "out", status=1)
    assert all(word in done.stderr for word in words), done.stderr
    assert not done.stdout and sorted(os.listdir()) == ["c.ini", "rob.c", "rob.so"]
