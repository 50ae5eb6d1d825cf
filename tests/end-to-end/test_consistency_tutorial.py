"""Runs docs/consistency.md as a reader would."""
import os
import re
import shutil

import pytest
from harness import BUILD, EXAMPLES, TOP, call, write


def test_the_tutorial_prints_what_it_shows():
    page = (TOP / "docs/consistency.md").read_text()
    shutil.copytree(EXAMPLES / "litmus", ".", dirs_exist_ok=True)
    write("weak.ini", re.search(r"```ini\n(.*?)```", page, re.S)[1])
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", page, re.M)
    cycles = []
    for command, shown in steps:
        printed = call("sh", "-c", command, env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}).stdout
        if command.startswith("corewire run"):
            cycles.append(int(printed.split()[-1]))
            assert cycles[-1] == pytest.approx(int(shown.split()[-1]), rel=0.05)
        elif "--timed" in command:  # the counts move with any change to the machine's timing
            counts = r"^\d+ +|(?<=tive: )\d+|(?<=Sometimes )\d+ \d+"
            assert re.sub(counts, "", printed, flags=re.M).strip() == re.sub(counts, "", shown, flags=re.M).strip()
        else:
            assert printed.strip() == shown.strip()
    assert len(steps) == 7 and cycles[1] < 0.7 * cycles[0]
