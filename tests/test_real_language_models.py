"""The smallest real models that serve, in this process and behind a real server. The first run downloads them."""

import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from whyscan.encoders.download import CAPTIONER, LANGUAGE_MODEL
from whyscan.images.reading import AS_SAVED
from whyscan.knowledge.captions import captions
from whyscan.knowledge.language.chat import Request
from whyscan.knowledge.language.half import widen_large_products
from whyscan.knowledge.language.speakers import open_speaker
from whyscan.knowledge.literature.lists import listed

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
COLOURS = Request(("Name three fruits.", "apple, pear, plum", "Name three colours."), 12)


def test_a_real_server_and_the_model_in_this_process_both_list_what_is_asked(tmp_path):
    local = open_speaker(SMALLEST, LANGUAGE_MODEL, "cpu")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = ["-m", "transformers.cli.transformers", "serve", local.folder, "--host", "127.0.0.1", "--port", str(port)]
    with (tmp_path / "log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, *serve, "--device", "cpu", "--dtype", "float32"], stdout=log, stderr=log
        )
    try:
        assert "blue" in listed(local.reply(COLOURS))
        for _ in range(600):
            assert server.poll() is None, (tmp_path / "log").read_text()
            with suppress(OSError), build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health"):
                break
            time.sleep(0.2)
        served = open_speaker(f"http://127.0.0.1:{port}#{local.folder}", LANGUAGE_MODEL, "cpu")
        assert "blue" in listed(served.reply(COLOURS))
        assert not served.reply(Request(("Tell a long story.",), 2)).whole
    finally:
        server.kill()
        server.wait()


def test_a_real_captioner_says_what_it_sees():
    drawn = Image.new("RGB", (300, 200), "white")
    ImageDraw.Draw(drawn).ellipse((90, 40, 210, 160), fill="red")
    speaker = open_speaker("HuggingFaceTB/SmolVLM-256M-Instruct", CAPTIONER, "cpu")
    assert "red" in captions(speaker, [drawn], AS_SAVED, cache=False)[0].lower().split()


@pytest.mark.parametrize("rows", [1, 9])
def test_widened_products_are_those_of_float32(rows):
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(40, 2500).bfloat16().requires_grad_(False), torch.randn(1, rows, 40).bfloat16()
    expected = x.float() @ layer.weight.float().T + layer.bias
    widen_large_products(layer)
    np.testing.assert_allclose(layer(x).float(), expected, atol=0.02)
