"""Where another policy or planner would have acted differently, given the same frames."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from ved_core import messages
from ved_core.chunks import STEP, ActionChunk
from ved_core.errors import ConfigError, DataError
from ved_core.poses import pose_from_quaternion
from ved_core.rig import Rig
from ved_core.rope import RopeAction
from ved_core.rope_rig import RopeRig
from ved_core.seeds import Stream, frame_generator
from ved_core.series import nearest
from ved_dlo_planner.planners import Planner, find_planner, load_planner
from ved_experiments.bag_diagnosis.comparison import Comparison
from ved_experiments.bag_diagnosis.log import XYZ, XYZW, Log
from ved_experiments.bag_diagnosis.reading import PLAN_PERIOD
from ved_experiments.bag_diagnosis.source import Source
from ved_policy.diagnostics.distance import pose_distance
from ved_policy.diagnostics.subject import Subject, load_subject

_HORIZON = 20


def load_other(name: str, source: Source) -> Subject | Planner:
    """Load a policy, or for a rope's run a planner. It gets the recorded run's seed."""
    rig = source.rig
    if isinstance(rig, RopeRig):
        method, model = find_planner(name, None, rig)
        return load_planner(method, rig.rules(moving_arms=True), model)
    if not isinstance(rig, Rig):
        raise ConfigError(f"{source.bag.path} has no rig, and --policy needs one: pass --rig.")
    return load_subject(name, rig, source.note.seed)


def compare(name: str, other: Subject | Planner, log: Log) -> Comparison:
    if isinstance(other, Planner):
        return _compare_planner(name, other, log)
    plans = {chunk.stamp: chunk for chunk in log.arms[""].plans}
    result = Comparison(name, "the recorded chunks" if plans else "the gripper's path")
    plans, reason = plans or _paths_ahead(log), "It has no chunks, and no gripper poses."
    stamps = np.array(sorted(plans))
    samples = log.source.samples(stamps.tolist()) if plans else ()
    for sample in tqdm(samples, "Comparing", len(plans), unit="frame", mininterval=1, delay=1):
        recorded = plans[stamps[nearest(stamps, np.array(sample.frame.stamp))]]
        try:
            view = other.look(sample.arms[""])
        except DataError as error:
            result.refused.append(recorded.stamp)
            reason = str(error)
            continue
        if view.cloud is not None:
            # In the graph, a cloud's colour has eight bits.
            view = replace(
                view, cloud=messages.points_of(messages.cloud_message(0, "", view.cloud))
            )
        other.reset()
        chunk = other.act(view)
        count, symmetric = min(len(chunk), len(recorded)), chunk.symmetric or recorded.symmetric
        apart = pose_distance(chunk.poses[:count], recorded.poses[:count], symmetric)
        result.distances[recorded.stamp] = float(apart.mean())
        result.paths[recorded.stamp] = [chunk.poses[:, :3, 3].copy()]
    if not result.distances:
        raise DataError(f"{name} cannot be compared on any frame of the bag. {reason}")
    return result


def _paths_ahead(log: Log) -> dict[float, ActionChunk]:
    """Return what the gripper did next, as chunks, for a demonstration."""
    path, chunks = log.arms[""].path, {}
    if len(path):
        positions, quaternions = path.columns(*XYZ), path.columns(*XYZW)
        times = np.arange(log.start, log.frames[-1] + STEP / 2, PLAN_PERIOD)
        for stamp in np.unique(log.frames[nearest(log.frames, times)]).tolist():
            rows = nearest(path.stamps, stamp + STEP * np.arange(1, _HORIZON + 1))
            poses = pose_from_quaternion(positions[rows], quaternions[rows])
            chunks[stamp] = ActionChunk.after(stamp, poses, np.full(_HORIZON, np.nan))
    return chunks


def _compare_planner(name: str, planner: Planner, log: Log) -> Comparison:
    result = Comparison(name, "the recorded drags")
    planner.reset()
    for step in log.rope_steps:
        if step.state is not None:
            rng = frame_generator(Stream.PLANNING, log.source.note.seed, abs(step.stamp))
            action = planner.decide(step.state, rng).action
            result.distances[step.stamp] = _apart(action, step.decision.action)
            height = log.source.rig.table_height if log.source.rig else 0.0
            drags = [[(*d.pick, height), (*d.place, height)] for d in action.values()]
            result.paths[step.stamp] = list(map(np.array, drags))
    if not result.distances:
        raise DataError(f"The bag has no rope decision to compare {name} with.")
    return result


def _apart(one: RopeAction, other: RopeAction) -> float:
    if one.keys() != other.keys():
        return np.inf
    gaps = [(one[s].pick - other[s].pick, one[s].place - other[s].place) for s in one]
    return float(np.linalg.norm(np.reshape(gaps, (-1, 2)), axis=1).max(initial=0))
