"""A report, and writing it."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ved_core.errors import ConfigError
from ved_core.files import refuse_to_overwrite, whole
from ved_core.report.blocks import Block, Level

_SIGNATURE = b'<meta name="generator" content="ved">'


@dataclass(frozen=True)
class Finding:
    level: Level
    headline: str
    detail: str = ""


@dataclass(frozen=True)
class Number:
    """A headline figure, shown large below the verdict."""

    label: str
    value: object
    note: str = ""


@dataclass(frozen=True)
class Section:
    """Heat maps and plots sit side by side where there is room."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Report:
    """`figures` is what the JSON file holds. `findings` are listed below the verdict."""

    title: str
    subject: str
    verdict: Finding
    sections: Sequence[Section]
    figures: Mapping[str, object]
    numbers: Sequence[Number] = ()
    findings: Sequence[Finding] = ()

    def as_html(self) -> str:
        environment = Environment(
            loader=PackageLoader(__package__, "."),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters["shown"] = _shown
        return environment.get_template("page.html").render(report=self)

    def as_json(self) -> dict[str, Any]:
        """Return the figures as plain values, with None for whatever is not finite."""
        return _plain({"verdict": self.verdict.headline, **self.figures})

    def as_text(self) -> str:
        """Return the verdict and findings for a terminal, without control characters."""
        lines = [self.verdict.headline, self.verdict.detail]
        lines += [f"- {finding.headline} {finding.detail}".strip() for finding in self.findings]
        return "\n".join(
            "".join(letter if letter.isprintable() else " " for letter in line)
            for line in lines
            if line
        )

    def write(self, page: Path) -> None:
        """Write the page, and the figures under the same name with `.json`."""
        with whole(page) as html, whole(page.with_suffix(".json")) as figures:
            html.write_text(self.as_html(), encoding="utf-8", errors="replace")
            figures.write_text(json.dumps(self.as_json(), indent=2, default=str) + "\n")


def check_destination(page: Path, overwrite: bool = False) -> None:
    """Refuse, before the work is done, a name that would replace anything but an earlier report."""
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise ConfigError(f"A report is a file whose name ends in .html; got {page}.")
    if overwrite:
        return
    if page.exists():
        with page.open("rb") as file:
            if _SIGNATURE in file.read(512):
                return
    refuse_to_overwrite(page)
    refuse_to_overwrite(page.with_suffix(".json"))


def _shown(value: object) -> str:
    value = _plain(value)
    if value is None:
        return "\N{EN DASH}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
