"""Core files as users write them. tests/unit/design.c has the loader's rules in detail."""
import random
import re

import pytest
from harness import TOP, build_plugin, corewire, run, write

LOOP = "repeat 50\nload r1 <- [r2] addr=0x1000 stride=64\nint_mul r3 <- r3, r1\nbranch r3 pattern=TTN\nend\n"

PLUGIN = """#include <corewire/predictor.h>
static bool predict(void *self, const cw_branch_event *branch, void *note) { return %d; }
static const cw_predictor_hooks hooks = {.predict = predict};
CW_PREDICTOR_TYPE(%s, cw_predictor, &hooks, .help = "");
static const cw_type *const types[] = {&cw_type_%s, NULL};
const cw_plugin corewire_plugin = {%s, types};
"""


@pytest.mark.parametrize("text, message", [
    ("[rob]\nsise = 8", "c.ini:4: unknown key 'sise' in [rob]; did you mean 'size'?"),
    ("[dispach]\nwidth = 2", "c.ini:3: unknown section 'dispach'; did you mean 'dispatch'?"),
    ("[dispach]", "c.ini:3: unknown section 'dispach'; did you mean 'dispatch'?"),
    ("[opp ADD*]\nlatency = 2", "c.ini:3: unknown section 'opp ADD*'; did you mean 'op ADD*'?"),
    ("[buffer]\nsize = 2", "c.ini:3: unknown section 'buffer'; did you mean 'reorder_buffer'?"),
    ("[iq]\nsize = 2", "c.ini:3: unknown section 'iq'; `corewire graph` shows"),
    ("[int_mul]\nlatency = 2", "c.ini:3: unknown section 'int_mul'; did you mean 'kind int_mul'?"),
    ("[op load]\nlatency = 2", "c.ini:3: 'load' is a kind, which no [op] matches; write [kind load]"),
    ("[kind mul]\nlatency = 2", "c.ini:3: unknown kind 'mul'; did you mean 'int_mul'?"),
    ("[rob]\nentries = 8", "c.ini:4: unknown key 'entries' in [rob]; the choices are size, retire_width."),
    ("[predictor]\ntype = gshar", "c.ini:4: unknown type 'gshar'; did you mean 'gshare'?"),
    ("[wires]\nissue.wakup = scheduler.wakeup", "c.ini:4: unknown output port of [issue] 'wakup'; did you mean 'wakeup'?"),
    ("[fetch]\nwidth =\u00a02", "c.ini:4: this line has a no-break space"),
    ("[fetch]\nwidth = 0", "c.ini:4: width = 0 is out of range; give a whole number from 1 to 256"),
    ("[rob]\nsize = 8\nsize = 9", "c.ini:5: 'size' is given twice in [rob], first on line 4"),
    ("[wires]\nrob.credits = decode.in", "c.ini:4: a wire of the wrong type"),
    ("[wires]\nfetch.out = none", "c.ini:4: missing wire: the input decode.in"),
    ("[wires]\nuop_queue.out = uop_queue.in", "c.ini:4: zero-latency loop of immediate inputs"),
    ("[l1d]\nprefetcher = strid", "c.ini:4: unknown prefetcher 'strid'; did you mean 'stride'?"),
    ("[predictor]\nplugin = gone.so", "c.ini:4: cannot open the plug-in './gone.so'"),
])
def test_a_mistake_has_its_place_and_cause(text, message):
    write("c.ini", f"[core]\ninclude = medium\n{text}\n")
    assert corewire("check", "c.ini", status=1).stderr.startswith(message)


@pytest.mark.parametrize("core, setting, advice", [
    ("quad", "lsu.rules=sc", "did you mean 'cpu0.lsu', or '*.lsu'"),
    ("quad", "lsuu.rules=sc", "did you mean 'cpu0.lsu', or '*.lsu'"),
    ("quad", "predictor.type=gshare", "did you mean 'cpu0.predictor', or '*.predictor'"),
    ("quad", "kind int_mul.latency=9", "write '*.kind int_mul'"),
    ("quad", "units.alu=1", "write '*.units'"),
    ("quad", "core.watchdog=9", "write '*.core'"),
    ("medium", "units.alus=1", "nothing uses the new unit 'alus'; did you mean 'alu'?"),
])
def test_a_setting_that_would_do_nothing_is_refused(core, setting, advice):
    assert advice in corewire("check", core, "--set", setting, status=2).stderr
    section, key = setting.split(".", 1)
    write("c.ini", f"[core]\ninclude = {core}\n[{section}]\n{key}\n")
    assert advice in corewire("check", "c.ini", status=1).stderr


def test_the_advice_for_such_settings_works():
    write("l.ops", LOOP)
    assert run("quad", "l.ops", "--set", "*.kind int_mul.latency=99")["cycles"] > 50 * 99
    corewire("check", "quad", "--set", "*.predictor.type=gshare", "--set", "*.core.watchdog=9")
    corewire("check", "medium", "--set", "units.alus=1", "--set", "kind int_mul.uses=alus*2")


def test_a_part_may_hold_keys_that_only_other_cores_use():
    write("family.ini", "[units]\nalu2 = 1\n[kind int_mul]\nlatency = 9\n")
    for core in "medium", "quad":
        corewire("check", write("c.ini", f"[core]\ninclude = {core}, family.ini\n"))


def test_a_unit_stays_when_an_option_overrides_its_use():
    write("c.ini", "[core]\ninclude = medium\n[units]\nalu2 = 1\n[kind int_mul]\nuses = alu2\n")
    corewire("check", "c.ini", "--set", "kind int_mul.uses=alu")


def test_an_include_cycle_is_traced():
    write("a.ini", "[core]\ninclude = sub/b.ini\n")
    write("sub/b.ini", "\n[core]\ninclude = ../a.ini\n")
    assert "sub/b.ini:3: include cycle: a.ini -> sub/b.ini -> sub/../a.ini" in corewire("check", "a.ini", status=1).stderr


def test_a_file_included_twice_does_not_undo_an_override():
    write("narrow.ini", "[core]\ninclude = medium\n[dispatch]\nwidth = 1\n")
    write("other.ini", "[core]\ninclude = medium\n")
    write("both.ini", "[core]\ninclude = narrow.ini, other.ini\n")
    write("l.ops", LOOP)
    assert run("both.ini", "l.ops") == run("narrow.ini", "l.ops") != run("medium", "l.ops")


def test_a_mistake_in_an_option_exits_2():
    done = corewire("check", "medium", "--set", "rob.sise=3", status=2)
    assert done.stderr.startswith("--set rob.sise=3: unknown key 'sise'")


def test_the_order_of_sections_and_wires_changes_nothing():
    write("l.ops", LOOP)
    expected = run("big", "l.ops")
    for seed in range(3):
        shuffler = random.Random(seed)
        for part in (TOP / "configs/parts").glob("*.ini"):
            sections = [text.strip().splitlines() for text in re.split(r"^(?=\[)", part.read_text(), flags=re.M)]
            shuffler.shuffle(sections)
            for lines in sections:
                if lines[:1] == ["[wires]"]:
                    lines[1:] = shuffler.sample(lines[1:], len(lines) - 1)
            write(f"parts/{part.name}", "\n".join(line for lines in sections for line in lines))
        assert run(write("core.ini", (TOP / "configs/cores/big.ini").read_text()), "l.ops") == expected


def test_a_plugin_lies_beside_its_file_and_hides_a_built_in_type(installed):
    write("l.ops", "repeat 10\nbranch not_taken\nend\n")
    write("sub/c.ini", "[core]\ninclude = predictor-only\n[predictor]\nplugin = ../p.so\n")
    for name in ("mine", "bimodal"):
        build_plugin(write("p.c", PLUGIN % (1, name, name, "CW_ABI_VERSION")), installed)
        assert run("sub/c.ini", "l.ops")["stats"]["predictor.mispredictions"] == 10


def test_the_example_reorder_buffer_serves_a_core_that_replays_loads(installed):
    plugin = build_plugin(TOP / "examples/plugins/periodic_rob.c", installed)
    write("l.ops", "repeat 200\nint_div r1 <- r1\nstore [r1] <- r2 addr=64\nload r3 <- [r4] addr=64\nend\n")
    result = run("big", "l.ops", f"--set=rob.plugin={plugin}", "--set=lsu.speculation=always", "--set=lsu.rules=sc")
    assert result["instructions"] == 600 and result["stats"]["dispatch.flushes"] > 0


def test_a_plugins_own_functions_are_not_replaced_by_namesakes_in_corewire(installed):
    source = (PLUGIN % (1, "mine", "mine", "CW_ABI_VERSION")).replace("return 1;", "return table_read() && cache_fill();")
    build_plugin(write("p.c", "int table_read(void) { return 1; }\nint cache_fill(void) { return 1; }\n" + source), installed)
    result = run("predictor-only", write("l.ops", "repeat 10\nbranch not_taken\nend\n"), "--set=predictor.plugin=p.so")
    assert result["stats"]["predictor.mispredictions"] == 10


def test_a_plugin_of_another_abi_is_refused(installed):
    build_plugin(write("p.c", PLUGIN % (1, "mine", "mine", "999")), installed)
    write("c.ini", "[core]\ninclude = predictor-only\n[predictor]\nplugin = p.so\n")
    assert "c.ini:4: './p.so' was built for ABI version 999" in corewire("check", "c.ini", status=1).stderr
