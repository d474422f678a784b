import os
import runpy

import numpy as np
import pytest
import torch

from ved_core.errors import ConfigError, DataError
from ved_policy import load_policy
from ved_policy.rise.checkpoint import import_checkpoint
from ved_policy.rise.constants import RiseConstants
from ved_policy.rise.pickles import read_array, read_state_dict

CARD = RiseConstants().card()


@pytest.fixture(scope="module")
def state(reference_data):
    return runpy.run_path(str(reference_data / "rise/make_checkpoint.py"))["state_dict"](1)


@pytest.fixture(scope="module")
def expected(reference_data):
    return np.load(reference_data / "rise/expected_seed1.npz")


@pytest.fixture(scope="module")
def model(state, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rise")
    torch.save(state, folder / "policy_last.ckpt")
    import_checkpoint(read_state_dict(folder / "policy_last.ckpt"), CARD, "").save(folder / "model")
    return folder / "model"


@pytest.mark.parametrize(
    "options", [{"device": "cpu"}, {"device": "cuda"}, {"backend": "minkowski"}], ids=str
)
def test_an_imported_checkpoint_gives_rises_actions(options, model, expected):
    if options.get("device") == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    try:
        policy = load_policy(model, **options)
    except ConfigError:
        pytest.skip("MinkowskiEngine is not installed")
    chunk = policy.predict(expected["points"], noise=expected["noise"])
    assert sum(p.numel() for p in policy.network.parameters()) == 51_001_738
    np.testing.assert_allclose(policy.readout(expected["points"]), expected["readout"], atol=1e-4)
    np.testing.assert_allclose(chunk.poses[:, :3, 3], expected["positions"], atol=1e-4)
    np.testing.assert_allclose(chunk.widths, expected["widths"], atol=1e-4)
    first_rows = expected["raw_actions"][:, 3:6]
    first_rows /= np.linalg.norm(first_rows, axis=1, keepdims=True)
    np.testing.assert_allclose(chunk.poses[:, 0, :3], first_rows, atol=1e-3)


def test_every_token_counts_also_past_rises_hundred(model):
    policy = load_policy(model)
    cells = np.stack(np.meshgrid(*[np.arange(6)] * 3), axis=-1).reshape(-1, 3)
    points = np.hstack([0.16 * cells + (-0.46, -0.46, 0.02), np.full((216, 3), 0.5)])
    readout = policy.readout(points)
    for token in (0, -1):
        changed = points.copy()
        changed[token, 3:] = 1
        assert np.abs(policy.readout(changed) - readout).max() > 1e-5


def test_wrong_keys_are_named(state):
    broken = dict(state)
    del broken["readout_embed.weight"]
    broken["extra"] = torch.zeros(1)
    broken["transformer.decoder.norm.bias"] = torch.zeros(5)
    causes = r"readout_embed.weight is missing; extra is unexpected; .*norm.bias has shape \(5,\)"
    with pytest.raises(DataError, match=causes):
        import_checkpoint(broken, CARD, "file")


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_pickles_that_ask_for_code_are_refused_and_not_run(tmp_path):
    torch.save({"weight": MakesFolder(tmp_path / "ran")}, tmp_path / "a.ckpt")
    np.save(tmp_path / "a.npy", {"camera": MakesFolder(tmp_path / "ran")})
    for read, name in ((read_state_dict, "a.ckpt"), (read_array, "a.npy")):
        with pytest.raises(DataError, match=r"asks for \w+\.mkdir"):
            read(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_truncated_checkpoint_is_refused(tmp_path):
    torch.save({"weight": torch.zeros(1000)}, tmp_path / "a.ckpt")
    (tmp_path / "a.ckpt").write_bytes((tmp_path / "a.ckpt").read_bytes()[:2000])
    with pytest.raises(DataError, match="truncated"):
        read_state_dict(tmp_path / "a.ckpt")


def test_a_real_rig_must_have_the_imported_tool_frame(rig):
    real = rig.replace(simulated=False)
    CARD.check_tool(rig)
    CARD.replace(flange_from_tool=rig.arm.flange_from_gripper).check_tool(real)
    with pytest.raises(ConfigError, match="--tool"):
        CARD.check_tool(real)
    with pytest.raises(ConfigError, match="is not the rig's"):
        CARD.replace(flange_from_tool={"position": (0, 0, 0.163)}).check_tool(real)
