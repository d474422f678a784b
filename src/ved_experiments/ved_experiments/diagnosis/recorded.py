"""Conflicts from a user's demonstrations: one step's masked cloud, with another step's CER."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ved_core.cloud_config import CloudConfig, Embodiment
from ved_core.episodes import Episode
from ved_core.errors import ConfigError, DataError
from ved_core.phases import Phase
from ved_core.poses import transform
from ved_experiments.diagnosis.conflicts import PER_PAIR, Chooser, Conflict, Contact, Pair, Unfit
from ved_experiments.diagnosis.source import Shown
from ved_perception.canonicalize import append_cer, model_from_base
from ved_perception.table import TABLE_MARGIN
from ved_policy.diagnostics.protocol import View
from ved_policy.diagnostics.subject import Subject
from ved_policy.diagnostics.tracks import MANIPULATING, Track
from ved_policy.training.decorrelation import CONTACT, NOISE_FLOOR, WRIST, shadowed, touches
from ved_policy.training.demonstrations import (
    Demonstration,
    cache_episodes,
    load_demonstration,
    rig_of,
)
from ved_robot.description import gripper_boxes

# A gripper this far above or below where it grasped has its object in the air.
_ALOFT = 0.01
_GEOMETRY_VOXEL = 0.01


class RecordedSource:
    """`cloud` is the policy's. Conflicts are chosen on other clouds, which no policy changes."""

    kind = "moved CER"

    def __init__(
        self,
        folder: Path,
        episodes: list[Episode],
        cloud: CloudConfig | None,
        per_pair: int = PER_PAIR,
        seed: int = 0,
        jobs: int | None = None,
    ) -> None:
        if cloud is None or cloud.embodiment != Embodiment.MASK_AND_CER:
            sees = f"{cloud.embodiment} clouds" if cloud else "images"
            raise ConfigError(
                f"Moving the CER needs a policy that sees mask+cer clouds; this one sees {sees}. "
                "Stage conflict frames for it, as docs/diagnosis.md describes."
            )
        self.name, self._cloud, self._rig = str(folder), cloud, rig_of(episodes[0])
        geometry = CloudConfig(
            frame="base",
            crop=self._rig.workspace,
            voxel_size=_GEOMETRY_VOXEL,
            table_margin=TABLE_MARGIN,
        )
        self._geometry, self._seen = (
            [load_demonstration(cached) for cached in cache_episodes(episodes, config, jobs)]
            for config in (geometry, cloud)
        )
        self.tracks = [
            Track(episode.path.name, demo.poses, demo.widths)
            for episode, demo in zip(episodes, self._geometry, strict=True)
        ]
        self._chooser = Chooser(self.tracks, self._fit, per_pair, seed)

    def conflicts(self) -> Iterator[Conflict]:
        return iter(self._chooser)

    def why_not(self, pair: Pair) -> str:
        return self._chooser.why_not(pair)

    def show(self, conflict: Conflict, subject: Subject) -> Shown:
        return self._compose(conflict.demonstration, conflict.scene, conflict.arm)

    def control(self, demonstration: int, step: int, subject: Subject) -> Shown:
        # Edited like the conflicts, so that a policy that the editing upsets fails here too.
        return self._compose(demonstration, step, step)

    def _compose(self, number: int, scene: int, arm: int) -> Shown:
        demo, config = self._seen[number], self._cloud
        pose, width = demo.poses[arm], demo.widths[arm]
        points = self._clearest(demo, number, scene)
        boxes = np.concatenate([gripper_boxes(width), WRIST])
        points = points[~shadowed(points, demo.base_from_camera[arm, :3, 3].copy(), pose, boxes)]
        if not len(points):
            raise DataError("The gripper hides the whole scene.")
        base_from_camera = np.array(demo.base_from_camera[arm])
        to_model = model_from_base(config, base_from_camera)
        cloud = append_cer(transform(to_model, points), to_model @ pose, width, config)
        return Shown(View(0, base_from_camera, cloud=cloud), None)

    def _fit(self, number: int, scene: int, arm: int) -> Contact | Unfit:
        track = self.tracks[number]
        if track.phases[scene] in MANIPULATING:
            free = np.flatnonzero(~np.isin(track.phases[:scene], MANIPULATING))
            grasp = free[-1] if len(free) else 0
            if abs(track.poses[scene, 2, 3] - track.poses[grasp, 2, 3]) > _ALOFT:
                return Unfit.FLOATING
        points = self._clearest(self._geometry[number], number, scene)
        obstacles = points[points[:, 2] > self._rig.table_height + NOISE_FLOOR]
        pose, boxes = track.poses[arm : arm + 1], gripper_boxes(track.widths[arm])
        # A cloud cannot tell touching an object from being inside it.
        if touches(obstacles, pose, boxes, CONTACT):
            return Unfit.COLLIDING
        between_fingers = np.array([[boxes[0, 0], boxes[1, 1]]])
        return Contact.HOLDING if touches(obstacles, pose, between_fingers, 0.0) else Contact.FREE

    def _clearest(self, demo: Demonstration, number: int, step: int) -> np.ndarray:
        """Return a step's scene, from the frame in which the arm hides least of it."""
        track = self.tracks[number]
        if track.phases[step] not in MANIPULATING:
            still = (track.work == track.work[step]) & ~np.isin(track.phases, MANIPULATING)
            # An object may still be falling as the fingers open.
            if (settled := still & (track.phases != Phase.RELEASE)).any():
                step = int(np.argmax(np.diff(self._geometry[number].starts) * settled))
        return demo.scene(step)
