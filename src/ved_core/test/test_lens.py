from dataclasses import replace

import numpy as np
import pytest

from ved_core import messages, topics
from ved_core.assembly import ObservationAssembler
from ved_core.errors import DataError
from ved_core.frames import Frame, Intrinsics

CAMERA = Intrinsics(320, 240, 300, 300, 160, 120)
# The ray (0.4, 0.3, 1) has radius 0.5, and in a pinhole camera lands on column 280 and row 210.
FISHEYE = np.arctan(0.5) / 0.5


def observe(model, coefficients, column=0, row=0):
    color, depth = np.zeros((240, 320, 3), np.uint8), np.full((240, 320), 2000, np.uint16)
    spot = np.s_[row - 2 : row + 3, column - 2 : column + 3]
    color[spot], depth[spot] = 255, 500
    sent = messages.frame_messages(Frame(1, color, depth, CAMERA))
    info = replace(sent[topics.CAMERA_INFO], distortion_model=model, d=np.array(coefficients))
    assembler = ObservationAssembler(gripper=False, joints=False)
    for topic, message in (sent | {topics.CAMERA_INFO: info}).items():
        assembler.add(topic, message)
    return assembler.observe(*assembler.ready()[0]).frame


@pytest.mark.parametrize(
    ("model", "coefficients", "stretch"),
    [
        ("plumb_bob", [0.4, 0, 0, 0, 0], 1 + 0.4 * 0.25),
        ("rational_polynomial", [0, 0, 0, 0, 0, 0.4, 0, 0], 1 / (1 + 0.4 * 0.25)),
        ("equidistant", [0.0, 0, 0, 0], FISHEYE),
        ("", [], 1),
    ],
)
def test_a_distorted_point_returns_to_its_pinhole_place(model, coefficients, stretch):
    frame = observe(model, coefficients, round(160 + 120 * stretch), round(120 + 90 * stretch))
    for found in (frame.color[..., 0] > 127, frame.depth == 500):
        np.testing.assert_allclose(np.argwhere(found).mean(axis=0), (210, 280), atol=0.8)
    assert set(np.unique(frame.depth)) <= {0, 500, 2000}


def test_an_unknown_distortion_is_refused():
    with pytest.raises(DataError, match="distortion 'double_sphere'"):
        observe("double_sphere", [0.1, 0.5])


def test_streams_that_never_meet_are_an_error():
    assembler = ObservationAssembler(gripper=False, joints=False)
    frame = Frame(0, np.zeros((240, 320, 3), np.uint8), np.zeros((240, 320), np.uint16), CAMERA)

    def feed():
        for stamp in np.arange(1, 5, 0.1):
            for topic, lag in ((topics.COLOR, 0), (topics.DEPTH, 0.04)):
                sent = messages.frame_messages(replace(frame, stamp=stamp + lag))
                assembler.add(topic, sent[topic])

    with pytest.raises(DataError, match="40 ms apart"):
        feed()
