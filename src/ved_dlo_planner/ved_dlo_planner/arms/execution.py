"""One rope episode: look, decide, drag, and look again, with a chunk for each arm at each frame."""

from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ved_core.chunks import STEP, ActionChunk
from ved_core.errors import DataError, UnsafeMotion
from ved_core.frames import STAMP_TOLERANCE, ArmState
from ved_core.rope import Decision, Drag, RopeAction, RopeState, Sighting
from ved_core.rope_rig import RopeRig
from ved_core.rope_rules import as_arrays, direction_at, is_allowed, is_solved
from ved_core.rope_scenes import draw_scene
from ved_dlo_planner.arms.choreography import Choreographer, Choreography
from ved_dlo_planner.arms.motion import Motion
from ved_dlo_planner.model import achievable
from ved_dlo_planner.moves import as_action, as_moves, make_allowed

# Takes a state, its frame's stamp, and whether this is the episode's first decision.
Decide = Callable[[RopeState, float, bool], Decision]
# Returns what the present frame shows, or raises DataError.
Look = Callable[[], Sighting]

_HORIZON = 20
# A motion starts this long after the frame that its first chunk answers.
_LEAD = 0.2
# Seconds to wait for a clear view, and for an arm or gripper beyond twice its planned time.
_VIEW_PATIENCE, _ARM_PATIENCE = 1.0, 3.0
# How near to its target a joint has arrived, and how near to home an episode may start.
_ARRIVED, _AT_HOME = 0.004, 0.02
_MAX_MISSES, _MAX_REFUSALS = 2, 4


@dataclass
class Progress:
    """
    Attributes:
        decisions: Each action that the arms have begun, after any change to make it safe.
        cause: Why the episode failed.
    """

    decisions: list[Decision] = field(default_factory=list)
    finished: bool = False
    cause: str = ""


class _Failed(Exception):
    """The episode cannot go on."""


class RopeExecutor:
    """It moves only on a whole, fresh view, along a path that has been checked from end to end."""

    def __init__(self, rig: RopeRig, decide: Decide) -> None:
        self._rig, self._decide = rig, decide
        self._rules, self._planner = rig.rules(moving_arms=True), Choreographer(rig)
        self.start()

    def warm_up(self) -> None:
        """Load the compiled code, so that the arms do not wait for it in the first episode."""
        state = draw_scene(self._rig, np.random.default_rng(0))
        action: RopeAction = {"left": Drag(0, state.rope[0], state.rope[1])}
        is_solved(self._rules, state.rope, state.cans)
        is_allowed(self._rules, state, action | {"right": action["left"]})
        achievable(self._rules, state, action)
        make_allowed(self._rules, *as_arrays(state), as_moves(action))
        direction_at(state.rope, 0)

    def start(self) -> None:
        self.progress, self._script = Progress(), self._run()
        # Each arm's starting time, poses and width. An arm stays at the last of its poses.
        self._tracks: dict[str, tuple[float, np.ndarray, float]] = {}

    def answer(
        self, stamp: float, arms: Mapping[str, ArmState], look: Look
    ) -> dict[str, ActionChunk]:
        """Return the chunks for a frame, given the arms' states at its stamp."""
        self._now, self._arms, self._look = stamp, arms, look
        if not self._tracks:
            for side, state in arms.items():
                self._follow(Motion({side: state.joints[None]}, state.width))
        try:
            next(self._script)
        except StopIteration:
            self.progress.finished = True
        except _Failed as failure:
            self.progress.finished, self.progress.cause = True, str(failure)
            return {side: ActionChunk.empty(stamp) for side in arms}
        return {side: self._chunk(*track) for side, track in self._tracks.items()}

    def _run(self) -> Iterator[None]:
        """The episode, which pauses at each `yield` until the next frame."""
        for side, home in self._planner.homes.items():
            if not np.abs(self._arms[side].joints - home).max() <= _AT_HOME:
                raise _Failed(f"The {side} arm is not at home. Send it there with `ved operate`.")
        decisions, misses, refusals = self.progress.decisions, 0, 0
        while True:
            sighting = yield from self._see()
            state = sighting.state
            if is_solved(self._rules, state.rope, state.cans):
                return
            if len(decisions) == self._rig.dragging.max_actions:
                raise _Failed(f"The goal was not reached in {len(decisions)} actions.")
            decision = self._decide(state, self._now, not decisions and not refusals)
            try:
                action, moves = self._choreograph(sighting, decision.action)
            except UnsafeMotion as error:
                if (refusals := refusals + 1) == _MAX_REFUSALS:
                    raise _Failed(str(error)) from None
                yield
                continue
            decisions.append(Decision(action, decision.subgoal))
            # Planning took time, so the motion starts from a later frame.
            yield
            missed = yield from self._perform(moves)
            misses, refusals = misses + 1 if missed else 0, 0
            if misses == _MAX_MISSES:
                raise _Failed(f"The {missed} gripper missed the rope {misses} times in a row.")

    def _see(self) -> Generator[None, None, Sighting]:
        deadline = self._now + _VIEW_PATIENCE
        while True:
            try:
                return self._look()
            except DataError as error:
                if self._now >= deadline - STAMP_TOLERANCE:
                    raise _Failed(str(error)) from None
            yield

    def _choreograph(
        self, sighting: Sighting, action: RopeAction
    ) -> tuple[RopeAction, Choreography]:
        """Return the action and its motions, or else those of one of its two drags."""
        state, cause = sighting.state, "No keypoint of the rope can be grasped and dragged."
        action = self._in_sight(sighting, action)
        longest_first = sorted(action.items(), key=lambda p: -np.hypot(*(p[1].place - p[1].pick)))
        alone = (achievable(self._rules, state, {side: drag}) for side, drag in longest_first)
        for option in filter(None, [action, *alone] if len(action) == 2 else [action]):
            try:
                if not is_allowed(self._rules, state, option):
                    raise UnsafeMotion("The planner's action breaks the rig's rules.")
                if not all(sighting.seen[drag.keypoint] for drag in option.values()):
                    raise UnsafeMotion("The part of the rope that must be grasped is hidden.")
                return option, self._planner.plan(state, option)
            except UnsafeMotion as error:
                cause = str(error)
        raise UnsafeMotion(cause)

    def _in_sight(self, sighting: Sighting, action: RopeAction) -> RopeAction:
        """Move any hidden pick to the nearest keypoint that is seen, if the rules allow that."""
        state, seen = sighting.state, np.flatnonzero(sighting.seen)
        if not (len(seen) and is_allowed(self._rules, state, action)):
            return action
        if all(sighting.seen[drag.keypoint] for drag in action.values()):
            return action
        moves = as_moves(action)
        for move in moves:
            if move[0] >= 0:
                move[0] = seen[np.abs(seen - move[0]).argmin()]
        make_allowed(self._rules, *as_arrays(state), moves)
        return achievable(self._rules, state, as_action(state.rope, moves)) or action

    def _perform(self, moves: Choreography) -> Generator[None, None, str]:
        """Return the side of a gripper that missed the rope, in which case neither drags."""
        yield from self._move(moves.approach)
        yield from self._move(moves.approach.at_end(0.0))
        diameter = 2 * self._rig.rope.radius
        widths = {side: self._arms[side].width for side in moves.drag.joints}
        missed = [side for side, width in widths.items() if not 0.3 < width / diameter < 2.4]
        if not missed:
            yield from self._move(moves.drag)
        last, leaving = (moves.approach, moves.back_off) if missed else (moves.drag, moves.retreat)
        yield from self._move(last.at_end(self._planner.opening))
        yield from self._move(leaving)
        return missed[0] if missed else ""

    def _move(self, motion: Motion) -> Iterator[None]:
        """Make a motion, and wait until the arms have arrived and the fingers stand still."""
        self._follow(motion)
        duration = _LEAD + STEP * len(motion)
        deadline = self._now + 2 * duration + _ARM_PATIENCE
        widths: dict[str, float] = {}
        yield from self._wait(duration)
        while late := [s for s in motion.joints if not self._has_arrived(s, motion, widths.get(s))]:
            if self._now > deadline:
                raise _Failed(f"The {late[0]} arm or its gripper did not reach its target.")
            widths = {side: self._arms[side].width for side in motion.joints}
            yield from self._wait(STEP)

    def _wait(self, seconds: float) -> Iterator[None]:
        end = self._now + seconds - STAMP_TOLERANCE
        while self._now < end:
            yield

    def _has_arrived(self, side: str, motion: Motion, width_before: float | None) -> bool:
        state, opening = self._arms[side], self._planner.opening
        if motion.width:
            fingers = abs(state.width - motion.width) <= 0.004
        else:
            still = width_before is not None and abs(state.width - width_before) <= 0.0005
            fingers = still and state.width <= opening - 0.006
        return bool(fingers and np.abs(state.joints - motion.joints[side][-1]).max() <= _ARRIVED)

    def _follow(self, motion: Motion) -> None:
        for side, joints in motion.joints.items():
            poses = np.array([self._planner.kinematics[side].gripper_pose(row) for row in joints])
            self._tracks[side] = self._now + _LEAD, poses, motion.width

    def _chunk(self, start: float, poses: np.ndarray, width: float) -> ActionChunk:
        # The waypoints keep their own times, whichever frame they are sent with.
        steps = np.floor((self._now - start) / STEP + STAMP_TOLERANCE) + np.arange(_HORIZON)
        chosen = poses[np.clip(steps, 0, len(poses) - 1).astype(int)]
        return ActionChunk(self._now, start + STEP * steps, chosen, np.full(_HORIZON, width))
