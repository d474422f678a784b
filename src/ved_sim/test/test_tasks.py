from functools import cache

import numpy as np
import pytest

from ved_core.errors import ConfigError, DataError
from ved_core.poses import invert, pointing_down
from ved_core.rig import SIMULATED_UR3E_RIG, load_rig
from ved_sim.demonstrator import demonstrate
from ved_sim.picking import pick, place
from ved_sim.simulation import Simulation, Start
from ved_sim.tasks import load_task

TASKS = ["collect_block", "push_block", "open_drawer", "pour_balls", "pick_place_can"]


@cache
def simulation(task, rig=None):
    return Simulation(task, load_rig(rig))


def scenes(task):
    return [load_task(task)(np.random.default_rng(seed)).bodies for seed in range(150)]


def span(bodies, name):
    return np.ptp([scene[name].pose[:2, 3] for scene in bodies], axis=0)


def miss(task, monkeypatch, change):
    """Play a script that `change` has spoiled, and return the simulation after it has failed."""
    kind, sim = load_task(task), simulation(task)
    solve = kind.demonstrate

    def spoiled(scene, script, rng):
        solve(scene, script, rng)
        change(scene, script, rng)

    monkeypatch.setattr(kind, "demonstrate", spoiled)
    with pytest.raises(DataError, match="failed"):
        list(demonstrate(sim, 0, 0))
    return sim


def cut(script, steps):
    del script.poses[steps:], script.widths[steps:]


def last_held(script):
    return np.flatnonzero(np.array(script.widths) == min(script.widths))[-1]


@pytest.mark.parametrize("task", TASKS)
def test_the_demonstrator_reaches_every_stage(task):
    sim = simulation(task)
    list(demonstrate(sim, 0, 1))
    assert sim.success
    assert all(sim.stages.values())


@pytest.mark.parametrize("task", TASKS)
def test_an_idle_arm_scores_nothing_and_the_scene_stays_put(task):
    sim = simulation(task)
    sim.reset(0, 0)
    while sim.elapsed < 1:
        sim.step({})
    assert not any(sim.stages.values())
    for name, body in sim.world.bodies.items():
        np.testing.assert_allclose(sim.world.pose_of(name)[:3, 3], body.pose[:3, 3], atol=0.004)


def test_scenes_cover_their_definitions():
    for task, name, side in [
        ("collect_block", "cube", 0.24),
        ("collect_block", "box", 0.12),
        ("push_block", "block", 0.2),
        ("open_drawer", "cabinet", 0.16),
        ("pour_balls", "cup", 0.15),
        ("pour_balls", "bowl", 0.15),
        ("pick_place_can", "can", 0.16),
    ]:
        assert np.all(np.abs(span(scenes(task), name) / side - 0.95) <= 0.05), name
    blocks = np.array([invert(s["bay"].pose) @ s["block"].pose for s in scenes("push_block")])
    from_mouth = np.hypot(blocks[:, 0, 3] - 0.06, blocks[:, 1, 3])
    assert blocks[:, 0, 3].min() > 0.2
    assert 0.15 <= from_mouth.min() < 0.16 < 0.24 < from_mouth.max() <= 0.25


def test_a_cube_that_is_still_held_is_not_collected(monkeypatch):
    def hold_on_the_floor(scene, script, rng):
        cut(script, last_held(script))
        script.move(pointing_down((*scene.bodies["box"].pose[:2, 3], 0.02), np.pi / 2))
        script.wait(0.5)

    sim = miss("collect_block", monkeypatch, hold_on_the_floor)
    in_box = invert(sim.world.pose_of("box")) @ sim.world.pose_of("cube")
    np.testing.assert_allclose(in_box[:3, 3], (0, 0, 0.025), atol=0.003)
    assert sim.stages == {"pick": True, "place": False}


def test_a_can_in_the_next_compartment_fails(monkeypatch):
    def next_door(scene, script, rng):
        cut(script, last_held(script) - 4)
        place(script, rng, (0.43, 0.09, 0.063), 0.125)

    sim = miss("pick_place_can", monkeypatch, next_door)
    assert sim.world.is_at_rest("can")
    assert sim.stages == {"pick": True, "place": False}


def test_a_block_that_was_carried_into_the_bay_fails(monkeypatch):
    def carry(scene, script, rng):
        cut(script, 1)
        block, bay = scene.bodies["block"].pose, scene.bodies["bay"].pose
        yaw = np.arctan2(block[1, 0], block[0, 0]) % (np.pi / 2) + np.pi / 2
        pick(script, rng, pointing_down((*block[:2, 3], 0.035), yaw), 0.05, 0.1)
        place(script, rng, (*bay[:2, 3], 0.04), 0.1)

    sim = miss("push_block", monkeypatch, carry)
    in_bay = invert(sim.world.pose_of("bay")) @ sim.world.pose_of("block")
    np.testing.assert_allclose(in_bay[:3, 3], (0, 0, 0.025), atol=0.01)
    assert sim.stages == {"touch": True, "push": False}


def test_a_block_in_the_bays_mouth_fails(monkeypatch):
    def stop_short(scene, script, rng):
        ahead = (invert(scene.bodies["bay"].pose) @ np.array(script.poses))[:, 0, 3]
        pushing = np.array(script.widths) < 0.05
        cut(script, np.argmax(pushing & (ahead < 0.085)) + 1)

    sim = miss("push_block", monkeypatch, stop_short)
    in_bay = invert(sim.world.pose_of("bay")) @ sim.world.pose_of("block")
    assert 0.035 < in_bay[0, 3] < 0.06


def test_a_drawer_that_is_open_under_12_cm_fails(monkeypatch):
    def stop_short(scene, script, rng):
        positions = np.array(script.poses)[:, :3, 3]
        grasp = np.argmin(script.widths)
        cut(
            script,
            grasp + np.argmax(np.linalg.norm(positions - positions[grasp], axis=1)[grasp:] > 0.118),
        )

    sim = miss("open_drawer", monkeypatch, stop_short)
    pulled = invert(sim.world.pose_of("cabinet")) @ sim.world.pose_of("drawer")
    np.testing.assert_allclose(pulled[:3, 3], (0.11, 0, 0), atol=0.01)
    assert sim.stages == {"grasp": True, "open": False}


def test_pouring_fails_until_the_cup_is_let_go(monkeypatch):
    sim = miss("pour_balls", monkeypatch, lambda _, script, rng: cut(script, last_held(script)))
    assert sim.stages == {"grasp": True, "pour": True, "set_down": False}


def test_pouring_has_novel_starts(rig):
    sim = simulation("pour_balls")
    for index in range(4):
        sim.reset(0, index, Start.NOVEL)
        sim.step({})
        assert np.abs(sim.world.arm_state().joints - rig.arm.home).max() > 0.3
        assert sim.world.arm_state().force == 0


def test_a_ur3e_starts_alike_and_reaches_the_farthest_cube():
    small, large = simulation("collect_block", "simulated_ur3e"), simulation("collect_block")
    list(demonstrate(small, 0, 1))
    large.reset(0, 1)
    assert small.success
    np.testing.assert_allclose(small.script.poses[0], large.script.poses[0], atol=1e-3)
    for corner in [(0.6, -0.21, 0.1), (0.54, 0.28, 0.12), (0.36, 0, 0.015)]:
        assert small.kinematics.solve(pointing_down(corner, 2), small.rig.arm.home) is not None


def test_only_a_simulated_arm_may_stand_off_the_base_frame(tmp_path):
    real = SIMULATED_UR3E_RIG.read_text().replace("simulated: true", "simulated: false")
    (tmp_path / "rig.yaml").write_text(real)
    with pytest.raises(ConfigError, match="takes no mount"):
        load_rig(tmp_path / "rig.yaml")
