"""The driver and the real ur_rtde against the stand-in, behind which is an ideal arm."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from ved_core.errors import ConfigError, UnsafeMotion
from ved_core.frames import ArmCommand, ArmState
from ved_robot.ur.driver import Driver, wait_for_controller
from ved_robot.ur.link import Settings
from ved_sim.stand_in.handle import StandIn, private_address
from ved_sim.stand_in.link import Fault

pytest.importorskip("rtde_control", reason="the ur extra is not installed")
pytestmark = pytest.mark.realtime


def until(done):
    end = time.monotonic() + 60
    while not done():
        assert time.monotonic() < end
        time.sleep(0.005)


class Bench:
    def __init__(self, rig):
        self.home, address = np.array(rig.arm.home), private_address()
        self.state = ArmState(1.0, self.home, 0.085, 0.0)
        self.stand_in = StandIn(address, rig.arm, self.state)
        self.settings, self.driver = Settings(rig, address, 0.05, deadline=2.0), None

    def connect(self, activate=False, **changes):
        self.readings, self.faults, self.gaps = [], [], []
        settings = replace(self.settings, **changes)
        self.driver = Driver(settings, self.on_reading, self.faults.append, activate=activate)
        until(lambda: self.readings)

    def on_reading(self, reading, width):
        self.gaps += reading.gaps
        self.readings += [(reading, width)] * reading.due

    def disconnect(self):
        if self.driver:
            self.driver.close()
        self.driver = None
        self.stand_in.suffer(Fault.CLEAR)
        until(lambda: not self.stand_in.status().controlled)

    def tick(self, force=0.0):
        command, now = self.stand_in.command(), self.state.stamp + 0.05
        self.state = ArmState(now, command.joints, command.width, force)
        self.stand_in.show(self.state)
        until(lambda: self.faults or self.readings[-1][0].timestamp >= now)

    def move(self, by=0.02, width=0.085):
        joints = self.state.joints + by
        self.driver.command(ArmCommand(joints, width))
        until(lambda: np.array_equal(self.stand_in.status().target, joints))
        return joints

    def fault(self):
        """Return the driver's one fault, once its process has ended and the script has too."""
        until(lambda: self.faults and self.driver.child.process.poll() is not None)
        self.driver.command(ArmCommand(self.state.joints + 0.01, 0.0))
        until(lambda: not self.stand_in.status().playing)
        (fault,) = self.faults
        return fault

    def client(self, code):
        """Run ur_rtde by itself, in a process that it is free to crash."""
        start = (
            "import os, time, rtde_control, rtde_receive\n"
            f"address = '{self.settings.address}'\n"
            "def until(done):\n"
            "    while not done(): time.sleep(0.01)\n"
        )
        command = [sys.executable, "-u", "-c", f"{start}{code}\nos._exit(0)"]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=60, check=True
        ).stdout


@pytest.fixture(scope="module")
def shared(rig):
    bench = Bench(rig)
    with closing(bench.stand_in):
        yield bench


@pytest.fixture
def bench(shared):
    yield shared
    shared.disconnect()


@pytest.mark.parametrize(("model", "rate"), [("ur3", 125), ("ur3e", 500)])
def test_each_series_gets_its_tool_and_follows_at_its_controllers_rate(model, rate, rig):
    bench = Bench(rig.replace(arm=rig.arm.replace(model=model)))
    with closing(bench.stand_in):
        assert bench.stand_in.status().tool[2] != 0.163
        bench.connect()
        status = bench.stand_in.status()
        assert status.tool == pytest.approx((0, 0, 0.163, 0, 0, np.pi / 2), abs=1e-5)
        assert (status.payload, status.target, status.width) == (0.9, None, 0.085)
        joints = bench.move(width=0.03)
        until(lambda: len(bench.gaps) > 50 and bench.stand_in.status().width < 0.08)
        for _ in range(12):
            bench.tick()
        reading, width = bench.readings[-1]
        np.testing.assert_allclose(reading.joints, joints, atol=1e-6)
        assert width == pytest.approx(0.03, abs=0.0004)
        # Load only makes cycles longer, but for the one that follows a late one.
        assert np.mean(bench.gaps) > 0.95 / rate
        bench.disconnect()
        assert (bench.faults, bench.stand_in.status().playing) == ([], False)


def test_an_arm_of_another_model_is_refused_before_it_moves(bench, rig):
    with pytest.raises(ConfigError, match="from where a ur5 would"):
        bench.connect(rig=rig.replace(arm=rig.arm.replace(model="ur5")))


def test_a_second_driver_is_refused_and_the_first_goes_on(bench):
    bench.connect()
    with pytest.raises(ConfigError, match="already in use"):
        Driver(bench.settings, print, print)
    bench.move()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fault.SAFEGUARD_STOP, "safeguard stop"),
        (Fault.EMERGENCY_STOP, "emergency stop"),
        (Fault.LOCAL_MODE, "local mode|script"),
    ],
)
def test_a_stop_latches_and_bars_a_new_connection_until_a_person_clears_it(fault, cause, bench):
    bench.connect()
    bench.move()
    bench.stand_in.suffer(fault)
    assert any(word in bench.fault() for word in cause.split("|"))
    bench.driver.close()
    with pytest.raises(UnsafeMotion, match=cause.split("|")[0]):
        bench.connect()


@pytest.mark.parametrize(
    ("joints", "width", "cause"),
    [
        (np.full(6, np.nan), 0.0, "six finite angles"),
        (np.zeros(6), 0.0, "jumps by"),
        (None, np.nan, "width that is not finite"),
    ],
)
def test_a_bad_command_never_reaches_the_controller(joints, width, cause, bench, capfd):
    bench.connect()
    bench.driver.command(ArmCommand(bench.state.joints if joints is None else joints, width))
    assert cause in bench.fault()
    assert "stand-in's script has ended" not in capfd.readouterr().err


def test_a_frozen_servo_process_trips_the_watchdog_and_is_killed(bench):
    bench.connect()
    bench.move()
    os.kill(bench.driver.child.process.pid, signal.SIGSTOP)
    assert "has not answered" in bench.fault()


def test_ur_rtde_cannot_reconnect_and_carry_on_after_a_drop(bench):
    bench.connect()
    bench.move()
    uploads = bench.stand_in.status().uploads
    bench.stand_in.suffer(Fault.CONTROL_DROP)
    assert "drop" in bench.fault()
    assert bench.stand_in.status().uploads == uploads


def test_a_crashed_servo_process_is_a_fault(bench):
    bench.connect()
    os.kill(bench.driver.child.process.pid, signal.SIGKILL)
    assert "died" in bench.fault()


def test_an_arm_whose_node_falls_silent_stops(bench):
    bench.connect()
    bench.move()
    for _ in range(45):
        bench.tick()
    assert "sent no command" in bench.fault()


def test_an_arm_that_falls_behind_stops(bench):
    bench.connect()
    for step in range(1, 12):
        bench.driver.command(ArmCommand(bench.state.joints + 0.1 * step, 0.085))
    assert "speed slider" in bench.fault()


def test_a_gripper_is_activated_only_when_asked(bench):
    bench.stand_in.suffer(Fault.GRIPPER_OFF)
    with pytest.raises(UnsafeMotion, match="not activated"):
        bench.connect()
    bench.disconnect()
    bench.connect(activate=True)
    bench.move(width=0.02)
    until(lambda: bench.stand_in.status().width < 0.021)


def test_freedrive_lasts_while_it_is_commanded_and_leaves_the_gripper_working(bench):
    bench.connect()
    bench.move()
    free = ArmCommand(bench.state.joints, 0.05)
    until(lambda: bench.driver.command(free, free=True) or bench.stand_in.status().freedrive)
    until(lambda: abs(bench.stand_in.status().width - 0.05) < 0.0004)
    assert bench.stand_in.status().target is None
    bench.driver.command(None)
    until(lambda: not bench.stand_in.status().freedrive)
    assert not bench.faults


def test_the_stand_in_fails_as_silently_as_a_controller(bench):
    printed = bench.client(
        "receive = rtde_receive.RTDEReceiveInterface(address, 125)\n"
        "control = rtde_control.RTDEControlInterface(address, 125)\n"
        "print(receive.getRobotMode(), round(receive.getActualQ()[2], 3))\n"
        "print(control.servoL([2, 0, 0, 0, 3.14, 0], 0, 0, 0.008, 0.1, 300))\n"
        "until(lambda: not control.isProgramRunning())\n"
        "print(control.servoJ(receive.getActualQ(), 0, 0, 0.008, 0.1, 300))\n"
        "control.reuploadScript()\n"
        "until(control.isProgramRunning)\n"
        "print(control.setWatchdog(1))\n"
        "until(lambda: not control.isProgramRunning())\n"
    )
    elbow = str(round(bench.state.joints[2], 3))
    assert printed.split() == ["7", elbow, "True", "False", "True"]


def test_an_address_with_no_controller_is_refused():
    with pytest.raises(ConfigError, match="No UR controller answers"):
        wait_for_controller(private_address(), 0.1)
