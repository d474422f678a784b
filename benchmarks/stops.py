"""How soon moving arms are at rest after each fault, through ur_rtde and the stand-ins.

The simulator runs in real time, and the driver has a real arm's deadline. Rest is read from the
simulator's own joints, which it gives every 50 ms.
"""

import gc
from typing import Any

from benchmarks.faults import COMMON, FINAL, ON_UR, suffer
from benchmarks.probe import rehearsal, ur_arguments
from ved_core.rig import Limits
from ved_robot.ur.link import DEADLINE

ROUNDS = 3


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
                times = worst[cell].setdefault(name, {"to_detect_ms": 0, "then_to_rest_ms": 0})
                spans = (stop.detected - stop.provoked, stop.at_rest - stop.detected)
                for key, seconds in zip(times, spans, strict=True):
                    times[key] = max(times[key], round(1000 * seconds))
                print(cell, name, times)
    longest = max(times["then_to_rest_ms"] for cell in worst.values() for times in cell.values())
    return worst | {"longest_to_rest_ms": longest}
