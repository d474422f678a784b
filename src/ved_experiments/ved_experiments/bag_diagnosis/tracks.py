"""Numbers over time, at eight bytes each, and the spans of time in which something held."""

from array import array

import numpy as np

from ved_core.series import runs_of

Span = tuple[float, float]


class Track:
    """Rows that start with a stamp. A column is read by its name, in the order of the stamps."""

    def __init__(self, *columns: str) -> None:
        self._names, self._values = ("stamp", *columns), array("d")
        self._sorted: np.ndarray | None = None

    def add(self, stamp: float, *values: float) -> None:
        self._values.extend((stamp, *values))
        self._sorted = None

    def __len__(self) -> int:
        return len(self._values) // len(self._names)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._rows()[:, self._names.index(name)]

    @property
    def stamps(self) -> np.ndarray:
        return self["stamp"]

    def columns(self, *names: str) -> np.ndarray:
        return np.column_stack([self[name] for name in names])

    def at(self, stamps: np.ndarray, *names: str) -> np.ndarray:
        """Return columns interpolated to `stamps`, with NaN before and after the track."""
        if not len(self):
            return np.full((len(stamps), len(names)), np.nan)
        return np.column_stack(
            [np.interp(stamps, self.stamps, self[name], np.nan, np.nan) for name in names]
        )

    def _rows(self) -> np.ndarray:
        if self._sorted is None:
            rows = np.frombuffer(self._values).reshape(-1, len(self._names))
            self._sorted = rows[np.argsort(rows[:, 0], kind="stable")]
        return self._sorted


def spans_of(stamps: np.ndarray, holds: np.ndarray, least: float = 0.0) -> list[Span]:
    """Return the first and last stamp of each unbroken run that lasts `least` seconds or more."""
    pairs = stamps[runs_of(holds) - (0, 1)].tolist()
    return [(start, end) for start, end in pairs if end - start >= least]


def within(stamps: np.ndarray, spans: list[Span]) -> np.ndarray:
    """Return whether each stamp is in one of the spans, which are sorted and apart."""
    starts, ends = np.reshape(spans, (-1, 2)).T
    return np.asarray(np.searchsorted(starts, stamps, "right") > np.searchsorted(ends, stamps))


def overlaps(spans: list[Span], other: Span) -> bool:
    return any(start <= other[1] and other[0] <= end for start, end in spans)


def summary(values: np.ndarray) -> dict[str, float] | None:
    if not len(values := values[np.isfinite(values)]):
        return None
    median, high, most = np.percentile(values, (50, 95, 100)).tolist()
    return {"median": median, "p95": high, "max": most}
