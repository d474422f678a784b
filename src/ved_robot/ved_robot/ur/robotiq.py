"""A Robotiq 2F-85, through the port that its URCap opens at the arm's address."""

import socket
import time

import numpy as np

from ved_core.errors import ConfigError, UnsafeMotion
from ved_core.rig import Arm
from ved_robot.description import GRIPPER_OPENING

PORT = 63352
_FORCES = (20.0, 235.0)
_ACTIVE = 3
_ACTIVATION_TIME = 15.0
# The gripper has this many readings in which to show that it has taken a request.
_MAX_UNECHOED = 20


class Robotiq:
    """Widths are in metres. One thread at a time may use it. Every fault raises UnsafeMotion."""

    def __init__(self, arm: Arm, address: str, timeout: float) -> None:
        self._counts = arm.gripper_counts
        self._force = round(np.interp(arm.grip_force, _FORCES, (0, 255)))
        self._requested: int | None = None
        self._unechoed = 0
        try:
            self._socket = socket.create_connection((address, PORT), timeout)
        except OSError as error:
            raise ConfigError(
                f"No gripper answers at {address}:{PORT} ({error}). It needs Robotiq's URCap, "
                "which does not work beside the RS485 URCap."
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self) -> None:
        self._socket.close()

    def width(self) -> float:
        """Return the gap between the fingers, if the gripper is sound."""
        if self._get("FLT") or self._get("STA") != _ACTIVE:
            code = self._get("FLT")
            raise UnsafeMotion(
                f"The gripper {f'reports fault {code}' if code else 'is not activated'}. Resetting "
                "the fault activates it, which closes and opens the fingers."
            )
        if self._requested is not None:
            self._unechoed = 0 if self._get("PRE") == self._requested else self._unechoed + 1
            if self._unechoed > _MAX_UNECHOED:
                raise UnsafeMotion("The gripper acknowledges requests, but does not take them.")
        return float(np.interp(self._get("POS"), self._counts, (GRIPPER_OPENING, 0)))

    def move(self, width: float) -> None:
        """Start toward a width, and return at once."""
        if not np.isfinite(width):
            raise UnsafeMotion("The gripper was sent a width that is not finite.")
        count = round(np.interp(-width, (-GRIPPER_OPENING, 0), self._counts))
        if count != self._requested:
            self._set(f"POS {count} SPE 255 FOR {self._force} GTO 1")
            self._requested = count

    def forget_request(self) -> None:
        """Let the pendant work the gripper until the next `move`. The grip stays as it is."""
        self._requested, self._unechoed = None, 0

    def activate(self) -> None:
        """Reset a gripper that needs it. That moves its fingers."""
        if self._get("STA") == _ACTIVE and not self._get("FLT"):
            return
        end = time.monotonic() + _ACTIVATION_TIME
        for request, status in (("ACT 0 ATR 0", 0), ("ACT 1", _ACTIVE)):
            self._set(request)
            while self._get("STA") != status:
                if time.monotonic() > end:
                    raise UnsafeMotion("The gripper does not activate. Check its cable.")
                time.sleep(0.02)

    def _get(self, name: str) -> int:
        reply = self._ask(f"GET {name}", b"\n")
        match reply.split():
            case [word, value] if word == name and value.isdigit():
                return int(value)
            case [word, value] if word == name and "?" in value:
                raise UnsafeMotion("The gripper gives no values, as in an emergency stop.")
        raise UnsafeMotion(f"The gripper answered GET {name} with {reply!r}.")

    def _set(self, values: str) -> None:
        self._ask(f"SET {values}", b"ack")

    def _ask(self, request: str, ending: bytes) -> str:
        reply = b""
        try:
            self._socket.sendall(f"{request}\n".encode())
            # Some versions put a newline after `ack`, which then leads the next reply.
            while ending not in reply.lstrip():
                if not (part := self._socket.recv(256)):
                    raise ConnectionError("closed by the controller")
                reply += part
        except TimeoutError:
            raise UnsafeMotion(f"The link to the gripper was silent after {request}.") from None
        except OSError as error:
            raise UnsafeMotion(f"The link to the gripper dropped: {error}.") from None
        return reply.decode(errors="replace").strip()
