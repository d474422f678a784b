"""A task as a hand demonstrates it.

The task's script drives the gripper's two pads in the physical world, so objects move by contact
alone. The camera sees no robot, but a hand whose thumb and index tips are where the pads are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ved_core.chunks import STEP
from ved_core.episodes import EpisodeWriter
from ved_core.files import whole
from ved_core.frames import Frame, GripperState, Observation
from ved_core.lens import project
from ved_core.motion import interpolate
from ved_core.poses import invert, transform
from ved_core.seeds import Stream, frame_generator, generator
from ved_perception.hand.episode import table_calibration, write_hand_episode
from ved_perception.hand.landmarks import KNUCKLES
from ved_perception.hand.retarget import Motion
from ved_robot.mesh import Mesh
from ved_sim.demonstrator import demonstrate
from ved_sim.hand.labels import noisy_landmarks, ragged
from ved_sim.hand.skeleton import Person
from ved_sim.hand.skin import hand_mesh, paint_skin
from ved_sim.simulation import Simulation


@dataclass(frozen=True)
class HandView:
    """A frame, and the exact truth behind it.

    Attributes:
        mask: (H, W), true where the hand or arm is seen.
        landmarks: (21, 3) in the camera's frame, and `pixels` are their (21, 2) columns and rows.
        gripper: The pads, in the base frame.
    """

    frame: Frame
    mask: np.ndarray
    landmarks: np.ndarray
    pixels: np.ndarray
    gripper: GripperState


class HandDemonstration:
    """Scene `number` of a seed, solved once and then open to view at any moment.

    Attributes:
        person: Drawn from the seed and the number, unless one is given.
        base_from_camera: Where the camera really is, which is not quite where its rig says.
        squeezes: Whether the task grips, rather than pushes, as a user tells `ved label`.
    """

    def __init__(
        self, sim: Simulation, seed: int, number: int, person: Person | None = None
    ) -> None:
        self._rig, self._seed, self._number = sim.rig, seed, number
        self.person = person or Person.draw(generator(Stream.PERSON, seed, number))
        steps = [
            (time, sim.world.arm_state(), sim.world.part_poses())
            for time, _ in demonstrate(sim, seed, number)
        ]
        stamps, states, parts = zip(*steps, strict=True)
        self._start, self._parts = stamps[0], np.array(parts)
        self._widths = np.array([state.width for state in states])
        pads = np.array([sim.kinematics.gripper_pose(state.joints) for state in states])
        self._poses = self.person.facing(pads)
        self._scene = sim.world.mesh.only(range(len(sim.kinematics.links), len(parts[0])))
        self._camera, self.base_from_camera = sim.camera, sim.camera.base_from_camera
        self.squeezes = sim.script.squeezes
        self.duration = STEP * (len(steps) - 1)

    def times(self, rate: float = 1 / STEP) -> np.ndarray:
        """Return the seconds since the start at which a camera takes its frames."""
        return np.arange(int(round(self.duration * rate, 6)) + 1) / rate

    def gripper(self, seconds: float) -> GripperState:
        before, after, fraction = self._place(seconds)
        width = self._widths[before] + fraction * (self._widths[after] - self._widths[before])
        return GripperState(interpolate(self._poses[before], self._poses[after], fraction), width)

    def landmarks(self, seconds: float) -> np.ndarray:
        """Return the exact (21, 3) landmarks in the camera's frame."""
        joints = self.person.landmarks(self.gripper(seconds))
        return transform(invert(self.base_from_camera), joints)

    def view(self, seconds: float) -> HandView:
        before, after, fraction = self._place(seconds)
        pairs = zip(self._parts[before], self._parts[after], strict=True)
        poses = np.array([*(interpolate(*pair, fraction) for pair in pairs), np.eye(4)])
        landmarks = self.landmarks(seconds)
        hand = hand_mesh(self.person, transform(self.base_from_camera, landmarks), len(poses) - 1)

        stamp = self._start + seconds
        rng = frame_generator(Stream.CAMERA, self._seed, stamp)
        frame, raster = self._camera.draw(Mesh.join([hand, self._scene]), poses, stamp, rng)
        mask = (raster.nearness > 0) & (raster.faces < len(hand.faces))
        paint_skin(self.person, frame, raster.nearness, mask)
        pixels = project(landmarks, frame.intrinsics)
        return HandView(frame, mask, landmarks, pixels, self.gripper(seconds))

    def face_camera(self) -> None:
        """Act as users are told to: spare fingers raised, and the thumb's side to the camera."""
        person, depths = self.person.showing_fingers(), {}
        for left in (False, True):
            self.person = replace(person, left=left)
            knuckles = np.array([self.landmarks(t)[list(KNUCKLES)] for t in self.times(2)])
            distances = np.linalg.norm(knuckles, axis=2).mean(axis=0)
            depths[left] = distances[-1] - distances[0]
        self.person = replace(person, left=depths[True] > depths[False])

    def record(self, path: Path, rate: float = 30) -> None:
        """Write what a camera alone would record, for `ved label`."""
        with whole(path) as draft, EpisodeWriter(draft, self._rig) as episode:
            for seconds in self.times(rate):
                episode.write_observation(Observation(self.view(seconds).frame, None, None))

    def write(self, path: Path) -> Motion:
        """Write a hand episode with imperfect labels. Its actions come from those alone."""
        times, rng = self.times(), generator(Stream.LABELS, self._seed, self._number)
        landmarks = noisy_landmarks(np.array([*map(self.landmarks, times)]), rng)
        samples = (self.view(seconds).frame for seconds in times[[0, len(times) // 2, -1]])
        calibration = table_calibration(samples, self._rig)

        def views() -> Iterator[tuple[Frame, np.ndarray]]:
            for view in map(self.view, times):
                yield view.frame, ragged(view.mask, rng)

        stamps = self._start + times
        return write_hand_episode(
            path, self._rig, stamps, landmarks, calibration, views(), squeeze=self.squeezes
        )

    def _place(self, seconds: float) -> tuple[int, int, float]:
        """Return the steps on either side of a moment, and how far between them it is."""
        place = round(float(np.clip(seconds, 0, self.duration)) / STEP, 6)
        return int(place), int(np.ceil(place)), place % 1
