"""`corewire calibrate` and `corewire run --measure`. No test rests on how fast the host is."""
import configparser
import json
import platform
import re
from pathlib import Path

import pytest

from harness import call, corewire, needs, needs_llvm, run, write

pytestmark = needs_llvm
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the host is not x86-64")

PLAIN = "[core]\ninclude = parts/out-of-order.ini, parts/kinds.ini\ntriple = x86_64\n"


def items(core, *arguments):
    return json.loads(corewire("calibrate", core, "--json", *arguments).stdout)["items"]


def read_overlay(path):
    parser = configparser.ConfigParser(strict=False, inline_comment_prefixes=";")
    parser.read(path)
    return {f"{name}.{key}": value for name in parser.sections() for key, value in parser[name].items()}


def sets(keys):
    return [word for key, value in keys.items() for word in ("--set", f"{key}={value}")]


def recover(core, truth, *arguments, only=""):
    """Fits a core to its own figures under other parameters."""
    header, *rows = corewire("calibrate", core, "--csv", *sets(truth), *arguments).stdout.splitlines()
    write("truth.csv", "\n".join([header, *filter(re.compile(only).match, rows)]))
    report = items(core, "--reference", "truth.csv", "--fit", "fit.ini", *arguments)
    assert max(abs(item["error"] or 0) for item in report.values()) > 0.2
    for name, item in items("fit.ini", "--reference", "truth.csv").items():
        assert abs(item["error"] or 0) < 0.02, name
        assert item["model"] == report[name]["fitted"]
    return read_overlay("fit.ini")


@pytest.mark.parametrize("triple", ["x86_64", "aarch64", "riscv64"])
def test_fitting_recovers_a_core(triple):
    truth = {"dispatch.width": "6", "rob.size": "160", "units.alu": "4", "units.mul": "2", "units.load": "3",
             "units.store": "2", "units.fpu": "2", "kind int_mul.latency": "5", "kind int_div.latency": "23",
             "kind int_div.uses": "div*11", "kind fp_add.latency": "2", "kind fp_fma.latency": "3",
             "kind fp_div.uses": "fdiv*7", "kind load.latency": "6", "load_forwarding.latency": "8",
             "load_forwarding.vector_latency": "11", "load_forwarding.failed_latency": "19",
             "load_forwarding.renamed_latency": "1"}
    core = write("core.ini", PLAIN + "[load_forwarding]\n[rob]\nsize = 64\n")
    fitted = recover(core, truth, "--triple", triple)
    assert {key: fitted.get(key) for key in truth} == truth


def test_fitting_recovers_caches_and_the_branch_penalty():
    truth = {"l1d.latency": "5", "l2.latency": "17", "llc.latency": "41", "dram.latency": "90",
             "wires.resolver.redirect": "fetch.redirect +9"}
    fitted = recover("medium", truth, "--triple", "x86_64", only=r"l\d|memory_l|random")
    assert {key: fitted.get(key) for key in truth if key != "dram.latency"} == {
        key: value for key, value in truth.items() if key != "dram.latency"}
    assert int(fitted["dram.latency"]) == pytest.approx(90, abs=3)


def test_fitting_recovers_an_imported_core():
    truth = {"op IMUL64rr.latency": "5", "op ADDSDrr_Int.latency": "2", "dispatch.width": "5"}
    fitted = recover("llvm:skylake", truth, only="dispatch|int_|fp_add")
    assert fitted["op IMUL64rr.latency"] == "5" and fitted["op ADDSDrr_Int.latency"] == "2"
    assert fitted["dispatch.width"] == "5"


def test_what_the_reference_does_not_show_is_left_out():
    write("some.csv", "item,cycles\nint_mul_latency,7\nint_alu_throughput,0.25\nl2_latency,14\nfp_add_latency,900\n")
    corewire("calibrate", write("core.ini", PLAIN), "--reference", "some.csv", "--fit", "fit.ini", "--set", "rob.size=99")
    fitted = read_overlay("fit.ini")
    assert fitted.keys() == {"core.include", "kind int_mul.latency", "units.alu", "rob.size"}
    assert "units]\nalu = 4                         ; int_alu_throughput, which only bounds it" in Path("fit.ini").read_text()


CLEAN = "item,cycles\nint_mul_latency,2.5\nfp_add_latency,3\n"


@pytest.mark.parametrize("text", [
    "\ufeffitem,cycles\r\nint_mul_latency,2.5\r\nfp_add_latency,3\r\n",
    "\n,\nitem,cycles\n,\nint_mul_latency,2.5\n\nfp_add_latency,3\n,\n",
    'Notes,Cycles,ITEM,\n"a, b","2.50","Int_Mul_Latency",\n, 3E0 , fp_add_latency,\n,,l1_latency,\n',
])
def test_a_spreadsheets_reference_reads_as_a_clean_one(text):
    core = write("core.ini", PLAIN)
    clean = corewire("calibrate", core, "--reference", write("clean.csv", CLEAN)).stdout
    assert "int_mul_latency               3.00       2.50    +20.0%" in clean
    assert corewire("calibrate", core, "--reference", write("saved.csv", text)).stdout == clean


@pytest.mark.parametrize("text, message", [
    ("\ufeffitem;cycles\r\nint_mul_latency;2,5\r\n", "r.csv:1: the columns are not separated by commas"),
    ("item\tcycles\nint_mul_latency\t2,5\n", "r.csv:1: the columns are not separated by commas"),
    ('item,cycles\nint_mul_latency,"2,5"\n', "r.csv:2: '2,5' has a comma"),
    ("item,cycles\nint_mul_latency,2,5\n", "r.csv:2: '5' is in a column with no name"),
    ("item,cycles,per\nint_mul_latency,2,5\n", "r.csv:2: '2,5' has a comma"),
    ("item,cycles\nint_mul_latency,#DIV/0!\n", "r.csv:2: '#DIV/0!' is not a positive number"),
    ("item,cycles\nint_mul_latency,0\n", "r.csv:2: '0' is not a positive number"),
    ("item,cycles\nint_mul_latency,nan\n", "r.csv:2: 'nan' is not a positive number"),
    ("item,cycles\nint_mull_latency,3\n", "did you mean 'int_mul_latency'"),
    ("item,cycles\nl1_latency,3\nl1_latency,4\n", "r.csv:3: l1_latency is on line 2 too"),
    ("item,time\nl1_latency,3\n", "r.csv:1: there is no column 'cycles'"),
    ("item,cycles\nl1_latency,\n", "it has no figures"),
])
def test_a_doubtful_reference_gets_its_cause(text, message):
    done = corewire("calibrate", write("core.ini", PLAIN), "--reference", write("r.csv", text), "--fit", "fit.ini", status=1)
    assert message in done.stderr
    assert not Path("fit.ini").exists()


@pytest.mark.parametrize("triple", ["x86_64", "aarch64", "riscv64"])
def test_emitted_microbenchmarks_assemble(triple):
    core = write("core.ini", PLAIN)
    corewire("calibrate", core, "--emit", "out", "--triple", triple)
    names = [line.split(",")[0] for line in Path("out/reference.csv").read_text().splitlines()[1:]]
    assert sorted(names) == sorted(path.stem for path in Path("out").glob("*.s")) and len(names) > 30
    write("all.s", "".join(Path(f"out/{name}.s").read_text() for name in names))
    assert run(core, "all.s", "--triple", triple, "--iterations", 1)["instructions"] > 64 * len(names)
    assert "it exists" in corewire("calibrate", core, "--emit", "out", status=1).stderr


@needs_x86
@needs("cc")
def test_emitted_microbenchmarks_run():
    corewire("calibrate", write("core.ini", PLAIN), "--emit", "out")
    write("main.c", """void l2_latency_prepare(void *), l2_latency(void *, long), random_branch(void *, long);
        _Alignas(64) char *memory[(131072 + 128) / 8];
        int main(void) {
            l2_latency_prepare(memory);
            char *start = memory[0];
            l2_latency(memory, 16);
            int halfway = memory[0] != start;
            l2_latency(memory, 16); /* 2,048 loads in all go once round */
            random_branch(memory, 10);
            return !(halfway && memory[0] == start);
        }""")
    call("cc", "-O2", "main.c", *Path("out").glob("*.s"), "-o", "main")
    call("./main")


def test_another_instruction_set_needs_a_reference():
    assert "--reference" in corewire("calibrate", "llvm:neoverse-n1", status=2).stderr


def measure(loop):
    write("loop.s", loop.replace(";", "\n") + "\n")
    return run(write("core.ini", PLAIN), "loop.s", "--measure")["measure"]


@needs_x86
@pytest.mark.parametrize("loop", [
    "imul %rax,%rax",
    "push %rbp; mov %rsp,%rbp; sub $64,%rsp; movaps %xmm0,64(%rdi,%rcx,8); add $2,%rcx",
    ".L: mov (%rsi,%rax),%edx; mov %edx,(%rdi,%rax); add $4,%rax; cmp %rax,%rcx; jb .L",
    "movq $5,x(%rip); addl $5,5(%rip); movaps y(%rip),%xmm0; mov %fs:40,%rax",
    "mov (%rsi),%rax; lea 8(%rdi),%rsi; sub $4096,%rdi",
])
def test_a_safe_loop_is_measured(loop):
    result = measure(loop)
    assert result["measured"] > 0 and result["predicted"] > 0


@needs_x86
@pytest.mark.parametrize("loop, reason", [
    ("nop; syscall", "loop.s:2: 'syscall' is a system"),
    ("rep stosb", "string instruction"),
    ("call f", "leaves the loop"),
    ("jmp *%rax", "leaves the loop"),
    ("mov (%rax),%rax", "neither fixed nor stepped"),
    ("mov table(,%rax,8),%rbx", "no pointer"),
    ("fstp %st(0)", "x87"),
    ("movaps 8(%rdi),%xmm0", "it faults"),
    ("xor %ecx,%ecx; div %ecx", "a division"),
])
def test_another_loop_is_only_predicted(loop, reason):
    result = measure(loop)
    assert result["measured"] is None and reason in result["reason"] and result["predicted"] > 0


def test_the_report_says_why_nothing_was_measured():
    done = corewire("run", "llvm:neoverse-n1", write("loop.s", "mul w0,w0,w0\n"), "--measure")
    assert "Predicted:         2.00\nNot measured:      only x86-64 assembly runs on the host" in done.stdout
