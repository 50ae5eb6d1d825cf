"""What the benchmarks share: timing a command, and printing a table."""
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("COREWIRE_BUILD", TOP / "build")).resolve()
COREWIRE = BUILD / "corewire"
MCA = BUILD / "corewire-mca"


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, user and system, of the command and the children that it waited for
    wall: float
    output: str


def measure(*command: object, repeats: int = 1) -> Cost:
    """The cheapest of some runs of a command, which must succeed."""
    costs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            child = subprocess.Popen([str(word) for word in command], stdout=output, stderr=errors)
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if child.returncode:
                raise RuntimeError(f"{command} failed: {errors.read().decode(errors='replace')[-2000:]}")
            costs.append(Cost(usage.ru_utime + usage.ru_stime, wall, output.read().decode(errors="replace")))
    return min(costs, key=lambda cost: cost.cpu)


def time_and_memory(*command: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes. A child forked from Python would start with Python's own peak."""
    with tempfile.NamedTemporaryFile("r") as result:
        cost = measure("/usr/bin/time", "-f", "%M", "-o", result.name, *command)
        return cost.cpu, int(result.read()) / 1024


def peak_megabytes(*command: object) -> float:
    return time_and_memory(*command)[1]


def outside(variable: str, what: str) -> Path | None:
    """A file that is no part of the project, or None after saying so."""
    if variable in os.environ:
        return Path(os.environ[variable])
    print(f"Skipped: set {variable} to {what}.")
    return None


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, each row as soon as it is measured."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) and cell < 100 else
                 f"{cell:,.0f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
