"""Waiting for the rest of the graph to start."""

from ved_core import topics
from ved_core.errors import VedError
from ved_ros.node import Node

# The first start on a machine compiles code.
STARTUP_TIMEOUT = 300.0


def wait_for_nodes(node: Node) -> None:
    """Wait for the nodes in the `peers` parameter. A node reports only once it is set up."""
    missing = set(node.setting("peers", ["policy"], "The nodes to wait for."))
    node.subscribe(
        topics.DIAGNOSTICS, lambda array: missing.difference_update(s.name for s in array.status)
    )
    if not node.spin_until(lambda: not missing, STARTUP_TIMEOUT):
        raise VedError(f"These nodes did not start: {', '.join(sorted(missing))}.")
    # The last to start may not have matched its topics with all the others yet.
    node.spin_until(lambda: False, 0.3)
