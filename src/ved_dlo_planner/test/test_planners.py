import json
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from ved_core.errors import ConfigError, DataError
from ved_core.rope import RopeState
from ved_core.rope_rig import load_rope_rig
from ved_core.rope_rules import is_allowed, is_solved
from ved_core.rope_scenes import draw_scene
from ved_dlo_planner.exploration import Exploration, explore
from ved_dlo_planner.model import simulate
from ved_dlo_planner.moves import as_action
from ved_dlo_planner.planner_file import SHIPPED, read_card, read_planner, write_planner
from ved_dlo_planner.planners import METHODS, Planner

RIG = load_rope_rig()
ARMS = RIG.rules(moving_arms=True)


@pytest.fixture(scope="module")
def shipped():
    return read_planner(SHIPPED)


@pytest.fixture(scope="module")
def explored():
    return explore(RIG, Exploration(goals=30, starts=200), jobs=1)


@pytest.mark.parametrize("name", METHODS)
def test_from_noisy_views_real_arms_get_only_drags_that_are_allowed_and_do_not_jam(name, shipped):
    planner, rng, drags = Planner(name, ARMS, shipped), np.random.default_rng(0), 0
    for _ in range(6 if name == "search" else 30):
        state = draw_scene(RIG, rng)
        planner.reset()
        for _ in range(3):
            seen = RopeState(state.rope + rng.normal(0, 0.002, (16, 2)), state.cans)
            action = planner.decide(seen, rng).action
            assert not action or is_allowed(ARMS, seen, action)
            before, after = simulate(ARMS, seen, {}).rope, simulate(ARMS, seen, action).rope
            for drag in action.values():
                moved = (after - before)[drag.keypoint]
                np.testing.assert_allclose(moved, drag.place - drag.pick, atol=0.002)
                drags += 1
            state = simulate(ARMS, state, action)
    assert drags >= 12


@pytest.mark.parametrize("name", METHODS)
def test_a_rope_out_of_reach_gives_no_action(name, shipped):
    rope = np.stack([np.linspace(-0.3, 0.3, 16), np.full(16, 0.5)], axis=1)
    decision = Planner(name, ARMS, shipped).decide(
        RopeState(rope, np.empty((0, 2))), np.random.default_rng(0)
    )
    assert decision.action == {}


@pytest.mark.parametrize("rope", [np.zeros((16, 2)), np.full((16, 2), np.nan), np.eye(12, 2)])
def test_a_state_that_is_no_such_rope_is_refused(rope, shipped):
    with pytest.raises(DataError):
        Planner("search", ARMS, shipped).decide(RopeState(rope, np.empty((0, 2))), None)


def test_planning_does_not_import_torch():
    code = (
        "import sys; from ved_core.rope_rig import load_rope_rig;"
        "from ved_dlo_planner.planners import load_planner;"
        "load_planner('search', load_rope_rig().rules()).warm_up();"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_explored_episodes_replay_to_the_goal(explored):
    data, rules = explored.experience, RIG.rules()
    assert len(data.sizes) > 140
    assert all(is_solved(rules, *last) for last in zip(data.goals, data.cans, strict=True))
    misses = []
    for row in data.acted:
        state = RopeState(data.ropes[row], data.cans[data.episode[row]])
        action = as_action(state.rope, data.moves[row])
        assert is_allowed(rules, state, action)
        misses.append(np.abs(simulate(rules, state, action).rope - data.ropes[row + 1]).max())
    # A jammed drag is stored as far as it went, and its last substeps may then differ.
    assert np.quantile(misses, 0.95) < 0.002


def test_more_tries_keep_shorter_episodes(explored):
    once = explore(RIG, Exploration(goals=30, starts=200, subgoals=1, tries=1), jobs=1).experience
    best = explored.experience
    # A start is known by its first can.
    fewest = dict(zip(best.cans[:, 0, 0], best.sizes, strict=True))
    assert len(once.sizes) < len(best.sizes)
    assert np.mean(once.sizes - [fewest.get(x, 21) for x in once.cans[:, 0, 0]]) > 1


def test_a_rig_with_no_goal_is_refused():
    far_apart = RIG.replace(right=RIG.right.replace(mount={"position": (5, 0, 0)}))
    with pytest.raises(ConfigError, match="reach"):
        explore(far_apart, Exploration(goals=1), jobs=1)


def test_the_file_keeps_episodes_to_half_a_millimetre(explored, tmp_path):
    write_planner(tmp_path / "file", explored)
    again = read_planner(tmp_path / "file")
    assert again.card == explored.card
    np.testing.assert_allclose(again.experience.ropes, explored.experience.ropes, atol=5e-4)
    with pytest.raises(ConfigError, match="ved rope train"):
        Planner("search", ARMS, again)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda card, tensors: card.update(version=2), "format 2"),
        (lambda card, tensors: tensors.pop("contrastive.1"), "contrastive.1"),
        (lambda card, tensors: tensors.update(sizes=tensors["sizes"] + 1), "sizes"),
        (lambda card, tensors: tensors.update(cans=tensors["cans"] * np.nan), "finite"),
    ],
)
def test_a_damaged_file_is_refused(change, message, tmp_path):
    card, tensors = read_card(SHIPPED).model_dump(mode="json"), load_file(SHIPPED)
    change(card, tensors)
    save_file(tensors, tmp_path / "file", {"ved_rope": json.dumps(card)})
    with pytest.raises(DataError, match=message):
        read_planner(tmp_path / "file")
