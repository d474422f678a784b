"""The base of every ved node: settings, topics, /diagnostics and a main that fails loudly."""

import gc
import json
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import rclpy
import rclpy.node
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.experimental import EventsExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

import ved_ros.conversions  # noqa: F401  (registers ved's own message types)
from ved_core import messages, topics
from ved_core.errors import ConfigError, VedError
from ved_core.garbage import leave_garbage
from ved_core.messages import Message, make
from ved_core.rig import Rig, load_rig
from ved_core.rope_rig import AnyRig, RopeRig, parse_any_rig
from ved_core.topics import Topic

T = TypeVar("T", str, int, float, bool, list[str])

# The key in /diagnostics under which a node lists the nodes that it has discovered.
SEES = "sees"
# The key under which it lists the nodes of its launch, some of which may not have started yet.
LAUNCHED = "launched"


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


class Stopped(BaseException):
    """The node was asked to stop."""


class Node(rclpy.node.Node):
    """An `urgent` node lies between a frame and its chunk, and has only topics and timers.

    It takes rclpy's compiled executor. The usual one holds the GIL for half a millisecond after
    each message, while it builds its next wait.
    """

    def __init__(self, name: str, *, urgent: bool = False) -> None:
        super().__init__(name)
        self._spinner = EventsExecutor() if urgent else SingleThreadedExecutor()
        self._spinner.add_node(self)
        self._outputs: dict[Topic, Any] = {}
        self._level, self._summary = Level.OK, "ready"
        self.stopping = False
        # Shown in /diagnostics with the next report.
        self.figures: dict[str, float] = {}
        self.advertise(topics.DIAGNOSTICS)
        self.every(1.0, self._publish_diagnostics)

    def setting(self, name: str, default: T, description: str) -> T:
        """Declare a read-only parameter, and return its value."""
        descriptor = ParameterDescriptor(description=description, read_only=True)
        value: T = self.declare_parameter(name, default, descriptor).value
        return value

    @cached_property
    def any_rig(self) -> AnyRig:
        text = self.setting("rig", "", "The rig as JSON. By default, the simulated one.")
        return parse_any_rig(json.loads(text), "The rig parameter") if text else load_rig()

    @cached_property
    def side(self) -> str:
        side = self.setting("side", "", "Which of two arms this node serves.")
        if side not in self.any_rig.arms:
            raise ConfigError(f"side must be one of {list(self.any_rig.arms)}; got '{side}'.")
        return side

    def rig_setting(self) -> Rig:
        """Return the rig as this node's arm sees it."""
        return self.any_rig.with_one_arm(self.side)

    def rope_rig_setting(self) -> RopeRig:
        if not isinstance(self.any_rig, RopeRig):
            raise ConfigError("The rig parameter must describe two arms and a rope.")
        return self.any_rig

    def model_setting(self) -> Path:
        return Path(self.setting("model", "", "The model's file."))

    def advertise(self, *outputs: Topic) -> None:
        for topic in (topic for topic in outputs if topic not in self._outputs):
            self._outputs[topic] = self.create_publisher(_class_of(topic), topic.name, _qos(topic))

    def publish(self, by_topic: Mapping[Topic, Message]) -> None:
        for topic, message in by_topic.items():
            self.publish_serialized(topic, messages.serialize(message))

    def publish_serialized(self, topic: Topic, data: bytes) -> None:
        self._outputs[topic].publish(data)

    def has_subscribers(self, topic: Topic) -> bool:
        return bool(self._outputs[topic].get_subscription_count())

    def subscribe(
        self, topic: Topic, callback: Callable[[Message], None], *, reliable: bool = True
    ) -> None:
        def on_bytes(data: bytes) -> None:
            callback(messages.deserialize(topic, data))

        self.subscribe_serialized(topic, on_bytes, reliable=reliable)

    def subscribe_serialized(
        self,
        topic: Topic,
        callback: Callable[[bytes], None] | Callable[[bytes, dict[str, int]], None],
        *,
        reliable: bool = True,
        depth: int = 10,
    ) -> None:
        qos = _qos(topic, reliable, depth)
        self.create_subscription(_class_of(topic), topic.name, callback, qos, raw=True)

    def every(self, period: float, callback: Callable[[], None]) -> None:
        """Call back on the steady clock, which goes on while simulated time stands still."""
        self.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def report(self, level: Level, summary: str) -> None:
        """Set this node's diagnostic status. A change is sent at once, and a new level logged."""
        before, (self._level, self._summary) = (self._level, self._summary), (level, summary)
        if (level, summary) != before:
            self._publish_diagnostics()
        if level != before[0] and level == Level.ERROR:
            self.get_logger().error(summary)
        elif level != before[0] and level == Level.WARN:
            self.get_logger().warning(summary)

    def why_stopped(self) -> str:
        """Return why the node is closing, which `ved launch` leaves in a file if a node died."""
        file = Path(os.getenv("VED_CAUSE_FILE", ""))
        return file.read_text() if file.is_file() else "The launch was interrupted, or has ended."

    def spin_until(self, done: Callable[[], object], timeout: float) -> bool:
        """Handle callbacks until `done`, or for `timeout` seconds. Return whether it is done."""
        deadline = time.monotonic() + timeout
        while not done() and (left := deadline - time.monotonic()) > 0:
            # Whenever the timeout changes, rclpy starts again with timers and topics, so one that
            # shrank with `left` would let them starve the services of a busy node.
            self._spinner.spin_once(0.1 if left > 0.1 else 0.005)
            if self.stopping:
                raise Stopped
        return bool(done())

    def wait_for(self, done: Callable[[], object], timeout: float, what: str) -> None:
        if not self.spin_until(done, timeout):
            raise VedError(f"Waited {timeout:.0f} s in vain for {what}.")

    def result_of(self, future: Future, timeout: float, what: str) -> Any:
        self.wait_for(future.done, timeout, what)
        return future.result()

    def run(self) -> int:
        """Do the node's work, and return its exit status."""
        self.spin_until(lambda: False, float("inf"))
        return 0

    def close(self) -> None:
        """Finish what is under way. The node can still publish."""

    def _publish_diagnostics(self) -> None:
        values = [
            make("diagnostic_msgs/KeyValue", key, f"{value:.6g}")
            for key, value in dict(self.figures).items()
        ]
        values.append(make("diagnostic_msgs/KeyValue", SEES, " ".join(self.get_node_names())))
        values.append(make("diagnostic_msgs/KeyValue", LAUNCHED, os.getenv("VED_NODES", "")))
        fields = (self._level, self.get_name(), self._summary, "ved", values)
        status = make("diagnostic_msgs/DiagnosticStatus", *fields)
        head = messages.header(self.get_clock().now().nanoseconds / 1e9)
        self.publish({topics.DIAGNOSTICS: make("diagnostic_msgs/DiagnosticArray", head, [status])})


def run_node(make_node: Callable[[], Node]) -> None:
    """Run a node until it ends or is signalled, then exit with its status."""
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node, status = None, 0

    def stop(*_: object) -> None:
        if node is None:
            raise Stopped
        # Only noted here, so that no callback is cut off halfway.
        node.stopping = True

    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    try:
        node = make_node()
        # A collection that went through every import would hold up a stop for 70 ms or more.
        gc.freeze()
        status = node.run()
    except Stopped:
        pass
    except (VedError, OSError) as error:
        print(f"{node.get_name() if node else 'A node'} failed: {error}", file=sys.stderr)
        status = 2
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if node is not None:
            node.stopping = False
            node.close()
            node.destroy_node()
        rclpy.try_shutdown()
    leave_garbage()
    sys.exit(status)


def _class_of(topic: Topic) -> Any:
    package, _, name = topic.type.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def _qos(topic: Topic, reliable: bool = True, depth: int = 10) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE,
    )
