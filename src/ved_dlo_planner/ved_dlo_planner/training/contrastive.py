"""InfoNCE: tell the last state of a state's own episode from those of other episodes.

Cans never move within an episode, so an encoder that sees them on both sides learns to match can
layouts. Here only the anchor shows its cans, and every candidate is judged among those.
"""

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import nn
from torch.nn.functional import cross_entropy

from ved_core.rope_rig import RopeRig
from ved_dlo_planner.experience import Experience
from ved_dlo_planner.features import left_first, state_features
from ved_dlo_planner.mlp import Mlp
from ved_dlo_planner.training.fitting import fit, perceptron, tensor

_EMBEDDING = 32
# How far cans are shifted, as a share of a drag.
_CAN_JITTER = 0.15
# Places drawn for each episode, and how many of them an anchor is shown.
_SPARE_CANS, _ADDED_CANS = 16, 3


def train_contrastive(rig: RopeRig, data: Experience, steps: int) -> dict[str, Mlp]:
    rng, drag = np.random.default_rng(torch.initial_seed()), rig.dragging.max_drag
    ropes, episodes = left_first(data.ropes[data.acted]), data.episode[data.acted]
    goals = tensor(state_features(rig, left_first(data.goals), np.empty((0, 2))))
    spare = _spare_cans(rig, data, rng)
    encode = perceptron(goals.shape[1], _EMBEDDING)
    bilinear = nn.Sequential(nn.Linear(_EMBEDDING, _EMBEDDING))

    def loss_of(batch: torch.Tensor) -> torch.Tensor:
        rows = batch.numpy()
        episode = episodes[rows]
        added = spare[episode[:, None], rng.integers(_SPARE_CANS, size=(len(rows), _ADDED_CANS))]
        cans = np.concatenate([rng.normal(data.cans[episode], _CAN_JITTER * drag), added], axis=1)
        anchors = encode(tensor(state_features(rig, ropes[rows], cans)))
        keys = bilinear(encode(goals[episode]))
        return cross_entropy(anchors @ keys.T, torch.arange(len(rows)))

    encoder, weights = fit("contrastive", [encode, bilinear], loss_of, len(ropes), steps)
    return {"contrastive": encoder, "bilinear": weights}


def _spare_cans(rig: RopeRig, data: Experience, rng: np.random.Generator) -> np.ndarray:
    """Return (D, _SPARE_CANS, 2) places where one more can would not have changed an episode.

    A place that would have changed it is moved far off the table.
    """
    places = rng.uniform(rig.table.low, rig.table.high, (len(data.sizes), _SPARE_CANS, 2))
    touch, clear = (rig.cans.radius + gap for gap in (2 * rig.rope.radius, rig.dragging.clearance))
    splits = data.last[:-1] + 1
    episodes = zip(places, np.split(data.ropes, splits), np.split(data.moves, splits), strict=True)
    for spare, ropes, moves in episodes:
        step, arm = np.nonzero(moves[..., 0] >= 0)
        picks = ropes[step, moves[step, arm, 0].astype(int)]
        grips = np.concatenate([picks, picks + moves[step, arm, 1:], ropes[-1, [0, -1]]])
        in_the_way = cdist(spare, ropes.reshape(-1, 2)).min(axis=1) < touch
        spare[in_the_way | (cdist(spare, grips).min(axis=1) < clear)] = 1e3
    return places
