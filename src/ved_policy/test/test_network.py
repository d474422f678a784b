import numpy as np
import pytest
import torch
from torch.nn.functional import conv1d, conv_transpose1d

from ved_policy.network.config import DiffusionConfig
from ved_policy.network.diffusion import DiffusionHead
from ved_policy.network.inputs import prepare
from ved_policy.network.model import Network
from ved_policy.network.unet import StepConv
from ved_policy.training.recipe import PRESETS


def random_batch(recipe):
    clouds = np.random.default_rng(0).uniform(0, 0.2, (2, 3000, 6)).astype(np.float32)
    return prepare([clouds[0], clouds[1, :50] / 2], recipe.cloud, recipe.network)


@pytest.mark.parametrize(
    ("width", "stride", "transposed"), [(5, 1, False), (3, 2, False), (4, 2, True)]
)
def test_step_convolutions_match_torchs(width, stride, transposed):
    layer, x = StepConv(16, 32, width, stride, transposed=transposed), torch.randn(3, 10, 16)
    if transposed:
        expected = conv_transpose1d(x.mT, layer.kernel.permute(1, 2, 0), layer.bias, stride, 1)
    else:
        expected = conv1d(x.mT, layer.kernel.permute(2, 1, 0), layer.bias, stride, width // 2)
    torch.testing.assert_close(layer(x), expected.mT)


def test_packed_inference_matches_the_trainable_layers_and_follows_training(rig):
    recipe = PRESETS["lite-diffusion"](rig)
    network, batch = Network(recipe.network), random_batch(recipe)
    inputs = (batch, *torch.randn(2, 2, *network.chunk_shape), torch.rand(2))
    optimizer = torch.optim.SGD(network.parameters(), 0.01)
    for _ in range(2):
        network.train()(*inputs).backward()
        optimizer.step()
        network.eval()
        with torch.no_grad():
            packed = network.readout(batch), network(*inputs)
        torch.testing.assert_close(
            packed, (network.readout(batch), network(*inputs)), atol=1e-4, rtol=1e-4
        )


@pytest.mark.parametrize("preset", PRESETS)
def test_every_tensor_follows_the_network_to_another_device(preset, rig):
    """The meta device computes nothing, but like a GPU it refuses a tensor left on the CPU."""
    recipe = PRESETS[preset](rig)
    network, batch = Network(recipe.network).to("meta"), random_batch(recipe)
    actions, noise = torch.empty(2, 2, *network.chunk_shape, device="meta")
    network(batch, actions, noise, torch.empty(2, device="meta")).backward()
    assert all(parameter.grad is not None for parameter in network.parameters())
    chunk = network.eval().head.sample(network.readout(batch)[:1], noise[:1], fast=True)
    assert chunk.shape[1:] == network.chunk_shape


@pytest.mark.parametrize(("predicts", "name"), [("noise", "epsilon"), ("clean", "sample")])
def test_sampling_matches_diffusers_ddim(predicts, name):
    scheduler = pytest.importorskip("diffusers").DDIMScheduler(
        100, beta_schedule="squaredcos_cap_v2", prediction_type=name
    )
    torch.manual_seed(0)
    config = DiffusionConfig(channels=(16, 32), embedding=16, steps=20, predicts=predicts)
    head, readout, noise = (
        DiffusionHead(config, 16, 10).eval(),
        torch.randn(1, 16),
        torch.randn(1, 20, 10),
    )
    scheduler.set_timesteps(20)
    x = noise
    for step in scheduler.timesteps:
        x = scheduler.step(head.unet(x, head._films(readout, step[None])), step, x).prev_sample
    torch.testing.assert_close(head.sample(readout, noise), x, atol=1e-3, rtol=0)
