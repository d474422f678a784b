import json

import pytest

from ved_core.episode_folders import episode_path
from ved_core.errors import ConfigError, DataError
from ved_core.model_file import write_model
from ved_experiments import collect
from ved_experiments.tables import paper, steps
from ved_experiments.tables.engine import Engine, Record
from ved_experiments.tables.report import Report
from ved_experiments.tables.reproduce import reproduce
from ved_experiments.tables.success import Budget, Row, SuccessCell


def record(successes):
    result = {"episodes": 100, "successes": successes, "stages": {"grasp": 100, "end": successes}}
    made = dict.fromkeys(("commit", "command", "model_origin", "model_sha256"), "abc")
    return Record(result=result, settings={}, **made)


@pytest.fixture
def ship(tmp_path, monkeypatch):
    """Ships a model that has a cell's card and no weights."""

    def ship(model):
        shown, path = model.demonstrations, tmp_path / "shipped"
        write_model(path, model.recipe.card(shown.rig, episodes=shown.episodes, loss=0.1), {})
        monkeypatch.setattr(steps, "shipped_models", lambda: {shown.task: path})

    return ship


def test_a_mean_waits_for_all_four_tasks():
    names = [row.name for row in paper.TRANSFER.chosen([], ["mask+cer"])]
    records = dict(zip(names, map(record, (100, 90, 80, 90)), strict=True))
    whole, partial = (Report(paper.TRANSFER, dict(list(records.items())[:n])) for n in (4, 3))
    assert "`mask+cer` | 360 of 400 (90%) | 87% to 93% |  | success 91%" in whole.as_markdown()
    assert "| 80 of 100 (80%) | 71% to 87% | grasp 100, end 80 |" in whole.as_markdown()
    assert "mean of 4 tasks | `mask+cer` | not run" in partial.as_markdown()
    assert names[3] in partial.as_json()["missing"]
    assert "rate" not in partial.as_json()["means"][-1]


def test_a_shipped_model_serves_only_its_very_recipe(ship):
    def model(variant=paper.BOTH, task="pour_balls", **budget):
        return Row(task, variant).cell(Budget(**budget)).model

    ship(model())
    assert model().shipped()
    assert model(paper.UR3E, episodes=7, seed=3).shipped()
    for variant in (paper.RAW, paper.UNDECORRELATED, paper.AXES, paper.DECORRELATED):
        assert not model(variant).shipped()
    for change in ({"steps": 5}, {"demonstrations": 49}, {"task": "push_block"}):
        assert not model(**change).shipped()


def test_cells_are_shared_between_tables_and_never_mixed(ship, tmp_path, monkeypatch):
    measured = []

    def measure(cell, work, jobs):
        measured.append(cell.name)
        return record(90).result

    monkeypatch.setattr(SuccessCell, "measure", measure)
    ship(Row("collect_block", paper.BOTH).cell(Budget()).model)
    engine = Engine(tmp_path / "out", tmp_path / "work", "ved reproduce")
    for table in (paper.TRANSFER, paper.CER_DESIGN):
        reproduce(table, table.chosen(["collect_block"], ["mask+cer"]), Budget(), engine)
        results = json.loads((engine.out / f"{table.name}.json").read_text())["results"]
        assert [(r["rate"], r["model_origin"]) for r in results if "rate" in r] == [
            (0.9, "shipped")
        ]
    assert measured == ["collect_block.mask+cer.seen"]
    assert not engine.work.exists()

    with pytest.raises(ConfigError, match="episodes was 100, and is now 20"):
        reproduce(paper.TRANSFER, [], Budget(episodes=20), engine)
    (engine.out / "cells" / f"{measured[0]}.json").write_text("{")
    with pytest.raises(DataError, match="Delete it"):
        reproduce(paper.TRANSFER, [], Budget(), engine)


def test_gaps_that_a_kill_left_in_the_demonstrations_are_filled(rig, tmp_path, monkeypatch):
    recorded = []

    def record_nothing(sim, seed, number, path):
        recorded.append(number)
        path.mkdir(parents=True)

    monkeypatch.setattr(collect, "_record_robot", record_nothing)
    shown = steps.Demonstrations(task="push_block", demonstrator="robot", rig=rig, episodes=4)
    episode_path(shown.make(tmp_path, 1), 2).rmdir()
    shown.make(tmp_path, 1)
    assert recorded == [0, 1, 2, 3, 2, 3]


def test_a_subset_that_is_not_in_the_table_is_named():
    with pytest.raises(ConfigError, match=r"no variant 'oracle'\. It has: raw, mask"):
        paper.TRANSFER.chosen([], ["oracle"])
    with pytest.raises(ConfigError, match="no cell"):
        paper.TRANSFER.chosen(["pour_balls"], ["ur3e"])
