"""The picture of a rig's check: the robot's outline on the frame, and the policy's cloud."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ved_core.files import whole
from ved_core.lens import project
from ved_core.poses import invert, transform
from ved_core.rope_rig import AnyRig
from ved_perception.raster import NEAR
from ved_perception.rig_check import RigCheck

_COLORS = {"": "lime", "left": "lime", "right": "magenta"}


def write_picture(path: Path, check: RigCheck, rig: AnyRig) -> None:
    layout = "f" if check.cloud is None else "ffy;ffz"
    figure = Figure((9 if check.cloud is None else 13, 7), layout="constrained")
    panels = figure.subplot_mosaic(layout)
    _draw_frame(panels["f"], check, rig)
    if check.cloud is not None:
        for axis, name, title in ((1, "y", "from above"), (2, "z", "from the side")):
            # The points nearest to the viewer are drawn last.
            cloud = check.cloud[np.argsort(check.cloud[:, 2] if axis == 1 else -check.cloud[:, 1])]
            panels[name].scatter(cloud[:, 0], cloud[:, axis], 8, cloud[:, 3:].clip(0, 1))
            panels[name].set(title=f"The policy's cloud, {title}", xlabel="x (m)", aspect="equal")
            panels[name].set(ylabel=f"{name} (m)", facecolor="lightsteelblue", adjustable="datalim")
    with whole(path) as draft:
        figure.savefig(draft)


def _draw_frame(axes: Axes, check: RigCheck, rig: AnyRig) -> None:
    axes.imshow(check.frame.color)
    axes.autoscale(False)
    axes.set_axis_off()
    for side, outline in check.outlines.items():
        if outline.mask.any():
            axes.contour(outline.mask, [0.5], colors=_COLORS[side], linewidths=1)
        axes.plot([], color=_COLORS[side], label=f"{side} arm, by the rig".strip())
    corners = np.array(list(product(*zip(rig.workspace.low, rig.workspace.high, strict=True))))
    camera_from_base = invert(rig.camera.base_from_camera.matrix())
    for start, end in combinations(corners, 2):
        if np.count_nonzero(start != end) == 1:
            edge = transform(camera_from_base, np.linspace(start, end, 50))
            axes.plot(*project(edge[edge[:, 2] > NEAR], check.frame.intrinsics).T, "c--", lw=0.8)
    axes.plot([], "c--", label="workspace")
    axes.legend(loc="lower right")
