"""What a core file can add to LLVM's model, and the overlays that mend it."""
import pytest

from harness import TOP, corewire, mca, needs_llvm, run, write

pytestmark = needs_llvm


def cycles(core, loop, *arguments):
    """For an iteration, in the steady state."""
    write("loop.s", loop.replace(";", "\n") + "\n")
    short, long = (run(core, "loop.s", "--iterations", count, *arguments)["cycles"] for count in (120, 360))
    return (long - short) / 240


def core(text, base="llvm:znver3"):
    return write("core.ini", f"[core]\ninclude = {base}\n{text}\n")


def overlay(cpu):
    return TOP / "configs/overlays" / f"{cpu}.ini"


THROUGH_MEMORY = "movdqu (%rdx),%xmm0; paddd %xmm1,%xmm0; movdqu %xmm0,(%rdx)"


@pytest.mark.parametrize("cpu, loop, llvm_mca, hardware", [
    ("znver3", THROUGH_MEMORY, 1.0, 9.9),
    ("znver3", "adcq %rbx,%rax; incq %rcx; adcq %rbx,%rsi; incq %rdi", 2.5, 2.0),
    ("skylake", "nop;" * 12, 2.0, 3.0),
    ("alderlake", "imul %eax,%eax; xor %eax,%eax", 5.0, 1.0),
    ("cortex-a78", "aese v0.16b,v1.16b; aesmc v0.16b,v0.16b", 4.0, 2.0),
])
def test_an_overlay_closes_each_gap_in_llvms_model(cpu, loop, llvm_mca, hardware):
    assert cycles(f"llvm:{cpu}", loop, "--set", "assembly.memory_dependencies=no") == pytest.approx(llvm_mca, rel=0.05)
    assert cycles(overlay(cpu), loop) == pytest.approx(hardware, rel=0.1)


@pytest.mark.parametrize("cpu, loop", [
    ("znver3", "movdqu (%rdx),%xmm0; paddd %xmm1,%xmm0; movdqu %xmm0,(%rsi)"),
    ("znver3", "movdqu (%rdx),%xmm0; paddd %xmm1,%xmm0; movdqu %xmm0,16(%rdx)"),
    ("znver3", "movdqu (%rdx),%xmm0; paddd %xmm1,%xmm0; movdqu %xmm0,(%rdx); add $16,%rdx"),
    ("znver3", "addq %rbx,%rax; incq %rcx; addq %rbx,%rsi; incq %rdi"),
    ("znver3", "imul %rax,%rax; cmp %rbx,%rax; cmovb %rbx,%rax"),
    ("skylake", "imul %rax,%rax; add %rbx,%rax"),
    ("skylake", "vaddps %ymm0,%ymm1,%ymm2; vmulps %ymm0,%ymm1,%ymm3"),
    ("alderlake", "imul %eax,%eax; xor %ebx,%eax"),
    ("alderlake", "imul %eax,%eax; add %eax,%eax"),
    ("cortex-a78", "aese v0.16b,v1.16b"),
    ("cortex-a78", "aesmc v0.16b,v0.16b"),
    ("cortex-a78", "aese v0.16b,v1.16b; eor v0.16b,v0.16b,v2.16b; aesmc v0.16b,v0.16b"),
    ("cortex-a78", "mul x0,x0,x1; add x0,x0,x2"),
])
def test_an_overlay_leaves_other_loops_alone(cpu, loop):
    plain = cycles(f"llvm:{cpu}", loop, "--set", "assembly.memory_dependencies=no")
    assert cycles(overlay(cpu), loop) == pytest.approx(plain, abs=0.01)


# ---- Dependencies through memory. Each loop multiplies, in 3 cycles, what it loads. ----

FORWARDING = "[load_forwarding]\nlatency = 9\nvector_latency = 13\nfailed_latency = 21\n"


@pytest.mark.parametrize("triple, loop, expected", [
    ("x86_64", "mov (%rdi),%rax; imul %rax,%rax; mov %rax,(%rdi)", 12),
    ("x86_64", "mov 4(%rdi),%eax; imul %rax,%rax; mov %rax,(%rdi)", 12),
    ("x86_64", "mov (%rdi),%rax; imul %rax,%rax; mov %eax,(%rdi)", 24),
    ("x86_64", "mov 4(%rdi),%rax; imul %rax,%rax; mov %rax,(%rdi)", 24),
    ("x86_64", "movss (%rdi),%xmm0; mulss %xmm0,%xmm0; movss %xmm0,(%rdi)", 17),
    ("x86_64", "mov -8(%rdi),%rax; imul %rax,%rax; mov %rax,(%rdi); add $8,%rdi", 12),
    ("x86_64", "mov -16(%rdi,%rcx,8),%rax; imul %rax,%rax; mov %rax,(%rdi,%rcx,8); inc %rcx", 6),
    ("x86_64", "mov 24(%rdi),%rax; imul %rax,%rax; mov %rax,(%rdi); lea -8(%rdi),%rdi", 4),
    ("x86_64", "mov (%rsi),%rax; imul %rax,%rax; lea 8(%rdi),%rsi; mov %rax,8(%rdi)", 12),
    ("x86_64", "mov x+8(%rip),%rax; imul %rax,%rax; mov %rax,x+8(%rip)", 12),
    ("x86_64", "push %rax; pop %rax; imul %rax,%rax", 12),
    ("x86_64", "push %rax; mov (%rsp),%rax; imul %rax,%rax", 12),
    ("x86_64", ".intel_syntax noprefix; mov rax,[rdi+8]; imul rax,rax; mov [rdi+8],rax", 12),
    ("x86_64", "mov %rax,(%rdi); mov (%rdi),%rax; imul %rax,%rax; and %rsi,%rdi", 12),
    ("aarch64", "ldr x0,[x1,8]; mul x0,x0,x0; str x0,[x1,8]", 12),
    ("aarch64", "ldur x0,[x1,-8]; mul x0,x0,x0; str x0,[x1],8", 12),
    ("aarch64", "ldr x0,[x1]; mul x0,x0,x0; str x0,[x1,8]!", 12),
    ("aarch64", "ldr w0,[x1,x2,lsl 2]; add x2,x2,1; mul x0,x0,x0; str w0,[x1,x2,lsl 2]", 12),
    ("aarch64", "ldr x0,[sp,8]; mul x0,x0,x0; stp x3,x0,[sp]", 12),
    ("aarch64", "ldr x0,[x1]; mul x0,x0,x0; strb w0,[x1]", 24),
    ("riscv64", "ld a0,8(a1); mul a0,a0,a0; sd a0,8(a1)", 12),
    ("riscv64", "lw a0,-8(a1); mul a0,a0,a0; sw a0,0(a1); addi a1,a1,4", 6),
    ("riscv64", "ld a0,0(a1); mul a0,a0,a0; sw a0,0(a1)", 24),
])
def test_a_load_waits_for_the_store_that_it_overlaps(triple, loop, expected):
    wide = core(FORWARDING + "[dispatch]\nwidth = 8", "parts/out-of-order.ini, parts/kinds.ini")
    assert cycles(wide, loop, "--triple", triple) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("triple, loop", [
    ("x86_64", "mov 8(%rdi),%rax; imul %rax,%rax; mov %rax,(%rdi)"),
    ("x86_64", "mov -4(%rdi),%eax; imul %rax,%rax; mov %rax,(%rdi)"),
    ("x86_64", "mov (%rsi),%rax; imul %rax,%rax; mov %rax,(%rdi)"),
    ("x86_64", "mov 8(%rdi),%rax; imul %rax,%rax; mov %rax,(%rdi); add $8,%rdi"),
    ("x86_64", "mov (%rdi),%rax; imul %rax,%rax; mov %rax,(%rdi); add %rsi,%rdi"),
    ("x86_64", "mov (%rdi),%rax; imul %rax,%rax; mov %rax,(%rdi); add $1,%dil"),
    ("x86_64", "mov 8(%rip),%rax; imul %rax,%rax; mov %rax,8(%rip)"),
    ("x86_64", "mov x(%rip),%rax; imul %rax,%rax; mov %rax,y(%rip)"),
    ("x86_64", "mov %fs:(%rdi),%rax; imul %rax,%rax; mov %rax,(%rdi)"),
    ("x86_64", "mov (%rdi),%rax; imul %rax,%rax; mov %rax,(%rdi); mov %rbx,(%rdi)"),
    ("aarch64", "ldr x0,[x1]; mul x0,x0,x0; str x0,[x1]; add x1,x1,8"),
    ("riscv64", "lw a0,4(a1); mul a0,a0,a0; sw a0,0(a1)"),
])
def test_a_load_passes_a_store_that_it_cannot_be_shown_to_need(triple, loop):
    plain = core(FORWARDING, "parts/out-of-order.ini, parts/kinds.ini")
    assert cycles(plain, loop, "--triple", triple) <= 2


@pytest.mark.parametrize("shipped", ["little", "medium", "jaguar", "llvm:skylake"])
def test_every_core_has_dependencies_through_memory(shipped):
    assert cycles(shipped, "mov (%rdi),%rax; inc %rax; mov %rax,(%rdi)") >= 4


def test_corewire_mca_keeps_noalias():
    write("loop.s", THROUGH_MEMORY.replace(";", "\n"))
    assert "Total Cycles:      112\n" in mca("-mcpu=znver3", "loop.s").stdout


def test_renaming_needs_the_same_expression():
    renames = core(FORWARDING + "renamed_latency = 0\nnot_renamed = movzbl")
    assert cycles(renames, "mov (%rdi),%rax; imul %rax,%rax; mov %rax,(%rdi)") == 3
    assert cycles(renames, "mov %rdi,%rsi; mov (%rsi),%rax; imul %rax,%rax; mov %rax,(%rdi)") == 12
    assert cycles(renames, "movzbl (%rdi),%eax; imul %rax,%rax; mov %al,(%rdi)") == 12


def test_failures_to_forward_follow_one_another():
    assert cycles(core(FORWARDING), "mov %eax,(%rdi); mov (%rdi),%rbx") == pytest.approx(21, abs=1)
    assert cycles(core(FORWARDING), "mov %rax,(%rdi); mov (%rdi),%ebx") < 2


# ---- The other amendments ----

def generic(text):
    return core(text, "parts/out-of-order.ini, parts/kinds.ini")


def test_stores_to_one_line_commit_together():
    commits = generic("[units]\nstore = 2\ncommit = 2\n[store_commit]\nunit = commit")
    assert cycles(commits, "mov %rax,(%rdi); mov %rax,8(%rdi)", "--triple", "x86_64") == 1
    assert cycles(commits, "mov %rax,(%rdi); add $8,%rdi", "--triple", "x86_64") == 1
    assert cycles(commits, "mov %rax,56(%rdi); mov %rax,64(%rdi)", "--triple", "x86_64") == 2
    assert cycles(commits, "mov %rax,(%rdi); mov %rax,(%rsi)", "--triple", "x86_64") == 2


def test_micro_fusion_saves_a_dispatch_slot():
    loop = "add (%rdi),%rax; add (%rsi),%rbx;" + "nop;" * 6
    narrow = "[dispatch]\nwidth = 2\n"
    assert cycles(core(narrow, "llvm:skylake"), loop) == 5
    assert cycles(core(narrow + "[micro_fusion]", "llvm:skylake"), loop) == 4
    assert cycles(core(narrow + "[micro_fusion]\nexcept = ADD64rm", "llvm:skylake"), loop) == 5


def test_macro_fusion_needs_a_neighbour_that_feeds_it():
    nops = "nop;" * 7
    assert cycles(overlay("skylake"), nops + "cmp %rax,%rbx; jne .L") == 2
    assert cycles(overlay("skylake"), "cmp %rax,%rbx;" + nops + "jne .L") == 2.25
    assert cycles(overlay("skylake"), nops + "shl %rax; jne .L") == 2.25


def test_the_carry_is_renamed_apart():
    loop = "imul %rcx,%rcx; inc %rcx; adc %rbx,%rax; mov %rax,%rcx"
    assert cycles(overlay("znver3"), loop) < cycles("llvm:znver3", loop)
    assert cycles(overlay("znver3"), "imul %rax,%rax; cmp %rbx,%rax; inc %rsi; setb %cl; movzbl %cl,%eax") == 6


def test_an_operation_takes_its_unit_after_its_load():
    write("loop.s", "imul (%rdi),%rax\nimul %rcx,%rbx\n")

    def second_issues(text):
        timeline = corewire("run", generic(text), "loop.s", "--triple", "x86_64", "--iterations", 1, "--view", "timeline")
        return next(line for line in timeline.stdout.splitlines() if line.startswith("[0,1]")).index("e")

    assert second_issues("[operate_after_load]\nmemory_units = load") == second_issues("") - 1


def test_a_chain_need_not_wait_for_the_loads_beside_it():
    late = generic("[operate_after_load]\nmemory_units = load\nissues = as_operation")
    assert cycles(late, "add (%rdi),%rax; shl %rax", "--triple", "x86_64") == 2
    assert cycles(late, "add (%rax),%rax; shl %rax", "--triple", "x86_64") == 6


def test_units_are_acquired_late_on_request():
    loop = "vsetvli t0,a0,e32,m4,ta,ma; vadd.vv v8,v16,v24; vle32.v v0,(a1)"
    late = cycles("llvm:sifive-x280", loop, "--set", "assembly.acquire_at_cycle=yes")
    assert late < cycles("llvm:sifive-x280", loop)


@pytest.mark.parametrize("keys, loop, expected", [
    ("width = 3", "nop;" * 12, 4),
    ("taken_branches = 1", "jmp .L; jmp .L; nop", 2),
    ("taken_branches = 2", "jmp .L; jmp .L; nop", 1),
    ("size = 8\ndecode_width = 2", "nopl 256(%rax);" * 48, 8),
    ("size = 8\ndecode_width = 2", "nopl 256(%rax);" * 96, 48),
])
def test_the_op_cache_limits_supply(keys, loop, expected):
    supplied = generic(f"[dispatch]\nwidth = 6\n[units]\nbranch = 2\n[op_cache]\n{keys}")
    assert cycles(supplied, loop, "--triple", "x86_64") == pytest.approx(expected, rel=0.02)


def test_the_stack_pointer_is_updated_after_a_push():
    assert cycles("zen5", "push %rax; sub $8,%rsp") == 2
    assert cycles("zen5", "mov %rax,(%rsp); sub $8,%rsp") == 1


@pytest.mark.parametrize("syntax", ["0", "1"])
def test_a_surcharge_tells_forms_apart(syntax):
    for loop, expected in ("lea 8(%rax,%rbx),%rax", 2), ("lea (%rax,%rbx,4),%rax", 1), ("lea 8(%rax),%rax", 1):
        assert cycles("zen5", loop, "--set", f"assembly.syntax={syntax}") == expected


@pytest.mark.parametrize("text, message", [
    ("[store_commit]\nunit = stor", "core.ini:4: unknown unit 'stor'"),
    ("[surcharge]\nunit = alo", "core.ini:4: unknown unit 'alo'"),
    ("[surcharge]\nregisters = fq", "core.ini:4: unknown x86-64 register class 'fq'"),
    ("[operate_after_load]\nmemory_units = lod", "core.ini:4: unknown unit 'lod'"),
])
def test_a_wrong_name_is_refused_with_its_line(text, message):
    assert message in corewire("run", generic(text), write("loop.s", "nop\n"), status=1).stderr


@pytest.mark.parametrize("loop, hardware", [
    (THROUGH_MEMORY, 9.9),
    ("adcq %rbx,%rax; incq %rcx; adcq %rbx,%rsi; incq %rdi", 2.0),
    ("imul %rax,%rax; mov %rax,%rbx; mov $1,%eax; add %rbx,%rax", 4.0),
])
def test_zen3_has_the_figures_measured_on_one(loop, hardware):
    assert cycles("zen3", loop) == pytest.approx(hardware, rel=0.05)
