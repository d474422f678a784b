"""A sketch of the episode as markers, for rviz."""

from contextlib import suppress

from geometry_msgs.msg import Point, Vector3
from rclpy.serialization import serialize_message
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from ved_core.errors import DataError
from ved_core.messages import Message
from ved_core.rope import Decision
from ved_core.rope_rig import RopeRig
from ved_core.topics import BASE_FRAME, ROPE_MARKERS
from ved_dlo_planner.sketch import Stroke, sketch
from ved_ros.node import Node
from ved_ros.rope_conversions import sighting_of


def show(node: Node, rig: RopeRig, seen: Message, decision: Decision | None) -> None:
    """Publish a rope state's message and the decision on it, if anyone is looking."""
    if node.has_subscribers(ROPE_MARKERS):
        state = None
        with suppress(DataError):
            state = sighting_of(seen).state
        markers = serialized_markers(sketch(rig, state, decision), rig.table_height + 0.01)
        node.publish_serialized(ROPE_MARKERS, markers)


def serialized_markers(strokes: list[Stroke], height: float) -> bytes:
    markers = [Marker(action=Marker.DELETEALL)]
    for number, stroke in enumerate(strokes, 1):
        red, green, blue = (value / 255 for value in stroke.color)
        marker = Marker(
            ns=stroke.name,
            id=number,
            type=Marker.SPHERE_LIST if stroke.dots else Marker.LINE_STRIP,
            scale=Vector3(x=stroke.width, y=stroke.width, z=stroke.width),
            color=ColorRGBA(r=red, g=green, b=blue, a=1.0),
            points=[Point(x=x, y=y, z=height) for x, y in stroke.points.tolist()],
        )
        marker.header.frame_id = BASE_FRAME
        markers.append(marker)
    return bytes(serialize_message(MarkerArray(markers=markers)))
