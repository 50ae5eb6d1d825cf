"""The cost of getting instructions from QEMU, recordings and traces, and memory over a long run."""
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import COREWIRE, measure, outside, peak_megabytes, table
from workloads import programs

INSTRUCTIONS = 50_000_000
ENDLESS = ["sqlite3", ":memory:", "with recursive c(i) as (select 1 union all select i + 1 from c) select sum(i) from c"]


def rate(*arguments: object, repeats: int) -> float:
    """Millions of instructions a CPU-second, through the bimodal predictor alone."""
    cost = measure(COREWIRE, "run", "predictor-only", "--json", *arguments, repeats=repeats)
    return float(json.loads(cost.output)["instructions"] / cost.cpu / 1e6)


def sources(folder: Path) -> Iterator[list[object]]:
    recording = folder / "run.cwt"
    for name, command in programs(folder).items():
        part = ["--max", INSTRUCTIONS, "--", *command]
        cost = measure(COREWIRE, "record", "-o", recording, *part)
        count = json.loads(measure(COREWIRE, "run", "predictor-only", "--json", recording).output)["instructions"]
        yield [name, rate(*part, repeats=2), count / cost.cpu / 1e6, rate(recording, repeats=3),
               recording.stat().st_size / count]


def memory(core: str) -> list[object]:
    views = ["--view", "cpi_stack,mpki,hotspots,intervals"] if core == "predictor-only" else []
    return [core, *(peak_megabytes(COREWIRE, "run", core, *views, "--max", length, "--", *ENDLESS)
                    for length in ("10M", "1G"))]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        table(["Program", "Under QEMU, M/s", "Recording it, M/s", "Replayed, M/s", "Bytes an instruction"],
              sources(Path(folder)))
    trace = outside("COREWIRE_CHAMPSIM_TRACE", "a ChampSim trace compressed with xz")
    if trace:
        table(["CPU seconds", "xz -t alone", "predictor-only"],
              [[trace.name, measure("xz", "-t", trace, repeats=5).cpu,
                measure(COREWIRE, "run", "predictor-only", trace, repeats=5).cpu]])
    if not shutil.which(ENDLESS[0]):
        print("Skipped: the figures for memory need sqlite3.")
        return
    table(["Peak MB", "10 million instructions", "1 billion"], map(memory, ["predictor-only", "big"]))
