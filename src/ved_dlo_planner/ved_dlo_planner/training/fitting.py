"""The network and the optimisation that every method shares."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn
from tqdm import trange

from ved_dlo_planner.mlp import Mlp

BATCH = 256
_HIDDEN, _LEARNING_RATE, _WEIGHT_DECAY = 256, 3e-3, 0.05


def perceptron(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, _HIDDEN),
        nn.ReLU(),
        nn.Linear(_HIDDEN, _HIDDEN),
        nn.ReLU(),
        nn.Linear(_HIDDEN, outputs),
    )


def fit(
    label: str,
    networks: Sequence[nn.Sequential],
    loss_of: Callable[[torch.Tensor], torch.Tensor],
    samples: int,
    steps: int,
) -> list[Mlp]:
    """Minimise the loss of random batches of sample indices. Return the networks for NumPy."""
    parameters = [parameter for network in networks for parameter in network.parameters()]
    optimizer = torch.optim.AdamW(parameters, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _LEARNING_RATE, max(steps, 20), pct_start=0.1
    )
    for _ in trange(steps, desc=label, unit="step", mininterval=1, leave=False):
        optimizer.zero_grad()
        loss_of(torch.randint(samples, (BATCH,))).backward()
        optimizer.step()
        schedule.step()
    return [_export(network) for network in networks]


def _export(network: nn.Sequential) -> Mlp:
    layers = [layer for layer in network if isinstance(layer, nn.Linear)]
    return Mlp(tuple(torch.vstack([x.weight.T, x.bias]).detach().numpy() for x in layers))


def tensor(values: np.ndarray) -> torch.Tensor:
    return torch.as_tensor(np.ascontiguousarray(values), dtype=torch.float32)
