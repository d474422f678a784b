"""Plans the whole of an action, from home and back, and checks it before anything moves."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ved_core.errors import UnsafeMotion
from ved_core.poses import pointing_down
from ved_core.rope import Drag, RopeAction, RopeState
from ved_core.rope_rig import RopeRig
from ved_core.rope_rules import direction_at
from ved_dlo_planner.arms.motion import Motion, timed
from ved_dlo_planner.model import turns
from ved_robot.clearance import gap_between, robot_hull
from ved_robot.guard import Guard
from ved_robot.kinematics import Kinematics, posture_agreement

# A rope that is dragged faster than this slides on when it is let go.
DRAG_SPEED = 0.1
# The fingertips pass this far over the cans, and hold the rope this far over the table.
_OVER_CANS, _OVER_TABLE = 0.04, 0.002
# The fingers open this much wider than the rope. More would need more room beside a can.
_SLACK = 0.022
_CAN_GAP = 0.004
_WAYPOINTS = 16
# Between two waypoints, a greater turn of any joint but the last is a jump to another posture.
_MAX_TURN = 0.5


@dataclass(frozen=True)
class Choreography:
    """`back_off` takes the place of `drag` and `retreat` when a grasp has missed."""

    approach: Motion
    drag: Motion
    retreat: Motion
    back_off: Motion


class Choreographer:
    def __init__(self, rig: RopeRig) -> None:
        self._rig, self._rules = rig, rig.rules(moving_arms=True)
        self.kinematics = {side: Kinematics(arm) for side, arm in rig.arms.items()}
        self.homes = {side: np.array(arm.home) for side, arm in rig.arms.items()}
        self.opening = 2 * rig.rope.radius + _SLACK
        self._guards = {s: Guard(rig.with_one_arm(s), k) for s, k in self.kinematics.items()}
        self._hulls = {side: robot_hull(arm) for side, arm in rig.arms.items()}
        self._low = rig.table_height + _OVER_TABLE
        self._high = rig.table_height + rig.cans.height + _OVER_CANS
        # The guard allows for the other arm's travel between states, so a plan leaves that too.
        self._arm_gap = rig.limits.arm_gap + 0.125 * rig.limits.speed
        self.check(
            Motion({side: home[None] for side, home in self.homes.items()}, 0), np.empty((0, 2))
        )

    def plan(self, state: RopeState, action: RopeAction) -> Choreography:
        """Raise UnsafeMotion if the arms cannot do the action, or would come near something."""
        turned = turns(self._rules, state, action, _WAYPOINTS)
        paths = {s: self._paths(s, state.rope, drag, turned[s]) for s, drag in action.items()}
        limits = self._rig.limits
        slow = limits.replace(speed=min(limits.speed, DRAG_SPEED))

        def leg(name: str, step: int = 1) -> Motion:
            legs: Mapping[str, np.ndarray] = {s: own[name][::step] for s, own in paths.items()}
            if name == "drag":
                return timed(legs, self.kinematics, slow, 0.0)
            return timed(legs, self.kinematics, limits, self.opening)

        approach, drag, retreat = (
            leg("out").then(leg("down")),
            leg("drag"),
            leg("up").then(leg("back")),
        )
        for motion in (approach, drag, retreat):
            self.check(motion, state.cans)
        return Choreography(approach, drag, retreat, leg("down", -1).then(leg("out", -1)))

    def check(self, motion: Motion, cans: np.ndarray) -> None:
        """Raise UnsafeMotion unless each step is clear. An arm that takes no part is at home."""
        rig, width = self._rig, self.opening
        shape = (cans, rig.cans.radius, rig.table_height + rig.cans.height)
        balls = {
            side: self._hulls[side].placed(self.kinematics[side].link_poses(home, width))
            for side, home in self.homes.items()
        }
        for step in range(len(motion)):
            for side, joints in motion.joints.items():
                self._guards[side].check_joints(joints[step], width)
                links = self.kinematics[side].link_poses(joints[step], width)
                if not self._hulls[side].gap_to_cylinders(links, *shape) >= _CAN_GAP:
                    raise UnsafeMotion(f"The {side} arm would touch a can.")
                balls[side] = self._hulls[side].placed(links)
            if not gap_between(*balls.values()) >= self._arm_gap:
                raise UnsafeMotion("The arms would come too near each other.")

    def _paths(
        self, side: str, rope: np.ndarray, drag: Drag, turned: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return one arm's joints along each leg. Over the cans, it moves joint by joint.

        In the drag, the gripper turns as the model's rope does. One that kept its angle would use
        the rope as a lever, and where that sends the ends is hard to foresee.
        """
        along_x, along_y = direction_at(rope, drag.keypoint)
        across = np.arctan2(along_x, -along_y)
        home = self.homes[side]
        starts = {yaw: self._above(side, drag.pick, yaw) for yaw in (across, across + np.pi)}
        yaw = min(starts, key=lambda yaw: abs(starts[yaw][5] - turned[-1] / 2 - home[5]))
        over_pick, pick = (*drag.pick, self._high), (*drag.pick, self._low)
        place, over_place = (*drag.place, self._low), (*drag.place, self._high)
        legs = {
            "down": (over_pick, pick, np.full(_WAYPOINTS, yaw)),
            "drag": (pick, place, yaw + turned),
            "up": (place, over_place, np.full(_WAYPOINTS, yaw + turned[-1])),
        }
        paths, joints = {"out": np.linspace(home, starts[yaw], _WAYPOINTS)}, starts[yaw]
        for name, (start, end, yaws) in legs.items():
            path = [joints]
            for pose in map(pointing_down, np.linspace(start, end, _WAYPOINTS)[1:], yaws[1:]):
                path.append(self._solve(side, pose, path[-1]))
            if not np.abs(np.diff(path, axis=0)[:, :5]).max() <= _MAX_TURN:
                raise UnsafeMotion(f"The {side} arm would have to change its posture.")
            paths[name], joints = np.array(path), path[-1]
        return paths | {"back": np.linspace(joints, home, _WAYPOINTS)}

    def _above(self, side: str, point: np.ndarray, yaw: float) -> np.ndarray:
        """Return the joints over a point, in the posture that the arm has at home."""
        home, base = self.homes[side], self._rig.arms[side].mount.position[:2]
        parked, wanted = self.kinematics[side].gripper_pose(home)[:2, 3] - base, point - base
        near = home.copy()
        near[0] += np.angle(complex(*wanted) / complex(*parked))
        joints = self._solve(side, pointing_down((*point, self._high), yaw), near)
        if posture_agreement(joints, home) <= 0:
            raise UnsafeMotion(f"The {side} arm would have to change its posture.")
        return joints

    def _solve(self, side: str, pose: np.ndarray, near: np.ndarray) -> np.ndarray:
        joints = self.kinematics[side].solve(pose, near)
        if joints is None:
            raise UnsafeMotion(f"The {side} arm cannot reach {pose[:3, 3].round(3).tolist()} m.")
        return joints
