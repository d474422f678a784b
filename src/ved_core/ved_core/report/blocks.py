"""What a section of a report can hold. Every string is shown as text, never as markup."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import ArrayLike

Level = Literal["good", "warning", "bad", "neutral"]

_WIDEST_PICTURE_PX = 640
_LUMA = np.array([0.299, 0.587, 0.114, 0.0])


class Block(Protocol):
    # The macro of page.html that draws it.
    kind: ClassVar[str]


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str


@dataclass(frozen=True)
class Table:
    """Floats are shown to three significant digits, and None and NaN as a dash."""

    kind: ClassVar[str] = "table"
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""


@dataclass(frozen=True)
class HeatMap:
    """A matrix whose cells darken from `low` to `high`. NaN leaves a cell empty."""

    kind: ClassVar[str] = "heat_map"
    title: str
    values: ArrayLike
    rows: Sequence[str]
    columns: Sequence[str]
    row_title: str = ""
    column_title: str = ""
    low: float = 0.0
    high: float = 1.0
    decimals: int = 2
    colors: str = "OrRd"
    caption: str = ""

    def cells(self) -> list[tuple[str, list[tuple[str, str, str]]]]:
        """Return each row's name, with the text, background and ink of its cells."""
        values = np.asarray(self.values, float).reshape(len(self.rows), len(self.columns))
        return [
            (name, [self._cell(value) for value in row])
            for name, row in zip(self.rows, values, strict=True)
        ]

    def _cell(self, value: float) -> tuple[str, str, str]:
        if not np.isfinite(value):
            return "", "transparent", "inherit"
        color = colormaps[self.colors](float(np.interp(value, (self.low, self.high), (0, 1))))
        ink = "#000" if _LUMA @ color > 0.5 else "#fff"
        return f"{value:.{self.decimals}f}", to_hex(color), ink


@dataclass(frozen=True)
class Picture:
    """`rgb` is (H, W, 3) uint8."""

    rgb: np.ndarray
    caption: str = ""

    def uri(self) -> str:
        bgr = cv2.cvtColor(self.rgb, cv2.COLOR_RGB2BGR)
        scale = _WIDEST_PICTURE_PX / bgr.shape[1]
        if scale < 1:
            bgr = cv2.resize(bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 88])
        return data_uri("image/jpeg", jpeg.tobytes())


@dataclass(frozen=True)
class Pictures:
    kind: ClassVar[str] = "pictures"
    pictures: Sequence[Picture]


def data_uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"
