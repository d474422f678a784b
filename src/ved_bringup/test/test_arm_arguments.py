"""What `arm:=ur` refuses. These only build graphs, which opens no socket."""

import pytest

from ved_bringup.graph import make_graph
from ved_core.errors import ConfigError
from ved_core.rig import SIMULATED_RIG
from ved_core.rope_rig import SIMULATED_ROPE_RIG, load_any_rig

pytest.importorskip("rtde_control", reason="the ur extra is not installed")

# From the range that is kept for documentation.
ONE = "arm:=ur robot_ip:=192.0.2.1"
TWO = "arm:=ur left_ip:=192.0.2.1 right_ip:=192.0.2.2"
REAL = "camera:=external rig:={real}"


@pytest.fixture
def build(tmp_path):
    files = {"sim": SIMULATED_RIG, "sim_rope": SIMULATED_ROPE_RIG}
    for name, source in (("real", SIMULATED_RIG), ("real_rope", SIMULATED_ROPE_RIG)):
        files[name] = tmp_path / f"{name}.yaml"
        files[name].write_text(load_any_rig(source).replace(simulated=False).model_dump_json())

    def nodes_of(line):
        launch, *words = line.split()
        graph = make_graph(launch, dict(word.format(**files).split(":=") for word in words))
        return {node.name: node.parameters for node in graph.nodes}

    return nodes_of


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"policy arm:=ur {REAL}", "needs robot_ip"),
        (f"policy {ONE} camera:=external", "needs rig:=FILE"),
        ("policy arm:=ur robot_ip:=127.0.0.2", "needs rig:=FILE"),
        (f"policy {ONE} rig:={{real}}", "camera:=sim must not drive a real arm"),
        (f"policy {ONE} rig:={{real}} camera:=bag bag:=x", "camera:=bag must not drive"),
        (f"policy {ONE} rig:={{real}} camera:=realsense camera_file:=x", "must not drive"),
        (f"policy {ONE} {REAL}", "default policy was made in simulation"),
        ("policy arm:=ur robot_ip:=127.0.0.2 rig:={real}", "default policy was made in simulation"),
        (f"rope {TWO} camera:=external rig:={{real_rope}}", "default planner was made in simul"),
        (f"policy {ONE} camera:=external rig:={{sim}} policy:=rotate_plate", "marked `simulated`"),
        (f"record {TWO} camera:=external rig:={{sim_rope}}", "marked `simulated`"),
        (f"record {TWO} {REAL}", "take robot_ip"),
        (f"record {ONE} camera:=external rig:={{real_rope}}", "take left_ip and right_ip"),
        (f"record arm:=ur left_ip:=192.0.2.1 right_ip:=192.0.2.1 {REAL}", "share one address"),
        (f"record arm:=ur left_ip:=192.0.2.1 right_ip:=127.0.0.2 {REAL}", "two of a kind"),
        (f"record arm:=ur robot_ip:=localhost {REAL}", "IPv4 address in numbers"),
        (f"record arm:=ur robot_ip:=0.0.0.0 {REAL}", "not one machine's"),
        ("policy robot_ip:=192.0.2.1", "robot_ip goes with arm:=ur"),
        ("record camera:=external arm:=none", "needs rig:=FILE"),
        ("record record:=none", "needs a folder"),
    ],
)
def test_unsafe_arguments_are_refused(line, cause, build):
    with pytest.raises(ConfigError, match=cause):
        build(line)


def test_a_real_arm_waits_for_a_person_and_keeps_its_strict_deadlines(build):
    nodes = build(f"policy {ONE} {REAL} policy:=rotate_plate record:=runs")
    assert not nodes.keys() & {"sim", "evaluator"}
    assert not nodes["recorder"]["autostart"]
    assert not {"deadline", "stand_in", "timeout", "latency"} & {*nodes["ur_driver"], *nodes["arm"]}


def test_each_of_two_arms_has_its_own_driver(build):
    nodes = build(f"record {TWO} camera:=external rig:={{real_rope}}")
    addresses = [nodes[f"{side}_ur_driver"]["address"] for side in ("left", "right")]
    assert addresses == ["192.0.2.1", "192.0.2.2"]


def test_a_hand_is_recorded_with_no_arm(build):
    assert build(f"record arm:=none {REAL}").keys() == {"recorder", "external_camera"}
