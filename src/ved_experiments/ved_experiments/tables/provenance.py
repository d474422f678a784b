"""Which code made a result."""

import shutil
import subprocess
from pathlib import Path

from ved_core import __version__

_SOURCES = Path(__file__).resolve().parents[3]


def current_commit() -> str:
    """Return the commit, with a + if the sources differ from it. Without one, the release."""
    if not (shutil.which("git") and _git("ls-files", "ved_experiments")):
        return f"release {__version__}"
    changed = _git("status", "--porcelain", "--", ".")
    return _git("rev-parse", "--short=10", "HEAD") + "+" * bool(changed)


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(_SOURCES), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
