"""From a camera's stamp to its chunk through the node graph, while a UR arm is being servoed.

This process is the camera, on the wall clock, and has a stand-in controller with an ideal arm.
Each frame goes through the graph and then through the same code in this process.
"""

import time
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from benchmarks.faults import circling
from benchmarks.probe import Probe, probed, ur_arguments, with_relays
from ved_bringup.graph import make_graph
from ved_bringup.graph.spec import Parameter
from ved_core import messages, topics
from ved_core.frames import ArmState, Intrinsics, Observation
from ved_core.rig import Rig, load_rig
from ved_perception.canonicalize import Canonicalizer
from ved_policy import load_policy
from ved_sim.camera import INTRINSICS, Camera
from ved_sim.simulation import Simulation
from ved_sim.stand_in.handle import StandIn
from ved_sim.timing import ARM_PERIOD

FRAMES, WARM_UP = 150, 10
CAMERAS = (INTRINSICS, Intrinsics(1280, 720, 922.5, 922.5, 639.5, 359.5))


def run() -> dict[str, Any]:
    torch.set_num_threads(1)
    rig, arguments = load_rig(), ur_arguments("policy") | {"camera": "external", "rviz": "false"}
    graph = with_relays(make_graph("policy", arguments))
    # Frames come reliably on the graph's own topics, as the RealSense node's do. A stall is to be
    # measured, not to end the run.
    patient = rig.replace(limits=rig.limits.replace(chunk_age=5)).model_dump_json()
    changes: dict[str, Parameter] = {"reliable": True, "rig": patient}
    changes |= {"deadline": 2.0, "timeout": 5.0}
    nodes = [
        replace(node, parameters=node.parameters | changes)
        for node in graph.nodes
        if node.program != "external_camera"
    ]
    sim = Simulation("rotate_plate", rig)
    sim.reset(0, 0)
    stand_in = StandIn(arguments["robot_ip"], rig.arm, sim.world.arm_state())
    with closing(stand_in), probed(replace(graph, nodes=nodes), rig, topics.DRIVER_STATE) as probe:
        began = time.monotonic()

        def move_arm() -> None:
            command, now = stand_in.command(), time.monotonic() - began
            stand_in.show(ArmState(now, command.joints, command.width, 0))

        probe.every(ARM_PERIOD / 2, move_arm)
        probe.advertise(*topics.observed(gripper=False, joints=False))
        probe.listen(topics.ACTION_CHUNK)
        probe.until(lambda: set(probe.processes) <= {r.name for _, r in probe.reports})
        results = {}
        for intrinsics in CAMERAS:
            sim.camera = Camera(sim.world, np.random.default_rng(0), intrinsics=intrinsics)
            results[f"{intrinsics.width}x{intrinsics.height}"] = _measure(probe, rig, sim.observe())
    return results


def _measure(probe: Probe, rig: Rig, observation: Observation) -> dict[str, float]:
    policy, chunks = load_policy("rotate_plate"), probe.heard[topics.ACTION_CHUNK]
    canonicalizer, rng = Canonicalizer(policy.card.cloud, rig), np.random.default_rng(0)
    policy.act(canonicalizer(observation), 0, rig)
    probe.spin_until(lambda: False, 1)
    # The frame never changes, so the arm follows a circle in place of the policy's chunks.
    probe.delay, began = np.inf, time.time()
    before, goal = _servo_figures(probe), probe.begin(time_limit=600.0)
    through, within = [], []
    for _ in range(WARM_UP + FRAMES):
        # A camera keeps no step with the arm's states.
        probe.spin_until(lambda: False, rng.uniform(0, ARM_PERIOD))
        chunks.clear()
        stamp = time.time()
        probe.publish(messages.frame_messages(replace(observation.frame, stamp=stamp)))
        probe.until(lambda: chunks)
        through.append(time.time() - stamp)
        assert len(chunks[0].poses)
        start = time.perf_counter()
        policy.act(canonicalizer(observation), stamp, rig)
        within.append(time.perf_counter() - start)
        probe.send_chunk(lambda seconds: 0.5 * circling(seconds), began, stamp, "")
    assert probe.is_running(), probe.heard[topics.ARM_STATUS][-1].fault
    goal.cancel_goal_async()
    probe.until(lambda: not probe.is_running())
    after = _servo_figures(probe)
    cycles, seconds, late = (after[key] - before[key] for key in ("cycles", "seconds", "late"))
    graph_ms, own_ms = (1000 * np.median(times[WARM_UP:]) for times in (through, within))
    return {
        "graph_ms": round(graph_ms, 1),
        "graph_p99_ms": round(1000 * np.percentile(through[WARM_UP:], 99), 1),
        "in_process_ms": round(own_ms, 1),
        "graph_over_in_process": round(graph_ms / own_ms, 2),
        "servo_hz": round(cycles / seconds, 1),
        "servo_gaps_over_12_ms_percent": round(100 * late / cycles, 3),
        "longest_servo_gap_so_far_ms": round(after["gap_ms"], 1),
    }


def _servo_figures(probe: Probe) -> dict[str, float]:
    probe.reports.clear()
    probe.until(lambda: any(report.name == "ur_driver" for _, report in probe.reports))
    pairs = next(report for _, report in probe.reports if report.name == "ur_driver").values
    return {p.key.removeprefix("servo_"): float(p.value) for p in pairs if "servo_" in p.key}
