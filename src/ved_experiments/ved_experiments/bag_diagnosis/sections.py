"""The tables and plots below a run's verdict."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np

from ved_core import topics
from ved_core.report import Block, HeatMap, Plot, Section, Series, Table, Text
from ved_experiments.bag_diagnosis.comparison import DIFFERENT, Comparison
from ved_experiments.bag_diagnosis.latency import Latency
from ved_experiments.bag_diagnosis.log import ERROR, Log
from ved_experiments.bag_diagnosis.tracking import misses

_SECONDS = "Seconds after the first frame"
_MOST_POINTS, _MOST_ROWS, _HEAT_COLUMNS = 600, 20, 12


class Sections:
    def __init__(self, log: Log, figures: Mapping[str, Any]) -> None:
        self._log, self._figures = log, figures

    def timing(self, latency: Latency) -> Section:
        log, figures = self._log, self._figures
        header = ("Topic", "Messages", "Hz", "Gaps", "Longest silence (s)")
        rates = [(name, *values.values()) for name, values in figures["topics"].items()]
        blocks: list[Block] = [self._rate_map(), Table(header, rates)]
        if latency.stages:
            clock = "From the wall clock, as each stage published."
            if not latency.exact:
                clock = "From when each message was recorded, which is coarse in simulated time."
            if log.source.note.lockstep:
                clock += " This run was in lockstep, so they did not affect it."
            rows = [(n, *ms.values()) for n, ms in figures["latency_ms"].items() if ms]
            style: Literal["line", "points"] = "points" if log.is_rope else "line"
            series = [
                self._series(n, log.frames, 1000 * t, style) for n, t in latency.stages.items()
            ]
            columns = ("Stage", "Median (ms)", "95th percentile", "Longest")
            blocks += [Table(columns, rows, clock), *self._plot("Latency", "ms", *series)]
        return Section("Rates and latency", blocks)

    def perception(self) -> Section:
        log = self._log
        masks, states = log.masks, log.rope_states
        shares = [
            self._series("Pixels with depth", log.depths.stamps, 100 * log.depths["readings"]),
            self._series("Pixels under the mask", masks.stamps, 100 * masks["coverage"]),
            self._series("Mask's depth on the robot", masks.stamps, 100 * masks["on_robot"]),
        ]
        points = self._series("", log.clouds.stamps, log.clouds["points"])
        seen = self._series("", states.stamps, 100 * states["seen"])
        blocks: list[Block] = [
            *self._plot("Depth and mask coverage", "%", *shares),
            *self._plot("Cloud", "Points", points),
            *self._plot("Keypoints in view", "%", seen),
        ]
        if log.rope_problems:
            rows = log.rope_problems.most_common(5)
            caption = "The arms hide the rope in every action, so some are to be expected."
            blocks.append(Table(("Why a frame gave no rope", "Frames"), rows, caption))
        if not len(masks):
            blocks.append(Text("With no rig or no joint states, no mask could be rendered."))
        return Section("What the camera saw", blocks)

    def motion(self) -> Section:
        above, heights, errors, widths = [], [], [], []
        for side, arm in self._log.arms.items():
            targets, name = arm.targets, f"{side} ".lstrip()
            # Each chunk is a line of its own, unless it is followed for a single step.
            breaks = np.flatnonzero(np.diff(targets["frame"])) + 1
            breaks = breaks if 2 * len(breaks) < len(targets) else breaks[:0]
            t, x, y, z = np.insert(targets.columns("stamp", "x", "y", "z"), breaks, np.nan, 0).T
            above += [
                Series(f"{name}executed", arm.path["x"], arm.path["y"]),
                Series(f"{name}predicted", x, y, "dashed"),
            ]
            heights += [
                Series(f"{name}executed", arm.path.stamps - self._log.start, arm.path["z"]),
                Series(f"{name}predicted", t - self._log.start, z, "dashed"),
            ]
            errors.append(self._series(side, targets.stamps, 1000 * misses(arm)))
            for label, track in (("measured", arm.widths), ("commanded", arm.width_commands)):
                style: Literal["line", "dashed"] = "line" if track is arm.widths else "dashed"
                widths.append(
                    self._series(name + label, track.stamps, 1000 * track["width"], style)
                )
        blocks: list[Block] = [
            *self._plot("Height", "z (m)", *heights),
            *self._plot("From the target to the gripper", "mm", *errors),
            *self._plot("Gripper's width", "mm", *widths),
        ]
        if above := [series for series in above if np.size(series.x)]:
            blocks.insert(0, Plot("From above", "x (m)", "y (m)", above, to_scale=True))
        if drags := self._figures.get("rope", {}).get("drags"):
            header = ("Action", "Time (s)", "Arm", "Keypoint", "Length (mm)", "Missed by (mm)")
            caption = "A miss is from the drag's goal to where its keypoint was next seen."
            blocks.append(Table(header, [list(drag.values()) for drag in drags], caption))
        return Section("Predicted and executed paths", blocks)

    def comparison(self, comparison: Comparison) -> Section:
        stamps, distances = np.array(list(comparison.distances.items())).T
        caption = "The mean over a chunk of translation, plus 0.06 m for each radian of rotation."
        if self._log.is_rope:
            caption = (
                "The most that a pick or a place differs. A choice of other arms has no point."
            )
        limit = np.full(2, 1000 * DIFFERENT)
        series = [
            self._series(comparison.name, stamps, 1000 * distances, "points"),
            self._series("counted as different", stamps[[0, -1]], limit, "dashed"),
        ]
        title = f"Distance from {comparison.against}"
        plot = Plot(title, _SECONDS, "mm", series, from_zero=True, caption=caption)
        return Section(f"What {comparison.name} would have done", [plot])

    def events(self) -> Section:
        rows = [
            (stop["time"], f"{stop['side']} guard".strip(), "stop", stop["fault"])
            for stop in self._figures["guard_stops"]
        ]
        rows += [
            (
                each["time"],
                each["node"],
                "error" if each["level"] >= ERROR else "warning",
                each["text"],
            )
            for each in self._figures["reports"]
        ]
        if not rows:
            return Section("Stops and reports", [Text("The bag holds no stop, error or warning.")])
        more = f"The JSON has all {len(rows)}." * (len(rows) > _MOST_ROWS)
        table = Table(("Time (s)", "From", "Kind", "Text"), sorted(rows[:_MOST_ROWS]), more)
        return Section("Stops and reports", [table])

    def _rate_map(self) -> HeatMap:
        log, names = self._log, []
        stages = {"colour": topics.COLOR, "depth": topics.DEPTH, "cloud": topics.CLOUD}
        stages["rope state"] = topics.ROPE_STATE
        for side in log.arms:
            stages[f"{side} chunk"] = topics.ACTION_CHUNK.of(side)
            stages[f"{side} arm"] = topics.GRIPPER_POSE.of(side)
        width = max(1, int(np.ceil((log.end - log.start) / _HEAT_COLUMNS)))
        starts = np.arange(max(1, (log.end - log.start) // width)) * width
        # Off the stamps, so that rounding moves none into the next column.
        edges, rates = log.start - 1e-3 + np.append(starts, starts[-1] + width), []
        for name, topic in stages.items():
            if len(stamps := log.arrivals[topic].stamps):
                names.append(name.strip())
                rates.append(np.histogram(stamps, edges)[0] / width)
        columns, high = [f"{start:g}" for start in starts], max(1, np.max(rates))
        options: dict[str, Any] = {"high": high, "decimals": 0, "colors": "Blues"}
        return HeatMap("Messages a second", rates, names, columns, "", _SECONDS, **options)

    def _series(
        self,
        name: str,
        stamps: np.ndarray,
        values: np.ndarray,
        style: Literal["line", "dashed", "points"] = "line",
    ) -> Series:
        """Of a long run, keep the least and the greatest value of each stretch."""
        stamps, values = stamps[np.isfinite(values)], values[np.isfinite(values)]
        if len(values) > _MOST_POINTS:
            parts = np.array_split(np.arange(len(values)), _MOST_POINTS // 2)
            kept = np.unique([p[[values[p].argmin(), values[p].argmax()]] for p in parts])
            stamps, values = stamps[kept], values[kept]
        return Series(
            name, stamps - self._log.start, values, style if len(values) > 1 else "points"
        )

    def _plot(self, title: str, unit: str, *series: Series) -> Iterator[Plot]:
        if shown := [each for each in series if np.size(each.x)]:
            marks = [stop["time"] for stop in self._figures["guard_stops"]]
            yield Plot(title, _SECONDS, unit, shown, marks, from_zero=True)
