"""A stand-in as the simulator sees it: show it the arm, and ask it what the motors should do."""

import os
from ipaddress import IPv4Address
from itertools import count

import numpy as np

from ved_core.errors import ConfigError, VedError
from ved_core.frames import ArmCommand, ArmState
from ved_core.rig import Arm
from ved_robot.child import Child
from ved_sim.stand_in.link import Fault, Status
from ved_sim.timing import ARM_PERIOD

_TIMEOUT = 120.0
_COUNT = count()


class StandIn:
    """Its timestamp is the simulator's time. Its link and its watchdog run on the wall clock."""

    def __init__(self, address: str, arm: Arm, state: ArmState) -> None:
        if not IPv4Address(address).is_loopback:
            raise ConfigError(f"A stand-in listens on loopback only; got {address}.")
        self._child = Child("ved_sim.stand_in.server")
        self._state, self._joints, self.servoing = state, state.joints, False
        try:
            self._ask((address, arm, state))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._child.pipe.close()
        self._child.end(1)

    def status(self) -> Status:
        return self._ask(None)

    def suffer(self, fault: Fault) -> None:
        self._ask(fault)

    def show(self, state: ArmState) -> None:
        self._state = state
        self._ask(state)

    def place(self, state: ArmState) -> None:
        """Hold the arm and the fingers where a new scene has put them."""
        self._state, self._joints = state, state.joints
        self._ask(float(state.width))

    def command(self) -> ArmCommand:
        """Return the motors' next target. As with servoJ, it trails by the lookahead."""
        status = self.status()
        if status.target is not None:
            trailing = np.exp(-ARM_PERIOD / max(status.lookahead, 1e-3))
            self._joints = status.target + trailing * (self._joints - status.target)
        elif self.servoing:
            self._joints = self._state.joints
        self.servoing = status.target is not None
        return ArmCommand(self._joints, status.width)

    def _ask(self, request: object) -> Status:
        try:
            self._child.pipe.send(request)
            if not self._child.pipe.poll(_TIMEOUT):
                raise TimeoutError
            reply: Status | VedError = self._child.pipe.recv()
        except (EOFError, OSError):
            raise VedError("A stand-in controller has died, or does not answer.") from None
        if isinstance(reply, VedError):
            raise reply
        return reply


def private_address() -> str:
    """Return a loopback address made of the process id and a count, so that runs do not collide."""

    return str(IPv4Address("127.0.0.0") + (1 + os.getpid() % 250_000) * 64 + next(_COUNT) % 63 + 1)
