"""A Robotiq 2F-85's registers, as its URCap shows them."""

import time

import numpy as np

from ved_robot.description import GRIPPER_OPENING

_ACTIVATION_TIME = 0.2


class Gripper:
    """It starts activated and open. `counts` are its end stops, short of 0 and 255."""

    def __init__(self, counts: tuple[int, int], width: float) -> None:
        self._counts, self._active_from = counts, 0.0
        self.registers = {"ACT": 1, "ATR": 0, "GTO": 0, "SPE": 0, "FOR": 0, "FLT": 0, "PRE": 0}
        self.wanted = self._width = self._before = width

    def show(self, width: float) -> None:
        self._before, self._width = self._width, width

    def answer(self, request: str, *, powered: bool) -> str:
        match request.split():
            case ["GET", name] if name in self._readable():
                return f"{name} {self._readable()[name] if powered else '?'}\n"
            case ["SET", *words] if len(words) % 2 == 0 and all(map(str.isdigit, words[1::2])):
                for name, value in zip(words[::2], words[1::2], strict=True):
                    self._set(name, int(value))
                if powered and self._is_ready() and self.registers["GTO"] and "POS" in words:
                    widths = (GRIPPER_OPENING, 0)
                    self.wanted = float(np.interp(self.registers["PRE"], self._counts, widths))
                return "ack"
        return "?\n"

    def _set(self, name: str, value: int) -> None:
        if name == "ACT" and not value:
            self.registers["FLT"] = 0
        elif name == "ACT" and not self.registers["ACT"]:
            self._active_from, self.wanted = time.monotonic() + _ACTIVATION_TIME, GRIPPER_OPENING
        self.registers["PRE" if name == "POS" else name] = min(value, 255)

    def _is_ready(self) -> bool:
        activated = self.registers["ACT"] and time.monotonic() >= self._active_from
        return bool(activated) and not self.registers["FLT"]

    def _readable(self) -> dict[str, int]:
        status = self.registers["ACT"] and (3 if time.monotonic() >= self._active_from else 1)
        if abs(self._width - self.wanted) < 0.001:
            contact = 3
        elif abs(self._width - self._before) > 0.0002:
            contact = 0
        else:
            contact = 2 if self._width > self.wanted else 1
        position = round(np.interp(-self._width, (-GRIPPER_OPENING, 0), self._counts))
        return self.registers | {"STA": status, "OBJ": contact, "POS": position}
