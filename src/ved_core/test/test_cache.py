from dataclasses import dataclass

import numpy as np
import pytest

from ved_core.cache import cached, load_arrays, save_arrays


@dataclass
class Pair:
    first: object
    second: object


def test_of_two_processes_that_fill_one_entry_the_first_stays(tmp_path):
    for start in (0, 10):
        save_arrays(tmp_path / "entry", Pair(start + np.arange(3), np.eye(2)))
    assert load_arrays(tmp_path / "entry", Pair).first.tolist() == [0, 1, 2]
    assert [path.name for path in tmp_path.iterdir()] == ["entry"]


def test_an_entry_that_cannot_be_written_is_an_error(tmp_path):
    class FullDisk:
        def __array__(self, *_, **__):
            raise OSError("No space left")

    with pytest.raises(OSError, match="No space"):
        save_arrays(tmp_path / "entry", Pair(np.eye(2), FullDisk()))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("usable", "expected"), [(True, [0, 0, 2]), (False, [0, 1, 2])])
def test_arrays_are_made_once_for_a_key_and_need_no_cache(usable, expected, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path if usable else tmp_path / "file"))
    found = [
        cached(Pair, key, lambda n=n: Pair(np.array([n]), np.eye(2))) for n, key in enumerate("aab")
    ]
    assert [pair.first[0] for pair in found] == expected
