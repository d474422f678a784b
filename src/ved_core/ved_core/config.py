"""Settings that are frozen, checked once, and refuse unknown keys."""

from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ved_core.errors import ConfigError

# No work cell is this large, so a greater value was typed in millimetres.
Metres = Annotated[float, Field(ge=-10, le=10)]
Position = tuple[Metres, Metres, Metres]


class Config(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, values: object, source: object) -> Self:
        """Check `values`, and name `source` and each wrong key if they fail."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = "; ".join(_describe(fault) for fault in error.errors())
            raise ConfigError(f"{source}: {faults}") from None

    def replace(self, **changes: object) -> Self:
        """Return a checked copy with some values changed."""
        return self.parse(self.model_dump() | changes, type(self).__name__)


class Box(Config):
    """An axis-aligned box, bounds included."""

    low: Position
    high: Position

    @model_validator(mode="after")
    def _has_volume(self) -> Self:
        if not all(low < high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError(f"low {self.low} must be below high {self.high} on every axis")
        return self

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Return whether each of (..., 3) points is inside. NaN is not."""
        return np.asarray(np.all((points >= self.low) & (points <= self.high), axis=-1))

    def distance(self, points: np.ndarray) -> np.ndarray:
        """Return how far each of (..., 3) points is outside."""
        return np.asarray(np.linalg.norm(points - points.clip(self.low, self.high), axis=-1))

    def __str__(self) -> str:
        return f"{self.low} to {self.high} m"


def read_yaml(path: Path) -> Any:
    """Return the first document in a YAML file."""
    try:
        return next(YAML(typ="safe", pure=True).load_all(path.read_bytes()), None)
    except YAMLError as error:
        raise ConfigError(f"{path} is not valid YAML: {error}") from None


def _describe(fault: Any) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"unknown key '{key}'"
    if fault["type"] == "missing":
        return f"'{key}' is missing"
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    elif fault["type"] == "model_type":
        message = "expected keys with values"
    else:
        message = f"{fault['msg']}, got {fault['input']!r}"
    return f"{key}: {message}" if key else message
