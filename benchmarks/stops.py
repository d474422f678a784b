"""How soon moving arms are at rest after each fault, through ur_rtde and the stand-ins.

The simulator runs in real time, and the driver has a real arm's deadline. Rest is read from the
simulator's own joints, which it gives every 50 ms. A gripper that is pressed on the table can halt
well before that, while the contact still twists its wrist a little.
"""

import gc
from typing import Any

import numpy as np

from benchmarks.faults import COMMON, FINAL, ON_UR, suffer
from benchmarks.probe import rehearsal, ur_arguments
from ved_core.rig import Limits
from ved_robot.ur.link import DEADLINE

ROUNDS = 3
_SPANS = ("to_detect_ms", "then_to_halt_ms", "then_to_rest_ms")


def run() -> dict[str, Any]:
    lasting = [*COMMON, *ON_UR] * ROUNDS
    sessions = [
        ("one_arm", "policy", [*lasting, "policy killed"]),
        ("one_arm", "policy", ["Ctrl-C"]),
        ("two_arms", "rope", [*lasting, "executor killed"]),
        ("two_arms", "rope", ["Ctrl-C"]),
    ]
    worst: dict[str, dict[str, dict[str, int]]] = {"one_arm": {}, "two_arms": {}}
    for cell, launch, names in sessions:
        arguments = ur_arguments(launch) | {"clock": "realtime"}
        with rehearsal(launch, arguments, Limits().chunk_age, DEADLINE) as probe:
            # The probe's own pauses would count as the arms'.
            gc.freeze()
            for name in names:
                stop = suffer(probe, (COMMON | ON_UR | FINAL)[name])
                times = worst[cell].setdefault(name, dict.fromkeys(_SPANS, 0))
                ends = np.array([stop.halted, stop.at_rest])
                spans = (stop.detected - stop.provoked, *(ends - stop.detected))
                for key, seconds in zip(times, spans, strict=True):
                    times[key] = max(times[key], round(1000 * seconds))
                print(cell, name, times)
    every = [times for cell in worst.values() for times in cell.values()]
    return worst | {
        f"longest_{key.removeprefix('then_')}": max(times[key] for times in every)
        for key in _SPANS[1:]
    }
