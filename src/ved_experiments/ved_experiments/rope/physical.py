"""Whether a rope stayed physical. It shares no code with the model whose results it checks."""

import numpy as np

from ved_core.rope import RopeState
from ved_core.rope_rig import RopeRig

_LINK_TOLERANCE, _BEND_TOLERANCE, _MAX_THROW = 0.004, np.radians(6), 0.3


def physical_fault(rig: RopeRig, before: RopeState, after: RopeState) -> str:
    """Return what is wrong with the rope after an action, or "" if nothing is.

    Links are held to their mean length in `before`, since a start need not have the rig's length.
    """
    if not np.isfinite(after.rope).all():
        return "A keypoint is not finite."
    old, new, cans = (
        np.reshape(points, (-1, 2)) @ (1, 1j) for points in (before.rope, after.rope, after.cans)
    )
    links = np.diff(new)
    if not np.abs(links).min() > 0:
        return "Two keypoints coincide."
    stretch = np.abs(np.abs(links) - np.abs(np.diff(old)).mean()).max()
    if not stretch <= _LINK_TOLERANCE:
        return f"A link is {stretch * 1000:.1f} mm off its length."
    bend = np.abs(np.angle(links[1:] / links[:-1])).max()
    if not bend <= rig.rope.max_bend + _BEND_TOLERANCE:
        return f"A joint is bent by {np.degrees(bend):.0f} degrees."
    along = np.clip(((cans[:, None] - new[:-1]) / links).real, 0, 1)
    depth = (rig.cans.radius - np.abs(new[:-1] + along * links - cans[:, None])).max(initial=0)
    if depth > 0:
        return f"The rope is {depth * 1000:.1f} mm inside a can."
    throw = np.abs(new - old).max()
    return "" if throw <= _MAX_THROW else f"A keypoint was thrown {throw:.2f} m."
