"""corewire-mca beside llvm-mca-22, with the same flags, on basic blocks of system libraries.

COREWIRE_BLOCKS names a program that cuts blocks out of an ELF file and prints them as regions:
PROGRAM ELF --count N --seed S. COREWIRE_SEED picks the blocks; by default they are fresh.
"""
import os
import random
import re
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import MCA, TOP, measure, outside, peak_megabytes, table

PEER = "llvm-mca-22"
LIBRARIES = {"x86_64": "/usr/lib/x86_64-linux-gnu", "aarch64": "/usr/aarch64-linux-gnu/lib",
             "riscv64": "/usr/riscv64-linux-gnu/lib"}
OUT_OF_ORDER = {"btver2": "x86_64", "skylake": "x86_64", "znver3": "x86_64", "neoverse-v2": "aarch64",
                "sifive-p670": "riscv64"}
IN_ORDER = {"atom": "x86_64", "cortex-a55": "aarch64", "cortex-a510": "aarch64", "sifive-u74": "riscv64",
            "spacemit-x60": "riscv64"}
BLOCKS = 10_000  # enough for 50,000 lines with no more repeats than real code has
Row = tuple[str, float, float, float]


class Blocks:
    def __init__(self, cutter: Path, folder: Path, seed: int) -> None:
        self.folder = folder
        self.regions = {
            triple: re.findall(r"(?s)# LLVM-MCA-BEGIN.*?END\n",
                               measure(cutter, f"{library}/libc.so.6", "--count", BLOCKS, "--seed", seed).output)
            for triple, library in LIBRARIES.items()}

    def file(self, triple: str, count: int) -> Path:
        path = self.folder / f"{triple}-{count}.s"
        path.write_text("".join(self.regions[triple][:count]))
        return path

    def one_block(self, triple: str, length: int) -> Path:
        lines = [line for region in self.regions[triple] for line in region.splitlines()[1:-1]]
        if len(lines) < length:
            raise RuntimeError(f"the blocks have only {len(lines)} lines")
        path = self.folder / f"{triple}-long.s"
        path.write_text("\n".join(lines[:length]) + "\n")
        return path


def flags_for(cpu: str) -> list[str]:
    return [f"-mtriple={(OUT_OF_ORDER | IN_ORDER)[cpu]}", f"-mcpu={cpu}", "-skip-unsupported-instructions=any"]


def compare(name: str, cpu: str, *more: object, rounds: int = 2) -> Row:
    """The two take turns, so that a noisy machine treats them alike; each one's best counts."""
    times = [[measure(program, *flags_for(cpu), *more).cpu for program in (PEER, MCA)] for _ in range(rounds)]
    peer, own = (min(column) for column in zip(*times))
    return name, 1000 * peer, 1000 * own, peer / own


def group(title: str, cpus: dict[str, str], blocks: Blocks, count: int, *flags: str) -> Iterator[tuple[object, ...]]:
    ratios = []
    for cpu, triple in cpus.items():
        row = compare(f"{title}: {cpu}", cpu, *flags, blocks.file(triple, count))
        ratios.append(row[-1])
        yield row
    yield f"**{title}: geometric mean**", "", "", statistics.geometric_mean(ratios)


def rows(blocks: Blocks) -> Iterator[tuple[object, ...]]:
    yield from group("40 blocks, 10,000 iterations", OUT_OF_ORDER, blocks, 40, "-iterations=10000")
    yield from group("the same, in order", IN_ORDER, blocks, 40, "-iterations=10000")
    yield from group("20 blocks, -all-views", OUT_OF_ORDER, blocks, 20, "-iterations=10000", "-all-views")
    yield from group("2,000 regions, 100 iterations", OUT_OF_ORDER, blocks, 2000)
    yield compare("one block of 50,000, 100 iterations: skylake", "skylake", blocks.one_block("x86_64", 50000), rounds=1)
    yield compare("the same, 1 iteration", "skylake", "-iterations=1", blocks.one_block("x86_64", 50000))


def main() -> None:
    dot = TOP / "examples/kernels/dot.s"
    table(["Iterations of dot.s", "Peak MB"],
          ((f"{count:,}", peak_megabytes(MCA, *flags_for("skylake"), f"-iterations={count}", dot))
           for count in (100, 10_000_000)))
    if not shutil.which(PEER):
        print(f"Skipped: {PEER} is not installed.")
        return
    header = ["Input", "llvm-mca, CPU ms", "corewire-mca, CPU ms", "Ratio"]
    table(header, [compare("3 instructions, 100 iterations", "btver2", dot, rounds=100)])
    cutter = outside("COREWIRE_BLOCKS", "a program that cuts basic blocks out of an ELF file")
    if cutter:
        seed = int(os.environ.get("COREWIRE_SEED", random.randrange(1 << 30)))
        print(f"Seed {seed}.\n")
        with tempfile.TemporaryDirectory() as folder:
            table(header, rows(Blocks(cutter, Path(folder), seed)))
