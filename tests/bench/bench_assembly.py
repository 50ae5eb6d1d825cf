"""What reading assembly costs, beside llvm-mca-22: a whole small run, and a large compiled file."""
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import MCA, TOP, measure, table

PEER = "llvm-mca-22"
LOOPS = {"skylake": ("x86_64", "addq %rax, %rbx\nimulq %rbx, %rcx\nmovq (%rdx), %rax\n"),
         "neoverse-v2": ("aarch64", "add x0, x1, x2\nmul x1, x2, x3\nldr x2, [x3]\n"),
         "sifive-p670": ("riscv64", "add a0, a1, a2\nmul a1, a2, a3\nld a2, 0(a3)\n")}


def compare(name: str, repeats: int, *flags: object) -> tuple[str, float, float, float]:
    peer, own = (measure(program, *flags, repeats=repeats).cpu for program in (PEER, MCA))
    return name, 1000 * peer, 1000 * own, peer / own


def compiled_lines(folder: Path) -> list[str]:
    """The straight-line instructions that the host's compiler makes of the back end."""
    lines: list[str] = []
    for source in sorted(TOP.glob("components/backend/*.c")):
        measure("cc", "-O2", "-S", "-D_GNU_SOURCE", f"-I{TOP}/framework/include",
                f"-I{TOP}/components/common/include", source, "-o", folder / "out.s")
        lines += [line for line in (folder / "out.s").read_text().splitlines()
                  if line[:1] == "\t" and line[1:2].isalpha() and not line.startswith(("\tcall", "\tret"))]
    return lines


def rows(folder: Path) -> Iterator[tuple[object, ...]]:
    path = folder / "in.s"
    for cpu, (triple, text) in LOOPS.items():
        path.write_text(text)
        yield compare(f"3 instructions, 100 iterations, {cpu}", 30, f"-mtriple={triple}", f"-mcpu={cpu}", path)
    lines = compiled_lines(folder)
    path.write_text("\n".join((lines * (50_000 // len(lines) + 1))[:50_000]) + "\n")
    yield compare("50,000 instructions, 1 iteration, native", 3, "-mcpu=native", "-iterations=1",
                  "-instruction-info=0", "-resource-pressure=0", "-skip-unsupported-instructions=any", path)


def main() -> None:
    if not shutil.which(PEER):
        print(f"Skipped: {PEER} is not installed.")
        return
    with tempfile.TemporaryDirectory() as folder:
        table(["Input", f"{PEER}, ms", "corewire-mca, ms", "Ratio"], rows(Path(folder)))
