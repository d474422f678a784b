"""How full-size inference grows with the cloud. Each size runs in a new process."""

import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.timing import medians, take_turns
from ved_core.rig import load_rig
from ved_policy import load_policy
from ved_policy.network.model import Network
from ved_policy.policy import Policy
from ved_policy.rise.constants import RiseConstants

SIZES = (10_000, 30_000, 100_000, 300_000)


def run() -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model")
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            pool.submit(_write_model, path).result()
            rows = {size: pool.submit(_measure, path, size).result() for size in SIZES}
    return {"voxels": rows, "ratios": {}}


def _write_model(path: Path) -> None:
    constants = RiseConstants()
    card = constants.card()
    Policy(card, Network(constants.network()), device="cpu").save(path)


def _measure(path: Path, size: int) -> dict[str, float]:
    policy, side = load_policy(path, device="cpu"), round(size**0.5)
    x, y = (np.indices((side, side)).reshape(2, -1) + 1.5) * 0.005
    z = 0.7 + 0.03 * np.sin(20 * x) * np.cos(15 * y)
    cloud = np.column_stack([x, y, z, np.full((side**2, 3), 0.5)]).astype(np.float32)
    stray = np.vstack([cloud, np.array([0, 0, 50, 0, 0, 0], np.float32)])
    rig = load_rig()
    # `act` does not crop, so the stray point does reach the network.
    jobs = {
        "ms": partial(policy.act, cloud, 0, rig),
        "ms_with_stray_point": partial(policy.act, stray, 0, rig),
    }
    times = medians(take_turns(jobs, 25))
    return times | {
        "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6
    }
