from copy import deepcopy

import numpy as np
import pytest
import torch

from ved_policy import load_policy
from ved_policy.network.inputs import prepare
from ved_policy.network.model import Network
from ved_policy.policy import Policy
from ved_policy.training.recipe import PRESETS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def cloud(seed, count=3000):
    points = np.random.default_rng(seed).uniform(0, 1, (count, 6)).astype(np.float32)
    return points * np.float32([0.2, 0.2, 0.2, 1, 1, 1])


@pytest.mark.parametrize("preset", ["shipped", "lite-diffusion", "rise"])
def test_a_gpu_gives_the_cpus_chunks_for_one_cloud_after_another(preset, rig):
    torch.manual_seed(0)
    if preset == "shipped":
        cpu = load_policy("rotate_plate", device="cpu")
    else:
        recipe = PRESETS[preset](rig)
        cpu = Policy(recipe.card(rig), Network(recipe.network), device="cpu")
    gpu = Policy(cpu.card, deepcopy(cpu.network), device="cuda")
    for step, fast in enumerate((False, True, False, True)):
        cpu.fast = gpu.fast = fast
        expected, found = (p.act(cloud(step, 500 * 2**step), step, rig) for p in (cpu, gpu))
        np.testing.assert_allclose(found.poses[:, :3, 3], expected.poses[:, :3, 3], atol=1e-4)
        np.testing.assert_allclose(found.widths, expected.widths, atol=1e-4)


@pytest.mark.parametrize("preset", ["lite", "lite-diffusion"])
def test_a_gpu_gives_the_cpus_gradients(preset, rig):
    torch.manual_seed(0)
    recipe = PRESETS[preset](rig)
    network, gradients = Network(recipe.network), []
    batch = prepare([cloud(0), cloud(1, 200)], recipe.cloud, recipe.network)
    targets = (*torch.randn(2, 2, *network.chunk_shape), torch.rand(2))
    for device in ("cpu", "cuda"):
        moved = deepcopy(network).to(device)
        moved(batch, *(tensor.to(device) for tensor in targets)).backward()
        gradients.append(torch.cat([p.grad.cpu().flatten() for p in moved.parameters()]))
    assert torch.dist(*gradients) < 1e-3 * gradients[0].norm()
