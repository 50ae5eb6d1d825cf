"""The readers of ChampSim's and the Championship's traces."""
import bz2
import gzip
import json
import lzma
import os
import random
import struct
from pathlib import Path

import pytest
from harness import BUILD, call, corewire, run

SP, FLAGS, IP = 6, 25, 26


def champsim(pc, writes=(), reads=(), taken=False, store=0, load=0):
    return struct.pack("<QBB2s4s6Q", pc, IP in writes, taken, bytes(writes), bytes(reads), store, 0, load, 0, 0, 0)


def champsim_loop(passes):
    """Nine instructions a pass, with every kind of branch."""
    return b"".join(
        champsim(0x1000, [1], [2], load=0x8000 + 64 * i) + champsim(0x1004, [], [1, 2], store=0x9000) +
        champsim(0x1008, [IP, SP], [IP, SP], True) + champsim(0x2000, [IP, SP], [SP], True) +
        champsim(0x100c, [IP, SP], [IP, SP, 3], True) + champsim(0x3000, [IP, SP], [SP], True) +
        champsim(0x1010, [IP], [3], True) + champsim(0x4000, [IP], [IP, FLAGS]) + champsim(0x4004, [IP], [], True)
        for i in range(passes))


def cbp(pc, kind, middle=b"", reads=(), writes=()):
    values = sum(16 if 32 <= reg < 64 else 8 for reg in writes)
    return struct.pack("<QB", pc, kind) + middle + bytes([len(reads), *reads, len(writes), *writes]) + bytes(values)


def cbp_loop(passes, steps_base=True):
    return b"".join(
        cbp(0x1000, 1, struct.pack("<QBB", 0x8000 + 64 * i, 16, steps_base), [2], [33, 2]) + cbp(0x1004, 6, b"", [33], [34]) +
        cbp(0x1008, 2, struct.pack("<QBBB", 0x9000, 8, 0, 0), [3, 34]) + cbp(0x100c, 3, b"\0", [64]) +
        cbp(0x1010, 4, struct.pack("<BQ", 1, 0x1000)) for i in range(passes))


def saved(content, name="input"):
    Path(name).write_bytes(content)
    return name


def test_champsim_branches_and_accesses():
    result = run("big", saved(champsim_loop(300)), "--set", "l1d.prefetcher=none")
    stats = result["stats"]
    assert result["instructions"] == 2700
    assert (stats["fetch.branches"], stats["fetch.conditional"]) == (2100, 300)
    assert stats["return_stack.predictions"] == 600 and stats["l1d.load_misses"] >= 300
    assert stats["fetch.mispredictions"] < 10


def test_cbp_branches_and_accesses():
    result = run("big", saved(cbp_loop(300)), "--set", "l1d.prefetcher=none")
    stats = result["stats"]
    assert result["instructions"] == 1500
    assert (stats["fetch.branches"], stats["fetch.conditional"]) == (600, 300) and stats["l1d.load_misses"] >= 300
    chase = run("big", saved(cbp_loop(300, steps_base=False)), "--set", "l1d.prefetcher=none")
    assert result["cycles"] < chase["cycles"], "a stepped base does not wait for the data"


@pytest.mark.parametrize("loop", [champsim_loop, cbp_loop])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lambda data: lzma.compress(data, preset=0)])
def test_every_compression_from_a_file_or_a_pipe(loop, pack):
    whole = loop(2500)
    expected = run("predictor-only", saved(whole))
    assert run("predictor-only", saved(pack(whole[:1001]) + pack(whole[1001:]))) == expected
    piped = call("sh", "-c", f"cat input | '{BUILD}/corewire' run predictor-only - --json")
    assert json.loads(piped.stdout) == expected


@pytest.mark.parametrize("count", [4095, 4096, 4097, 5 * 4096])
def test_records_around_the_end_of_a_chunk(count):
    """A chunk has 4,096 of these. Each jumps to the next, whose address may lie in the next chunk."""
    name = saved(b"".join(champsim(0x1000 + 16 * (i % 7), [IP], [], True) for i in range(count)))
    result = run("big", name)
    assert (result["instructions"], result["stats"]["fetch.misfetches"]) == (count, 7)


def test_records_of_any_length_cross_chunks():
    result = run("predictor-only", saved(cbp_loop(12_000)))
    assert (result["instructions"], result["stats"]["fetch.conditional"]) == (60_000, 12_000)


def test_skip_warmup_and_max():
    name = saved(champsim_loop(300))
    assert run("big", name, "--skip", 2000)["instructions"] == 700
    result = run("predictor-only", name, "--skip", 90, "--warmup", 900, "--max", 450)
    assert (result["instructions"], result["stats"]["fetch.conditional"]) == (450, 50)
    assert "no symbols" in corewire("run", "big", name, "--function", "main", status=2).stderr


def with_wrong_checksum(packed):
    return packed[:-8] + bytes([packed[-8] ^ 1]) + packed[-7:]


NOISE = random.Random(3).randbytes(6400)
BAD = {
    "cut record": (champsim_loop(20)[:-5], "x", "truncated within instruction 180"),
    "cut cbp": (cbp_loop(20)[:-1], "x", "truncated within instruction 100"),
    "cut first": (champsim_loop(1)[:30], "x.champsimtrace", "truncated"),
    "cut gz": (gzip.compress(champsim_loop(900))[:-4], "x", "gzip data is truncated"),
    "cut xz": (lzma.compress(champsim_loop(900), preset=0)[:-20], "x", "xz data is truncated"),
    "cut bz2": (bz2.compress(champsim_loop(90))[:-20], "x", "bzip2 data is truncated"),
    "checksum": (with_wrong_checksum(gzip.compress(champsim_loop(900))), "x", "gzip data is damaged"),
    "empty": (b"", "x.champsimtrace.xz", "empty"),
    "empty xz": (b"", "x.xz", "empty"),
    "empty gz": (gzip.compress(b""), "x", "empty"),
    "text": (gzip.compress(b"some words\n" * 99), "x", "not a trace"),
    "noise": (NOISE, "x", "not a trace"),
    "zeros": (bytes(6400), "x.champsimtrace", "not a ChampSim trace"),
    "turns to noise": (champsim_loop(20) + NOISE, "x", "is no ChampSim record"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_named_as_such(case):
    content, name, message = BAD[case]
    done = corewire("run", "predictor-only", saved(content, name), status=1)
    assert done.stderr.startswith(f"{name}: ") and message in done.stderr and not done.stdout


@pytest.mark.skipif("COREWIRE_CBP_SAMPLES" not in os.environ, reason="set COREWIRE_CBP_SAMPLES to the kit's sample_traces")
@pytest.mark.parametrize("name, instructions, conditional", [("fp", 997741, 111265), ("int", 997301, 128874)])
def test_the_championships_samples_count_as_it_publishes(name, instructions, conditional):
    result = run("predictor-only", Path(os.environ["COREWIRE_CBP_SAMPLES"]) / name / f"sample_{name}_trace.gz")
    assert (result["instructions"], result["stats"]["fetch.conditional"]) == (instructions, conditional)
