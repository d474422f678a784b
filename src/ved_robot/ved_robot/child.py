"""A module run as a child process, with a private pipe to its parent.

`multiprocessing` would import the parent's main module again, and with it ROS and numba.
"""

import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection


class Child:
    """The child should end when `pipe` closes, as it does if the parent is killed."""

    def __init__(self, module: str) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=[theirs.fileno()],
                # Ctrl-C then reaches only the parent, which ends the child in good order.
                start_new_session=True,
            )
        self.pipe = Connection(ours.detach())

    def end(self, grace: float) -> None:
        """Kill the child, unless it ends within `grace` seconds."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(grace)
        self.process.kill()
        self.process.wait()


def pipe_to_parent() -> Connection:
    return Connection(int(sys.argv[1]))
