"""The commands that the README and docs/ show work, and their links lead somewhere."""
import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, EXAMPLES, TOP, call, corewire, needs, needs_llvm, write
from test_traces import champsim_loop

PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md"))]
# Other tests follow these pages step by step, and check what they print.
WALKED = {"consistency.md", "plug-ins.md"}
# Synopses, and what needs a cluster, another project's checkout, or timings of real hardware.
NOT_RUN = re.compile(r"\b(CORE|RULES|INPUT|KIND)\b|--slurm|path/to|predictor\.ini|--measure|calibrate (?!.*--emit)")
SHOWN = re.compile(r"(^|\| |&& )(\S*/)?corewire(-mca)? |^cd mine|^make -f examples|^cc ")
SOURCE = """int compress(int n) { int sum = 0; while (n--) sum += n * sum + 1; return sum; }
int main(void) { volatile int sum = compress(300); return sum * 0; }
"""


def commands(page):
    found = []
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        lines = block.replace("\\\n", " ").splitlines()
        if any(line.startswith("$ ") for line in lines):
            lines = [line[2:] for line in lines if line.startswith("$ ")]
        if language in ("", "sh", "console"):
            found += [line for line in lines if SHOWN.search(line) and not NOT_RUN.search(line)]
    return found


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with the files that the pages suppose their reader to have."""
    folder = tmp_path_factory.mktemp("reader")
    for name in "f.c", "loop.c":
        write(folder / name, SOURCE)
    for name in "dot.s", "loop.s":
        shutil.copy(EXAMPLES / "kernels/dot.s", folder / name)
    for name in "a.ops", "loop.ops":
        shutil.copy(EXAMPLES / "array-sum.ops", folder / name)
    write(folder / "arm.s", "add x0, x0, x1\n")
    write(folder / "file", "".join(f"{n * n}\n" for n in range(300)))
    (folder / "TRACE").write_bytes(champsim_loop(100))
    call("cc", "-static", "f.c", "-o", "program", cwd=folder)
    shutil.copy(folder / "program", folder / "aarch64-program")
    corewire("record", "-o", "a.cwt", "--max", "20K", "--", "./program", cwd=folder)
    for name in "b.cwt", "gzip.cwt":
        shutil.copy(folder / "a.cwt", folder / name)
    return folder


@needs_llvm
@needs("clang")
@needs(f"qemu-{platform.machine()}")
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the pages compile for x86-64")
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page) and page.name not in WALKED],
                         ids=lambda page: page.name)
def test_the_commands_of_a_page_succeed(page, files, installed):
    shutil.copytree(files, ".", dirs_exist_ok=True)
    shutil.copytree(EXAMPLES, "examples")
    os.symlink(BUILD, "build")
    # A thousandth of each count is enough, and gzip does not overwrite its last output.
    steps = [re.sub(r"(--(?:skip|warmup|max) \d+)M", r"\1K", line) + "\nrm -f file.gz" for line in commands(page)]
    steps = [step + "\ncp ../TRACE ." * step.startswith("cd mine") for step in steps]
    call("bash", "-exo", "pipefail", "-c", "exec >/dev/null 2> >(tr -cd '[:print:]\\n' >&2)\n" + "\n".join(steps),
         env=installed)


def test_every_option_shown_with_a_command_exists():
    known = dict.fromkeys(re.findall(r"^  (\w+)  ", corewire("--help").stdout, re.M))
    for name in known:
        known[name] = re.findall(r"--[a-z-]+", corewire(name, "--help").stdout) + ["--help"]
    shown = [(page.name, name, option) for page in PAGES
             for name, rest in re.findall(r"(?:^|`|\$ )corewire (\w+) ([^`|#\n]*)", page.read_text(), re.M)
             for option in re.findall(r"(?<!\S)--[a-z-]+", rest.split(" -- ")[0]) if name in known]
    assert len(shown) > 20
    assert not [entry for entry in shown if entry[2] not in known[entry[1]]]


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = Path(page.parent, path) if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_component_reference_is_what_the_tables_say():
    assert (TOP / "docs/components.md").read_text() == corewire("describe", "--markdown").stdout, \
        "run: corewire describe --markdown >docs/components.md"
