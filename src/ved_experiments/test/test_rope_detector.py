import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.rope_scenes import accuracy, keypoint_error
from ved_core.errors import DataError
from ved_core.rope import RopeState
from ved_core.rope_rig import load_rope_rig
from ved_perception.rope.detector import RopeDetector
from ved_sim.rope.scene import render_scene

RIG = load_rope_rig()
CANS = np.array([[-0.4, 0.5], [0.4, 0.05]])


def chain(start, first_angle, bends):
    angles = np.radians(first_angle + np.cumsum([0, *bends]))
    steps = 0.04 * np.column_stack([np.cos(angles), np.sin(angles)])
    return start + np.vstack([[0, 0], np.cumsum(steps, axis=0)])


ARC = chain((-0.3, 0.2), 30, [-3] * 14)


def render(rope=ARC, cans=CANS, rig=RIG):
    return render_scene(rig, RopeState(rope, cans), np.random.default_rng(0))


def detect(frame, rig=RIG):
    return RopeDetector(rig).detect(frame.color, frame.intrinsics)


def pixel_of(point, height, frame):
    """For the simulated rig's camera, which looks straight down from (0, 0.3, 1.1)."""
    fx, _, cx, cy = frame.intrinsics.pinhole
    scale = fx / (1.1 - height)
    return round(cx + scale * point[0]), round(cy - scale * (point[1] - 0.3))


def test_both_methods_meet_the_targets():
    for figures in accuracy(RIG, 7, 10).values():
        assert [part["refused"] for part in figures.values()] == [0, 0, 0]
        assert figures["nothing"]["mean_mm"] < 3
        assert figures["nothing"]["worst_can_mm"] < 2
        assert max(figures["middle"]["mean_mm"], figures["end"]["mean_mm"]) < 8


def test_a_rope_that_crosses_itself():
    rope = chain((-0.15, 0.25), -10, [0, 0, 0, *[30] * 9, 0, 0])
    assert keypoint_error(detect(render(rope)).state.rope, rope) < 0.004


def test_an_end_out_of_the_image_is_inferred():
    rope = chain((0.0, 0.23), 90, [0] * 14)
    sighting = detect(render(rope))
    assert keypoint_error(sighting.state.rope, rope) < 0.003
    assert sighting.seen.tolist() == (sighting.state.rope[:, 1] < 0.735).tolist()
    assert sighting.seen.sum() == 13


def test_an_end_behind_a_can_is_inferred():
    rope = chain((-0.13, 0.52), 0, [0] * 14)
    sighting = detect(render(rope, np.array([[0.44, 0.48], [-0.3, 0.2]])))
    assert keypoint_error(sighting.state.rope, rope) < 0.003
    assert sighting.seen.tolist() == [True] * 15 + [False]


def test_a_slanted_camera_and_a_black_rope():
    turn = Rotation.from_euler("xz", [180 + 25, 15], degrees=True).as_quat().tolist()
    pose = {"position": [0.1, -0.15, 1.0], "quaternion_xyzw": turn}
    rig = RIG.replace(camera={"base_from_camera": pose}, rope={"color": (20, 20, 20)})
    state = detect(render(rig=rig), rig).state
    assert keypoint_error(state.rope, ARC) < 0.003
    np.testing.assert_allclose(state.cans, CANS, atol=0.002)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rope": {"color": (30, 200, 30)}}, "No rope"),
        ({"rope": {"color": RIG.rope.color, "length": 0.5}}, r"0.60 m long.*0.50 m"),
        ({"rope": {"color": RIG.rope.color, "length": 0.7}}, r"nothing hides its ends.*0.70 m"),
        ({"cans": {"count": 1}}, "Marker 1 is on the table"),
    ],
)
def test_a_scene_that_contradicts_the_rig_is_refused(change, message):
    with pytest.raises(DataError, match=message):
        detect(render(), RIG.replace(**change))


@pytest.mark.parametrize(
    ("covers", "message"),
    [
        ([(CANS[1], 0.12, 12)], "Marker 1 is hidden"),
        ([(ARC[0], 0, 100), (ARC[3], 0, 110)], "too little"),
        ([(ARC[0], 0, 80), (ARC[-1] + (0.1, 0), 0, 85)], "either end"),
    ],
)
def test_what_is_too_well_covered_is_refused(covers, message):
    frame = render()
    for point, height, radius in covers:
        cv2.circle(frame.color, pixel_of(point, height, frame), radius, (60, 90, 170), cv2.FILLED)
    with pytest.raises(DataError, match=message):
        detect(frame)


def test_a_second_rope_is_refused():
    frame = render()
    ends = [pixel_of(point, 0, frame) for point in ((-0.2, 0.5), (0.3, 0.55))]
    cv2.line(frame.color, *ends, RIG.rope.color, 5)
    with pytest.raises(DataError, match="Two ropes"):
        detect(frame)
