"""The VED paper's three tables of success, with the figures that its text gives."""

from ved_core.cloud_config import Embodiment
from ved_core.rig import MOVED_CAMERA_RIG, SIMULATED_UR3E_RIG
from ved_experiments.tables.steps import HAND_TASKS
from ved_experiments.tables.success import Row, Table, Variant
from ved_sim.simulation import Start

RAW = Variant("raw", "The hand, and then the robot, stay in the cloud", embodiment=Embodiment.RAW)
MASK = Variant("mask", "They are removed", embodiment=Embodiment.MASK)
CER = Variant("cer", "They stay, and the CER is added", embodiment=Embodiment.CER)
BOTH = Variant(
    "mask+cer", "From hands, masked, with the CER and decorrelation: what `ved train` does"
)
UNDECORRELATED = Variant("no-decorrelation", "`mask+cer` without decorrelation", decorrelate=False)
UR3E = Variant("ur3e", "The `mask+cer` model on a UR3e", rig=SIMULATED_UR3E_RIG)
MOVED_CAMERA = Variant(
    "moved-camera",
    "The `mask+cer` model, with the camera moved 5 cm and calibrated again",
    rig=MOVED_CAMERA_RIG,
)
POINT = Variant("point", "`mask+cer` with a point for the CER", shape="point")
AXES = Variant("axes", "`mask+cer` with three axes for the CER", shape="axes")
ORACLE = Variant("oracle", "`mask+cer` with the whole robot for the CER", shape="robot")
UNMASKED = Variant("unmasked", "The `mask+cer` model, deployed with no mask", mask=False)
# These learn from the robot, so that a failure is not the hand's doing.
PLAIN = Variant("plain", "From the robot, which stays in the cloud", "robot", Embodiment.RAW)
CANONICAL = Variant("canonical", "From the robot, masked, with the CER", "robot", decorrelate=False)
DECORRELATED = Variant("decorrelated", "`canonical` with decorrelation", "robot")

_FIGURES = {
    ("open_drawer", RAW): {"grasp": 44, "success": 32},
    ("open_drawer", MASK): {"grasp": 96, "success": 36},
    ("collect_block", BOTH): {"pick": 96, "success": 96},
    ("collect_block", ORACLE): {"pick": 96, "success": 96},
    ("collect_block", UNMASKED): {"success": 92},
}


def _rows(task: str, *variants: Variant) -> list[Row]:
    return [Row(task, variant, paper=_FIGURES.get((task, variant), {})) for variant in variants]


TRANSFER = Table(
    "transfer",
    "From a hand's demonstrations to a robot",
    [
        *(row for task in HAND_TASKS for row in _rows(task, RAW, MASK, CER, UNDECORRELATED, BOTH)),
        *_rows("collect_block", UR3E, MOVED_CAMERA),
    ],
    {RAW.name: 20, MASK.name: 31, CER.name: 64, UNDECORRELATED.name: None, BOTH.name: 91},
)
CER_DESIGN = Table(
    "cer-design",
    "The CER's shape, and the mask at deployment",
    _rows("collect_block", RAW, MASK, CER, POINT, AXES, BOTH, ORACLE, UNMASKED),
)
NOVEL_CONFIGURATION = Table(
    "novel-configuration",
    "Starts that the demonstrations never show",
    [
        Row(task, variant, start)
        for task, more in (("rotate_plate", ()), ("pour_balls", (BOTH,)))
        for start in Start
        for variant in (PLAIN, CANONICAL, DECORRELATED, *more)
    ],
)
TABLES = {table.name: table for table in (TRANSFER, CER_DESIGN, NOVEL_CONFIGURATION)}
