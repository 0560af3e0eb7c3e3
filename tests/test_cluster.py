"""A real local Ray cluster with two workers, in a process of its own."""

import ipaddress
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from tiny import picture, write_classes

from whyscan.encoders.backbone import Backbone
from whyscan.encoders.engines import EngineChoice
from whyscan.encoders.image_encoder import ImageEncoder

SCRIPT = """
import json, os, sys, threading, time
import psutil
from whyscan.cli.main import main

def run(*arguments):
    try:
        main([*arguments, "--ray", "local", "--device", "cpu"])
    except SystemExit as end:
        return end.code

def family():
    return [one for one in psutil.Process().children(recursive=True) if one.status() != "zombie"]

def kill_a_worker():
    features = os.path.join(os.environ["WHYSCAN_CACHE"], "features")
    while sum(len(names) for _, _, names in os.walk(features)) < 40:
        time.sleep(0.1)
    workers = [one for one in family() if "MapWorker" in " ".join(one.cmdline())]
    said["workers"] = len(workers)
    said["commands"] = [" ".join(one.cmdline()) for one in family()]
    sockets = [own for one in [psutil.Process(), *family()] for own in one.net_connections()]
    said["addresses"] = sorted({end.ip for own in sockets for end in (own.laddr, own.raddr) if end})
    workers[0].kill()
    said["done at the kill"] = sum(len(names) for _, _, names in os.walk(features))

said, backbone = {}, sys.argv[1]
threading.Thread(target=kill_a_worker, daemon=True).start()
said["embed"] = run("embed", "many", "-o", "ray.npz", "--backbone", backbone)
said["train"] = run("train", "data", "-o", "ray-model", "--backbone", backbone, "--option", "steps=10", "--no-cache")
said["predict"] = run("predict", "ray-model", "data/test", "-o", "ray.csv", "--no-cache")
print(json.dumps(said))
"""
MANY = 1500


@pytest.fixture(scope="module")
def cluster(siglip, cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    write_classes(folder / "many", {"red": MANY})
    (folder / "many" / "empty.png").touch()
    write_classes(folder / "data" / "train", {"blue": 6, "red": 6})
    write_classes(folder / "data" / "test", {"blue": 3, "red": 5}, seed=1)
    ImageEncoder(Backbone.open(str(siglip)), EngineChoice.make("cpu", "auto"), cache=False).encode([picture("red", 0)])
    shutil.copytree(cache / "engines", folder / "cache" / "engines")
    own = {"WHYSCAN_CACHE": str(folder / "cache"), "LOKY_MAX_CPU_COUNT": "2", "RAY_USAGE_STATS_ENABLED": "1"}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, siglip], cwd=folder, env=os.environ | own, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "raylet" not in "".join(done.stdout.splitlines()[:-1])
    return folder, json.loads(done.stdout.splitlines()[-1]), done.stderr


def test_nothing_is_lost_or_changed_when_a_worker_is_killed(cluster, run, siglip, monkeypatch):
    folder, said, messages = cluster
    assert (said["workers"], said["embed"]) == (2, 1)
    assert said["done at the kill"] < MANY
    assert "empty.png: the file is empty" in messages
    monkeypatch.chdir(folder)
    run("embed", "many", "-o", "alone.npz", "--backbone", siglip, "--no-cache", "--device", "cpu")
    ours, alone = np.load("ray.npz"), np.load("alone.npz")
    assert len(ours["paths"]) == MANY
    assert np.array_equal(ours["paths"], alone["paths"])
    assert np.array_equal(ours["embeddings"], alone["embeddings"])


def test_training_and_predicting_give_what_one_process_does(cluster, run, siglip, monkeypatch):
    folder, said, _ = cluster
    assert (said["train"], said["predict"]) == (0, 0)
    monkeypatch.chdir(folder)
    run("train", "data", "-o", "model", "--backbone", siglip, "--option", "steps=10", "--no-cache", "--device", "cpu")
    run("predict", "model", "data/test", "-o", "alone.csv", "--no-cache", "--device", "cpu")
    assert (folder / "ray.csv").read_text() == (folder / "alone.csv").read_text()


def test_a_local_cluster_stays_on_loopback_and_has_no_dashboard(cluster):
    _, said, _ = cluster
    addresses = [ipaddress.ip_address(address) for address in said["addresses"]]
    assert addresses
    assert all((getattr(one, "ipv4_mapped", None) or one).is_loopback for one in addresses), addresses
    assert any("raylet" in command for command in said["commands"])
    assert not any("dashboard.py" in command for command in said["commands"])  # it holds the usage reporter


def test_without_ray_the_message_names_the_extra(run, data, siglip, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    run("embed", data, "-o", tmp_path / "out.npz", "--backbone", siglip, "--ray", "auto").refused("whyscan[ray]")
