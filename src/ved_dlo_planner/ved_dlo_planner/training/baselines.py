"""Trains the networks of the paper's comparisons."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy, mse_loss, smooth_l1_loss

from ved_core.rope_rig import RopeRig
from ved_dlo_planner.baselines.coding import change_features, move_features
from ved_dlo_planner.experience import Experience
from ved_dlo_planner.features import left_first, state_features
from ved_dlo_planner.mlp import Mlp
from ved_dlo_planner.training.fitting import fit, perceptron, tensor

_CODE = 16


def train_auto_encoder(rig: RopeRig, data: Experience, steps: int) -> dict[str, Mlp]:
    states = tensor(state_features(rig, left_first(data.ropes), data.cans[data.episode]))
    encode, decode = perceptron(states.shape[1], _CODE), perceptron(_CODE, states.shape[1])

    def loss_of(rows: torch.Tensor) -> torch.Tensor:
        return mse_loss(decode(encode(states[rows])), states[rows])

    return {"auto-encoder": fit("auto-encoder", [encode, decode], loss_of, len(states), steps)[0]}


def train_forward_dynamics(rig: RopeRig, data: Experience, steps: int) -> dict[str, Mlp]:
    drag, acted = rig.dragging.max_drag, data.acted
    actions = move_features(data.moves[acted], rig.rope.keypoints, drag)
    inputs = tensor(np.hstack([_acted_states(rig, data), actions]))
    changes = tensor((data.ropes[acted + 1] - data.ropes[acted]) / drag).flatten(1)
    network = perceptron(inputs.shape[1], changes.shape[1])

    def loss_of(rows: torch.Tensor) -> torch.Tensor:
        return mse_loss(network(inputs[rows]), changes[rows])

    return {"forward-dynamics": fit("forward-dynamics", [network], loss_of, len(inputs), steps)[0]}


def train_inverse_dynamics(rig: RopeRig, data: Experience, steps: int) -> dict[str, Mlp]:
    before, after = data.ropes[data.acted], data.ropes[data.acted + 1]
    changes = change_features(before, after, rig.dragging.max_drag)
    inputs = np.hstack([_acted_states(rig, data), changes])
    return _imitate("inverse-dynamics", rig, inputs, data.moves[data.acted], steps)


def train_cloning(rig: RopeRig, data: Experience, steps: int) -> dict[str, Mlp]:
    return _imitate("cloning", rig, _acted_states(rig, data), data.moves[data.acted], steps)


def _acted_states(rig: RopeRig, data: Experience) -> np.ndarray:
    return state_features(rig, data.ropes[data.acted], data.cans[data.episode[data.acted]])


def _imitate(
    name: str, rig: RopeRig, features: np.ndarray, moves: np.ndarray, steps: int
) -> dict[str, Mlp]:
    """Learn the output that `decode_moves` reads."""
    inputs, choices = tensor(features), rig.rope.keypoints + 1
    picks = torch.as_tensor(moves[..., 0].astype(np.int64) % choices)
    drags = tensor(moves[..., 1:] / rig.dragging.max_drag)
    network = perceptron(inputs.shape[1], 2 * choices * 3)

    def loss_of(rows: torch.Tensor) -> torch.Tensor:
        output, picked = network(inputs[rows]).view(-1, choices, 3), picks[rows].flatten()
        predicted = output[torch.arange(len(picked)), picked, 1:]
        miss = smooth_l1_loss(predicted, drags[rows].view(-1, 2), beta=0.1)
        return cross_entropy(output[..., 0], picked) + 4 * miss

    return {name: fit(name, [network], loss_of, len(inputs), steps)[0]}
