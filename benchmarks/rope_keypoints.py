"""Mask to keypoints, beside mBEST where it is installed; and both methods' accuracy."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, get_args

import cv2
import numpy as np
import torch
import typer

from benchmarks.rope_discs import sweep
from benchmarks.rope_scenes import accuracy
from benchmarks.timing import medians, take_turns
from ved_core.errors import DataError
from ved_core.rope_rig import load_rope_rig
from ved_perception.image_files import read_mask
from ved_perception.rope.detector import Method, tracer
from ved_perception.rope.drawing import draw_rope
from ved_perception.rope.tracing import trace

SHAPE = (896, 672)
SEED = 2027


def run(
    rods: Path | None = None, scenes: int = 200, disc_spacing_px: int = 16
) -> dict[str, object]:
    """`rods` is a folder of masks named `*_label.png`. Without it, masks are drawn."""
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    masks = [read_mask(file) for file in sorted(rods.glob("*_label.png"))] if rods else _drawn()
    if not masks:
        raise DataError(f"{rods} holds no masks named *_label.png.")
    images = [mask.view(np.uint8) * 255 for mask in masks]
    jobs: dict[str, Callable[[], object]] = {
        "ours": lambda: [trace(image).keypoints(16) for image in images]
    }
    if find_spec("mBEST"):
        peer = import_module("mBEST").mBEST()
        # It looks at the image only to tell which part of a crossing is on top.
        peer.set_image(cv2.cvtColor(images[0], cv2.COLOR_GRAY2BGR))
        # It would go on to paint its paths, which is no part of finding them.
        peer._compute_radii = peer._plot_paths = lambda *_: None
        jobs["mbest"] = lambda: [peer.run(image, verbose=False) for image in images]
    times = medians(take_turns(jobs, 15))
    result: dict[str, object] = {
        "masks": "photographed rods" if rods else "drawn",
        "mask_to_keypoints_ms": {name: round(ms / len(masks), 3) for name, ms in times.items()},
        "ratios": {"keypoints": round(times["mbest"] / times["ours"], 2)} if len(jobs) > 1 else {},
        "simulated_scenes": accuracy(load_rope_rig(), SEED, scenes),
    }
    if rods:
        result["erased_discs"] = {
            method: sweep(tracer(method), masks, disc_spacing_px) for method in get_args(Method)
        }
    return result


def _drawn() -> list[np.ndarray]:
    """Return rods about as long and wide as the photographed ones, with one to three loops."""
    masks = []
    for index in range(8):
        turns = np.linspace(-np.pi, (1 + 2 * (index % 3)) * np.pi, 400)
        curve = np.exp(1j * (turns + np.pi)) + 0.35j * turns
        curve *= np.exp(0.1j * (index - 4))
        points = np.column_stack([curve.real, curve.imag])
        points = 40 + (points - points.min(axis=0)) / np.ptp(points, axis=0) * (590, 810)
        masks.append(draw_rope(SHAPE, points, 10 + index % 6) > 0)
    return masks


def main(
    rods: Annotated[Path | None, typer.Option(help="A folder of *_label.png masks.")] = None,
    scenes: Annotated[int, typer.Option(min=0, help="How many to render.")] = 200,
    disc_spacing: Annotated[int, typer.Option(min=1, help="In pixels.")] = 16,
) -> None:
    with redirect_stdout(sys.stderr):
        result = run(rods, scenes, disc_spacing)
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    typer.run(main)
