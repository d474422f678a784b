"""A motor-driven arm and gripper in PyBullet."""

import numpy as np
import pybullet

from ved_core.frames import ArmCommand, ArmState
from ved_core.messages import ARM_JOINTS
from ved_core.rig import Arm
from ved_robot.description import GRIPPER_OPENING, GRIPPER_SPEED
from ved_sim.physics import PADS, Connection, joint_numbers, load_robot
from ved_sim.timing import ARM_PERIOD

GRIP_FORCE = 40.0
_JOINT_TORQUES = (150, 150, 150, 28, 28, 28)


class SimulatedArm:
    """Starts at home with its gripper open. `table` is the number of the body that it stands on."""

    def __init__(self, client: Connection, arm: Arm, table: int, grip_force: float) -> None:
        self._client, self._grip_force = client, grip_force
        robot = self._robot = load_robot(client, arm)
        numbers = joint_numbers(client, robot)
        self._joints = [numbers[name] for name in ARM_JOINTS]
        self._pads = [numbers[f"{name}_joint"] for name in PADS]
        for link in range(-1, self._joints[0]):
            client.setCollisionFilterPair(robot, table, link, -1, 0)
        for pad in self._pads:
            client.changeDynamics(robot, pad, lateralFriction=1.0)
        # One motor drives both of the real fingers, so they stay symmetric.
        left, right = self._pads
        origin = (0, 0, 0)
        gear = client.createConstraint(
            robot, left, robot, right, pybullet.JOINT_GEAR, (1, 0, 0), origin, origin
        )
        client.changeConstraint(gear, gearRatio=-1, erp=0.5, maxForce=10 * GRIP_FORCE)
        self.place(np.array(arm.home))

    def set_pad_mass(self, mass: float) -> None:
        for pad in self._pads:
            self._client.changeDynamics(self._robot, pad, mass=mass)

    def let_palm_pass(self, body: int) -> None:
        palm = joint_numbers(self._client, self._robot)["palm_joint"]
        self._client.setCollisionFilterPair(self._robot, body, palm, -1, 0)

    def place(self, joints: np.ndarray, width: float = GRIPPER_OPENING) -> None:
        """Put the arm somewhere, before an episode starts."""
        positions = [*joints, width / 2, width / 2]
        for joint, position in zip(self._joints + self._pads, positions, strict=True):
            self._client.resetJointState(self._robot, joint, position)
        self._command, self._force = ArmCommand(joints, width), 0.0

    def aim(self, command: ArmCommand | None) -> None:
        """Take the target for the coming period. With none, the arm holds."""
        self._from = self._command.joints
        self._command = command or self._command
        for pad in self._pads:
            self._client.setJointMotorControl2(
                self._robot,
                pad,
                pybullet.POSITION_CONTROL,
                self._command.width / 2,
                force=self._grip_force,
                maxVelocity=GRIPPER_SPEED / 2,
                positionGain=0.5,
            )

    def drive(self, substep: int, substeps: int) -> None:
        """Set the motors to move evenly to the target."""
        move = self._command.joints - self._from
        self._client.setJointMotorControlArray(
            self._robot,
            self._joints,
            pybullet.POSITION_CONTROL,
            (self._from + move * substep / substeps).tolist(),
            (move / ARM_PERIOD).tolist(),
            forces=_JOINT_TORQUES,
        )

    def feel(self) -> None:
        """Sum the contact forces as vectors: the pads' grip cancels, as at a wrist's sensor."""
        points = self._client.getContactPoints(self._robot)
        forces = [np.multiply(point[7], point[9]) for point in points]
        self._force = float(np.linalg.norm(np.sum(forces, axis=0)))

    def stop(self) -> None:
        """Hold the arm where it is, rather than where it was pushing to, and keep the grip."""
        self._command = ArmCommand(self.state(0).joints, self._command.width)

    def state(self, time: float) -> ArmState:
        states = self._client.getJointStates(self._robot, self._joints + self._pads)
        positions = np.array([state[0] for state in states])
        return ArmState(time, positions[:6], max(0.0, positions[6:].sum()), self._force)

    def is_gripping(self, body: int) -> bool:
        points = self._client.getContactPoints(self._robot, body)
        return {point[3] for point in points if point[9] > 1} >= set(self._pads)

    def is_clear_of(self, body: int, distance: float) -> bool:
        """Return whether the robot, its fixed base aside, is at least `distance` from a body."""
        points = self._client.getClosestPoints(self._robot, body, distance)
        return all(point[8] >= distance or point[3] < self._joints[0] for point in points)
