"""From a bag to its report."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ved_core.report import Finding, Number, Pictures, Report, Section, Text
from ved_core.rope_rig import AnyRig
from ved_experiments.bag_diagnosis import pictures
from ved_experiments.bag_diagnosis.comparison import DIFFERENT, Comparison
from ved_experiments.bag_diagnosis.figures import measure
from ved_experiments.bag_diagnosis.latency import measure_latency
from ved_experiments.bag_diagnosis.log import Log
from ved_experiments.bag_diagnosis.problems import Problem
from ved_experiments.bag_diagnosis.reading import read_log
from ved_experiments.bag_diagnosis.sections import Sections
from ved_experiments.bag_diagnosis.source import Source
from ved_experiments.bag_diagnosis.verdict import Verdict, find_problems, judge
from ved_perception.bags.choices import Choices
from ved_perception.bags.run import open_run


def diagnose_bag(
    path: Path, policy: str | None = None, rig: AnyRig | None = None, choices: Choices | None = None
) -> Report:
    """`rig` replaces the bag's own, and `choices` names the camera's topics if that is in doubt."""
    with open_run(path) as run:
        source = Source(run, rig, choices or Choices())
        log, comparison = _read_with(policy, source) if policy else (read_log(source), None)
        latency = measure_latency(log)
        problems = find_problems(log, latency)
        verdict = judge(log, problems)
        frames = pictures.worst_frames(log, verdict, problems, comparison)
    figures = {
        "outcome": verdict.outcome,
        "cause": verdict.cause,
        "problems": [
            {"kind": p.kind, "serious": p.serious, "text": f"{p.statement}. {p.detail}".strip()}
            for p in problems
        ],
        **measure(log, latency, comparison),
    }
    parts = Sections(log, figures)
    legend = Text(pictures.legend(log, comparison))
    sections = [
        Section("The worst frames", [Pictures(frames), legend] if frames else []),
        *([parts.comparison(comparison)] if comparison else []),
        parts.timing(latency),
        parts.perception(),
        parts.motion(),
        parts.events(),
    ]
    findings = list(_findings(log, verdict, problems, comparison))
    numbers = list(_numbers(figures))
    return Report("Bag diagnosis", str(path), verdict.finding, sections, figures, numbers, findings)


def _read_with(policy: str, source: Source) -> tuple[Log, Comparison]:
    # Only a comparison waits for policies and planners to be imported.
    from ved_experiments.bag_diagnosis.others import compare, load_other

    # A wrong name is refused before the bag is read.
    other, log = load_other(policy, source), read_log(source)
    return log, compare(policy, other, log)


def _findings(
    log: Log, verdict: Verdict, problems: list[Problem], comparison: Comparison | None
) -> Iterator[Finding]:
    if shortfall := log.source.bag.shortfall:
        yield Finding("warning", shortfall, f"This report covers its first {log.at(log.end)}.")
    for problem in problems:
        if problem is not verdict.blamed:
            is_bad = problem.serious and verdict.outcome != "succeeded"
            yield Finding("bad" if is_bad else "warning", f"{problem.statement}.", problem.detail)
    if comparison:
        differing, count = comparison.differing, len(comparison.distances)
        headline = f"{comparison.name} would have acted alike on every frame compared ({count})."
        detail = f"It stays within {1000 * DIFFERENT:g} mm of {comparison.against}."
        if differing:
            most = max(differing, key=comparison.distances.__getitem__)
            headline = f"{comparison.name} would have acted differently on {len(differing)} of "
            headline += f"{count} frames compared."
            detail = f"It first leaves {comparison.against} at {log.at(differing[0])}, and "
            detail += f"furthest at {log.at(most)}."
        if comparison.refused:
            detail += f" It could not use {len(comparison.refused)} more."
        yield Finding("neutral", headline, detail)


def _numbers(figures: Mapping[str, Any]) -> Iterator[Number]:
    yield Number("Length", f"{figures['duration']:.1f} s", f"{figures['frames']} frames")
    for label, values, unit in (
        ("Frame to chunk", figures["latency_ms"]["total"], "ms"),
        ("Target to gripper", figures["tracking_error_mm"], "mm"),
    ):
        if values:
            note = f"median; worst {values['max']:.0f}"
            yield Number(label, f"{values['median']:.0f} {unit}", note)
    if "rope" in figures:
        yield Number("Actions", figures["rope"]["actions"])
    elif coverage := figures["mask_coverage"]:
        yield Number("Mask coverage", f"{coverage['median']:.0%}", "median")
    if figures["clouds"]:
        yield Number("Empty clouds", figures["empty_clouds"], f"of {figures['clouds']}")
    yield Number("Guard stops", len(figures["guard_stops"]))
