"""Trains the action map on primitives that the model plays from the explored states."""

import numpy as np
import torch

from ved_core.rope import Rules
from ved_core.rope_rig import RopeRig
from ved_dlo_planner.baselines.action_map import allowed_primitives, primitives
from ved_dlo_planner.compiled import compiled
from ved_dlo_planner.experience import Experience
from ved_dlo_planner.features import state_features
from ved_dlo_planner.mlp import Mlp
from ved_dlo_planner.model.chain import new_chain
from ved_dlo_planner.model.dragging import drag
from ved_dlo_planner.search.scoring import shortfall
from ved_dlo_planner.training.fitting import fit, perceptron, tensor

# For each state. In all, that is about as many actions as exploration plays.
_PLAYED = 12


def train_action_map(rig: RopeRig, data: Experience, steps: int) -> dict[str, Mlp]:
    """A primitive's value is how much nearer it brings the ends to their arms, clear of cans."""
    rules, chain = rig.rules(), new_chain(rig.rope.keypoints)
    ropes, cans = data.ropes[data.acted].astype(float), data.cans[data.episode[data.acted]]
    every, draws = primitives(rules, rig.rope.keypoints), torch.rand(len(ropes), _PLAYED).numpy()
    played, gains = np.zeros(draws.shape, np.int64), np.zeros(draws.shape)
    for n, rope in enumerate(ropes):
        moves = every.copy()
        arms, indices = np.nonzero(allowed_primitives(rules, rope, cans[n], moves))
        if len(arms):
            chosen = (draws[n] * len(arms)).astype(np.int64) % len(arms)
            played[n] = indices[chosen]
            _play(rules, chain, rope, cans[n], moves[arms[chosen], played[n]], gains[n])
    inputs, columns, values = (
        tensor(state_features(rig, ropes, cans)),
        torch.tensor(played),
        tensor(gains),
    )
    network = perceptron(inputs.shape[1], every.shape[1])

    def loss_of(rows: torch.Tensor) -> torch.Tensor:
        return (network(inputs[rows]).gather(1, columns[rows]) - values[rows]).square().mean()

    return {"action-map": fit("action-map", [network], loss_of, len(inputs), steps)[0]}


@compiled
def _play(
    rules: Rules,
    chain: np.ndarray,
    rope: np.ndarray,
    cans: np.ndarray,
    moves: np.ndarray,
    gains: np.ndarray,
) -> None:
    after, before = np.empty_like(rope), shortfall(rules, rope, cans)
    for n in range(len(moves)):
        drag(rules, chain, rope, cans, moves[n], after)
        gains[n] = before - shortfall(rules, after, cans)
