"""What a UR controller does while it runs ur_rtde 1.6.6's script. It interprets no URScript."""

import sys
import time
from collections import defaultdict
from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np
import ur_analytic_ik
from scipy.spatial.transform import Rotation

from ved_core.frames import ArmState
from ved_core.poses import invert, make_pose
from ved_sim.stand_in.link import Fault

_READY, _DONE = 1, 2
_STOPPED, _PLAYING, _PAUSED = 1, 2, 4
_SAFETY_BITS = {Fault.PROTECTIVE_STOP: 2, Fault.SAFEGUARD_STOP: 4, Fault.EMERGENCY_STOP: 7}
# While the simulator waits, the timestamp creeps on by this much a report, as a sign of life.
_CREEP = 1e-9


class Command(IntEnum):
    """The script's private numbers, for the commands that are modelled."""

    NONE = 0
    ZERO_FORCE = 8
    SERVO_J = 11
    SERVO_STOP = 16
    SET_PAYLOAD = 17
    TEACH = 18
    END_TEACH = 19
    SERVO_L = 24
    SET_TCP = 29
    PROTECTIVE_STOP = 31
    STOP_L = 33
    STOP_J = 34
    SET_WATCHDOG = 35
    STOP_SCRIPT = 255


class Controller:
    def __init__(self, model: str, state: ArmState) -> None:
        self.version = (5, 12, 6, 0) if model.endswith("e") else (3, 15, 8, 0)
        self._solver = getattr(ur_analytic_ik, model)
        # Whoever used the arm last has left another tool set.
        self.tool: tuple[float, ...] = (0.02, 0.0, 0.05, 0.0, 0.0, 0.5)
        self.payload, self.lookahead, self.uploads = 0.0, 0.1, 0
        self.faults: set[Fault] = set()
        self._inputs: dict[str, Any] = defaultdict(int)
        self._answer, self._zero = 0, 0.0
        self.stop_script()
        self.show(state)

    def show(self, state: ArmState) -> None:
        """Take the simulated arm's state, and its time."""
        self._state, self._timestamp = state, state.stamp
        pose = self._solver.forward_kinematics(*state.joints) @ _pose_of(self.tool)
        self._pose = [*pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_rotvec()]

    def outputs(self) -> Mapping[str, Any]:
        """Return the fields that are modelled."""
        self._timestamp += _CREEP
        stops = sum(1 << bit for fault, bit in _SAFETY_BITS.items() if fault in self.faults)
        runtime = _PAUSED if stops else _PLAYING
        return {
            "timestamp": self._timestamp,
            "actual_q": self._state.joints,
            "target_q": self._state.joints if self.target is None else self.target,
            "actual_TCP_pose": self._pose,
            "actual_TCP_force": (0, 0, self._state.force - self._zero, 0, 0, 0),
            "robot_mode": 7,
            "speed_scaling": 1,
            "target_speed_fraction": 1,
            "payload": self.payload,
            "runtime_state": runtime if self.playing else _STOPPED,
            "robot_status_bits": 1 + 2 * self.playing,
            "safety_status_bits": stops or 1,
            "output_int_register_0": self._answer,
        }

    def start_script(self) -> None:
        self.stop_script()
        if self.faults.isdisjoint({*_SAFETY_BITS, Fault.LOCAL_MODE}):
            self.playing, self._answer = True, _READY
            self.uploads += 1

    def stop_script(self, error: str = "") -> None:
        if error:
            print(f"The stand-in's script has ended: {error}.", file=sys.stderr)
        self.target: np.ndarray | None = None
        self.playing = self.freedrive = False
        self._watchdog, self._fed = np.inf, time.monotonic()

    def suffer(self, fault: Fault) -> None:
        if fault == Fault.CLEAR:
            self.faults.clear()
            return
        self.faults.add(fault)
        if fault in _SAFETY_BITS or fault == Fault.LOCAL_MODE:
            # As on a real arm, commands go on failing after the unlock, until a new upload.
            self.stop_script()

    def check_watchdog(self) -> None:
        if time.monotonic() - self._fed > self._watchdog:
            self.stop_script("its watchdog was not fed")

    def take(self, inputs: Mapping[str, Any]) -> None:
        """Take new values of the input registers, and obey the command in them."""
        self._inputs.update(inputs)
        self._fed = time.monotonic()
        command = self._inputs["input_int_register_0"]
        if not self.playing:
            return
        values = [self._inputs[f"input_double_register_{index}"] for index in range(11)]
        if command in (Command.SERVO_J, Command.SERVO_L):
            self._servo(np.array(values[:6]), is_pose=command == Command.SERVO_L)
            self._answer, self.lookahead = _READY, values[9]
        elif command == Command.NONE:
            self._answer = _READY
        elif self._answer == _READY:
            self._answer = _DONE
            self._obey(command, values)

    def _servo(self, target: np.ndarray, *, is_pose: bool) -> None:
        if self.freedrive or not np.isfinite(target).all():
            self.stop_script("it was told to servo in freedrive, or to a value that is not finite")
        elif not is_pose:
            self.target = target
        else:
            flange = _pose_of(tuple(target)) @ invert(_pose_of(self.tool))
            if solutions := self._solver.inverse_kinematics_closest(flange, *self._state.joints):
                self.target = np.ravel(solutions[0])
            else:
                self.stop_script("a pose is out of reach")

    def _obey(self, command: int, values: list[float]) -> None:
        match command:
            case Command.ZERO_FORCE:
                self._zero = self._state.force
            case Command.SERVO_STOP | Command.STOP_J | Command.STOP_L:
                self.target = None
            case Command.SET_PAYLOAD:
                self.payload = values[0]
            case Command.TEACH | Command.END_TEACH:
                self.freedrive = command == Command.TEACH
            case Command.SET_TCP:
                self.tool, timestamp = tuple(values[:6]), self._timestamp
                self.show(self._state)
                self._timestamp = timestamp
            case Command.SET_WATCHDOG:
                self._watchdog = 1 / values[0]
            case Command.PROTECTIVE_STOP:
                self.suffer(Fault.PROTECTIVE_STOP)
            case Command.STOP_SCRIPT:
                self.stop_script()
            case _:
                self.stop_script(f"command {command} is not modelled")


def _pose_of(values: tuple[float, ...]) -> np.ndarray:
    return make_pose(values[:3], Rotation.from_rotvec(values[3:]).as_matrix())
