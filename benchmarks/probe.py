"""A running graph, watched and disturbed by a node of our own. The graph's tests use it too.

The probe stands between each arm and whatever sends its chunks, so it can delay or replace them.
Every wait is for simulated time or for a message, never for the wall clock.
"""

import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import rclpy
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from ved_bringup.graph import make_graph
from ved_bringup.graph.spec import Graph, NodeSpec, Parameter, private_environment
from ved_bringup.supervisor import Processes, started
from ved_core import messages, topics
from ved_core.chunks import STEP, ActionChunk
from ved_core.messages import Message
from ved_core.rig import SIMULATED_RIG
from ved_core.rope_rig import SIMULATED_ROPE_RIG, AnyRig, load_any_rig
from ved_core.topics import Topic, sided
from ved_interfaces.action import RunEpisode
from ved_interfaces.srv import InjectFault, ResetScene
from ved_robot.kinematics import Kinematics
from ved_ros.conversions import chunk_message
from ved_ros.node import Node
from ved_sim.stand_in.handle import private_address

PATIENCE = 300
# An arm whose joints move less than this in a period, 0.01 rad/s, is at rest.
AT_REST = 0.0005
# Takes (N,) seconds since the script was set, and returns (N, 3) offsets from home.
Script = Callable[[np.ndarray], np.ndarray]


def relayed(topic: Topic) -> Topic:
    return replace(topic, name=f"relayed/{topic.name}")


def ur_arguments(launch: str) -> dict[str, str]:
    """Return the arguments that rehearse a launch at addresses of this process's own."""
    rig, names = SIMULATED_RIG, ["robot_ip"]
    if launch == "rope":
        rig, names = SIMULATED_ROPE_RIG, ["left_ip", "right_ip"]
    return {"arm": "ur", "rig": str(rig)} | {name: private_address() for name in names}


class Probe(Node):
    processes: Processes

    def __init__(self, rig: AnyRig, truth: Topic) -> None:
        super().__init__("probe")
        self.rig, self.sides = rig, list(rig.arms)
        self.heard: dict[Topic, list[Message]] = defaultdict(list)
        # Each with the wall time at which it came: the simulator's own joints, and diagnostics.
        self.joints: dict[str, list[tuple[float, np.ndarray]]] = {side: [] for side in self.sides}
        self.reports: list[tuple[float, Message]] = []
        self.time = self.delay = 0.0
        self._scripts: dict[str, tuple[float, Script]] = {}
        self._held: deque[tuple[float, Topic, bytes]] = deque()
        self._homes = {s: Kinematics(a).gripper_pose(np.array(a.home)) for s, a in rig.arms.items()}
        self._client = cache(self.create_client)
        self._action = cache(partial(ActionClient, self))
        for side in self.sides:
            chunks = topics.ACTION_CHUNK.of(side)
            self.advertise(relayed(chunks))
            self.subscribe_serialized(chunks, partial(self._on_chunk, chunks))
            self.subscribe(truth.of(side), partial(self._on_state, side))
            self.listen(topics.ARM_STATUS.of(side))
        self.subscribe(topics.CAMERA_INFO, self._on_frame)
        self.subscribe(topics.DIAGNOSTICS, self._on_diagnostics)

    def listen(self, topic: Topic) -> None:
        self.subscribe(topic, self.heard[topic].append)

    def follow(self, script: Script, side: str) -> None:
        """Send an arm this script's chunks in place of the graph's."""
        self._scripts[side] = self.time, script

    def send_chunk(self, script: Script, start: float, stamp: float, side: str) -> None:
        """Answer the frame at `stamp` from a script that began at `start`."""
        poses = np.tile(self._homes[side], (20, 1, 1))
        poses[:, :3, 3] += script(stamp - start + STEP * np.arange(1, 21))
        chunk = ActionChunk.after(stamp, poses, np.full(20, 0.06))
        self.publish({relayed(topics.ACTION_CHUNK.of(side)): chunk_message(chunk)})

    def until(self, done: Callable[[], object]) -> None:
        self.wait_for(done, PATIENCE, "the probe's condition")

    def outcome_of(self, future: Any) -> Any:
        return self.result_of(future, PATIENCE, "an answer")

    def pass_time(self, seconds: float) -> None:
        end = self.time + seconds
        self.until(lambda: self.time >= end)

    def is_moving(self, side: str) -> bool:
        (_, before), (_, now) = self.joints[side][-2:]
        return bool(np.abs(now - before).max() > AT_REST)

    def positions(self) -> np.ndarray:
        return np.array([self.joints[side][-1][1] for side in self.sides])

    def is_still(self, attempts: int = 1) -> bool:
        """Return whether every arm stays where it is for a while, in one of so many attempts."""
        for _ in range(attempts):
            before = self.positions()
            self.pass_time(0.3)
            if np.abs(self.positions() - before).max() < AT_REST:
                return True
        return False

    def is_running(self) -> bool:
        return any(self.heard[topics.ARM_STATUS.of(side)][-1].running for side in self.sides)

    def call(self, kind: Any, name: str, **request: object) -> Any:
        client = self._client(kind, name)
        self.until(client.service_is_ready)
        return self.outcome_of(client.call_async(kind.Request(**request)))

    def send(self, kind: Any, name: str, **goal: object) -> Any:
        client = self._action(kind, name)
        self.until(client.server_is_ready)
        return self.outcome_of(client.send_goal_async(kind.Goal(**goal)))

    def begin(self, side: str = "", **goal: object) -> Any:
        return self.send(RunEpisode, sided(side, "run_episode"), **goal)

    def inject(self, fault: str, side: str) -> None:
        response = self.call(InjectFault, "sim/inject_fault", fault=fault, side=side)
        assert response.success, response.message

    def reset_faults(self) -> None:
        for side in self.sides:
            response = self.call(Trigger, sided(side, "arm/reset_fault"))
            assert response.success, response.message
        # Each arm hears of the other's reset in its own time.
        self.pass_time(0.1)

    def start_afresh(self) -> None:
        """Leave the graph idle in a new scene, following its own chunks."""
        self._scripts.clear()
        self._held.clear()
        self.delay = 0.0
        for side in self.sides:
            self.call(Trigger, sided(side, "arm/stop"))
            self.inject("clear", side)
        self.reset_faults()
        while not (scene := self.call(ResetScene, "sim/reset")).success:
            self.pass_time(0.1)
        start = scene.start.sec + 0.1
        self.until(lambda: self.time >= start)
        statuses = [self.heard[topics.ARM_STATUS.of(side)] for side in self.sides]
        self.until(lambda: all(messages.stamp_of(heard[-1]) >= start for heard in statuses))

    def _on_state(self, side: str, state: Message) -> None:
        self.time = max(self.time, messages.stamp_of(state))
        self.joints[side].append((time.monotonic(), np.array(state.joints)))
        self._release()

    def _on_chunk(self, topic: Topic, data: bytes) -> None:
        if not self._scripts:
            self._held.append((self.time, topic, data))
            self._release()

    def _release(self) -> None:
        while self._held and self._held[0][0] + self.delay <= self.time:
            _, topic, data = self._held.popleft()
            self.publish_serialized(relayed(topic), data)

    def _on_frame(self, info: Message) -> None:
        for side, (start, script) in self._scripts.items():
            self.send_chunk(script, start, messages.stamp_of(info), side)

    def _on_diagnostics(self, array: Message) -> None:
        self.reports += [(time.monotonic(), report) for report in array.status]


def with_relays(graph: Graph) -> Graph:
    """Return a graph whose arms take their chunks from the probe."""

    def adapted(node: NodeSpec) -> NodeSpec:
        chunks = topics.ACTION_CHUNK.of(str(node.parameters["side"]))
        return replace(node, remappings={chunks.name: relayed(chunks).name})

    return replace(graph, nodes=[adapted(n) if n.program == "arm" else n for n in graph.nodes])


@contextmanager
def probed(graph: Graph, rig: AnyRig, truth: Topic) -> Iterator[Probe]:
    """Run a graph. `truth` is the topic that says where its arms really are."""
    os.environ.update(private_environment())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    probe = Probe(rig, truth)
    try:
        with started(graph) as probe.processes:
            statuses = [probe.heard[topics.ARM_STATUS.of(side)] for side in probe.sides]
            probe.until(lambda: probe.processes.outcome() or all(statuses))
            assert probe.processes.outcome() is None
            yield probe
    finally:
        probe.destroy_node()
        rclpy.shutdown()


@contextmanager
def rehearsal(
    launch: str, arguments: dict[str, str], chunk_age: float, deadline: float | None = None
) -> Iterator[Probe]:
    """Run a simulated launch with relays, whose arms think that the table is 10 cm lower.

    They also allow so long a jump that a target can be out of reach without being one.
    """
    rig = load_any_rig(SIMULATED_ROPE_RIG if launch == "rope" else SIMULATED_RIG)
    mistaken = rig.replace(
        table_height=-0.1,
        workspace=rig.workspace.replace(low=(*rig.workspace.low[:2], -0.1)),
        limits=rig.limits.replace(chunk_age=chunk_age, jump=1.3),
    )
    changes: dict[str, dict[str, Parameter]] = {"arm": {"rig": mistaken.model_dump_json()}}
    if deadline:
        changes["ur_driver"] = {"deadline": deadline}
    graph = make_graph(launch, arguments | {"episodes": "0", "rviz": "false", "record": "none"})
    nodes = [replace(n, parameters=n.parameters | changes.get(n.program, {})) for n in graph.nodes]
    truth = topics.TRUE_STATE if arguments.get("arm") == "ur" else topics.DRIVER_STATE
    with probed(with_relays(replace(graph, nodes=nodes)), rig, truth) as probe:
        probe.until(lambda: probe.time > 1.2)
        yield probe
