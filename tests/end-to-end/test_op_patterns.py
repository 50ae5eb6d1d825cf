"""An [op] pattern that an input leaves unused is normal; one that could never match is a mistake."""
import platform
import shutil

import pytest
from harness import TOP, corewire, needs, needs_llvm, run, write

pytestmark = needs_llvm
X86 = "imulq %rax, %rbx\n"


def core(base, patterns, more=""):
    return write("c.ini", f"[core]\ninclude = {base}\n[op {patterns}]\nlatency = 7\n{more}")


@pytest.mark.parametrize("base", ["jaguar", "llvm:znver3", "medium"])
@pytest.mark.parametrize("pattern, advice", [
    ("VHADPSrr", "did you mean 'VHADDPSrr'?"), ("vhadps*", "did you mean 'vhaddps*'?"), ("imul", "did you mean 'imul*'?")])
def test_a_pattern_that_fits_no_instruction_is_refused(base, pattern, advice):
    error = corewire("run", core(base, f"addq, {pattern}"), write("a.s", X86), "--triple=x86_64", status=1).stderr
    assert error.startswith(f"c.ini:3: [op {pattern}] matches no opcode or mnemonic of x86-64") and advice in error


def test_check_and_options_refuse_it_too():
    assert "VHADPS" in corewire("check", core("jaguar", "VHADPS*"), status=1).stderr
    corewire("check", core("jaguar", "imul"))  # as Intel's syntax prints it
    corewire("check", core("medium", "mac"))  # as a listing may name it
    corewire("run", "jaguar", write("a.s", X86), "--set", "op imull*x.latency=2", status=2)
    assert "needs `operands`" in corewire("run", "jaguar", "a.s", "--set", "op *frobnicate.latency=2", status=2).stderr
    done = corewire("sweep", "jaguar", "a.s", "--vary", "op IMLU*.latency=1,2", status=2)
    assert "matches no opcode" in done.stderr and not done.stdout


@needs("qemu-x86_64")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is the host's")
def test_it_is_refused_for_a_program():
    assert "matches no opcode" in corewire("run", core("medium", "imulqq"), "--", "true", status=1).stderr


@pytest.mark.parametrize("triple, text", [
    ("x86_64", "cmovael %eax, %ebx\nsetne %al\njle x\nvcmpneq_oqps %xmm0, %xmm1, %xmm2\ncltq\nrep movsb\nlock xaddl %eax, (%rdi)"),
    ("aarch64", "cmp x0, x1\nmov x0, x1\nmul x0, x0, x1\nb.ne x\ncset w0, eq\nlsl x0, x0, 3\nstaddl w0, [x1]\nsxtw x0, w0\nnop"),
    ("riscv64", "li a0, 1\nmv a0, a1\nbeqz a0, x\nsext.w a0, a0\nfneg.d fa0, fa0\nj x\nret")])
def test_every_printed_mnemonic_is_accepted_and_takes_effect(triple, text):
    for line in text.splitlines():
        options = [write("a.s", line + "\n"), "--triple", triple, "--iterations=1"]
        mnemonic = line.removeprefix("rep ").removeprefix("lock ").split()[0]
        slow = write("c.ini", f"[core]\ninclude = parts/out-of-order.ini, parts/kinds.ini\n[op {mnemonic}]\nlatency = 700\n")
        assert run(slow, *options)["cycles"] > 700, line


def test_a_kind_is_not_set_where_llvms_table_would_hide_it():
    slower = "--set", "kind int_mul.latency=50"
    assert "set 'op PATTERN.latency'" in corewire("run", "jaguar", write("a.s", X86), *slower, status=2).stderr
    assert run("jaguar", write("a.ops", "int_mul r1 <- r1\n"), *slower)["cycles"] > 50
    assert run("jaguar", "a.s", *slower, "--set", "op imulq.kind=int_mul")["cycles"] > 5000


@pytest.mark.parametrize("timing, message", [("znver3", "write llvm:CPU"), ("llvm:zen3", "no CPU 'zen3'")])
def test_check_refuses_a_wrong_base_table(timing, message):
    assert message in corewire("check", "jaguar", "--set", f"core.timing={timing}", status=2).stderr


def test_a_cpu_without_its_scheme_is_recognised():
    assert "'llvm:znver3' imports" in corewire("check", "znver3", status=1).stderr


def test_unused_patterns_are_accepted():
    loop = write("a.s", X86)
    assert run(core("jaguar", "VDIVPD*, sqrtss, jn?"), loop) == run("jaguar", loop)
    assert run(core("jaguar", "mac3", "operands = r, w\n"), loop) == run("jaguar", loop)
    assert run(core("medium", "fmla, vsetvli"), loop, "--triple=x86_64") == run("medium", loop, "--triple=x86_64")
    assert "'mul*'" in corewire("run", core("jaguar", "mul"), loop, status=1).stderr


@pytest.mark.parametrize("base, patterns", [
    ("jaguar", "mac, butterfly"),  # for listings
    ("jaguar", "div, divq"),  # for both syntaxes
    ("jaguar", "VHADDPSrr, VHADDPSrr0"),  # for two releases of LLVM
    ("medium", "fdivd, mul, mullw")])  # for Sparc, AArch64 and PowerPC
def test_a_core_may_serve_other_inputs_too(base, patterns):
    options = write("a.s", X86), "--triple=x86_64"
    assert run(core(base, patterns), *options) == run(base, *options)
    corewire("check", "c.ini")


def test_a_family_of_cores_shares_a_part():
    write("slow.ini", "[op mul]\nlatency = 30\n[op imulq]\nlatency = 30\n")
    for cpu, text in ("btver2", X86), ("cortex-a57", "mul x0, x0, x1\n"):
        assert run(write("c.ini", f"[core]\ninclude = llvm:{cpu}, slow.ini\n"), write("a.s", text))["cycles"] > 3000
    write("slow.ini", "[op imulqq]\nlatency = 30\n")
    assert "slow.ini:1:" in corewire("run", core("jaguar, slow.ini", "addq"), write("a.s", X86), status=1).stderr


def test_a_near_miss_in_a_listing_is_noted():
    listing = write("a.ops", "nop\nint_mul r1 <- r1 op=mac\nint_alu r1 <- r1 op=add\n")
    assert corewire("run", core("medium", "mca"), listing).stderr.startswith("a.ops:2: note: no [op] section matches op=mac")
    for patterns in "mac, mca", "divide":
        assert not corewire("run", core("medium", patterns), listing).stderr


def test_no_shipped_file_has_a_dead_pattern():
    """They are passed over for speed, but copies of them are not."""
    files = [path for path in TOP.glob("configs/*/*.ini") if "\n[op " in path.read_text()]
    assert len(files) > 2
    for path in files:
        corewire("check", shutil.copy(path, "copy.ini"))
