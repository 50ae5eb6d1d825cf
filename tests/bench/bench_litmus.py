"""`corewire litmus` on the public tests: agreement with herd7, speed, and what timed runs reach."""
import lzma
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import COREWIRE, measure, outside, table

# The folder, herd7's model, and the table that stands for it. Each folder's own model comes first.
ANSWERS = [("riscv", "riscv", "rvwmo"), ("aarch64", "aarch64", "armv8"), ("x86_64", "x86tso-mixed", "tso"),
           ("x86", "x86tso", "tso"), ("riscv", "sc", "sc"), ("x86_64", "sc", "sc"), ("x86", "sc", "sc")]
RUNS = 2000


def numbers(pattern: str, text: str) -> list[int]:
    found = re.search(pattern, text)
    if not found:
        raise RuntimeError(f"no '{pattern}' in the output")
    return [int(number) for number in found.groups()]


def enumerated(source: Path, work: Path) -> Iterator[list[object]]:
    for arch, model, rules in ANSWERS:
        log = work / "answers.log"
        log.write_bytes(lzma.decompress((source / arch / f"{model}.log.xz").read_bytes()))
        report = measure(COREWIRE, "litmus", rules, work / arch, "--against", log).output
        differ, answers = numbers(r"(\d+) of (\d+) tests differ", report)
        count = len(list((work / arch).iterdir()))
        cost = measure(COREWIRE, "litmus", rules, work / arch, repeats=3)
        yield [arch, rules, answers, differ, count / cost.cpu if count > 100 else "-"]


def timed(work: Path) -> Iterator[list[object]]:
    for arch, _, rules in ANSWERS[:4]:
        tests = sorted((work / arch).iterdir())
        for enforce in "speculate", "stall":
            cost = measure(COREWIRE, "litmus", rules, work / arch, "--timed", RUNS, "--set", f"lsu.enforce={enforce}")
            counts = re.findall(r"^Reached (\d+) of (\d+)", cost.output, re.M)
            pairs = [count for count, test in zip(counts, tests, strict=True)
                     if re.search(r"P0\s*\|\s*P1\s*;", test.read_text())]
            shares = [f"{sum(int(seen) for seen, _ in some) / sum(int(of) for _, of in some):.1%}"
                      for some in (pairs, counts)]
            [forbidden] = numbers(r"and (\d+) forbidden", cost.output)
            yield [arch, rules, enforce, forbidden, *shares, len(tests) * RUNS / cost.cpu]


def main() -> None:
    source = outside("COREWIRE_LITMUS", "the public litmus tests (see docs/litmus.md)")
    if not source:
        return
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for arch, _, _ in ANSWERS[:4]:
            with tarfile.open(source / arch / "tests.tar.xz") as archive:
                archive.extractall(work / arch)
        table(["Tests", "Rules", "herd7's answers", "That differ", "Tests a CPU-second"], enumerated(source, work))
        if shutil.which("herd7"):
            sample = sorted((work / "riscv").iterdir())[::25]
            print(f"herd7 does {len(sample) / measure('herd7', *sample).cpu:.0f} RISC-V tests a CPU-second.\n")
        table(["Tests", "Rules", "Enforcement", "Forbidden states", "Reached, two threads", "Reached, all",
               "Runs a CPU-second"], timed(work))
