"""Reads RISE's pickled files without letting them run code."""

import pickle
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.lib import format as npy

from ved_core.errors import DataError

_ARRAY_MAKERS = {
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # NumPy 2 renamed `core`, and 1.26 answers to the new name too.
        current = module.replace("numpy.core.", "numpy._core.")
        if (current, name) not in _ARRAY_MAKERS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not an array")
        return getattr(import_module(current), name)


def read_array(path: Path) -> np.ndarray:
    """Return a .npy file's array. If that is pickled, it may hold only arrays and plain values."""
    with path.open("rb") as file:
        try:
            old = npy.read_magic(file) == (1, 0)
            *_, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
            return np.asarray(_ArrayUnpickler(file).load()) if dtype.hasobject else np.load(path)
        except (pickle.UnpicklingError, ValueError, EOFError) as error:
            raise DataError(f"{path} was refused: {error}.") from None


def read_state_dict(path: Path) -> dict[str, torch.Tensor]:
    with path.open("rb") as file:
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
        # A file that is not a checkpoint makes torch raise almost anything.
        except Exception as error:
            if asked := re.search(r"GLOBAL (\S+)", str(error)):
                raise DataError(
                    f"{path} was refused: it asks for {asked[1]}, which is not a tensor."
                ) from None
            raise DataError(f"{path} is truncated, or is not a torch checkpoint.") from None
    if not isinstance(state, dict):
        raise DataError(f"{path} holds a {type(state).__name__}, not a state_dict.")
    return state
