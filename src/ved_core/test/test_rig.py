import pytest

from ved_core.errors import ConfigError
from ved_core.rig import SIMULATED_RIG, load_rig
from ved_core.rope_rig import load_any_rig

TEXT = SIMULATED_RIG.read_text()


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("0.163", "163e-3").replace("80.0", "80").encode(),
    ],
)
def test_a_rig_reads_the_same_however_it_was_saved(data, rig, tmp_path):
    (tmp_path / "ríg 1.yaml").write_bytes(data)
    assert load_rig(tmp_path / "ríg 1.yaml") == rig


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("joint_speed", "joint_sped", "unknown key 'limits.joint_sped'"),
        ("0.163", "163", "flange_from_gripper.position.2"),
        ("speed: 0.25", "speed: .nan", "limits.speed"),
        ("0.664463, 0.664463", "0, 0", "length 1"),
        ("[-0.3793", "[-21.7", "arm.home.0"),
        ("version: 1", "version: 2", "version"),
        ("high: [0.8", "high: [0.1", "must be below"),
        ("table_height: 0.0", "table_height: 0.0\ntable_height: 0.1", "duplicate key"),
    ],
)
def test_a_wrong_rig_names_the_cause(old, new, cause, tmp_path):
    (tmp_path / "rig.yaml").write_text(TEXT.replace(old, new))
    with pytest.raises(ConfigError, match=cause):
        load_rig(tmp_path / "rig.yaml")


@pytest.mark.parametrize("load", [load_rig, load_any_rig])
def test_every_command_knows_the_shipped_names_and_refuses_a_real_arms_mount(load, tmp_path):
    rig = load("simulated_ur3e")
    assert rig.arm.model == "ur3e"
    (tmp_path / "rig.yaml").write_text(rig.replace(simulated=False).model_dump_json())
    with pytest.raises(ConfigError, match="takes no mount"):
        load(tmp_path / "rig.yaml")
