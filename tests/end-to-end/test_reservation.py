"""Reservation tables: their analysis, and units that obey them."""
import json
import random
from fractions import Fraction

import pytest
from harness import EXAMPLES, call, corewire, needs, run, write

TEXTBOOK = EXAMPLES / "tables/four-stages.ini"


def rows_text(rows):
    return "".join(f"S{i} = {row}\n" for i, row in enumerate(rows))


def analyse(rows):
    path = write("table.ini", "[reservation_table]\n" + rows_text(rows))
    return json.loads(corewire("schedule", path, "--json").stdout)


def collides(rows, starts):
    busy = [(stage, start + column) for start in starts
            for stage, row in enumerate(rows) for column, mark in enumerate(row) if mark == "x"]
    return len(busy) != len(set(busy))


def starts_of(cycle, count):
    starts = [0]
    for i in range(count):
        starts.append(starts[-1] + cycle[i % len(cycle)])
    return starts


def brute_force(rows):
    """Karp's minimum mean cycle, over every set of recent starts that fits the table itself."""
    width = len(rows[0])
    edges, todo = {}, [(0,)]
    while todo:
        ages = todo.pop()
        if ages not in edges:
            edges[ages] = [(wait, (0, *(age + wait for age in ages if age + wait < width)))
                           for wait in range(1, width + 1)
                           if not collides(rows, [wait, *(-age for age in ages)])]
            todo += [after for _, after in edges[ages]]
    cost = [{(0,): 0}]
    for _ in edges:
        cost.append({})
        for state, so_far in cost[-2].items():
            for wait, after in edges[state]:
                cost[-1][after] = min(cost[-1].get(after, so_far + wait), so_far + wait)
    n = len(edges)
    return min(max(Fraction(total - cost[k][state], n - k) for k in range(n) if state in cost[k])
               for state, total in cost[n].items())


def random_table(seed):
    chance = random.Random(seed)
    width = chance.randint(3, 9)
    marks = [chance.sample(range(width), chance.randint(1, 3)) for _ in range(chance.randint(2, 4))]
    return ["".join("x" if column in row else "." for column in range(width)) for row in marks]


def simulated_starts(core, rows, schedule, count):
    """The cycles in which independent operations start on a unit with that table."""
    path = write("core.ini", f"[core]\ninclude = {core}\n[table]\ntype = reservation_table\n"
                             f"unit = mul\nschedule = {schedule}\n{rows_text(rows)}")
    listing = write("muls.ops", f"repeat {count}\nint_mul r1 <- r2\nend\n")
    shown = run(path, listing, "--view", "diagram", "--set", f"diagram.instructions={count}",
                "--set", "diagram.cycles=9999")["views"]["diagram"]
    starts = [row["cycle"] + row["stages"].index("EX") for row in shown]
    return [start - starts[0] for start in starts]


def test_the_textbook_table():
    found = json.loads(corewire("schedule", TEXTBOOK, "--json").stdout)
    assert (found["forbidden"], found["collision_vector"]) == ([2, 3, 6], "011001")
    assert list(found["states"]) == ["011001", "111011", "111001"]
    assert (found["mal"], found["schedule"], found["greedy_cycles"]) == (3, [1, 4, 4], [[1, 4, 4]])
    assert (found["lower_bound"], found["upper_bound"]) == (2, 4)
    assert analyse(found["delayed_table"].values())["mal"] == 2
    assert "Minimal average latency: 3, by the schedule (1, 4, 4)" in corewire("schedule", TEXTBOOK).stdout


def test_the_sum_of_eight_numbers_has_the_table_that_its_simulation_shows():
    found = json.loads(corewire("schedule", EXAMPLES / "tables/fp-adder-sum.ini", "--json").stdout)
    assert (found["forbidden"], found["mal"]) == (list(range(1, 16)), 16)
    text = (EXAMPLES / "tables/fp-adder-sum.ini").read_text()
    for items in run(EXAMPLES / "pipelines/fp-adder-sum.ini")["views"]["space_time"].values():
        assert "= " + "".join("x" if item else "." for item in items) + "\n" in text


@needs("dot")
def test_graphviz_draws_the_state_diagram():
    drawn = call("dot", "-Tplain", input=corewire("schedule", TEXTBOOK, "--graph").stdout).stdout
    assert (drawn.count("\nnode "), drawn.count("\nedge ")) == (3, 9)


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_against_brute_force_and_simulation(seed):
    rows = random_table(seed)
    found = analyse(rows)
    best = found["schedule"]
    assert Fraction(sum(best), len(best)) == brute_force(rows)
    assert found["mal"] == pytest.approx(sum(best) / len(best))
    starts = simulated_starts("cores/scoreboard.ini", rows, "best", 61)
    assert starts == starts_of(best, 60) and not collides(rows, starts)

    greedy = [0]
    while len(greedy) < 61:
        greedy.append(next(t for t in range(greedy[-1] + 1, 9999) if not collides(rows, [*greedy[-9:], t])))
    assert simulated_starts("cores/scoreboard.ini", rows, "greedy", 61) == greedy
    if found["delayed_table"]:
        assert not collides(list(found["delayed_table"].values()), starts_of([found["lower_bound"]], 60))
    else:
        assert found["mal"] == found["lower_bound"]


@pytest.mark.parametrize("pipeline", ["in-order", "out-of-order"])
@pytest.mark.parametrize("schedule, latency", [("greedy", 3.5), ("best", 3)])
def test_both_pipelines_obey_a_table(pipeline, schedule, latency):
    rows = ["x.x...", "x...x.", "x....x"]  # greedy falls into (1, 6); (3) is best
    core = write("core.ini", f"[core]\ninclude = parts/{pipeline}.ini, parts/kinds.ini\n[table]\n"
                             f"type = reservation_table\nunit = mul\nschedule = {schedule}\n{rows_text(rows)}")
    listing = write("mul.ops", "int_mul r1 <- r2\n")
    short, long = (run(core, listing, "--iterations", n)["cycles"] for n in (60, 120))
    assert long - short == 60 * latency


def test_the_sparsest_table_of_24_columns():
    assert analyse(["x" + "." * 22 + "x"])["mal"] == 2


def test_too_many_states_are_refused():
    path = write("wide.ini", "[reservation_table]\n" + rows_text(["x" + "." * 62 + "x", "x" + "." * 39 + "x" + "." * 23]))
    assert "wide.ini:1: the table has more than the limit of" in corewire("schedule", path, status=1).stderr


@pytest.mark.parametrize("text, message", [
    ("[reservation_table]\nS1 = x..x\nS2 = .x.\n", "t.ini:3: row S2 has 3 columns"),
    ("[reservation_table]\nS1 = x.?x\n", "t.ini:2: cannot read 'x.?x'"),
    ("[reservation_table]\nS1 = x  x\n", "t.ini:2: row S1 has gaps"),
    ("[reservation_table]\nS1 = ....\n", "t.ini:1: [reservation_table] has no marks"),
    ("[reservation_table]\nS1 = " + "x" * 65 + "\n", "t.ini:2: row S1 has more than the limit of 64"),
    ("\n[reservations]\nS1 = x\n", "t.ini:2: there is no [reservation_table]"),
])
def test_mistakes(text, message):
    assert message in corewire("schedule", write("t.ini", text), status=1).stderr
