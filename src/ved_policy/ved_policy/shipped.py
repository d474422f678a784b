"""The trained models that come with ved."""

from pathlib import Path

from ved_core.errors import ConfigError

_FOLDER = Path(__file__).with_name("models")


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.safetensors"))}


def find_model(model: str | Path) -> Path:
    """Return the file of a shipped model's name, or of a path."""
    path = shipped_models().get(str(model), Path(model).expanduser())
    if not path.is_file():
        raise ConfigError(
            f"'{model}' is neither a file nor a shipped model ({', '.join(shipped_models())})."
        )
    return path.resolve()
