"""`corewire litmus`: the enumeration, its reports, and mistakes in tests and tables."""
import re
import shutil
from pathlib import Path

import pytest
from harness import EXAMPLES, build_plugin, corewire, write
from litmus_files import ask, litmus, observation, states

TESTS = EXAMPLES / "litmus"
SB = TESTS / "x86/SB.litmus"
MP = TESTS / "x86/MP.litmus"


def test_the_layout_is_that_of_herd7():
    assert corewire("litmus", "tso", SB).stdout == (
        "Test SB Allowed\nStates 4\n0:rax=0; 1:rax=0;\n0:rax=0; 1:rax=1;\n0:rax=1; 1:rax=0;\n"
        "0:rax=1; 1:rax=1;\nOk\nWitnesses\nPositive: 1 Negative: 3\n"
        "Condition exists (0:rax=0 /\\ 1:rax=0)\nObservation SB Sometimes 1 3\n\n")


@pytest.mark.parametrize("rules, folder, relaxed", [
    ("sc", ".", ""),
    ("tso", "x86", "SB"),
    ("pso", "x86", "SB MP 2+2W unlock"),
    ("tso", "riscv", "SB"),
    ("rvwmo", "riscv", "SB MP 2+2W MP+fence+ctrl"),
    ("armv8", "aarch64", "MP+rel+csel SB+rel-ldaprs"),
    ("tso", "aarch64", "SB+rel-ldaprs"),
])
def test_each_table_allows_just_its_own_relaxations(rules, folder, relaxed):
    found = ask(rules, TESTS / folder)
    assert len(found) >= 6
    assert {name for name, (_, word) in found.items() if word != "Never"} == set(relaxed.split())


@pytest.mark.parametrize("arch, rules, thread, word", [
    ("RISCV", "rvwmo", "sw.rl x7,0(x5); lw.aq x8,0(x6)", "Sometimes"),
    ("RISCV", "rvwmo", "amoswap.w.rl x0,x7,(x5); lr.w.aq x8,0(x6)", "Never"),
    ("RISCV", "rvwmo", "sw x7,0(x5); fence.tso; lw x8,0(x6)", "Sometimes"),
    ("RISCV", "rvwmo", "sw x7,0(x5); fence iorw,iorw; lw x8,0(x6)", "Never"),
    ("AArch64", "armv8", "STR W7,[X5]; DMB ST; LDR W8,[X6]", "Sometimes"),
    ("AArch64", "armv8", "STR W7,[X5]; DSB ST; LDR W8,[X6]", "Never"),
    ("AArch64", "armv8", "STRB W7,[X5]; DMB ISH; LDRB W8,[X6]", "Never"),
    ("AArch64", "armv8", "SWPA W7,W9,[X5]; LDR W8,[X6]", "Sometimes"),
    ("AArch64", "armv8", "CASAL W9,W7,[X5]; LDR W8,[X6]", "Never"),
    ("AArch64", "armv8", "LDADDAL W7,WZR,[X5]; LDR W8,[X6]", "Sometimes"),
])
def test_what_orders_a_store_before_a_load(arch, rules, thread, word):
    test = litmus("SB", [thread] * 2, "exists 0:x8=0 /\\ 1:x8=0",
                  "0:x5=a; 0:x6=b; 0:x7=1; 1:x5=b; 1:x6=a; 1:x7=1", arch)
    assert observation(rules, test) == word


@pytest.mark.parametrize("arch, code, initial, final", [
    ("RISCV", "lb x1,0(x6); lbu x2,0(x6)", "int8_t v=-2; 0:x6=v", "0:x1=-2; 0:x2=254;"),
    ("RISCV", "amomin.w x1,x7,(x6); amomaxu.w x2,x0,(x6)", "v=3; 0:x6=v; 0:x7=-5",
     "0:x1=3; 0:x2=-5; [v]=-5;"),
    ("RISCV", "amoadd.d.aqrl x0,x7,(x6)", "v=0xffffffff; 0:x6=v; 0:x7=1", "[v]=4294967296;"),
    ("RISCV", "li t0,3; L:; addi t1,t1,5; addi t0,t0,-1; bgtz t0,L", "", "0:x6=15;"),
    ("RISCV", "sc.w x1,x7,0(x6)", "0:x6=v; 0:x7=1", "0:x1=1; [v]=0;"),
    ("RISCV", "ld x1,0(x6); lw x2,0(x1)", "int *p=&v; v=4; 0:x6=p", "0:x1=v; 0:x2=4;"),
    ("AArch64", "LDRSH X1,[X6]; LDARH W2,[X6]", "int16_t v=-1; 0:X6=v", "0:X1=-1; 0:X2=65535;"),
    ("AArch64", "LDCLRALB W7,W1,[X6]; STEORLB W7,[X6]; STUMINB W8,[X6]",
     "uint8_t v=15; 0:X6=v; 0:X7=20; 0:X8=200", "0:X1=15; [v]=31;"),
    ("AArch64", "CASA X1,X7,[X6]; CASL X1,X7,[X6]", "v=2; 0:X6=v; 0:X7=9", "0:X1=2; [v]=9;"),
    ("AArch64", "CMP W7,#5; CSNEG W1,W7,W7,GE; CSET W2,LO; ORN X3,XZR,X7,LSR #1", "0:X7=4",
     "0:X1=-4; 0:X2=1; 0:X3=-3;"),
    ("X86_64", "lock xaddl %ebx,(v); lock negl (v)", "v=2; 0:rbx=3", "0:rbx=2; [v]=-5;"),
    ("X86_64", "lock cmpxchgq %rbx,(v); jne no; incq %rcx; no:; lock cmpxchgq %rcx,(v)", "0:rbx=3",
     "0:rax=3; 0:rcx=1; [v]=3;"),
    ("X86_64", "movb (v),%al", "uint8_t v=1; 0:rax=0x500", "0:rax=1281;"),
    ("X86_64", "not %rbx; lock cmpxchgl %ecx,(v)", "long unsigned 0:rbx; 0:rax=0x100000000; 0:rcx=2",
     "0:rax=4294967296; 0:rbx=18446744073709551615; [v]=2;"),
    ("X86_64", "lock cmpxchgl %ecx,(v)", "v=7; 0:rax=0x100000000", "0:rax=7; [v]=7;"),
    ("X86", "LOCK DEC [v]; XCHG EAX,[v]; ADD [v],$2", "v=7; 0:EAX=1", "0:EAX=6; [v]=3;"),
])
def test_instructions_mean_the_same_enumerated_and_timed(arch, code, initial, final):
    test = litmus("one", [code], "locations [" + re.sub("=[^;]*", "", final) + "]", initial, arch)
    for rules in "sc", "armv8":
        assert states(rules, test) == states(rules, test, "--timed", 5) == {final}


def test_only_a_locked_increment_is_atomic():
    test = litmus("inc", ["INC [v]"] * 2, "forall v=2", arch="X86")
    assert states("tso", test) == {"[v]=1;", "[v]=2;"}
    write(test, Path(test).read_text().replace("INC", "LOCK; INC"))
    assert ask("tso", test) == {"inc": ({"[v]=2;"}, "Always")}


def test_filters_and_the_precedence_of_operators():
    text = SB.read_text().split("exists")[0]
    write("a.litmus", text + "filter 1:rax=0\n~exists not 0:rax=0 /\\ false \\/ [mine]=2")
    assert ask("tso", "a.litmus")["SB"] == ({"0:rax=0; [mine]=1;", "0:rax=1; [mine]=1;"}, "Never")


@pytest.mark.parametrize("change", [
    lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    lambda text: "\n\n" + text.replace("\n", " (* a (* nested *) remark *)\n\n\t"),
    lambda text: text.replace("movq", "MOVQ").replace("exists", "Exists").replace("X86", "x86"),
    lambda text: text.replace("{", '"a { title"\nKey=\n{').rstrip(),
])
def test_a_file_as_people_save_it(change):
    Path("a.litmus").write_bytes(change(SB.read_text()).encode())
    assert ask("tso", "a.litmus") == ask("tso", SB)


@pytest.mark.parametrize("old, new, message", [
    ("X86_64", "PPC", ":1: expected a supported architecture"),
    ("movq $1,(mine)", "clflush (mine)", ":5: unsupported X86_64 instruction 'clflush'"),
    ("movq $1,(mine)", "lock movq $1,(mine)", ":5: 'lock movq $1,(mine)' cannot be locked"),
    ("movq $1,(mine)", "movl $1,(mine)", ": mixed-size accesses are not supported"),
    ("movq $1,(mine)", "movq $1,8(mine)", ":5: 'movq $1,8(mine)' can access an address that is no"),
    ("movq $1,(mine)", "jmp away", ":5: this thread has no label 'away'"),
    ("movq $1,(mine)", "nop | nop", ":5: a row needs one cell for each of the 2 threads"),
    ("(yours),%rax", "(yours),%xmm0", ":6: '%xmm0' is not a general register"),
    ("{ }", "{ int a[4]; }", ":3: 'a[...' is not supported"),
    ("1:rax=0)", "2:rax=0)", ":7: 2:rax belongs to no thread"),
    ("1:rax=0)", "1:rax=0", ":7: expected '/\\', '\\/' or ')'"),
    ("exists", "exists " + "(" * 9999, ":7: the condition nests deeper than the limit"),
    ("exists", "(* exists", ":7: this comment never ends"),
], ids=lambda text: text[:20])
def test_a_refused_file_is_named_and_the_others_run(old, new, message):
    write("tests/a.litmus", SB.read_text().replace(old, new))
    shutil.copy(MP, "tests/b.litmus")
    done = corewire("litmus", "tso", "tests", status=1)
    assert done.stderr.startswith("tests/a.litmus") and message in done.stderr
    assert re.findall("^Test (.*) ", done.stdout, re.M) == ["MP"]


@pytest.mark.parametrize("text, message", [
    ("order = R>*, W>Q", "2: unknown tag 'Q'"),
    ("order = R>* W>W", "2: 'R>* W>W' is not a pair"),
    ("order = R>", "2: a tag is missing"),
    ("order = R&!R>W", "2: 'R&!R' matches no operation"),
    ("ordr = R>*", "2: unknown key 'ordr'; did you mean 'order'?"),
    ("after_branch = R>W", "2: 'R>W' is a pair"),
    ("no_forwarding = R>W", "2: 'R>W' does not go from a store to a load"),
    ("atomics = maybe", "2: "),
    ("mfence = *>*", "2: 'mfence' is a fence; put it under [fences]"),
    ("[fences]\nmfense = *>*", "3: unknown fence 'mfense'; did you mean 'mfence'?"),
    ("[fence]\nmfence = *>*", "2: unknown section [fence]"),
    ("include = mine.ini", "2: includes go more than 16 deep"),
    ("order = " + "R>W," * 70, "2: the table has more than the limit of 64 pairs"),
], ids=lambda text: text[:20])
def test_a_mistake_in_a_table(text, message):
    done = corewire("litmus", write("mine.ini", f"[rules]\n{text}\n"), SB, status=1)
    assert "mine.ini:" + message in done.stderr and not done.stdout


def test_a_table_overrides_what_it_includes():
    write("lax.ini", "[rules]\ninclude = tso\n[fences]\nMFENCE = none\n")
    assert observation("lax.ini", TESTS / "x86/SB+mfences.litmus") == "Sometimes"
    assert observation("lax.ini", MP) == "Never"


def test_a_table_can_forbid_forwarding():
    test = litmus("rfi", ["MOV [a],$1; MOV EAX,[a]; MOV EBX,[b]", "MOV [b],$1; MOV EAX,[b]; MOV EBX,[a]"],
                  "exists 0:EBX=0 /\\ 1:EBX=0", arch="X86")
    write("ibm.ini", "[rules]\ninclude = tso\nno_forwarding = W>R\n")
    for timed in [], ["--timed", 2000]:
        assert observation("tso", test, *timed) == "Sometimes"
        assert observation("ibm.ini", test, *timed) == "Never"


def spin():
    return litmus("spin", ["L:; lw x1,0(x6); beqz x1,L", "li x1,1; sw x1,0(x6)"], "exists 0:x1=2",
                  "0:x6=v; 1:x6=v")


@pytest.mark.parametrize("make, options, bound", [
    (spin, [], "the loop at line 6 can repeat more than the bound of 2 times"),
    (spin, ["--unroll", 1000], "runs past the bound of 62 accesses"),
    (lambda: litmus("ever", ["L:; j L"], "exists v=1"), [], "or 1024 instructions"),
    (lambda: SB, ["--max-states", 6], "the bound of 6 machine states"),
])
def test_a_partial_set_is_never_reported_as_complete(make, options, bound):
    test = make()
    done = corewire("litmus", "tso", test, *options, status=1)
    assert re.search(r"^States \d+ or more$", done.stdout, re.M)
    assert re.search(r"^Observation \S+ Unknown", done.stdout, re.M)
    assert bound in done.stdout and bound in done.stderr
    assert "0 of 0 tests" in corewire("litmus", "tso", test, "--against", "sc", *options, status=1).stdout
    assert not corewire("litmus", "tso", test, "--unused", *options, status=1).stdout


def test_a_spin_loop_runs_on_the_pipeline():
    output = corewire("litmus", "tso", spin(), "--timed", 100).stdout
    assert "100   :>0:x1=1;" in output and "Unchecked: the loop" in output


def test_explain_gives_an_order_or_the_rules_in_the_way():
    steps = corewire("litmus", "pso", MP, "--explain").stdout.split("condition:\n")[1].splitlines()
    assert re.search(r"P0 line 6 .* writes \[flag\]=1, passing line 5", steps[0])
    assert re.search(r"P1 line 5 .* reads \[flag\]=1 from P0 line 6", steps[1])
    assert "reads [data]=0 (initial)" in steps[2] and "writes [data]=7" in steps[3]
    assert corewire("litmus", "tso", MP, "--explain").stdout.endswith(
        "without any one of these rules:\n  order R>*\n  order W>W\n\n")
    fenced = corewire("litmus", "sc", TESTS / "x86/SB+mfences.litmus", "--explain").stdout
    assert fenced.endswith("without all these rules:\n  order *>*\n  mfence *>*\n\n")


def test_against_lists_the_smallest_first():
    output = corewire("litmus", "pso", TESTS / "x86", "--against", "sc").stdout
    assert re.findall(r"^(\S+) \(", output, re.M) == ["2+2W", "MP", "SB", "unlock"]
    assert "  only pso: 1:rax=1; 1:rbx=0;\n" in output and "4 of 9 tests differ" in output


def test_against_logs():
    write("herd.log", corewire("litmus", "pso", SB, MP).stdout)
    output = corewire("litmus", "tso", TESTS / "x86", "--against", "herd.log").stdout
    assert "  only herd.log: 1:rax=1; 1:rbx=0;\n1 of 2 tests differ" in output
    assert "7 more are not in herd.log" in output

    write("hardware", "% Results for 2+2W.litmus %\r\nTest 2+2W Allowed\r\nHistogram (3 states)\r\n"
          "499   :>b=1; a=2;\r\n1234567:>a=1; b=2;\r\n2     *>a=1; b=1;\r\nOk\r\n\r\n"
          "Observation 2+2W Sometimes 2 1235066\r\n")
    output = corewire("litmus", "tso", TESTS / "x86/2+2W.litmus", "--against", "hardware").stdout
    assert "Never, against Sometimes\n  only tso: [a]=2; [b]=2;\n  only hardware: [a]=1; [b]=1;" in output

    write("short.log", "Test SB Allowed\nStates 4\n0:rax=0; 1:rax=0;\n")
    assert "short.log:2: 4 states" in corewire("litmus", "tso", SB, "--against", "short.log", status=1).stderr


def test_against_a_log_with_namesakes():
    write("all.log", corewire("litmus", "sc", TESTS).stdout)
    assert corewire("litmus", "sc", TESTS, "--against", "all.log").stdout.startswith("0 of 23 tests differ")
    write("both.log", corewire("litmus", "sc", SB).stdout + corewire("litmus", "tso", SB).stdout)
    assert "different answers" in corewire("litmus", "tso", SB, "--against", "both.log", status=1).stderr
    write("runs.log", "Test MP Allowed\nHistogram (1 states)\n9 :>1:rax=0; 1:rbx=0;\n"
          "Test MP Allowed\nHistogram (2 states)\n9 :>1:rax=0; 1:rbx=7;\n9 :>1:rax=1; 1:rbx=7;\n")
    assert corewire("litmus", "tso", MP, "--against", "runs.log").stdout.startswith("0 of 1 tests differ")


def test_unused_lists_the_rules_that_no_test_needs():
    def unused(*tests):
        return dict(re.findall(r"^  (\S+ \S+) +(has no effect|never applies) +\S+:\d+$",
                               corewire("litmus", "tso", *tests, "--unused").stdout, re.M))

    assert unused(TESTS / "x86/LB.litmus")["order W>W"] == "never applies"
    everything = unused(TESTS / "x86")
    assert not {"order R>*", "order W>W", "mfence *>*"} & set(everything)
    assert everything["sfence W>W"] == everything["order atomic>*"] == "has no effect"


PLUGIN = """#include <corewire/ordering.h>
static const cw_rule rules[] = {{.name = "all but stores to a lower address"}};
static bool describe(const void *self, const char *fence, cw_order_op *op) {
    op->leads = op->follows = (op->tags & CW_TAG_ACCESS) != 0;
    return true;
}
static uint64_t refine(const void *self, const cw_order_access *older,
                       const cw_order_access *younger, uint64_t held) {
    bool stores = older->op->tags & younger->op->tags & CW_TAG_W;
    return stores && older->addressed && younger->addressed && younger->address < older->address ? 0 : held;
}
static const cw_ordering_hooks hooks = {rules, 1, .describe = describe, .refine = refine};
CW_ORDERING_TYPE(downhill, cw_component, &hooks, .help = "stores pass stores to higher addresses");
CW_PLUGIN(&cw_type_downhill);
"""


def test_a_plug_in_that_looks_at_addresses_serves_the_enumerator_and_the_pipeline(installed):
    plugin = build_plugin(write("downhill.c", PLUGIN), installed)
    swapped = write("swapped.litmus", MP.read_text().replace("{ }", "{ flag=0; data=0; }"))
    for timed in [], ["--timed", 2000]:
        assert observation(plugin, MP, *timed) == "Never"
        assert observation(plugin, swapped, *timed) == "Sometimes"


def test_the_rules_of_llvm_mca_are_an_ordering_too():
    assert observation("llvm_mca", MP) == "Sometimes"  # its stores only issue in order
    assert "store after store barrier" in corewire("litmus", "llvm_mca", MP, "--unused").stdout


@pytest.mark.parametrize("options", [
    ["--set", "lsu.enforce=stall"], ["--timed", 9, "--unused"], ["--explain", "--unused"],
    ["--timed", 0], ["--timed", 9, "--set", "lsu.enforce=hope"], ["--against", "nothing"]])
def test_mistakes_in_the_arguments(options):
    assert not corewire("litmus", "tso", SB, *options, status=2).stdout
