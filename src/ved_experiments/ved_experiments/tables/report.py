"""A table of successes as JSON, Markdown and a plot. Cells that are not yet made say so."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ved_experiments.reports import percentages, write_files
from ved_experiments.results import wilson_interval
from ved_experiments.tables.engine import Record
from ved_experiments.tables.success import Row, Table
from ved_sim.simulation import Start

_MISSING = "not run"


@dataclass(frozen=True)
class Score:
    successes: int
    episodes: int

    @property
    def rate(self) -> float:
        return self.successes / self.episodes

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.successes, self.episodes)


@dataclass(frozen=True)
class Line:
    """A cell, or a mean of cells, which has no row. `score` is None until all is measured."""

    group: str
    variant: str
    score: Score | None
    paper: dict[str, int]
    row: Row | None = None
    record: Record | None = None


class Report:
    def __init__(self, table: Table, records: Mapping[str, Record]) -> None:
        self._table = table
        self._cells = [_cell_line(row, records.get(row.name)) for row in table.rows]
        self._means = [self._mean_line(variant, paper) for variant, paper in table.means.items()]
        self.missing = [row.name for row in table.rows if row.name not in records]

    def write(self, folder: Path) -> None:
        name, text = self._table.name, json.dumps(self.as_json(), indent=1)
        page = f"{self.as_markdown()}\n\n![A plot of this table]({name}.png)"
        write_files(folder, {f"{name}.json": text, f"{name}.md": page, f"{name}.png": self.plot()})

    def as_json(self) -> dict[str, Any]:
        return {
            "version": 1,
            "table": self._table.name,
            "simulated": True,
            "missing": self.missing,
            "results": [_figures(line) for line in self._cells],
            "means": [_figures(line) for line in self._means],
        }

    def as_markdown(self) -> str:
        count = len(self._cells)
        lines = [
            f"# {self._table.title}",
            "",
            f"`ved reproduce {self._table.name}`: {count - len(self.missing)} of {count} cells.",
            "Our figures are simulated. The paper's are from a real robot and other scenes, so the",
            "two do not compete. A dash is a figure that the paper's text does not give.",
            "",
            "| Task | Variant | Success | 95% interval | Stages reached | Paper | Commit |",
            "|---" * 7 + "|",
            *(f"| {' | '.join(_columns(line))} |" for line in (*self._cells, *self._means)),
            "",
            "| Variant | Meaning |",
            "|---|---|",
        ]
        variants = dict.fromkeys(row.variant for row in self._table.rows)
        return "\n".join([*lines, *(f"| `{v.name}` | {v.meaning} |" for v in variants)])

    def plot(self) -> Figure:
        groups: dict[str, list[Line]] = {}
        for line in (*self._cells, *self._means):
            groups.setdefault(line.group, []).append(line)
        heights = [len(lines) for lines in groups.values()]
        figure = Figure((8, 1.1 + 0.25 * sum(heights) + 0.4 * len(groups)), layout="constrained")
        panels = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=heights)
        legend = {}
        for axes, (group, lines) in zip(panels[:, 0], groups.items(), strict=True):
            for y, line in enumerate(lines):
                score = line.score
                label = f"{score.successes} of {score.episodes}" if score else _MISSING
                axes.text(103, y, label, va="center", size=8, color="black" if score else "grey")
                if score:
                    rates, errors = percentages([score])
                    legend["simulated, with its 95% interval"] = axes.barh(
                        y, rates, xerr=errors, color="lightsteelblue", capsize=3
                    )
                if "success" in line.paper:
                    (legend["the paper, on a real robot"],) = axes.plot(
                        line.paper["success"], y, "D", color="darkorange"
                    )
            axes.set_yticks(range(len(lines)), [line.variant for line in lines])
            axes.set(xlim=(0, 116), xticks=range(0, 101, 20), ylim=(len(lines) - 0.4, -0.6))
            axes.set_title(group, loc="left", size=10)
        panels[-1, 0].set_xlabel("success (%)")
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=2)
        figure.suptitle(self._table.title)
        return figure

    def _mean_line(self, variant: str, paper: int | None) -> Line:
        """Every cell has as many episodes, so the pooled rate is the mean of the tasks' rates."""
        lines = [line for line in self._cells if line.variant == variant]
        scores = [line.score for line in lines if line.score]
        pooled = Score(sum(s.successes for s in scores), sum(s.episodes for s in scores))
        return Line(
            f"mean of {len(lines)} tasks",
            variant,
            pooled if len(scores) == len(lines) else None,
            {} if paper is None else {"success": paper},
        )


def _cell_line(row: Row, record: Record | None) -> Line:
    group = row.task + ", novel starts" * (row.start == Start.NOVEL)
    score = Score(record.result["successes"], record.result["episodes"]) if record else None
    return Line(group, row.variant.name, score, row.paper, row, record)


def _figures(line: Line) -> dict[str, Any]:
    figures: dict[str, Any] = {"variant": line.variant, "paper": line.paper}
    if line.row:
        figures |= {"task": line.row.task, "start": line.row.start}
    if score := line.score:
        figures |= vars(score) | {"rate": score.rate, "interval": score.interval}
    if record := line.record:
        figures |= record.result | record.model_dump(exclude={"version", "result", "settings"})
    return figures


def _columns(line: Line) -> list[str]:
    success, interval, stages, commit = _MISSING, "", "", ""
    if score := line.score:
        success = f"{score.successes} of {score.episodes} ({score.rate:.0%})"
        interval = f"{score.interval[0]:.0%} to {score.interval[1]:.0%}"
    if record := line.record:
        stages = ", ".join(f"{name} {count}" for name, count in record.result["stages"].items())
        commit = record.commit + ", shipped model" * (record.model_origin == "shipped")
    paper = ", ".join(f"{name} {share}%" for name, share in line.paper.items()) or "-"
    return [line.group, f"`{line.variant}`", success, interval, stages, paper, commit]
