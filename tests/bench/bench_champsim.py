"""Results and speed beside ChampSim's default build."""
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import COREWIRE, Cost, measure, outside, table
from workloads import programs

TRACE_INSTRUCTIONS = 4_900_000
PROGRAM_INSTRUCTIONS = 30_000_000


def figure(pattern: str, report: str) -> float:
    return float(re.findall(pattern, report)[-1])


def compare(ours: Cost, theirs: Cost) -> None:
    result = json.loads(ours.output)
    rows = [("IPC", figure(r"cumulative IPC: (\S+)", theirs.output), result["ipc"]),
            ("Mispredictions", figure(r"% MPKI: (\S+)", theirs.output) * TRACE_INSTRUCTIONS / 1000,
             float(result["stats"]["fetch.mispredictions"])),
            ("L1D load misses", figure(r"L1D LOAD .* MISS: +(\d+)", theirs.output),
             float(result["stats"]["l1d.load_misses"]))]
    table(["", "ChampSim", "champsim", "Difference"], ([*row, f"{row[2] / row[1] - 1:+.1%}"] for row in rows))


def runs(folder: Path) -> Iterator[tuple[str, Cost]]:
    for name, command in programs(folder).items():
        if name not in ("gzip", "sort", "sqlite3"):
            continue
        part = ["--max", PROGRAM_INSTRUCTIONS, "--", *command]
        yield f"`big` on {name}, with QEMU", measure(COREWIRE, "run", "big", "--json", *part, repeats=2)
        measure(COREWIRE, "record", "-o", folder / "trace.cwt", *part)
        yield (f"`predictor-only` on recorded {name}",
               measure(COREWIRE, "run", "predictor-only", folder / "trace.cwt", "--json", repeats=3))


def main() -> None:
    champsim = outside("COREWIRE_CHAMPSIM", "ChampSim's program, built with its default configuration")
    trace = outside("COREWIRE_CHAMPSIM_TRACE", "a ChampSim trace of 5 million instructions or more")
    if not champsim or not trace:
        return
    theirs = measure(champsim, "--warmup-instructions", 0, "--simulation-instructions", TRACE_INSTRUCTIONS, trace)
    ours = measure(COREWIRE, "run", "champsim", trace, "--max", TRACE_INSTRUCTIONS, "--json", repeats=3)
    compare(ours, theirs)
    base = TRACE_INSTRUCTIONS / theirs.cpu
    with tempfile.TemporaryDirectory() as folder:
        rates = {name: json.loads(cost.output)["instructions"] / cost.cpu
                 for name, cost in [("`champsim` on the trace", ours), *runs(Path(folder))]}
    table(["Run", "M instructions/s", "Times ChampSim"],
          ([name, rate / 1e6, rate / base] for name, rate in {"ChampSim on the trace": base, **rates}.items()))
    print(f"By the clock, with decompression on a second thread, `champsim` is {theirs.wall / ours.wall:.1f} times as fast.")
