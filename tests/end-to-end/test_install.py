"""An installed copy serves a user's own program."""
import re
from pathlib import Path

import pytest
from harness import CONFIGURED, EXAMPLES, SANITIZERS, call, corewire, needs, run, write


def flags(installed, *which):
    return call("pkg-config", *which, "corewire", env=installed).stdout.split()


def test_a_program_drives_models_through_the_library(installed):
    call(*CONFIGURED["CC"].split(), *SANITIZERS, "-Wall", "-Werror", EXAMPLES / "embed.c",
         *flags(installed, "--cflags", "--libs"), "-o", "embed")
    listing = write("a.ops", "fp_mul f1 <- f0\nfp_add f2 <- f1\n")
    wanted = [f"{size} entries: {run('jaguar', listing, '--iterations', 300, '--set', f'rob.size={size}')['cycles']} cycles"
              for size in (1, 4, 16, 64)]
    assert call("./embed", "jaguar", listing).stdout.splitlines() == wanted
    assert len({line.split()[2] for line in wanted}) > 2


def test_every_header_compiles_alone_and_with_the_others_as_c_and_as_cpp(installed):
    include = flags(installed, "--cflags")
    headers = sorted(Path(include[0].removeprefix("-I"), "corewire").glob("*.h"))
    sources = [write(f"{header.stem}.c", f"#include <corewire/{header.name}>\n") for header in headers]
    assert len(sources) > 10
    sources.append(write("all.c", "".join(f"#include <corewire/{header.name}>\n" for header in headers)))
    call("cc", "-std=c11", "-Wall", "-Werror", "-fsyntax-only", *include, *sources)
    call("c++", "-xc++", "-std=c++20", "-Wall", "-Werror", "-fsyntax-only", *include, *sources)


def shared(installed, path):
    return Path(installed["PKG_CONFIG_PATH"]).parents[1] / "share" / path


@needs("groff")
def test_the_manual_pages_hold_all_of_the_help(installed):
    names = re.findall(r"^  (\w+)  ", corewire("--help").stdout, re.M)
    for program, commands in ("corewire", [[], *([name] for name in names)]), ("corewire-mca", [[]]):
        done = call("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=400n", shared(installed, f"man/man1/{program}.1"))
        page = " ".join(done.stdout.split())
        assert not done.stderr
        for command in commands:
            for line in call(program, *command, "--help", env=installed).stdout.splitlines():
                assert " ".join(re.sub(r"^Usage:|`|:$", "", line).split()) in page


@pytest.mark.parametrize("line, wanted", [
    ("corewire s", "schedule sweep"), ("corewire sweep --va", "--vary"), ("corewire record --ou", "--output"),
    ("corewire run ja", "jaguar jam.ini"), ("corewire compare big li", "little"), ("corewire litmus t", "tso"),
    ("corewire run big --view why,cp", "why,cpi_stack"), ("corewire describe reo", "reorder_buffer"),
    ("corewire run big -- gzip --j", ""), ("corewire run big ja", ""), ("corewire-mca -mc", "-mcpu=")])
def test_bash_completes(installed, line, wanted):
    write("jam.ini", "")
    words = line.split()
    script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_corewire "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"')
    completion = shared(installed, f"bash-completion/completions/{words[0]}")
    assert call("bash", "-c", script, completion, *words, env=installed).stdout.strip() == wanted
