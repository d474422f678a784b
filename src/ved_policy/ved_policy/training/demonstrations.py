"""Episodes as voxelised clouds at 10 Hz, cached so that no image is decoded twice."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ved_core import messages, topics
from ved_core.assembly import MAX_IMAGE_SKEW, MAX_STATE_GAP, EveryStep, ObservationAssembler
from ved_core.cache import cache_folder, load_arrays, save_arrays
from ved_core.cloud_config import CloudConfig
from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_core.frames import Observation
from ved_core.parallel import run_all
from ved_core.poses import invert, transform
from ved_core.rig import Rig
from ved_core.series import nearest
from ved_perception.canonicalize import Canonicalizer, model_from_base

# Raise this when the same episode and settings would give other clouds.
_CACHE_VERSION = 2


@dataclass(frozen=True)
class Demonstration:
    """T steps, all in the base frame.

    Attributes:
        points: Every step's (N, 6) scene without the CER, one after another.
        starts: (T + 1,) where each step's points start.
        widths: (T,) as measured, which the CER shows.
        commands: (T,) the widths that were asked for, which a policy learns.
    """

    points: np.ndarray
    starts: np.ndarray
    poses: np.ndarray
    widths: np.ndarray
    commands: np.ndarray
    base_from_camera: np.ndarray

    def scene(self, step: int) -> np.ndarray:
        return np.array(self.points[self.starts[step] : self.starts[step + 1]])

    def __len__(self) -> int:
        return len(self.poses)


def rig_of(episode: Episode) -> Rig:
    if episode.rig is None:
        raise DataError(f"{episode.path} embeds no rig, so it is not a ved episode.")
    return episode.rig


def cache_episodes(
    episodes: list[Episode], config: CloudConfig, jobs: int | None = None
) -> list[Path]:
    """Return each episode's folder in the cache, filling those that are missing."""
    missing = [episode for episode in episodes if not _folder(episode, config).exists()]
    run_all(partial(_fill, config), missing, "Making clouds", jobs)
    return [_folder(episode, config) for episode in episodes]


def load_demonstration(folder: Path) -> Demonstration:
    return load_arrays(folder, Demonstration)


def _folder(episode: Episode, config: CloudConfig) -> Path:
    return cache_folder("clouds", episode, _CACHE_VERSION, config.without_cer())


def _fill(config: CloudConfig, episode: Episode) -> None:
    try:
        demonstration = _convert(episode, config)
    except DataError as error:
        raise DataError(f"In {episode.path.name}: {error}") from None
    save_arrays(_folder(episode, config), demonstration)


def _convert(episode: Episode, config: CloudConfig) -> Demonstration:
    recorded = config.embodiment.masked and episode.count(topics.HAND_MASK) > 0
    rendered = config.embodiment.masked and not recorded
    canonicalizer = Canonicalizer(config, rig_of(episode), mask=rendered)
    commands: list[tuple[float, float]] = []
    scenes, steps = {}, []
    for step, (observation, mask) in enumerate(observations(episode, rendered, commands)):
        gripper = observation.gripper
        assert gripper is not None
        steps.append((observation.frame.stamp, gripper.pose, gripper.width))
        if not recorded or (mask is not None and mask.any()):
            scenes[step] = canonicalizer.scene(observation, mask if recorded else None)
    if len(steps) < 2:
        raise DataError(f"A demonstration needs at least two frames; this has {len(steps)}.")
    if not scenes:
        raise DataError(f"{topics.HAND_MASK.name} is empty in every frame.")
    stamps, poses, widths = map(np.array, zip(*steps, strict=True))
    if (gap := np.diff(stamps).max()) > MAX_STATE_GAP:
        raise DataError(f"The camera gave no frame for {gap:.1f} s.")
    # A frame whose mask lost the hand would show it, so the nearest other frame stands in.
    usable = np.array(list(scenes))
    shown = [scenes[step] for step in usable[nearest(usable, np.arange(len(steps)))]]
    clouds = [
        transform(invert(model_from_base(config, scene.base_from_camera)), scene.points)
        for scene in shown
    ]
    return Demonstration(
        points=np.concatenate(clouds),
        starts=np.cumsum([0, *map(len, clouds)]),
        poses=poses,
        widths=widths,
        commands=np.interp(stamps, *np.transpose(commands)) if commands else widths,
        base_from_camera=np.array([scene.base_from_camera for scene in shown]),
    )


def observations(
    episode: Episode, joints: bool, commands: list[tuple[float, float]]
) -> Iterator[tuple[Observation, np.ndarray | None]]:
    """Yield an observation every STEP, with the hand's mask if one came before it.

    Each stamped width command is added to `commands`.
    """
    observed = topics.observed(gripper=True, joints=joints)
    if joints and not episode.count(topics.JOINT_STATES):
        raise DataError("There are no joint states to render a mask from. Try --embodiment raw.")
    episode.require(*observed)
    assembler, keep = ObservationAssembler(gripper=True, joints=joints), EveryStep()
    masks: deque[messages.Message] = deque(maxlen=30)
    for topic, message in episode.messages([*observed, topics.WIDTH_COMMAND, topics.HAND_MASK]):
        if topic == topics.HAND_MASK:
            masks.append(message)
            continue
        if topic == topics.WIDTH_COMMAND:
            commands.append((messages.stamp_of(message), messages.width_of(message)))
            continue
        assembler.add(topic, message)
        for color, depth in assembler.ready():
            if keep(stamp := messages.stamp_of(color)):
                own = (m for m in masks if abs(messages.stamp_of(m) - stamp) <= MAX_IMAGE_SKEW)
                yield assembler.observe(color, depth), next(map(messages.mask_of, own), None)
