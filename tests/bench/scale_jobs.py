"""The jobs of bench_scale.py. A name starts with what the job covers, as `corewire list` or `--help` has it."""
import platform
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import COREWIRE, MCA, TOP
from seeded import EXAMPLES, Inputs, cbp_records, champsim_records

Words = Callable[[int], list[object]]  # the command line for a size


@dataclass(frozen=True)
class Job:
    name: str  # and after a colon, the unit of size
    usual: int  # 0 if it has only one size
    words: Words
    peer: tuple[str, Words] | None = None  # its name, and its arguments for the same job


# With llvm-mca's flag, if it has such a view.
LOOP_VIEWS = {"summary": "-summary-view", "bottleneck": "-bottleneck-analysis", "instruction_info": "-instruction-info",
              "resource_pressure": "-resource-pressure", "timeline": "-timeline", "dispatch_stats": "-dispatch-stats",
              "register_stats": "-register-file-stats", "retire_stats": "-retire-stats",
              "scheduler_stats": "-scheduler-stats", "why": None}
PROGRAM_VIEWS = ["counters", "cpi_stack", "hotspots", "intervals", "mpki", "ordering", "why"]
DOT = EXAMPLES / "kernels/dot.s"


def run(*arguments: object) -> list[object]:
    return [COREWIRE, "run", *arguments]


def fixed(name: str, *arguments: object) -> Job:
    return Job(f"command {name}", 0, lambda _: [COREWIRE, name.split()[0], *arguments])


def replay(inputs: Inputs, core: object, *more: object) -> Words:
    return lambda n: run(core, inputs.recording, "--max", n, *more)


def mca_loop(inputs: Inputs, cpu: str, *flags: object) -> tuple[str, Words]:
    return "llvm-mca", lambda n: [f"-mcpu={cpu}", f"-iterations={n}", *flags, inputs.assembly(20)]


def loop(inputs: Inputs, core: str, *more: object) -> Words:
    return lambda n: run(core, inputs.assembly(20), "--iterations", n, *more)


def sources(inputs: Inputs) -> Iterator[Job]:
    def champsim(n: int) -> Path:
        return inputs.trace("champsimtrace", champsim_records, n)

    def pipeline(name: str, key: str) -> Words:
        return lambda n: run(EXAMPLES / "pipelines" / name, f"--set={key}={n}", "--set=space_time.type=none", "--json")

    yield Job("input assembly, importer llvm: iterations of 20", 5_000, loop(inputs, "llvm:znver3"), mca_loop(inputs, "znver3"))
    yield Job("input assembly: lines, 5 iterations", 10_000, lambda n: run("llvm:znver3", inputs.assembly(n), "--iterations", 5),
              ("llvm-mca", lambda n: ["-mcpu=znver3", "-iterations=5", "-all-views=0", "-summary-view", inputs.assembly(n)]))
    yield Job("input listing: lines", 100_000, lambda n: run("big", inputs.listing(n)))
    yield Job("input trace, trace_reader champsim_trace: instructions", 100_000,
              lambda n: run("champsim", champsim(n), "--max", n),
              ("ChampSim", lambda n: ["--warmup-instructions", 0, "--simulation-instructions", n, champsim(n)]))
    yield Job("input trace, trace_reader cbp_trace: instructions", 200_000,
              lambda n: run("big", inputs.trace("cbp", cbp_records, n), "--max", n))
    yield Job("input program: instructions", 400_000, lambda n: run("big", "--max", n, "--", *inputs.program))
    yield Job("input recording, command run, source source: instructions", 400_000, replay(inputs, "big", "--json"))
    yield Job("driver item_source: items", 100_000, pipeline("fp-adder.ini", "pairs.count"))
    yield Job("driver reduction: numbers", 100_000, pipeline("fp-adder-sum.ini", "sum.count"))


def cores(inputs: Inputs) -> Iterator[Job]:
    for path in sorted((TOP / "configs/cores").glob("*.ini")):
        also = ", source branch_source" * (path.stem == "predictor-only")
        yield Job(f"core {path.stem}{also}: instructions", 50_000 if path.stem == "quad" else 200_000, replay(inputs, path.stem))
    yield Job("core jaguar: iterations of 20", 5_000, loop(inputs, "jaguar"), mca_loop(inputs, "btver2"))
    yield Job("core big, 4,096 in the ROB: instructions", 200_000, replay(
        inputs, "big", *(f"--set={key}=4096" for key in ("rob.size", "scheduler.size", "lsu.loads", "lsu.stores"))))
    yield Job("64 cores: iterations of a lock", 10,
              lambda n: run(inputs.cores(64), EXAMPLES / "multicore/lock.ops", "--iterations", n))
    yield Job("20,000 instructions each, on data of its own: cores", 6,
              lambda n: run(inputs.cores(n), inputs.recording, "--max", 20_000, "--set", "llc.addresses=apart"))


def views(inputs: Inputs) -> Iterator[Job]:
    for view, flag in LOOP_VIEWS.items():
        yield Job(f"view {view}: iterations of 20", 2_000, loop(inputs, "llvm:skylake", "--view", view),
                  mca_loop(inputs, "skylake", "-all-views=0", flag) if flag else None)
    for view in "diagram", "hazards":
        yield Job(f"view {view}: iterations of 20", 10_000, loop(inputs, "scoreboard", "--view", view))
    for view in PROGRAM_VIEWS:
        yield Job(f"view {view}: instructions", 100_000, replay(inputs, "big", "--view", view))
    yield Job("view why, view resource_pressure: lines of a listing", 100_000,
              lambda n: run("big", inputs.listing(n), "--view", "why,resource_pressure"))
    yield Job("view sensitivity: instructions", 5_000, replay(inputs, "medium", "--view", "sensitivity"))
    yield Job("view space_time: items", 10_000, lambda n: run(EXAMPLES / "pipelines/fp-adder.ini", f"--set=pairs.count={n}"))
    yield Job("view pipeline, as --json: instructions", 10_000, replay(inputs, "big", "--view", "pipeline", "--json"))
    yield Job("view pipeline, as --html: instructions", 100_000, replay(inputs, "big", "--html", inputs.folder / "run.html"))
    yield Job("view pipeline, as --kanata: instructions", 100_000,
              replay(inputs, "big", "--kanata", inputs.folder / "run.log", "--window=0:1000000"))


def commands(inputs: Inputs) -> Iterator[Job]:
    def job(name: str, usual: int, arguments: Words, peer: tuple[str, Words] | None = None) -> Job:
        return Job(f"command {name}", usual, lambda n: [COREWIRE, name.split()[0].strip(":,"), *arguments(n)], peer)

    yield job("check: [op] sections", 1_000, lambda n: [inputs.ops(n)])
    yield job("graph: cores", 6, lambda n: [inputs.cores(n)])
    yield job("record: instructions", 2_000_000, lambda n: ["-o", inputs.absent("out.cwt"), "--max", n, "--", *inputs.program])
    yield job("estimate: instructions", 400_000, lambda n: ["little", inputs.recording, "--max", n])
    yield job("compare: instructions", 100_000, lambda n: ["medium", "big", inputs.recording, "--max", n])
    yield job("compare --html: instructions", 20_000,
              lambda n: ["medium", "big", inputs.recording, "--max", n, "--html", inputs.absent("both.html")])
    yield job("sweep: points", 200, lambda n: ["jaguar", DOT, "--vary", f"rob.size=1..{n}"])
    yield job("sweep --html: points", 200, lambda n: ["jaguar", DOT, "--vary", f"rob.size=1..{n}", "--html", inputs.absent("all.html")])
    yield job("litmus: tests", 200, lambda n: ["rvwmo", *inputs.litmus(n)], ("herd7", lambda n: [*inputs.litmus(n)]))
    yield job("litmus --timed, source litmus_thread: runs of 8", 1_000, lambda n: ["rvwmo", *inputs.litmus(8), "--timed", n])
    yield job("schedule: columns", 6, lambda n: [inputs.reservation_table(n)])
    yield fixed("list")
    yield fixed("describe --markdown", "--markdown")
    yield fixed("import", "llvm:znver3")
    yield Job("command new", 0, lambda _: ["env", "-C", inputs.absent("mine").parent, COREWIRE, "new", "predictor", "mine"])
    yield job("calibrate --emit", 0, lambda _: ["zen5", "--emit", inputs.absent("probes")])
    yield fixed("calibrate --csv", "big", "--csv")
    yield job("calibrate --fit", 0, lambda _: ["zen5", "--reference", inputs.reference, "--fit", inputs.absent("fit.ini")])
    if platform.machine() == "x86_64":
        yield fixed("calibrate on this host", "zen5")
        yield fixed("run --measure", "zen5", DOT, "--measure")


def mca(inputs: Inputs) -> Iterator[Job]:
    def job(name: str, usual: int, file: Callable[[int], Path], *flags: str) -> Job:
        def arguments(n: int) -> list[object]:
            return ["-mcpu=skylake", *flags, file(n)]  # the later flag wins
        return Job(f"corewire-mca{''.join(' ' + flag for flag in flags)}: {name}", usual,
                   lambda n: [MCA, *arguments(n)], ("llvm-mca", arguments))

    yield job("lines", 1_000, inputs.assembly)
    yield job("lines", 5_000, inputs.assembly, "-iterations=1")
    yield job("lines", 5_000, inputs.assembly, "-instruction-tables")
    yield job("lines", 1_000, inputs.assembly, "-all-views")
    yield job("regions", 100, inputs.regions)
    yield job("regions", 100, inputs.regions, "-mcpu=atom")
    yield job("regions", 100, inputs.regions, "-all-views")
    yield job("regions", 100, inputs.regions, "-json")


def extensions(inputs: Inputs) -> Iterator[Job]:
    def plugged(kind: str) -> Words:
        return lambda n: run(inputs.plug_in(kind), inputs.recording, "--max", n)

    for kind in "predictor", "prefetcher", "view":
        yield Job(f"plug-in from `new {kind}`: instructions", 200_000, plugged(kind))
    yield Job("library, as examples/embed.c: lines", 100, lambda n: [inputs.embedder, "jaguar", inputs.assembly(n)])


def all_jobs(inputs: Inputs) -> list[Job]:
    return [job for group in (sources, cores, views, commands, mca, extensions) for job in group(inputs)]
