"""What the transfer table's models read of a body, which is swapped, cut or painted."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.spatial import KDTree

from ved_core.chunks import STEP
from ved_core.frames import GripperState, Observation
from ved_core.rig import load_rig
from ved_experiments.tables import paper
from ved_experiments.tables.steps import HAND_TASKS
from ved_experiments.tables.success import Budget, Row
from ved_perception.canonicalize import Canonicalizer, append_cer
from ved_policy.policy import Policy
from ved_sim.demonstrator import demonstrate
from ved_sim.hand.demonstration import HandDemonstration
from ved_sim.simulation import Simulation

# No model has seen this seed's scenes.
_SEED, _SCENES, _EVERY = 777, 5, 6
# The steps of a chunk that the arm follows.
_FOLLOWED = 8
_VARIANTS = (paper.RAW, paper.MASK, paper.CER, paper.BOTH)
_SKIN, _CYAN = (0.66, 0.5, 0.42), (0.1, 0.8, 0.8)
# Metres from the gripper's origin within which the robot is its gripper.
_GRIPPER = 0.12
# A voxel this far from every voxel of the masked cloud is the body's.
_APART = 0.008


def run(work: Path) -> dict[str, Any]:
    """Return mean millimetres from the demonstration, by task, variant and what is shown."""
    torch.set_num_threads(1)
    return {task: _errors(task, work) for task in HAND_TASKS} | {"ratios": {}}


def _errors(task: str, work: Path) -> dict[str, dict[str, int]]:
    rig = load_rig()
    models = {v.name: Policy.load(Row(task, v).cell(Budget()).model.path(work)) for v in _VARIANTS}
    clouds = models[paper.RAW.name].card.cloud
    whole, masked = Canonicalizer(clouds, rig), Canonicalizer(clouds, rig, mask=True)
    errors: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in models}
    for robot, hand, gripper, ahead in _moments(Simulation(task, rig)):
        shown = _shown(whole.scene(robot).points, masked.scene(robot).points, gripper)
        for case, cloud in {"hand": whole.scene(hand).points, **shown}.items():
            for name, policy in models.items():
                config, points = policy.card.cloud, cloud
                if config.embodiment.has_cer:
                    points = append_cer(cloud, gripper.pose, gripper.width, config)
                path = policy.act(points, 0, rig).poses[:_FOLLOWED, :3, 3]
                errors[name][case].append(np.linalg.norm(path - ahead, axis=1).mean())
    return {
        name: {case: round(1000 * np.mean(values)) for case, values in cases.items()}
        for name, cases in errors.items()
    }


def _moments(
    sim: Simulation,
) -> Iterator[tuple[Observation, Observation, GripperState, np.ndarray]]:
    """Yield one moment as the robot and as a hand show it, with the gripper and its next places."""
    for number in range(_SCENES):
        hand, places, seen = HandDemonstration(sim, _SEED, number), [], {}
        for step, _ in enumerate(demonstrate(sim, _SEED, number)):
            places.append(sim.world.gripper_pose()[:3, 3])
            if step % _EVERY == 2:
                seen[step] = sim.observe()
        for step, robot in seen.items():
            if robot.gripper and len(ahead := places[step + 1 :][:_FOLLOWED]) == _FOLLOWED:
                filmed = Observation(hand.view(STEP * step).frame, None, None)
                yield robot, filmed, robot.gripper, np.array(ahead)


def _shown(whole: np.ndarray, masked: np.ndarray, gripper: GripperState) -> dict[str, np.ndarray]:
    body = KDTree(masked[:, :3]).query(whole[:, :3])[0] > _APART
    near = np.linalg.norm(whole[:, :3] - gripper.pose[:3, 3], axis=1) < _GRIPPER

    def painted(color: tuple[float, float, float]) -> np.ndarray:
        cloud = whole.copy()
        # The mask also takes some of what is held, which has stronger colours than the robot.
        cloud[body & (np.ptp(whole[:, 3:], axis=1) < 0.35), 3:] = color
        return cloud

    return {
        "robot": whole,
        "gripper alone": whole[~body | near],
        "robot in skin colour": painted(_SKIN),
        "robot in cyan": painted(_CYAN),
        "no body": masked,
    }
