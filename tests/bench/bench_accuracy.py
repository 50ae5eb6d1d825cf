"""Predicted against measured cycles, on loops cut from libraries that no core was fitted to.

COREWIRE_BLOCKS names a program that prints basic blocks of an ELF file as regions. COREWIRE_CORE and
COREWIRE_CPU name the core and LLVM's model for this host (zen5, znver5), and COREWIRE_SEED picks the
blocks. COREWIRE_FITTING=1 scores the libraries that zen5.ini was fitted to instead.
"""
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from measure import COREWIRE, measure, outside, table

FOLDER = Path("/usr/lib/x86_64-linux-gnu")
FITTED_TO = ["libc.so.6", "libm.so.6", "libstdc++.so.6", "libsqlite3.so.0", "libcrypto.so.3", "libzstd.so.1"]
HELD_OUT = ["libxml2.so.2", "libgmp.so.10", "libglib-2.0.so.0", "libgnutls.so.30", "liblzma.so.5",
            "libpcre2-8.so.0", "libfreetype.so.6", "libjpeg.so.62"]
BLOCKS_EACH = 120
PEER = "llvm-mca-22"
PASSES = 3


@dataclass
class Loop:
    library: str
    lines: list[str]
    measured: float = 0
    predicted: dict[str, float] = field(default_factory=dict)

    def error(self, model: str) -> float:
        return abs(self.predicted[model] / self.measured - 1)


def write_regions(loops: list[Loop], path: Path) -> Path:
    path.write_text("".join("\n".join(["# LLVM-MCA-BEGIN", *loop.lines, "# LLVM-MCA-END\n"]) for loop in loops))
    return path


def touches_memory(line: str) -> bool:
    return line.startswith(("push", "pop")) or ("(" in line and not line.startswith("lea"))


def cut(blocks: Path, libraries: list[str], seed: str) -> list[Loop]:
    """Blocks that load or store."""
    loops = []
    for library in libraries:
        if (FOLDER / library).exists():
            text = measure(blocks, FOLDER / library, "--count", BLOCKS_EACH, "--seed", seed).output
            loops += [Loop(library.split(".")[0], body.splitlines())
                      for body in re.findall(r"BEGIN.*\n((?:[^#].*\n)+)", text)]
    return [loop for loop in loops if any(map(touches_memory, loop.lines))]


def readable(loops: list[Loop], cpu: str, path: Path) -> list[Loop]:
    """Without those that have a line which LLVM does not assemble again, or does not time."""
    warnings = subprocess.run([str(COREWIRE), "run", f"llvm:{cpu}", write_regions(loops, path), "--iterations=1",
                               "--set", "assembly.skip_unsupported=any"], capture_output=True, text=True, check=True)
    lines = path.read_text().splitlines()
    refused = {lines[int(number) - 1] for number in re.findall(r":(\d+): warning", warnings.stderr)}
    return [loop for loop in loops if refused.isdisjoint(loop.lines)]


def time_on_host(loops: list[Loop], core: str, path: Path) -> list[Loop]:
    """The least steady figure of a few passes, as a neighbour only slows a loop. No prediction
    plays a part in which loops are kept."""
    safe = loops
    for _ in range(PASSES):
        output = measure(COREWIRE, "run", core, write_regions(safe, path), "--measure", "--json").output
        results = [json.loads(line)["measure"] for line in output.splitlines()]
        for loop, result in zip(safe, results, strict=True):
            if result["measured"] and not result["unsteady"]:
                loop.measured = min(loop.measured or math.inf, result["measured"])
                loop.predicted[core] = result["predicted"]
        safe = [loop for loop, result in zip(safe, results) if result["measured"]]
    print(f"{len(loops)} blocks load or store. {len(loops) - len(safe)} cannot run as loops, and "
          f"{sum(not loop.measured for loop in safe)} were never steady.\n")
    return [loop for loop in loops if loop.measured]


def predict(loops: list[Loop], name: str, command: list[object], pattern: str) -> None:
    """By the difference of two runs, which leaves out filling and draining the pipeline."""
    short, long = (re.findall(pattern, measure(*command, f"--iterations={count}").output) for count in (200, 500))
    for loop, first, second in zip(loops, short, long, strict=True):
        loop.predicted[name] = (int(second) - int(first)) / 300


def score(label: str, loops: list[Loop], model: str) -> list[object]:
    errors = [loop.error(model) for loop in loops]
    return [label, len(loops), model, f"{statistics.mean(errors):.1%}", f"{statistics.median(errors):.1%}",
            f"{sum(error <= 0.1 for error in errors) / len(errors):.0%}"]


def report(loops: list[Loop], core: str) -> None:
    table(["Libraries", "Loops", "Model", "Mean error", "Median", "Within 10%"],
          [score("all", loops, model) for model in loops[0].predicted] +
          [score(library, [loop for loop in loops if loop.library == library], core)
           for library in dict.fromkeys(loop.library for loop in loops)])
    worst = sorted(loops, key=lambda loop: -loop.error(core))[:10]
    table(["Library", "Measured", core, PEER, "Loop"],
          ([loop.library, loop.measured, loop.predicted[core], loop.predicted[PEER],
            f"`{'; '.join(loop.lines[:8])}`" + (f" and {len(loop.lines) - 8} more" if loop.lines[8:] else "")]
           for loop in worst))


def main() -> None:
    blocks = outside("COREWIRE_BLOCKS", "a program that cuts basic blocks out of an ELF file")
    if not shutil.which(PEER):
        print(f"Skipped: {PEER} is not installed.")
    elif blocks:
        core, cpu = os.environ.get("COREWIRE_CORE", "zen5"), os.environ.get("COREWIRE_CPU", "znver5")
        libraries = FITTED_TO if os.environ.get("COREWIRE_FITTING") else HELD_OUT
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "loops.s"
            loops = readable(cut(blocks, libraries, os.environ.get("COREWIRE_SEED", "1")), cpu, path)
            loops = time_on_host(loops, core, path)
            write_regions(loops, path)
            predict(loops, f"llvm:{cpu}", [COREWIRE, "run", f"llvm:{cpu}", path], r"Total Cycles: +(\d+)")
            predict(loops, PEER, [PEER, f"-mcpu={cpu}", "-all-views=false", "-summary-view", path],
                    r"Total Cycles: +(\d+)")
        report(loops, core)
