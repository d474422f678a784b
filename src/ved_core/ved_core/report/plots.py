"""Plots for a report. Their titles and legends are part of the page, so they wrap on a phone."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import cycle
from typing import ClassVar, Literal

from matplotlib import rc_context
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ved_core.report.blocks import data_uri

# Okabe and Ito's, which stay distinct to colour-blind readers.
_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
_INK = "#4a5360"
_STYLES = {
    "line": {"linewidth": 1.6},
    "faint": {"linewidth": 1.0, "alpha": 0.6},
    "dashed": {"linewidth": 1.2, "linestyle": "--"},
    "points": {"linestyle": "", "marker": "o", "markersize": 3},
}


@dataclass(frozen=True)
class Series:
    """NaN in `x` or `y` breaks the line."""

    name: str
    x: ArrayLike
    y: ArrayLike
    style: Literal["line", "faint", "dashed", "points"] = "line"


@dataclass(frozen=True)
class Plot:
    """Each of `marks` gets a red line across the x axis. `to_scale` suits a view from above."""

    kind: ClassVar[str] = "plot"
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    marks: Sequence[float] = ()
    to_scale: bool = False
    from_zero: bool = False
    caption: str = ""

    def legend(self) -> list[tuple[Series, str]]:
        return list(zip(self.series, cycle(_COLORS)))

    def uri(self) -> str:
        with rc_context({"text.parse_math": False, "svg.hashsalt": "ved", "font.size": 9}):
            figure = Figure(figsize=(4.6, 3.4 if self.to_scale else 2.5), layout="constrained")
            axes = figure.subplots()
            for series, color in self.legend():
                axes.plot(series.x, series.y, color=color, **_STYLES[series.style])  # type: ignore[arg-type]
            for mark in self.marks:
                axes.axvline(mark, color="#c62828", linewidth=1)
            if self.to_scale:
                axes.set_aspect("equal", adjustable="datalim")
            if self.from_zero:
                axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
            axes.set_xlabel(self.x_label, color=_INK)
            axes.set_ylabel(self.y_label, color=_INK)
            axes.tick_params(colors=_INK, length=0)
            axes.grid(color="#e6e9ee")
            axes.spines[:].set_visible(False)
            svg = BytesIO()
            figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
        return data_uri("image/svg+xml", svg.getvalue())
