"""Shows a policy each conflict and its controls, and notes which cue each answer follows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from tqdm import tqdm

from ved_core.chunks import ActionChunk
from ved_core.errors import DataError
from ved_core.phases import Phase
from ved_experiments.diagnosis.conflicts import PAIRS, Pair
from ved_experiments.diagnosis.rates import Answer, Control, Diagnosis, Example
from ved_experiments.diagnosis.source import Shown, Source
from ved_policy.diagnostics.cues import HORIZON, Progress
from ved_policy.diagnostics.distance import pose_distance
from ved_policy.diagnostics.subject import Subject
from ved_policy.diagnostics.tracks import Track

# Observations are stamped this far apart, so that none looks like the sequel of another.
_SPACING = 100.0


def diagnose(source: Source, subject: Subject) -> Diagnosis:
    examiner = _Examiner(subject)
    answers: list[Answer] = []
    unconflicted: dict[tuple[int, int], ActionChunk | None] = {}
    worst: dict[Pair, Example] = {}
    for conflict in tqdm(source.conflicts(), "Diagnosing", unit=" conflicts", mininterval=1):
        number, cues = conflict.demonstration, conflict.cues
        for step in (conflict.scene, conflict.arm):
            if (number, step) not in unconflicted:
                show = partial(source.control, number, step)
                unconflicted[number, step] = examiner.ask(show)[1]
        shown, chunk = examiner.ask(partial(source.show, conflict))
        progress, control = (
            cues.progress(given.poses, given.symmetric) if given else Progress(0, 0)
            for given in (chunk, unconflicted[number, conflict.arm])
        )
        answers.append(answer := Answer(conflict, progress, control))
        rival = worst.get(conflict.pair)
        if shown and chunk and (rival is None or answer.badness > rival.answer.badness):
            worst[conflict.pair] = Example(answer, shown, chunk)

    if not answers:
        raise DataError(
            f"{source.name} gives no conflict. In a demonstration, the gripper must change the "
            "scene, so that some phases ask for different motions."
        )
    if len(examiner.unusable) == examiner.asked:
        raise DataError(f"No observation gave {subject.name} an input. {examiner.unusable[0]}")
    controls = [
        _control(source.tracks[number], step, chunk)
        for (number, step), chunk in unconflicted.items()
        if chunk
    ]
    return Diagnosis(
        policy=subject.name,
        kind=source.kind,
        source=source.name,
        demonstrations=[track.name for track in source.tracks],
        answers=answers,
        controls=controls,
        why_not={pair: source.why_not(pair) for pair in PAIRS},
        worst=sorted(worst.values(), key=lambda example: example.answer.badness, reverse=True),
        unusable=len(examiner.unusable),
    )


class _Examiner:
    def __init__(self, subject: Subject) -> None:
        self._subject, self.asked = subject, 0
        self.unusable: list[str] = []

    def ask(self, show: Callable[[Subject], Shown]) -> tuple[Shown | None, ActionChunk | None]:
        """Return an observation and its answer, or neither if it gives the policy no input."""
        self.asked += 1
        try:
            shown = show(self._subject)
        except DataError as error:
            self.unusable.append(str(error))
            return None, None
        # A recording's own stamp would tell how far the task has come.
        stamp, view = _SPACING * self.asked, shown.view
        view = replace(view, stamp=stamp, frame=view.frame and replace(view.frame, stamp=stamp))
        self._subject.reset()
        return shown, self._subject.act(view)


def _control(track: Track, step: int, chunk: ActionChunk) -> Control:
    poses = chunk.poses[:HORIZON]
    demonstrated = track.poses[np.minimum(step + 1 + np.arange(len(poses)), len(track.poses) - 1)]
    error, motion = (
        float(pose_distance(given, demonstrated, chunk.symmetric).mean())
        for given in (poses, track.poses[step])
    )
    return Control(Phase(track.phases[step]), error, motion)
