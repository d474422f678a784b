"""Waiting for the rest of the graph to start."""

from ved_core import topics
from ved_core.errors import VedError
from ved_core.messages import Message
from ved_ros.node import SEES, Node

# The first start on a machine compiles code.
STARTUP_TIMEOUT = 300.0


def wait_for_nodes(node: Node) -> None:
    """Wait for the nodes in the `peers` parameter. A node reports only once it is set up.

    Each pair of nodes finds each other in its own time, so each must also see all the others.
    """
    peers = set(node.setting("peers", ["policy"], "The nodes to wait for."))
    missing = set(peers)

    def on_diagnostics(array: Message) -> None:
        for status in array.status:
            seen = {
                name for pair in status.values if pair.key == SEES for name in pair.value.split()
            }
            if seen >= {*peers, node.get_name()}:
                missing.discard(status.name)

    node.subscribe(topics.DIAGNOSTICS, on_diagnostics)
    if not node.spin_until(lambda: not missing, STARTUP_TIMEOUT):
        absent = peers - set(node.get_node_names()) or missing
        raise VedError(f"These nodes did not start: {', '.join(sorted(absent))}.")
    # The last to start may not have matched its topics with all the others yet.
    node.spin_until(lambda: False, 0.3)
