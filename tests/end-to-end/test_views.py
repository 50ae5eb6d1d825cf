"""The views, by way of `corewire run`."""
import re
import shutil

import pytest
from harness import EXAMPLES, build_plugin, call, corewire, needs_llvm, run, write

DOT = EXAMPLES / "kernels/dot.s"
EVERY_VIEW = ("summary,bottleneck,instruction_info,dispatch_stats,scheduler_stats,retire_stats,"
              "register_stats,resource_pressure,timeline,why")
SMALL_CORE = """[core]
include = parts/{}.ini
[units]
alu = 1
div = 1
port = 2
[kind int_alu]
latency = 1
uses = alu
[kind int_div]
latency = 10
uses = div*10
[kind load]
latency = 3
uses = port
[kind store]
latency = 5
uses = port
"""


def view(core, name, *arguments):
    return run(core, *arguments, "--view", name)["views"][name]


def small_core(pipeline):
    return write("core.ini", SMALL_CORE.format(pipeline))


def waits_of(result):
    """For each instruction, {(cause, culprit): cycles}."""
    return [{(wait["Cause"], wait.get("Culprit", {}).get("Instruction")): wait["Cycles"]
             for wait in row["Waits"]} for row in result["Instructions"]]


@needs_llvm
def test_jaguar_statistics():
    views = run("jaguar", DOT, "--iterations", 300, "--view", EVERY_VIEW)["views"]
    assert views["summary"]["TotalCycles"] == 610
    assert views["dispatch_stats"] == {"RAT": 0, "RCU": 0, "SCHEDQ": 272, "LQ": 0, "SQ": 0, "GROUP": 0,
                                       "USH": 0, "CyclesDispatching": [24, 272, 314]}
    assert views["scheduler_stats"]["CyclesIssuing"] == [7, 306, 297]
    assert views["retire_stats"]["CyclesRetiring"] == [109, 102, 399]
    queue = views["scheduler_stats"]["Queues"][1]
    assert (queue["Name"], int(queue["Average"]), queue["Maximum"]) == ("JFPU01", 17, 18)
    assert (int(views["retire_stats"]["Average"]), views["retire_stats"]["Maximum"]) == (32, 35)
    registers = views["register_stats"]
    assert (registers["Mappings"], registers["Maximum"]) == (900, 35)
    assert [(file["Mappings"], file["Maximum"]) for file in registers["Files"]] == [(900, 35), (0, 0)]


@needs_llvm
def test_jaguar_timeline():
    text = corewire("run", "jaguar", DOT, "--iterations", 3, "--view", "timeline").stdout
    assert re.findall(r"(?m)^\[\d,\d\] {5}(.{16})", text) == [
        "DeeER.    .    .", "D==eeeER  .    .", ".D====eeeER    .",
        ".DeeE-----R    .", ". D=eeeE---R   .", ". D====eeeER   .",
        ".  DeeE-----R  .", ".  D====eeeER  .", ".   D======eeeER"]
    assert [line.split()[2:5] for line in re.findall(r"(?m)^\d\. .*", text)] == [
        ["1.0", "1.0", "3.3"], ["3.3", "0.7", "1.0"], ["5.7", "0.0", "0.0"]]


# The bottleneck figures of llvm-mca's manual are for a vhaddps of 4 cycles, and its others for 3.
@needs_llvm
@pytest.mark.parametrize("latency, total, units, probability", [(4, "48.07", "47.77", "74"),
                                                                (3, "48.27", "47.97", "66")])
def test_jaguar_bottlenecks(latency, total, units, probability):
    text = corewire("run", "jaguar", DOT, "--iterations", 500, "--view", "bottleneck",
                    "--set", f"op VHADDPSrr.latency={latency}").stdout
    for line in (f"pressure increase [ {total}% ]", f"- JFPA  [ {units}% ]", f"- JFPU0  [ {units}% ]",
                 "Register Dependencies [ 0.30% ]", f"JFPA [ probability: {probability}% ]"):
        assert line in text


def test_bottlenecks_in_order():
    # Each add waits 9 cycles for its divide, and the next divide follows at once.
    listing = write("a.ops", "int_div r1 <- r1\nint_alu r2 <- r1\n")
    found = view(small_core("in-order"), "bottleneck", listing, "--iterations", 20)
    assert (found["RegisterDependencyCycles"], found["ResourcePressureCycles"]) == (20 * 9, 0)
    assert [(edge["FromID"] % 2, edge["ToID"] % 2) for edge in found["DependencyEdge"]] == [(0, 1)]

    listing = write("b.ops", "int_div r1 <- r2\nint_div r3 <- r2\n")
    found = view("core.ini", "bottleneck", listing, "--iterations", 20)
    assert found["ResourcePressure"] == [{"div": 39 * 9}]
    assert {edge["Type"] for edge in found["DependencyEdge"]} == {3}


@pytest.mark.parametrize("pipeline, register, unit", [("in-order", 9, 8), ("out-of-order", 11, 10)])
def test_why_names_the_register_and_the_unit(pipeline, register, unit):
    listing = write("a.ops", "int_div r1 <- r2\nint_alu r3 <- r1\n")
    assert waits_of(view(small_core(pipeline), "why", listing)) == [{}, {("register r1", 0): register}]
    listing = write("b.ops", "int_div r1 <- r2\nint_alu r3 <- r2\nint_div r4 <- r2\n")
    waits = waits_of(view("core.ini", "why", listing, "--set", "issue.ordered_write_back=no"
                          if pipeline == "in-order" else "dispatch.width=4"))
    assert waits == [{}, {}, {("unit div", None): unit}]


def test_why_names_the_queue_and_the_memory_operation():
    listing = write("a.ops", "store [] <- r1\nload r2 <- [r3]\n")
    waits = waits_of(view(small_core("out-of-order"), "why", listing, "--set", "lsu.noalias=no"))
    assert waits == [{}, {("memory order", 0): 6}]
    assert waits_of(view("core.ini", "why", listing, "--set", "rob.size=1")) == [{}, {("full rob", None): 7}]


def test_equal_lines_of_a_listing_keep_their_own_rows():
    listing = write("a.ops", "int_div r1 <- r1\nint_div r1 <- r1\n")
    assert waits_of(view(small_core("in-order"), "why", listing)) == [{}, {("register r1", 0): 9}]


@pytest.mark.parametrize("pipeline", ["in-order", "out-of-order"])
def test_views_change_nothing_and_leave_out_the_warm_up(pipeline):
    listing = write("a.ops", "load r1 <- [r1]\nint_alu r2 <- r1\nstore [] <- r2\nint_div r3 <- r2\n")
    arguments = (small_core(pipeline), listing, "--iterations", 300, "--warmup", 400)
    plain, watched = run(*arguments), run(*arguments, "--view", EVERY_VIEW)
    assert (watched["cycles"], watched["stats"]) == (plain["cycles"], plain["stats"])
    views = watched["views"]
    assert views["summary"]["Instructions"] == views["summary"]["TotaluOps"] == plain["instructions"] == 800
    retiring = views["retire_stats"]["CyclesRetiring"]
    assert sum(retiring) == plain["cycles"]
    retired = sum(count * cycles for count, cycles in enumerate(retiring))
    assert sum(row["Executions"] for row in views["why"]["Instructions"]) == retired
    assert 790 < retired <= 800  # the warm-up ends with a whole cycle
    divider = views["resource_pressure"]["ResourcePressureInfo"][-3]
    assert divider["ResourceIndex"] == 1 and divider["ResourceUsage"] == pytest.approx(10, rel=0.1)


@needs_llvm
def test_views_from_a_plug_in_take_their_places(installed):
    build_plugin(EXAMPLES / "plugins/views.c", installed)
    shutil.copy(EXAMPLES / "plugins/views.ini", ".")
    text = call("corewire", "run", "views.ini", DOT, "--iterations", 3, "--view",
                "summary,instruction_info,timeline", env=installed).stdout
    marks = ["0 of 9 instructions access memory", "Iterations:", "Instruction Info:", "Reads Writes",
             "Timeline view:", "Longest wait between issues: 2"]
    places = [text.index(mark) for mark in marks]
    assert places == sorted(places)


FLUSHER = """#include <corewire/events.h>
typedef struct flusher { cw_component base; cw_out flush; uint64_t seed; } flusher;
static void on_completed(void *state, cw_msg msg) {
    flusher *self = state;
    if (cw_random(&self->seed) % 7 == 0) {
        cw_send(&self->flush, cw_msg_of(cw_msg_instr(msg, 0), 1));
    }
}
static const cw_port ports[] = {CW_IN(completed, cw_instr_msg, on_completed, .flags = CW_TAP),
                                CW_OUT(flusher, flush, cw_flush_msg)};
CW_TYPE(flusher, flusher, .kind = "test", CW_PORTS(ports));
CW_PLUGIN(&cw_type_flusher);
"""


def test_views_forget_what_is_flushed(installed):
    plugin = build_plugin(write("flusher.c", FLUSHER), installed)
    listing = write("a.ops", "load r1 <- [r1]\nint_alu r2 <- r1\nstore [] <- r2\nint_div r3 <- r2\n")
    result = run(small_core("out-of-order"), listing, "--iterations", 200, "--view", EVERY_VIEW,
                 "--set", f"flusher.plugin={plugin}", "--set", "rob.size=16", "--set", "lsu.noalias=no")
    views = result["views"]
    assert result["stats"]["dispatch.flushes"] > 50
    assert [row["Executions"] for row in views["why"]["Instructions"]] == [200] * 4
    assert views["retire_stats"]["Maximum"] == 16
    assert views["register_stats"]["Maximum"] == 12 and views["register_stats"]["Mappings"] > 600
    assert 0 < views["bottleneck"]["PressureIncreaseCycles"] <= result["cycles"]


def test_each_line_of_a_long_listing_has_its_own_row():
    write("long.ops", "int_mul r1 <- r1 pc=0x40\n" * 10_010)
    rows = run("jaguar", "long.ops", "--view=why", "--skip=10005")["views"]["why"]["Instructions"]
    assert [row["Instruction"] for row in rows if row["Executions"]] == list(range(10_005, 10_010))


def test_why_blames_a_group_that_was_reserved():
    core = write("c.ini", "[core]\ninclude = parts/out-of-order.ini\n[units]\np0 = 1\np1 = 1\nboth = p0, p1\n"
                          "[kind int_div]\nlatency = 1\nuses = p0, p1, both*9\n[kind int_alu]\nlatency = 1\nuses = both\n")
    rows = run(core, write("a.ops", "int_div r1 <- r2\nint_alu r3 <- r4\n"), "--view=why")["views"]["why"]["Instructions"]
    assert [wait["Cause"] for wait in rows[1]["Waits"]] == ["unit p0, p1"]


@pytest.mark.parametrize("iterations", [6_553, 6_554, 20_000])
def test_pressure_outgrows_its_narrow_counts(iterations):
    listing = write("a.ops", "int_div r1 <- r2\nint_alu r3 <- r4\n")
    cells = view(small_core("out-of-order"), "resource_pressure", listing, "--iterations", iterations)
    assert [cell["ResourceUsage"] for cell in cells["ResourcePressureInfo"]] == [10, 1, 1, 10]


def test_a_finished_timeline_leaves_the_other_views_listening():
    arguments = (small_core("out-of-order"), write("a.ops", "load r1 <- [r2]\nint_alu r2 <- r1\n"),
                 "--iterations", 5000, "--warmup", 3000)
    others = EVERY_VIEW.replace("timeline,", "")
    views = run(*arguments, "--view", EVERY_VIEW, "--set", "timeline.max_cycles=0")["views"]
    assert len(views.pop("timeline")["TimelineInfo"]) == 100
    assert views == run(*arguments, "--view", others)["views"]


def test_printed_rows_are_the_arrays_that_the_view_would_make():
    arguments = ("run", "big", EXAMPLES / "array-sum.ops", "--iterations", 20, "--view", "pipeline,why", "--json")
    printed = corewire(*arguments).stdout
    assert '"instructions": [[0, 0, ' in printed
    assert printed == corewire(*arguments, "--set", "pipeline.rows=arrays").stdout
