"""A stand-in's process. It must not be its client's: ur_rtde holds the GIL while it connects."""

import asyncio
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from ved_core.errors import ConfigError
from ved_core.frames import ArmState
from ved_core.rig import Arm
from ved_robot.child import pipe_to_parent
from ved_sim.stand_in.controller import Controller
from ved_sim.stand_in.gripper import Gripper
from ved_sim.stand_in.link import Fault, Status
from ved_sim.stand_in.rtde import Session

_RTDE, _DASHBOARD, _SCRIPT, _GRIPPER = 30004, 29999, 30003, 63352
# The gripper's code for an internal fault, which needs a reset.
_INTERNAL_FAULT = 12


class Server:
    def __init__(self, arm: Arm, state: ArmState) -> None:
        self.controller = Controller(arm.model, state)
        self.gripper = Gripper(arm.gripper_counts, state.width)
        self.clients: set[Client] = set()

    def handle(self, request: ArmState | Fault | float | None) -> Status:
        """Take the arm's new state, a fault, or the width that a new scene opens the fingers to."""
        controller, gripper = self.controller, self.gripper
        if isinstance(request, ArmState):
            controller.show(request)
            gripper.show(request.width)
        elif isinstance(request, float):
            gripper.wanted = request
        elif request in (Fault.LINK_DROP, Fault.CONTROL_DROP):
            for client in list(self.clients):
                if request == Fault.LINK_DROP or client.session.inputs:
                    client.transport.abort()
        elif request == Fault.GRIPPER_FAULT:
            gripper.registers["FLT"] = _INTERNAL_FAULT
        elif request == Fault.GRIPPER_OFF:
            gripper.registers["ACT"] = 0
        elif request:
            controller.suffer(request)
        return Status(
            controller.target,
            controller.lookahead,
            gripper.wanted,
            controller.playing,
            controller.freedrive,
            controller.tool,
            controller.payload,
            any(client.session.inputs for client in self.clients),
            controller.uploads,
        )

    def dashboard(self, request: str) -> str:
        if request == "stop":
            self.controller.stop_script()
        replies = {
            "stop": "Stopped",
            "PolyscopeVersion": f"URSoftware {'.'.join(map(str, self.controller.version))}",
            "get serial number": "20000000000",
            "is in remote control": str(Fault.LOCAL_MODE not in self.controller.faults).lower(),
        }
        return replies.get(request, f"could not understand: '{request}'") + "\n"


class Client(asyncio.Protocol):
    def __init__(self, server: Server, port: int) -> None:
        self._server, self._port, self._unread = server, port, b""
        self.session = Session(server.controller)

    def connection_made(self, transport: Any) -> None:
        self.transport: asyncio.Transport = transport
        self._server.clients.add(self)
        if self._port == _DASHBOARD:
            self._send(b"Connected: ved's stand-in for a UR dashboard\n")
        elif self._port == _RTDE:
            self._report(asyncio.get_running_loop().time())

    def connection_lost(self, exc: Exception | None) -> None:
        self._server.clients.discard(self)

    def data_received(self, data: bytes) -> None:
        server = self._server
        if Fault.LINK_SILENT in server.controller.faults:
            return
        if self._port == _RTDE:
            taken = any(other.session.inputs for other in server.clients - {self})
            self._send(self.session.feed(data, registers_taken=taken))
            return
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in (line.decode(errors="replace") for line in lines):
            if self._port == _DASHBOARD:
                self._send(server.dashboard(line.strip()).encode())
            elif self._port == _GRIPPER:
                powered = Fault.EMERGENCY_STOP not in server.controller.faults
                self._send(server.gripper.answer(line, powered=powered).encode())
            elif line == "end":
                # Only a whole program's `end` is not indented.
                server.controller.start_script()

    def _report(self, due: float) -> None:
        if self.transport.is_closing():
            return
        if self.session.started and not self.transport.get_write_buffer_size():
            self._send(self.session.report())
        loop = asyncio.get_running_loop()
        due = max(due + self.session.period, loop.time())
        loop.call_at(due, self._report, due)

    def _send(self, data: bytes) -> None:
        if Fault.LINK_SILENT not in self._server.controller.faults:
            self.transport.write(data)


async def _serve(pipe: Connection) -> None:
    address, arm, state = pipe.recv()
    server, loop, ended = Server(arm, state), asyncio.get_running_loop(), asyncio.Event()
    try:
        for port in (_DASHBOARD, _SCRIPT, _GRIPPER, _RTDE):
            await loop.create_server(partial(Client, server, port), address, port)
    except OSError as error:
        pipe.send(ConfigError(f"A stand-in cannot listen at {address}: {error.strerror}."))
        return
    pipe.send(server.handle(None))

    def on_request() -> None:
        try:
            pipe.send(server.handle(pipe.recv()))
        except (EOFError, OSError):
            ended.set()

    loop.add_reader(pipe.fileno(), on_request)
    while not ended.is_set():
        server.controller.check_watchdog()
        await asyncio.sleep(0.01)


if __name__ == "__main__":
    asyncio.run(_serve(pipe_to_parent()))
