"""What the figures of a cue-conflict diagnosis mean."""

from ved_core.report import Finding
from ved_experiments.diagnosis.conflicts import PAIRS, Pair
from ved_experiments.diagnosis.rates import Diagnosis
from ved_policy.diagnostics.cues import Followed
from ved_policy.diagnostics.tracks import phase_name

LOW_EFR, HIGH_EFR = 0.1, 0.3
# A policy that does the demonstrated thing less often than this could not show its bias.
MIN_CONTROL = 0.7
MIN_SCENE_RATE = 0.5
MIN_CONFLICTS = 20
# A pair of phases is named if this many of its conflicts follow the arm, and they are most.
_MIN_IN_PAIR = 3
_NAMED_PAIRS = 4


def verdict(diagnosis: Diagnosis) -> Finding:
    efr, scene, control = diagnosis.efr, diagnosis.rate(Followed.SCENE), diagnosis.control_rate()
    detail = (
        f"EFR {efr.share:.2f} ({efr}). It follows the scene in {scene.share:.0%} of the conflicts. "
        f"With no conflict, it does as demonstrated in {control.share:.0%}."
    )
    if efr.count < MIN_CONFLICTS:
        return Finding("neutral", f"Inconclusive: {efr.count} conflicts are too few.", detail)
    if control.share < MIN_CONTROL:
        headline = "Inconclusive: the policy goes wrong even where scene and arm agree."
        return Finding("warning", headline, f"{detail} So a low EFR would not show it unbiased.")
    if efr.share >= HIGH_EFR:
        return Finding("bad", "The policy follows its own arm.", detail)
    if efr.share > LOW_EFR:
        return Finding("warning", "The policy follows its own arm in some phases.", detail)
    if scene.share < MIN_SCENE_RATE:
        headline = "The policy does not follow its arm, but is lost when arm and scene disagree."
        return Finding("warning", headline, detail)
    return Finding("good", "The policy watches the task.", detail)


def findings(diagnosis: Diagnosis) -> list[Finding]:
    """Return the pairs of phases in which it follows the arm most, and what limits the result."""
    rates = {pair: diagnosis.rate(Followed.ARM, pair) for pair in PAIRS}
    biased = [pair for pair, r in rates.items() if r.hits >= _MIN_IN_PAIR and r.share >= 0.5]
    biased.sort(key=lambda pair: -rates[pair].interval[0])
    found = [
        Finding(
            "bad",
            f"{describe(pair)}:",
            f"it follows the arm in {rates[pair].hits} of {rates[pair].count}.",
        )
        for pair in biased[:_NAMED_PAIRS]
    ]
    if more := len(biased[_NAMED_PAIRS:]):
        found.append(Finding("bad", f"It mostly follows the arm in {more} more of the pairs."))
    if diagnosis.unusable:
        headline = f"{diagnosis.unusable} observations gave the policy no input."
        found.append(Finding("warning", headline, "They count as following neither cue."))
    return found


def describe(pair: Pair) -> str:
    return f"Scene of {phase_name(pair[0])}, arm of {phase_name(pair[1])}"
