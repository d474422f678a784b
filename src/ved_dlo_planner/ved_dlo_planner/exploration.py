"""The paper's exploration: random drags toward random goals, keeping the shortest success."""

from functools import partial

import numpy as np
from pydantic import Field

from ved_core.config import Config
from ved_core.errors import ConfigError
from ved_core.parallel import run_all
from ved_core.rope import Rules
from ved_core.rope_rig import RopeRig
from ved_core.rope_rules import is_solved
from ved_core.rope_scenes import draw_scene
from ved_core.seeds import Stream, generator
from ved_dlo_planner.compiled import compiled
from ved_dlo_planner.control import aligned, drag_at_random
from ved_dlo_planner.experience import Experience
from ved_dlo_planner.model.chain import new_chain
from ved_dlo_planner.model.dragging import drag
from ved_dlo_planner.moves import MIN_DRAG, resting, set_move
from ved_dlo_planner.planner_file import PlannerCard, PlannerFile

# A goal is sought with this many arbitrary drags from each start, and this many starts a goal.
_SHUFFLES, _STARTS_A_GOAL = 60, 100


class Exploration(Config):
    goals: int = Field(1000, ge=1, le=100_000)
    starts: int = Field(10_000, ge=20, le=200_000)
    subgoals: int = Field(5, ge=1, le=100)
    tries: int = Field(2, ge=1, le=100)
    seed: int = Field(0, ge=0)

    def command(self) -> str:
        return (
            f"ved rope collect --episodes {self.starts} --goals {self.goals} "
            f"--subgoals {self.subgoals} --tries {self.tries} --seed {self.seed}"
        )


def explore(rig: RopeRig, settings: Exploration, jobs: int | None = None) -> PlannerFile:
    """Return the episodes that succeeded, with no networks yet. They do not depend on `jobs`."""
    goals = find_goals(rig, settings.goals, generator(Stream.EXPLORATION, settings.seed, 0))
    work = partial(_explore_start, rig, rig.rules(), settings, goals)
    results = run_all(work, range(1, settings.starts + 1), "Exploring", jobs)
    if not (episodes := [episode for episode in results if episode is not None]):
        raise ConfigError("No episode reached the goal. Check the rig's reach and its rope.")
    experience = Experience.join(episodes)
    return PlannerFile(PlannerCard(rig=rig, commands=(settings.command(),)), experience, {})


def find_goals(rig: RopeRig, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return (count, K, 2) ropes in the goal space, which arbitrary drags put there."""
    rules, chain = rig.rules(), new_chain(rig.rope.keypoints)
    goals: list[np.ndarray] = []
    for attempt in range(1, _STARTS_A_GOAL * count + 1):
        scene = draw_scene(rig, rng)
        moves = resting(_SHUFFLES)
        moves[:, 0, 0] = rng.integers(len(scene.rope), size=_SHUFFLES)
        moves[:, 0, 1:] = rng.uniform(-1, 1, (_SHUFFLES, 2)) * rules.max_drag
        if _shuffle(rules, chain, scene.rope, scene.cans, moves):
            goals.append(scene.rope)
        if len(goals) == count:
            return np.array(goals)
        if attempt > _STARTS_A_GOAL * (len(goals) + 10):
            break
    raise ConfigError(
        "The rope's ends are hardly ever graspable by different arms. Check the rig's reach, its "
        "arms' mounts and its rope's length."
    )


@compiled
def _shuffle(
    rules: Rules, chain: np.ndarray, rope: np.ndarray, cans: np.ndarray, moves: np.ndarray
) -> bool:
    for step in range(len(moves)):
        drag(rules, chain, rope.copy(), cans, moves[step], rope)
        if is_solved(rules, rope, cans):
            return True
    return False


def _explore_start(
    rig: RopeRig, rules: Rules, settings: Exploration, goals: np.ndarray, index: int
) -> Experience | None:
    rng, chain = generator(Stream.EXPLORATION, settings.seed, index), new_chain(goals.shape[1])
    scene, best = draw_scene(rig, rng), None
    subgoals = aligned(goals[rng.integers(len(goals), size=settings.subgoals)], scene.rope)
    for subgoal in np.repeat(subgoals, settings.tries, axis=0):
        # Only a shorter episode is of any use.
        most = rig.dragging.max_actions if best is None else len(best.ropes) - 2
        ropes, moves = np.repeat(scene.rope[None], most + 1, axis=0), resting(most + 1)
        if size := _attempt(rules, chain, ropes, scene.cans, subgoal, moves, rng.random((most, 3))):
            best = Experience(ropes[:size], moves[:size], np.array([size]), scene.cans[None])
    return best


@compiled
def _attempt(
    rules: Rules,
    chain: np.ndarray,
    ropes: np.ndarray,
    cans: np.ndarray,
    subgoal: np.ndarray,
    moves: np.ndarray,
    draws: np.ndarray,
) -> int:
    """Fill in `ropes` and `moves`. Return the number of states, or 0 for a failure."""
    for step in range(len(draws)):
        move = moves[step]
        drag_at_random(rules, ropes[step], cans, subgoal, move, MIN_DRAG, draws[step])
        if move[0, 0] < 0 and move[1, 0] < 0:
            break
        share, _ = drag(rules, chain, ropes[step], cans, move, ropes[step + 1])
        for arm in range(2):
            set_move(move, arm, move[arm, 0], share * move[arm, 1], share * move[arm, 2])
        if is_solved(rules, ropes[step + 1], cans):
            return step + 2
    return 0
