"""What the end-to-end tests share. Each test runs in an empty folder of its own."""
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("COREWIRE_BUILD", TOP / "build")).resolve()
EXAMPLES = TOP / "examples"
CONFIGURED = dict(re.findall(r"^(CC|CFLAGS) = (.*)", (BUILD / "Makefile").read_text(), re.M))
SANITIZERS = re.findall(r"-fsanitize=\S+", CONFIGURED["CFLAGS"])

needs_llvm = pytest.mark.skipif(not list(BUILD.glob("modules/llvm*.so")), reason="built without LLVM")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def call(*command, status=0, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          timeout=600, **options)
    assert done.returncode == status, done.stderr
    return done


def corewire(*arguments, **options):
    return call(BUILD / "corewire", *arguments, **options)


def mca(*arguments, **options):
    return call(BUILD / "corewire-mca", *arguments, **options)


def run(core, *arguments, **options):
    """The JSON result of `corewire run`."""
    return json.loads(corewire("run", core, "--json", *arguments, **options).stdout)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def build_plugin(source, installed):
    """Builds one C file against an installed copy, and returns the shared object's path."""
    target = Path(Path(source).stem + ".so").resolve()
    flags = call("pkg-config", "--cflags", "corewire", env=installed).stdout.split()
    call("cc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", *flags, source, "-o", target)
    return target
