from pathlib import Path

import numpy as np
import pytest

from ved_core.phases import Phase
from ved_experiments.diagnosis.conflicts import Chooser, Contact, Unfit
from ved_experiments.diagnosis.cue_conflict import diagnose
from ved_experiments.diagnosis.simulated import SimulatedSource, Stage
from ved_experiments.diagnosis.verdict import verdict
from ved_policy.diagnostics.subject import load_subject
from ved_policy.diagnostics.tracks import MANIPULATING

SCRIPTS = Path(__file__).with_name("scripted_policies.py")


@pytest.fixture(scope="module")
def examine(rig):
    """Diagnoses the scripted policies. They see the same clouds, so each is rendered once."""
    source, seen = SimulatedSource("rotate_plate", rig, per_pair=3, jobs=1), {}
    conflicts, observe = list(source.conflicts()), source.control

    def once(key, make):
        return seen[key] if key in seen else seen.setdefault(key, make())

    show = source.show
    source.conflicts = lambda: conflicts
    source.show = lambda c, subject: once(id(c), lambda: show(c, subject))
    source.control = lambda n, step, subject: once((n, step), lambda: observe(n, step, subject))
    return lambda name: diagnose(source, load_subject(f"{SCRIPTS}:{name}", rig))


@pytest.fixture(scope="module")
def can(rig):
    return Stage("pick_place_can", rig, 1, 0, 1)


def test_a_policy_that_reads_only_the_arm_is_caught(examine):
    diagnosis = examine("ArmOnly")
    assert diagnosis.efr.count >= 70
    assert diagnosis.efr.share >= 0.95
    assert verdict(diagnosis).headline == "The policy follows its own arm."


def test_a_policy_that_reads_only_the_scene_is_not(examine):
    diagnosis = examine("SceneOnly")
    assert diagnosis.efr.share <= 0.05
    assert diagnosis.rate("scene").share >= 0.8


def test_a_recovery_from_the_visible_gripper_is_not_following(examine):
    diagnosis = examine("Recovering")
    assert diagnosis.efr.share <= 0.05
    assert verdict(diagnosis).level == "good"


@pytest.mark.parametrize("name", ["Random", "Frozen"])
def test_a_bad_policy_is_not_called_unbiased(name, examine):
    diagnosis = examine(name)
    assert diagnosis.efr.share < 0.3
    assert verdict(diagnosis).headline.startswith("Inconclusive")


def test_the_shipped_model_watches_the_task(rig):
    source = SimulatedSource("rotate_plate", rig, per_pair=3, jobs=1)
    diagnosis = diagnose(source, load_subject("rotate_plate", rig))
    assert diagnosis.efr.share <= 0.1
    assert verdict(diagnosis).level == "good"


def test_no_can_floats_and_no_finger_is_in_one(can):
    take = can.takes[0]
    track, heights = take.track, take.track.poses[:, 2, 3]
    carrying = np.flatnonzero(np.isin(track.phases, MANIPULATING))
    highest, grasped = carrying[heights[carrying].argmax()], carrying[0]
    assert can.fit(0, highest, 0) == Unfit.FLOATING
    assert can.fit(0, 0, highest) == Contact.FREE
    assert can.fit(0, 0, grasped) == Contact.HOLDING
    # The same grasp, but with the fingers closed 5 mm further on each side.
    track.widths[grasped] -= 0.01
    assert can.fit(0, 0, grasped) == Unfit.COLLIDING
    track.widths[grasped] += 0.01


def test_a_conflict_shows_one_steps_scene_and_anothers_arm(can):
    last = len(can.takes[0].joints) - 1
    start, end, mixed = (can.observe(0, *steps) for steps in ((0, 0), (last, last), (0, last)))
    np.testing.assert_allclose(mixed.joints, end.joints)
    unlike_start, unlike_end = (
        (mixed.frame.color != other.frame.color).any(axis=2) for other in (start, end)
    )
    # The arm differs from the start, the can from the end, and little differs from both.
    assert unlike_start.sum() > 10_000
    assert 1000 < unlike_end.sum() < 15_000
    assert (unlike_start & unlike_end).sum() < unlike_end.sum() / 2


def test_conflicts_follow_from_the_seed_and_skip_unchanged_scenes(can):
    def chosen(seed):
        chooser = Chooser([can.takes[0].track], can.fit, 2, seed)
        return [(c.pair, c.scene, c.arm) for c in chooser], chooser

    conflicts, chooser = chosen(0)
    assert conflicts == chosen(0)[0] != chosen(1)[0]
    assert [pair for pair, *_ in conflicts].count((Phase.APPROACH, Phase.MANIPULATE_LATE)) == 2
    assert chooser.why_not((Phase.APPROACH, Phase.PRE_GRASP)) == Unfit.SAME_SCENE
    assert chooser.why_not((Phase.MANIPULATE_EARLY, Phase.RETREAT)) == Unfit.FLOATING
