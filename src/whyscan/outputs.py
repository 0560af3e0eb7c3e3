"""Outputs are checked before any work, and appear whole or not at all."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from whyscan.errors import WhyscanError


def check_place(output: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that is or contains an input, or that cannot be written."""
    target = output.resolve()
    if target.exists():
        for source in inputs:
            real = source.resolve()
            if real.is_relative_to(target) or (real.exists() and real.samefile(target)):
                raise WhyscanError(f"{output} is or contains the input {source}. Choose another output.")
    parent = next(folder for folder in target.parents if folder.exists()) if target.parents else target
    try:
        tempfile.TemporaryFile(dir=parent).close()
    except OSError as error:
        raise WhyscanError(f"{output} cannot be written: {error.strerror}. Choose another place.") from error


def check_files(
    outputs: Iterable[Path | None], inputs: Sequence[Path], *, model: Path | None = None, force: bool = False
) -> None:
    """Refuse files that cannot be written, or only at a loss. None stands for an output that was not asked for."""
    taken = [model.resolve()] if model else []
    for output in filter(None, outputs):
        check_place(output, inputs)
        target = output.resolve()
        if clash := [other for other in taken if target.is_relative_to(other) or other.is_relative_to(target)]:
            raise WhyscanError(f"{output} would overlap {clash[0]}. Give each output a place of its own.")
        taken.append(target)
        if output.exists() and not output.is_file():
            raise WhyscanError(f"{output} is a folder or a device, not a file. Give a file name.")
        if output.exists() and not force:
            raise WhyscanError(f"{output} already exists. Choose another name, or replace it with --force.")


def key_of(page: Path) -> Path:
    """Where the key to a page's case numbers goes."""
    return page.parent / f"{page.stem}.key.csv"


def beside(target: Path, state: str) -> Path:
    """An unused, hidden name in the same folder, from which a rename is atomic."""
    return target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.{state}")


@contextmanager
def whole_file(output: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `output` if the block ends well."""
    target = Path(os.path.realpath(output))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = beside(target, "partial")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
