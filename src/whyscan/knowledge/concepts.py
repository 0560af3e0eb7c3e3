"""Concepts: findings that can be seen in an image, as a person lists them in a file."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, StringConstraints, ValidationError

from whyscan.data.records import name_key, one_form
from whyscan.errors import WhyscanError, first_problem, some
from whyscan.outputs import whole_file

MOST_CONCEPTS = 1000

type Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(one_form)]
type ConceptSource = str | os.PathLike[str] | Sequence[str | Mapping[str, Any] | Concept] | None


def _listed(value: Any) -> Any:
    """People write `classes: glioma` for a list of one, and `classes:` for none."""
    return value if isinstance(value, list | tuple) else [] if value in (None, "") else [value]


class Concept(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    name: Words
    classes: Annotated[tuple[Words, ...], BeforeValidator(_listed)] = ()
    """The classes in which it is expected."""
    positive: str | None = None
    negative: str | None = None
    passages: Annotated[tuple[str | dict[str, str], ...], BeforeValidator(_listed)] = ()
    """Text that supports it."""
    origin: str | None = None
    """Who listed it, for the model card."""


def read_concepts(source: ConceptSource, classes: Sequence[str]) -> tuple[Concept, ...]:
    """From a YAML file, or from a list of names or of the file's entries."""
    place = os.fspath(source) if isinstance(source, str | os.PathLike) else "`concepts`"
    entries = (
        _read_file(Path(source)) if isinstance(source, str | os.PathLike) else [] if source is None else list(source)
    )
    if len(entries) > MOST_CONCEPTS:
        raise WhyscanError(f"{place} lists {len(entries):,} concepts, and the limit is {MOST_CONCEPTS:,}. Keep fewer.")
    concepts = tuple(_concept(entry, number, place) for number, entry in enumerate(entries, 1))
    if twice := [name for name, times in Counter(name_key(concept.name) for concept in concepts).items() if times > 1]:
        raise WhyscanError(f"{place} lists {some(twice)} more than once. Keep one entry for each concept.")
    known = {name_key(name) for name in classes}
    for concept in concepts:
        if unknown := [name for name in concept.classes if name_key(name) not in known]:
            raise WhyscanError(
                f"{place}: the concept {concept.name} names the class {unknown[0]}, which the data does not have. "
                f"Use one of: {some(classes)}."
            )
    return concepts


def write_concepts(output: Path, concepts: Sequence[Concept], heading: str = "") -> None:
    entries = ([concept.model_dump(mode="json", exclude_defaults=True)] for concept in concepts)
    blocks = [yaml.safe_dump(entry, sort_keys=False, allow_unicode=True, width=120) for entry in entries]
    with whole_file(output) as partial:
        partial.write_text("\n".join(filter(None, [heading, *blocks])), "utf-8")


def _read_file(file: Path) -> list[Any]:
    try:
        # The base loader leaves all values as text: a class called `no` or `007` is not False or 7.
        entries = yaml.load(file.read_bytes(), yaml.BaseLoader)
    except OSError as error:
        raise WhyscanError(f"The concepts file {file} cannot be read: {error.strerror}. Check its name.") from error
    except yaml.reader.ReaderError as error:
        raise WhyscanError(f"The concepts file {file} is not Unicode text. Save it as UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise WhyscanError(f"The concepts file {file} is not valid YAML{line}: {error.problem}. Mend it.") from error
    if not isinstance(entries, list) or not entries:
        raise WhyscanError(f"The concepts file {file} holds no list. Write a line `- name: ...` for each concept.")
    return entries


def _concept(entry: Any, number: int, place: str) -> Concept:
    try:
        return Concept.model_validate({"name": entry} if isinstance(entry, str) else entry)
    except ValidationError as error:
        raise WhyscanError(
            f"{place}: concept {number} is not valid ({first_problem(error)}). "
            "A concept has a name, and may have classes, positive, negative, passages and origin."
        ) from error
