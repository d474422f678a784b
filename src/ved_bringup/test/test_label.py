"""Rendered hands, through the real landmark model and the real SAM2."""

import fcntl
import json
import shutil
import socket
from dataclasses import replace

import imageio_ffmpeg
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from ved_bringup.cli import app
from ved_core import messages, topics
from ved_core.episode_folders import find_episodes
from ved_core.episodes import Episode, EpisodeWriter
from ved_core.errors import ConfigError, DataError, ModelUnavailable
from ved_core.frames import Observation
from ved_core.motion import separation
from ved_core.poses import HALF_TURN
from ved_perception.hand.episode import in_base_frame, read_landmarks
from ved_perception.hand.retarget import retarget
from ved_perception.labelling.lifting import lift
from ved_perception.labelling.recording import load_models
from ved_perception.labelling.settings import LabelSettings
from ved_perception.sam2.robot import overlap
from ved_policy.training.demonstrations import cache_episodes, load_demonstration
from ved_policy.training.recipe import make_recipe
from ved_sim.hand.demonstration import HandDemonstration
from ved_sim.simulation import Simulation


def facing_the_camera(sim, number):
    demonstration = HandDemonstration(sim, 0, number)
    demonstration.face_camera()
    return demonstration


@pytest.fixture(scope="module")
def blocks(rig):
    return Simulation("collect_block", rig)


@pytest.fixture(scope="module")
def demonstration(blocks):
    return facing_the_camera(blocks, 0)


def as_a_model_sees(view, rng):
    """Pixels that are 2 off, and a shape that is tilted, rough, flattened and the wrong size."""
    middle = view.landmarks.mean(axis=0)
    shape = Rotation.align_vectors((0, 0, 1), middle)[0].apply(view.landmarks - middle)
    shape = Rotation.from_rotvec([*rng.normal(0, 0.15, 2), 0]).apply(shape) * (1.15, 1.15, 0.95)
    return view.pixels + rng.normal(0, 2, (21, 2)), shape + rng.normal(0, 0.004, (21, 3))


def spoiled(view, rng):
    """A fifth of the depth is missing in patches, and a skin-coloured card hides the index tip."""
    color, depth = view.frame.color.copy(), view.frame.depth.copy()
    depth[np.kron(rng.random((60, 80)) < 0.2, np.ones((8, 8), bool))] = 0
    u, v = np.rint(view.pixels[8]).astype(int).clip(12)
    card = np.s_[v - 12 : v + 12, u - 12 : u + 12]
    color[card], depth[card] = color[view.mask].mean(axis=0), 1000 * view.landmarks[8, 2] - 50
    return replace(view.frame, color=color, depth=depth)


@pytest.mark.parametrize(("number", "left"), [(0, False), (3, True)])
def test_lifting_survives_holes_and_hidden_fingertips(blocks, rig, number, left):
    demonstration = facing_the_camera(blocks, number)
    assert demonstration.person.left == left
    rng, times = np.random.default_rng(0), demonstration.times(5)[5:]
    views = [demonstration.view(seconds) for seconds in times]
    lifted = [lift(spoiled(view, rng), *as_a_model_sees(view, rng)) for view in views]
    assert sum(hand is None for hand in lifted) <= 1
    landmarks = np.array([hand.landmarks if hand else np.full((21, 3), np.nan) for hand in lifted])
    motion = retarget(times, in_base_frame(demonstration.base_from_camera, landmarks), rig)
    errors = [
        min(separation(pose @ turn, view.gripper.pose)[::-1] for turn in (np.eye(4), HALF_TURN))
        for pose, view in zip(motion.poses, views, strict=True)
    ]
    angle, distance = np.mean(errors, axis=0)
    assert distance < 0.008
    assert angle < np.radians(8)


def test_a_pinch_behind_the_palm_is_known_to_be_a_guess(demonstration, monkeypatch):
    seen = []
    for left in (False, True):
        monkeypatch.setattr(demonstration, "person", replace(demonstration.person, left=left))
        view = demonstration.view(3.5)
        seen.append(lift(view.frame, *as_a_model_sees(view, np.random.default_rng(0))).pinch_seen)
    assert seen == [True, False]


@pytest.mark.parametrize("factor", [0, 0.25, 4])
def test_depth_that_is_missing_or_in_other_units_places_no_hand(demonstration, factor):
    view = demonstration.view(2)
    frame = replace(view.frame, depth=(factor * view.frame.depth).astype(np.uint16))
    assert lift(frame, *as_a_model_sees(view, np.random.default_rng(0))) is None


def record(path, rig, frames):
    with EpisodeWriter(path, rig) as episode:
        for frame in frames:
            episode.write_observation(Observation(frame, None, None))


def with_a_twin(view):
    """The camera is on the table's line of symmetry, so a mirrored hand is a second hand."""
    color, depth, twin = view.frame.color.copy(), view.frame.depth.copy(), view.mask[:, ::-1]
    color[twin], depth[twin] = view.frame.color[:, ::-1][twin], view.frame.depth[:, ::-1][twin]
    return replace(view.frame, color=color, depth=depth)


def label(folder, *options, status=0):
    environment = dict.fromkeys(("OMP_NUM_THREADS", "HF_HUB_DISABLE_TELEMETRY"), "1")
    arguments = ["label", str(folder), "--jobs", "1", *options]
    result = CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in options else result.stdout


def contents(folder, pattern):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.glob(pattern)}


@pytest.fixture(scope="module")
def labelled(demonstration, rig, tmp_path_factory):
    """A second at 30 Hz of carrying a block; two hands; none; and a damaged recording."""
    pytest.importorskip("ai_edge_litert", reason="the label extra is not installed")
    try:
        load_models(LabelSettings().sam2)
    except ModelUnavailable as error:
        pytest.skip(f"the models cannot be downloaded: {error}")
    load_models.cache_clear()
    folder = tmp_path_factory.mktemp("hands")
    views = [demonstration.view(4.4 + index / 30) for index in range(28)]
    record(folder / "good", rig, (view.frame for view in views))
    record(folder / "two", rig, (with_a_twin(demonstration.view(6 + i / 10)) for i in range(3)))
    blank = np.full_like(views[0].frame.color, 150)
    record(folder / "empty", rig, (replace(view.frame, color=blank) for view in views[:7]))
    shutil.copytree(folder / "empty", folder / "damaged")
    (file := folder / "damaged" / "empty.mcap").write_bytes(file.read_bytes()[:5000])
    with pytest.raises(DataError, match=r"for damaged and 3 more.*run `ved label /"):
        find_episodes(folder)

    raw, addresses = contents(folder, "*/*"), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", lambda *address, **_: addresses.append(address))
        patch.setattr(socket.socket, "connect", lambda _, address: addresses.append(address))
        report = label(folder, "--json", status=1)
    assert not addresses
    assert raw.items() <= contents(folder, "*/*.[my][ca]*").items()
    return folder, report, views[::3]


@pytest.fixture
def good(labelled, tmp_path):
    """A copy, elsewhere, of the recording that worked and its label."""
    for name in ("good", "labelled/good"):
        shutil.copytree(labelled[0] / name, tmp_path / name)
    return tmp_path


def test_each_failure_is_named_and_the_others_go_on(labelled, capsys):
    folder, report, _ = labelled
    problems = {name: episode["problem"] for name, episode in report["episodes"].items()}
    assert (report["labelled"], report["failed"], problems["good"]) == (1, 3, None)
    assert "Two hands are in frames 0-2" in problems["two"]
    assert "No hand is found in frames 0-2" in problems["empty"]
    assert "damaged" in problems["damaged"]
    assert [episode.path for episode in find_episodes(folder)] == [folder / "labelled" / "good"]
    assert "two is left out. Two hands" in capsys.readouterr().err
    for name, frames in (("good", report["episodes"]["good"]["steps"]), ("two", 3)):
        assert imageio_ffmpeg.count_frames_and_secs(folder / f"labelled/{name}.mp4")[0] == frames


def test_the_label_is_of_the_hand_and_spares_what_it_holds(labelled):
    folder, report, views = labelled
    assert (report["episodes"]["good"]["frames"], report["episodes"]["good"]["key_frames"]) == (
        10,
        1,
    )
    episode = Episode(folder / "labelled" / "good")
    masks = [messages.mask_of(mask) for _, mask in episode.messages([topics.HAND_MASK])]
    landmarks = read_landmarks(episode)[1]
    for step in (0, -1):
        view, mask = views[step], masks[step]
        assert overlap(mask, view.mask) > 0.9
        block = (view.frame.color[..., 0] > 3.0 * view.frame.color[..., 1]) & ~view.mask
        assert mask[block].mean() < 0.05
        assert np.linalg.norm((landmarks[step] - view.landmarks)[[4, 8]].mean(axis=0)) < 0.02


def test_training_sees_no_skin(labelled, rig):
    folder, _, views = labelled
    (cache,) = cache_episodes(find_episodes(folder), make_recipe("lite", rig, "mask+cer").cloud, 1)
    colors = load_demonstration(cache).points[:, 3:]
    skin = views[0].frame.color[views[0].mask].mean(axis=0)
    hues = colors / colors.sum(axis=1, keepdims=True)
    assert len(colors) > 1000
    assert (np.abs(hues - skin / skin.sum()).max(axis=1) < 0.03).mean() < 0.01


def test_a_second_run_keeps_what_is_done_and_clears_what_a_kill_left(good):
    (good / "labelled" / ".partial-killed").mkdir()
    before = contents(good, "labelled/good/*")
    assert label(good, "--json")["resumed"] == 1
    assert contents(good, "labelled/good/*") == before
    assert not list(good.glob("labelled/.partial*"))


def test_a_label_does_not_outlive_its_recording(labelled, good):
    assert len(find_episodes(good)) == 1
    shutil.rmtree(good / "good")
    with pytest.raises(DataError, match="holds no recordings"):
        find_episodes(good)
    shutil.copytree(labelled[0] / "empty", good / "good")
    with pytest.raises(DataError, match="no up-to-date label for good"):
        find_episodes(good)
    assert "PROBLEM good: No hand is found" in label(good, status=1)
    with pytest.raises(DataError, match="could be labelled"):
        find_episodes(good)


def test_a_folder_that_is_not_a_label_is_never_replaced(good):
    (good / "labelled" / "good" / "label.json").unlink()
    before = contents(good, "labelled/good/*")
    assert "is in the way" in label(good, "--overwrite", status=1)
    assert contents(good, "labelled/good/*") == before


def test_two_runs_do_not_share_a_folder(good):
    with (good / "labelled" / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(ConfigError, match="Another `ved label`"):
            label(good)
