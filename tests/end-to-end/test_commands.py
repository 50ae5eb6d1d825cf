import json
import os
import pty
import signal
import subprocess
import xml.etree.ElementTree as xml

import pytest
from harness import BUILD, call, corewire, needs, needs_llvm, run, write
from sweeping import AWKWARD, CORE, build_probe, start, write_files


@pytest.fixture(autouse=True)
def files(in_own_folder):
    write_files()


def test_every_command_has_help():
    listing = corewire("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    names = [line.split()[0] for line in listing.splitlines()]
    assert {"run", "check", "list", "describe", "graph", "import"} <= set(names)
    for name in names:
        assert corewire(name, "--help").stdout.startswith(f"Usage: corewire {name} ")
    assert corewire("help", "run").stdout == corewire("run", "-h").stdout
    assert corewire("--version").stdout.startswith("corewire 0.")


@pytest.mark.parametrize("arguments, message", [
    ("", "Usage:"),
    ("rnu", "did you mean 'run'"),
    ("run", "an argument is missing"),
    ("run core.ini", "no input"),
    ("run core.ini loop.ops more", "unexpected argument 'more'"),
    ("run core.ini loop.ops -- true", "drop one"),
    ("run core.ini loop.ops --iteratons=3", "did you mean '--iterations'"),
    ("run core.ini loop.ops -iterations=3", "did you mean '--iterations'"),
    ("run core.ini loop.ops --iterations", "needs a value"),
    ("run core.ini loop.ops --iterations -3", "whole number"),
    ("run core.ini loop.ops --iterations 0", "at least 1"),
    ("run core.ini loop.ops --max 99999999999999G", "whole number"),
    ("run core.ini loop.ops --warmup 5 --max 18446744073709551615", "--max must be at most 1000000000000000000"),
    ("run core.ini loop.ops --json=yes", "takes no value"),
    ("run core.ini loop.ops --set rob.sise=3", "did you mean 'size'"),
    ("run core.ini loop.ops --view sumary", "did you mean 'summary'"),
    ("describe reorder_bufer", "did you mean 'reorder_buffer'"),
    ("run core.ini loop.ops -o x", "see `corewire run --help`"),
    ("run core.ini sort file", "or corewire run CORE [options] -- PROGRAM"),
    ("run core.ini loop.ops --html a --kanata a", "both go to 'a'"),
    ("sweep core.ini loop.ops --html a -o a", "both go to 'a'"),
    ("sweep core.ini loop.ops --function f", "--function needs a program"),
    ("compare core.ini core.ini loop.ops --qemu-cpu max", "need a program"),
    ("estimate five-stage loop.ops --function f", "--function needs a program"),
    ("import jaguar", "configs/cores/jaguar.ini"),
    ("list veiw", "did you mean 'view'"),
])
def test_a_mistake_in_the_arguments_exits_2(arguments, message):
    done = corewire(*arguments.split(), status=2)
    assert message in done.stderr and not done.stdout


def test_an_input_in_the_place_of_the_core_is_named_as_such():
    assert "name the core first" in corewire("run", "loop.ops", "core.ini", status=1).stderr


def test_json_and_the_counters_view_agree():
    result = run("core.ini", "loop.ops", "--iterations", "1K")
    assert result["instructions"] == result["stats"]["rob.taken"] == 400000
    assert result["ipc"] == pytest.approx(400000 / result["cycles"])
    assert 8 < result["stats"]["rob.average"] <= result["stats"]["rob.peak"] == 16
    text = corewire("run", "core.ini", "loop.ops", "--iterations=1K", "--view=counters").stdout
    printed = dict(line.split()[:2] for line in text.splitlines()[2:])
    for key, value in result["stats"].items():
        assert isinstance(value, list) or float(printed[key]) == pytest.approx(value, abs=0.001)


def test_check():
    assert "ok" in corewire("check", "core.ini").stdout
    design = json.loads(corewire("check", "core.ini", "--json", "--set", "rob.size=7").stdout)
    assert next(it for it in design["components"] if it["name"] == "rob")["parameters"]["size"] == "7"
    write("bad.ini", CORE + "[s]\ntype = scheduler\nunits = MULL\n")
    assert corewire("check", "bad.ini", status=1).stderr.startswith("bad.ini:18: ")


def test_list_and_describe_cover_every_type_and_a_plug_in():
    build_probe()
    kinds = json.loads(corewire("list", "--json", "--plugin", "probe.so").stdout)
    assert "jaguar" in [it["name"] for it in kinds.pop("core")]
    del kinds["ordering table"]
    names = [it["name"] for entries in kinds.values() for it in entries]
    lines = corewire("describe", "--json", "--plugin", "probe.so").stdout.splitlines()
    types = [json.loads(line) for line in lines]
    assert [it["name"] for it in types] == names and "probe" in names
    assert [it["name"] for it in types
            if not all(row["help"] for row in [it, *it["parameters"], *it["ports"], *it["counters"]])] == []
    assert "retire_width" in corewire("describe", "reorder_buffer").stdout
    assert corewire("describe", "rob").stdout == corewire("describe", "reorder_buffer").stdout
    assert "| `retire_width` | 0 |" in corewire("describe", "--markdown").stdout
    assert corewire("list", "views").stdout.startswith("view:\n")


@needs("dot")
def test_names_stay_text_in_a_graph():
    names = [*AWKWARD[:2], 'a"b;c', r"back\N&lt;"]
    write("odd.ini", CORE + "".join(f"[{name}]\ntype = scheduler\nunits = MUL\n" for name in names))
    graph = corewire("graph", "odd.ini", "--set", "wires.rob.credits=dispatch.rob_credits +3").stdout
    texts = [node.text for node in xml.fromstring(call("dot", "-Tsvg", input=graph).stdout).iter()]
    assert {*names, "credits > rob_credits +3"} <= set(texts)


@needs_llvm
def test_an_imported_core_runs_like_its_source():
    write("loop.s", "imulq %rax, %rbx\naddq %rbx, %rcx\n")
    corewire("import", "llvm:znver3", "-o", "zen.ini")
    assert run("zen.ini", "loop.s") == run("llvm:znver3", "loop.s")


@needs_llvm
@needs("qemu-x86_64")
def test_a_failing_program_still_has_results():
    done = corewire("run", "medium", "--json", "--", "/bin/false", status=1)
    assert json.loads(done.stdout)["instructions"] > 1000 and "status 1" in done.stderr


def test_a_full_disk_is_an_error_and_a_closed_pipe_is_silent():
    command = [BUILD / "corewire", "run", "core.ini", "loop.ops"]
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr
    reader, writer = os.pipe()
    os.close(reader)
    for restore_signals in (True, False):  # Python itself ignores SIGPIPE
        done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, restore_signals=restore_signals)
        assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")
    os.close(writer)


@pytest.mark.parametrize("options, mark", [([], "PARTIAL RESULTS"), (["--json"], '"partial": true')])
def test_a_terminal_shows_progress_and_ctrl_c_gives_partial_results(options, mark):
    terminal, end = pty.openpty()
    process = start("run", "core.ini", "loop.ops", "--iterations=10M", *options, stderr=end)
    os.close(end)
    shown = os.read(terminal, 1000)
    process.send_signal(signal.SIGINT)
    assert mark in process.communicate(timeout=60)[0]
    assert b"M instructions" in shown and process.returncode == -signal.SIGINT
    os.close(terminal)
