"""Writes a calibration into a copy of the user's rig file, comments and all."""

from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from ved_core.files import whole
from ved_core.poses import quaternion_of
from ved_core.rope_rig import load_any_rig
from ved_perception.calibration.calibrate import Calibration


def write_calibrated(source: Path, out: Path, calibration: Calibration) -> None:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1000
    document = yaml.load(source.read_bytes())
    _set_pose(document["camera"], "base_from_camera", calibration.base_from_camera)
    for side, mount in calibration.mounts.items():
        _set_pose(document[side], "mount", mount)
    with whole(out) as draft:
        with draft.open("wb") as file:
            yaml.dump(document, file)
        load_any_rig(draft)


def _set_pose(parent: Any, key: str, pose: np.ndarray) -> None:
    if not _is_own(parent, key):
        parent[key] = CommentedMap()
    for name, values in (("position", pose[:3, 3]), ("quaternion_xyzw", quaternion_of(pose))):
        if not _is_own(parent[key], name):
            parent[key][name] = CommentedSeq([0.0] * len(values))
            parent[key][name].fa.set_flow_style()
        # One by one, since comments hang on a list's items.
        for index, value in enumerate(values):
            parent[key][name][index] = round(float(value), 6) + 0.0


def _is_own(parent: Any, key: str) -> bool:
    """Return whether a value can be changed in place, with no alias or merge to spread that."""
    return key in dict(parent.non_merged_items()) and parent[key].anchor.value is None
