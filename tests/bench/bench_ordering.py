"""What ordering rules cost the simulated cores, and the simulator."""
import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from measure import COREWIRE, TOP, measure, table

SETTINGS = [(rules, enforce) for enforce in ("speculate", "stall") for rules in ("rvwmo", "tso", "sc")]
HEADER = [f"{rules}, {enforce}" for rules, enforce in SETTINGS]
QUERY = """create table t(k integer primary key, v);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
insert into t select i * 7919 % 100003, hex(i) from n;"""


def record(folder: Path) -> list[Path]:
    """Five million instructions of each program, after as many of its start."""
    words = folder / "words"
    words.write_text("".join(f"{n * 2654435761 % 1000003:x} line {n % 977}\n" for n in range(40000)))
    programs: list[list[object]] = [["gzip", "-c", words], ["sort", "--parallel=1", words],
                                    ["sqlite3", ":memory:", QUERY]]
    for command in programs:
        measure(COREWIRE, "record", "-o", folder / f"{command[0]}", "--skip=5000000", "--max=5000000", "--", *command)
    return [folder / f"{command[0]}" for command in programs]


def commands(workload: Path, share: int) -> list[list[object]]:
    """A run of 1/`share` of the workload under each setting."""
    several = workload.suffix == ".ini"
    run: list[object] = ([workload, f"--iterations={5000 // share}"] if several else
                         ["big", workload, f"--max={5_000_000 // share}"])
    section = "*.lsu" if several else "lsu"
    return [[COREWIRE, "run", *run, "--json", f"--set={section}.rules={rules}", f"--set={section}.enforce={enforce}"]
            for rules, enforce in SETTINGS]


def replays(result: dict[str, Any]) -> int:
    return sum(count for key, count in result["stats"].items() if key.endswith(("rule_replays", "fence_replays")))


def lost(result: dict[str, Any]) -> float:
    """The cycles that the counters blame on ordering, as the mean over the cores."""
    counts = [count for key, count in result["stats"].items()
              if key.endswith(("lsu.rule_cycles", "lsu.fence_cycles", "lsu.replay_cycles"))]
    return float(3 * sum(counts) / len(counts))


def lost_row(stem: str, runs: Sequence[dict[str, Any]]) -> list[object]:
    base = runs[0]
    return [stem, *(f"{(lost(run) - lost(base)) / base['cycles']:.3f}" for run in runs[1:])]


def work(command: Sequence[object], folder: Path) -> tuple[int, int]:
    """The host's instructions, which resolve differences that a clock cannot, and the cycles."""
    counts = folder / "counts"
    output = measure("valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}",
                     *command).output
    return int(counts.read_text().split()[-1]), json.loads(output)["cycles"]


def work_row(workload: Path, folder: Path) -> list[object]:
    """Each setting against rvwmo under the same enforcement."""
    runs = [work(command, folder) for command in commands(workload, 5)]
    bases = [runs[at - at % 3] for at in range(len(runs))]
    return [workload.stem, *(f"{host / base[0]:.3f} ({cycles / base[1]:.3f})"
                             for (host, cycles), base in zip(runs, bases) if base[0] != host)]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workloads = [*record(folder), *(TOP / "examples" / "multicore" / f"{x}.ini" for x in ("lock", "queue"))]
        results = {workload.stem: [json.loads(measure(*command).output) for command in commands(workload, 1)]
                   for workload in workloads}
        table(["Cycles", *HEADER], ([stem, f"{runs[0]['cycles']:,}",
                                     *(f"{run['cycles'] / runs[0]['cycles']:.3f}" for run in runs[1:])]
                                    for stem, runs in results.items()))
        table(["Cycles lost", *HEADER[1:]], (lost_row(stem, runs) for stem, runs in results.items()))
        table(["Replays", *HEADER[:3]], ([stem, *map(replays, results[stem][:3])] for stem in ("lock", "queue")))
        if not shutil.which("valgrind"):
            print("Skipped: the simulator's own work needs valgrind.")
            return
        table(["Host instructions (cycles)", *(text for text in HEADER if "rvwmo" not in text)],
              (work_row(workload, folder) for workload in workloads))
