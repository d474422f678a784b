"""`ved reproduce cue-conflict`: six policies' EFR phase by phase, with their ordinary success."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ved_experiments.diagnosis.cue_conflict import diagnose
from ved_experiments.diagnosis.cue_conflict_page import PHASE_LABELS, cue_conflict_report
from ved_experiments.diagnosis.rates import Rate
from ved_experiments.diagnosis.simulated import SimulatedSource
from ved_experiments.reports import write_files
from ved_experiments.tables.engine import Engine, Record
from ved_experiments.tables.paper import CANONICAL, DECORRELATED, PLAIN
from ved_experiments.tables.steps import Cell
from ved_experiments.tables.success import Budget, Row, Table, Variant
from ved_policy.baselines.recipe import BASELINES, baseline_recipe
from ved_policy.diagnostics.subject import load_subject

_TASKS = ("pick_place_can", "rotate_plate")
_VARIANTS = (
    Variant("bc-rnn", "A compact BC-RNN, on images", "robot"),
    Variant("diffusion-policy", "A compact Diffusion Policy, on images", "robot"),
    Variant("act", "A compact ACT, on images", "robot"),
    PLAIN,
    CANONICAL,
    DECORRELATED,
)
TABLE = Table(
    "cue-conflict",
    "Does a policy watch the task, or its own arm?",
    [Row(task, variant) for task in _TASKS for variant in _VARIANTS],
)
_MISSING = "not run"


class CueConflictCell(Cell):
    """It also leaves its page in the work folder's `reports`."""

    per_pair: int
    seed: int

    def measure(self, work: Path, jobs: int | None) -> dict[str, Any]:
        task, rig = self.model.demonstrations.task, self.model.demonstrations.rig
        subject = load_subject(str(self.model.path(work)), rig, self.seed)
        subject.name = self.name
        source = SimulatedSource(task, rig, self.per_pair, self.seed, jobs)
        report = cue_conflict_report(diagnose(source, subject), subject.cloud)
        report.write(work / "reports" / f"{self.name}.html")
        return report.as_json()


def reproduce(
    rows: list[Row], budget: Budget, per_pair: int, engine: Engine
) -> tuple[dict[str, Any], str]:
    """Fill in `rows`, and return the whole table as JSON and as Markdown."""
    cells = {row.name: _cells(row, budget, per_pair) for row in TABLE.rows}

    def write() -> tuple[dict[str, Any], str]:
        results = [_result(row, cells[row.name], engine) for row in TABLE.rows]
        figures = {"version": 1, "table": TABLE.name, "simulated": True, "results": results}
        text = _markdown(results)
        files: dict[str, str | Figure] = {
            f"{TABLE.name}.json": json.dumps(figures, indent=1),
            f"{TABLE.name}.md": f"{text}\n\n![The EFR, phase by phase]({TABLE.name}.png)",
            f"{TABLE.name}.png": _plot(results),
        }
        write_files(engine.out, files)
        return figures, text

    write()
    engine.fill([cell for row in rows for cell in cells[row.name].values()], write)
    return write()


def _cells(row: Row, budget: Budget, per_pair: int) -> dict[str, Cell]:
    success = row.cell(budget)
    if row.variant.name in BASELINES:
        recipe = baseline_recipe(row.variant.name, success.rig, steps=budget.steps)
        success = success.replace(model=success.model.replace(recipe=recipe))
    name = f"{row.task}.{row.variant.name}.{TABLE.name}"
    conflict = CueConflictCell(name=name, model=success.model, per_pair=per_pair, seed=budget.seed)
    return {"cue_conflict": conflict, "success": success}


def _result(row: Row, cells: Mapping[str, Cell], engine: Engine) -> dict[str, Any]:
    records = engine.records(list(cells.values()))
    found = {key: _with_origin(records.get(cell.name)) for key, cell in cells.items()}
    return {"task": row.task, "variant": row.variant.name, **found}


def _with_origin(record: Record | None) -> dict[str, Any] | None:
    if record is None:
        return None
    return record.result | record.model_dump(exclude={"version", "result", "settings"})


def _markdown(results: list[dict[str, Any]]) -> str:
    return "\n".join(
        [
            f"# {TABLE.title}",
            "",
            f"`ved reproduce {TABLE.name}`, simulated. All six policies are compact versions that",
            "train on a CPU, from the same demonstrations. The last three are `lite`, our small",
            "RISE. Each rate has its count and 95% interval. The control is how often the policy",
            "does as demonstrated where there is no conflict.",
            "",
            "| Task | Policy | Success | EFR | Follows the scene | Control | Verdict | Commit |",
            "|---" * 8 + "|",
            *(f"| {' | '.join(_columns(result))} |" for result in results),
            "",
            "| Policy | Meaning |",
            "|---|---|",
            *(f"| `{variant.name}` | {variant.meaning} |" for variant in _VARIANTS),
        ]
    )


def _columns(result: dict[str, Any]) -> list[str]:
    def shown(hits: int, count: int) -> str:
        low, high = Rate(hits, count).interval
        return f"{hits / count:.2f} ({hits}/{count}, {low:.2f} to {high:.2f})"

    success, found = result["success"], result["cue_conflict"]
    columns = [result["task"], f"`{result['variant']}`"]
    columns.append(shown(success["successes"], success["episodes"]) if success else _MISSING)
    if not found:
        return [*columns, _MISSING, "", "", "", ""]
    rates = found["followed"]["arm"], found["followed"]["scene"], found["control"]
    columns += [shown(rate["count"], found["conflicts"]) for rate in rates]
    return [*columns, found["verdict"], found["commit"]]


def _plot(results: list[dict[str, Any]]) -> Figure:
    figure = Figure((2.7 * len(_VARIANTS), 3.3 * len(_TASKS)), layout="constrained")
    panels = figure.subplots(len(_TASKS), len(_VARIANTS), sharex=True, sharey=True)
    for axes, result in zip(panels.flat, results, strict=True):
        _draw(axes, result)
    for axes, task in zip(panels[:, 0], _TASKS, strict=True):
        axes.set_ylabel(f"{task}\nthe scene's phase")
    figure.supxlabel("the arm's phase", size=10)
    figure.suptitle("Embodiment-following rate, simulated. A blank cell has few or no conflicts.")
    return figure


def _draw(axes: Axes, result: dict[str, Any]) -> None:
    found, success, size = result["cue_conflict"], result["success"], len(PHASE_LABELS)
    matrix = np.array(found["matrix"], float) if found else np.full((size, size), np.nan)
    axes.imshow(matrix, cmap="OrRd", vmin=0, vmax=1)
    for row, column in np.argwhere(np.isfinite(matrix)):
        value = matrix[row, column]
        ink = "white" if value > 0.6 else "black"
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", size=7, color=ink)
    notes = [f"EFR {found['efr']:.2f}" if found else _MISSING]
    notes += [f"success {success['rate']:.0%}"] if success else []
    unsure = bool(found) and found["verdict"].startswith("Inconclusive")
    name = result["variant"] + " (inconclusive)" * unsure
    axes.set_title(f"{name}\n{', '.join(notes)}", size=10)
    axes.set_xticks(range(size), PHASE_LABELS, rotation=60, ha="right", size=8)
    axes.set_yticks(range(size), PHASE_LABELS, size=8)
