import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from ved_core import messages, topics
from ved_core.episode_folders import find_episodes
from ved_core.episodes import Episode
from ved_core.errors import DataError
from ved_core.recording import Recordings


def write(episode, *stamps):
    for stamp in stamps:
        cloud = np.random.default_rng(stamp).random((50, 6))
        episode.write(stamp, {topics.CLOUD: messages.cloud_message(stamp, "", cloud)})
        episode.flush()


def stamps_in(path):
    return [messages.stamp_of(message) for _, message in Episode(path).messages([topics.CLOUD])]


@pytest.fixture
def recordings(rig, tmp_path):
    """With one episode finished, and a second under way."""
    recordings = Recordings(tmp_path, rig)
    recordings.start()
    write(recordings.current, 1)
    recordings.stop()
    recordings.start()
    write(recordings.current, 2, 3, 4)
    return recordings


def test_an_episode_that_is_cut_anywhere_keeps_what_came_before(recordings, rig):
    path = recordings.stop(finish=False)
    (file,) = path.glob("*.mcap")
    data, found = file.read_bytes(), set()
    for size in (*range(0, len(data), 97), len(data)):
        file.write_bytes(data[:size])
        found.add(tuple(stamps_in(path)))
    assert found == {(), (2,), (2, 3), (2, 3, 4)}
    assert (Episode(path).rig, Episode(path).finished) == (rig, False)


def test_training_is_told_of_an_unfinished_episode_and_does_not_get_it(
    recordings, tmp_path, capsys
):
    assert [episode.path.name for episode in find_episodes(tmp_path)] == ["episode_0000"]
    assert "episode_0001 is unfinished" in capsys.readouterr().err


def test_a_disk_that_fills_is_named_and_spares_what_was_written(recordings):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        os.dup2(full.fileno(), recordings.current._bag.storage.bio.fileno())
    with pytest.raises(DataError, match=r"The disk is full, so .*episode_0001 is unfinished"):
        write(recordings.current, 5)
    assert stamps_in(recordings.stop()) == [2, 3, 4]


def test_no_episode_starts_on_a_full_disk(rig, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=3e6))
    with pytest.raises(DataError, match=r"disk is full.* 3 MB free"):
        Recordings(tmp_path, rig).start()


@pytest.mark.parametrize("stopped", [False, True])
def test_discarding_takes_one_episode_however_often_it_is_asked(stopped, recordings, tmp_path):
    if stopped:
        recordings.stop()
    assert recordings.discard() == tmp_path / "episode_0001"
    with pytest.raises(DataError, match="no episode"):
        recordings.discard()
    assert [path.name for path in tmp_path.iterdir()] == ["episode_0000"]
    assert stamps_in(tmp_path / "episode_0000") == [1]


def test_another_recorders_episode_is_never_discarded(recordings, rig, tmp_path):
    path, other = recordings.stop(), Recordings(tmp_path, rig)
    with pytest.raises(DataError, match="no episode"):
        other.discard()
    path.rename(tmp_path / "kept")
    assert other.start() == path
    write(other.current, 9)
    other.stop()
    with pytest.raises(DataError, match="left alone"):
        recordings.discard()
    assert stamps_in(path) == [9]


def test_an_episode_with_someones_notes_in_it_is_not_discarded(recordings):
    (recordings.stop() / "notes.txt").write_text("the good one")
    with pytest.raises(DataError, match="left alone"):
        recordings.discard()
