"""A tree of frames from tf messages, with no need for tf2."""

import numpy as np

from ved_core import messages, topics
from ved_core.assembly import History
from ved_core.errors import DataError
from ved_core.messages import Message
from ved_core.motion import interpolate
from ved_core.poses import invert, pose_from_quaternion


class TransformTree:
    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._edges: dict[str, np.ndarray | History[np.ndarray]] = {}

    @property
    def frames(self) -> list[str]:
        return sorted({*self._parents, *self._parents.values()})

    def add(self, message: Message, *, static: bool) -> None:
        for edge in message.transforms:
            move, turn = edge.transform.translation, edge.transform.rotation
            pose = pose_from_quaternion((move.x, move.y, move.z), (turn.x, turn.y, turn.z, turn.w))
            child = edge.child_frame_id.lstrip("/")
            self._parents[child] = edge.header.frame_id.lstrip("/")
            history = self._edges.get(child)
            if static:
                self._edges[child] = pose
            else:
                if not isinstance(history, History):
                    history = self._edges[child] = History(topics.TF, interpolate)
                history.add(messages.stamp_of(edge), pose)

    def ancestors(self, frame: str) -> list[str]:
        """Return the frame, its parent, and so on up to its tree's root."""
        chain = [frame]
        while chain[-1] in self._parents and self._parents[chain[-1]] not in chain:
            chain.append(self._parents[chain[-1]])
        return chain

    def lookup(self, target: str, source: str, stamp: float) -> np.ndarray:
        """Return `target_from_source`, interpolated but never extrapolated."""
        up, down = self.ancestors(source), self.ancestors(target)
        shared = next((frame for frame in up if frame in down), None)
        if shared is None:
            raise DataError(
                f"tf does not join '{source}' to '{target}'. "
                f"Its frames are {', '.join(self.frames) or 'none'}."
            )
        source_pose, target_pose = (self._along(c[: c.index(shared)], stamp) for c in (up, down))
        return invert(target_pose) @ source_pose

    def _along(self, chain: list[str], stamp: float) -> np.ndarray:
        pose = np.eye(4)
        for edge in map(self._edges.__getitem__, chain):
            pose = (edge.at(stamp) if isinstance(edge, History) else edge) @ pose
        return pose
