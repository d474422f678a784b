"""Follows a stream of chunks: late actions are dropped, and the arm holds when none is fresh."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ved_core.chunks import ActionChunk, Ensemble
from ved_core.errors import ConfigError, UnsafeMotion
from ved_core.frames import STAMP_TOLERANCE, ArmCommand, ArmState
from ved_core.poses import HALF_TURN, is_rigid
from ved_core.rig import Rig
from ved_robot.ensembling import ensemble_target
from ved_robot.guard import Guard
from ved_robot.kinematics import Kinematics
from ved_robot.partner import Partner


class Executor:
    """Runs one episode's chunks on one arm, through the guard.

    Args:
        period: Seconds between the driver's states, each of which gets one command.
        replan_period: How long to follow a chunk before taking a newer one. Changing plans at
            every frame makes a policy dither.
        latency: How long after its stamp a chunk may first be used. Lockstep simulation sets
            this, so that the result does not depend on when chunks really arrive.
        partner: The other arm, in a cell with two.
        blame: Makes stale chunks and jumping targets faults, as they must be for an arm that a
            person may walk up to. It returns the likely cause of stale chunks. Without it, the
            arm holds until a fresh chunk comes, and makes for any target at the guard's speed.
    """

    def __init__(
        self,
        rig: Rig,
        period: float,
        replan_period: float,
        latency: float = 0,
        ensemble: Ensemble = "newest",
        partner: Partner | None = None,
        blame: Callable[[], str] | None = None,
    ) -> None:
        self._ensemble, self._blame, self._limits = ensemble, blame, rig.limits
        self.kinematics = Kinematics(rig.arm)
        self.guard = Guard(rig, self.kinematics, partner)
        self._max_age = rig.limits.chunk_age
        self._period, self._replan_period, self._latency = period, replan_period, latency
        self._check_home(rig)
        self.start()

    def _check_home(self, rig: Rig) -> None:
        """Refuse a rig whose home the guard forbids. This also compiles all that a step needs."""
        home = np.array(rig.arm.home)
        state, pose = ArmState(0, home, 0, 0), self.kinematics.gripper_pose(home)
        try:
            Guard(rig, self.kinematics).step(state, ArmCommand(home, 0), pose, 0, self._period)
        except UnsafeMotion as error:
            raise ConfigError(f"The rig's arm.home is not allowed. {error}") from None

    def start(self) -> None:
        """Forget all chunks, and go on from wherever the arm next says that it is."""
        self._waiting: deque[ActionChunk] = deque()
        self._chunks: list[ActionChunk] = []
        self._last: ArmCommand | None = None
        self._taken = self._heard = self._began = -np.inf
        self.holding = True

    def wants(self, stamp: float) -> bool:
        """Return whether a chunk for the frame at `stamp` would be followed."""
        return stamp - self._taken >= self._replan_period - STAMP_TOLERANCE

    def keep_alive(self, stamp: float) -> None:
        """Note that the policy has answered the frame at `stamp`."""
        self._heard = max(self._heard, stamp)

    def offer(self, chunk: ActionChunk) -> None:
        if not len(chunk):
            return
        if not _is_sound(chunk):
            self.guard.latch("A chunk holds a value that is not finite, or is malformed.")
            return
        self.keep_alive(chunk.stamp)
        if self.wants(chunk.stamp):
            self._taken = chunk.stamp
            self._waiting.append(chunk)

    def step(self, state: ArmState) -> ArmCommand:
        """Return the command for the coming period. After UnsafeMotion, stop the arm."""
        now = state.stamp
        last = self._last or ArmCommand(state.joints, state.width)
        pose, width = self.kinematics.gripper_pose(last.joints), last.width
        while self._waiting and self._waiting[0].stamp + self._latency <= now + STAMP_TOLERANCE:
            self._chunks.append(_least_turning(self._waiting.popleft(), pose))
            if self._blame:
                self._check_jumps(self._chunks[-1], pose, now)
        if self._last is None:
            self._began = now
        if self._blame:
            self._check_age(now - max(self._heard, self._began), self._blame)

        due, fresh = now + self._period, now - self._heard <= self._max_age + STAMP_TOLERANCE
        self._chunks = [c for c in self._chunks if fresh and due <= c.times[-1] + STAMP_TOLERANCE]
        self.holding = not self._chunks
        if self._chunks:
            pose, width = ensemble_target(self._chunks, due, self._ensemble)
        elif not self._waiting:
            self._taken = -np.inf

        self._last = self.guard.step(state, last, pose, width, self._period)
        return self._last

    def _check_age(self, age: float, blame: Callable[[], str]) -> None:
        if age > self._max_age + STAMP_TOLERANCE:
            self.guard.latch(
                f"No chunk is newer than limits.chunk_age, {self._max_age} s. {blame()}"
            )
        elif age < -self._max_age:
            self.guard.latch(
                f"A chunk is from {-age:.1f} s in the future. Check the camera's clock."
            )

    def _check_jumps(self, chunk: ActionChunk, pose: np.ndarray, now: float) -> None:
        """Latch if a target is much farther from the one before than the arm could go."""
        first = min(int(np.searchsorted(chunk.times, now)), len(chunk) - 1)
        positions = np.vstack([pose[:3, 3], chunk.poses[first:, :3, 3]])
        distances = np.linalg.norm(np.diff(positions, axis=0), axis=1)
        seconds = np.diff(chunk.times[first:], prepend=now).clip(0)
        if not (distances <= self._limits.jump + self._limits.speed * seconds).all():
            self.guard.latch(
                f"A target jumps by {distances.max():.2f} m; limits.jump is {self._limits.jump} m."
            )


def _is_sound(chunk: ActionChunk) -> bool:
    return bool(
        len(chunk.poses) == len(chunk.widths) == len(chunk)
        and np.isfinite([chunk.stamp, *chunk.times, *chunk.widths]).all()
        and (np.diff(chunk.times) > 0).all()
        and is_rigid(chunk.poses)
    )


def _least_turning(chunk: ActionChunk, pose: np.ndarray) -> ActionChunk:
    """Give each pose of a symmetric chunk the half turn that is nearer to the pose before."""
    if not chunk.symmetric:
        return chunk
    poses = []
    for waypoint in chunk.poses:
        pose = waypoint if waypoint[:3, 0] @ pose[:3, 0] >= 0 else waypoint @ HALF_TURN
        poses.append(pose)
    return replace(chunk, poses=np.array(poses))
