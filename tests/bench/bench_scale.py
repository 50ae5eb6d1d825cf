"""Every command, source, view and shipped core: a tiny job, a usual one, and ten times that.

Time should grow about tenfold at most, and memory not at all unless the input itself must be held.
COREWIRE_ROWS is a regular expression that chooses rows by name.
"""
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import COREWIRE, measure, outside, table, time_and_memory
from scale_jobs import Job, Words, all_jobs
from seeded import Inputs

TINY = 2
KINDS = ["core", "view", "input", "trace_reader", "importer", "source", "driver"]
Costs = list[tuple[float, float]]  # CPU seconds and megabytes, by size


def uncovered(jobs: list[Job]) -> list[str]:
    """What corewire has, and no job's name claims."""
    listed = json.loads(measure(COREWIRE, "list", "--json").output)
    commands = re.findall(r"^  (\w+)  ", measure(COREWIRE, "--help").output, re.M)
    if not commands:
        raise RuntimeError("found no commands in `corewire --help`")
    wanted = [f"{kind} {entry['name']}" for kind in KINDS for entry in listed[kind]] + [f"command {name}" for name in commands]
    claimed = {" ".join(part.split()[:2]) for job in jobs for part in job.name.split(":")[0].split(",")}
    return [name for name in wanted if name not in claimed]


def find_peers() -> dict[str, object]:
    peers: dict[str, object] = {"ChampSim": outside("COREWIRE_CHAMPSIM", "ChampSim's program, to have it as a peer")}
    for name, program in ("llvm-mca", "llvm-mca-22"), ("herd7", "herd7"):
        peers[name] = shutil.which(program)
        if not peers[name]:
            print(f"Skipped as a peer: {program} is not installed.")
    print()
    return peers


def costs_of(words: Words, usual: int) -> Costs:
    """What reads the memory takes a millisecond itself, so the tiny job goes without."""
    if not usual:
        time, memory = time_and_memory(*words(0))
        return [(time if time > 0.1 else min(measure(*words(0)).cpu for _ in range(3)), memory)]
    tiny = min(measure(*words(TINY)).cpu for _ in range(3))
    return [(tiny, 0), time_and_memory(*words(usual)), time_and_memory(*words(10 * usual))]


def cells(costs: Costs) -> list[object]:
    if len(costs) == 1:
        return ["", 1000 * costs[0][0], costs[0][1], "", "", ""]
    (tiny, _), (time, memory), (more_time, more_memory) = costs
    return [1000 * tiny, 1000 * time, memory, 1000 * more_time, more_memory, more_time / time]


def rows(job: Job, peers: dict[str, object]) -> Iterator[list[object]]:
    own = costs_of(job.words, job.usual)
    yield [job.name, f"{job.usual:,}" if job.usual else "", *cells(own), ""]
    if job.peer and peers[job.peer[0]]:
        name, arguments = job.peer
        theirs = costs_of(lambda size: [peers[name], *arguments(size)], job.usual)
        yield [f"*{name} on the same*", "", *cells(theirs), ", ".join(f"{a[0] / b[0]:.1f}" for a, b in zip(theirs, own))]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        jobs = all_jobs(Inputs(Path(folder)))
        if missing := uncovered(jobs):
            sys.exit(f"tests/bench/scale_jobs.py has no job for: {', '.join(missing)}")
        chosen = [job for job in jobs if re.search(os.environ.get("COREWIRE_ROWS", ""), job.name)]
        if not chosen:
            sys.exit("COREWIRE_ROWS matches the name of no row")
        peers = find_peers()
        table(["Job: what is counted", "Usual size", f"ms for {TINY}", "ms", "MB", "ms for 10x", "MB", "Growth", "Times corewire's"],
              (row for job in chosen for row in rows(job, peers)))
