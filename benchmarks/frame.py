"""From a 640x480 frame to a chunk with the shipped `lite` model, on one core."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from benchmarks.timing import medians, take_turns
from ved_core.frames import Observation
from ved_core.rig import Rig, load_rig
from ved_perception.canonicalize import Canonicalizer, kept_region
from ved_perception.masks import RobotMasker, dilate
from ved_perception.table import levelled, sample_points
from ved_perception.voxels import frame_to_voxels
from ved_policy import load_policy
from ved_policy.network.inputs import prepare
from ved_policy.policy import Policy
from ved_sim.simulation import Simulation, Start

SCENES, ROUNDS = 20, 10


def run() -> dict[str, Any]:
    torch.set_num_threads(1)
    rig, policy = load_rig(), load_policy("rotate_plate")
    sim = Simulation("rotate_plate", rig)
    times: dict[str, list[float]] = defaultdict(list)
    for index in range(SCENES):
        # Novel starts put much of the arm in view, which is the mask's worst case.
        sim.reset(0, index, Start.NOVEL)
        with torch.inference_mode():
            for name, values in take_turns(_jobs(sim.observe(), policy, rig), ROUNDS).items():
                times[name] += values

    stages = medians(times)
    total = stages.pop("total")
    peers = {name: stages.pop(name) for name in list(stages) if name.startswith("open3d")}
    return {
        "stages_ms": stages,
        "total_ms": total,
        "total_p99_ms": round(float(np.percentile(times["total"], 99)), 3),
        "frames_per_second": round(1000 / total, 1),
        "peers_ms": peers or "not installed: pip install '.[peers]'",
        "ratios": {"cloud": round(min(peers.values()) / stages["cloud"], 2)} if peers else {},
    }


def _jobs(observation: Observation, policy: Policy, rig: Rig) -> dict[str, Callable[[], object]]:
    config, network, frame = policy.card.cloud, policy.network, observation.frame
    canonicalizer, masker = Canonicalizer(config, rig), RobotMasker(rig.arm)
    scene, cloud = canonicalizer.scene(observation), canonicalizer(observation)
    assert observation.joints is not None
    assert observation.gripper is not None
    pose, crop = scene.base_from_camera, kept_region(config, rig.table_height)
    render = partial(masker, frame, pose, observation.joints, observation.gripper.width)
    batch = prepare([cloud], config, network.config)
    tokens, readout = network.encoder(batch).tokens, network.readout(batch)
    jobs: dict[str, Callable[[], object]] = {
        "table": lambda: levelled(pose, sample_points(frame), rig.table_height, config.crop),
        "mask": render,
        "dilation": partial(dilate, render(), config),
        # With no mask, so that it does the same work as the peer.
        "cloud": partial(frame_to_voxels, frame, None, pose, crop, config.voxel_size),
        "cer": partial(canonicalizer.with_cer, scene, observation.gripper),
        "kernel_maps": lambda: prepare([cloud], config, network.config).maps(policy.device),
        "encoder": partial(network.encoder, batch),
        "transformer": partial(network.transformer, tokens, batch.token_cells, batch.token_counts),
        "head": partial(network.head.sample, readout, torch.zeros(1, *network.chunk_shape)),
        "total": lambda: policy.act(canonicalizer(observation), frame.stamp, rig),
    }
    if find_spec("open3d"):
        from benchmarks.open3d_peer import voxels

        peer = partial(voxels, frame, pose, crop, config.voxel_size)
        jobs["open3d_crop_first"] = partial(peer, crop_first=True)
        jobs["open3d_voxels_first"] = partial(peer, crop_first=False)
    return jobs
