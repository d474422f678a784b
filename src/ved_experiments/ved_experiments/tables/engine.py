"""Fills in a table's missing cells.

A finished cell is one small record in the output folder, and nothing behind it is run again. The
work folder holds the large files, and may be deleted or left on another machine.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from ved_core.config import Config
from ved_core.errors import ConfigError
from ved_core.files import sha256_of
from ved_core.parallel import run_all, worker_count
from ved_experiments.reports import read_record, write_record
from ved_experiments.tables.provenance import current_commit
from ved_experiments.tables.steps import Cell, Model


class Record(Config):
    """
    Attributes:
        model_origin: "shipped", or the commit that trained the model.
        settings: The cell's fields.
    """

    version: Literal[1] = 1
    result: dict[str, Any]
    commit: str
    command: str
    model_origin: str
    model_sha256: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Engine:
    """`command` is what a new record says that it was made by."""

    out: Path
    work: Path
    command: str
    jobs: int | None = None
    commit: str = field(default_factory=current_commit)

    def records(self, cells: Sequence[Cell]) -> dict[str, Record]:
        """Return the finished cells by name. One that was made in another way is refused."""
        records = {}
        for cell in cells:
            if (path := self._path(cell)).exists():
                record = records[cell.name] = read_record(path, Record)
                made = type(cell).parse(record.settings, path)
                if change := next(_changes(made.model_dump(), cell.model_dump()), None):
                    raise ConfigError(
                        f"{path} was made with other settings: {change}. "
                        "Choose another --out, or delete the file to make it again."
                    )
        return records

    def fill(self, cells: Sequence[Cell], report: Callable[[], object] = lambda: None) -> None:
        """Make the cells that are missing, and call `report` after each."""
        finished = self.records(cells)
        missing = [cell for cell in cells if cell.name not in finished]
        for models in self._waves(list(dict.fromkeys(cell.model for cell in missing))):
            for cell in missing:
                if cell.model in models and not self._path(cell).exists():
                    self._measure(cell)
                    report()

    def _waves(self, models: list[Model]) -> Iterator[list[Model]]:
        """Yield the models that exist, then others as they are trained, one on each core."""
        untrained = [model for model in models if not model.path(self.work).exists()]
        yield [model for model in models if model not in untrained]
        size = worker_count(self.jobs)
        for start in range(0, len(untrained), size):
            wave = untrained[start : start + size]
            for model in wave:
                print(f"Making {model.path(self.work)}", file=sys.stderr)
                model.prepare(self.work, self.jobs)
            train = partial(Model.train, work=self.work, commit=self.commit)
            run_all(train, wave, "Models", self.jobs, "model")
            yield wave

    def _measure(self, cell: Cell) -> None:
        print(f"Measuring {cell.name}", file=sys.stderr)
        record = Record(
            commit=self.commit,
            command=self.command,
            model_origin=cell.model.origin(self.work),
            model_sha256=sha256_of(cell.model.path(self.work)),
            settings=cell.model_dump(mode="json"),
            result=cell.measure(self.work, self.jobs),
        )
        write_record(self._path(cell), record)

    def _path(self, cell: Cell) -> Path:
        return self.out / "cells" / f"{cell.name}.json"


def _changes(old: object, new: object, *keys: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in old:
            yield from _changes(old[key], new[key], *keys, key)
    elif old != new:
        yield f"{'.'.join(keys)} was {old}, and is now {new}"
