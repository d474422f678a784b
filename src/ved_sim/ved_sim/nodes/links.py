"""How a simulated arm is driven: by its node's commands, or through a stand-in controller."""

import time

import numpy as np

from ved_core import messages, topics
from ved_core.errors import ConfigError
from ved_core.frames import STAMP_TOLERANCE, ArmCommand
from ved_core.messages import Message
from ved_robot.description import GRIPPER_OPENING
from ved_robot.nodes.state_publisher import StatePublisher
from ved_ros.conversions import command_of, state_message
from ved_ros.node import Node
from ved_sim.stand_in.handle import StandIn
from ved_sim.stand_in.link import Fault
from ved_sim.timing import ARM_PERIOD
from ved_sim.world import World

# A Robotiq's widths are a little under this far apart.
_ONE_COUNT = 0.0005


class Link:
    """The simulator is itself the arm's driver."""

    def __init__(self, node: Node, side: str, world: World) -> None:
        self._node, self._side, self._world = node, side, world
        self._command: ArmCommand | None = None
        self._answered = self.newest_chunk = 0.0
        self.running = self.moving = False
        self._advertise()
        node.subscribe(topics.DRIVER_COMMAND.of(side), self._on_command)
        node.subscribe(topics.ARM_STATUS.of(side), self._on_status)

    def show(self) -> None:
        """Make the arm's present state known."""
        state = self._world.arm_state(self._side)
        self._node.publish({topics.DRIVER_STATE.of(self._side): state_message(state)})
        self._states.publish(state)

    def is_answered(self) -> bool:
        return self._answered >= self._world.time - STAMP_TOLERANCE

    def command(self) -> ArmCommand | None:
        return self._command

    def start_anew(self) -> None:
        """Forget all commands, for a new scene."""
        self._command = None

    def suffer(self, fault: Fault) -> None:
        if fault != Fault.CLEAR:
            raise ConfigError(f"{fault} needs a stand-in controller: launch with arm:=ur.")

    def _advertise(self) -> None:
        self._node.advertise(topics.DRIVER_STATE.of(self._side))
        self._states = StatePublisher(self._node, self._world.kinematics[self._side], self._side)

    def _on_command(self, message: Message) -> None:
        command = command_of(message)
        if command is None and self._command is not None:
            self._world.arms[self._side].stop()
        self._answered, self._command = messages.stamp_of(message), command

    def _on_status(self, status: Message) -> None:
        self.running, self.moving = status.running, status.running or not status.holding
        self.newest_chunk = messages.seconds_of(status.newest_chunk)


class StandInLink(Link):
    """The arm obeys what has reached the stand-in. Its node's commands only say when to wait."""

    def __init__(self, node: Node, side: str, world: World, address: str) -> None:
        super().__init__(node, side, world)
        self._stand_in = StandIn(address, world.rig.arms[side], world.arm_state(side))
        self._first = world.time

    def show(self) -> None:
        state = self._world.arm_state(self._side)
        self._stand_in.show(state)
        self._node.publish({topics.TRUE_STATE.of(self._side): state_message(state)})

    def is_answered(self) -> bool:
        # A driver reports each time once, and may have reported the first before anyone listened.
        if self._world.time == self._first:
            return True
        if not super().is_answered():
            return False
        # No message will announce the command's arrival, which takes the driver one period.
        end = time.monotonic() + 2 * ARM_PERIOD
        while not (arrived := self._has_arrived()) and time.monotonic() < end:
            time.sleep(ARM_PERIOD / 10)
        return arrived

    def command(self) -> ArmCommand:
        was_servoing, command = self._stand_in.servoing, self._stand_in.command()
        if was_servoing and not self._stand_in.servoing:
            self._world.arms[self._side].stop()
        return command

    def is_driven(self) -> bool:
        return self._stand_in.status().controlled

    def start_anew(self) -> None:
        # A driver that has just been told to stop would take the arm back to its last target.
        end = time.monotonic() + 10
        while self._stand_in.status().target is not None and time.monotonic() < end:
            time.sleep(ARM_PERIOD / 10)
        super().start_anew()
        self._stand_in.place(self._world.arm_state(self._side))

    def suffer(self, fault: Fault) -> None:
        self._stand_in.suffer(fault)

    def close(self) -> None:
        self._stand_in.close()

    def _advertise(self) -> None:
        self._node.advertise(topics.TRUE_STATE.of(self._side))

    def _on_command(self, message: Message) -> None:
        self._answered = messages.stamp_of(message)
        self._command = None if message.free else command_of(message)

    def _has_arrived(self) -> bool:
        if self._command is None:
            return True
        status, width = self._stand_in.status(), np.clip(self._command.width, 0, GRIPPER_OPENING)
        return (
            status.target is not None
            and np.array_equal(status.target, self._command.joints)
            and abs(status.width - width) <= _ONE_COUNT
        )
