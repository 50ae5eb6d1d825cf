"""The scoreboard's speed, the three levels of detail, register windows, and large tables."""
import json
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measure import COREWIRE, TOP, measure, table
from workloads import programs

INSTRUCTIONS = 10_000_000
PEER = "llvm-mca-22"
IN_ORDER_LOOP = """
ldr w9, [x0], #4
add w1, w1, w9
mul w4, w9, w9
eor w5, w5, w4
str w5, [x3], #4
subs x2, x2, #1
b.ne .
"""
# A scoreboard that stands for `little`: its width, latencies, predictor, penalty and caches.
LIKE_LITTLE = """
[core]
include = cores/scoreboard.ini, parts/shared-memory.ini
[scoreboard]
width = 2
branch_penalty = {penalty}
[predictor]
type = gshare
entries = 16K
history = 8
[l1d]
type = cache
size = 32K
ways = 4
latency = 3
[l2]
type = cache
size = 256K
latency = 8
[llc]
size = 1M
[wires]
scoreboard.request = l1d.request
l1d.response = scoreboard.response
l1d.miss = l2.request
l2.response = l1d.fill
l2.miss = llc.request
llc.response = l2.fill
"""

Row = list[object]


def record(folder: Path) -> dict[str, Path]:
    traces = {}
    for name, command in programs(folder).items():
        traces[name] = folder / f"{name}.cwt"
        measure(COREWIRE, "record", "-o", traces[name], "--skip", "2M", "--max", INSTRUCTIONS, "--", *command)
    return traces


def speeds(folder: Path, traces: dict[str, Path]) -> Iterator[Row]:
    loop = folder / "loop.s"
    loop.write_text(IN_ORDER_LOOP)

    def peer(iterations: int) -> float:
        return measure(PEER, "-mtriple=aarch64", "-mcpu=cortex-a55", f"-iterations={iterations}", loop,
                       repeats=3).cpu
    for name, trace in traces.items():
        peer_rate = 7 * 100_000 / (peer(100_001) - peer(1))
        cost = measure(COREWIRE, "run", "scoreboard", trace, "--json", repeats=3)
        rate = json.loads(cost.output)["instructions"] / cost.cpu
        yield [name, rate / 1e6, peer_rate / 1e6, rate / peer_rate]


def levels(folder: Path, traces: dict[str, Path]) -> Iterator[Row]:
    for name, trace in traces.items():
        estimate = measure(COREWIRE, "estimate", "little", trace, "--json", repeats=2)
        like = folder / "like-little.ini"
        like.write_text(LIKE_LITTLE.format(penalty=round(json.loads(estimate.output)["branch_penalty"])))
        costs = [measure(COREWIRE, "run", "little", trace, "--json"), estimate,
                 measure(COREWIRE, "run", like, trace, "--json", repeats=2)]
        results = [json.loads(cost.output) for cost in costs]
        full = results[0]["cycles"]
        yield [name, full / results[0]["instructions"],
               *(f"{result['cycles'] / full - 1:+.0%}" for result in results[1:]),
               *(result["instructions"] / cost.cpu / 1e6 for result, cost in zip(results, costs))]


def windows(folder: Path) -> Iterator[Row]:
    measure("make", "-C", folder, "-f", TOP / "examples/programs/sparc/Makefile")
    for count in (2, 3, 4, 6, 8, 12, 16, 32):
        result = json.loads(measure(COREWIRE, "run", "risc2", "--json", "--set", f"windows.windows={count}",
                                    "--", folder / "recursion").output)
        stats = result["stats"]
        yield [count, stats["windows.registers"], stats["windows.spills"],
               stats["memory.reads"] + stats["memory.writes"], result["cycles"] / result["instructions"]]


def tables(folder: Path) -> Iterator[Row]:
    draw = random.Random(1)

    def row(width: int, marks: list[int]) -> str:
        return "".join("x" if column in marks else "." for column in range(width))
    families = {
        "24 columns, 2 to 6 random rows": [[row(24, draw.sample(range(24), draw.randint(2, 4)))
                                            for _ in range(draw.randint(2, 6))] for _ in range(200)],
        "24 columns, only 23 and one more forbidden": [[row(24, [0, 23]), row(24, [0, other])]
                                                       for other in range(1, 24)],
        "64 columns, 2 forbidden": [[row(64, [0, 63]), row(64, [0, other])] for other in range(30, 40)],
    }
    for name, family in families.items():
        times, refused = [], 0
        for rows in family:
            (folder / "table.ini").write_text(
                "[reservation_table]\n" + "".join(f"S{i} = {text}\n" for i, text in enumerate(rows)))
            start = time.perf_counter()
            refused += subprocess.run([COREWIRE, "schedule", folder / "table.ini"], capture_output=True).returncode
            times.append(time.perf_counter() - start)
        yield [name, len(family), refused, sorted(times)[len(times) // 2] * 1e3, max(times) * 1e3]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table(["Tables", "Count", "Refused", "Median ms", "Slowest ms"], tables(folder))
        if shutil.which("sparc64-linux-gnu-ld"):
            table(["Windows", "Registers", "Spills", "Words to and from memory", "CPI"], windows(folder))
        else:
            print("Skipped the register windows: binutils-sparc64-linux-gnu is not installed.")
        traces = record(folder)
        if shutil.which(PEER):
            table(["Trace", "Scoreboard, M/s", "llvm-mca in order, M/s", "Ratio"], speeds(folder, traces))
        else:
            print(f"Skipped the speed: {PEER} is not installed.")
        table(["Program", "CPI of `little`", "Error of estimate", "Error of scoreboard", "`little`, M/s",
               "Estimate, M/s", "Scoreboard, M/s"], levels(folder, traces))
