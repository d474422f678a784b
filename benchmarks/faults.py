"""The fault matrix: how each fault is brought about in a moving graph, and what must be said."""

import re
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.probe import AT_REST, Probe, Script
from ved_core.motion import separation
from ved_robot.kinematics import Kinematics

# A gripper that goes less far than this in a period, 1 cm/s, has halted.
_HALTED = 0.0005


def circling(seconds: np.ndarray) -> np.ndarray:
    """A level circle through home, at 0.2 m/s."""
    angles = 4 * seconds
    return 0.05 * np.column_stack([np.cos(angles) - 1, np.sin(angles), 0 * angles])


def _press(probe: Probe, _: list[Any]) -> None:
    """Go down to the bare table. A lone arm first leaves the dish, which would squirm under it."""
    side = probe.sides[0]

    def sinking(seconds: np.ndarray) -> np.ndarray:
        aside = np.minimum(0.17 * seconds, 0 if side else 0.25)
        return -np.column_stack([0 * seconds, aside, np.minimum(0.1 * seconds, 0.6)])

    probe.follow(sinking, side)


def _straying(offset: tuple[float, float, float]) -> Script:
    return lambda seconds: circling(seconds) + offset


@dataclass(frozen=True)
class Fault:
    """`cause` is a pattern for every arm's /diagnostics. `provoke` takes the probe and goals."""

    cause: str
    provoke: Callable[[Probe, list[Any]], object]


def _injected(name: str, cause: str) -> Fault:
    return Fault(cause, lambda probe, _: probe.inject(name, probe.sides[0]))


def _scripted(script: Script, cause: str) -> Fault:
    return Fault(cause, lambda probe, _: probe.follow(script, probe.sides[0]))


def _kill(node: str, probe: Probe, _: list[Any]) -> None:
    """Kill a node, and do what `ved launch` then does."""
    probe.processes[node].kill()
    while probe.processes.outcome() is None:
        probe.spin_until(lambda: False, 0.02)
    probe.processes.terminate()


def _interrupt(probe: Probe, _: list[Any]) -> None:
    for process in probe.processes.values():
        process.send_signal(signal.SIGINT)


# These can befall any arm.
COMMON = {
    "camera stalls": _injected("camera_stall", "camera has stalled"),
    "pressing on the table": Fault("contact force", _press),
    "NaN target": _scripted(_straying((np.nan, 0, 0)), "not finite"),
    "unreachable target": _scripted(_straying((0, 0.95, 0)), "out of reach"),
    "jumping target": _scripted(_straying((0, 0, 1.6)), "target jumps"),
    "cancel": Fault("cancelled", lambda _, goals: [goal.cancel_goal_async() for goal in goals]),
}
ON_UR = {
    "link goes silent": _injected("link_silent", "link to the .* was silent|link dropped"),
    "link drops": _injected("link_drop", "link.* drop"),
    "protective stop": _injected("protective_stop", "protective stop"),
    "gripper fault": _injected("gripper_fault", "gripper reports fault 12"),
}
# These end the launch.
FINAL = {
    "policy killed": Fault("policy node died", partial(_kill, "policy")),
    "executor killed": Fault("rope_executor node died", partial(_kill, "rope_executor")),
    "Ctrl-C": Fault("launch was interrupted", _interrupt),
}


@dataclass(frozen=True)
class Stop:
    """Wall times: the fault's start, its first report, and the last motion of gripper and joint."""

    provoked: float
    detected: float
    halted: float
    at_rest: float


def suffer(probe: Probe, fault: Fault) -> Stop:
    """Bring a fault on moving arms, and return when all have named its cause and are at rest."""
    probe.start_afresh()
    for side in probe.sides:
        probe.follow(circling, side)
    goals = [probe.begin(side) for side in probe.sides]
    assert all(goal.accepted for goal in goals)
    probe.until(lambda: all(map(probe.is_moving, probe.sides)))
    probe.pass_time(0.4)
    assert probe.is_running()
    provoked, first = time.monotonic(), len(probe.reports)
    fault.provoke(probe, goals)

    def stops() -> dict[str, str]:
        arms = (report for _, report in probe.reports[first:] if report.name.endswith("arm"))
        return {arm.name: arm.message for arm in arms if arm.message != "running"}

    probe.until(lambda: len(stops()) == len(probe.sides))
    assert all(re.search(fault.cause, message) for message in stops().values()), stops()
    if fault in FINAL.values():
        probe.until(lambda: probe.processes["sim"].poll() is not None)
        assert not any(map(probe.is_moving, probe.sides))
    else:
        assert probe.is_still(attempts=10)
    named = (
        when for when, report in probe.reports[first:] if re.search(fault.cause, report.message)
    )
    travels, moves = [], []
    for side, states in probe.joints.items():
        pose_at = Kinematics(probe.rig.arms[side]).gripper_pose
        for (_, before), (when, after) in pairwise(s for s in states if s[0] > provoked - 1):
            travels += [when] * bool(separation(pose_at(before), pose_at(after))[0] > _HALTED)
            moves += [when] * bool(np.abs(after - before).max() > AT_REST)
    return Stop(provoked, min(named), max(travels, default=0), max(moves, default=0))
