"""One client's conversation in RTDE, protocol version 2."""

import re
import struct
from typing import Any

from ved_sim.stand_in.controller import Controller

_FORMATS = {
    "VECTOR6D": "6d",
    "VECTOR3D": "3d",
    "VECTOR6INT32": "6i",
    "DOUBLE": "d",
    "INT32": "i",
    "UINT32": "I",
    "UINT64": "Q",
}
# Every field of ur_rtde's default recipes. Those that the controller does not model read zero.
_FIELDS = {
    "VECTOR6D": r"(target|actual)_(q|qd|qdd|current|moment|TCP_pose|TCP_speed)|actual_TCP_force"
    r"|joint_(control_output|temperatures)|actual_joint_voltage|ft_raw_wrench|payload_inertia"
    r"|external_force_torque",
    "VECTOR3D": r"actual_tool_accelerometer|payload_cog",
    "VECTOR6INT32": r"joint_mode",
    "DOUBLE": r"timestamp|speed_scaling|target_speed_fraction|payload|standard_analog_(in|out)put\d"
    r"|actual_(execution_time|momentum|main_voltage|robot_voltage|robot_current)"
    r"|(in|out)put_double_register_\d+",
    "INT32": r"robot_mode|safety_mode|(in|out)put_int_register_\d+",
    "UINT32": r"runtime_state|(robot|safety)_status_bits",
    "UINT64": r"actual_digital_(in|out)put_bits",
}


class Recipe:
    def __init__(self, names: bytes) -> None:
        self.names = [name for name in names.decode().split(",") if name]
        self.types = [
            next(
                (kind for kind, known in _FIELDS.items() if re.fullmatch(known, name)), "NOT_FOUND"
            )
            for name in self.names
        ]
        formats = [_FORMATS.get(kind, "0x") for kind in self.types]
        self._sizes = [int(text[:-1] or 1) for text in formats]
        self._struct = struct.Struct(">" + "".join(formats))

    def pack(self, fields: Any) -> bytes:
        values: list[Any] = []
        for name, size in zip(self.names, self._sizes, strict=True):
            values.extend([fields.get(name, 0)] if size == 1 else fields.get(name, [0] * size))
        return self._struct.pack(*values)

    def unpack(self, data: bytes) -> dict[str, Any]:
        """Return the fields that are one number, which all registers are."""
        values = iter(self._struct.unpack_from(data))
        fields = {
            name: [next(values) for _ in range(size)]
            for name, size in zip(self.names, self._sizes, strict=True)
        }
        return {name: numbers[0] for name, numbers in fields.items() if len(numbers) == 1}


class Session:
    def __init__(self, controller: Controller) -> None:
        self._controller, self._buffer = controller, b""
        self._output = Recipe(b"")
        self.inputs: list[Recipe] = []
        self.period, self.started = 1 / 125, False

    def feed(self, data: bytes, *, registers_taken: bool) -> bytes:
        """Take what has arrived, and return the replies."""
        self._buffer, replies = self._buffer + data, b""
        while len(self._buffer) >= (size := max(int.from_bytes(self._buffer[:2]), 3)):
            kind, body, self._buffer = self._buffer[2:3], self._buffer[3:size], self._buffer[size:]
            if (reply := self._answer(kind, body, registers_taken)) is not None:
                replies += _packet(kind, reply)
        return replies

    def report(self) -> bytes:
        return _packet(b"U", b"\1" + self._output.pack(self._controller.outputs()))

    def _answer(self, kind: bytes, body: bytes, registers_taken: bool) -> bytes | None:
        match kind:
            case b"U" if body and 1 <= body[0] <= len(self.inputs):
                self._controller.take(self.inputs[body[0] - 1].unpack(body[1:]))
            case b"V":
                return bytes([int.from_bytes(body) == 2])
            case b"v":
                return struct.pack(">4I", *self._controller.version)
            case b"O":
                fastest = 500 if self._controller.version[0] > 3 else 125
                self.period = 1 / min(max(struct.unpack_from(">d", body)[0], 1), fastest)
                self._output = Recipe(body[8:])
                return b"\1" + ",".join(self._output.types).encode()
            case b"I" if registers_taken:
                return b"\0" + ",".join("IN_USE" for _ in Recipe(body).names).encode()
            case b"I":
                self.inputs.append(Recipe(body))
                return bytes([len(self.inputs)]) + ",".join(self.inputs[-1].types).encode()
            case b"S" | b"P":
                self.started = kind == b"S"
                return b"\1"
        return None


def _packet(kind: bytes, body: bytes) -> bytes:
    return (len(body) + 3).to_bytes(2) + kind + body
