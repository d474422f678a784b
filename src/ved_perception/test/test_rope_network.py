import numpy as np
import pytest
from safetensors.numpy import save_file

from benchmarks.rope_scenes import keypoint_error
from ved_core.errors import DataError
from ved_perception.rope.drawing import draw_rope, random_rope
from ved_perception.rope.network import SHIPPED, NetworkTracer
from ved_perception.rope.training import train_network


def test_refinement_improves_on_the_shipped_network():
    network, rng, raw, refined = NetworkTracer(), np.random.default_rng(5), [], []
    for _ in range(10):
        rope = 400 * random_rope(rng, max_bend=0.35)
        rope += 240 - rope.mean(axis=0)
        mask = draw_rope((480, 480), rope, 7)
        raw.append(keypoint_error(network.predict(mask), rope))
        refined.append(keypoint_error(network(mask).keypoints(16)[0], rope))
    assert np.mean(refined) < 1 < np.mean(raw) < 5


def test_training_lowers_the_error_and_writes_a_network_that_loads(tmp_path):
    path = tmp_path / "network.safetensors"
    assert train_network(path, 25, 0) < 0.95 * train_network(path, 1, 0)
    assert NetworkTracer(path).predict(np.eye(50)).shape == (16, 2)


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "network.safetensors"
    path.write_bytes(SHIPPED.read_bytes()[:5000])
    with pytest.raises(DataError, match="truncated"):
        NetworkTracer(path)
    save_file({"a": np.zeros(1)}, path, {"ved_rope_keypoints": "2"})
    with pytest.raises(DataError, match="format 2"):
        NetworkTracer(path)
