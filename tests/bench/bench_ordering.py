"""What ordering rules cost the simulated cores, and the simulator."""
import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from measure import COREWIRE, TOP, Cost, measure, table

SETTINGS = [(rules, enforce) for rules in ("rvwmo", "tso", "sc") for enforce in ("speculate", "stall")]
INSTRUCTIONS = 5_000_000
QUERY = """create table t(k integer primary key, v);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
insert into t select i * 7919 % 100003, hex(i) from n;"""


def record(folder: Path) -> dict[str, list[object]]:
    """The arguments of `corewire run` for each program, which is recorded once."""
    words = folder / "words"
    words.write_text("".join(f"{n * 2654435761 % 1000003:x} line {n % 977}\n" for n in range(40000)))
    programs: dict[str, list[object]] = {"gzip": ["gzip", "-c", words], "sort": ["sort", "--parallel=1", words],
                                         "sqlite3": ["sqlite3", ":memory:", QUERY]}
    for name, command in programs.items():
        measure(COREWIRE, "record", "-o", folder / name, "--skip=5000000", f"--max={INSTRUCTIONS}", "--", *command)
    return {name: ["big", folder / name] for name in programs}


def run_all(arguments: Sequence[object], section: str) -> list[Cost]:
    return [measure(COREWIRE, "run", *arguments, "--json", f"--set={section}.rules={rules}",
                    f"--set={section}.enforce={enforce}", repeats=3) for rules, enforce in SETTINGS]


def cycles(cost: Cost) -> int:
    return int(json.loads(cost.output)["cycles"])


def replays(cost: Cost) -> int:
    stats: dict[str, int] = json.loads(cost.output)["stats"]
    return sum(count for key, count in stats.items() if key.endswith(("rule_replays", "fence_replays")))


def cycle_rows(costs: dict[str, list[Cost]]) -> Iterator[list[object]]:
    for name, runs in costs.items():
        yield [name, f"{cycles(runs[0]):,}", *(f"{cycles(run) / cycles(runs[0]):.3f}" for run in runs[1:])]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        costs = {name: run_all(arguments, "lsu") for name, arguments in record(Path(folder)).items()}
    for name in ("lock", "queue"):
        costs[name] = run_all([TOP / "examples" / "multicore" / f"{name}.ini", "--iterations=5000"], "*.lsu")
    header = [f"{rules}, {enforce}" for rules, enforce in SETTINGS]
    table(["Cycles", *header], cycle_rows(costs))
    table(["Replays", *header], ([name, *map(replays, costs[name])] for name in ("lock", "queue")))
    table(["Simulator's CPU time", *header],
          ([name, f"{runs[0].cpu:.2f} s", *(f"{run.cpu / runs[0].cpu:.2f}" for run in runs[1:])]
           for name, runs in costs.items()))
