"""What one reading of a bag keeps: a few numbers for each message, and no image or cloud."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from ved_core import topics
from ved_core.chunks import ActionChunk
from ved_core.messages import Message
from ved_core.rope import Decision, RopeState
from ved_core.series import nearest
from ved_core.topics import Topic
from ved_experiments.bag_diagnosis.source import Source
from ved_experiments.bag_diagnosis.tracks import Span, Track, spans_of

XYZ, XYZW = ("x", "y", "z"), ("qx", "qy", "qz", "qw")
# The levels of diagnostic_msgs.
WARN, ERROR = 1, 2


@dataclass(frozen=True)
class Stop:
    stamp: float
    side: str
    fault: str


@dataclass
class Complaint:
    """A node's warning or error in /diagnostics, with when it was first and last made."""

    node: str
    level: int
    text: str
    first: float
    last: float


@dataclass(frozen=True)
class RopeStep:
    """`state` is the one that was decided on, if the bag has it."""

    stamp: float
    state: RopeState | None
    decision: Decision


@dataclass
class ArmLog:
    """
    Attributes:
        targets: The waypoints of the chunks that the arm took, each until it took the next.
        plans: Whole chunks among those, about a second apart.
    """

    path: Track = field(default_factory=partial(Track, *XYZ, *XYZW))
    widths: Track = field(default_factory=partial(Track, "width"))
    width_commands: Track = field(default_factory=partial(Track, "width"))
    status: Track = field(default_factory=partial(Track, "running"))
    chunks: Track = field(default_factory=partial(Track, "waypoints"))
    targets: Track = field(default_factory=partial(Track, *XYZ, "frame"))
    plans: list[ActionChunk] = field(default_factory=list)

    @property
    def running(self) -> list[Span]:
        return spans_of(self.status.stamps, self.status["running"] > 0)


@dataclass
class Log:
    """
    Attributes:
        arrivals: When each topic's messages were recorded, on the bag's clock.
        published: When they were published, on the wall clock, if ved's recorder noted it.
        standing: Each node's complaint, if it still stood at the end.
        unreadable: How many messages could not be used, by reason.
    """

    source: Source
    arms: dict[str, ArmLog]
    arrivals: defaultdict[Topic, Track] = field(
        default_factory=lambda: defaultdict(partial(Track, "time"))
    )
    published: defaultdict[str, Track] = field(
        default_factory=lambda: defaultdict(partial(Track, "time"))
    )
    colors: Track = field(default_factory=partial(Track, "brightness", "checksum"))
    depths: Track = field(default_factory=partial(Track, "readings", "checksum"))
    masks: Track = field(default_factory=partial(Track, "coverage", "on_robot", "behind"))
    clouds: Track = field(default_factory=partial(Track, "points"))
    rope_states: Track = field(default_factory=partial(Track, "seen"))
    rope_problems: Counter[str] = field(default_factory=Counter)
    rope_steps: list[RopeStep] = field(default_factory=list)
    last_rope: tuple[float, RopeState] | None = None
    stops: list[Stop] = field(default_factory=list)
    complaints: dict[tuple[str, str], Complaint] = field(default_factory=dict)
    standing: dict[str, Complaint] = field(default_factory=dict)
    score: Message = None
    unreadable: Counter[str] = field(default_factory=Counter)

    @property
    def is_rope(self) -> bool:
        return len(self.arms) == 2

    @property
    def frames(self) -> np.ndarray:
        return self.arrivals[topics.COLOR].stamps

    @cached_property
    def start(self) -> float:
        """The first frame's stamp, from which the report counts its seconds."""
        return float(self.frames[0])

    @cached_property
    def end(self) -> float:
        """The last stamp, but no later than the recording lasted, in case two clocks differ."""
        tracks = [track for track in self.arrivals.values() if len(track)]
        lasted = max(t["time"].max() for t in tracks) - min(t["time"].min() for t in tracks)
        latest = max(track.stamps[-1] for track in tracks)
        return float(max(self.frames[-1], min(latest, self.start + lasted)))

    @cached_property
    def running(self) -> list[Span]:
        """When an episode was under way. The arms of a pair run together."""
        return next(iter(self.arms.values())).running

    def at(self, stamp: float) -> str:
        return f"{stamp - self.start:z.1f} s"

    def frame_near(self, stamp: float) -> tuple[float, float]:
        """Return the nearest frame's stamp, and when it was recorded."""
        index = nearest(self.frames, np.array(stamp))
        return float(self.frames[index]), float(self.arrivals[topics.COLOR]["time"][index])
