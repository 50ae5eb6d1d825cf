"""corewire-mca: its command line, and its reports beside llvm-mca's on generated blocks."""
import json
import random
import re
from pathlib import Path

import pytest
from harness import EXAMPLES, call, mca, needs, needs_llvm, write

pytestmark = needs_llvm
DOT = EXAMPLES / "kernels/dot.s"

# No moves between registers, zero registers or stack operations: there the two differ on purpose.
TARGETS = {
    "x86_64": ({"r": ["%rax", "%rbx", "%rcx", "%rdx", "%rsi"], "b": ["%al", "%bl", "%cl"],
                "f": ["%xmm0", "%xmm1", "%xmm2", "%xmm3"]},
               ["addq r, r", "xorq r, r", "imulq r, r", "shlq $3, r", "leaq 8(r,r,2), r", "movq 8(r), r",
                "movq r, (r)", "addq r, 16(r)", "cmovneq r, r", "sete b", "addb b, b", "mulsd f, f",
                "addps (r), f", "divsd f, f", "pshufd $1, f, f", "cvtsi2sdq r, f", "lfence", "sfence"]),
    "aarch64": ({"r": ["x0", "x1", "x2", "x3", "x4"], "f": ["d0", "d1", "d2", "d3"]},
                ["add r, r, r", "subs r, r, #1", "madd r, r, r, r", "sdiv r, r, r", "csel r, r, r, ne",
                 "ldr r, [r, #8]", "str r, [r]", "ldr f, [r], #8", "stp r, r, [sp]", "fadd f, f, f",
                 "fmadd f, f, f, f", "fdiv f, f, f", "scvtf f, r"]),
    "riscv64": ({"r": ["a0", "a1", "a2", "a3", "t0"], "f": ["fa0", "fa1", "fa2"]},
                ["sub r, r, r", "slli r, r, 3", "mul r, r, r", "div r, r, r", "ld r, 8(r)", "sd r, 0(r)",
                 "fld f, 0(r)", "fadd.d f, f, f", "fmadd.d f, f, f, f", "fcvt.d.l f, r"]),
}


def generated_blocks(triple, seed, count=12):
    registers, forms = TARGETS[triple]
    draw = random.Random(seed)
    lines = []
    for number in range(count):
        lines.append(f"# LLVM-MCA-BEGIN block{number}")
        lines += [re.sub(r"(?<=[ (\[,])[rbf]\b", lambda kind: draw.choice(registers[kind[0]]), form)
                  for form in draw.choices(forms, k=draw.randint(1, 10))]
        lines.append("# LLVM-MCA-END")
    return write("blocks.s", "\n".join(lines) + "\n")


def same_release():
    return "LLVM version 22." in mca("--version").stdout


@needs("llvm-mca-22")
@pytest.mark.parametrize("triple, cpu, flags", [
    ("x86_64", "btver2", ""),
    ("x86_64", "btver2", "-json"),
    ("x86_64", "skylake", "-noalias=false -lqueue=4 -squeue=3"),
    ("x86_64", "skylake", "-micro-op-queue-size=7 -decoder-throughput=3"),
    ("x86_64", "skylake", "-instruction-tables=full -show-encoding -show-barriers"),
    ("x86_64", "znver3", "-register-file-size=24 -print-imm-hex -output-asm-variant=1"),
    ("x86_64", "atom", "-bottleneck-analysis -timeline-max-cycles=0 -timeline-max-iterations=2"),
    ("aarch64", "neoverse-v2", "-dispatch=5 -iterations=37"),
    ("aarch64", "neoverse-v2", "-instruction-tables -json"),
    ("aarch64", "cortex-a55", "-json"),
    ("riscv64", "sifive-p670", ""),
    ("riscv64", "sifive-u74", ""),
])
def test_report_equals_llvm_mca(triple, cpu, flags):
    if not same_release():
        pytest.skip("built with another release of LLVM than 22, whose tables differ")
    arguments = [f"-mtriple={triple}", f"-mcpu={cpu}", "-all-views", *flags.split(),
                 generated_blocks(triple, cpu + flags)]
    assert mca(*arguments).stdout == call("llvm-mca-22", *arguments).stdout


def headings(*flags):
    text = mca("-mcpu=btver2", *flags, DOT).stdout
    return {word for word in ("Iterations", "Instruction Info", "Timeline", "Retire Control",
                              "Resource pressure") if word in text}


def test_the_later_flag_wins():
    usual = {"Iterations", "Instruction Info", "Resource pressure"}
    assert headings() == usual
    assert headings("-timeline=false", "--all-views") == usual | {"Timeline", "Retire Control"}
    assert headings("-all-views", "--timeline=0", "-all-stats=False") == usual
    assert headings("-all-views=false", "-timeline") == {"Timeline"}


def test_flags_come_from_files():
    write("a b.s", "nop\n")
    write("inner", "\ufeff-iterations=7\r\n'a b.s'\r\n")
    assert mca("@" + write("outer", "-mcpu=skylake @inner")).stdout == mca("-mcpu=skylake", "-iterations=7", "a b.s").stdout
    assert "recursive" in mca("@" + write("loop", "@loop"), status=1).stderr
    assert "@missing: No such file" in mca("-mcpu=skylake", "@missing", status=1).stderr


def test_input_and_output():
    report = mca("-mcpu=btver2", "-iterations=7", DOT).stdout
    assert "Iterations:        7\n" in report
    assert mca("--mcpu", "btver2", "--iterations", "7", input=DOT.read_text()).stdout == report
    assert mca("-mcpu=btver2", "-iterations=7", "-o", "out.txt", "--", DOT).stdout == ""
    assert Path("out.txt").read_text() == report


def test_regions_nest_and_overlap():
    source = write("a.s", "# LLVM-MCA-BEGIN a\nnop\n# LLVM-MCA-BEGIN b\nnop\nnop\n# LLVM-MCA-END a\n"
                          "nop\nnop\n# LLVM-MCA-END b\n")
    regions = json.loads(mca("-mcpu=btver2", "-json", source).stdout)["CodeRegions"]
    assert [(region["Name"], len(region["Instructions"])) for region in regions] == [("a", 3), ("b", 4)]


def test_a_core_of_ones_own():
    assert "Total Cycles:      610\n" in mca("-core=jaguar", "-iterations=300", DOT).stdout
    edited = mca("-mcpu=btver2", "-iterations=300", "-set=op VHADDPSrr.latency=3", "-view=why", DOT).stdout
    assert "Total Cycles:      610\n" in edited and "Why instructions waited" in edited
    assert re.search(r"(?m)^ 1 +3 +1.00 +vhaddps", edited)


@pytest.mark.parametrize("flags, message", [
    ("-timelin", "Did you mean '--timeline'?"),
    ("-iterations=-1", "'-1' value invalid for uint argument"),
    ("-timeline=maybe", "invalid value for boolean argument"),
    ("-instruction-tables=most", "Cannot find option named 'most'"),
    ("-mcpu=btver9", "'btver9' is not a recognized processor"),
    ("-mcpu=i386", "unable to find instruction-level scheduling information"),
    ("-mtriple=amdgcn", "unsupported target 'amdgcn'"),
    ("-mtriple=aarch64 -mcpu=cortex-a55", "dot.s:1:"),
    ("another.s", "Too many positional arguments"),
])
def test_mistakes_exit_1_and_leave_no_file(flags, message):
    assert message in mca("-mtriple=x86_64", "-o=out.txt", *flags.split(), DOT, status=1).stderr
    assert not list(Path().iterdir())
