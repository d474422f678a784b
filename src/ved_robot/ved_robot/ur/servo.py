"""The servo loop. It is a process of its own, which ends at the first fault.

ur_rtde holds the GIL while it connects, can block for minutes, and after a dropped link can crash.
"""

import gc
import os
import threading
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from queue import SimpleQueue

import numpy as np

from ved_core.errors import UnsafeMotion, VedError
from ved_robot.child import pipe_to_parent
from ved_robot.ur.controller import LOOKAHEAD, REPORT_RATE, Controller, LinkLost
from ved_robot.ur.link import PATIENCE, Order, Reading, Settings
from ved_robot.ur.path import Path

# servoStop blocks, and feeds no watchdog meanwhile. So the arm first comes to rest on its target.
_SETTLING = 2 * LOOKAHEAD
# After a stall, the target goes on from where it was, and does not leap to catch up.
_LONGEST_CYCLE = 0.02
# Radians within which a target is still where it began.
_STANDING = 1e-3


class Servo:
    def __init__(self, settings: Settings, controller: Controller, pipe: Connection) -> None:
        self._settings, self._controller, self._pipe = settings, controller, pipe
        # None asks the loop to stop the arm and return.
        self.orders: SimpleQueue[Order | None] = SimpleQueue()
        self._path: Path | None = None
        self._stopped: float | None = None
        self._free = self._ending = False
        self._tick, self._unanswered, self._force_limit = -1, 0, 0.0

    def run(self) -> None:
        due = before = time.monotonic()
        sent = -1.0
        gaps: list[float] = []
        while self._path or not self._ending:
            reading, now, was_moving = self._controller.read(), time.monotonic(), bool(self._path)
            while not self.orders.empty():
                self._take(self.orders.get(), reading)
            if self._path:
                self._move(self._path, reading, min(now - before, _LONGEST_CYCLE))
                gaps += [now - before] * was_moving
            else:
                self._controller.kick_watchdog()
            if reading.timestamp != sent:
                self._pipe.send(replace(reading, due=self._is_due(reading), gaps=tuple(gaps)))
                sent, gaps = reading.timestamp, []
            before = now
            due = max(due + (self._controller.cycle if self._path else 1 / REPORT_RATE), now)
            time.sleep(max(0, due - time.monotonic()))

    def _take(self, order: Order | None, reading: Reading) -> None:
        self._ending, self._unanswered = self._ending or order is None, 0
        order = Order() if order is None or self._ending else order
        limits = self._settings.rig.limits
        if order.joints is not None and not order.free:
            if self._path is None:
                self._path = Path(reading.joints, self._settings.period, limits.joint_speed)
                self._force_limit, self._start = 0.0, reading.joints
            self._path.add(order.joints)
            self._stopped = None
        elif self._path and self._stopped is None:
            self._path.stop()
            self._stopped = time.monotonic()
        if order.free != self._free and not (order.free and self._path):
            self._controller.set_freedrive(order.free)
            self._free = order.free

    def _move(self, path: Path, reading: Reading, seconds: float) -> None:
        limits = self._settings.rig.limits
        # Until it is sent somewhere, a contact that is there already may be unsteady.
        if not self._force_limit or np.abs(path.target - self._start).max() < _STANDING:
            self._force_limit = max(self._force_limit, limits.force_from(reading.force))
        # The guard checks this too, but only once a period.
        if not reading.force <= self._force_limit:
            raise UnsafeMotion(
                f"The contact force is {reading.force:.0f} N; the limit is {limits.force:.0f} N."
            )
        behind = np.abs(path.target - reading.joints).max()
        if not behind <= PATIENCE * limits.joint_speed:
            raise UnsafeMotion(
                f"The arm is {behind:.2f} rad behind its commands. Set the pendant's speed slider "
                "to 100%, and slow the arm with the rig's limits."
            )
        if self._stopped is not None and time.monotonic() - self._stopped > _SETTLING:
            self._controller.stop_servo()
            self._path = self._stopped = None
        else:
            self._controller.servo(path.advance(seconds))

    def _is_due(self, reading: Reading) -> bool:
        """Ask for an order once a period, but not while they are piled up."""
        period, patience = self._settings.period, self._settings.patience
        tick = int(reading.timestamp / period + 1e-3)
        if tick == self._tick or (self._path and self._path.backlog > 1.5 * period):
            return False
        if (self._path or self._free) and self._unanswered * period > patience:
            raise UnsafeMotion(f"The arm's node has sent no command for {patience} s.")
        self._tick, self._unanswered = tick, self._unanswered + 1
        return True


def _listen(pipe: Connection, servo: Servo, patience: float) -> None:
    with suppress(EOFError, OSError):
        while True:
            servo.orders.put(pipe.recv())
    # The driver is gone, so nobody else can end a loop that is stuck inside ur_rtde.
    servo.orders.put(None)
    time.sleep(patience)
    os._exit(1)


def main() -> None:
    pipe, controller = pipe_to_parent(), None
    settings: Settings = pipe.recv()
    try:
        controller = Controller(settings)
        servo = Servo(settings, controller, pipe)
        threading.Thread(target=_listen, args=(pipe, servo, settings.patience), daemon=True).start()
        # A collection that went through every import could outlast the watchdog.
        gc.freeze()
        servo.run()
    except (VedError, OSError) as error:
        if isinstance(error, LinkLost):
            controller = None
        with suppress(OSError):
            pipe.send(UnsafeMotion(str(error)) if isinstance(error, LinkLost) else error)
    if controller:
        controller.halt()
    # ur_rtde's destructors sleep, while its threads may be reconnecting.
    os._exit(0)


if __name__ == "__main__":
    main()
