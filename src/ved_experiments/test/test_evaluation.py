import re
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from scipy.stats import binomtest

from ved_core import topics
from ved_core.episode_folders import find_episodes
from ved_core.episodes import Episode
from ved_core.errors import ConfigError
from ved_core.files import alone_in
from ved_experiments.collect import collect
from ved_experiments.evaluate import evaluate
from ved_experiments.results import wilson_interval
from ved_experiments.rollout import film
from ved_experiments.trial import Trial
from ved_policy.shipped import find_model
from ved_sim import tasks
from ved_sim.simulation import Start


@pytest.fixture(scope="module")
def trial(rig):
    return Trial("rotate_plate", find_model("rotate_plate"), rig, seed=7)


@pytest.mark.parametrize(("successes", "count"), [(0, 5), (18, 20), (200, 200)])
def test_the_interval_is_wilsons(successes, count):
    expected = binomtest(successes, count).proportion_ci(method="wilson")
    assert wilson_interval(successes, count) == pytest.approx(tuple(expected), abs=1e-6)


# Another processor rounds differently, and so draws other outcomes from the same rates.
@pytest.mark.parametrize(("start", "least"), [(Start.SEEN, 18), (Start.NOVEL, 16)])
def test_the_shipped_model_turns_the_plate(start, least, trial):
    tally = evaluate(Trial(trial.task, trial.model, trial.rig, trial.seed, start), 20, jobs=1)
    assert tally.successes >= least


def test_outcomes_do_not_depend_on_the_number_of_jobs(trial):
    assert evaluate(trial, 4, jobs=2) == evaluate(trial, 4, jobs=1)


def test_a_guard_stop_is_a_failure_with_its_cause(trial, rig):
    cramped = rig.replace(workspace=rig.workspace.replace(low=(0.15, -0.4, 0.1)))
    (outcome,) = evaluate(Trial(trial.task, trial.model, cramped), 1, jobs=1).outcomes
    assert not outcome.success
    assert "outside the workspace" in outcome.fault


def test_a_video_has_a_frame_for_each_step(trial, tmp_path):
    film(trial, 1, tmp_path / "run.mp4")
    frames, _ = imageio_ffmpeg.count_frames_and_secs(tmp_path / "run.mp4")
    assert frames == round(10 * evaluate(trial, 1, jobs=1).outcomes[0].seconds)


def test_collecting_again_adds_new_scenes(rig, tmp_path):
    for _ in range(2):
        collect("rotate_plate", rig, 1, tmp_path, jobs=1)
    first, second = (next(e.messages([topics.COLOR]))[1].data for e in find_episodes(tmp_path))
    assert not np.array_equal(first, second)


def test_two_commands_do_not_collect_into_one_folder(rig, tmp_path):
    with alone_in(tmp_path, "ved collect"), pytest.raises(ConfigError, match="Another `ved coll"):
        collect("rotate_plate", rig, 1, tmp_path, jobs=1)
    assert not list(tmp_path.glob("episode_*"))


def test_the_manuals_example_is_a_whole_task(rig, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs/tasks.md").read_text()
    (tmp_path / "lift_cube.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    monkeypatch.setattr(tasks, "__path__", [*tasks.__path__, str(tmp_path)])
    # Collecting raises unless the demonstrator succeeds.
    (path,) = collect("lift_cube", rig, 1, tmp_path / "out", jobs=1)
    assert Episode(path).count(topics.DEPTH) > 20


@pytest.mark.parametrize("task", ["collect_block", "push_block", "open_drawer", "pour_balls"])
def test_a_model_that_saw_only_hands_does_its_task_on_the_robot(task, rig):
    assert evaluate(Trial(task, find_model(task), rig, seed=7), 3, jobs=1).successes >= 2
