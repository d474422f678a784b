"""Imports a RISE checkpoint, which is a bare state_dict."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn

from ved_core.errors import DataError
from ved_core.model_file import ModelCard
from ved_policy.network.config import NetworkConfig
from ved_policy.network.model import Network
from ved_policy.policy import Policy

_IGNORED = "action_decoder.mask_generator._dummy_variable"
_BLOCKS = ("down_modules.0", "down_modules.1", "mid_modules", "up_modules.0")

# One of RISE's keys, and views of our weights that hold its rows, in order.
Layout = Iterator[tuple[str, list[Tensor]]]


@torch.no_grad()
def import_checkpoint(state: Mapping[str, Any], card: ModelCard, source: object) -> Policy:
    """Return the policy with these weights. Every key must be there, once, in its right shape."""
    network = Network(NetworkConfig.parse(card.network, source))
    layout = dict(_layout(network))
    faults = [f"{key} is missing" for key in layout if key not in state]
    faults += [f"{key} is unexpected" for key in state if key not in layout and key != _IGNORED]
    for key in sorted(layout.keys() & state.keys()):
        views, value = layout[key], state[key]
        shape = tuple((torch.cat(views) if len(views) > 1 else views[0]).shape)
        if not isinstance(value, Tensor):
            faults.append(f"{key} is not a tensor")
        elif value.shape != shape:
            faults.append(f"{key} has shape {tuple(value.shape)}, not {shape}")
        elif not value.isfinite().all():
            faults.append(f"{key} holds values that are not finite")
        else:
            parts = value.chunk(len(views)) if len(views) > 1 else [value]
            for view, part in zip(views, parts, strict=True):
                view.copy_(part)
    if faults:
        shown = (
            faults if len(faults) <= 4 else [*faults[:3], f"... ({len(faults)} in all)", faults[-1]]
        )
        raise DataError(f"{source} is not in RISE's layout: {'; '.join(shown)}.")
    return Policy(card, network)


def _layout(network: Any) -> Layout:
    yield from _encoder("sparse_encoder.cloud_encoder", network.encoder)
    yield from _transformer("transformer", network.transformer)
    yield "readout_embed.weight", [network.transformer.query]
    yield from _head("action_decoder.model", network.head)


def _encoder(name: str, encoder: Any) -> Layout:
    layers = [(encoder.stem, "conv1", "bn1")]
    for number, block in enumerate(encoder.blocks, start=1):
        at = f"layer{number}.0"
        layers += [
            (block.first, f"{at}.conv1", f"{at}.norm1"),
            (block.second, f"{at}.conv2", f"{at}.norm2"),
            (block.skip, f"{at}.downsample.0", f"{at}.downsample.1"),
        ]
    for layer, conv, norm in layers:
        yield f"{name}.{conv}.kernel", [layer.kernel]
        yield from _unchanged(f"{name}.{norm}.bn", layer.norm)
    yield f"{name}.final.kernel", [encoder.final.kernel[0]]
    yield f"{name}.final.bias", [encoder.final.bias[None]]


def _transformer(name: str, model: Any) -> Layout:
    for number, pair in enumerate(zip(model.attentions, model.feedforwards, strict=True)):
        yield from _layer(f"{name}.encoder.layers.{number}", {"self_attn": pair[0]}, pair[1])
    attentions = {"self_attn": model.self_attention, "multihead_attn": model.cross_attention}
    yield from _layer(f"{name}.decoder.layers.0", attentions, model.feedforward)
    yield from _unchanged(f"{name}.decoder.norm", model.norm)


def _layer(name: str, attentions: Mapping[str, Any], feedforward: Any) -> Layout:
    for key, attention in attentions.items():
        inputs = attention.query, attention.key, attention.value
        yield f"{name}.{key}.in_proj_weight", [linear.kernel[0].T for linear in inputs]
        yield f"{name}.{key}.in_proj_bias", [linear.bias for linear in inputs]
        yield from _linear(f"{name}.{key}.out_proj", attention.out)
    yield from _linear(f"{name}.linear1", feedforward.expand)
    yield from _linear(f"{name}.linear2", feedforward.contract)
    for number, part in enumerate([*attentions.values(), feedforward], start=1):
        yield from _unchanged(f"{name}.norm{number}", part.norm)


def _head(name: str, head: Any) -> Layout:
    unet = head.unet
    yield from _linear(f"{name}.diffusion_step_encoder.1", head.expand)
    yield from _linear(f"{name}.diffusion_step_encoder.3", head.contract)
    for (stage, number), block in zip(product(_BLOCKS, (0, 1)), unet.blocks, strict=True):
        at = f"{name}.{stage}.{number}"
        yield from _unit(f"{at}.blocks.0", block.first)
        yield from _unit(f"{at}.blocks.1", block.second)
        yield from _linear(f"{at}.cond_encoder.1", block.film)
        if not isinstance(block.skip, nn.Identity):
            yield from _conv(f"{at}.residual_conv", block.skip)
    yield from _conv(f"{name}.down_modules.0.2.conv", unet.halve)
    yield from _conv(f"{name}.up_modules.0.2.conv", unet.double_up, axes=(1, 2, 0))
    yield from _unit(f"{name}.final_conv.0", unet.final)
    yield f"{name}.final_conv.1.weight", [unet.out.weight[..., None]]
    yield f"{name}.final_conv.1.bias", [unet.out.bias]


def _unit(name: str, unit: Any) -> Layout:
    yield from _conv(f"{name}.block.0", unit.conv)
    yield from _unchanged(f"{name}.block.1", unit.norm)


def _conv(name: str, layer: Any, axes: tuple[int, ...] = (2, 1, 0)) -> Layout:
    yield f"{name}.weight", [layer.kernel.permute(axes)]
    yield f"{name}.bias", [layer.bias]


def _linear(name: str, layer: Any) -> Layout:
    yield f"{name}.weight", [layer.kernel[0].T]
    yield f"{name}.bias", [layer.bias]


def _unchanged(name: str, module: nn.Module) -> Layout:
    for key, value in module.state_dict().items():
        yield f"{name}.{key}", [value]
