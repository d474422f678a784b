import numpy as np
import pytest

from ved_core.frames import ArmState
from ved_robot.ur.sampling import state_reaching


def accelerating(stamp):
    return ArmState(stamp, np.full(6, stamp + 2.5 * stamp**2), 0.03, 0)


RECENT = [accelerating(stamp) for stamp in (0.1, 0.108, 0.116)]


def test_a_frame_just_after_the_last_report_gets_the_joints_at_its_stamp():
    state = state_reaching(RECENT, 0.125)
    assert state.stamp == 0.125
    np.testing.assert_allclose(state.joints, accelerating(0.125).joints, atol=1e-3)


def test_an_older_frame_gets_the_newest_report():
    assert state_reaching(RECENT, 0.05) is RECENT[-1]


@pytest.mark.parametrize(
    ("recent", "stamp"),
    [(RECENT, 0.13), (RECENT, np.inf), (RECENT, np.nan), (RECENT[2:], 0.12), ([], 0)],
)
def test_nothing_is_guessed_from_too_little_or_too_far_ahead(recent, stamp):
    assert state_reaching(recent, stamp) is None
