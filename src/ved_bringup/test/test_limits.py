"""Input past a stated limit is refused before any work is done on it."""

import shutil

import numpy as np
import pytest

from ved_core import topics
from ved_core.episode_folders import find_episodes
from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_perception.checking.folder import check_episode
from ved_policy import load_policy


def test_a_cloud_with_too_many_points_is_refused():
    points = np.broadcast_to(np.zeros(6), (4096**2 + 1, 6))
    with pytest.raises(DataError, match="may have 16777216 points"):
        load_policy("rotate_plate").predict(points)


def test_a_demonstration_of_over_an_hour_is_refused(demonstrations, tmp_path):
    episode = shutil.copytree(demonstrations / "episode_0000", tmp_path / "episode_0000")
    frames, listing = Episode(episode).count(topics.COLOR), episode / "metadata.yaml"
    listing.write_text(listing.read_text().replace(f"count: {frames}\n", "count: 108001\n"))
    with pytest.raises(DataError, match="has 108001 frames"):
        find_episodes(tmp_path)
    assert "may have 108000" in check_episode(episode).problems[0].text
