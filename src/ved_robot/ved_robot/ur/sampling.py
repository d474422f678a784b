"""The arm's state for a camera frame, without waiting for the controller's next report."""

from collections.abc import Sequence
from dataclasses import replace

from ved_core.frames import ArmState

# Reports come every 8 ms. At 5 rad/s², carrying a joint on for this long errs by under 1 mrad.
MAX_LEAD = 0.01


def state_reaching(recent: Sequence[ArmState], stamp: float) -> ArmState | None:
    """Return the newest state if it is no older than `stamp`, or else carry it on to `stamp`.

    None if that is too far ahead, or if the reports came too close together to give a speed.
    """
    if not recent or not stamp - recent[-1].stamp <= MAX_LEAD:
        return None
    oldest, newest = recent[0], recent[-1]
    if stamp <= newest.stamp:
        return newest
    if not newest.stamp - oldest.stamp >= MAX_LEAD:
        return None
    speeds = (newest.joints - oldest.joints) / (newest.stamp - oldest.stamp)
    return replace(newest, stamp=stamp, joints=newest.joints + speeds * (stamp - newest.stamp))
