"""Writing litmus tests, and reading what `corewire litmus` prints of them."""
import re
from itertools import zip_longest

from harness import corewire, write


def litmus(name, threads, condition, initial="", arch="RISCV"):
    """Writes NAME.litmus. Each thread is its instructions, separated by semicolons."""
    columns = [[f"P{i}", *thread.split(";")] for i, thread in enumerate(threads)]
    rows = "".join(" | ".join(row) + " ;\n" for row in zip_longest(*columns, fillvalue=""))
    return write(f"{name}.litmus", f"{arch} {name}\n{{ {initial} }}\n{rows}{condition}\n")


def answers(log):
    """Each test's set of states and Observation word, from a log in herd7's or litmus7's layout."""
    found = {}
    for block in re.split(r"^(?=Test )", log, flags=re.M)[1:]:
        lines = block.split("\n")
        count = int(re.search(r"\d+", lines[1])[0])
        states = {line.split(">")[-1] for line in lines[2:2 + count]}
        found[lines[0].split()[1]] = (states, re.search(r"^Observation \S+ (\w+)", block, re.M)[1])
    return found


def ask(rules, *arguments, **options):
    return answers(corewire("litmus", rules, *arguments, **options).stdout)


def states(rules, path, *arguments):
    [(found, _)] = ask(rules, path, *arguments).values()
    return found


def observation(rules, path, *arguments):
    [(_, word)] = ask(rules, path, *arguments).values()
    return word
