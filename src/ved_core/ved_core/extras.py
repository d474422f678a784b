"""Libraries that only some features need."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ved_core.errors import ConfigError

# The module that each extra in pyproject.toml installs.
MODULES = {
    "calibration": "open3d",
    "cluster": "distributed",
    "label": "ai_edge_litert",
    "realsense": "pyrealsense2",
    "sam2": "transformers",
    "ur": "rtde_control",
}


def require_extra(extra: str) -> None:
    """Refuse if an extra is not installed. This is quick, since it imports nothing."""
    if find_spec(MODULES[extra]) is None:
        raise ConfigError(
            f"This needs {MODULES[extra]}, which is not installed. "
            f"In your clone of ved, run: pip install '.[{extra}]'"
        )


def import_extra(extra: str) -> Any:
    """Return an extra's module."""
    require_extra(extra)
    try:
        return import_module(MODULES[extra])
    except (ImportError, OSError) as error:
        raise ConfigError(
            f"{MODULES[extra]} is installed but does not load: {error}. "
            "If that names a system library, install it with your package manager."
        ) from None
