import numpy as np
import pytest
import torch
from torch.nn.functional import conv3d

from ved_core.errors import DataError
from ved_policy.sparse.convolution import convolve, gather_and_multiply
from ved_policy.sparse.maps import bisected_neighbours, coordinates_of, make_batch, neighbours

SIDE, LOW = 16, -8
CPU = torch.device("cpu")


def random_batch(count=1500):
    cells = np.random.default_rng(0).integers(LOW, LOW + SIDE, (count, 3))
    return make_batch([cells], [cells.astype(np.float32)], blocks=1)


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize(("inputs", "outputs"), [(16, 48), (32, 128)])
@pytest.mark.parametrize("in_torch", [False, True])
def test_values_and_gradients_match_dense_convolution(stride, inputs, outputs, in_torch):
    keys = random_batch().keys
    cells = coordinates_of(keys)[:, 1:] - LOW
    coarse = np.unique(cells // stride, axis=0)
    out_keys = make_batch([coarse * stride + LOW], [coarse], blocks=1).keys
    table, out_cells = (
        neighbours(keys, out_keys, 1),
        (coordinates_of(out_keys)[:, 1:] - LOW) // stride,
    )
    kernel, features = (
        torch.randn(27, inputs, outputs).div(20).requires_grad_(),
        torch.randn(len(keys), inputs, requires_grad=True),
    )
    sparse = (
        gather_and_multiply(features, kernel, table)
        if in_torch
        else convolve(features, kernel, table)
    )

    grid = torch.zeros(SIDE, SIDE, SIDE, inputs)
    grid[cells[:, 2], cells[:, 1], cells[:, 0]] = features
    weight = kernel.view(3, 3, 3, inputs, outputs).permute(4, 3, 0, 1, 2)
    dense = conv3d(grid.permute(3, 0, 1, 2), weight, stride=stride, padding=1)
    dense = dense[:, out_cells[:, 2], out_cells[:, 1], out_cells[:, 0]].T

    torch.testing.assert_close(sparse, dense, atol=1e-4, rtol=1e-4)
    weights = torch.randn_like(dense)
    ours, theirs = (torch.autograd.grad(y, (features, kernel), weights) for y in (sparse, dense))
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)


def test_a_gpus_search_finds_the_same_neighbours():
    batch = random_batch()
    for *keys, spacing in ((batch.keys, batch.keys, 1), (*batch.levels, 2)):
        found = bisected_neighbours(*map(torch.from_numpy, keys), spacing)
        np.testing.assert_array_equal(found, neighbours(*keys, spacing))


def test_coarser_cells_are_floored_and_the_first_point_in_a_cell_is_kept():
    cells = np.array([[-1, 0, 5], [4, 0, 0], [-1, 0, 5]])
    batch = make_batch([cells], [np.array([[1.0], [2.0], [3.0]])], blocks=1)
    assert batch.features.tolist() == [[2], [1]]
    assert batch.token_cells.tolist() == [[4, 0, 0], [-4, 0, 4]]
    # Only the first token has a pooled voxel exactly on it.
    assert batch.maps(CPU).blocks[0].shortcut.tolist() == [[0, -1]]


def test_clouds_of_a_batch_are_not_neighbours():
    batch = make_batch([np.array([[0, 0, 0]]), np.array([[1, 0, 0]])], [np.ones((1, 1))] * 2, 1)
    assert (batch.maps(CPU).stem >= 0).sum() == 2
    assert batch.token_counts.tolist() == [1, 1]


def test_a_point_beyond_the_keys_range_is_refused():
    with pytest.raises(DataError, match="from the origin"):
        make_batch([np.array([[40_000, 0, 0]])], [np.ones((1, 1))], 1)
