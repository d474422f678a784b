"""How far a policy's readout moves when the robot's body, or the CER, is taken from a cloud.

This is the VED paper's appendix V. The four variants of a frame share everything else.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform
from tqdm import tqdm

from ved_core.cloud_config import CloudConfig, Embodiment
from ved_core.errors import ConfigError, DataError
from ved_core.seeds import Stream, generator
from ved_experiments.diagnosis.frames import Sample
from ved_policy.diagnostics.protocol import View
from ved_policy.diagnostics.subject import Subject, make_view

VARIANTS = {
    "full": Embodiment.RAW,
    "mask": Embodiment.MASK,
    "full+cer": Embodiment.CER,
    "mask+cer": Embodiment.MASK_AND_CER,
}
# Each takes one thing away from a cloud that has the CER.
MORPHOLOGY, CER = ("full+cer", "mask+cer"), ("mask", "mask+cer")
# Frames of an episode are alike, so whole episodes are resampled if there are this many.
MIN_EPISODES = 8
_RESAMPLES = 10_000


@dataclass(frozen=True)
class Estimate:
    mean: float
    interval: tuple[float, float]

    def __str__(self) -> str:
        return f"{self.mean:.3g} ({self.interval[0]:.3g} to {self.interval[1]:.3g})"


class Bootstrap:
    """95% percentile intervals. All use the same resamples, so differences are paired."""

    def __init__(self, episodes: Sequence[str], seed: int) -> None:
        units = np.unique(episodes, return_inverse=True)[1]
        self.unit = "episode" if units.max() + 1 >= MIN_EPISODES else "frame"
        self._units = units if self.unit == "episode" else np.arange(len(episodes))
        count = self._units.max() + 1
        chances = np.full(count, 1 / count)
        self._draws = generator(Stream.BOOTSTRAP, seed, 0).multinomial(count, chances, _RESAMPLES)

    def mean(self, values: np.ndarray) -> Estimate:
        return self.ratio(values, np.ones(len(values)))

    def ratio(self, values: np.ndarray, others: np.ndarray) -> Estimate:
        """Return the mean of `values` over the mean of `others`. It is NaN if that can be zero."""
        top, bottom = (self._draws @ np.bincount(self._units, v) for v in (values, others))
        if not bottom.all():
            return Estimate(np.nan, (np.nan, np.nan))
        low, high = np.quantile(top / bottom, (0.025, 0.975)).tolist()
        return Estimate(float(values.sum() / others.sum()), (low, high))


@dataclass
class Sensitivity:
    """
    Attributes:
        distances: For each frame, (4, 4) cosine distances among VARIANTS.
        worst: The name and variants of the frame that is most sensitive to morphology.
    """

    policy: str
    cloud: CloudConfig
    distances: list[np.ndarray] = field(default_factory=list)
    worst: tuple[str, list[View]] | None = None

    def between(self, variants: tuple[str, str]) -> np.ndarray:
        row, column = map(list(VARIANTS).index, variants)
        return np.array(self.distances)[:, row, column]

    def as_json(self, bootstrap: Bootstrap) -> dict[str, Any]:
        morphology, cer = self.between(MORPHOLOGY), self.between(CER)
        return {
            "policy": self.policy,
            "trained_on": str(self.cloud.embodiment),
            "morphology": asdict(bootstrap.mean(morphology)),
            "cer": asdict(bootstrap.mean(cer)),
            "morphology_minus_cer": asdict(bootstrap.mean(morphology - cer)),
            "distances": [
                {"between": pair, **asdict(bootstrap.mean(self.between(pair)))}
                for pair in combinations(VARIANTS, 2)
            ],
        }


@dataclass(frozen=True)
class Measurement:
    """Policies on the same frames. `episodes` names each frame's."""

    policies: list[Sensitivity]
    episodes: list[str]
    unusable: int


def measure(subjects: Sequence[Subject], samples: Iterable[Sample]) -> Measurement:
    policies = [Sensitivity(subject.name, _cloud_of(subject)) for subject in subjects]
    episodes, unusable = [], []
    for sample in tqdm(samples, "Diagnosing", unit=" frames", mininterval=1):
        try:
            shown = [_variants(policy.cloud, sample) for policy in policies]
        except DataError as error:
            unusable.append(str(error))
            continue
        episodes.append(sample.episode)
        for subject, policy, views in zip(subjects, policies, shown, strict=True):
            readouts = [_readout(subject, view) for view in views]
            policy.distances.append(squareform(pdist(readouts, "cosine")))
            if policy.between(MORPHOLOGY).argmax() == len(episodes) - 1:
                policy.worst = f"{sample.episode}, step {sample.step}", views
    if len(episodes) < 2:
        raise DataError(f"Fewer than two frames give all four clouds. {''.join(unusable[:1])}")
    return Measurement(policies, episodes, len(unusable))


def compare(
    morphology: np.ndarray, against: np.ndarray, bootstrap: Bootstrap
) -> dict[str, Estimate]:
    """Return the paired difference of two policies' sensitivities, and the share that is saved."""
    return {
        "difference": bootstrap.mean(morphology - against),
        "reduction": bootstrap.ratio(against - morphology, against),
    }


def _cloud_of(subject: Subject) -> CloudConfig:
    if subject.cloud is None:
        raise ConfigError(f"Sensitivity compares clouds, and {subject.name} sees images.")
    if subject.cloud.grid == "rise":
        raise ConfigError(f"{subject.name} uses RISE's own grid, which takes no mask and no CER.")
    return subject.cloud


def _variants(config: CloudConfig, sample: Sample) -> list[View]:
    return [
        make_view(config.replace(embodiment=kind), sample.rig, sample.observation, sample.mask)
        for kind in VARIANTS.values()
    ]


def _readout(subject: Subject, view: View) -> np.ndarray:
    subject.reset()
    return subject.readout(view)
