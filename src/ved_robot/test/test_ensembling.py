import numpy as np
import pytest

from ved_core.chunks import ActionChunk
from ved_core.poses import pointing_down
from ved_robot.ensembling import ensemble_target


def still(stamp, x, yaw):
    return ActionChunk.after(
        stamp, np.tile(pointing_down((x, 0, 0), yaw), (20, 1, 1)), np.full(20, x)
    )


@pytest.mark.parametrize(
    ("ensemble", "expected"),
    [
        ("oldest", 0),
        ("newest", 1),
        ("mean", 0.5),
        ("act", 1 / (1 + np.exp(-0.04))),
        ("hato", 16 / 17),
    ],
)
def test_chunks_four_steps_apart_get_rises_weights(ensemble, expected):
    pose, width = ensemble_target([still(0, 0, 0), still(0.4, 1, 0)], 0.6, ensemble)
    assert (pose[0, 3], width) == pytest.approx((expected, expected))


def test_rotations_are_averaged_the_short_way_across_a_half_turn():
    pose, _ = ensemble_target([still(0, 0, 2.5), still(0.4, 0, -2.5)], 0.6, "mean")
    np.testing.assert_allclose(pose, pointing_down((0, 0, 0), np.pi), atol=1e-9)
