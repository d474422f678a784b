import pytest

from ved_core.files import cache_entry


def test_two_processes_may_fill_one_cache_entry(tmp_path):
    with cache_entry(tmp_path / "entry") as slow:
        (slow / "data").write_text("slow")
        with cache_entry(tmp_path / "entry") as quick:
            (quick / "data").write_text("quick")
    assert (tmp_path / "entry" / "data").read_text() == "quick"
    assert [path.name for path in tmp_path.iterdir()] == ["entry"]


def test_a_cache_entry_that_cannot_be_written_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError), cache_entry(tmp_path / "entry") as draft:
        (draft / "missing" / "data").write_text("lost")
    assert not list(tmp_path.iterdir())
