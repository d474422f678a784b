"""Trains every network on the same episodes, for the same number of steps."""

from collections.abc import Callable
from functools import partial

import torch

from ved_core.parallel import run_all
from ved_core.rope_rig import RopeRig
from ved_dlo_planner.experience import Experience
from ved_dlo_planner.mlp import Mlp
from ved_dlo_planner.planner_file import PlannerFile
from ved_dlo_planner.training.action_map import train_action_map
from ved_dlo_planner.training.baselines import (
    train_auto_encoder,
    train_cloning,
    train_forward_dynamics,
    train_inverse_dynamics,
)
from ved_dlo_planner.training.contrastive import train_contrastive

STEPS = 3000

Recipe = Callable[[RopeRig, Experience, int], dict[str, Mlp]]
_BASELINES: list[Recipe] = [
    train_action_map,
    train_auto_encoder,
    train_cloning,
    train_forward_dynamics,
    train_inverse_dynamics,
]


def train(
    explored: PlannerFile,
    steps: int | None = None,
    seed: int = 0,
    *,
    baselines: bool = True,
    jobs: int | None = None,
) -> PlannerFile:
    """Return the explored episodes with new networks."""
    steps, recipes = steps or STEPS, [train_contrastive, *(_BASELINES if baselines else [])]
    trained = run_all(partial(_follow, explored, steps, seed), recipes, "Training", jobs, "network")
    command = (
        f"ved rope train --steps {steps} --seed {seed}{'' if baselines else ' --no-baselines'}"
    )
    card = explored.card.replace(commands=(*explored.card.commands[:1], command))
    networks = {name: network for some in trained for name, network in some.items()}
    return PlannerFile(card, explored.experience, networks)


def _follow(explored: PlannerFile, steps: int, seed: int, recipe: Recipe) -> dict[str, Mlp]:
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    return recipe(explored.card.rig, explored.experience, steps)
