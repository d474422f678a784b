"""A head that moves the gripper relative to anchors: places in the cloud that it learns to find.

An anchor is a weighted mean of the voxels, so it moves exactly as far as the thing that it marks.
A head that sees only a readout must learn that from data, and takes several times as long to.
"""

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from ved_policy.network.actions import action_loss
from ved_policy.network.config import ActionConfig, AnchoredConfig
from ved_policy.network.encoder import Encoding
from ved_policy.network.layers import ResidualMlp
from ved_policy.sparse.maps import SparseBatch

# Metres are multiplied by this, so that the distances within a scene are about one.
_SCALE = 15.0
# A head's offset from the anchors is in units of this many metres.
_OFFSET = 0.1
# Added to an anchor's variance, in square metres, so that one of a single voxel has a shape.
_LEAST_SPREAD = 1e-3
# Voxels' scores are multiplied by this, and an anchor narrows that much sooner.
_SHARPNESS = 3.0
# The floor's corner is rounded over this many metres, so that what lies under it still learns.
_FLOOR_SOFTNESS = 0.003
_ROWS, _COLUMNS = np.triu_indices(3)
_DIAGONAL = np.flatnonzero(_ROWS == _COLUMNS)


def description_size(anchors: int) -> int:
    return 3 + 9 * anchors


class Anchors(nn.Module):
    """Finds the anchors by attention over every voxel's own features and its token."""

    def __init__(self, count: int, voxel_width: int, token_width: int, config: ActionConfig):
        super().__init__()
        self.of_voxel, self.of_color = nn.Linear(voxel_width, count), nn.Linear(3, count, False)
        self.of_token = nn.Linear(token_width, count, False)
        self._middle = np.add(config.box.low, config.box.high, dtype=np.float32) / 2

    def forward(self, encoding: Encoding, batch: SparseBatch) -> Tensor:
        """Return (B, description_size): the anchors' centre, their places from it, and shapes."""
        arrays = batch.features[:, 3:], batch.tokens(), *_padded(batch, self._middle)
        colors, tokens, slots, powers = (
            torch.from_numpy(array).to(encoding.tokens.device) for array in arrays
        )
        scores = _SHARPNESS * (self.of_voxel(encoding.voxels) + self.of_color(colors))
        scores = scores + self.of_token(encoding.tokens).index_select(0, tokens)
        # Half precision would round positions to millimetres.
        with torch.autocast("cuda", enabled=False):
            padded = powers.new_full((powers.shape[:2].numel(), scores.shape[1]), -torch.inf)
            padded = padded.index_copy_(0, slots, scores.float()).unflatten(0, powers.shape[:2])
            places, squares = (padded.softmax(1).mT @ powers).split([3, 6], dim=2)
        spreads = squares - places[..., _ROWS] * places[..., _COLUMNS]
        sizes = spreads[..., _DIAGONAL].sum(2, keepdim=True)
        centre = places.mean(1, keepdim=True)
        parts = centre, _SCALE * (places - centre), 3 * spreads / (sizes + _LEAST_SPREAD)
        return torch.cat([part.flatten(1) for part in parts], 1)


class AnchoredHead(nn.Module):
    """Predicts each position as a blend of the anchors plus an offset. It draws no noise.

    Heights stop at a learned floor. A network rounds the corner at the end of a descent by
    dipping under it, and a few millimetres of that press the gripper into what it is to grasp.
    """

    half_box: Tensor

    def __init__(self, config: AnchoredConfig, condition: int, actions: ActionConfig, size: int):
        super().__init__()
        self._anchors, self._condition, self._size = config.anchors, condition, size
        self.inputs = nn.Linear(condition + description_size(config.anchors), config.width)
        self.blocks = ResidualMlp(config.width, config.layers)
        self.out = nn.Linear(config.width, actions.horizon * (size + config.anchors))
        with torch.no_grad():
            self.out.weight *= 0.1
        self.floor = nn.Parameter(torch.zeros(1))
        half_box = (torch.tensor(actions.box.high) - torch.tensor(actions.box.low)) / 2
        self.register_buffer("half_box", half_box.float(), persistent=False)

    def forward(self, readout: Tensor) -> Tensor:
        """Return (B, horizon, size) from the transformer's readout and the anchors' description."""
        count, described = self._anchors, readout[:, self._condition :]
        places = described[:, 3 : 3 + 3 * count].unflatten(1, (count, 3)) / _SCALE
        x = self.out(self.blocks(self.inputs(readout))).float()
        offsets, others, blend = x.unflatten(1, (-1, self._size + count)).split(
            [3, self._size - 3, count], dim=2
        )
        blended = (blend.softmax(2)[..., None] * places[:, None]).sum(2)
        positions = described[:, None, :3] + blended + _OFFSET * offsets
        across, height = positions.split([2, 1], dim=2)
        floor = _OFFSET * self.floor - self.half_box[2]
        height = floor + nn.functional.softplus(height - floor, 1 / _FLOOR_SOFTNESS)
        return torch.cat([torch.cat([across, height], dim=2) / self.half_box, others], dim=2)

    def loss(self, readout: Tensor, actions: Tensor, noise: Tensor, levels: Tensor) -> Tensor:
        return action_loss(self(readout), actions)

    def sample(self, readout: Tensor, noise: Tensor, *, fast: bool = False) -> Tensor:
        return self.forward(readout)


def _padded(batch: SparseBatch, middle: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each voxel's flat place in (B, most voxels), and there its (9,) powers of position."""
    counts = batch.voxel_counts()
    slots = np.flatnonzero(np.arange(counts.max()) < counts[:, None])
    powers = np.zeros((len(counts), counts.max(), 9), np.float32)
    _fill_powers(batch.features, middle, slots, powers.reshape(-1, 9))
    return slots, powers


@njit(cache=True, nogil=True)
def _fill_powers(
    features: np.ndarray, middle: np.ndarray, slots: np.ndarray, powers: np.ndarray
) -> None:
    for voxel, slot in enumerate(slots):
        for axis in range(3):
            powers[slot, axis] = features[voxel, axis] - middle[axis]
        for pair in range(6):
            powers[slot, 3 + pair] = powers[slot, _ROWS[pair]] * powers[slot, _COLUMNS[pair]]
