"""Silences on a run's topics, each laid at the first stage that fell silent."""

from collections.abc import Iterator

import numpy as np

from ved_core import topics
from ved_core.topics import Topic
from ved_experiments.bag_diagnosis.log import Log
from ved_experiments.bag_diagnosis.problems import Problem, arm_name, over_spans, reason_of
from ved_experiments.bag_diagnosis.tracks import Span

# A gap is longer than this many seconds, and than this many of its topic's usual periods.
_LEAST_GAP, _LEAST_PERIODS = 0.35, 3.5


def gaps_in(log: Log, topic: Topic) -> list[Span]:
    """Return each gap from the message before it to the one after, or to the run's end."""
    stamps, age = log.arrivals[topic].stamps, log.source.limits.chunk_age
    edges = np.concatenate([[log.start], stamps, [log.end]])
    usual = np.median(np.diff(stamps)) if len(stamps) > 1 else 0
    least = np.full(len(edges) - 1, max(_LEAST_GAP, _LEAST_PERIODS * usual))
    # Topics begin and end a little apart.
    least[[0, -1]] = max(least[0], 0.75 * age)
    return [(edges[i], edges[i + 1]) for i in np.flatnonzero(np.diff(edges) > least)]


def _is_heard(log: Log, topic: Topic, span: Span) -> bool:
    """Return whether a topic has messages well inside a span."""
    margin = min(_LEAST_GAP / 2, (span[1] - span[0]) / 4)
    first, last = np.searchsorted(log.arrivals[topic].stamps, (span[0] + margin, span[1] - margin))
    return bool(last > first)


def input_gaps(log: Log) -> Iterator[Problem]:
    poses = [t for t in map(topics.GRIPPER_POSE.of, log.arms) if len(log.arrivals[t])]
    answer = topics.ROPE_STATE if log.is_rope else topics.CLOUD
    silent, unrecorded, paused = [], [], []
    for gap in gaps_in(log, topics.COLOR):
        if _is_heard(log, answer, gap):
            unrecorded.append(gap)
        elif poses and not any(_is_heard(log, topic, gap) for topic in poses):
            paused.append(gap)
        else:
            silent.append(gap)
    advice = "Check its cable, its driver and the USB bandwidth."
    yield from over_spans(log, "camera_gap", "The camera sent no frames", advice, silent)
    advice = "The machine stalled, its clock jumped, or the recording was paused."
    yield from over_spans(log, "pause", "Neither the camera nor the arm was heard", advice, paused)
    if unrecorded:
        what = f"The recorder lost frames after {log.at(unrecorded[0][0])}"
        yield Problem("recorder", what, "The graph did answer them.", [], False)
    if not log.is_rope:
        gaps = _own_gaps(log, topics.DEPTH, topics.COLOR)
        gaps = [gap for gap in gaps if not _is_heard(log, answer, gap)]
        yield from over_spans(log, "depth_gap", "The camera sent no depth", "Colour went on.", gaps)
    for side in log.arms:
        if (pose := topics.GRIPPER_POSE.of(side)) in poses:
            what, advice = f"The {arm_name(side)} reported no state", "Check its driver and link."
            yield from over_spans(log, "arm_gap", what, advice, _own_gaps(log, pose, topics.COLOR))


def answer_gaps(log: Log) -> Iterator[Problem]:
    chunks = topics.ACTION_CHUNK.of(next(iter(log.arms)))
    stages = [
        ("canonicalizer", topics.CLOUD, topics.DEPTH),
        ("policy", chunks, topics.CLOUD),
    ]
    if log.is_rope:
        stages = [
            ("rope_detector", topics.ROPE_STATE, topics.COLOR),
            ("rope_executor", chunks, topics.ROPE_STATE),
        ]
    # A bag that ved did not record may simply leave a topic out.
    is_complete = bool(log.source.note.model_sha256 and log.running)
    for node, answer, question in stages:
        if is_complete or len(log.arrivals[answer]):
            gaps = _own_gaps(log, answer, question)
            guess = f"{question.name} went on, so it had probably died or stalled."
            advice = reason_of(log, node, gaps) or f"Its input {guess}"
            yield from over_spans(log, f"{node}_gap", f"The {node} gave no answer", advice, gaps)


def _own_gaps(log: Log, topic: Topic, earlier: Topic) -> list[Span]:
    return [gap for gap in gaps_in(log, topic) if _is_heard(log, earlier, gap)]
