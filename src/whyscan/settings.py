"""Defaults, and what whyscan reads from or writes to the environment."""

import math
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import platformdirs

from whyscan.errors import WhyscanError

DEFAULT_BACKBONE = "google/siglip-base-patch16-224"
DEFAULT_METHOD = "keep-cases"
DEFAULT_ANSWER_METHOD = "lapa-cases"
PAPER_BACKBONE = "microsoft/swin-tiny-patch4-window7-224"
DEFAULT_LLM = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT_RETRIEVER = "sentence-transformers/all-MiniLM-L6-v2"
CACHE_GIGABYTES = 10
STARTED = time.time()
NOT_A_DEVICE = "whyscan is a research tool, not a medical device."

# Not `type` statements, since their values are read when the program runs.
Device = Literal["auto", "cpu", "cuda", "mps"]
Precision = Literal["auto", "float"]
Preset = Literal["default", "thorough", "paper"]


@dataclass(frozen=True)
class Runtime:
    """How images are encoded on this computer. It is no part of a model."""

    device: Device = "auto"
    precision: Precision = "auto"
    cache: bool = True
    ray: str | None = None
    """A cluster's address, or "local"."""


def cache_folder() -> Path:
    """Where engines and image features are kept."""
    chosen = os.environ.get("WHYSCAN_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("whyscan", appauthor=False)


def cache_limit() -> float:
    """In bytes."""
    given = os.environ.get("WHYSCAN_CACHE_GB") or str(CACHE_GIGABYTES)
    with suppress(ValueError):
        if 0 < float(given) * 1e9 < math.inf:
            return float(given) * 1e9
    raise WhyscanError(f"WHYSCAN_CACHE_GB is {given!r}. Set it to a number above 0, such as {CACHE_GIGABYTES}.")


def switch_off_telemetry() -> None:
    """Both libraries read these when they are imported. ONNX Runtime reports to its maker by default."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
