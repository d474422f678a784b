"""A UR controller through ur_rtde, with each of that library's silent failures made an error."""

import resource
import time
from contextlib import suppress
from typing import NoReturn

import numpy as np
import ur_analytic_ik
from rtde_control import RTDEControlInterface
from rtde_receive import RTDEReceiveInterface
from scipy.spatial.transform import Rotation

from ved_core.errors import ConfigError, UnsafeMotion
from ved_core.poses import invert, make_pose
from ved_robot.ur.link import Reading, Settings

# How often the controller reports. ur_rtde polls its sockets, so 500 Hz would cost much of a core.
REPORT_RATE = 125.0
# The arm trails its target by about this long, which smooths the servo's steps.
LOOKAHEAD = 0.04
_GAIN = 300
_DECELERATION = 10.0
# A real arm's factory calibration puts it a few millimetres from the nominal model.
_MAX_DISTANCE, _MAX_ANGLE = 0.01, 0.02

_FIELDS = (
    *("timestamp", "actual_q", "actual_TCP_pose", "actual_TCP_force"),
    *("robot_mode", "runtime_state", "safety_status_bits"),
)
_DROPPED = "The link to the controller dropped."
_PLAYING, _POWERED = 2, 7
# By bit of `safety_status_bits`.
_STOPS = {
    7: "an emergency stop",
    2: "a protective stop",
    4: "a safeguard stop",
    8: "a safety violation",
    9: "a safety fault",
}


class LinkLost(UnsafeMotion):
    """Nothing more can be sent. If the script still runs, the controller's watchdog will end it."""


class Controller:
    """It needs a process of its own, which can open no file or socket once this has connected."""

    def __init__(self, settings: Settings) -> None:
        self._settings, arm = settings, settings.rig.arm
        is_e_series = arm.model.endswith("e")
        self.cycle = 1 / 500 if is_e_series else 1 / 125
        self._timestamp, self._advanced = -1.0, time.monotonic()
        try:
            self._receive = RTDEReceiveInterface(settings.address, REPORT_RATE, list(_FIELDS))
            self._check_safety()
            self._control = RTDEControlInterface(settings.address, REPORT_RATE)
        except (RuntimeError, ValueError) as error:
            if "remote control" in str(error):
                raise UnsafeMotion("The arm is in local mode. Choose Remote Control.") from None
            raise ConfigError(f"ur_rtde cannot control {settings.address}: {error}") from None

        tool = arm.flange_from_gripper.matrix()
        self._do("setTcp", [*tool[:3, 3], *Rotation.from_matrix(tool[:3, :3]).as_rotvec()])
        self._do("setPayload", arm.payload, list(arm.payload_centre))
        if settings.zero_force and is_e_series:
            self._do("zeroFtSensor")
        self._check_kinematics()
        self._do("setWatchdog", 1 / settings.deadline)
        # After a drop, ur_rtde reconnects inside whichever call is under way, starts a script that
        # has no watchdog, and carries on. It has no switch for that, so it gets no more sockets.
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))

    def read(self) -> Reading:
        """Return the newest state. ur_rtde itself would give the last one for ever."""
        receive, now = self._receive, time.monotonic()
        if not (receive.isConnected() and self._control.isConnected()):
            raise LinkLost(_DROPPED)
        timestamp = receive.getTimestamp()
        if timestamp != self._timestamp:
            self._timestamp, self._advanced = timestamp, now
        elif now - self._advanced > self._settings.deadline:
            raise LinkLost(
                f"The link to the controller was silent for {self._settings.deadline} s."
            )
        self._check_safety()
        if receive.getRuntimeState() != _PLAYING:
            self._fail()
        force = float(np.linalg.norm(receive.getActualTCPForce()[:3]))
        return Reading(timestamp, self._advanced, np.array(receive.getActualQ()), force)

    def servo(self, joints: np.ndarray) -> None:
        # The script ignores the speed and the acceleration.
        self._do("servoJ", joints.tolist(), 0, 0, self.cycle, LOOKAHEAD, _GAIN)

    def stop_servo(self) -> None:
        self._do("servoStop", _DECELERATION)

    def set_freedrive(self, on: bool) -> None:
        self._do("teachMode" if on else "endTeachMode")

    def kick_watchdog(self) -> None:
        self._do("kickWatchdog")

    def halt(self) -> None:
        """Stop the arm and the script, if they still run."""
        with suppress(RuntimeError):
            self._control.servoStop(_DECELERATION)
            self._control.endTeachMode()
            self._control.stopScript()

    def _do(self, command: str, *arguments: object) -> None:
        try:
            obeyed = getattr(self._control, command)(*arguments)
        except RuntimeError:
            raise LinkLost(_DROPPED) from None
        if not obeyed:
            self._fail()

    def _fail(self) -> NoReturn:
        """Say why the script has stopped. The cause comes on a stream that may be a bit behind."""
        stamps: set[float] = set()
        end = time.monotonic() + self._settings.deadline
        while len(stamps) < 3 and time.monotonic() < end and self._receive.isConnected():
            stamps.add(self._receive.getTimestamp())
            time.sleep(0.002)
        self._check_safety()
        raise LinkLost(
            "The control script has stopped. The link dropped or was too slow for the controller's "
            "watchdog, or someone stopped it on the pendant."
        )

    def _check_safety(self) -> None:
        bits = self._receive.getSafetyStatusBits()
        for bit, name in _STOPS.items():
            if bits >> bit & 1:
                raise UnsafeMotion(f"The controller is in {name}. Clear it on the pendant.")
        if self._receive.getRobotMode() != _POWERED:
            raise UnsafeMotion("The arm is not powered. Start it on the pendant.")

    def _check_kinematics(self) -> None:
        """Refuse an arm that is not where the guard would think. The new tool shows a bit late."""
        arm, end = self._settings.rig.arm, time.monotonic() + self._settings.patience
        while True:
            reported = np.array(self._receive.getActualTCPPose())
            theirs = make_pose(reported[:3], Rotation.from_rotvec(reported[3:]).as_matrix())
            solver = getattr(ur_analytic_ik, arm.model)
            flange = solver.forward_kinematics(*self._receive.getActualQ())
            error = invert(flange @ arm.flange_from_gripper.matrix()) @ theirs
            distance = np.linalg.norm(error[:3, 3])
            angle = Rotation.from_matrix(error[:3, :3]).magnitude()
            if distance <= _MAX_DISTANCE and angle <= _MAX_ANGLE:
                if self._receive.getRuntimeState() == _PLAYING:
                    return
                if time.monotonic() > end:
                    self._fail()
            elif time.monotonic() > end:
                self.halt()
                raise ConfigError(
                    f"The controller at {self._settings.address} has the gripper "
                    f"{distance * 1000:.0f} mm and {np.degrees(angle):.1f} degrees from where a "
                    f"{arm.model} would. Check the rig's arm model."
                )
            time.sleep(1 / REPORT_RATE)
