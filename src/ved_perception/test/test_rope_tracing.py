import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks.rope_discs import survives
from benchmarks.rope_scenes import keypoint_error
from ved_core.errors import DataError
from ved_perception.image_files import read_color, read_mask
from ved_perception.rope.color import color_of, rope_mask
from ved_perception.rope.color_search import find_color
from ved_perception.rope.curves import length, resample
from ved_perception.rope.drawing import draw_rope
from ved_perception.rope.routing import route
from ved_perception.rope.silhouette import NoRope
from ved_perception.rope.tracing import SeveralRopes, trace

SHAPE = (400, 640)
_TURNS = np.linspace(-np.pi, 3 * np.pi, 600)
# A trochoid, with two loops.
LOOPS = np.column_stack([200 + 40 * _TURNS - 100 * np.sin(_TURNS), 200 - 120 * np.cos(_TURNS)])
WAVE = np.column_stack([np.linspace(40, 600, 200), 200 + 60 * np.sin(np.linspace(0, 7, 200))])

# Model-labelled from the photographs: the places that each rod passes, in order.
RODS = {
    0: [(6, 286), (370, 435), (550, 270), (450, 168), (40, 565), (656, 501)],
    12: [(345, 754), (480, 325), (420, 263), (105, 437), (180, 289), (667, 666)],
    24: [(6, 320), (325, 461), (405, 385), (285, 266), (207, 350), (665, 519)],
    36: [(44, 732), (270, 435), (165, 660), (620, 170), (185, 225), (342, 330)],
    48: [(316, 828), (578, 660), (410, 325), (487, 385), (40, 435), (595, 166)],
    60: [
        (69, 728),
        (352, 535),
        (305, 483),
        (483, 775),
        (420, 828),
        (70, 384),
        (128, 454),
        (202, 36),
    ],
    72: [(22, 6), (490, 597), (568, 665), (510, 723), (80, 400), (145, 888)],
    84: [(41, 386), (545, 380), (622, 304), (566, 254), (235, 700), (206, 6)],
}


def error_of(mask, truth):
    return keypoint_error(trace(mask).keypoints(40)[0], resample(truth, 40))


@pytest.mark.parametrize(
    ("scale", "width"), [(0.3, 1), (0.3, 4), (1, 1), (1, 2), (1, 9), (1, 20), (4, 3), (4, 60)]
)
def test_goes_straight_through_crossings_at_any_size_and_thickness(scale, width):
    shape = (int(SHAPE[0] * scale), int(SHAPE[1] * scale))
    assert error_of(draw_rope(shape, LOOPS * scale, width), LOOPS * scale) < 2.5 * max(scale, 0.5)


def test_a_sharp_kink_is_followed():
    zigzag = np.array([[40.0, 300], [200, 80], [300, 320], [420, 90], [600, 200]])
    assert error_of(draw_rope(SHAPE, zigzag, 8), zigzag) < 4


def test_specks_pinholes_a_blob_and_a_braid_do_not_matter():
    mask = draw_rope(SHAPE, LOOPS, 12) > 0
    speckled = mask ^ (np.random.default_rng(0).random(SHAPE) < 0.03)
    with_blob = cv2.circle(mask.astype(np.uint8), (320, 70), 40, 1, cv2.FILLED)
    braided = mask & (np.add(*np.indices(SHAPE)) % 12 > 2)
    assert max(error_of(each, LOOPS) for each in (speckled, with_blob, braided)) < 3


def test_a_hidden_stretch_is_bridged_and_marked():
    mask = draw_rope(SHAPE, WAVE, 8)
    mask[:, 265:360] = 0
    keypoints, seen = trace(mask).keypoints(16)
    assert keypoint_error(keypoints, resample(WAVE, 16)) < 2
    assert (~seen).tolist() == [265 < x < 360 for x, _ in keypoints]


def test_a_rope_may_leave_the_image_and_return():
    rope = WAVE - (0, 155)
    assert error_of(draw_rope(SHAPE, rope, 8), rope) < 5


@pytest.mark.parametrize("other", [WAVE + np.array([0, 100]), np.array([[300.0, 20], [340, 380]])])
def test_two_ropes_are_refused(other):
    with pytest.raises(SeveralRopes, match="Two ropes"):
        trace(draw_rope(SHAPE, WAVE, 8) | draw_rope(SHAPE, other, 8))


@pytest.mark.parametrize(
    "mask",
    [
        np.zeros(SHAPE),
        np.ones(SHAPE),
        np.ones((1, 1)),
        cv2.circle(np.zeros(SHAPE), (300, 200), 80, 1, cv2.FILLED),
        np.random.default_rng(0).random(SHAPE) < 0.01,
    ],
)
def test_what_is_not_long_and_thin_is_no_rope(mask):
    with pytest.raises(NoRope, match="No rope"):
        trace(mask)


def test_a_ring_has_no_ends():
    with pytest.raises(DataError, match="ends lie on each other"):
        trace(cv2.circle(np.zeros(SHAPE), (300, 200), 120, 1, 8))


def test_routing_matches_trying_every_pairing():
    def pairings(ends):
        if not ends:
            yield {}
            return
        for other in ends:
            for rest in pairings([end for end in ends[1:] if end != other]):
                yield {ends[0]: other, other: ends[0], **rest}

    def closes(partners):
        for start in partners:
            end = start
            for step in range(4):
                if partners[end ^ 1] == end ^ 1:
                    break
                end = partners[end ^ 1]
                if end == start:
                    if step:
                        return True
                    break
        return False

    valid = [[each[end] for end in range(8)] for each in pairings([*range(8)]) if not closes(each)]
    valid = [partners for partners in valid if np.equal(partners, range(8)).any()]
    for seed in range(10):
        costs = np.random.default_rng(seed).uniform(0, 10, (8, 8)) + 10 * np.eye(8)
        costs += costs.T
        assert route(costs).cost == pytest.approx(costs[range(8), valid].sum(axis=1).min() / 2)


@pytest.mark.parametrize(
    ("rope", "table"),
    [
        ((200, 35, 30), (170, 140, 110)),
        ((240, 240, 240), (150, 150, 150)),
        ((20, 20, 20), (110, 110, 115)),
        ((120, 120, 120), (230, 230, 225)),
        ((120, 120, 120), (25, 25, 25)),
    ],
)
def test_a_sample_sets_any_colour_under_shading_and_noise(rope, table):
    truth = draw_rope(SHAPE, WAVE, 10) > 0
    light = np.linspace(0.75, 1.05, SHAPE[1])[:, None]
    image = np.where(truth[..., None], rope, table) * light
    image = (image + np.random.default_rng(0).normal(0, 5, image.shape)).clip(0, 255)
    image = image.astype(np.uint8)
    u, v = WAVE[100].astype(int)
    for color in (color_of(image[v - 2 : v + 3, u - 2 : u + 3]), find_color(image)):
        assert (rope_mask(image, color) != truth).sum() < 0.05 * truth.sum()


def test_a_very_thick_rope_is_not_taken_for_background():
    truth = draw_rope(SHAPE, WAVE, 45) > 0
    image = np.where(truth[..., None], (30, 60, 200), 180).astype(np.uint8)
    np.testing.assert_array_equal(rope_mask(image, find_color(image)), truth)


@pytest.mark.parametrize("number", RODS)
def test_a_photographed_rod_is_one_ordered_path(reference_data, number):
    label = read_mask(reference_data / "rods" / f"S1_img{number}_label.png")
    photograph = read_color(reference_data / "rods" / f"S1_img{number}.jpg")
    for mask in (rope_mask(photograph, find_color(photograph)), label):
        line = trace(mask)
        distances = cdist(RODS[number], line.points)
        assert distances.min(axis=1).max() < 20
        assert len(set(np.sign(np.diff(distances.argmin(axis=1))))) == 1
    assert length(line.points) * line.width == pytest.approx(label.sum(), rel=0.06)

    # Discs at both ends, along the rod, and all around each crossing.
    path = resample(line.points, 150)
    apart = np.abs(np.subtract(*np.indices((150, 150)))) > 10
    crossings = path[((cdist(path, path) < 20) & apart).any(axis=1)]
    centres = np.vstack([path[:3], path[-3:], path[::15], crossings, crossings + 14])
    for centre in centres.round().astype(int).tolist():
        assert survives(trace, label, line.points, centre), centre


def test_tracing_does_not_import_torch():
    code = "import sys, ved_perception.rope.survey; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
