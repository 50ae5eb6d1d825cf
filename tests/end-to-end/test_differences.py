"""Where llvm-mca 22 miscounts, hangs or crashes, corewire-mca gives the right answer."""
import json

import pytest
from harness import mca, needs_llvm

pytestmark = needs_llvm


def report(triple, cpu, text, *flags):
    done = mca(f"-mtriple={triple}", f"-mcpu={cpu}", "-json", "-timeline", "-timeline-max-cycles=0", *flags,
               input=text.replace(";", "\n") + "\n")
    return json.loads(done.stdout)["CodeRegions"][0]


def cycles(*arguments):
    return report(*arguments)["SummaryView"]["TotalCycles"]


def test_the_first_instance_of_an_opcode_decides_nothing():
    assert cycles("aarch64", "neoverse-n1", "mul x5,x1,x3; madd x0,x7,x6,x0; sdiv x0,x0,x2") == pytest.approx(2420, abs=5)


def test_an_eliminated_move_keeps_its_value_when_the_source_is_overwritten():
    text = "imul %rax,%rax; mov %rax,%rbx; mov $1,%eax; add %rbx,%rax"
    assert cycles("x86_64", "znver3", text) == pytest.approx(400, abs=5)


def test_nor_does_it_wait_for_the_sources_next_value():
    text = "mov %rax,%rbx; imul %rax,%rax; add %rbx,%rcx"
    move, multiply, add = report("x86_64", "znver3", text, "-iterations=1")["TimelineView"]["TimelineInfo"]
    assert move["CycleIssued"] == 0 and add["CycleIssued"] == multiply["CycleIssued"] == 1


def test_uses_that_never_fit_at_once_still_issue():
    # The chain through xmm2 has a latency of 14.
    assert cycles("x86_64", "alderlake", "vdpps $1,%xmm2,%xmm2,%xmm2") == pytest.approx(1400, abs=5)


def test_no_instruction_is_lost_while_another_is_carried():
    text = "vldr s1,[r2]; umull r0,r1,r2,r0; str r0,[r3]"
    result = report("thumbv7em", "cortex-m4", text, "-noalias=false")
    assert result["SummaryView"]["Instructions"] == 300
    assert all(row["CycleRetired"] > row["CycleIssued"] for row in result["TimelineView"]["TimelineInfo"])


@pytest.mark.parametrize("triple, text", [("x86_64", "pushq %fs"), ("x86_64", "popq %gs"), ("i386", "pushl %ds")])
def test_a_push_or_pop_need_not_write_the_stack_pointer(triple, text):
    assert report(triple, "skylake", text)["SummaryView"]["Instructions"] == 100
