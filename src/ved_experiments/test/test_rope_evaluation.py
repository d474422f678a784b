import json
from types import SimpleNamespace

import numpy as np
import pytest

from ved_core.errors import ConfigError, DataError, VedError
from ved_core.rope import Decision, Drag, RopeState
from ved_core.rope_rig import load_rope_rig
from ved_dlo_planner.exploration import Exploration
from ved_experiments.rope import model_world
from ved_experiments.rope.model_world import evaluate, run_episode
from ved_experiments.rope.physical import physical_fault
from ved_experiments.rope.reproduce import Study, reproduce
from ved_experiments.rope.results import RopeOutcome, RopeTally
from ved_experiments.rope.starts import check_starts, draw_start, read_starts

RIG = load_rope_rig()
HARD = RIG.replace(rope=RIG.rope.replace(length=0.7), cans={"count": 4})
ROPE = np.stack([np.linspace(-0.3, 0.3, 16), np.full(16, 0.2)], axis=1)
LINE = json.dumps({"rope": ROPE.tolist(), "cans": [[0, 0.4]]})


def tally(planner, starts):
    return RopeTally(planner, "model", evaluate(RIG, planner, None, starts, jobs=1)).as_json()


@pytest.mark.parametrize("rig", [RIG, HARD], ids=["standard", "hard"])
def test_search_solves_starts_in_few_actions(rig):
    result = tally("search", [draw_start(rig, 11, index) for index in range(20)])
    assert result["successes"] == 20
    assert result["mean_actions"] < 3.7


def test_contrastive_subgoals_beat_random_ones():
    starts = [draw_start(RIG, 12, index) for index in range(200)]
    assert tally("contrastive", starts)["successes"] >= 180 > tally("random", starts)["successes"]


def test_an_episode_repeats_whatever_ran_before_it():
    starts = [draw_start(RIG, 13, index) for index in range(3)]
    first, second = (evaluate(RIG, "search", None, [s, starts[2]], jobs=1)[1] for s in starts[:2])
    np.testing.assert_array_equal(first.states, second.states)


def test_a_broken_rule_or_an_unphysical_rope_fails_the_episode(monkeypatch):
    def episode(dy):
        start = RopeState(np.add(ROPE, (0, 0.16)), np.empty((0, 2)))
        start.rope[:, 1] -= np.linspace(0.05, 0, 16)
        action = {"left": Drag(0, start.rope[0], start.rope[0] + (0, dy))}
        planner = SimpleNamespace(reset=lambda: None, decide=lambda *_: Decision(action))
        return run_episode(RIG, planner, start, None)

    assert episode(-0.2).cause == "The action broke the rules."
    monkeypatch.setattr(
        model_world, "simulate", lambda _, s, __: RopeState(ROPE * (0.8, 1), s.cans)
    )
    outcome = episode(-0.05)
    assert not outcome.success
    assert "link" in outcome.cause


@pytest.mark.parametrize(
    ("rope", "can", "word"),
    [
        (ROPE, (0.0, 0.234), ""),
        (ROPE, (0.0, 0.231), "inside a can"),
        (ROPE * (1.11, 1), (0, 1), "link"),
        (np.vstack([ROPE[:15], ROPE[14] + (0.032, 0.024)]), (0, 1), "37 degrees"),
        (np.add(ROPE, (0, 0.31)), (0, 1), "thrown"),
        (ROPE * np.nan, (0, 1), "finite"),
    ],
)
def test_each_kind_of_unphysical_rope_is_named(rope, can, word):
    cans = np.array([can])
    fault = physical_fault(RIG, RopeState(ROPE, cans), RopeState(rope, cans))
    assert word in fault
    assert bool(fault) == bool(word)


def test_the_tally_counts_the_actions_of_successes():
    runs = ((True, 2), (True, 12), (False, 20))
    outcomes = [RopeOutcome(success, ROPE[:0], [], [{}] * length) for success, length in runs]
    result = RopeTally("search", "model", outcomes).as_json()
    keys = ("episodes", "successes", "successes_within_10", "mean_actions", "std_actions")
    assert [result[key] for key in keys] == [3, 2, 1, 7, 5]
    assert "0 of 1" in str(RopeTally("search", "model", outcomes[2:]))


def test_starts_may_come_from_a_windows_editor(tmp_path):
    (tmp_path / "starts").write_bytes(f"\ufeff{LINE}\r\n\r\n{LINE}".encode())
    starts = read_starts(tmp_path / "starts")
    np.testing.assert_array_equal([start.rope for start in starts], [ROPE, ROPE])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no starts"),
        (f"{LINE}\n{LINE[:40]}", "line 2"),
        (LINE.replace("cans", "can"), "unknown key 'can'"),
        (LINE.replace("0.4]", "400]"), "cans.0.1"),
        (LINE.replace("0.4]", "NaN]"), "cans.0.1"),
        (LINE.replace("0.4]", "0.2]"), "inside a can"),
        (json.dumps({"rope": ROPE[:8].tolist(), "cans": []}), "8 keypoints"),
    ],
)
def test_a_wrong_start_is_named(text, message, tmp_path):
    (tmp_path / "starts").write_text(text)
    with pytest.raises(VedError, match=message):
        check_starts(RIG, read_starts(tmp_path / "starts"))


def test_drawn_starts_resemble_the_reference_ones(reference_data):
    def summary(starts):
        ropes, cans = np.array([s.rope for s in starts]), np.array([s.cans for s in starts])
        spans = np.linalg.norm(ropes[:, 0] - ropes[:, -1], axis=1)
        gaps = np.linalg.norm(ropes[:, :, None] - cans[:, None], axis=-1).min(axis=(1, 2))
        return spans.mean(), gaps.mean(), *ropes.mean(axis=(0, 1)), *ropes.std(axis=(0, 1))

    theirs = read_starts(reference_data / "rope" / "standard.jsonl")
    ours = [draw_start(RIG, 0, index) for index in range(500)]
    np.testing.assert_allclose(summary(ours), summary(theirs), atol=0.025)


def test_a_study_trains_evaluates_and_resumes(tmp_path):
    exploration = Exploration(goals=5, starts=20)
    study = Study(rig=RIG, episodes=1, exploration=exploration, steps=2)
    cells = reproduce(study, tmp_path, jobs=1)
    assert len({(cell.planner, cell.reach, cell.clearance) for cell in cells}) == 12 * 5
    assert (tmp_path / "sweep.png").stat().st_size > 10_000
    folder = tmp_path / "reach_0.4_clearance_0.04"
    trained = (folder / "planner.safetensors").stat().st_mtime_ns
    (folder / "search.json").unlink()
    assert reproduce(study, tmp_path, jobs=1) == cells
    assert (folder / "planner.safetensors").stat().st_mtime_ns == trained
    with pytest.raises(ConfigError, match="other options"):
        reproduce(study.replace(episodes=2), tmp_path)
    (folder / "mpc.json").write_text("{")
    with pytest.raises(DataError, match=r"mpc\.json"):
        reproduce(study, tmp_path, jobs=1)
