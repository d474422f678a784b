import json

import numpy as np
import pytest

from ved_core.rope_rig import load_rope_rig
from ved_dlo_planner.planner_file import SHIPPED


def test_a_planner_is_rebuilt_for_another_rig_and_traced(ved, tmp_path):
    rig, episodes, planner, trace = (tmp_path / name for name in ("rig", "data", "out", "trace"))
    own = load_rope_rig()
    rig.write_text(
        own.replace(
            rope=own.rope.replace(length=0.5, keypoints=12), cans={"count": 0}
        ).model_dump_json()
    )
    options = "--rig", rig, "--jobs", 1
    ved("rope", "collect", *options, "--episodes", 100, "--goals", 20, "--out", episodes)
    ved("rope", "train", episodes, "--steps", 30, "--no-baselines", "--out", planner)
    assert "16 keypoints" in ved("rope", "eval", *options, status=2).stderr
    options += "--planner", planner, "--episodes", 4, "--trace", trace
    result = json.loads(ved("rope", "eval", *options, "--json").stdout)
    assert result["episodes"] == result["successes"] == 4
    for episode in map(json.loads, trace.read_text().splitlines()):
        states = np.array(episode["states"])
        assert states.shape == (len(episode["actions"]) + 1, 12, 2)
        for before, after, action in zip(states, states[1:], episode["actions"], strict=False):
            assert action.keys() == {"left", "right"}
            for drag in filter(None, action.values()):
                keypoint = before.tolist().index(drag["pick"])
                np.testing.assert_allclose(after[keypoint], drag["place"], atol=0.002)
    assert "--overwrite" in ved("rope", "eval", *options, status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--planner", "serach"), "search, contrastive"),
        (("--model", __file__), "not a planner file"),
        (("--planner", SHIPPED, "--model", SHIPPED), "one planner file"),
        (("--detector", "network"), "--world pybullet"),
    ],
)
def test_a_mistake_is_named(options, message, ved):
    assert message in ved("rope", "eval", *options, status=2).stderr
