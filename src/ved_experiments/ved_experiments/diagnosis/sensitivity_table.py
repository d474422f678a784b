"""`ved reproduce sensitivity`: does masking in training make a policy ignore the robot's body?"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ved_core.errors import DataError
from ved_experiments.diagnosis.frames import simulated_samples
from ved_experiments.diagnosis.sensitivity import CER, MORPHOLOGY, Bootstrap, compare, measure
from ved_experiments.reports import write_files
from ved_experiments.tables import paper
from ved_experiments.tables.engine import Engine, Record
from ved_experiments.tables.steps import Cell
from ved_experiments.tables.success import Budget, Row, Table
from ved_policy.diagnostics.subject import load_subject

_TASKS = ("collect_block", "pour_balls")
_UNMASKED = paper.CER
# The first differs from the unmasked model by the mask alone.
_MASKED = (paper.UNDECORRELATED, paper.BOTH)
TABLE = Table(
    "sensitivity",
    "Sensitivity to the robot's body, with and without masking in training",
    [Row(task, variant) for task in _TASKS for variant in (_UNMASKED, *_MASKED)],
)
PAPER: dict[str, Any] = {
    "reduction": 0.32,
    "difference": -0.00129,
    "interval": (-0.00178, -0.00082),
}


class SensitivityCell(Cell):
    """Its result has every frame's distances, so that cells can be compared in pairs."""

    episodes: int
    seed: int

    def measure(self, work: Path, jobs: int | None) -> dict[str, Any]:
        task, rig = self.model.demonstrations.task, self.model.demonstrations.rig
        subject = load_subject(str(self.model.path(work)), rig, self.seed)
        measured = measure([subject], simulated_samples(task, rig, self.episodes, self.seed, jobs))
        return {
            "episodes": [f"{task}, {episode}" for episode in measured.episodes],
            "morphology": measured.policies[0].between(MORPHOLOGY).tolist(),
            "cer": measured.policies[0].between(CER).tolist(),
        }


def reproduce(rows: list[Row], budget: Budget, engine: Engine) -> tuple[dict[str, Any], str]:
    """Fill in `rows`, and return the whole table as JSON and as Markdown."""
    engine.fill([_cell(row, budget) for row in rows])
    records = engine.records([_cell(row, budget) for row in TABLE.rows])
    results = [
        _result(tasks, variant.name, records, budget.seed)
        for tasks in (*((task,) for task in _TASKS), _TASKS)
        for variant in (_UNMASKED, *_MASKED)
    ]
    figures = {"version": 1, "table": TABLE.name, "simulated": True, "paper": PAPER}
    figures["results"], text = results, _markdown(results)
    files = {f"{TABLE.name}.json": json.dumps(figures, indent=1), f"{TABLE.name}.md": text}
    write_files(engine.out, files)
    return figures, text


def _cell(row: Row, budget: Budget) -> SensitivityCell:
    name, model = _name(row.task, row.variant.name), row.cell(budget).model
    return SensitivityCell(name=name, model=model, episodes=budget.episodes, seed=budget.seed)


def _name(task: str, variant: str) -> str:
    return f"{task}.{variant}.{TABLE.name}"


def _result(
    tasks: tuple[str, ...], variant: str, records: dict[str, Record], seed: int
) -> dict[str, Any]:
    def joined(name: str) -> dict[str, Any] | None:
        if not all(_name(task, name) in records for task in tasks):
            return None
        parts = [records[_name(task, name)].result for task in tasks]
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

    result: dict[str, Any] = {"tasks": tasks, "variant": variant}
    own, unmasked = joined(variant), joined(_UNMASKED.name)
    if own is None:
        return result
    bootstrap = Bootstrap(own["episodes"], seed)
    estimates = {key: bootstrap.mean(own[key]) for key in ("morphology", "cer")}
    if unmasked and variant != _UNMASKED.name:
        if not np.array_equal(own["episodes"], unmasked["episodes"]):
            raise DataError(f"{variant} and {_UNMASKED.name} were measured on different frames.")
        estimates |= compare(own["morphology"], unmasked["morphology"], bootstrap)
    commits = [records[_name(task, variant)].commit for task in tasks]
    result |= {"frames": len(own["episodes"]), "commits": list(dict.fromkeys(commits))}
    return result | {key: asdict(estimate) for key, estimate in estimates.items()}


def _markdown(results: list[dict[str, Any]]) -> str:
    low, high = PAPER["interval"]
    return "\n".join(
        [
            f"# {TABLE.title}",
            "",
            f"`ved reproduce {TABLE.name}`, simulated, with `lite` models that learned from hands.",
            "The figures are cosine distances of the readout, with 95% bootstrap intervals. They",
            "cover the choice of frames, and not the training's seed. The difference and the",
            f"reduction are paired, against `{_UNMASKED.name}`. On a real robot, the paper found a",
            f"reduction of {PAPER['reduction']:.0%}: a difference of {PAPER['difference']} "
            f"({low} to {high}).",
            "",
            "| Task | Trained | Frames | Morphology | CER | Difference | Reduction | Commit |",
            "|---" * 8 + "|",
            *(f"| {' | '.join(_columns(result))} |" for result in results),
            "",
            "| Trained | Meaning |",
            "|---|---|",
            f"| `{_UNMASKED.name}` | The hand stays in the cloud, and the CER is added |",
            *(f"| `{variant.name}` | {variant.meaning} |" for variant in _MASKED),
        ]
    )


def _columns(result: dict[str, Any]) -> list[str]:
    def shown(key: str, style: str = ".3g") -> str:
        if key not in result:
            return ""
        mean, (low, high) = result[key]["mean"], result[key]["interval"]
        return f"{mean:{style}} ({low:{style}} to {high:{style}})"

    return [
        result["tasks"][0] if len(result["tasks"]) == 1 else "both",
        f"`{result['variant']}`",
        str(result.get("frames", "not run")),
        *map(shown, ("morphology", "cer", "difference")),
        shown("reduction", ".0%"),
        ", ".join(result.get("commits", [])),
    ]
