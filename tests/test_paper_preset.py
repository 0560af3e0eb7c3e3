"""Fine-tuning end to end, on tiny random encoders."""

import os
import shutil
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from safetensors.numpy import load_file
from tiny import save_tiny_swin, save_tiny_text_encoder, write_questions


@pytest.fixture(scope="module")
def paper(tmp_path_factory, bert):
    swin = save_tiny_swin(tmp_path_factory.mktemp("swin"))
    roberta = save_tiny_text_encoder(tmp_path_factory.mktemp("roberta"), "roberta")
    small = ("side=32", "width=16", "blocks=1", "prompt_size=4", "rate=3e-4", "steps=120")
    settings = (f"text_encoder={roberta}", f"likeness_encoder={bert}", *small)
    return ["--backbone", swin, "--preset", "paper", *(word for setting in settings for word in ("--option", setting))]


def test_both_encoders_learn_and_the_model_folder_holds_them(run, paper, questions, tmp_path):
    swin = shutil.copytree(paper[1], tmp_path / "swin")
    trained = run("train", questions, "-o", tmp_path / "m", *paper, "--backbone", swin)
    assert "Fine-tuning for 120 steps will take about" in trained.err
    learnt = load_file(tmp_path / "m" / "weights.safetensors")
    for name, folder, layer in [
        ("swin", swin, "embeddings.patch_embeddings.projection.weight"),
        ("roberta", paper[5].partition("=")[2], "embeddings.word_embeddings.weight"),
    ]:
        assert (
            np.abs(learnt[f"head.network.{name}.{layer}"] - load_file(f"{folder}/model.safetensors")[layer]).max()
            > 1e-3
        )
    shutil.rmtree(swin)
    assert run("evaluate", tmp_path / "m", questions, "--json").json["accuracy"] >= 0.9
    image = questions.parent / "pictures-1" / "red" / "0.png"
    asking = tmp_path / "m", image, "What colour is it?", "--json"
    found, reply = run("explain", *asking, "--heatmap", tmp_path / "heat.npy").json, run("ask", *asking).json
    assert found["score"] == pytest.approx(np.log(reply["probability"] / reply["alternatives"][0]["probability"]), 1e-3)
    heat = np.load(tmp_path / "heat.npy")
    assert (heat.shape, np.ptp(heat) > 0, len(found["nodes"])) == ((40, 48), True, 5)


def test_a_killed_run_goes_on_to_the_same_model_and_no_other_run_takes_its_checkpoint(run, paper, cache, tmp_path):
    table = write_questions(tmp_path, [("train", 2)])
    train = ["train", table, *paper, "--option", "checkpoint_seconds=0.2"]
    assert run(*train, "-o", tmp_path / "unbroken").status == 0
    process = subprocess.Popen(
        [sys.executable, "-m", "whyscan", *map(str, train), "-o", tmp_path / "m"], env=os.environ
    )
    while process.poll() is None and not any(cache.glob("checkpoints/*/checkpoint.safetensors")):
        time.sleep(0.01)
    process.kill()
    assert process.wait() != 0
    other = write_questions(tmp_path / "other", [("train", 1)])
    assert "Resuming" not in run("train", other, *train[2:], "-o", tmp_path / "another").err
    assert "Resuming after step" in run(*train, "-o", tmp_path / "m").err
    unbroken, resumed = (load_file(tmp_path / name / "weights.safetensors") for name in ("unbroken", "m"))
    for name, values in unbroken.items():
        np.testing.assert_allclose(resumed[name], values, atol=1e-5)
    assert not any(cache.glob("checkpoints/*"))


def test_a_backbone_of_another_family_is_refused(run, paper, siglip, questions, tmp_path):
    run("train", questions, "-o", tmp_path / "m", *paper, "--backbone", siglip).refused("Swin")


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_train_one_model(run, paper, questions, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc_per_node=2", "--master_addr=127.0.0.1", f"--master_port={port}"]
    train = ["-m", "whyscan", "train", questions, "-o", tmp_path / "m", "--device", "cpu", *paper]
    done = subprocess.run(
        [sys.executable, *launch, *train],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert (done.returncode, done.stdout.count("Saved")) == (0, 1), done.stderr
    assert run("evaluate", tmp_path / "m", questions, "--json").json["accuracy"] >= 0.9
