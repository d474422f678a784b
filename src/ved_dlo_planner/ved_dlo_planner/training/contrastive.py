"""InfoNCE: tell the last state of a state's own episode from those of other episodes."""

import torch
from torch.nn.functional import cross_entropy

from ved_core.rope_rig import RopeRig
from ved_dlo_planner.experience import Experience
from ved_dlo_planner.features import rope_features, state_features
from ved_dlo_planner.mlp import Mlp
from ved_dlo_planner.training.fitting import fit, perceptron, tensor

_EMBEDDING = 32


def train_contrastive(rig: RopeRig, data: Experience, steps: int) -> dict[str, Mlp]:
    episode = data.episode[data.acted]
    states = tensor(state_features(rig, data.ropes[data.acted], data.cans[episode]))
    goals = tensor(rope_features(rig, data.goals))[episode]
    encode, encode_key = (
        perceptron(states.shape[1], _EMBEDDING),
        perceptron(goals.shape[1], _EMBEDDING),
    )

    def loss_of(rows: torch.Tensor) -> torch.Tensor:
        similarity = encode(states[rows]) @ encode_key(goals[rows]).T
        return cross_entropy(similarity, torch.arange(len(rows)))

    query, key = fit("contrastive", [encode, encode_key], loss_of, len(states), steps)
    return {"contrastive": query, "contrastive-keys": key}
