"""Reading and writing a model folder: a description, weights and a card, and nothing that can run."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ValidationError

from whyscan.arrays import Weights
from whyscan.errors import WhyscanError, first_problem, some
from whyscan.outputs import beside, check_place

FORMAT = 2
DESCRIPTION, WEIGHTS, CARD = "model.json", "weights.safetensors", "README.md"
# What a file manager leaves in any folder that it has shown.
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


class Part(BaseModel, frozen=True, allow_inf_nan=False):
    """Of a description."""


class HeldOutScore(Part, frozen=True):
    """A score that was measured when the model was trained. Each task adds its trivial baseline."""

    title: str
    grouped_by: str
    accuracy: float
    accuracy_interval: tuple[float, float]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Saved:
    folder: Path
    description: dict[str, Any]
    weights: Weights

    def described[D: BaseModel](self, kind: type[D]) -> D:
        try:
            return kind.model_validate(self.description)
        except ValidationError as error:
            raise damaged(self.folder, first_problem(error)) from error


def check_model_output(folder: Path, inputs: Iterable[Path] = (), *, force: bool = False) -> None:
    """Refuse a place where saving a model would fail, or lose anything but an older model."""
    check_place(folder, inputs)
    if not folder.exists():
        return
    if not folder.is_dir():
        raise WhyscanError(f"{folder} is a file, and a model is a folder. Choose another name.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise WhyscanError(f"{folder} is the current folder, or holds it. Name a new folder for the model.")
    names = {path.name for path in folder.iterdir() if not path.name.startswith("._")} - LITTER
    if not names:
        return
    if not _is_ours(folder):
        raise WhyscanError(f"{folder} exists and is not a whyscan model, so it is never replaced. Choose another name.")
    if others := [name for name in names if name not in (DESCRIPTION, WEIGHTS, CARD) or (folder / name).is_dir()]:
        raise WhyscanError(f"{folder} also holds {some(sorted(others))}. Move that away, or choose another name.")
    if not force:
        raise WhyscanError(f"{folder} already holds a model. Choose another name, or replace it with --force.")


def write_model(folder: Path, description: dict[str, Any], weights: Weights, card: str, *, force: bool = False) -> None:
    """Written under a temporary name and renamed. An older model is removed last."""
    check_model_output(folder, force=force)
    target = Path(os.path.realpath(folder))
    partial, older = beside(target, "partial"), beside(target, "older")
    data = as_bytes(weights)
    whole = {"format_version": FORMAT, "whyscan_version": version("whyscan"), **description}
    whole["checksum"] = _checksum(whole, data)
    try:
        partial.mkdir(parents=True)
        (partial / WEIGHTS).write_bytes(data)
        (partial / DESCRIPTION).write_text(json.dumps(whole, indent=2, ensure_ascii=False) + "\n", "utf-8")
        (partial / CARD).write_text(card, "utf-8")
        if target.exists():
            target.rename(older)
        partial.rename(target)
    finally:
        if older.exists() and not target.exists():
            older.rename(target)
        shutil.rmtree(partial, ignore_errors=True)
        shutil.rmtree(older, ignore_errors=True)


def as_bytes(weights: Weights) -> bytes:
    return safetensors.numpy.save({name: np.array(values, order="C") for name, values in weights.items()})


def read_model(folder: Path) -> Saved:
    if not folder.exists():
        raise WhyscanError(f"The model {folder} does not exist. Give a folder that `whyscan train` wrote.")
    if not (folder / DESCRIPTION).is_file():
        raise WhyscanError(f"{folder} is no model: it has no {DESCRIPTION}. Give a folder that `whyscan train` wrote.")
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        newer = description["format_version"] > FORMAT
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged(folder, f"{DESCRIPTION} is not a whyscan model's description") from error
    if newer:
        raise WhyscanError(
            f"The model {folder} has format {description['format_version']}, from a newer whyscan. "
            f"This one reads format {FORMAT}: upgrade whyscan."
        )
    if description["format_version"] < FORMAT:
        raise WhyscanError(
            f"The model {folder} is from before whyscan's first release, and has no statuses. Train it again."
        )
    try:
        data = (folder / WEIGHTS).read_bytes()
    except OSError as error:
        raise damaged(folder, f"{WEIGHTS} cannot be read: {error.strerror}") from error
    if description.pop("checksum", None) != _checksum(description, data):
        raise damaged(folder, f"{DESCRIPTION} or {WEIGHTS} has changed since it was saved")
    return Saved(folder, description, safetensors.numpy.load(data))


def damaged(folder: Path, cause: str) -> WhyscanError:
    return WhyscanError(f"The model {folder} is damaged ({cause}). Copy it again, or train it again.")


def _checksum(description: dict[str, Any], weights: bytes) -> str:
    """Covers both files: classes in another order would give wrong answers. Line ends and spacing may change."""
    checksum = hashlib.sha256(weights)
    checksum.update(json.dumps(description, sort_keys=True).encode())
    return checksum.hexdigest()


def _is_ours(folder: Path) -> bool:
    """Other programs also write a model.json."""
    try:
        return b'"whyscan_version"' in (folder / DESCRIPTION).read_bytes()
    except OSError:
        return False
