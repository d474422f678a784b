"""Separates a hand's rigid motion from its change of shape, so that all landmarks serve both.

The shape is learned from the recording itself. It is mostly a function of the pinch's aperture,
and whatever else the fingers clearly do is added to that.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ved_perception.hand.landmarks import COUNT, INDEX_TIP, PALM, THUMB_TIP, is_tracked
from ved_perception.hand.smoothing import Agility, smooth

TURNING = Agility(speed=0.2, acceleration=0.6)
_PINCHING = Agility(speed=0.012, acceleration=2.0)

_ROUNDS = 3
_LEAST_NOISE = 0.0005
# The median length of a 3D Gaussian error, in deviations.
_MEDIAN_LENGTH = 1.538
# A landmark this many deviations off counts half.
_OUTLIER = 5.0
# A change of shape counts once it is this many deviations, in a mean over about this long.
_DEVIATIONS, _DRIFT_TIME = 3.5, 0.3
# The hand has much the same shape at apertures that differ by this.
_ALIKE = 0.008


@dataclass(frozen=True)
class Track:
    """A landmark is at `rotation @ shape + origin`.

    Attributes:
        rotations: (T, 3, 3), smoothed.
        origins: (T, 3), not smoothed, and NaN where the hand was lost.
        shapes: (T, 21, 3) in the hand's own frame.
        apertures: (T,) between the thumb's and the index's tips, not smoothed, or NaN.
        noise: One deviation of a landmark on each axis.
    """

    rotations: np.ndarray
    origins: np.ndarray
    shapes: np.ndarray
    apertures: np.ndarray
    noise: float


def track(stamps: np.ndarray, landmarks: np.ndarray) -> Track:
    """Fit (T, 21, 3) landmarks. Every landmark must be in some frame."""
    seen = is_tracked(landmarks)
    known = np.isfinite(landmarks).all(axis=2) & seen[:, None]
    points, lost = np.where(known[..., None], landmarks, 0), np.where(seen, 0, np.nan)

    # The palm alone gives the first alignment, to the frame whose palm is the most typical.
    weights = known * np.where(np.isin(range(COUNT), PALM), 1, 0.02)
    shapes = np.broadcast_to(_typical(landmarks[seen]), points.shape)
    local = _in_hand(points, _rotations(shapes, points, weights), shapes, weights)
    shapes = np.broadcast_to(np.nanmedian(_masked(local, known), axis=0), points.shape)
    tips = _masked(local, known)[:, INDEX_TIP] - _masked(local, known)[:, THUMB_TIP]
    apertures = np.linalg.norm(tips, axis=1)
    noise = _noise((local - shapes)[:, PALM], known[:, PALM])
    weights = known * 1.0

    for _ in range(_ROUNDS):
        steady = steady_apertures(stamps, apertures, 1.2 * noise)
        fitted, slopes = _regress(local, weights, steady, noise)
        shapes = fitted + _drift(stamps, local - fitted, weights, noise)
        noise = _noise(local - shapes, known)
        misfit = ((local - shapes) ** 2).sum(axis=2) / (_OUTLIER * noise) ** 2
        weights = known / (1 + misfit**2)
        # Fingers that move of their own accord say less about the hand.
        weights = weights / (1 + ((shapes - fitted) ** 2).mean(axis=(0, 2)) / noise**2)
        rough = _rotations(shapes, points, weights)
        rotations = _smooth_rotations(stamps, rough, seen, _turn_noise(shapes, noise))
        local = _in_hand(points, rotations, shapes, weights)
        apertures = _apertures(local, shapes, slopes, weights) + lost

    origins = _mean(points - shapes @ rotations.swapaxes(1, 2), weights) + lost[:, None]
    return Track(rotations, origins, shapes, apertures, noise)


def steady_apertures(stamps: np.ndarray, apertures: np.ndarray, noise: float) -> np.ndarray:
    """Smooth (T,) apertures. That shrinks every step, so a second pass adds back what it took."""
    values = apertures[:, None]
    taken = (values - smooth(stamps, values, noise, _PINCHING)).clip(-3 * noise, 3 * noise)
    return smooth(stamps, values + taken / 2, noise, _PINCHING)[:, 0]


def _typical(landmarks: np.ndarray) -> np.ndarray:
    palms = landmarks[:, PALM]
    spans = np.linalg.norm(palms[:, :, None] - palms[:, None], axis=3)
    oddness = np.nansum(np.abs(spans - np.nanmedian(spans, axis=0)), axis=(1, 2))
    best = landmarks[np.argmin(oddness + np.isnan(landmarks).sum(axis=(1, 2)))]
    return np.nan_to_num(best - np.nanmean(best, axis=0))


def _masked(points: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.where(known[..., None], points, np.nan)


def _mean(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the (T, 3) weighted mean of each frame."""
    total = np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    return np.asarray((weights[..., None] * points).sum(axis=1) / total)


def _noise(errors: np.ndarray, known: np.ndarray) -> float:
    median = np.median(np.linalg.norm(errors[known], axis=1))
    return max(_LEAST_NOISE, float(median) / _MEDIAN_LENGTH)


def _rotations(shapes: np.ndarray, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the rotation that best lays each shape on its points (Kabsch)."""
    centred = points - _mean(points, weights)[:, None]
    u, _, vt = np.linalg.svd((weights[..., None] * centred).swapaxes(1, 2) @ shapes)
    u[:, :, 2] *= np.linalg.det(u @ vt)[:, None]
    return np.asarray(u @ vt)


def _in_hand(
    points: np.ndarray, rotations: np.ndarray, shapes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    turned = points @ rotations
    return np.asarray(turned - _mean(turned - shapes, weights)[:, None])


def _regress(
    local: np.ndarray, weights: np.ndarray, apertures: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each frame's shape as linear in its aperture, and the (21, 3) slopes."""
    shares = weights / weights.sum(axis=0)
    mean = (shares[..., None] * local).sum(axis=0)
    offsets = apertures[:, None] - apertures @ shares
    spread = (weights * offsets**2).sum(axis=0)[:, None] + 1e-12
    slopes = _significant(
        ((weights * offsets)[..., None] * local).sum(axis=0) / spread, noise**2 / spread
    )
    return mean + offsets[..., None] * slopes, slopes


def _significant(vectors: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Return (..., 3) estimates shrunk toward zero, and zero where noise could explain them."""
    size = (vectors**2).sum(axis=-1, keepdims=True)
    doubt = _DEVIATIONS**2 * variance
    return np.asarray(vectors * (1 - (doubt / np.maximum(size, doubt)) ** 2))


def _drift(stamps: np.ndarray, errors: np.ndarray, weights: np.ndarray, noise: float) -> np.ndarray:
    """Return the part of (T, 21, 3) errors that lasts, and is too large to be noise."""
    frames = _DRIFT_TIME / np.median(np.diff(stamps))
    share = gaussian_filter1d(weights, frames, axis=0, mode="constant")[..., None] + 1e-9
    mean = gaussian_filter1d(weights[..., None] * errors, frames, axis=0, mode="constant") / share
    return _significant(mean, noise**2 / (2 * np.sqrt(np.pi) * frames * share))


def _turn_noise(shapes: np.ndarray, noise: float) -> float:
    """Return the deviation of a fitted rotation about each axis."""
    return noise / float(np.sqrt(2 / 3 * COUNT * shapes.var(axis=1).sum(axis=1).mean()))


def _smooth_rotations(
    stamps: np.ndarray, rotations: np.ndarray, seen: np.ndarray, noise: float
) -> np.ndarray:
    # Matrices have no sign to keep track of. Scaled so, they are as far apart as their angles.
    entries = np.where(seen[:, None], rotations.reshape(-1, 9) / np.sqrt(2), np.nan)
    matrices = smooth(stamps, entries, noise, TURNING).reshape(-1, 3, 3)
    axes = np.broadcast_to(np.vstack([np.eye(3), -np.eye(3)]), (len(stamps), 6, 3))
    return _rotations(axes, axes @ matrices.swapaxes(1, 2), np.ones(axes.shape[:2]))


def _apertures(
    local: np.ndarray, shapes: np.ndarray, slopes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each frame's aperture, from every landmark that moves with it."""
    gaps = shapes[:, INDEX_TIP] - shapes[:, THUMB_TIP]
    lengths = np.linalg.norm(gaps, axis=1)
    # Whatever the recording shows, the two tips part when the hand opens.
    moves = np.tile(slopes, (len(local), 1, 1))
    shared = (moves[:, INDEX_TIP] + moves[:, THUMB_TIP]) / 2
    half = gaps / np.maximum(2 * lengths, 1e-9)[:, None]
    moves[:, INDEX_TIP], moves[:, THUMB_TIP] = shared + half, shared - half
    moves -= _mean(moves, weights)[:, None]
    evidence = (weights * (moves * (local - shapes)).sum(axis=2)).sum(axis=1)
    apertures = lengths + evidence / ((weights * (moves**2).sum(axis=2)).sum(axis=1) + 1e-3)

    # Joints do not move quite in proportion, so at each aperture the tips alone set the mean.
    excess = (2 * half * (local[:, INDEX_TIP] - local[:, THUMB_TIP])).sum(axis=1) - apertures
    trust = weights[:, [THUMB_TIP, INDEX_TIP]].min(axis=1)
    levels = np.linspace(lengths.min(), lengths.max(), 50)
    alike = trust * np.exp(-0.5 * ((levels[:, None] - lengths) / _ALIKE) ** 2)
    corrections = alike @ excess / (alike.sum(axis=1) + trust.mean() + 1e-9)
    return np.asarray(apertures + np.interp(lengths, levels, corrections))
