import os
import signal
import subprocess

import pytest
from harness import BUILD

# A script's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The tests run make as a user would, not as a part of `make check`.
for variable in "MAKEFLAGS", "MFLAGS", "MAKELEVEL":
    os.environ.pop(variable, None)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """An installed copy, as the environment of a user who has it on PATH and PKG_CONFIG_PATH."""
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["make", "-s", "-C", BUILD, "install", f"prefix={prefix}"], check=True,
                   stdout=subprocess.DEVNULL)
    pc = prefix / "lib/pkgconfig/corewire.pc"
    pc.write_text(f"prefix={prefix}\n" + pc.read_text().split("\n", 1)[1])
    return {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": str(pc.parent)}
