"""The enumerator against a machine with store buffers, and the pipeline against the enumerator."""
import functools
import random
import re

import pytest
from harness import EXAMPLES, corewire, write
from litmus_files import ask, litmus, observation

TESTS = EXAMPLES / "litmus"
ENFORCE = [["--set", "lsu.enforce=speculate"], ["--set", "lsu.enforce=stall"]]


@pytest.mark.parametrize("enforce", ENFORCE)
@pytest.mark.parametrize("rules, test", [("tso", "x86/SB"), ("pso", "x86/MP"), ("rvwmo", "riscv/SB"),
                                         ("rvwmo", "riscv/MP"), ("rvwmo", "riscv/2+2W"),
                                         ("rvwmo", "riscv/MP+fence+ctrl")])
def test_relaxed_states_show(rules, test, enforce):
    assert observation(rules, TESTS / f"{test}.litmus", "--timed", 2000, *enforce) == "Sometimes"


@pytest.mark.parametrize("rules, test", [("tso", "x86/MP"), ("sc", "x86/SB"), ("rvwmo", "riscv/MP+fences")])
def test_without_the_replay_the_check_fails(rules, test):
    command = "litmus", rules, TESTS / f"{test}.litmus", "--timed", 2000
    assert "Reached 3 of 3" in corewire(*command).stdout
    broken = corewire(*command, "--set", "lsu.replay=no", status=1)
    assert "\nForbidden " in broken.stdout and f"a state that {rules} forbids" in broken.stderr


def test_a_seed_fixes_the_histogram():
    def histogram(seed):
        return corewire("litmus", "tso", TESTS / "x86/SB.litmus", "--timed", 10500, "--seed", seed).stdout

    assert histogram(7) == histogram(7) != histogram(8)
    assert sum(map(int, re.findall(r"^(\d+) +[:*]>", histogram(7), re.M))) == 10500


def test_the_timeline_shows_each_load_ahead_of_its_store():
    output = corewire("litmus", "tso", TESTS / "x86/SB.litmus", "--timed", 500, "--explain").stdout
    performed = {text: int(cycle) for cycle, text in re.findall(r"^P\d +\d+ +\d+ +(\d+) .*(movq.*)", output, re.M)}
    for name in "mine", "yours":
        assert performed[f"movq ({name}),%rax"] < performed[f"movq $1,({name})"]
    assert "passing line 5" in output


# ---- Random tests ----

REGISTERS = ["rax", "rbx", "rcx", "rdx"]
X86 = {"load": "movq ({at}),%{reg}", "store": "movq ${value},({at})", "fence": "mfence",
       "swap": "xchgq %{reg},({at})", "add": "lock addq ${value},({at})"}


def store_buffer_machine(threads):
    """The final states of x86-TSO as its authors define it: one queue of stores a thread."""
    @functools.cache
    def finals(memory, cores):
        found = set()
        for t, (registers, queue) in enumerate(cores):
            def go(memory, registers, queue, t=t):
                found.update(finals(memory, (*cores[:t], (registers, queue), *cores[t + 1:])))

            def put(at, value):
                return (value, memory[1]) if at == 0 else (memory[0], value)

            if queue:
                go(put(*queue[0]), registers, queue[1:])
            if len(registers) < len(threads[t]):
                kind, at, value = threads[t][len(registers)]
                if kind == "load":
                    go(memory, (*registers, dict(queue).get(at, memory[at])), queue)
                elif kind == "store":
                    go(memory, (*registers, 0), (*queue, (at, value)))
                elif not queue:
                    new = {"fence": memory[at], "swap": 0, "add": memory[at] + value}[kind]
                    go(put(at, new), (*registers, memory[at] * (kind == "swap")), queue)
        return found or {" ".join([*(f"{t}:{name}={value};" for t, (registers, _) in enumerate(cores)
                                     for name, value in zip(REGISTERS, registers)),
                                   f"[a]={memory[0]}; [b]={memory[1]};"])}

    return finals((0, 0), (((), ()),) * len(threads))


def test_tso_with_locked_instructions_equals_a_machine_with_store_buffers():
    draw = random.Random(1)
    expected = {}
    for number in range(150):
        threads = [[(draw.choice([*X86, "load", "load", "store", "store"]), draw.randrange(2), 1 + 4 * t + i)
                    for i in range(length)] for t, length in enumerate(draw.choice([(4, 4), (3, 2, 2)]))]
        code = [";".join(X86[kind].format(at="ab"[at], reg=reg, value=value)
                         for reg, (kind, at, value) in zip(REGISTERS, thread)) for thread in threads]
        shown = "".join(f"{t}:{reg};" for t, thread in enumerate(threads) for reg in REGISTERS[:len(thread)])
        litmus(f"t{number}", code, f"locations [{shown}a;b]", arch="X86_64")
        expected[f"t{number}"] = (store_buffer_machine(threads), "Always")
    assert ask("tso", ".") == expected


# {r} is a new register, {p} an earlier one, {a} holds an address and {v} a value of the thread's own.
SHAPES = {
    "RISCV": ["lw x{r},0(x{a})", "sw x{v},0(x{a})"] * 4 + [
        "lw.aq x{r},0(x{a})", "sw.rl x{v},0(x{a})", "sw x{p},0(x{a})", "fence r,r", "fence w,w",
        "fence.tso", "fence rw,rw", "amoadd.w x{r},x{v},(x{a})", "amoswap.w.aq x{r},x{p},(x{a})",
        "amoor.w.rl x{r},x{v},(x{a})", "lr.w x{r},0(x{a})", "sc.w x{r},x{v},0(x{a})",
        "lr.w.aq x9,0(x{a});sc.w.rl x{r},x{v},0(x{a})", "bnez x{p},L{r};sw x{v},0(x{a});L{r}:",
        "beqz x{p},L{r};lw x{r},0(x{a});L{r}:", "xor x9,x{p},x{p};add x9,x9,x{a};lw x{r},0(x9)",
        "xor x9,x{p},x{p};add x9,x9,x{a};sw x{v},0(x9)"],
    "AArch64": ["LDR W{r},[X{a}]", "STR W{v},[X{a}]"] * 4 + [
        "LDAR W{r},[X{a}]", "LDAPR W{r},[X{a}]", "STLR W{v},[X{a}]", "STR W{p},[X{a}]", "DMB LD",
        "DMB ST", "DSB ST", "ISB", "SWP W{v},W{r},[X{a}]", "LDADDAL W{v},W{r},[X{a}]", "STADD W{v},[X{a}]",
        "CAS W{r},W{v},[X{a}]", "CASAL W{r},W{p},[X{a}]", "LDXR W9,[X{a}];STXR W{r},W{v},[X{a}]",
        "CBNZ W{p},L{r};L{r}:;ISB", "CBZ W{p},L{r};STR W{v},[X{a}];L{r}:",
        "CMP W{p},#0;CSEL X9,X20,X21,EQ;LDR W{r},[X9]", "CMP W{p},#0;CSEL X9,X20,X21,EQ;STR W{v},[X9]",
        "EOR W9,W{p},W{p};LDR W{r},[X{a},W9,SXTW]"]}


def random_tests(draw, arch, count):
    for number in range(count):
        lengths = draw.choice([(3, 3), (4, 3), (3, 2, 2)])
        code = [";".join(draw.choice(SHAPES[arch]).format(r=r, p=draw.randint(1, max(r - 1, 1)),
                                                          a=draw.choice([20, 21]), v=22 + r % 2)
                         for r in range(1, length + 1)) for length in lengths]
        initial = "".join(f"{t}:x20=a;{t}:x21=b;{t}:x22={2 * t + 1};{t}:x23={2 * t + 2};" for t in range(len(code)))
        shown = "".join(f"{t}:x{r};" for t, length in enumerate(lengths) for r in range(1, length + 1))
        litmus(f"{arch}{number}", code, f"locations [{shown}a;b]", initial, arch)


def random_table(draw):
    def some(*choices):
        return ", ".join(draw.sample(choices, draw.randrange(3)))

    return write("random.ini", f"""[rules]
order = {some("R>R", "R>W", "W>W", "W>R", "acq>*", "*>rel", "sc>sc", "atomic>R", "W>atomic", "isb>*")}
after_branch = {some("R", "W", "isb")}
after_address = {some("R", "W", "isb")}
no_forwarding = {some("atomic>*", "rel>R", "W>acq")}
atomics = {draw.choice(["fused", "split"])}
success_flag = {draw.choice(["dependent", "free"])}
select = {draw.choice(["data", "pick"])}
""")


@pytest.mark.parametrize("enforce", ENFORCE)
@pytest.mark.parametrize("rules", ["sc", "tso", "pso", "rvwmo", "armv8", 1, 2, 3])
def test_the_pipeline_stays_within_the_enumeration(rules, enforce):
    draw = random.Random(rules)
    for arch in SHAPES:
        random_tests(draw, arch, 30)
    rules = rules if isinstance(rules, str) else random_table(draw)
    seen = ask(rules, ".", "--timed", 300, *enforce)
    allowed = ask(rules, ".")
    assert len(seen) == 60 and all(seen[name][0] <= allowed[name][0] for name in allowed)
    assert sum(len(found) for found, _ in seen.values()) > 200
