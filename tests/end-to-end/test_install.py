"""An installed copy serves a user's own program."""
from pathlib import Path

from harness import EXAMPLES, call, run, write


def flags(installed, *which):
    return call("pkg-config", *which, "corewire", env=installed).stdout.split()


def test_a_program_drives_models_through_the_library(installed):
    call("cc", "-Wall", "-Werror", EXAMPLES / "embed.c", *flags(installed, "--cflags", "--libs"), "-o", "embed")
    listing = write("a.ops", "fp_mul f1 <- f0\nfp_add f2 <- f1\n")
    wanted = [f"{size} entries: {run('jaguar', listing, '--iterations', 300, '--set', f'rob.size={size}')['cycles']} cycles"
              for size in (1, 4, 16, 64)]
    assert call("./embed", "jaguar", listing).stdout.splitlines() == wanted
    assert len({line.split()[2] for line in wanted}) > 2


def test_every_header_compiles_alone_as_c_and_as_cpp(installed):
    include = flags(installed, "--cflags")
    headers = sorted(Path(include[0].removeprefix("-I"), "corewire").glob("*.h"))
    sources = [write(f"{header.stem}.c", f"#include <corewire/{header.name}>\n") for header in headers]
    assert len(sources) > 10
    call("cc", "-std=c11", "-Wall", "-Werror", "-fsyntax-only", *include, *sources)
    call("c++", "-xc++", "-std=c++20", "-Wall", "-Werror", "-fsyntax-only", *include, *sources)
