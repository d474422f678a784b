"""The page of a sensitivity diagnosis."""

from dataclasses import asdict
from itertools import combinations

import numpy as np

from ved_core.report import (
    Finding,
    HeatMap,
    Number,
    Picture,
    Pictures,
    Report,
    Section,
    Table,
    Text,
)
from ved_experiments.diagnosis.drawing import draw_cloud
from ved_experiments.diagnosis.sensitivity import (
    CER,
    MORPHOLOGY,
    VARIANTS,
    Bootstrap,
    Estimate,
    Measurement,
    Sensitivity,
    compare,
)

METHOD = (
    "Each frame gives four clouds: full, with the robot masked, and each of those with the CER. "
    "Sensitivity to morphology is the cosine distance between the readouts of full+cer and "
    "mask+cer. Sensitivity to the CER is that between mask and mask+cer. A distance shows that "
    "the features change, not that the actions do."
)


def sensitivity_report(measured: Measurement, source: str, simulated: bool, seed: int) -> Report:
    """The first policy is the one diagnosed. A second is compared with it."""
    bootstrap, (policy, *others) = Bootstrap(measured.episodes, seed), measured.policies
    frames, episodes = len(measured.episodes), len(set(measured.episodes))
    figures = policy.as_json(bootstrap) | {
        "source": source,
        "simulated": simulated,
        "frames": frames,
        "episodes": episodes,
        "unusable": measured.unusable,
        "resampled": bootstrap.unit,
    }
    findings = [_verdict(policy, bootstrap)]
    for other in others:
        paired = compare(policy.between(MORPHOLOGY), other.between(MORPHOLOGY), bootstrap)
        figures["against"] = other.as_json(bootstrap) | {k: asdict(v) for k, v in paired.items()}
        findings.insert(0, compared(policy.policy, other.policy, **paired))
    if measured.unusable:
        findings.append(Finding("warning", f"{measured.unusable} frames gave no cloud."))
    intervals = (
        f"The means are over {frames} frames of {episodes} episodes, with 95% bootstrap intervals "
        f"from resampling {bootstrap.unit}s."
    )
    return Report(
        title="Sensitivity",
        subject=f"{policy.policy} on {source}{', simulated' * simulated}",
        verdict=findings[0],
        findings=findings[1:],
        numbers=[
            _number("Sensitivity to morphology", bootstrap.mean(policy.between(MORPHOLOGY))),
            _number("Sensitivity to the CER", bootstrap.mean(policy.between(CER))),
        ],
        sections=[
            Section("Cosine distances of the readout", _maps(measured.policies)),
            _worst(policy),
            Section(
                "How it is counted",
                [Text(METHOD), _table(measured.policies, bootstrap, intervals)],
            ),
        ],
        figures=figures,
    )


def compared(policy: str, other: str, difference: Estimate, reduction: Estimate) -> Finding:
    (low, high), detail = difference.interval, f"The paired difference is {difference}."
    if low <= 0 <= high:
        return Finding("neutral", f"{policy} and {other} do not clearly differ.", detail)
    share = f"{abs(reduction.mean):.0%} " if np.isfinite(reduction.mean) else ""
    headline = f"{policy} is {share}{'less' if high < 0 else 'more'} sensitive to morphology"
    return Finding("good" if high < 0 else "warning", f"{headline} than {other}.", detail)


def _verdict(policy: Sensitivity, bootstrap: Bootstrap) -> Finding:
    morphology, cer = policy.between(MORPHOLOGY), policy.between(CER)
    difference = bootstrap.mean(morphology - cer)
    detail = (
        f"Cosine distances, with 95% intervals: {bootstrap.mean(morphology)} for the robot's body, "
        f"{bootstrap.mean(cer)} for the CER, and {difference} for their paired difference."
    )
    if difference.interval[1] < 0:
        return Finding("good", "The readout depends more on the CER than on the robot.", detail)
    if difference.interval[0] > 0:
        if policy.cloud.embodiment.masked:
            detail += " This policy is given masked clouds, so that matters where its mask fails."
        return Finding("warning", "The readout depends more on the robot than on the CER.", detail)
    return Finding("neutral", "The readout depends about as much on the robot as the CER.", detail)


def _number(label: str, estimate: Estimate) -> Number:
    low, high = estimate.interval
    return Number(label, estimate.mean, f"95% interval {low:.3g} to {high:.3g}")


def _maps(policies: list[Sensitivity]) -> list[HeatMap]:
    means, names = [np.mean(policy.distances, axis=0) for policy in policies], list(VARIANTS)
    high = max(float(np.max(means)), 1e-9)
    return [
        HeatMap(policy.policy, mean, names, names, high=high, decimals=4, colors="Purples")
        for policy, mean in zip(policies, means, strict=True)
    ]


def _worst(policy: Sensitivity) -> Section:
    assert policy.worst is not None
    name, views = policy.worst
    pictures = [
        Picture(draw_cloud(view, policy.cloud), variant)
        for variant, view in zip(VARIANTS, views, strict=True)
    ]
    text = f"The robot's body counts most in {name}: {policy.between(MORPHOLOGY).max():.3g}."
    return Section("The worst frame", [Text(text), Pictures(pictures)])


def _table(policies: list[Sensitivity], bootstrap: Bootstrap, caption: str) -> Table:
    rows = [
        [" and ".join(pair), *(str(bootstrap.mean(policy.between(pair))) for policy in policies)]
        for pair in combinations(VARIANTS, 2)
    ]
    return Table(["Between", *(policy.policy for policy in policies)], rows, caption)
