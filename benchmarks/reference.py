"""RISE's network from stock parts, written from a description of it.

MinkowskiEngine, torch's own layers and diffusers' DDIM, named as in RISE's checkpoints.
"""

import math
from collections import OrderedDict
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from ved_policy.network.minkowski import import_minkowski

WIDTH, CHANNELS, TOKENS = 512, (64, 64, 128, 256, 512), 100


def group(**children: nn.Module) -> Any:
    return nn.ModuleDict(children)


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        me = self.engine = import_minkowski()

        def conv(inputs: int, outputs: int, size: int, stride: int = 1, bias: bool = False) -> Any:
            return me.MinkowskiConvolution(inputs, outputs, size, stride, bias=bias, dimension=3)

        self.conv1, self.bn1 = conv(6, 64, 3), me.MinkowskiBatchNorm(64, momentum=0.02)
        self.pool, self.relu = me.MinkowskiSumPooling(2, 2, dimension=3), me.MinkowskiReLU(True)
        self.blocks = []
        for number, (inputs, outputs) in enumerate(pairwise(CHANNELS), start=1):
            block = group(
                conv1=conv(inputs, outputs, 3, 2),
                norm1=me.MinkowskiBatchNorm(outputs),
                conv2=conv(outputs, outputs, 3),
                norm2=me.MinkowskiBatchNorm(outputs),
                downsample=nn.Sequential(
                    conv(inputs, outputs, 1, 2), me.MinkowskiBatchNorm(outputs)
                ),
            )
            self.add_module(f"layer{number}", nn.ModuleList([block]))
            self.blocks.append(block)
        self.final = conv(WIDTH, WIDTH, 1, bias=True)

    def forward(self, coordinates: Tensor, features: Tensor) -> Any:
        x = self.engine.SparseTensor(features, coordinates)
        x = self.pool(self.relu(self.bn1(self.conv1(x))))
        for block in self.blocks:
            hidden = block.norm2(block.conv2(self.relu(block.norm1(block.conv1(x)))))
            x = self.relu(hidden + block.downsample(x))
        return self.final(x)


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = [nn.TransformerEncoderLayer(WIDTH, 8, 2048, batch_first=True) for _ in range(4)]
        last = nn.TransformerDecoderLayer(WIDTH, 8, 2048, batch_first=True)
        self.encoder = group(layers=nn.ModuleList(layers))
        self.decoder = group(layers=nn.ModuleList([last]), norm=nn.LayerNorm(WIDTH))
        positions = torch.arange(800.0)[:, None]
        angles = [positions / 10000 ** (torch.arange(0, n, 2) / n) for n in (170, 170, 172)]
        self.tables = [torch.stack([a.sin(), a.cos()], dim=2).flatten(1) for a in angles]

    def forward(self, cells: list[Tensor], tokens: list[Tensor], query: Tensor) -> Tensor:
        x, code = torch.zeros(2, len(tokens), TOKENS, WIDTH).unbind()
        x, padding = x.clone(), torch.ones(len(tokens), TOKENS, dtype=torch.bool)
        for cloud, (cell, token) in enumerate(zip(cells, tokens, strict=True)):
            count, rows = min(len(token), TOKENS), (cell[:TOKENS].long() + 400).clamp(0, 799)
            x[cloud, :count], padding[cloud, :count] = token[:count], False
            code[cloud, :count] = torch.cat([t[rows[:, a]] for a, t in enumerate(self.tables)], 1)

        def feed(layer: Any, x: Tensor) -> Tensor:
            return x + layer.dropout1(layer.linear2(layer.dropout(layer.linear1(x).relu())))

        def attend(layer: Any, attention: Any, x: Tensor, *inputs: Tensor) -> Tensor:
            return x + layer.dropout1(attention(*inputs, need_weights=False)[0])

        for layer in self.encoder.layers:
            placed = x + code
            x = layer.norm1(attend(layer, layer.self_attn, x, placed, placed, x, padding))
            x = layer.norm2(feed(layer, x))
        layer, query = self.decoder.layers[0], query.expand(len(x), 1, -1)
        y = torch.zeros_like(query)
        y = layer.norm1(attend(layer, layer.self_attn, y, query, query, y))
        y = layer.norm2(attend(layer, layer.multihead_attn, y, y + query, x + code, x, padding))
        return self.decoder.norm(layer.norm3(feed(layer, y)))[:, 0]


def unit(inputs: int, outputs: int) -> Any:
    layers = nn.Conv1d(inputs, outputs, 5, padding=2), nn.GroupNorm(8, outputs), nn.Mish()
    return nn.Sequential(OrderedDict(block=nn.Sequential(*layers)))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList([unit(inputs, outputs), unit(outputs, outputs)])
        self.cond_encoder = nn.Sequential(nn.Mish(), nn.Linear(256 + WIDTH, 2 * outputs))
        self.residual_conv = nn.Conv1d(inputs, outputs, 1) if inputs != outputs else nn.Identity()

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        scale, shift = self.cond_encoder(condition)[..., None].chunk(2, dim=1)
        return self.blocks[1](scale * self.blocks[0](x) + shift) + self.residual_conv(x)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()

        def stage(inputs: int, outputs: int, *resample: nn.Module) -> Any:
            blocks = Block(inputs, outputs), Block(outputs, outputs)
            return nn.ModuleList([*blocks, *(group(conv=conv) for conv in resample)])

        self.diffusion_step_encoder = nn.Sequential(
            nn.Identity(), nn.Linear(256, 1024), nn.Mish(), nn.Linear(1024, 256)
        )
        self.down_modules: Any = nn.ModuleList(
            [stage(10, 256, nn.Conv1d(256, 256, 3, 2, 1)), stage(256, 512)]
        )
        self.mid_modules = stage(512, 512)
        self.up_modules: Any = nn.ModuleList(
            [stage(1024, 256, nn.ConvTranspose1d(256, 256, 4, 2, 1))]
        )
        self.final_conv = nn.Sequential(unit(256, 256), nn.Conv1d(256, 10, 1))

    def forward(self, chunk: Tensor, steps: Tensor, readout: Tensor) -> Tensor:
        angles = steps.view(-1, 1) * torch.exp(-torch.arange(128) * math.log(10000) / 127)
        embedding = self.diffusion_step_encoder(torch.cat([angles.sin(), angles.cos()], 1))
        condition = torch.cat([embedding, readout], 1)

        def run(stage: Any, x: Tensor) -> Tensor:
            x = stage[1](stage[0](x, condition), condition)
            return stage[2].conv(x) if len(stage) == 3 else x

        skip = run(self.down_modules[1], run(self.down_modules[0], chunk.mT))
        joined = torch.cat([run(self.mid_modules, skip), skip], 1)
        return self.final_conv(run(self.up_modules[0], joined)).mT


class Reference(nn.Module):
    def __init__(self) -> None:
        from diffusers.schedulers.scheduling_ddim import DDIMScheduler

        super().__init__()
        self.sparse_encoder = group(cloud_encoder=Encoder())
        self.transformer, self.readout_embed = Transformer(), nn.Embedding(1, WIDTH)
        self.action_decoder = group(model=UNet())
        self.scheduler: Any = DDIMScheduler(
            100, beta_schedule="squaredcos_cap_v2", clip_sample=True
        )

    def readout(self, coordinates: Tensor, features: Tensor) -> Tensor:
        tokens = self.sparse_encoder.cloud_encoder(coordinates, features)
        return self.transformer(
            *tokens.decomposed_coordinates_and_features, self.readout_embed.weight
        )

    def sample(self, readout: Tensor, chunk: Tensor) -> Tensor:
        self.scheduler.set_timesteps(20)
        for step in self.scheduler.timesteps:
            noise = self.action_decoder.model(chunk, step, readout)
            chunk = self.scheduler.step(noise, step, chunk).prev_sample
        return chunk

    def loss(self, readout: Tensor, actions: Tensor, noise: Tensor, steps: Tensor) -> Tensor:
        noisy = self.scheduler.add_noise(actions, noise, steps)
        return nn.functional.mse_loss(self.action_decoder.model(noisy, steps, readout), noise)
