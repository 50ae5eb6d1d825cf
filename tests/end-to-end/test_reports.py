import json
from pathlib import Path

import pytest
from browsing import MISSING, open_browser
from harness import EXAMPLES, call, corewire, needs, needs_llvm, run, write
from sweeping import AWKWARD, CORE, LOOP, rows_of, write_files

TIMELINE = "const timeline = document.querySelector('#timeline canvas').timeline;"
LOADS = "repeat 300\nstore [r2] <- r3 addr=0x1000 size=8\nload r1 <- [r4] addr=0x1000 size=8\nint_div r2 <- r1\nend\n"


@pytest.fixture(autouse=True)
def files(in_own_folder):
    write_files()


@pytest.fixture(scope="module")
def chromium():
    if MISSING:
        pytest.skip(f"not installed: {', '.join(MISSING)}")
    driver = open_browser()
    yield driver
    driver.quit()


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, command, *arguments):
        done = corewire(command, "--html", "page.html", *arguments)
        self.driver.get(Path("page.html").resolve().as_uri())
        return done

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(it => it.textContent)", selector)

    def chart(self, card):
        return self.driver.execute_script(
            "const {labels, datasets} = Chart.getChart(arguments[0]).data;"
            "return [labels, datasets.map(it => it.data)]", self.find(f"#{card} canvas"))

    def timeline(self, expression):
        return self.driver.execute_script(f"{TIMELINE} return {expression}")

    def choose(self, menu, text):
        options = self.find(f"select[name='{menu}']").find_elements("css selector", "option")
        next(option for option in options if option.text == text).click()


@pytest.fixture
def page(chromium):
    yield Page(chromium)
    assert chromium.get_log("browser") == []
    assert chromium.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_page_shows_the_run_and_changes_nothing_else(page):
    result = json.loads(page.open("run", "core.ini", "loop.ops", "--json").stdout)
    assert result == run("core.ini", "loop.ops")
    assert page.texts(".figures b")[:2] == ["400", str(result["cycles"])]
    assert f"{result['stats']['rob.average']:.1f} of 16" in page.texts(".stalling .load")
    assert page.chart("cpi-stack")[1][0][-1][1] == pytest.approx(1 / result["ipc"], abs=0.002)
    assert page.chart("ipc")[1][0][-1]["x"] == 400
    assert page.chart("units") == [["ALU ×2", "MUL"], [pytest.approx(
        [100 * 150 / result["cycles"], 100 * 100 / result["cycles"]])]]
    assert page.texts("#instructions td")[:3] == ["line 2", "int_mul r1 <- r0", "100"]
    page.find(".stalling").click()
    assert "rob.credits → dispatch.rob_credits" in page.texts("#details td")


def test_the_timeline_pans_zooms_and_says_why(page):
    from selenium.webdriver import ActionChains
    page.open("run", "core.ini", "loop.ops")
    canvas = page.find("#timeline canvas")
    second_row = page.timeline("timeline.y(1.5)") - canvas.size["height"] / 2
    ActionChains(page.driver, duration=0).move_to_element_with_offset(canvas, 0, second_row).click().perform()
    assert "#1 int_alu r2 <- r1" in page.find("#why").text
    assert "Waited 13 cycles: register r1, because of #0 int_mul r1 <- r0" in page.find("#why").text
    picture = page.timeline("timeline.canvas.toDataURL()")
    ActionChains(page.driver, duration=0).drag_and_drop_by_offset(canvas, -100, -160).perform()
    assert page.timeline("timeline.top") == 10 and page.timeline("timeline.left") > 0
    canvas.send_keys("-")
    assert page.timeline("timeline.rowHeight") == 8
    assert page.timeline("timeline.draw(), timeline.canvas.toDataURL()") != picture
    page.find("#timeline input").send_keys("16\n")
    assert "#16" in page.find("#why").text and "full rob" in page.find("#why").text


def test_a_long_timeline_holds_its_window(page):
    page.open("run", "core.ini", "loop.ops", "--iterations=300", "--warmup=8", "--window=500:100K")
    assert page.timeline("[timeline.rows.length, timeline.rows[0][0]]") == [100000, 508]
    page.find("#timeline canvas").send_keys("\ue010")  # End
    assert "#100507" in page.find("#why").text


@pytest.mark.parametrize("arguments", [
    ["little", "loop.ops"], ["scoreboard", EXAMPLES / "array-sum.ops"], ["predictor-only", "loop.ops"],
    [EXAMPLES / "multicore/lock.ini"], [EXAMPLES / "pipelines/fp-adder.ini"],
    ["big", "loop.ops", "--view=sensitivity"]], ids=lambda arguments: Path(arguments[0]).stem)
def test_every_style_of_core_has_a_page(page, arguments):
    page.open("run", *arguments)
    assert len(page.texts("#wiring .part")) > 1


def test_a_comparison_page(page):
    result = json.loads(page.open("compare", "core.ini", "core.ini", "loop.ops", "--set-b=rob.size=4",
                                  "--json").stdout)
    assert page.texts("#differences td") == ["rob.size", "16", "4"]
    assert sum(page.chart("changes")[1][0]) == pytest.approx(result["b"]["cycles"] - result["a"]["cycles"])
    page.choose("Showing", "B: core.ini rob.size=4")
    assert any(text.endswith("of 4") for text in page.texts("#wiring .load"))


def test_a_sweep_page(page):
    rows = rows_of(page.open("sweep", "core.ini", "loop.ops", "chain.ops", "--vary=rob.size=32,4,16",
                             "--vary=dispatch.width=1,4").stdout)

    def cycles(name):
        by_point = {(row["rob.size"], row["dispatch.width"]): int(row["cycles"])
                    for row in rows if row["input"] == name}
        return [[by_point[size, width] for size in ("4", "16", "32")] for width in "14"]
    page.choose("Result", "cycles")
    assert page.chart("lines") == [["4", "16", "32"], cycles("loop.ops")]
    page.choose("input", "chain.ops")
    assert page.texts("#heat-map td") == [f"{value:,}" for line in cycles("chain.ops") for value in line]


def test_names_of_files_and_sections_stay_text(page):
    sections = [*AWKWARD[:2], 'a"b;c', "<!--<script>"]
    write("core.ini", CORE + "".join(f"[{name}]\ntype = scheduler\nunits = MUL\n" for name in sections))
    names = [write(name + ".ops", LOOP) for name in AWKWARD]
    page.open("run", "core.ini", names[0])
    assert page.texts("h1") == [f"{names[0]} on core.ini"]
    assert {f"{name} (scheduler)" for name in sections} <= set(page.texts(".part title"))
    assert len(page.texts("script")) == 3
    page.open("sweep", "core.ini", *names, "--vary=rob.size=4,8")
    assert set(names) <= set(page.texts("#heat-map th"))


@needs_llvm
@needs("qemu-x86_64")
def test_a_symbol_stays_text(page):
    write("odd.c", "void odd(void) { for (volatile int i = 0; i < 20000; i++) {} }\n"
                   "int main(void) { odd(); }\n")
    call("cc", "odd.c", "-o", "odd")
    call("objcopy", "--redefine-sym", f"odd={AWKWARD[0]}", "odd")
    page.open("run", "medium", "--function=main", "--window=0:500", "--", "./odd")
    assert page.texts("#functions td")[0] == AWKWARD[0]


def read_kanata(path):
    """Each instruction's commands with their cycles, from a log that must be well formed."""
    header, start, *lines = (line.split("\t") for line in Path(path).read_text().splitlines())
    assert header == ["Kanata", "0004"] and start[0] == "C="
    cycle, instructions = int(start[1]), []
    for command, first, *rest in lines:
        if command == "C":
            assert int(first) > 0
            cycle += int(first)
        elif command == "I":
            assert int(first) == len(instructions)
            instructions.append({"seq": int(rest[0]), "W": [], "L": []})
        else:
            it = instructions[int(first)]
            assert "R" not in it and len(rest) == 2
            if command == "S":
                it[rest[1]] = cycle
            elif command == "R":
                it["R"], it["flushed"] = cycle, rest[1] == "1"
            else:
                it[command].append(instructions[int(rest[0])]["seq"] if command == "W" else rest[1])
    assert all("R" in it for it in instructions)
    return instructions


def test_a_kanata_log_agrees_with_the_timeline_view():
    result = run("core.ini", "loop.ops", "--view=timeline", "--kanata=k.log", "--window=4:20")
    log = read_kanata("k.log")
    assert [it["seq"] for it in log] == list(range(4, 24))
    assert [(it["Ds"], it["Rd"], it["X"], it["Cm"], it["R"]) for it in log] == [
        tuple(row[f"Cycle{step}"] for step in ("Dispatched", "Ready", "Issued", "Executed", "Retired"))
        for row in result["views"]["timeline"]["TimelineInfo"][4:24]]
    assert log[1]["W"] == [4] and log[1]["L"][0] == "line 3: int_alu r2 <- r1"


def test_a_kanata_log_shows_flushes():
    result = run("big", write("loads.ops", LOADS), "--kanata=k.log")
    log = read_kanata("k.log")
    assert any(it["flushed"] for it in log)
    assert [it["seq"] for it in log if not it["flushed"]] == list(range(result["instructions"]))


def test_a_kanata_log_has_every_core():
    corewire("run", "quad", "loop.ops", "--kanata=cores.log", "--window=0:10")
    assert sorted(it["seq"] for it in read_kanata("cores.log") if not it["flushed"]) == sorted([*range(10)] * 4)


def test_a_core_without_a_pipeline_has_no_kanata_log():
    assert "has no pipeline" in corewire("run", "predictor-only", "loop.ops", "--kanata=k.log", status=2).stderr
    assert not Path("k.log").exists()


@needs_llvm
def test_lines_that_share_a_description_keep_their_numbers():
    corewire("run", "jaguar", write("long.s", "# LLVM-MCA-BEGIN\nnop\n# LLVM-MCA-END\n# LLVM-MCA-BEGIN\n" + "nop\n" * 900),
             "--iterations=1", "--kanata=k.log")
    assert [it["L"][0] for it in read_kanata("k.log")] == [f"line {line}: nop" for line in (2, *range(5, 905))]


@pytest.mark.parametrize("options, status, message", [
    ("--kanata=k.log --window=9999:5", 1, "no instruction of the run lies in the window"),
    ("--kanata=k.log --window=5", 2, "FIRST:COUNT"),
    ("--window=0:5", 2, "needs --html or --kanata"),
    ("--html=core.ini", 2, "both read and written"),
    ("--html=missing/k.log", 1, "cannot write"),
])
def test_mistakes(options, status, message):
    assert message in corewire("run", "core.ini", "loop.ops", *options.split(), status=status).stderr
    assert not list(Path().glob("k.log*"))
