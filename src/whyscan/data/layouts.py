"""Recognising how a data set is laid out."""

from dataclasses import replace
from pathlib import Path

from whyscan.data import coop
from whyscan.data.folders import read_folders
from whyscan.data.records import Dataset, one_spelling
from whyscan.errors import WhyscanError, some


def read_dataset(place: Path) -> Dataset:
    dataset = _read(place)
    return replace(dataset, cases=one_spelling(dataset.cases))


def _read(place: Path) -> Dataset:
    if not place.exists():
        raise WhyscanError(f"{place} does not exist. Give a folder that holds a folder of images for each class.")
    if not place.is_dir():
        if place.suffix.lower() == ".json":
            return coop.read_coop(place)
        raise WhyscanError(f"{place} is a single file. Give a folder that holds a folder of images for each class.")
    split_files = sorted(place.glob(coop.PATTERN))
    if len(split_files) > 1:
        raise WhyscanError(f"{place} holds several split files: {some(split_files)}. Give the one to use.")
    return coop.read_coop(split_files[0]) if split_files else read_folders(place)
