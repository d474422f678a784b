"""The rope's messages, to and from its values."""

from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message

import ved_ros.conversions  # noqa: F401  (registers ved's own message types)
from ved_core.messages import Message, header, make, serialize
from ved_core.own_messages import decision_of as decision_of
from ved_core.own_messages import sighting_of as sighting_of
from ved_core.rope import Decision, Sighting
from ved_core.topics import BASE_FRAME


def _point_messages(points: np.ndarray) -> list[Message]:
    return [make("geometry_msgs/Point", x, y, 0.0) for x, y in points.tolist()]


def sighting_message(stamp: float, sighting: Sighting) -> Message:
    rope, cans = _point_messages(sighting.state.rope), _point_messages(sighting.state.cans)
    return make(
        "ved_interfaces/RopeState", header(stamp, BASE_FRAME), "", rope, sighting.seen, cans
    )


def problem_message(stamp: float, problem: str) -> Message:
    none_seen = np.empty(0, bool)
    return make("ved_interfaces/RopeState", header(stamp, BASE_FRAME), problem, [], none_seen, [])


def decision_message(stamp: float, decision: Decision) -> Message:
    drags = [
        make(
            "ved_interfaces/RopeDrag",
            side,
            d.keypoint,
            *_point_messages(np.array([d.pick, d.place])),
        )
        for side, d in decision.action.items()
    ]
    subgoal = [] if decision.subgoal is None else _point_messages(decision.subgoal)
    return make("ved_interfaces/RopeDecision", header(stamp, BASE_FRAME), subgoal, drags)


def as_native(message: Message, kind: type) -> Any:
    """Return a message as rclpy's own class, which is what a service's fields take."""
    return deserialize_message(serialize(message), kind)
