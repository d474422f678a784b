"""The loss curve of a training run."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ved_core.files import whole


def plot_losses(losses: list[float], path: Path) -> None:
    groups = np.array_split(np.arange(len(losses)), min(len(losses), 300))
    values = np.array(losses)
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.semilogy([steps[-1] + 1 for steps in groups], [values[steps].mean() for steps in groups])
    axes.set(xlabel="step", ylabel="training loss")
    axes.grid(alpha=0.3, which="both")
    with whole(path) as draft:
        figure.savefig(draft, dpi=120)
