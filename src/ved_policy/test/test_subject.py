import sys

import numpy as np
import pytest

from ved_core.errors import ConfigError, DataError
from ved_policy.diagnostics.subject import load_subject

POLICY = """
import numpy as np
class Policy:
    sees = {sees}
    def act(self, view):
        return {answer}
def nothing():
    pass
"""


@pytest.fixture
def load(tmp_path, rig, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def load(name="theirs:Policy", sees="'image'", answer="np.eye(4)[None]"):
        (tmp_path / "theirs.py").write_text(POLICY.format(sees=sees, answer=answer))
        return load_subject(name, rig)

    yield load
    sys.modules.pop("theirs", None)


@pytest.fixture(scope="module")
def observation(sim):
    sim.reset(0, 0)
    return sim.observe()


def test_an_image_policy_gets_the_frame_and_no_state(load, observation):
    subject = load("./theirs.py:Policy", answer="np.eye(4)[None].tolist()")
    view = subject.look(observation)
    assert (view.frame, view.cloud) == (observation.frame, None)
    assert set(vars(view)) == {"stamp", "base_from_camera", "frame", "cloud"}
    np.testing.assert_array_equal(subject.act(view).poses, [np.eye(4)])


def test_a_cloud_policy_gets_the_cloud_that_it_asks_for(load, observation):
    view = load(sees="'mask+cer'").look(observation)
    black = ~view.cloud[:, 3:].any(axis=1)
    assert view.frame is None
    assert (
        np.linalg.norm(view.cloud[black, :3] - observation.gripper.pose[:3, 3], axis=1).max() < 0.1
    )
    assert view.cloud[~black, 2].max() < 0.03


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "absent:make"}, "No module named 'absent'"),
        ({"name": "absent.py:make"}, "no file"),
        ({"name": "theirs:make"}, "no function or class named 'make'"),
        ({"name": "theirs:nothing"}, "`sees` and `act"),
        ({"sees": "'rgb'"}, "image, raw, mask"),
    ],
)
def test_a_wrong_factory_is_named(options, cause, load):
    with pytest.raises(ConfigError, match=cause):
        load(**options)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("np.zeros((20, 7))", r"\(N, 4, 4\)"),
        ("None", r"\(N, 4, 4\)"),
        ("{'action': 1}", "array of numbers"),
        ("np.eye(4)[None] * np.nan", "not finite"),
        ("np.eye(4)[None] * 2", "not rigid"),
    ],
)
def test_a_wrong_answer_is_named(answer, cause, load, observation):
    subject = load(answer=answer)
    with pytest.raises(DataError, match=cause):
        subject.act(subject.look(observation))
