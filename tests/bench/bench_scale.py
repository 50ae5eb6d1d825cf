"""Every command, source, view and shipped core: a tiny job, a usual one, and ten times that.

Time should grow about tenfold at most, and memory not at all unless the input itself must be held.
"""
import random
import shutil
import struct
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import COREWIRE, MCA, TOP, measure, table, time_and_memory
from workloads import programs

Job = Callable[[int], list[object]]
Case = tuple[str, int, Job]  # its name, with the unit of size; the usual size; the command for a size
EXAMPLES = TOP / "examples"
LOOP_VIEWS = ["bottleneck", "instruction_info", "resource_pressure", "timeline", "why"]
IN_ORDER_VIEWS = ["diagram", "hazards"]
RUN_VIEWS = ["counters", "cpi_stack", "dispatch_stats", "hotspots", "intervals", "mpki", "ordering", "register_stats",
             "retire_stats", "scheduler_stats"]


class Inputs:
    """Seeded files of any size."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.program = programs(folder)["gzip"]
        self.recording = folder / "gzip.cwt"
        measure(COREWIRE, "record", "-o", self.recording, "--max", 4_000_000, "--", *self.program)

    def write(self, name: str, lines: Iterator[str] | list[str]) -> Path:
        path = self.folder / name
        path.write_text("\n".join(lines) + "\n")
        return path

    def assembly(self, length: int) -> Path:
        draw = random.Random(length)
        forms = ["addq %r{}, %r{}", "imulq %r{}, %r{}", "movq 8(%r{}), %r{}", "movq %r{}, 16(%r{})", "leaq 4(%r{}), %r{}",
                 "vaddps %ymm{}, %ymm{}, %ymm1", "movq %r{}, %r{}"]
        return self.write("block.s", (draw.choice(forms).format(draw.randint(8, 15), draw.randint(8, 15))
                                      for _ in range(length)))

    def listing(self, length: int) -> Path:
        draw = random.Random(length)
        forms = ["int_alu r{} <- r{}", "int_mul r{} <- r{}", "load r{} <- [r{}] addr={}", "store [r{}] <- r{} addr={}"]
        return self.write("long.ops", (draw.choice(forms).format(draw.randrange(16), draw.randrange(16), 8 * draw.randrange(1, 1 << 14))
                                       for _ in range(length)))

    def champsim(self, length: int) -> Path:
        draw = random.Random(length)
        loop = b"".join(struct.pack("<Q8B6Q", 0x1000 + 4 * at, 0, 0, draw.randint(1, 5), 0, draw.randint(1, 5), 0, 0, 0,
                                    0, 0, 64 * draw.randrange(1 << 12) * (at % 4 == 0), 0, 0, 0) for at in range(1000))
        path = self.folder / "loop.champsimtrace"
        path.write_bytes((loop * (length // 1000 + 1))[:64 * length])
        return path

    def cores(self, count: int) -> Path:
        names = [f"cpu{number}" for number in range(count)]
        return self.write("many.ini", [
            "[core]\ninclude = parts/shared-memory.ini", *(f"[{name}]\nmodel = parts/medium-core.ini" for name in names),
            "[wires]", *(f"{name}.l2.miss = llc.request" for name in names),
            "llc.response = " + ", ".join(f"{name}.l2.fill" for name in names)])

    def ops(self, count: int) -> Path:
        return self.write("ops.ini", ["[core]\ninclude = big", *(f"[op OP{n}]\nlatency = {n % 9 + 1}" for n in range(count))])

    def litmus(self, count: int) -> Path:
        folder = self.folder / f"litmus-{count}"
        folder.mkdir(exist_ok=True)
        tests = sorted((EXAMPLES / "litmus/riscv").glob("*.litmus"))
        for number in range(count):
            shutil.copy(tests[number % len(tests)], folder / f"{number}.litmus")
        return folder


def run(*arguments: object) -> list[object]:
    return [COREWIRE, "run", *arguments]


def sources(inputs: Inputs) -> Iterator[Case]:
    yield "assembly: iterations of 20", 20_000, lambda n: run("llvm:znver3", inputs.assembly(20), "--iterations", n)
    yield "assembly: lines", 10_000, lambda n: run("llvm:znver3", inputs.assembly(n), "--iterations", 10)
    yield "listing: lines", 100_000, lambda n: run("big", inputs.listing(n))
    yield "ChampSim trace: instructions", 200_000, lambda n: run("champsim", inputs.champsim(n))
    yield "program: instructions", 400_000, lambda n: run("big", "--max", n, "--", *inputs.program)


def cores_and_views(inputs: Inputs) -> Iterator[Case]:
    def replay(core: str, *more: object) -> Job:
        return lambda n: run(core, inputs.recording, "--max", n, *more)

    def loop(core: str, view: str) -> Job:
        return lambda n: run(core, inputs.assembly(20), "--iterations", n, "--view", view)

    for path in sorted((TOP / "configs/cores").glob("*.ini")):
        yield f"core {path.stem}: instructions", 100_000 if path.stem == "quad" else 400_000, replay(path.stem)
    yield "big with 4,096 in the ROB: instructions", 400_000, replay(
        "big", *(f"--set={key}=4096" for key in ("rob.size", "scheduler.size", "lsu.loads", "lsu.stores")))
    yield "64 cores: iterations of a lock", 20, lambda n: run(inputs.cores(64), EXAMPLES / "multicore/lock.ops", "--iterations", n)
    yield "cores, each on its own data", 6, lambda n: run(
        inputs.cores(n), inputs.recording, "--max", 20_000, "--set", "llc.addresses=apart")
    for view in RUN_VIEWS:
        yield f"view {view}: instructions", 200_000, replay("big", "--view", view)
    for view in LOOP_VIEWS + IN_ORDER_VIEWS:
        yield f"view {view}: iterations of 20", 10_000, loop("llvm:skylake" if view in LOOP_VIEWS else "scoreboard", view)
    yield "view sensitivity: instructions", 10_000, replay("medium", "--view", "sensitivity")
    yield "run --html: instructions", 200_000, replay("big", "--html", inputs.folder / "report.html")
    yield "run --kanata: instructions", 10_000, replay("big", "--kanata", inputs.folder / "log.kanata")


def commands(inputs: Inputs) -> Iterator[Case]:
    def command(*arguments: object) -> list[object]:
        return [COREWIRE, *arguments]

    def sweep(points: int) -> list[object]:
        return command("sweep", "jaguar", EXAMPLES / "kernels/dot.s", "--vary", "rob.size=" + ",".join(map(str, range(1, points + 1))))

    yield "check: [op] sections", 1_000, lambda n: command("check", inputs.ops(n))
    yield "graph: cores", 6, lambda n: command("graph", inputs.cores(n))
    yield "record: instructions", 2_000_000, lambda n: command(
        "record", "-o", inputs.folder / "out.cwt", "--max", n, "--", *inputs.program)
    yield "estimate: instructions", 400_000, lambda n: command("estimate", "little", inputs.recording, "--max", n)
    yield "compare: instructions", 200_000, lambda n: command("compare", "medium", "big", inputs.recording, "--max", n)
    yield "sweep: points", 200, sweep
    yield "litmus: tests", 1_000, lambda n: command("litmus", "rvwmo", inputs.litmus(n))
    yield "litmus --timed: runs of 8", 200, lambda n: command("litmus", "rvwmo", inputs.litmus(8), "--timed", n)
    yield "corewire-mca: lines", 2_000, lambda n: [MCA, "-mcpu=skylake", inputs.assembly(n)]
    yield "corewire-mca -all-views: lines", 2_000, lambda n: [MCA, "-mcpu=skylake", "-all-views", inputs.assembly(n)]
    yield "corewire-mca -json: lines", 2_000, lambda n: [MCA, "-mcpu=skylake", "-json", inputs.assembly(n)]


def row(case: Case) -> tuple[object, ...]:
    name, usual, job = case
    tiny, (time, memory), (more_time, more_memory) = [time_and_memory(*job(size)) for size in (2, usual, 10 * usual)]
    return name, 1000 * tiny[0], f"{usual:,}", 1000 * time, memory, 1000 * more_time, more_memory, more_time / time


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        inputs = Inputs(Path(folder))
        table(["Job: what is counted", "ms for 2", "Usual size", "ms", "MB", "ms for 10x", "MB", "Growth"],
              (row(case) for cases in (sources, cores_and_views, commands) for case in cases(inputs)))
        fixed: list[list[object]] = [["list"], ["describe", "scheduler"], ["import", "llvm:znver3"],
                                     ["schedule", EXAMPLES / "tables/four-stages.ini"]]
        table(["Command of fixed size", "ms", "MB"],
              ((words[0], 1000 * time, memory) for words in fixed for time, memory in [time_and_memory(COREWIRE, *words)]))
