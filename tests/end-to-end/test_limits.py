"""The largest values that corewire accepts, under a cap on memory and time."""
import json
import re
import resource
import subprocess

import pytest
from harness import BUILD, SANITIZERS, corewire, needs_llvm, write

MEMORY, SECONDS = 4 << 30, 100 if SANITIZERS else 20
LISTING = """load r1 <- [r2] addr=0x1000 stride=64
int_mul r2 <- r1
fp_add f1 <- f1
store [r2] <- r1 addr=0x9000 stride=4096
branch r1 probability=0.5
"""


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
    if not SANITIZERS:  # which reserves terabytes of addresses
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))


def capped(*arguments):
    return subprocess.run([BUILD / "corewire", *arguments], preexec_fn=cap, capture_output=True, text=True)


def maxima(core, views):
    """SECTION.KEY and its largest value, for every number of the first section of each type."""
    types = {entry["name"]: entry for entry in map(json.loads, corewire("describe", "--json").stdout.splitlines())}
    for component in json.loads(corewire("check", core, "--json", *views).stdout)["components"]:
        for parameter in types.pop(component["type"], {"parameters": []})["parameters"]:
            if found := re.search(r"\d+ to (\d+)$", parameter["values"]):
                yield f"{component['name']}.{parameter['name']}", int(found[1])


VIEWS = ["--view", "summary,bottleneck,cpi_stack,hotspots,intervals,timeline,why,scheduler_stats,retire_stats"]
CORES = [["big"], ["little"], ["jaguar", *VIEWS], ["five-stage", "--view", "diagram"], ["risc2"], ["scoreboard"],
         ["big", "--set", "l1d.prefetcher=mine", "--set", "mine.type=stride", "--set", "predictor.type=perceptron"],
         *(["predictor-only", "--set", f"predictor.type={name}"] for name in ("bimodal", "gshare", "tournament"))]


@pytest.mark.parametrize("design", CORES, ids=lambda design: design[-1][:24])
def test_every_number_at_its_maximum_runs_or_is_refused_by_name(design):
    core, *options = design
    listing = write("a.ops", LISTING)
    keys, wrong = list(maxima(core, options)), []
    for key, most in keys:
        done = capped("run", core, listing, "--iterations", "3", "--json", *options, "--set", f"{key}={most}")
        finished = done.returncode == 0 and json.loads(done.stdout)["instructions"] == 15
        refused = done.returncode in (1, 2) and re.search(f"{key.split('.')[1]}|watchdog", done.stderr)
        if not finished and not refused:
            wrong.append(f"{key}={most}: {done.returncode} {done.stderr[:200]}")
    assert keys and not wrong, "\n".join(wrong)


def test_one_past_a_maximum_is_refused():
    for key, most in maxima("jaguar", []):
        done = capped("check", "jaguar", "--set", f"{key}={most + 1}")
        assert done.returncode == 2 and str(most) in done.stderr, key


def test_all_queues_at_their_maximum_together():
    queues = [f"--set={key}={most}" for key, most in maxima("big", [])
              if re.fullmatch(r"(rob|lsu|dispatch|decode|fetch)\.(size|loads|stores|queue|width)", key)]
    done = capped("run", "big", write("a.ops", LISTING), "--iterations", "2000", "--json", *queues)
    assert len(queues) > 4 and json.loads(done.stdout)["instructions"] == 10000, done.stderr


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer cannot run under a cap on memory")
def test_running_out_of_memory_is_an_error():
    huge = [f"--set=*.{cache}.size=1G" for cache in ("l1i", "l1d", "l2")]
    done = subprocess.run(["sh", "-c", 'ulimit -v 300000; exec "$@"', "sh", BUILD / "corewire", "run", "quad",
                           write("a.ops", LISTING), *huge], capture_output=True, text=True)
    assert done.returncode == 1 and "out of memory" in done.stderr and not done.stdout


def chain(depth, line):
    for i in range(depth):
        write(f"f{i}.ini", line.format(f"f{i + 1}.ini"))
    write(f"f{depth}.ini", "")
    return "f0.ini"


SB = "X86_64 T\n{{}}\n{};\n{};\nexists {}\n"
PAST = {
    "includes": (lambda: ["check", chain(100, "[core]\ninclude = {}\n")], "64"),
    "sub-models": (lambda: ["check", chain(20, "[a]\nmodel = {}\n")], "8"),
    "a tree of sub-models": (lambda: ["check", chain(7, "".join(f"[m{i}]\nmodel = {{0}}\n" for i in range(30)))],
                             "1,?024"),
    "wire latency": (lambda: ["check", write("c.ini", "[core]\ninclude = jaguar\n[wires]\n"
                                                      "rob.credits = dispatch.rob_credits +1048577\n")], "1,?048,?576"),
    "units": (lambda: ["check", write("c.ini", "[core]\ninclude = jaguar\n[units]\nmany = 1000000\n")], "64"),
    "repeats": (lambda: ["run", "jaguar", write("a.ops", "repeat 2\n" * 100000 + "nop\n" + "end\n" * 100000)], "32"),
    "registers": (lambda: ["run", "jaguar", write("a.ops", "".join(f"int_alu r{i} <- 0\n" for i in range(9000)))],
                  "8,?19[12]"),
    "threads": (lambda: ["litmus", "tso", write("t.litmus", SB.format("|".join(f"P{i}" for i in range(17)),
                                                                      "|" * 16, "(x=0)"))], "16"),
    "condition": (lambda: ["litmus", "tso", write("t.litmus", SB.format("P0", "", "(" * 99999 + "x=0" + ")" * 99999))],
                  "200"),
    "columns": (lambda: ["schedule", write("t.ini", "[reservation_table]\nS = " + "x" * 65)], "64"),
    "sweep": (lambda: ["sweep", "jaguar", write("a.ops", LISTING), "--vary", "rob.size=1..60000",
                       "--vary", "dispatch.queue=1..60000"], "1,?000,?000"),
    "endless input": (lambda: ["run", "jaguar", "/dev/zero"], "/dev/zero"),
    "endless core": (lambda: ["check", "/dev/zero"], "/dev/zero"),
    "rept": (lambda: ["run", "jaguar", write("a.s", ".rept 100000\n.rept 100000\nnop\n.endr\n.endr\n")],
             "2,?000,?000"),
}


@pytest.mark.parametrize("name", [pytest.param(name, marks=[needs_llvm] * (name == "rept")) for name in PAST])
def test_past_a_limit_the_message_states_it(name):
    arguments, limit = PAST[name]
    done = capped(*arguments())
    assert done.returncode in (1, 2) and re.search(limit, done.stderr), done.stderr
