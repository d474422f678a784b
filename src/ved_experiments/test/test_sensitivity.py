import numpy as np
import pytest
from scipy import stats

from ved_core.cloud_config import CloudConfig
from ved_experiments.diagnosis.frames import Sample
from ved_experiments.diagnosis.sensitivity import CER, MORPHOLOGY, Bootstrap, compare, measure
from ved_experiments.diagnosis.sensitivity_page import sensitivity_report
from ved_policy.diagnostics.subject import Subject


class Notices:
    """Its readout turns by a right angle when a cloud has the points that it looks for."""

    act = print

    def __init__(self, rig, found):
        self.sees = CloudConfig(frame="base", crop=rig.workspace, voxel_size=0.01)
        self._found = found

    def readout(self, view):
        return np.eye(2)[int(self._found(view.cloud).any())]


def test_each_distance_measures_its_own_part_of_the_cloud(sim, rig):
    samples = []
    for number in range(2):
        sim.reset(0, number)
        samples.append(Sample(f"{number}", 0, rig, sim.observe()))
    cer = Subject("cer", Notices(rig, lambda cloud: ~cloud[:, 3:].any(axis=1)), rig)
    body = Subject("body", Notices(rig, lambda cloud: cloud[:, 2] > 0.27), rig)
    measured = measure([cer, body], samples)
    distances = [[p.between(MORPHOLOGY), p.between(CER)] for p in measured.policies]
    np.testing.assert_array_equal(np.mean(distances, axis=2), [[0, 1], [1, 0]])
    report = sensitivity_report(measured, "frames", True, 0)
    assert report.verdict.headline == "cer is 100% less sensitive to morphology than body."


def test_the_interval_is_paired_and_agrees_with_scipy():
    rng = np.random.default_rng(0)
    against = rng.uniform(1, 5, 60)
    ours = against - rng.normal(0.3, 0.1, 60)
    paired = compare(ours, against, Bootstrap(["one"] * 60, 0))
    expected = stats.bootstrap(
        (ours, against), lambda a, b, axis: (a - b).mean(axis), paired=True, method="percentile"
    )
    assert paired["difference"].interval == pytest.approx(expected.confidence_interval, abs=0.003)
    assert paired["reduction"].mean == pytest.approx(1 - ours.mean() / against.mean())


def test_repeating_an_episodes_frames_does_not_narrow_the_interval():
    values, names = np.random.default_rng(0).random(10), list("abcdefghij")
    once = Bootstrap(names, 0).mean(values)
    repeated = Bootstrap(np.repeat(names, 7), 0).mean(np.repeat(values, 7))
    assert repeated.interval == pytest.approx(once.interval)
