"""What the papers' tables share: records that outlive a run, and the files of a report."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from matplotlib.figure import Figure
from pydantic import ValidationError

from ved_core.config import Config
from ved_core.errors import DataError
from ved_core.files import whole

C = TypeVar("C", bound=Config)


class Rated(Protocol):
    @property
    def rate(self) -> float: ...

    @property
    def interval(self) -> tuple[float, float]: ...


def write_record(path: Path, values: Config) -> None:
    write_files(path.parent, {path.name: values.model_dump_json()})


def read_record(path: Path, kind: type[C]) -> C:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError:
        raise DataError(f"{path} is not a result. Delete it, and it will be made again.") from None


def write_files(folder: Path, files: Mapping[str, str | Figure]) -> None:
    """Write texts and plots, by name."""
    for name, content in files.items():
        with whole(folder / name) as draft:
            if isinstance(content, str):
                draft.write_text(content + "\n", encoding="utf-8")
            else:
                content.savefig(draft, dpi=100)


def percentages(results: Sequence[Rated]) -> tuple[np.ndarray, np.ndarray]:
    """Return success rates, and the distances to their intervals' ends."""
    rates, intervals = np.array([r.rate for r in results]), np.array([r.interval for r in results])
    return 100 * rates, 100 * np.abs(intervals.T - rates)
