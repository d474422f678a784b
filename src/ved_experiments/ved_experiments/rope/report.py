"""The table and the plots of `ved reproduce rope`."""

import json
from pathlib import Path
from typing import Any, Self

import numpy as np
from matplotlib.figure import Figure

from ved_core.config import Config
from ved_experiments.reports import percentages, write_files
from ved_experiments.rope.results import RopeTally

# The paper's sweep compares whole methods, and leaves its ablations out.
_SWEPT = ("search", "contrastive", "template", "inverse-dynamics", "mpc", "cloning", "action-map")


class Cell(Config):
    """One planner's result in one setting. `action_counts[n]` successes took n actions."""

    planner: str
    reach: float
    clearance: float
    episodes: int
    successes: int
    interval: tuple[float, float]
    successes_within_10: int
    mean_actions: float | None
    std_actions: float | None
    action_counts: tuple[int, ...]

    @classmethod
    def of(cls, reach: float, clearance: float, tally: RopeTally) -> Self:
        figures = tally.as_json() | {"reach": reach, "clearance": clearance}
        return cls(**{name: figures[name] for name in cls.model_fields})

    @property
    def rate(self) -> float:
        return self.successes / self.episodes


def as_json(cells: list[Cell]) -> dict[str, Any]:
    results = [cell.model_dump() for cell in cells]
    return {"version": 1, "table": "rope", "simulated": True, "results": results}


def as_table(cells: list[Cell]) -> str:
    """Return Markdown for the first setting, which is the rig's own."""
    lines = ["| Planner | Success | 95% interval | Within 10 actions | Actions |", "|---" * 5 + "|"]
    for cell in _at_own_setting(cells):
        actions = f"{cell.mean_actions:.2f} ± {cell.std_actions:.2f}" if cell.successes else "-"
        lines.append(
            f"| `{cell.planner}` | {cell.successes} of {cell.episodes} ({cell.rate:.1%}) "
            f"| {cell.interval[0]:.1%} to {cell.interval[1]:.1%} "
            f"| {cell.successes_within_10} | {actions} |"
        )
    return "\n".join(lines)


def write_report(folder: Path, cells: list[Cell]) -> None:
    files: dict[str, str | Figure] = {
        "results.json": json.dumps(as_json(cells)),
        "table.md": as_table(cells),
        "planners.png": _plot_planners(_at_own_setting(cells)),
        "sweep.png": _plot_sweep(cells),
    }
    write_files(folder, files)


def _at_own_setting(cells: list[Cell]) -> list[Cell]:
    return [c for c in cells if (c.reach, c.clearance) == (cells[0].reach, cells[0].clearance)]


def _plot_planners(cells: list[Cell]) -> Figure:
    figure, columns = Figure(figsize=(9, 5.5), layout="constrained"), np.arange(len(cells))
    success, actions = figure.subplots(2, sharex=True)
    rates, errors = percentages(cells)
    success.bar(columns, rates, yerr=errors, color="lightsteelblue", capsize=3)
    success.set(ylim=(0, 103), ylabel="success (%), 95% interval")
    for column, cell in enumerate(cells):
        success.text(column, 4, f"{cell.successes}\nof {cell.episodes}", ha="center", size=8)
    lengths = [np.repeat(np.arange(len(c.action_counts)), c.action_counts or 0) for c in cells]
    actions.boxplot(lengths, positions=columns, showmeans=True, sym=".", widths=0.6)
    actions.set(ylabel="actions of a success", ylim=0)
    actions.locator_params("y", integer=True)
    actions.set_xticks(columns, [cell.planner for cell in cells], rotation=30, ha="right")
    figure.suptitle("Simulated in the link-and-joint model")
    return figure


def _plot_sweep(cells: list[Cell]) -> Figure:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, swept, held in zip(
        panels, ("reach", "clearance"), ("clearance", "reach"), strict=True
    ):
        row = [cell for cell in cells if getattr(cell, held) == getattr(cells[0], held)]
        values = sorted({getattr(cell, swept) for cell in row})
        for name in _SWEPT:
            line = sorted((c for c in row if c.planner == name), key=lambda c: getattr(c, swept))
            axes.errorbar(values, *percentages(line), marker=".", capsize=3, label=name)
        axes.set(xlabel=f"{swept} (m)", xticks=values)
        axes.grid(alpha=0.3)
    panels[0].set(ylabel="success (%), with its 95% interval")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.suptitle("Simulated in the link-and-joint model, and trained anew for each setting")
    return figure
