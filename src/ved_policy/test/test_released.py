from pathlib import Path

import numpy as np

from ved_policy import load_policy

RELEASED = Path(__file__).parent / "released"


def test_a_model_of_the_first_release_acts_as_it_did():
    """That release wrote both files, from a tiny `lite` network with random weights."""
    policy = load_policy(RELEASED / "lite_0.1.0.safetensors")
    with np.load(RELEASED / "lite_0.1.0.npz") as then:
        chunk = policy.predict(then["points"])
        np.testing.assert_allclose(policy.readout(then["points"]), then["readout"], atol=1e-4)
        # The x axis is a line, whose sign is arbitrary.
        np.testing.assert_allclose(chunk.poses[..., 2:], then["poses"][..., 2:], atol=1e-4)
        np.testing.assert_allclose(abs(chunk.poses[..., 0]), abs(then["poses"][..., 0]), atol=1e-3)
        np.testing.assert_allclose(chunk.widths, then["widths"], atol=1e-5)
