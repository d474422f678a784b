"""A real UR arm and its gripper, behind the same topics as the simulator's."""

import threading
import time
from collections import deque
from dataclasses import replace
from math import inf

from std_srvs.srv import Trigger

from ved_core import messages, topics
from ved_core.errors import UnsafeMotion, VedError
from ved_core.extras import require_extra
from ved_core.frames import ArmState
from ved_core.messages import Message
from ved_robot.kinematics import Kinematics
from ved_robot.nodes.state_publisher import StatePublisher
from ved_robot.ur.driver import Driver, wait_for_controller
from ved_robot.ur.link import DEADLINE, Reading, Settings
from ved_robot.ur.sampling import state_reaching
from ved_ros.conversions import command_of, state_message
from ved_ros.node import Level, Node, run_node

# A servo command is late if a CB3, at 125 Hz, goes through a whole cycle without one.
_LATE = 1.5 / 125


class UrDriver(Node):
    def __init__(self) -> None:
        super().__init__("ur_driver")
        require_extra("ur")
        side = self.side
        self._settings = Settings(
            self.rig_setting(),
            self.setting("address", "", "The controller's IP address."),
            self.setting("period", 0.05, "Seconds between states."),
            self.setting("deadline", DEADLINE, "Seconds of silence that fail the link."),
        )
        self._simulated = self.setting("stand_in", False, "The controller tells the graph's time.")
        self._driver: Driver | None = None
        self._fault, self._lock = "", threading.RLock()
        self._unmatched_frame = inf
        self._recent: deque[ArmState] = deque(maxlen=3)
        self.figures.update(servo_cycles=0, servo_seconds=0, servo_late=0, servo_gap_ms=0)
        self.advertise(topics.DRIVER_STATE.of(side), topics.DRIVER_FAULT.of(side))
        self._states = StatePublisher(self, Kinematics(self._settings.rig.arm), side)
        if not self._simulated:
            self.subscribe(topics.CAMERA_INFO, self._on_frame, reliable=False)
        self.subscribe(topics.DRIVER_COMMAND.of(side), self._on_command)
        self.create_service(Trigger, topics.sided(side, "driver/reset"), self._on_reset)
        try:
            # A stand-in starts with the simulator, which may have code to compile.
            self._connect(300 if self._simulated else 3, activate=False)
        except UnsafeMotion as error:
            self._set_fault(str(error))

    def close(self) -> None:
        if self._driver:
            self._driver.close()
            self._driver = None

    def _connect(self, timeout: float, *, activate: bool) -> None:
        self.close()
        wait_for_controller(self._settings.address, timeout)
        self._fault = ""
        self._driver = Driver(self._settings, self._on_reading, self._set_fault, activate=activate)
        # After a fault the gripper may be pressing on something, which must not count as zero.
        self._settings = replace(self._settings, zero_force=False)
        with self._lock:
            self._set_fault(self._fault)

    def _set_fault(self, fault: str) -> None:
        with self._lock:
            self._fault, message = fault, messages.make("std_msgs/String", fault)
            self.publish({topics.DRIVER_FAULT.of(self.side): message})
            self.report(Level.ERROR if fault else Level.OK, fault or "connected")

    def _on_reading(self, reading: Reading, width: float) -> None:
        if self._simulated:
            stamp = round(reading.timestamp / self._settings.period) * self._settings.period
        else:
            stamp = self.get_clock().now().nanoseconds / 1e9 - (time.monotonic() - reading.seen)
        with self._lock:
            state = ArmState(max(stamp, 0), reading.joints, width, reading.force)
            self._recent.append(state)
            if reading.due:
                self.publish({topics.DRIVER_STATE.of(self.side): state_message(state)})
                self._states.publish(state)
            self._match_frame()
            self._note(reading)

    def _note(self, reading: Reading) -> None:
        figures = self.figures
        figures["force"] = reading.force
        for gap in reading.gaps:
            figures["servo_cycles"] += 1
            figures["servo_seconds"] += gap
            figures["servo_late"] += gap > _LATE
            figures["servo_hz"] = figures["servo_cycles"] / figures["servo_seconds"]
            figures["servo_gap_ms"] = max(figures["servo_gap_ms"], 1000 * gap)

    def _on_frame(self, info: Message) -> None:
        with self._lock:
            self._unmatched_frame = messages.stamp_of(info)
            self._match_frame()

    def _match_frame(self) -> None:
        """A frame can be used only once there is a state that is no older than it."""
        if state := state_reaching(self._recent, self._unmatched_frame):
            self._unmatched_frame = inf
            self._states.publish(state)

    def _on_command(self, message: Message) -> None:
        if self._driver:
            self._driver.command(command_of(message), free=message.free)

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._fault:
            try:
                self._connect(3, activate=True)
            except VedError as error:
                self._set_fault(str(error))
        response.success, response.message = not self._fault, self._fault
        return response


def main() -> None:
    run_node(UrDriver)


if __name__ == "__main__":
    main()
