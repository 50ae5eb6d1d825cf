"""The assembly input, the importer and instruments."""
import json
import platform
import re
from pathlib import Path

import pytest
from harness import EXAMPLES, build_plugin, call, corewire, needs, needs_llvm, run, write

pytestmark = needs_llvm
CHAIN = "imulq %rax, %rax\n"  # three cycles a link on Skylake


def pace(core, text, *arguments):
    """Cycles an iteration, once the pipeline has filled."""
    write("in.s", text)
    short, long = (run(core, "in.s", "--iterations", n, *arguments)["cycles"] for n in (100, 200))
    return (long - short) / 100


def regions(text, *arguments):
    lines = corewire("run", "llvm:skylake", write("in.s", text), "--json", *arguments).stdout
    return [(r.get("region"), r["instructions"] // 100) for r in map(json.loads, lines.splitlines())]


def refusal(text, *arguments, core="llvm:skylake"):
    return corewire("run", core, write("in.s", text), *arguments, status=1).stderr


@pytest.mark.parametrize("cpu, line, cycles", [
    ("skylake", CHAIN, 3),
    ("skylake", ".intel_syntax noprefix\nimul rax, qword ptr [rbx + 10h]", 3),
    ("cortex-a72", "fadd d0, d0, d1", 5),
    ("sifive-u74", "mul a0, a0, a1", 3),
    ("cortex-m4", "vdiv.f32 s0, s0, s1", 14),
    ("pwr9", "mulld 3, 3, 4", 5),
    ("z15", "adbr %f0, %f1", 6),
    ("p5600", "mul.s $f0, $f0, $f1", 4),
])
def test_each_target_is_found_by_its_cpu_and_its_import_runs_alike(cpu, line, cycles):
    assert pace(f"llvm:{cpu}", line) == cycles
    write("core.ini", corewire("import", f"llvm:{cpu}").stdout)
    assert pace("core.ini", line) == cycles
    assert run("core.ini", EXAMPLES / "array-sum.ops")["instructions"] == 164


def test_an_import_can_be_edited():
    text = corewire("import", "llvm:btver2").stdout
    adds = "".join(f"addq $1, %r{n}\n" for n in range(8, 12))
    assert pace(write("a.ini", text), adds) == 2
    assert pace(write("b.ini", text.replace("[dispatch]\nwidth = 2", "[dispatch]\nwidth = 1")), adds) == 4
    assert pace(write("c.ini", text + "[op imul*]\nlatency = 9\n"), CHAIN) == 9
    assert "JMul" in refusal(CHAIN, core=write("d.ini", re.sub(r"JMul", "Other", text)))


@pytest.mark.parametrize("triple, text, cycles", [
    ("x86_64", CHAIN, 3),
    ("x86_64", CHAIN + "xorl %eax, %eax", 1),
    ("x86_64", "movq (%rax), %rax\naddq (%rax), %rax", 9),
    ("aarch64", "ldr x1, [x0], #8", 1),
    ("aarch64", "fmla v0.4s, v1.4s, v2.4s\nsdiv x0, x0, x1", 18),
    ("riscv64", "fmul.d fa0, fa0, fa1\nfadd.d fa0, fa0, fa1", 7),
])
def test_a_core_without_llvm_timing_goes_by_kinds(triple, text, cycles):
    core = "[core]\ninclude = parts/out-of-order.ini, parts/kinds.ini\n[dispatch]\nwidth = 4\n"
    assert pace(write("core.ini", core), text, "--triple", triple) == cycles


def test_regions_nest_and_overlap():
    text = """nop
        # LLVM-MCA-BEGIN outer
        nop # LLVM-MCA-BEGIN inner one
        nop
        # LLVM-MCA-BEGIN
        nop # LLVM-MCA-END inner one
        nop
        # LLVM-MCA-END outer
        # LLVM-MCA-BEGIN empty
        # LLVM-MCA-END empty
        .rept 5
        nop
        .endr
        # LLVM-MCA-END
        nop"""
    assert regions(text) == [("outer", 4), ("inner one", 2), ("", 7)]
    assert regions("\ufeff" + text.replace("\n", " \r\n")) == regions(text)
    assert regions("nop\n# LLVM-MCA-END\nnop") == [("", 1)]
    assert regions("nop; nop") == [(None, 2)]


@pytest.mark.parametrize("text, message", [
    ("nop\nfrob %rax", "in.s:2: invalid instruction mnemonic 'frob'"),
    ("nop\n# 40 \"x.c\" 1\naddq %rax", "in.s:3: "),
    ("# LLVM-MCA-BEGIN a\n# LLVM-MCA-BEGIN a", "in.s:2: a region called 'a' is open already"),
    ("# LLVM-MCA-BEGIN a\nnop\n# LLVM-MCA-END b", "in.s:3: no region called 'b'"),
    ("# LLVM-MCA-BEGIN a\n# LLVM-MCA-BEGIN b\n# LLVM-MCA-END", "in.s:3: several regions"),
    ("# LLVM-MCA-LATECNY 3\nnop", "in.s:1: unknown LLVM-MCA comment 'LATECNY'; did you mean 'LATENCY'"),
    ("nop\n# LLVM-MCA-LATENCY fast", "in.s:2: LLVM-MCA-LATENCY cannot take 'fast'"),
    ("", "in.s: it is empty"),
    ("label:\n.text", "no assembly instructions found"),
    ("nop\n.rept 9000000000\nnop\n.endr", "in.s:2: more than 2000000 repeats"),
    ('.include "absent.s"', "in.s:1: "),
])
def test_mistakes_are_placed(text, message):
    assert message in refusal(text)


NO_SKIPPING = ".end"  # with it, the parser is given every line


@pytest.mark.parametrize("cpu, lines", [
    ("skylake", ["lock", "incl (%rax)", "fstsw %ax", "1:", "jmp 1b", "jmp .+2", "addl $1, %eax", "addl $1, %eax",
                 ".set x, {0}", "movl $x, %eax", "push 5", ".intel_syntax noprefix", "push 5", ".att_syntax"]),
    ("skylake", ["nop", "imulq %rax, %rax", ".L{0}:", ".p2align 4", "# LLVM-MCA-LATENCY {0}", "jmp .L1"]),
    ("sifive-p670", ["nop", "li a0, 0x123456789", "la a1, foo", "add a0, a0, a1", "vsetvli a0, a0, e8, m{0}, tu, mu",
                     "vadd.vv v8, v8, v8"])])
def test_a_repeated_line_means_what_it_would_if_parsed_again(cpu, lines):
    text = "".join(line.format(number) + "\n" for number in (1, 2, 4) for line in lines)
    skipped, parsed = (corewire("run", f"llvm:{cpu}", write("in.s", text + end), "--view", "summary,instruction_info").stdout
                       for end in ("", NO_SKIPPING))
    assert skipped == parsed


@pytest.mark.parametrize("stray", ["nop '", 'nop "', "ld1 {v0.4s"])
def test_a_line_that_a_mistake_swallows_does_not_take_its_repeats_along(stray):
    text = "nop\n" + stray + "\nadd x0, x0, x1\n" + '// "\n' * ('"' in stray) + "nop\nnop\nadd x0, x0, x1\n" * 3
    skipped, parsed = (run("llvm:neoverse-v2", write("in.s", text + end), "--set", "assembly.skip_unsupported=any")
                       for end in ("", NO_SKIPPING))
    assert skipped == parsed and skipped["instructions"] >= 1000


def test_a_pseudo_instruction_stays_in_its_region():
    write("in.s", "nop\n# LLVM-MCA-BEGIN\nla a1, foo\n# LLVM-MCA-END\nnop\n")
    assert run("llvm:sifive-p670", "in.s")["instructions"] == 200


def test_a_long_loop_runs_as_its_parts_do():
    body = "movq (%rdi), %rax\nimulq %rax, %rax\nmovq %rax, (%rdi)\npushq %rax\npopq %rbx\n"
    short, long = (run("llvm:skylake", write("in.s", body * copies), "--iterations", 600 // copies) for copies in (1, 300))
    assert short["cycles"] == long["cycles"] > 600 * 8


def test_repeated_lines_keep_their_places():
    lines = ["# LLVM-MCA-BEGIN a", "mul x0, x0, x1", "frob x0", "frob x0", "bad", "# LLVM-MCA-END",
             "# LLVM-MCA-BEGIN b", "# LLVM-MCA-LATENCY 9", "mul x0, x0, x1", "bad", "frob x0"]
    options = ("--set", "op frob.operands=rw", "--set", "assembly.skip_unsupported=any", "--json")
    cached, parsed = (corewire("run", "llvm:cortex-a55", write("in.s", "\n".join(lines + end)), *options)
                      for end in ([], [NO_SKIPPING]))
    assert (cached.stdout, cached.stderr) == (parsed.stdout, parsed.stderr)
    assert [json.loads(line)["instructions"] for line in cached.stdout.splitlines()] == [300, 200]
    assert re.findall(r"in.s:(\d+)", cached.stderr) == ["5", "10"]


def test_unknown_cpus_and_targets_are_refused():
    assert "no CPU 'skylate'" in corewire("import", "llvm:skylate", status=1).stderr
    assert "no scheduling model" in corewire("import", "llvm:leon3", status=1).stderr
    assert "unsupported target" in corewire("import", "llvm:gfx900", "--triple", "amdgcn", status=1).stderr


def test_unsupported_instructions_are_refused_skipped_or_given_timing():
    wide = "vaddps %zmm0, %zmm0, %zmm0\n"
    assert "in.s:2: unsupported instruction" in refusal(CHAIN + wide, core="llvm:btver2")
    skip = "assembly.skip_unsupported="
    assert "frob" in refusal("frob\n" + wide, "--set", skip + "lack-sched", core="llvm:btver2")
    assert "zmm0" in refusal("frob\n" + wide, "--set", skip + "parse-failure", core="llvm:btver2")
    assert pace("llvm:btver2", "frob\n" + wide + CHAIN, "--set", skip + "any") == 6
    assert pace("llvm:btver2", wide, "--set", "op VADDPSZrr.latency=11") == 11


def test_the_first_instance_of_an_opcode_does_not_speak_for_the_rest():
    mul, rest = "mul x5, x1, x3\n", "madd x0, x7, x6, x0\nsdiv x0, x0, x2\n"
    assert pace("llvm:neoverse-n1", mul + rest) == pace("llvm:neoverse-n1", rest + mul) == 24
    # A discarded result, as in cmp, does not make a later one instant.
    assert pace("llvm:cortex-a72", "cmp x1, #1\nsubs x0, x0, #1\nmul x0, x0, x2") == 6


def test_the_stack_engine_drops_only_the_implicit_write():
    assert run("llvm:skylake", write("in.s", "pushq %fs"))["instructions"] == 100
    assert pace("llvm:skylake", "popq %rax") == 0.5
    assert pace("llvm:skylake", "popq %rax", "--set", "assembly.target_extras=no") >= 5
    assert pace("llvm:skylake", "popq %rsp") >= 5


X87_CORE = ("[core]\ninclude = llvm:skylake\n[op *]\nlatency = 1\nuops = 1\nuses = SKLPortAny\n"
            "[op fadd*]\nlatency = 3\n[op fmul*]\nlatency = 5\n")
X87_LOOPS = [("fadd %st(1), %st", 3),
             ("fadd %st, %st(1); fmul %st, %st(1)", 8),
             ("fadd %st, %st(1); fmul %st, %st(2)", 5),
             ("fld1; fmul %st(2), %st; faddp", 3),
             ("fld %st(0); fmul %st(2), %st; faddp", 9),
             ("fmul %st(2), %st; fxch; fadd %st(2), %st; fxch", 5),
             ("fmul %st(1), %st; fld1; fcompp; fld1", 1)]


@pytest.mark.parametrize("text, cycles", X87_LOOPS)
@pytest.mark.parametrize("copies", [1, 600])
def test_x87_instructions_depend_through_their_stack(text, cycles, copies):
    write("in.s", (text.replace(";", "\n") + "\n") * copies)
    result = run(write("core.ini", X87_CORE), "in.s", "--iterations", 600 // copies)
    assert result["cycles"] / 600 == pytest.approx(cycles, abs=0.4)


def test_an_exchange_waits_only_where_it_cannot_rename():
    once, twice = (run(write("core.ini", X87_CORE), write("in.s", "fmul %st(2), %st\nfxch\n" * copies))["cycles"]
                   for copies in (1, 2))
    assert (once, twice) == pytest.approx((600, 500), abs=10)


@needs("qemu-x86_64")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 assembler")
@pytest.mark.parametrize("text, cycles", [*X87_LOOPS, ("fmul %st(2), %st; fxch", 2.5)])
def test_and_in_a_program(text, cycles):
    write("in.s", f".globl _start\n_start: fld1; fld1; fld1; mov $2000, %ecx\n1: {text}; dec %ecx; jnz 1b\n"
                  "mov $60, %eax; xor %edi, %edi; syscall\n")
    call("cc", "-nostdlib", "-static", "in.s", "-o", "loop")
    assert run(write("core.ini", X87_CORE), "--", "./loop")["cycles"] / 2000 == pytest.approx(cycles, abs=0.4)


def test_fences_are_barriers():
    text = "mfence\nmovq (%rbx), %rax\nmovq %rax, (%rcx)"
    assert pace("llvm:skylake", text) > pace("llvm:skylake", text, "--set", "assembly.target_extras=no")


def test_a_call_takes_the_call_latency():
    write("in.s", "call f")
    slow, fast = (run("llvm:skylake", "in.s", "--iterations", 1, "--set", f"assembly.call_latency={n}")
                  for n in (100, 10))
    assert slow["cycles"] - fast["cycles"] == 90


def test_the_latency_comment_holds_until_it_is_ended():
    text = f"# LLVM-MCA-LATENCY 10\n{CHAIN}{CHAIN}# LLVM-MCA-LATENCY\n{CHAIN}"
    assert pace("llvm:skylake", text) == 23
    assert pace("llvm:skylake", text, "--set", "assembly.instruments=no") == 9


def test_vector_timing_follows_lmul_and_sew():
    def divide(setting):
        text = f"{setting}\n# LLVM-MCA-BEGIN\nvfdiv.vv v8, v8, v16"
        return pace("llvm:sifive-x280", text)

    small = divide("# LLVM-MCA-RISCV-LMUL M1\n# LLVM-MCA-RISCV-SEW E32")
    assert divide("vsetvli t0, a0, e32, m1, ta, ma") == small
    assert divide("vsetivli t0, 4, e32, m4, ta, ma") == pytest.approx(4 * small, rel=0.05)
    assert divide("vsetvli t0, a0, e64, m1, ta, ma") != small
    assert "give M1, M2" in refusal("# LLVM-MCA-RISCV-LMUL M3", core="llvm:sifive-x280")


def test_a_plug_in_adds_an_instrument(installed):
    plugin = build_plugin(EXAMPLES / "plugins/time_as.c", installed)
    text = (EXAMPLES / "plugins/time_as.s").read_text()
    assert pace("llvm:skylake", text, "--set", f"time_as.plugin={plugin}") == 4
    assert "TIME-AS" in refusal(text)


@pytest.mark.parametrize("cpu, operands, text, cycles", [
    ("skylake", "read, read_write", "a: frob %rbx, %eax # why\n" + CHAIN, 10),
    ("skylake", "read, write", "frob %rbx, %eax\n" + CHAIN, 1),
    ("skylake", "load, write", "FROB 8(%rax,%rbx,4), %rax; " + CHAIN, 10),
    ("skylake", "read EFLAGS, write RAX", ".rept 1\nfrob\n.endr\n" + CHAIN, 10),
    ("cortex-a72", "w, r, i", "frob v0.4s, v0.4s, #odd\nfadd d0, d0, d1", 12),
    ("sifive-p670", "w, r", "frob x10, a0", 7),
])
def test_an_op_section_defines_an_instruction(cpu, operands, text, cycles):
    core = f"[core]\ninclude = core.ini\n[op frob]\noperands = {operands}\nlatency = 7\nuses = none\n"
    write("core.ini", corewire("import", f"llvm:{cpu}").stdout)
    assert pace(write("mine.ini", core), text) == cycles


def test_a_defined_instruction_is_checked():
    def define(operands):
        return "--set", f"op frob.operands={operands}"

    assert "in.s:1: 1 operands" in refusal("frob %rax", *define("r, w"))
    assert "'$1' is no register" in refusal("frob $1", *define("w"))
    write("core.ini", "[core]\ninclude = jaguar\n[op frob]\noperands = wirte\n")
    assert "core.ini:4: unknown operand role 'wirte'" in refusal("frob %rax", core="core.ini")


PROGRAM = """
int g(const char *, long), (*hook)(int);
int f(int n, int *p) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += g("# x", p[i]);
    return hook(sum) + 1;
}
"""


@pytest.mark.parametrize("cpu, compiler", [
    pytest.param("skylake", "gcc -g", marks=needs("x86_64-linux-gnu-gcc")),
    pytest.param("skylake", "gcc -masm=intel -fno-pie", marks=needs("x86_64-linux-gnu-gcc")),
    pytest.param("skylake", "clang -g --target=x86_64-linux", marks=needs("clang")),
    pytest.param("neoverse-v2", "clang -g --target=aarch64-linux", marks=needs("clang")),
    pytest.param("sifive-p670", "clang -g --target=riscv64-linux", marks=needs("clang")),
])
def test_a_compilers_whole_output_is_read(cpu, compiler):
    call(*compiler.replace("gcc", "x86_64-linux-gnu-gcc").split(), "-O2", "-S", write("f.c", PROGRAM))
    listed = re.findall(rb"(?m)^\t[a-z]", Path("f.s").read_bytes())
    assert run(f"llvm:{cpu}", "f.s", "--iterations", 1)["instructions"] == len(listed)


def test_a_zero_byte_passes_only_in_a_comment():
    padding = "# padding\n" * 100
    assert regions(padding + ".byte 0 # \0\nnop") == [(None, 1)]
    assert "in.s:101: a zero byte" in refusal(padding + "nop\0\0")
