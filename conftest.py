"""Fixtures that the packages' tests share."""

import atexit
import os
from pathlib import Path

import pytest

from ved_bringup.graph.spec import private_environment
from ved_core.garbage import leave_garbage
from ved_core.rig import load_rig

# Before any test starts ROS: stay on this machine, and out of any real graph's domain.
os.environ.update(private_environment())
atexit.register(leave_garbage)


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["ROS_HOME"] = str(tmp_path_factory.mktemp("ros"))


@pytest.fixture(scope="session")
def rig():
    return load_rig()


@pytest.fixture(scope="session")
def reference_data():
    """Other people's recordings, which are kept beside the repository and not in it."""
    folder = Path(__file__).parent.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside the repository")
    return folder


@pytest.fixture(scope="session")
def demonstrations(rig, tmp_path_factory):
    from ved_experiments.collect import collect

    folder = tmp_path_factory.mktemp("demonstrations")
    collect("rotate_plate", rig, 3, folder, jobs=1)
    return folder


@pytest.fixture(scope="session")
def hand_demonstrations(rig, tmp_path_factory):
    from ved_experiments.collect import collect

    folder = tmp_path_factory.mktemp("hand_demonstrations")
    collect("rotate_plate", rig, 1, folder, jobs=1, demonstrator="hand")
    return folder


@pytest.fixture(scope="session")
def sim(rig):
    from ved_sim.simulation import Simulation

    return Simulation("rotate_plate", rig)
