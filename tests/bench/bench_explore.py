"""Sweeps beside llvm-mca, their gain from a second worker, and a long timeline in Chromium."""
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import COREWIRE, TOP, measure, table

sys.path.append(str(TOP / "tests/end-to-end"))
from browsing import MISSING, open_browser  # noqa: E402

LOOP = TOP / "examples/kernels/dot.s"
ROUNDS = 5
THOUSAND = ["--vary", "rob.size=8..257", "--vary", "dispatch.width=1..4"]

# Scrolls by a few rows in each frame, and gives the frames' lengths.
PAN = """
const [zoom, done] = arguments, timeline = document.querySelector('#timeline canvas').timeline;
const times = [];
timeline.zoom(zoom);
requestAnimationFrame(function step(now) {
    times.push(now);
    timeline.scroll(5 / timeline.rowHeight);
    times.length <= 120 ? requestAnimationFrame(step) : done(times.slice(1).map((it, i) => it - times[i]));
});
"""


def wall(*command: object) -> float:
    return measure(*command).wall


def against_llvm_mca(peer: str, output: Path) -> Iterator[tuple[str, float, float, float]]:
    for core, cpu in (("jaguar", "btver2"), ("llvm:skylake", "skylake"), ("llvm:znver3", "znver3")):
        rounds = [(wall(COREWIRE, "sweep", core, LOOP, *THOUSAND, "-o", output),
                   sum(wall(peer, f"-mcpu={cpu}", LOOP) for _ in range(50))) for _ in range(ROUNDS)]
        ours, theirs = (min(times) for times in zip(*rounds))
        yield core, ours, theirs, ours / theirs


def scaling(output: Path) -> Iterator[tuple[str, float, float, float]]:
    for name, options in (("40 points of 100,000 iterations", ["--vary=rob.size=8..47", "--iterations=100K"]),
                          ("1,000 points of 100 iterations", THOUSAND)):
        rounds = [[wall(COREWIRE, "sweep", "jaguar", LOOP, *options, "-o", output, "-j", jobs)
                   for jobs in (1, 2)] for _ in range(ROUNDS)]
        one, two = (min(times) for times in zip(*rounds))
        yield name, one, two, one / two


def time_opening(browser: Any, page: Path) -> float:
    browser.get("about:blank")
    start = time.perf_counter()
    browser.get(page.as_uri())
    browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
    return time.perf_counter() - start


def timeline(page: Path) -> Iterator[tuple[str, float]]:
    yield "Simulating and writing, s", wall(COREWIRE, "run", "big", LOOP, "--iterations=40K", "--html", page)
    yield "Size, MB", page.stat().st_size / 1e6
    browser = open_browser()
    try:
        yield "Opening, to the first frame, s", min(time_opening(browser, page) for _ in range(ROUNDS))
        for name, zoom in (("as opened", 1), ("zoomed out to 7,000 rows", 1 / 256)):
            frames = sorted(browser.execute_async_script(PAN, zoom))
            yield f"Panning {name}: median frame, ms", float(frames[len(frames) // 2])
            yield f"Panning {name}: 95th percentile, ms", float(frames[len(frames) * 95 // 100])
    finally:
        browser.quit()


def main() -> None:
    peer = shutil.which("llvm-mca-22") or shutil.which("llvm-mca")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "out.csv")
        if peer:
            table(["Core", "1,000 points, s", "50 runs of llvm-mca, s", "Ratio"], against_llvm_mca(peer, output))
        else:
            print("Skipped the comparison: llvm-mca is not installed.")
        table(["Sweep", "1 worker, s", "2 workers, s", "Speed-up"], scaling(output))
        if MISSING:
            print(f"Skipped the timeline: not installed: {', '.join(MISSING)}.")
        else:
            table(["Timeline of 100,000 instructions", ""], timeline(Path(folder, "page.html")))
