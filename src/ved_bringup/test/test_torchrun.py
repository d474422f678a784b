import json
import subprocess
import sys

import numpy as np
import pytest

from ved_core.model_file import read_tensors

# torchrun listens on every interface, so it gets a network of its own that has only loopback.
ISOLATED = [
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


def test_two_ranks_match_one(ved, demonstrations, tmp_path):
    if subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("no network namespace can be made here, or iproute2 is missing")

    def training(name):
        return ["train", demonstrations, "--out", tmp_path / name, "--steps", "6", "--json"]

    one = json.loads(ved(*training("one")).stdout)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command = [
        *ISOLATED,
        "env",
        "GLOO_SOCKET_IFNAME=lo",
        *torchrun,
        "-m",
        "ved_bringup",
        *training("two"),
    ]
    two = json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=300).stdout
    )

    assert two["loss"] == pytest.approx(one["loss"], rel=1e-4)
    first, second = read_tensors(tmp_path / "one"), read_tensors(tmp_path / "two")
    # Six steps move a weight by about 0.003. Adam magnifies rounding where a gradient is near zero.
    gaps = {name: np.abs(first[name] - second[name]).ravel() for name in first}
    assert np.percentile(np.concatenate(list(gaps.values())), 50) < 1e-5
    assert np.percentile(np.concatenate(list(gaps.values())), 99) < 2e-4
    assert gaps["encoder.stem.norm.running_var"].max() < 1e-4
