"""Microbenchmarks that know nothing of a core but its cycles, and recover what its INI says."""
import json
import tempfile
from collections.abc import Callable, Sequence

from measure import COREWIRE, measure, table

KIB = 1024
# As on hardware, a chase needs large pages and no prefetcher.
PLAIN = ([f"{cache}.prefetcher=none" for cache in ("l1d", "l2", "llc")]
         + [f"{tlb}.page=1G" for tlb in ("dtlb", "itlb", "stlb", "walker")])


def cycles(core: str, sets: Sequence[str], lines: Sequence[str], passes: int, warm: int) -> float:
    """Cycles for each pass over `lines`, after `warm` passes."""
    with tempfile.NamedTemporaryFile("w", suffix=".ops") as listing:
        listing.write("\n".join(lines))
        listing.flush()
        options = [f"--set={key}" for key in (*PLAIN, *sets)]
        output = measure(COREWIRE, "run", core, listing.name, "--json", f"--iterations={warm + passes}",
                         f"--warmup={warm * len(lines)}", *options).output
    return float(json.loads(output)["cycles"] / passes)


def largest(holds: Callable[[int], bool], limit: int) -> int:
    """The largest number up to `limit` for which `holds`, given that it does for 1."""
    low, high = 1, 2
    while high <= limit and holds(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return low


def chase(core: str, sets: Sequence[str], size: int) -> float:
    """Cycles for each of a chain of loads that goes round `size` bytes."""
    lines = size // 64
    return cycles(core, sets, [f"load r1 <- [r1] addr=0x10000000 stride=64 wrap={size}"],
                  max(lines, 20000), 2 * lines + 100)


def caches(core: str, sets: Sequence[str] = (), levels: int = 3) -> list[tuple[int, int]]:
    """Each level's size in KiB, which is where a plateau of the chase ends, and its own latency."""
    found: list[tuple[int, int]] = []
    first, above = 1, 0
    for _ in range(levels):
        plateau = chase(core, sets, first * KIB)
        size = first * largest(lambda n: chase(core, sets, n * first * KIB) < plateau + 0.02, 1 << 16)
        size += largest(lambda n: n <= first and chase(core, sets, (size + n - 1) * KIB) < plateau + 0.02,
                        first) - 1
        found.append((size, round(plateau) - above))
        first, above = 2 * size, round(plateau)
    return found


def rob_size(core: str, sets: Sequence[str] = ()) -> int:
    """Two chains of misses overlap for as long as a miss of each fits in the ROB with the nops
    between them."""
    def pair(nops: int) -> float:
        lines = [line for chain in (1, 2) for line in
                 [f"load r{chain} <- [r{chain}] addr={chain << 28} stride=64", *["nop"] * nops]]
        return cycles(core, ["dram.latency=2000", *sets], lines, 20, 10)
    overlapped = pair(1)
    return largest(lambda nops: pair(nops) < 1.5 * overlapped, 4096) + 2


def forwarding(core: str, sets: Sequence[str] = ()) -> float:
    return cycles(core, sets, ["store [r2] <- r1 addr=0x8000", "load r1 <- [r2] addr=0x8000"], 2000, 200)


def row(core: str) -> list[object]:
    levels = [f"{size}K, {latency}" for size, latency in caches(core)]
    return [core, *levels, "" if core == "little" else rob_size(core), round(forwarding(core), 2)]


def main() -> None:
    table(["Core", "L1D: size, latency", "L2", "LLC", "ROB", "Forwarding"],
          (row(core) for core in ("little", "medium", "big", "champsim")))
