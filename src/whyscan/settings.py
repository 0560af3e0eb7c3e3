"""Defaults, and what whyscan reads from or writes to the environment."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import platformdirs

DEFAULT_BACKBONE = "google/siglip-base-patch16-224"
DEFAULT_METHOD = "keep-cases"
DEFAULT_ANSWER_METHOD = "lapa-cases"
PAPER_BACKBONE = "microsoft/swin-tiny-patch4-window7-224"
DEFAULT_LLM = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
DEFAULT_RETRIEVER = "sentence-transformers/all-MiniLM-L6-v2"
NOT_A_DEVICE = "whyscan is a research tool, not a medical device."

Device: TypeAlias = Literal["auto", "cpu", "cuda", "mps"]
Precision: TypeAlias = Literal["auto", "float"]
Preset: TypeAlias = Literal["default", "thorough", "paper"]


@dataclass(frozen=True)
class Runtime:
    """How images are encoded on this computer. It is no part of a model."""

    device: Device = "auto"
    precision: Precision = "auto"
    cache: bool = True


def cache_folder() -> Path:
    """Where engines and image features are kept."""
    chosen = os.environ.get("WHYSCAN_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("whyscan", appauthor=False)


def switch_off_telemetry() -> None:
    """Both libraries read these when they are imported. ONNX Runtime reports to its maker by default."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
