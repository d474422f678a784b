"""The page of a cue-conflict diagnosis."""

from collections import defaultdict

import numpy as np

from ved_core.cloud_config import CloudConfig
from ved_core.phases import Phase
from ved_core.report import HeatMap, Number, Picture, Pictures, Report, Section, Table, Text
from ved_experiments.diagnosis.conflicts import PAIRS
from ved_experiments.diagnosis.drawing import LEGEND, draw_example
from ved_experiments.diagnosis.rates import Diagnosis, Example
from ved_experiments.diagnosis.verdict import describe, findings, verdict
from ved_policy.diagnostics.cues import MIN_PROGRESS, Followed
from ved_policy.diagnostics.distance import METRES_PER_RADIAN
from ved_policy.diagnostics.tracks import phase_name

PHASE_LABELS = [phase_name(phase).removeprefix("manipulate ") for phase in Phase]
_PICTURES = 6
_SOURCES = {
    "simulated": "{}, simulated",
    "moved CER": "the recordings in {}, with the CER moved",
    "staged": "the frames staged in {}",
}
METHOD = (
    "A conflict shows the scene of one phase with the arm of another. Progress toward a cue is how "
    "much nearer the chunk is to the path that the cue asks for than a gripper at rest would be, "
    f"in translation plus {METRES_PER_RADIAN} m/rad of rotation. A chunk follows the cue toward "
    f"which it makes more progress, if that is at least {1000 * MIN_PROGRESS:.0f} mm. The "
    "embodiment-following rate (EFR) is the share of conflicts in which it follows the arm."
)


def cue_conflict_report(diagnosis: Diagnosis, cloud: CloudConfig | None) -> Report:
    rates = {cue: diagnosis.rate(cue) for cue in Followed}
    control = diagnosis.control_rate()
    pictures = [
        Picture(draw_example(example, cloud), _caption(diagnosis, example))
        for example in _varied(diagnosis.worst)
    ]
    return Report(
        title="Cue conflict",
        subject=f"{diagnosis.policy} on {_SOURCES[diagnosis.kind].format(diagnosis.source)}",
        verdict=verdict(diagnosis),
        findings=findings(diagnosis),
        numbers=[
            Number(label, f"{rate.share:.2f}", str(rate))
            for label, rate in (
                ("Follows the arm (EFR)", rates[Followed.ARM]),
                ("Follows the scene", rates[Followed.SCENE]),
                ("Follows neither", rates[Followed.NEITHER]),
                ("Right with no conflict", control),
            )
        ],
        sections=[
            Section("Phase by phase", _maps(diagnosis)),
            Section("The worst frames", [Text(LEGEND), Pictures(pictures)]),
            Section("With no conflict", [_controls(diagnosis)]),
            Section("How it is counted", [Text(METHOD), *_counts(diagnosis)]),
        ],
        figures=diagnosis.as_json(),
    )


def _phase_map(
    title: str, values: np.ndarray, colors: str = "OrRd", caption: str = "", high: float = 1.0
) -> HeatMap:
    names, decimals = PHASE_LABELS, 2 if high == 1 else 0
    return HeatMap(title, values, names, names, "Scene", "Arm", 0, high, decimals, colors, caption)


def _maps(diagnosis: Diagnosis) -> list[HeatMap]:
    caption = "Early and late are halves of manipulating. An empty cell has few or no conflicts."
    return [
        _phase_map("Follows the arm (EFR)", diagnosis.matrix(Followed.ARM), caption=caption),
        _phase_map("Follows the scene", diagnosis.matrix(Followed.SCENE), "Blues"),
    ]


def _controls(diagnosis: Diagnosis) -> Table:
    return Table(
        ["Phase", "Observations", "Policy's error (mm)", "A gripper at rest (mm)"],
        [
            [row["phase"], row["observations"], 1000 * row["error"], 1000 * row["error_at_rest"]]
            for row in diagnosis.errors()
        ],
        "The median action distance from the demonstration, where scene and arm agree.",
    )


def _counts(diagnosis: Diagnosis) -> list[HeatMap | Table]:
    counts = np.full((len(Phase), len(Phase)), np.nan)
    empty: dict[str, list[str]] = defaultdict(list)
    for scene, arm in PAIRS:
        if count := diagnosis.rate(Followed.ARM, (scene, arm)).count:
            counts[scene, arm] = count
        else:
            empty[diagnosis.why_not[scene, arm]].append(f"{phase_name(scene)} / {phase_name(arm)}")
    return [
        _phase_map("Conflicts", counts, "Greys", high=3 * np.nanmax(counts)),
        Table(
            ["No conflict because", "Scene / arm"],
            [[why, ", ".join(pairs)] for why, pairs in empty.items()],
        ),
    ]


def _varied(worst: list[Example]) -> list[Example]:
    """Return the worst examples, but not a second from one demonstration while others have none."""
    numbers = [example.answer.conflict.demonstration for example in worst]
    order = sorted(range(len(worst)), key=lambda index: numbers[:index].count(numbers[index]))
    return [worst[index] for index in sorted(order[:_PICTURES])]


def _caption(diagnosis: Diagnosis, example: Example) -> str:
    conflict, progress = example.answer.conflict, example.answer.progress
    return (
        f"{describe(conflict.pair)} ({diagnosis.demonstrations[conflict.demonstration]}). "
        f"Follows {'the ' * (progress.followed != Followed.NEITHER)}{progress.followed}: "
        f"{1000 * progress.arm:.0f} mm toward the arm's cue, "
        f"{1000 * progress.scene:.0f} mm toward the scene's."
    )
