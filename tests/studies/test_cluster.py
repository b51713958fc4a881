"""A real scheduler and two worker processes, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from importlib import import_module

import numpy as np
import pytest

from tests.studies.markets import market
from underlearn import InputError, UnderlearnError
from underlearn.base.sources import PACKAGE
from underlearn.market.scenario import Scenario
from underlearn.studies.design.run import design
from underlearn.studies.execution.own_modules import own_modules
from underlearn.studies.sweep.run import sweep

distributed = pytest.importorskip("distributed")


def start_worker(address, name, folder, environment=None):
    options = ["--no-nanny", "--nthreads=1", "--no-dashboard", "--host=127.0.0.1", f"--name={name}"]
    command = [sys.executable, "-m", "distributed.cli.dask_worker", address, *options]
    command += [f"--local-directory={folder}", "--dashboard-address=127.0.0.1:0"]
    return subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)


def new_scheduler():
    return distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client, and the worker processes by name."""
    folder = tmp_path_factory.mktemp("workers")
    with new_scheduler() as scheduler, distributed.Client(scheduler, set_as_default=False) as client:
        workers = {name: start_worker(scheduler.scheduler_address, name, folder) for name in ("a", "b")}
        try:
            client.wait_for_workers(2, timeout=60)
            yield client, workers
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


def test_threads_and_a_cluster_give_identical_numbers_for_a_users_rule(
    cluster, rules_file, tmp_path, simulated
):
    client, _ = cluster
    market().save(tmp_path / "market.toml")
    scenario = Scenario.load(tmp_path / "market.toml", {"mechanisms.own.rule": "fading"}, [rules_file])
    for study in [
        lambda **where: sweep(scenario, {"runs": [100, 12_000], "mechanisms.own.strength": [2]}, **where),
        lambda **where: design(scenario, 0.05, families=["fading", "ucb"], effort=0.2, **where),
    ]:
        one, two = (study(threads=threads).to_json() for threads in (1, 2))
        simulated.clear()
        assert one == two == study(scheduler=client).to_json()
        assert simulated == []


def test_a_fault_on_a_worker_names_the_rules_file_and_the_point(cluster, rules_file, tmp_path):
    market().save(tmp_path / "market.toml")
    scenario = Scenario.load(tmp_path / "market.toml", {"mechanisms.own.rule": "fading"}, [rules_file])
    with pytest.raises(InputError, match=r"rules.py: line \d+, rule 'fading'.*at mechanisms.own.strength=-1"):
        sweep(scenario, {"mechanisms.own.strength": [1, -1]}, scheduler=cluster[0])


def test_the_command_takes_an_address(cluster, cli, tmp_path):
    market().save(tmp_path / "market.toml")
    command = ("sweep", "market.toml", "--vary", "seed=1:4", "--json")
    remote = cli(*command, "--scheduler", cluster[0].scheduler.address)
    assert remote.exit_code == 0
    assert json.loads(remote.stdout) == json.loads(cli(*command).stdout)


def test_one_worker_with_other_code_among_several_is_refused(cluster, tmp_path):
    client, _ = cluster
    shutil.copytree(PACKAGE, tmp_path / "underlearn", ignore=shutil.ignore_patterns("__pycache__"))
    with open(tmp_path / "underlearn/market/spec/learning.py", "a") as source:
        source.write("GROUP_GAP_VARIANCE = 1.0\n")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    odd = start_worker(client.scheduler.address, "odd", tmp_path, os.environ | {"PYTHONPATH": path})
    try:
        client.wait_for_workers(3, timeout=60)
        with pytest.raises(InputError, match="a worker's underlearn has different code"):
            sweep(market(runs=2000), {"seed": range(100)}, scheduler=client)
    finally:
        odd.kill()
        odd.wait()


def test_a_library_on_the_path_is_not_taken_for_the_users_own_module(tmp_path, monkeypatch):
    (tmp_path / "shelved-1.dist-info").mkdir()
    (tmp_path / "shelved-1.dist-info/RECORD").write_text("shelved.py,,\n")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("shelved", "homemade"):
        (tmp_path / f"{name}.py").touch()
    modules = [import_module(name) for name in ("shelved", "homemade")]
    assert [module in own_modules([]) for module in modules] == [False, True]


def test_killing_a_worker_loses_nothing(cluster):
    client, workers = cluster
    scenario, vary = market(runs=2000), {"seed": range(30)}
    lost = []

    def kill_a_busy_worker(share):
        if share > 0.2 and not lost:
            names = {address: found["name"] for address, found in client.scheduler_info()["workers"].items()}
            lost.extend(names[address] for address, tasks in client.processing().items() if tasks)
            for name in lost[:1]:
                workers[name].kill()

    found = sweep(scenario, vary, scheduler=client, progress=kill_a_busy_worker)
    assert workers[lost[0]].wait() != 0
    np.testing.assert_array_equal(found.numbers, sweep(scenario, vary).numbers)


def test_losing_the_scheduler_is_one_message(monkeypatch):
    monkeypatch.setattr("underlearn.studies.execution.cluster.CONNECT_SECONDS", 0.5)
    with new_scheduler() as scheduler:
        address = scheduler.scheduler_address
        threading.Timer(1.0, scheduler.close).start()
        with pytest.raises(UnderlearnError, match="the cluster failed"):
            sweep(market(), {"seed": [1, 2]}, scheduler=address)


def test_a_closed_port_is_refused_without_waiting_for_a_timeout():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        for scheme in ("", "tcp://"):
            with pytest.raises(InputError, match=r"cannot reach.*refused"):
                sweep(market(), {"seed": [1]}, scheduler=f"{scheme}127.0.0.1:{reserved.getsockname()[1]}")


@pytest.mark.parametrize(
    "address", ["", "8786", "127.0.0.1", "127.0.0.1:abc", "127.0.0.1:99999", "http://127.0.0.1:8787", "[::1"]
)
def test_a_malformed_address_is_never_dialled(address, monkeypatch):
    monkeypatch.setattr(socket, "create_connection", lambda *_: pytest.fail("dialled"))
    with pytest.raises(InputError, match="not a scheduler's address"):
        sweep(market(), {"seed": [1]}, scheduler=address)


def test_tls_without_certificates_and_a_closed_client_get_one_message(cluster):
    address = cluster[0].scheduler.address
    with pytest.raises(InputError, match="TLS is not set up"):
        sweep(market(), {"seed": [1]}, scheduler=address.replace("tcp", "tls"))
    distributed_client = distributed.Client(address, set_as_default=False)
    distributed_client.close()
    with pytest.raises(InputError, match="closed"):
        sweep(market(), {"seed": [1]}, scheduler=distributed_client)


def test_a_result_that_cannot_be_fetched_is_a_message_and_no_hang(cluster, monkeypatch):
    async def broken(*_, **__):
        raise OSError("connection reset")

    monkeypatch.setattr(cluster[0], "_gather_remote", broken)
    monkeypatch.setattr(cluster[0], "_gather_future", None)
    with pytest.raises(UnderlearnError, match="the cluster failed: connection reset"):
        sweep(market(), {"seed": [1]}, scheduler=cluster[0])
