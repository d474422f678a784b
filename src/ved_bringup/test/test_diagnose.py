import json
import re
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ved_bringup.cli import app
from ved_core.episodes import EpisodeWriter
from ved_core.errors import ConfigError
from ved_sim.demonstrator import demonstrate

ROOT = Path(__file__).parents[3]
SCRIPTS = ROOT / "src/ved_experiments/test/scripted_policies.py"
STAGED = """
- frame: frame
  demonstration: {demonstration}
  scene: approach
- frame: frame
  demonstration: {demonstration}
  scene: 0.5
  arm: retreat
- frame: frame
  demonstration: {demonstration}
  scene: Release
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def run(*arguments):
    words = [*map(str, arguments), "--json", "--jobs", "1"]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def staged(sim, rig, demonstrations, tmp_path_factory):
    """The first demonstration's starting scene, with the arm as it begins to retreat."""
    folder, world = tmp_path_factory.mktemp("staged"), sim.world
    moments = [(world.scene_state(), world.arm_state()) for _ in demonstrate(sim, 0, 0)]
    world.restore_scene(moments[0][0])
    world.arms[""].place(moments[-8][1].joints)
    with EpisodeWriter(folder / "frame", rig) as episode:
        episode.write_observation(sim.observe())
    text = STAGED.format(demonstration=demonstrations / "episode_0000")
    (folder / "staged.yaml").write_text(text)
    return folder / "staged.yaml"


def test_the_example_in_the_docs_runs():
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/diagnosis.md").read_text(), re.S)[1]
    assert len(example.splitlines()) <= 20
    Path("my_policy.py").write_text(example)
    options = "--policy", "my_policy:make", "--per-pair", 1
    figures = run("diagnose", "cue-conflict", "rotate_plate", *options)
    assert figures["verdict"].startswith("Inconclusive")
    assert figures["conflicts"] == sum(pair["conflicts"] for pair in figures["pairs"]) > 20
    assert json.loads(Path("cue-conflict.json").read_text())["efr"] == figures["efr"]
    assert Path("cue-conflict.html").read_text().count("data:image/jpeg") == 6


def test_moving_the_cer_in_recordings_tells_the_arm_from_the_scene(demonstrations):
    arm, scene = (
        run("diagnose", "cue-conflict", demonstrations, "--per-pair", 2, "--policy", policy)
        for policy in (f"{SCRIPTS}:ArmOnly", f"{SCRIPTS}:SceneOnly")
    )
    assert arm["conflicts"] == scene["conflicts"] >= 20
    assert arm["efr"] >= 0.95
    assert scene["efr"] <= 0.05


def test_moving_the_cer_refuses_a_policy_that_sees_the_robot(demonstrations):
    Path("raw.py").write_text("class Policy:\n    sees, act = 'raw', print")
    with pytest.raises(ConfigError, match="Stage conflict frames"):
        run("diagnose", "cue-conflict", demonstrations, "--policy", "raw.py:Policy")


@pytest.mark.parametrize(("policy", "efr"), [("ArmOnly", 1), ("Recovering", 0)])
def test_staged_frames_tell_the_arm_from_the_scene(policy, efr, staged):
    figures = run("diagnose", "cue-conflict", staged, "--policy", f"{SCRIPTS}:{policy}")
    assert (figures["conflicts"], figures["efr"], figures["control"]["rate"]) == (2, efr, 1)
    assert "too few" in figures["verdict"]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ("scene: aproach", "entry 1: 'aproach' is neither seconds nor a phase"),
        ("scene: 90", "entry 1: episode_0000 lasts"),
        ("scene: approach\n  arm: 0", "entry 1: the staged gripper is 0.2"),
        ("seen: approach", "entry 1: 'scene' is missing"),
    ],
)
def test_a_wrong_staging_is_named(wrong, cause, staged):
    path = staged.with_name("wrong.yaml")
    path.write_text(staged.read_text().replace("scene: approach", wrong))
    with pytest.raises(ConfigError, match=cause):
        run("diagnose", "cue-conflict", path, "--policy", f"{SCRIPTS}:Frozen")


def test_a_model_is_as_sensitive_as_itself(demonstrations):
    options = "--policy", "rotate_plate", "--against", "rotate_plate", "--episodes", 1
    figures = run("diagnose", "sensitivity", demonstrations, *options)
    assert (figures["frames"], len(figures["distances"])) == (7, 6)
    assert min(distance["mean"] for distance in figures["distances"]) > 0
    assert figures["against"]["difference"]["interval"] == [0, 0]


def test_a_baseline_fills_its_cells_of_the_cue_conflict_table():
    options = "--episodes 1 --per-pair 1 --demonstrations 1 --steps 2 --out out --work work"
    part = "--task", "pick_place_can", "--variant", "bc-rnn"
    table = run("reproduce", "cue-conflict", *part, *options.split())
    (result,) = (result for result in table["results"] if result["success"])
    assert (len(table["results"]), result["variant"]) == (12, "bc-rnn")
    # Two steps teach it nothing, and the table must not take that for a lack of bias.
    assert result["success"]["successes"] == 0
    assert result["cue_conflict"]["verdict"].startswith("Inconclusive")
    assert Path("out/cue-conflict.md").read_text().count("not run") == 22


def test_the_sensitivity_table_pairs_models_on_the_same_frames():
    options = "--episodes 1 --demonstrations 1 --steps 2 --out out --work work"
    part = "--task collect_block --variant cer --variant no-decorrelation"
    table = run("reproduce", "sensitivity", *part.split(), *options.split())
    unmasked, masked = (result for result in table["results"] if "frames" in result)
    ours, theirs = masked["morphology"]["mean"], unmasked["morphology"]["mean"]
    assert masked["difference"]["mean"] == pytest.approx(ours - theirs)
    assert masked["reduction"]["mean"] == pytest.approx(1 - ours / theirs)
