"""The physical world: a motor-driven arm, a table, and bodies that move by contact alone."""

from collections.abc import Mapping

import numpy as np
import pybullet

from ved_core.frames import ArmCommand, ArmState
from ved_core.messages import ARM_JOINTS
from ved_core.poses import make_pose, pose_from_quaternion
from ved_core.rig import Rig
from ved_robot.description import GRIPPER_OPENING
from ved_robot.kinematics import Kinematics
from ved_robot.mesh import Mesh, robot_mesh
from ved_sim.physics import PADS, Connection, load_body, load_robot
from ved_sim.shapes import Body, Shape
from ved_sim.timing import ARM_PERIOD

PHYSICS_RATE = 240
GRIP_FORCE = 40.0
GRIPPER_SPEED = 0.15
# With 50, contacts do not converge, and a dish creeps several degrees through a firm grip.
_ITERATIONS = 150
_SUBSTEPS = round(ARM_PERIOD * PHYSICS_RATE)
_JOINT_TORQUES = (150, 150, 150, 28, 28, 28)
_TABLE = Shape((1.4, 1.6, 0.04), (0.72, 0.62, 0.5))


class World:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.kinematics = rig, Kinematics(rig.arm)
        self._client = Connection()

    def reset(self, bodies: Mapping[str, Body], time: float) -> None:
        """Build the scene anew, so that nothing of one episode reaches the next."""
        client = self._client
        client.resetSimulation()
        client.setGravity(0, 0, -9.81)
        client.setPhysicsEngineParameter(
            fixedTimeStep=1 / PHYSICS_RATE,
            numSolverIterations=_ITERATIONS,
            deterministicOverlappingPairs=1,
        )
        table = Body((_TABLE,), make_pose((0.4, 0, self.rig.table_height - _TABLE.size[2] / 2)))
        self.bodies = {"table": table, **bodies}
        self._ids = {name: load_body(client, body) for name, body in self.bodies.items()}
        self._load_robot()
        links = len(self.kinematics.links)
        parts = enumerate(self.bodies.values(), start=links)
        shapes = [shape.mesh(part) for part, body in parts for shape in body.shapes]
        self.mesh = Mesh.join([robot_mesh(self.rig.arm), *shapes])
        self._start, self._ticks = time, 0
        self.place_arm(np.array(self.rig.arm.home))

    def place_arm(self, joints: np.ndarray) -> None:
        """Put the arm somewhere with its gripper open, before an episode starts."""
        positions = [*joints, GRIPPER_OPENING / 2, GRIPPER_OPENING / 2]
        for joint, position in zip(self._joints + self._pads, positions, strict=True):
            self._client.resetJointState(self._robot, joint, position)
        self._command, self._force = ArmCommand(joints, GRIPPER_OPENING), 0.0

    def step(self, command: ArmCommand | None) -> None:
        """Advance by ARM_PERIOD, moving evenly to `command`. With none, the arm holds."""
        client, last = self._client, self._command
        self._command = command or last
        move = self._command.joints - last.joints
        for pad in self._pads:
            client.setJointMotorControl2(
                self._robot,
                pad,
                pybullet.POSITION_CONTROL,
                self._command.width / 2,
                force=GRIP_FORCE,
                maxVelocity=GRIPPER_SPEED / 2,
                positionGain=0.5,
            )
        for substep in range(_SUBSTEPS):
            client.setJointMotorControlArray(
                self._robot,
                self._joints,
                pybullet.POSITION_CONTROL,
                (last.joints + move * substep / _SUBSTEPS).tolist(),
                (move / ARM_PERIOD).tolist(),
                forces=_JOINT_TORQUES,
            )
            client.stepSimulation()
        self._ticks += 1
        # Summed as vectors, the two pads' grip cancels, as it does at a wrist's force sensor.
        forces = [np.multiply(point[7], point[9]) for point in client.getContactPoints(self._robot)]
        self._force = float(np.linalg.norm(np.sum(forces, axis=0)))

    def stop_arm(self) -> None:
        """Hold the arm where it is, rather than where it was pushing to, and keep the grip."""
        self._command = ArmCommand(self.arm_state().joints, self._command.width)

    @property
    def time(self) -> float:
        return self._start + self._ticks * ARM_PERIOD

    def arm_state(self) -> ArmState:
        states = self._client.getJointStates(self._robot, self._joints + self._pads)
        positions = np.array([state[0] for state in states])
        return ArmState(self.time, positions[:6], max(0.0, positions[6:].sum()), self._force)

    def pose_of(self, name: str) -> np.ndarray:
        return pose_from_quaternion(*self._client.getBasePositionAndOrientation(self._ids[name]))

    def part_poses(self) -> np.ndarray:
        """Return `base_from_part` for the parts of `mesh`."""
        state = self.arm_state()
        links = self.kinematics.link_poses(state.joints, state.width)
        return np.concatenate([links, [self.pose_of(name) for name in self.bodies]])

    def is_gripping(self, name: str) -> bool:
        points = self._client.getContactPoints(self._robot, self._ids[name])
        return {point[3] for point in points if point[9] > 1} >= set(self._pads)

    def is_clear_of(self, name: str, distance: float) -> bool:
        """Return whether the robot, its fixed base aside, is at least `distance` from a body."""
        points = self._client.getClosestPoints(self._robot, self._ids[name], distance)
        return all(point[8] >= distance or point[3] < self._joints[0] for point in points)

    def _load_robot(self) -> None:
        client = self._client
        robot = self._robot = load_robot(client, self.rig.arm)
        count = client.getNumJoints(robot)
        index = {client.getJointInfo(robot, joint)[1].decode(): joint for joint in range(count)}
        self._joints = [index[name] for name in ARM_JOINTS]
        self._pads = [index[f"{name}_joint"] for name in PADS]
        for link in range(-1, self._joints[0]):
            client.setCollisionFilterPair(robot, self._ids["table"], link, -1, 0)
        for pad in self._pads:
            client.changeDynamics(robot, pad, lateralFriction=1.0)
        # One motor drives both of the real fingers, so they stay symmetric.
        left, right = self._pads
        origin = (0, 0, 0)
        gear = client.createConstraint(
            robot, left, robot, right, pybullet.JOINT_GEAR, (1, 0, 0), origin, origin
        )
        client.changeConstraint(gear, gearRatio=-1, erp=0.5, maxForce=10 * GRIP_FORCE)
