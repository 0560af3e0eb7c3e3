"""CoOp's split files, which cover Caltech-101, Oxford Flowers, DTD and others."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from whyscan.data.paths import Finder
from whyscan.data.records import Case, Dataset
from whyscan.errors import WhyscanError, first_problem
from whyscan.fence import inside

PATTERN = "split_zhou_*.json"


class _SplitFile(BaseModel):
    """Each row is a path, a class number and a class name."""

    train: list[tuple[str, int, str]]
    val: list[tuple[str, int, str]] = []
    test: list[tuple[str, int, str]] = []


def read_coop(file: Path) -> Dataset:
    try:
        splits = _SplitFile.model_validate_json(inside(file).read_text("utf-8-sig", "replace"))
    except ValidationError as error:
        raise WhyscanError(
            f"{file} is not a CoOp split file ({first_problem(error)}). "
            'It needs lists of [path, number, class name] under "train", "val" and "test".'
        ) from error
    rows = [(path.replace("\\", "/"), label, split) for split, listed in splits for path, _, label in listed]
    if not rows:
        raise WhyscanError(f'{file} lists no images. Put [path, number, class name] rows under "train".')
    # The file does not say where its paths start: `101_ObjectCategories`, `jpg`, `images` or beside it.
    images = Finder().base(file, file.parent, [path for path, _, _ in rows])
    return Dataset(file, [Case(images / path, label, split) for path, label, split in rows])
