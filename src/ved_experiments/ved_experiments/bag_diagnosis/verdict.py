"""How a run ended, and the likeliest reason."""

from dataclasses import dataclass
from typing import Literal

from ved_core.messages import stamp_of
from ved_core.report import Finding
from ved_core.rope_rig import RopeRig
from ved_core.rope_rules import as_arrays, is_solved
from ved_experiments.bag_diagnosis import gaps, problems
from ved_experiments.bag_diagnosis.latency import Latency
from ved_experiments.bag_diagnosis.log import ERROR, Log, Stop
from ved_experiments.bag_diagnosis.problems import Problem, arm_name
from ved_experiments.bag_diagnosis.tracks import overlaps

# These leave an arm with chunks, so they cannot be why it ran out of them.
_NEVER_STARVING = ("dark", "frozen", "calibration", "stuck", "empty_grasp")
_NO_FAULT = "The bag shows no fault of the camera, the timing or the arm that would explain it."


@dataclass(frozen=True)
class Verdict:
    """
    Attributes:
        cause: The kind of the problem that is `blamed`; or guard, idle, rope_executor or policy.
        stamp: The moment that shows it best.
    """

    outcome: Literal["succeeded", "failed", "unknown"]
    finding: Finding
    cause: str | None = None
    blamed: Problem | None = None
    stamp: float | None = None


def find_problems(log: Log, latency: Latency) -> list[Problem]:
    """Return the problems, causes before their effects."""
    clocks = list(problems.clock_problems(log))
    return [
        # With two clocks, every topic would seem to have a gap at one end.
        *(clocks or gaps.input_gaps(log)),
        *problems.unreadable(log),
        *problems.image_problems(log),
        *problems.calibration_problems(log),
        *problems.empty_answers(log),
        *problems.slowness(log, latency),
        *(() if clocks else gaps.answer_gaps(log)),
        *problems.arm_problems(log),
    ]


def judge(log: Log, found: list[Problem]) -> Verdict:
    serious = [problem for problem in found if problem.serious]
    if log.stops:
        return _stopped(log, _first_stop(log.stops), found)
    if (report := log.standing.get("rope_executor")) and report.level >= ERROR:
        reason = report.text.removeprefix("Stopped. ")
        headline = f"The rope's executor gave up at {log.at(report.first)}. {reason}"
        return Verdict("failed", Finding("bad", headline), "rope_executor", stamp=report.first)
    if success := _success(log):
        return Verdict("succeeded", Finding("good", "The run succeeded.", success))
    if not log.running and any(len(arm.status) and len(arm.chunks) for arm in log.arms.values()):
        advice = "An arm follows chunks only after a goal, such as `ved operate start` sends."
        return Verdict("unknown", Finding("warning", "No episode was started.", advice), "idle")
    if _had_all_its_time(log):
        return _out_of_time(log, serious)
    unknown = "The bag does not say whether the task succeeded."
    if log.score is not None:
        unknown = "The simulator had not scored a success by its end."
    if serious:
        return _blaming("unknown", serious[0], "", unknown)
    if log.source.bag.shortfall:
        headline = f"The bag is cut off at {log.at(log.end)}, with no fault until then."
        return Verdict("unknown", Finding("warning", headline, unknown))
    detail = (
        f"{unknown} If the task failed, look at what the {_decider(log)} chose in the frames below."
    )
    if not any(len(arm.chunks) for arm in log.arms.values()):
        detail = f"It holds no chunks, so it is not a run of a {_decider(log)}."
    return Verdict("unknown", Finding("neutral", "The bag shows no fault.", detail))


def _first_stop(stops: list[Stop]) -> Stop:
    """The other arm's fault quotes the first one, and may be stamped a step before it."""
    first = min(stop.stamp for stop in stops)
    return min((stop for stop in stops if stop.stamp < first + 0.2), key=lambda s: len(s.fault))


def _stopped(log: Log, stop: Stop, found: list[Problem]) -> Verdict:
    stopped = f"the {arm_name(stop.side)} was stopped at {log.at(stop.stamp)}"
    if "limits.chunk_age" in stop.fault or "in the future" in stop.fault:
        # The frames of this time should have given the chunk that never came.
        age = log.source.limits.chunk_age
        missed = stop.stamp - 0.8 * age, stop.stamp - age / 2
        for problem in found:
            if problem.kind not in _NEVER_STARVING and overlaps(problem.spans, missed):
                said = f"The arm reported: {stop.fault}"
                return _blaming("failed", problem, f", so {stopped}", said)
    reason, stop_mark, advice = stop.fault.partition(". ")
    headline = f"T{stopped[1:]}. {reason}{stop_mark.strip()}"
    return Verdict("failed", Finding("bad", headline, advice), "guard", stamp=stop.stamp)


def _success(log: Log) -> str:
    """Return the evidence of a success, if there is any."""
    if log.score is not None:
        passed = f"The simulator scored it a success after {log.score.elapsed:.1f} s."
        return passed if log.score.success else ""
    rig = log.source.rig
    if isinstance(rig, RopeRig) and log.last_rope and log.rope_steps:
        stamp, state = log.last_rope
        if is_solved(rig.rules(moving_arms=True), *as_arrays(state)):
            return f"As the camera saw it at {log.at(stamp)}, each arm can grasp one end."
    return ""


def _had_all_its_time(log: Log) -> bool:
    """The simulator counts from when its scene was drawn, which may be long before a goal."""
    if log.score is None or not log.score.finished:
        return False
    drawn = stamp_of(log.score) - log.score.elapsed
    return overlaps(log.running, (drawn, drawn + 1))


def _out_of_time(log: Log, serious: list[Problem]) -> Verdict:
    score = log.score
    stages = dict(zip(score.stages, score.reached, strict=False))
    missed = next((f"'{name}'" for name, reached in stages.items() if not reached), "success")
    ending = f"Time ran out after {score.elapsed:.1f} s, before {missed}."
    if serious:
        return _blaming("failed", serious[0], ", and the task failed", ending)
    finding = Finding("bad", f"The {_decider(log)} did not finish the task. {ending}", _NO_FAULT)
    return Verdict("failed", finding, _decider(log), stamp=log.end)


def _blaming(
    outcome: Literal["failed", "unknown"], problem: Problem, effect: str, more: str
) -> Verdict:
    finding = Finding("bad", f"{problem.statement}{effect}.", f"{problem.detail} {more}".strip())
    return Verdict(outcome, finding, problem.kind, problem)


def _decider(log: Log) -> str:
    return "planner" if log.is_rope else "policy"
