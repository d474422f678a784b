from dataclasses import replace
from zipfile import ZipFile

import cv2
import numpy as np
import pytest

from ved_core.assembly import EveryStep
from ved_core.errors import DataError, ModelUnavailable
from ved_core.frames import Frame, Intrinsics
from ved_core.lens import project
from ved_perception.hand.retarget import retarget
from ved_perception.labelling.crops import Crop, tiles
from ved_perception.labelling.finding import HandFinder
from ved_perception.labelling.networks import HandNetworks, Sighting
from ved_perception.labelling.selection import select_hand
from ved_perception.labelling.tracking import Hand, Moment
from ved_perception.labelling.weights import LANDMARK_MODEL, PALM_MODEL, hand_models

CAMERA = Intrinsics(640, 480, 615, 615, 319.5, 239.5)


@pytest.fixture(scope="module")
def networks():
    pytest.importorskip("ai_edge_litert", reason="the label extra is not installed")
    try:
        return HandNetworks(hand_models())
    except ModelUnavailable as error:
        pytest.skip(f"PyPI cannot be reached: {error}")


@pytest.fixture(scope="module")
def pinch(reference_data):
    """At 10 Hz, a real right hand that is open, pinches, and opens again."""
    video = cv2.VideoCapture(str(reference_data / "hand" / "human_hand_video.mp4"))
    video.set(cv2.CAP_PROP_POS_FRAMES, 285)
    return [video.read()[1][..., ::-1].copy() for _ in range(66)][::3]


def skin_of(color):
    red, green, blue = color.astype(int).transpose(2, 0, 1)
    skin = (red - blue > 10) & (red > 1.15 * green)
    skin[:, :500] = skin[:, 1000:] = skin[420:] = skin[:105] = False
    return skin.astype(np.uint8)


def fingers_out(color):
    """Count what is long and too thin to be the palm, with no landmark model."""
    skin, disc = skin_of(color), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (41, 41))
    stats = cv2.connectedComponentsWithStats(cv2.morphologyEx(skin, cv2.MORPH_TOPHAT, disc))[2]
    return int((stats[1:, cv2.CC_STAT_AREA] > 900).sum())


@pytest.mark.parametrize("side", ["right", "left"])
def test_the_width_follows_a_real_hands_fingers(networks, pinch, rig, side):
    finder, step = HandFinder(networks, 300), 1 if side == "right" else -1
    images = [np.ascontiguousarray(color[:, ::step]) for color in pinch]
    hands = finder.search(images[0])
    assert len(hands) == 1
    for color in images[1:]:
        hands.append(finder.follow(color, hands[-1]))
    for hand, color in zip(hands, pinch, strict=True):
        u, v = np.rint(hand.pixels).astype(int).T
        near_skin = cv2.dilate(skin_of(color), np.ones((13, 13), np.uint8))[:, ::step]
        assert near_skin[v, u].all()

    # The clip has no depth, so the hand has the size that the model gives it.
    landmarks = np.array([hand.shape for hand in hands]) * (1, -1, -1) + (0.5, 0, 0.2)
    widths = retarget(np.arange(len(hands)) / 10, landmarks, rig).widths
    spread = np.array([fingers_out(color) == 5 for color in pinch])
    settled = np.convolve(np.pad(spread, 1, "edge"), (1, 1, 1), "valid")
    assert min((settled == 3).sum(), (settled == 0).sum()) >= 6
    assert widths[settled == 3].min() > 0.08
    assert widths[settled == 0].max() < 0.02


def test_a_hand_too_small_for_the_whole_image_is_found_on_a_crop(networks, pinch):
    small = cv2.resize(pinch[0], None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA)
    color = cv2.copyMakeBorder(small, 400, 176, 150, 874, cv2.BORDER_CONSTANT, value=(120,) * 3)
    assert not HandFinder(networks, 1000).search(color)
    (hand,) = HandFinder(networks, 150).search(color)
    (large,) = HandFinder(networks, 300).search(pinch[0])
    assert np.abs(hand.pixels - (0.2 * large.pixels + (150, 400))).mean() < 2


@pytest.mark.parametrize("side", [40, 300])
def test_a_crop_shows_the_pixels_that_it_says(side):
    image = np.dstack(np.mgrid[:600, :700][::-1]).astype(np.float32)
    crop, middles = Crop(np.array([350.3, 290.0]), side, 0.7), np.dstack(np.mgrid[:64, :64][::-1])
    np.testing.assert_allclose(crop.cut(image, 64), crop.to_image((middles + 0.5) / 64), atol=0.05)


def test_any_palm_lies_whole_in_some_tile():
    centres = np.array([crop.centre for crop in tiles(1280, 720, 300)[1:]])
    palms = np.random.default_rng(0).uniform(50, (1229, 669), (1000, 1, 2))
    assert (np.abs(palms - centres).max(axis=2).min(axis=1) <= 150 - 50 + 1).all()


@pytest.mark.parametrize("rate", [10, 15, 29.97, 60])
def test_any_camera_is_resampled_to_ten_frames_a_second(rate):
    stamps = 1.8e9 + np.arange(round(20 * rate)) / rate
    assert len(list(filter(EveryStep(), stamps))) == pytest.approx(200, abs=1)


def test_other_models_than_the_known_ones_are_refused(tmp_path):
    with ZipFile(wheel := tmp_path / "other.whl", "w") as archive:
        for name in (PALM_MODEL, LANDMARK_MODEL):
            archive.writestr(f"mediapipe/{name}", "something else")
    with pytest.raises(ModelUnavailable, match="is not that of mediapipe"):
        hand_models(wheel)
    wheel.write_text("no archive")
    with pytest.raises(ModelUnavailable, match="is not a wheel of mediapipe"):
        hand_models(wheel)


def select(story, rig, stamps=None):
    """Each letter is a frame: a hand (o), at the image's edge (e), hidden (h), misread (m),
    far away (f), with no depth (d), two (2) or none (.)."""
    points = np.random.default_rng(0).normal((0, 0, 0.7), 0.02, (21, 3))
    hand = Hand(Sighting(project(points, CAMERA), points, 1), points, True, True)
    at_edge = replace(hand.sighting, pixels=hand.sighting.pixels - (280, 0))
    hands = {
        "o": [hand],
        "e": [replace(hand, sighting=at_edge)],
        "h": [replace(hand, pinch_seen=False)],
        "m": [replace(hand, landmarks=1.5 * points)],
        "f": [replace(hand, working=False)],
        "d": [Hand(hand.sighting)],
        "2": [hand, hand],
        ".": [],
    }
    stamps = np.arange(len(story)) / 10 if stamps is None else stamps
    moments = [Moment(5 + stamp, hands[c]) for stamp, c in zip(stamps, story, strict=True)]
    sample = Frame(0, np.zeros((480, 640, 3), np.uint8), np.zeros((480, 640), np.uint16), CAMERA)
    return select_hand(moments, sample, rig)


def test_the_wait_for_a_hand_is_cut_and_short_gaps_are_bridged(rig):
    hand = select("." * 30 + "eooo..omo2ohhhooo" + "hh..", rig)
    assert hand.stamps[[0, -1]] == pytest.approx((8, 9.6))
    assert np.flatnonzero(~hand.tracked).tolist() == [4, 5, 7]
    assert np.isfinite(hand.bridged()).all()
    assert hand.notes == [
        "Left out, with no clear hand: frames 0-29 (0.0 to 2.9 s), 47-50 (4.7 to 5.0 s).",
        "Bridged, with no hand: frames 34-35 (3.4 to 3.5 s), 37 (3.7 s).",
        "The thumb or index is hidden: frames 41-43 (4.1 to 4.3 s).",
    ]


@pytest.mark.parametrize(
    ("story", "message"),
    [
        ("....o...", r"No hand is found in frames 0-7 \(0.0 to 0.7 s\)"),
        ("ooo2222ooo", "Two hands are in frames 3-6 "),
        ("ooo" + "." * 10 + "ooo", "No hand is found in frames 3-12 "),
        ("ooo" + "." * 25, "No hand is found in frames 3-27 "),
        ("h" * 25 + "ooo", "hidden or misread in frames 0-24 "),
        ("ffff", "outside the workspace in frames 0-3 "),
        ("dddd", "Depth does not match the hand in frames 0-3 "),
    ],
)
def test_a_recording_that_cannot_be_used_names_its_frames(rig, story, message):
    with pytest.raises(DataError, match=message):
        select(story, rig)


def test_a_camera_that_stalls_is_named(rig):
    with pytest.raises(DataError, match=r"nothing between frames 2-3 \(0.2 to 1.0 s\)"):
        select("oooooo", rig, [0, 0.1, 0.2, 1, 1.1, 1.2])
