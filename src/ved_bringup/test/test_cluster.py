"""`--cluster`, on a real Dask scheduler and worker processes that listen on loopback alone."""

import json
import os
import signal
import subprocess
import time
from functools import partial

import numpy as np
import psutil
import pytest
from typer.testing import CliRunner

from ved_bringup.cli import app
from ved_core import topics
from ved_core.episode_folders import find_episodes
from ved_core.errors import ConfigError
from ved_core.model_file import read_tensors
from ved_core.parallel import on_cluster, run_all
from ved_core.rig import load_rig

distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        yield cluster


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def test_collecting_survives_a_killed_worker(cluster, ved, demonstrations, tmp_path):
    victim = cluster.workers[0].pid
    options = ("--episodes", 3, "--out", "my demos", "--cluster", cluster.scheduler_address)
    with ved.start(
        "collect", "rotate_plate", *options, cwd=tmp_path, stderr=subprocess.PIPE
    ) as job:
        # Until both workers are in the midst of an episode, or the last one is under way.
        while (
            job.poll() is None and len([*tmp_path.glob("*/.partial-*"), *tmp_path.glob("*/e*")]) < 2
        ):
            time.sleep(0.01)
        ours = map(
            psutil.Process, [os.getpid(), job.pid, *(w.pid for w in cluster.workers.values())]
        )
        sockets = [socket for process in ours for socket in process.net_connections("tcp")]
        assert job.poll() is None
        os.kill(victim, signal.SIGKILL)
        assert job.wait(400) == 0, job.stderr.read()
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}

    wanted = (topics.DEPTH, topics.GRIPPER_POSE)
    pairs = zip(find_episodes(tmp_path / "my demos"), find_episodes(demonstrations), strict=True)
    assert [[*a.serialized(wanted)] == [*b.serialized(wanted)] for a, b in pairs] == [True] * 3


def test_exploring_gives_the_episodes_of_one_core(cluster, tmp_path):
    command = ("rope", "collect", "--episodes", 300, "--goals", 20, "--out")
    run(*command, tmp_path / "alone", "--jobs", 1)
    run(*command, tmp_path / "spread", "--cluster", cluster.scheduler_address)
    np.testing.assert_equal(read_tensors(tmp_path / "spread"), read_tensors(tmp_path / "alone"))


def test_a_tables_cell_is_that_of_one_core(cluster, tmp_path):
    def cell(name, *where):
        options = (
            "--task rotate_plate --variant canonical --episodes 1 --demonstrations 1 --steps 5"
        )
        folders = ("--out", tmp_path / name, "--work", tmp_path / name)
        table = run("reproduce", "novel-configuration", *options.split(), *folders, *where)
        (model,) = (tmp_path / name).glob("models/*.safetensors")
        return [row["stages"] for row in table["results"] if "rate" in row], read_tensors(model)

    spread = cell("spread", "--cluster", cluster.scheduler_address)
    assert len(spread[0]) == 2
    np.testing.assert_equal(spread, cell("alone", "--jobs", 1))


def test_evaluating_on_a_cluster_turns_the_plate(cluster):
    result = run("eval", "rotate_plate", "--episodes", 2, "--cluster", cluster.scheduler_address)
    assert (result["episodes"], result["successes"]) == (2, 2)


def test_jobs_run_in_the_workers_and_their_errors_come_back(cluster, tmp_path):
    (tmp_path / "rig.yaml").write_text("version: 1")
    with on_cluster(cluster.scheduler_address):
        assert os.getpid() not in run_all(lambda _: os.getpid(), range(4), "")
        assert run_all(partial(pow, 2), range(500), "") == [2**n for n in range(500)]
        with pytest.raises(ConfigError, match="'camera' is missing"):
            run_all(load_rig, [tmp_path / "rig.yaml"], "")
    assert run_all(lambda _: os.getpid(), [0], "") == [os.getpid()]


def test_a_worker_that_sees_other_files_does_no_work(cluster, tmp_path):
    (model := tmp_path / "model").write_text("ours")
    for shared, lose in (
        (model, lambda: model.write_text("theirs")),
        (tmp_path, lambda: next(tmp_path.glob(".cluster-*")).write_text("theirs")),
    ):
        with on_cluster(cluster.scheduler_address, shared):
            lose()
            with pytest.raises(ConfigError, match=f"does not share {shared}\\."):
                run_all(abs, [0], "")


def test_a_worker_with_several_threads_is_refused():
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **LOOPBACK) as threaded,
        on_cluster(threaded.scheduler_address),
        pytest.raises(ConfigError, match="--nthreads 1"),
    ):
        run_all(abs, [0], "")


def test_an_address_that_is_no_schedulers_is_named(ved, tmp_path):
    options = ("--out", tmp_path / "episodes", "--cluster", "127.0.0.1:port")
    assert "No Dask scheduler answers" in ved("rope", "collect", *options, status=2).stderr
