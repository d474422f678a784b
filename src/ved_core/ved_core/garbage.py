"""Spares a process the last search for garbage, which takes up to half a second."""

import gc
import sys


def leave_garbage() -> None:
    """Call this just before exit."""
    # Triton, which torch loads to train, prints pages of warnings about what is left.
    if "triton" in sys.modules:
        gc.unfreeze()
    else:
        gc.freeze()
