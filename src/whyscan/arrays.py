"""The arrays that pass between layers."""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Weights = dict[str, Array]


def library(device: str) -> Any:
    """NumPy or PyTorch, for arithmetic that is written once for both."""
    return np if device == "cpu" else import_module("torch")


def on(device: str, values: Array) -> Any:
    return values if device == "cpu" else library(device).tensor(values, device=device)


def back(values: Any) -> Array:
    """From any device."""
    return values if isinstance(values, np.ndarray) else values.cpu().numpy()


def unit(vectors: Array) -> Array:
    """Scale each vector along the last axis to length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def under(prefix: str, weights: Weights) -> Weights:
    """Put each name under a prefix, so that several parts can share one file."""
    return {f"{prefix}.{name}": values for name, values in weights.items()}


def part(prefix: str, weights: Weights) -> Weights:
    """What `under` has put there."""
    start = f"{prefix}."
    return {name.removeprefix(start): values for name, values in weights.items() if name.startswith(start)}


def from_text(text: str) -> Array:
    return np.frombuffer(text.encode(), np.uint8)


def to_text(values: Array) -> str:
    return values.tobytes().decode()
