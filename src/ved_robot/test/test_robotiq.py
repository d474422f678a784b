"""The gripper's client against scripted replies, which come a byte at a time."""

import socket
import threading
import time
from contextlib import closing, contextmanager

import pytest

from ved_core.errors import ConfigError, UnsafeMotion
from ved_robot.ur.robotiq import PORT, Robotiq
from ved_sim.stand_in.handle import private_address

SOUND = {"FLT": "00", "STA": "3", "POS": "78", "PRE": "000"}


@contextmanager
def gripper_with(arm, registers, ack="ack", timeout=30):
    address, requests = private_address(), []

    def serve():
        with server.accept()[0] as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for line in client.makefile():
                requests.append(line.strip())
                name = line.split()[1]
                if name in registers or line.startswith("SET"):
                    reply = ack if line.startswith("SET") else f"{name} {registers[name]}\n"
                    for character in reply:
                        client.sendall(character.encode())
                        time.sleep(0.0002)

    with socket.create_server((address, PORT)) as server:
        threading.Thread(target=serve, daemon=True).start()
        with closing(Robotiq(arm, address, timeout)) as gripper:
            yield gripper, requests


@pytest.mark.parametrize("ack", ["ack", "ack\n"])
def test_widths_are_metres_between_the_calibrated_end_stops(ack, rig):
    with gripper_with(rig.arm, SOUND, ack) as (gripper, requests):
        for width in (0.2, 0.085, 0.034, -1):
            gripper.move(width)
        assert requests == [f"SET POS {count} SPE 255 FOR 24 GTO 1" for count in (3, 138, 228)]
        assert gripper.width() == pytest.approx(0.085 * 2 / 3)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"FLT": "14"}, "reports fault 14"),
        ({"STA": "0"}, "not activated"),
        ({"POS": "?"}, "emergency stop"),
        ({"POS": "a lot"}, "answered GET POS"),
        ({}, "does not take them"),
    ],
)
def test_a_gripper_that_is_not_sound_is_a_fault(changes, cause, rig):
    with gripper_with(rig.arm, SOUND | changes) as (gripper, _):
        gripper.move(0.04)
        with pytest.raises(UnsafeMotion, match=cause):
            [gripper.width() for _ in range(25)]


def test_a_silent_or_absent_gripper_is_named(rig):
    with (
        gripper_with(rig.arm, {}, timeout=0.3) as (gripper, _),
        pytest.raises(UnsafeMotion, match="silent"),
    ):
        gripper.width()
    with pytest.raises(ConfigError, match="URCap"):
        Robotiq(rig.arm, private_address(), 1)
