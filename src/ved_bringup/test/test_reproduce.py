import json
import re
import shutil
import subprocess
import time

import cv2
import numpy as np
from typer.testing import CliRunner

from ved_bringup.cli import app
from ved_core.model_file import read_card


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def test_a_table_survives_a_kill_and_then_needs_only_its_cells(ved, tmp_path):
    out, work = tmp_path / "out", tmp_path / "work"
    options = "--task push_block --variant mask --episodes 1 --demonstrations 1 --steps 90 --seed 0"
    command = ("reproduce", "transfer", *options.split(), "--out", out, "--work", work, "--jobs", 1)
    with ved.start(*command, stderr=subprocess.DEVNULL) as process:
        while not list(work.glob("models/*.resume")) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert "0 of 22 cells" in (out / "transfer.md").read_text()

    resumed = run(*command, "--json")
    assert "Collecting" not in resumed.stderr
    assert int(re.search(r"Training:.*?(\d+)/90", resumed.stderr)[1]) >= 50
    table = json.loads(resumed.stdout)
    (cell,) = (result for result in table["results"] if "rate" in result)
    assert (cell["task"], cell["variant"], cell["episodes"]) == ("push_block", "mask", 1)
    assert cell["command"] == f"ved reproduce transfer {options}"
    assert list(cell["stages"]) == ["touch", "push"]
    assert len(table["missing"]) == 21
    assert cv2.imread(out / "transfer.png").std() > 0

    shutil.rmtree(work)
    assert json.loads(run(*command, "--json").stdout) == table
    assert not work.exists()


def test_a_users_template_reaches_the_model(demonstrations, tmp_path):
    np.save(tmp_path / "tool.npy", [[0, 0, 0], [0, 0, -0.08]])
    options = ("--template", tmp_path / "tool.npy", "--steps", 1, "--jobs", 1)
    run("train", demonstrations, "--out", tmp_path / "model", *options)
    assert set(read_card(tmp_path / "model").cloud.cer.body) == {(0, 0, 0), (0, 0, -0.08)}
