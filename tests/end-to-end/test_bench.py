"""The table of `make bench BENCH=scale` leaves nothing out."""
from pathlib import Path

from harness import TOP


def test_every_command_source_view_and_core_has_a_row(monkeypatch):
    monkeypatch.syspath_prepend(TOP / "tests/bench")
    from bench_scale import Inputs, all_jobs, uncovered
    jobs = all_jobs(Inputs(Path()))
    assert uncovered(jobs) == []
    assert uncovered([job for job in jobs if "cbp" not in job.name and "graph" not in job.name]) == [
        "trace_reader cbp_trace", "command graph"]
