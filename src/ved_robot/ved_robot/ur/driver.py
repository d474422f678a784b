"""One connection to an arm and its gripper. The first fault ends it; a reset makes another."""

import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from ved_core.errors import ConfigError, UnsafeMotion, VedError
from ved_core.frames import ArmCommand
from ved_robot.child import Child
from ved_robot.ur.link import Order, Reading, Settings
from ved_robot.ur.robotiq import Robotiq

RTDE_PORT = 30004
_SETUP_TIME = 60.0


def wait_for_controller(address: str, timeout: float) -> None:
    """ur_rtde would wait for minutes at an address where nothing is."""
    end = time.monotonic() + timeout
    while True:
        try:
            socket.create_connection((address, RTDE_PORT), timeout).close()
            return
        except OSError as error:
            if time.monotonic() > end:
                raise ConfigError(f"No UR controller answers at {address}: {error}.") from None
            time.sleep(0.1)


class Driver:
    """Calls back from its own threads: with each reading and width, and once with its fault.

    Args:
        activate: Whether a gripper may be activated, which moves its fingers.
    """

    def __init__(
        self,
        settings: Settings,
        on_reading: Callable[[Reading, float], None],
        on_fault: Callable[[str], None],
        *,
        activate: bool = False,
    ) -> None:
        self._settings, self._ended, self._lock = settings, False, threading.Lock()
        self._on_reading, self._on_fault = on_reading, on_fault
        self._gripper = Robotiq(settings.rig.arm, settings.address, settings.patience)
        self.child = Child("ved_robot.ur.servo")
        # The gripper has a thread, so that waiting for it delays no stop and no news of a fault.
        self._gripping = ThreadPoolExecutor(max_workers=1)
        self._unreported: Future[None] | None = None
        self._width: float | None = None
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        try:
            self.child.pipe.send(settings)
            first = self._receive(_SETUP_TIME)
        except BaseException:
            self.child.end(0)
            self._gripper.close()
            raise
        # Activation takes seconds, in which the servo process must still be listened to.
        ready = self._gripping.submit(self._start_gripper, activate)
        self._handle(first)
        self._watcher.start()
        try:
            ready.result()
        except BaseException:
            self.close()
            raise

    def command(self, command: ArmCommand | None, *, free: bool = False) -> None:
        """Pass on a guarded command, or with None stop. After a fault this does nothing."""
        with self._lock, suppress(OSError):
            if self._ended:
                return
            self.child.pipe.send(Order(command.joints if command else None, free))
            if command:
                self._use_gripper(lambda: self._gripper.move(command.width))
            else:
                self._use_gripper(self._gripper.forget_request)

    def close(self) -> None:
        """Stop the arm, end the control script, and let go of the controller."""
        self._end("")
        self._watcher.join()
        self._gripping.shutdown()
        self._gripper.close()
        self.child.pipe.close()

    def _start_gripper(self, activate: bool) -> None:
        try:
            if activate:
                self._gripper.activate()
            self._width = self._gripper.width()
        except UnsafeMotion:
            self._end("")
            raise

    def _end(self, fault: str) -> None:
        with self._lock, suppress(OSError):
            first, self._ended = not self._ended, True
            self.child.pipe.send(None)
        if first and fault:
            self._on_fault(fault)

    def _watch(self) -> None:
        # Long enough for the servo process to report a silent link itself.
        timeout = self._settings.patience + self._settings.deadline / 2
        try:
            while True:
                self._handle(self._receive(timeout))
        except Exception as error:
            self._end(str(error) or repr(error))
        self.child.end(self._settings.patience)

    def _receive(self, timeout: float) -> Reading:
        try:
            if not self.child.pipe.poll(timeout):
                raise UnsafeMotion(f"The servo process has not answered for {timeout} s.")
            message: Reading | VedError = self.child.pipe.recv()
        except (EOFError, OSError):
            raise UnsafeMotion("The servo process died, as it can when a link drops.") from None
        if isinstance(message, VedError):
            raise message
        return message

    def _handle(self, reading: Reading) -> None:
        if not reading.due:
            if self._width is not None and not self._ended:
                self._on_reading(reading, self._width)
            return

        def with_fresh_width() -> None:
            self._width = self._gripper.width()
            self._on_reading(reading, self._width)

        if self._unreported:
            self._unreported.cancel()
        self._unreported = self._use_gripper(with_fresh_width)

    def _use_gripper(self, work: Callable[[], None]) -> Future[None]:
        def guarded() -> None:
            try:
                if not self._ended:
                    work()
            except Exception as error:
                self._end(str(error) or repr(error))

        return self._gripping.submit(guarded)
