"""Seeded inputs of any size, each made on first use."""
import random
import shutil
import struct
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from measure import BUILD, COREWIRE, TOP, measure
from workloads import programs

EXAMPLES = TOP / "examples"
TRACE_LOOP = 20_000  # records, after which a trace repeats itself
# About a third of the lines that these make are distinct, as in a C library.
X86_FORMS = ["addq %r{0}, %r{1}", "imulq %r{0}, %r{1}", "movq %r{0}, %r{1}", "cmpl $7, %r{0}d", "addps %xmm{0}, %xmm{1}",
             "movq 8(%r{0}), %r{1}", "movq {2}(%r{0}), %r{1}", "movq %r{0}, {2}(%r{1})", "leaq {2}(%r{0}), %r{1}"]
LISTING_FORMS = ["int_alu r{0} <- r{1}", "int_mul r{0} <- r{1}", "load r{0} <- [r{1}] addr={2}", "store [r{0}] <- r{1} addr={2}"]


def lines(forms: list[str], count: int, seed: int) -> Iterator[str]:
    draw = random.Random(seed)
    for form in draw.choices(forms, k=count):
        bits = draw.getrandbits(20)
        yield form.format(8 + bits % 8, 8 + (bits >> 3) % 8, 8 * (1 + (bits >> 6)))


def trace_steps() -> Iterator[tuple[int, str, bool, int, int, int]]:
    """Address, kind, whether taken, source, result and data address: a body of 500 that branches skip parts of."""
    draw = random.Random(1)
    body = [(draw.choices(["alu", "load", "store", "branch"], [10, 5, 2, 3])[0], draw.choice([0.02, 0.3, 0.98]),
             draw.randint(1, 5), draw.randint(1, 5)) for _ in range(500)]
    at = 0
    for _ in range(TRACE_LOOP):
        kind, chance, source, result = body[at] if at < len(body) else ("branch", 1, 1, 1)
        taken = kind == "branch" and draw.random() < chance
        yield 0x1000 + 4 * at, kind, taken, source, result, 0x100000 + 8 * int(draw.expovariate(1 / 2000))
        at = 0 if at >= len(body) else at + 1 + 2 * taken


def champsim_records() -> Iterator[bytes]:
    pointer, flags = 26, 25
    for pc, kind, taken, source, result, address in trace_steps():
        registers = (pointer, 0, pointer, flags) if kind == "branch" else (result * (kind != "store"), 0, source, 0)
        yield struct.pack("<Q8B6Q", pc, kind == "branch", taken, *registers, 0, 0,
                          address * (kind == "store"), 0, address * (kind == "load"), 0, 0, 0)


def cbp_records() -> Iterator[bytes]:
    steps = list(trace_steps())
    for (pc, kind, taken, source, result, address), following in zip(steps, steps[1:] + steps[:1]):
        head = {"alu": struct.pack("<QB", pc, 0),
                "load": struct.pack("<QBQBB", pc, 1, address, 8, 0),
                "store": struct.pack("<QBQBBB", pc, 2, address, 8, 0, 0),
                "branch": struct.pack("<QBB", pc, 3, taken) + struct.pack("<Q", following[0]) * taken}[kind]
        yield head + bytes([1, source]) + (bytes([1, result]) + bytes(8) if kind in ("alu", "load") else bytes(1))


class Inputs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def file(self, name: str, make: Callable[[], bytes]) -> Path:
        path = self.folder / name
        if not path.exists():
            path.write_bytes(make())
        return path

    def text(self, name: str, rows: Iterable[str]) -> Path:
        return self.file(name, lambda: ("\n".join(rows) + "\n").encode())

    def absent(self, name: str) -> Path:
        """A path for a command that would refuse, or resume, an earlier result."""
        path = self.folder / "output" / name
        shutil.rmtree(path.parent, ignore_errors=True)
        path.parent.mkdir()
        return path

    @cached_property
    def program(self) -> list[object]:
        return programs(self.folder)["gzip"]

    @cached_property
    def recording(self) -> Path:
        measure(COREWIRE, "record", "-o", self.folder / "gzip.cwt", "--max", 4_000_000, "--", *self.program)
        return self.folder / "gzip.cwt"

    def assembly(self, length: int) -> Path:
        return self.text(f"{length}.s", lines(X86_FORMS, length, length))

    def regions(self, count: int) -> Path:
        return self.text(f"regions-{count}.s", (line for seed in range(count) for line in (
            "# LLVM-MCA-BEGIN", *lines(X86_FORMS, 3 + seed % 7, seed), "# LLVM-MCA-END")))

    def listing(self, length: int) -> Path:
        return self.text(f"{length}.ops", lines(LISTING_FORMS, length, length))

    def trace(self, suffix: str, records: Callable[[], Iterator[bytes]], length: int) -> Path:
        """One of at least that length."""
        loops = length // TRACE_LOOP + 1
        return self.file(f"{loops}.{suffix}", lambda: b"".join(records()) * loops)

    def cores(self, count: int) -> Path:
        names = [f"cpu{number}" for number in range(count)]
        return self.text(f"cores-{count}.ini", [
            "[core]\ninclude = parts/shared-memory.ini", *(f"[{name}]\nmodel = parts/medium-core.ini" for name in names),
            "[wires]", *(f"{name}.l2.miss = llc.request" for name in names),
            "llc.response = " + ", ".join(f"{name}.l2.fill" for name in names)])

    def ops(self, count: int) -> Path:
        return self.text(f"ops-{count}.ini",
                         ["[core]\ninclude = big", *(f"[op OP{n}]\nlatency = {n % 9 + 1}" for n in range(count))])

    def reservation_table(self, columns: int) -> Path:
        draw = random.Random(columns)
        return self.text(f"table-{columns}.ini", ["[reservation_table]", *(
            f"S{row} = " + "".join("x" if column in marks else "." for column in range(columns))
            for row in range(3) for marks in [draw.sample(range(columns), 2 + columns // 20)])])

    def litmus(self, count: int) -> list[Path]:
        tests = sorted((EXAMPLES / "litmus/riscv").glob("*.litmus"))
        return [self.file(f"{number}.litmus", tests[number % len(tests)].read_bytes) for number in range(count)]

    @cached_property
    def reference(self) -> Path:
        return self.text("reference.csv", [measure(COREWIRE, "calibrate", "zen3", "--csv").output])

    def plug_in(self, kind: str) -> Path:
        """The core file of what `corewire new` makes."""
        folder = self.folder / f"my_{kind}"
        if not folder.exists():
            measure("env", "-C", self.folder, COREWIRE, "new", kind, folder.name)
            measure("make", "-C", folder)
        return folder / f"{folder.name}.ini"

    @cached_property
    def embedder(self) -> Path:
        measure("cc", "-O2", f"-I{TOP}/framework/include", f"-I{TOP}/components/common/include", EXAMPLES / "embed.c",
                *BUILD.glob("libcorewire*.so.*"), f"-Wl,-rpath,{BUILD}", "-o", self.folder / "embed")
        return self.folder / "embed"
