"""What a label depends on, beside its recording. This loads no model."""

from pydantic import Field

from ved_core.config import Config
from ved_perception.sam2.settings import Sam2Settings

# Raise this when the same recording and settings would give another label.
VERSION = 1


class LabelSettings(Config):
    """
    Attributes:
        sam2: Its size is enough for a crop of one arm, where a whole scene needs 640.
        sam2_period: SAM2 sees one in this many frames.
        squeeze: Whether closed fingers grip, rather than keep their gap as they do to push.
    """

    version: int = VERSION
    sam2: Sam2Settings = Sam2Settings(size=384)
    sam2_period: int = Field(10, ge=1)
    squeeze: bool = True


def make_settings(
    squeeze: bool, model: str | None, size: int | None, period: int | None
) -> LabelSettings:
    """Return the default settings, with whatever is given."""
    usual = LabelSettings()
    sam2 = {"model": model or usual.sam2.model, "size": usual.sam2.size if size is None else size}
    values = {"sam2": sam2, "sam2_period": period or usual.sam2_period, "squeeze": squeeze}
    return LabelSettings.parse(values, "ved label")
