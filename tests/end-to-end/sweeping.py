"""What the tests of sweeps, comparisons and reports share."""
import csv
import io
import signal
import subprocess
import time
from pathlib import Path

from harness import BUILD, TOP, call, run, write

AWKWARD = ["<script>alert(1)</script>", "=1+1", 'a"b; c', "it's $(touch made) `touch made`"]

CORE = """\
[core]
include = parts/out-of-order.ini
[dispatch]
width = 2
[rob]
size = 16
[units]
ALU = 2
MUL = 1
[kind int_alu]
latency = 1
uses = ALU
[kind int_mul]
latency = 12
uses = MUL
"""

LOOP = "repeat 100\nint_mul r1 <- r0\nint_alu r2 <- r1\nint_alu r3 <- r3\nint_alu r4 <- r0\nend\n"
CHAIN = "repeat 100\nint_mul r1 <- r1\nint_alu r2 <- r1\nend\n"

# Notes each run in the file "ran". Run 3 crashes while "crash" exists, and those from 5 on wait
# while "hold" does.
PROBE = r"""
#include <corewire/corewire.h>
#include <signal.h>
#include <unistd.h>

typedef struct probe {
    cw_component base;
    unsigned n;
    uint64_t version;
} probe;

static void start(void *state) {
    probe *self = state;
    self->version = VERSION;
    if (self->n == 3 && access("crash", F_OK) == 0) {
        raise(SIGSEGV);
    }
    FILE *log = fopen("ran", "a");
    fprintf(log, "%u\n", self->n);
    fclose(log);
    while (self->n >= 5 && access("hold", F_OK) == 0) {
        usleep(10000);
    }
}

static const cw_param params[] = {CW_UINT(probe, n, .help = "the run's number")};
static const cw_counter counters[] = {CW_COUNTER(probe, version, "of the plug-in")};
CW_TYPE(probe, probe, .help = "a probe", CW_PARAMS(params), CW_COUNTERS(counters), .start = start);
CW_PLUGIN(&cw_type_probe);
"""


def write_files():
    write("core.ini", CORE)
    write("loop.ops", LOOP)
    write("chain.ops", CHAIN)


def build_probe(version=1):
    write("probe.c", PROBE)
    call("cc", "-shared", "-fPIC", f"-I{TOP}/framework/include", f"-DVERSION={version}", "probe.c",
         "-o", "probe.so")
    write("probed.ini", "[core]\ninclude = core.ini\n[probe]\nplugin = ./probe.so\n")


def ran():
    return [int(n) for n in Path("ran").read_text().split()] if Path("ran").exists() else []


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def start(*arguments, **options):
    """As from a terminal, though the tests may be a background job, which ignores Ctrl-C."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    return subprocess.Popen([BUILD / "corewire", *arguments], **options,
                            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def assert_equals_single_run(row, core, keys, *arguments):
    single = run(core, *(f"--set={key}={row[key]}" for key in keys), *arguments)
    expected = {key: single[key] for key in ("instructions", "cycles", "ipc")}
    expected |= {key: value for key, value in single["stats"].items()
                 if not isinstance(value, list) and key not in keys}
    assert {key: float(row[key]) for key in expected} == expected
