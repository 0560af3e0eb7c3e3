"""CoOp's split files, which cover Caltech-101, Oxford Flowers, DTD and others."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from whyscan.data.records import Case, Dataset
from whyscan.errors import WhyscanError, first_problem

PATTERN = "split_zhou_*.json"


class _SplitFile(BaseModel):
    """Each row is a path, a class number and a class name."""

    train: list[tuple[str, int, str]]
    val: list[tuple[str, int, str]] = []
    test: list[tuple[str, int, str]] = []


def read_coop(file: Path) -> Dataset:
    try:
        splits = _SplitFile.model_validate_json(file.read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        raise WhyscanError(
            f"{file} is not a CoOp split file ({first_problem(error)}). "
            'It needs lists of [path, number, class name] under "train", "val" and "test".'
        ) from error
    rows = [(path.replace("\\", "/"), label, split) for split, listed in splits for path, _, label in listed]
    if not rows:
        raise WhyscanError(f'{file} lists no images. Put [path, number, class name] rows under "train".')
    images = _image_folder(file, [path for path, _, _ in rows[:: len(rows) // 20 + 1]])
    return Dataset(file, [Case(images / path, label, split) for path, label, split in rows])


def _image_folder(file: Path, some_paths: list[str]) -> Path:
    """The file does not say where its paths start: `101_ObjectCategories`, `jpg`, `images` or beside it."""
    folders = [file.parent, *sorted(path for path in file.parent.iterdir() if path.is_dir())]
    found = {folder: sum((folder / path).is_file() for path in some_paths) for folder in folders}
    best = max(folders, key=found.__getitem__)
    if not found[best]:
        raise WhyscanError(f"{file} lists images, such as {some_paths[0]}, that are in no folder beside it. Add them.")
    return best
