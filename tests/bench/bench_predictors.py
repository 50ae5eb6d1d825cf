"""The predictors at equal storage on real programs, and a plug-in's speed beside a built-in's."""
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import COREWIRE, TOP, measure, table
from workloads import programs

INSTRUCTIONS = 30_000_000


def at_size(kilobytes: int) -> dict[str, list[str]]:
    counters = kilobytes * 4096
    bits = counters.bit_length() - 1
    return {"bimodal": [f"entries={counters}"],
            "gshare": [f"entries={counters}", f"history={bits}"],
            "tournament": [f"history={bits - 2}", f"local_history={bits - 3}", f"local_entries={counters // 32}"],
            "perceptron": [f"size={kilobytes}K"],
            "tage_sc_l": [f"size={kilobytes}K"]}


def mpki(trace: Path, predictor: str, keys: list[str]) -> float:
    sets = [f"--set=predictor.{key}" for key in [f"type={predictor}", *keys]]
    result = json.loads(measure(COREWIRE, "run", "predictor-only", trace, "--json", *sets).output)
    return float(1000 * result["stats"]["predictor.mispredictions"] / result["instructions"])


def accuracy(traces: dict[str, Path], kilobytes: int) -> None:
    predictors = at_size(kilobytes)
    rows = {name: [mpki(trace, *predictor) for predictor in predictors.items()] for name, trace in traces.items()}
    rows["mean"] = [statistics.mean(column) for column in zip(*rows.values())]
    table([f"MPKI at {kilobytes} KB", *predictors], ([name, *row] for name, row in rows.items()))


def as_plugin(name: str, trace: Path, folder: Path) -> list[object]:
    """The built-in's own source is the plug-in's."""
    source, plugin = folder / f"{name}.c", folder / f"{name}.so"
    text = (TOP / f"components/predictors/{name}.c").read_text().replace(f"_TYPE({name},", "_TYPE(plugged,")
    source.write_text(text + "CW_PLUGIN(&cw_type_plugged);\n")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", f"-I{TOP}/framework/include",
                    f"-I{TOP}/components/common/include", source, "-o", plugin], check=True)
    run = [COREWIRE, "run", "predictor-only", trace, "--json"]
    turns = [(measure(*run, f"--set=predictor.type={name}"), measure(*run, f"--set=predictor.plugin={plugin}"))
             for _ in range(9)]
    if turns[0][0].output != turns[0][1].output:
        raise RuntimeError(f"{name} gives another result as a plug-in")
    built_in, plugged = (min(cost.cpu for cost in costs) for costs in zip(*turns))
    return [name, INSTRUCTIONS / built_in / 1e6, INSTRUCTIONS / plugged / 1e6, f"{plugged / built_in - 1:+.1%}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        traces = {}
        for program, command in programs(folder).items():
            traces[program] = folder / f"{program}.cwt"
            measure(COREWIRE, "record", "-o", traces[program], "--max", INSTRUCTIONS, "--", *command)
        for kilobytes in (8, 64):
            accuracy(traces, kilobytes)
        table(["On gzip", "Built in, M instructions/s", "Plug-in", "Extra time"],
              (as_plugin(predictor, traces["gzip"], folder) for predictor in ("bimodal", "gshare", "tage_sc_l")))
