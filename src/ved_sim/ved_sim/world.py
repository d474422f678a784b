"""The physical world: motor-driven arms, a table, and bodies that move by contact alone.

An arm is named by its side, which in a rig with one arm is the empty string.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ved_core.frames import ArmCommand, ArmState
from ved_core.poses import make_pose, pose_from_quaternion, quaternion_of
from ved_core.rope_rig import AnyRig
from ved_robot.kinematics import Kinematics
from ved_robot.mesh import Mesh, robot_mesh
from ved_sim.arm import GRIP_FORCE, SimulatedArm
from ved_sim.physics import Connection, load_body
from ved_sim.shapes import Body, Shape
from ved_sim.timing import ARM_PERIOD

PHYSICS_RATE = 240
TABLE_COLOR = (0.72, 0.62, 0.5)
_SUBSTEPS = round(ARM_PERIOD * PHYSICS_RATE)


class World:
    # With 50, contacts do not converge, and a dish creeps several degrees through a firm grip.
    iterations = 150
    grip_force = GRIP_FORCE
    table_size: tuple[float, ...] = (1.4, 1.6)
    table_middle: tuple[float, ...] = (0.4, 0.0)

    def __init__(self, rig: AnyRig) -> None:
        self.rig = rig
        self.kinematics = {side: Kinematics(arm) for side, arm in rig.arms.items()}
        self._client = Connection()

    def reset(self, bodies: Mapping[str, Body], time: float) -> None:
        """Build the scene anew, so that nothing of one episode reaches the next."""
        client = self._client
        client.resetSimulation()
        client.setGravity(0, 0, -9.81)
        client.setPhysicsEngineParameter(
            fixedTimeStep=1 / PHYSICS_RATE,
            numSolverIterations=self.iterations,
            deterministicOverlappingPairs=1,
        )
        top = Shape((self.table_size[0], self.table_size[1], 0.04), TABLE_COLOR)
        table = Body((top,), make_pose((*self.table_middle, self.rig.table_height - 0.02)))
        self.bodies = {"table": table, **bodies}
        self._load_bodies()
        self.arms = {
            side: SimulatedArm(client, arm, self._ids["table"], self.grip_force)
            for side, arm in self.rig.arms.items()
        }
        meshes, count = [], 0
        for side, arm in self.rig.arms.items():
            meshes.append(replace(robot_mesh(arm), parts=robot_mesh(arm).parts + count))
            count += len(self.kinematics[side].links)
        parts = enumerate(self.bodies.values(), start=count)
        self.mesh = Mesh.join([*meshes, *(s.mesh(part) for part, b in parts for s in b.shapes)])
        self._start, self._ticks = time, 0

    def _load_bodies(self) -> None:
        """A body that slides is a link of its base, and for contacts the two count as one."""
        self._ids: dict[str, int] = {}
        self._links: dict[str, int] = {}
        for name, body in self.bodies.items():
            if body.slide is None:
                sliders = {n: b for n, b in self.bodies.items() if b.slide and b.slide.base == name}
                number = load_body(self._client, body, list(sliders.values()))
                self._ids |= dict.fromkeys((name, *sliders), number)
                self._links |= {slider: link for link, slider in enumerate(sliders)}

    def step(self, commands: Mapping[str, ArmCommand | None]) -> None:
        """Advance by ARM_PERIOD. An arm with no command holds."""
        for side, arm in self.arms.items():
            arm.aim(commands.get(side))
        for substep in range(_SUBSTEPS):
            for arm in self.arms.values():
                arm.drive(substep, _SUBSTEPS)
            self._client.stepSimulation()
        self._ticks += 1
        for arm in self.arms.values():
            arm.feel()

    @property
    def time(self) -> float:
        return self._start + self._ticks * ARM_PERIOD

    def arm_state(self, side: str = "") -> ArmState:
        return self.arms[side].state(self.time)

    def gripper_pose(self, side: str = "") -> np.ndarray:
        return self.kinematics[side].gripper_pose(self.arm_state(side).joints)

    def pose_of(self, name: str) -> np.ndarray:
        client, number = self._client, self._ids[name]
        if name in self._links:
            state = client.getLinkState(number, self._links[name], computeForwardKinematics=True)
            return pose_from_quaternion(*state[:2])
        return pose_from_quaternion(*client.getBasePositionAndOrientation(number))

    def scene_state(self) -> np.ndarray:
        """Return the pose of each body."""
        return np.array([self.pose_of(name) for name in self.bodies])

    def restore_scene(self, poses: np.ndarray) -> None:
        """Put the bodies back, at rest, where `scene_state` found them. No episode does this."""
        places = zip(self.bodies.items(), poses, quaternion_of(poses), strict=True)
        for (name, body), pose, turn in places:
            if body.slide:
                travel = (pose[:3, 3] - body.pose[:3, 3]) @ body.pose[:3, 0]
                self._client.resetJointState(self._ids[name], self._links[name], travel)
            else:
                self._client.resetBasePositionAndOrientation(self._ids[name], pose[:3, 3], turn)

    def part_poses(self) -> np.ndarray:
        """Return `base_from_part` for the parts of `mesh`."""
        states = {side: self.arm_state(side) for side in self.arms}
        links = [self.kinematics[side].link_poses(s.joints, s.width) for side, s in states.items()]
        return np.concatenate([*links, [self.pose_of(name) for name in self.bodies]])

    def is_gripping(self, name: str) -> bool:
        return any(arm.is_gripping(self._ids[name]) for arm in self.arms.values())

    def is_at_rest(self, name: str) -> bool:
        """Return whether a body is still, with the robot not touching it."""
        speed, spin = np.linalg.norm(self._client.getBaseVelocity(self._ids[name]), axis=1)
        return bool(speed < 0.01 and spin < 0.2) and self.is_clear_of(name, 0.001)

    def is_clear_of(self, name: str, distance: float) -> bool:
        return all(arm.is_clear_of(self._ids[name], distance) for arm in self.arms.values())
