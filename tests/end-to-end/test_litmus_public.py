"""The public litmus tests with herd7's answers, in the folder that COREWIRE_LITMUS names.
docs/litmus.md gives its layout."""
import lzma
import os
import tarfile
from pathlib import Path

import pytest
from litmus_files import answers, ask

pytestmark = pytest.mark.skipif("COREWIRE_LITMUS" not in os.environ, reason="COREWIRE_LITMUS is not set")
FOLDER = Path(os.environ.get("COREWIRE_LITMUS", ".")).resolve()


@pytest.mark.parametrize("arch, models", [
    ("riscv", {"riscv": "rvwmo", "sc": "sc"}),
    ("aarch64", {"aarch64": "armv8"}),
    ("x86_64", {"x86tso-mixed": "tso", "sc": "sc"}),
    ("x86", {"x86tso": "tso", "sc": "sc"}),
])
def test_the_states_are_those_of_herd7(arch, models):
    with tarfile.open(FOLDER / arch / "tests.tar.xz") as archive:
        archive.extractall(".")
    for model, rules in models.items():
        expected = answers(lzma.decompress((FOLDER / arch / f"{model}.log.xz").read_bytes()).decode())
        found = ask(rules, ".")
        assert expected and [name for name in expected if found[name] != expected[name]] == []
    ask(next(iter(models.values())), ".", "--timed", 10)  # a forbidden state fails the command
