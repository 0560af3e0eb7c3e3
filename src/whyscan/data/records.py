"""What every layout of labelled images is read into."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from whyscan.errors import UnreadableImageError, WhyscanError, some
from whyscan.images.read import Source
from whyscan.images.series import Series

NOT_AN_IMAGE = "not an image"
TRAIN, VAL, TEST = "train", "val", "test"
SPLIT_NAMES = {
    "train": TRAIN,
    "training": TRAIN,
    "val": VAL,
    "valid": VAL,
    "validation": VAL,
    "test": TEST,
    "testing": TEST,
}


@dataclass(frozen=True)
class Asked:
    question: str
    category: str | None = None
    closed: bool | None = None
    """Whether it is a yes/no or either/or question, where the data says."""
    also_right: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    """One labelled image, or one question about an image with its answer as the label."""

    source: Source
    label: str
    split: str = TRAIN
    patient: str | None = None
    concepts: Mapping[str, bool] = field(default_factory=dict, hash=False)
    """The findings that its row marks as present or absent."""
    study: str | None = None
    """Ties scans together where their patient is unknown."""
    asked: Asked | None = None

    @property
    def question(self) -> str:
        return self.asked.question if self.asked else ""

    @property
    def whose(self) -> str | None:
        """The same for all images that must stay on one side of a split, as far as is known."""
        return f"patient {name_key(self.patient)}" if self.patient else self.study and f"study {self.study}"


@dataclass(frozen=True)
class LeftOut:
    what: Path | Series | str
    """A file or a scan, or a row of a table."""
    reason: str
    key: str = ""
    """By which it should have been matched."""

    def __str__(self) -> str:
        return f"{self.what} ({self.key})" if self.key else str(self.what)


@dataclass(frozen=True)
class Layout:
    """What the user says about where the labels are."""

    labels: Path | None = None
    match: str | None = None
    sheet: str | None = None
    image_column: str | None = None
    label_column: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class Dataset:
    place: Path
    cases: Sequence[Case]
    left_out: Sequence[LeftOut] = ()
    tables: Sequence[Path] = ()
    unlabelled: Sequence[Source] = ()
    """The scans among `left_out` that lack only a label."""
    grouping: str = "patient"
    """What its cases' `patient` stands for."""
    unreadable: Sequence[UnreadableImageError] = ()
    """Files too damaged to find their row."""
    graph: Path | None = None
    """The organ-disease graph that comes with a set of questions."""

    @property
    def has_questions(self) -> bool:
        return any(case.asked for case in self.cases)

    def grouped_by(self, cases: Sequence[Case]) -> str:
        """In words that name no patient."""
        unknown = sum(case.patient is None for case in cases)
        if unknown == len(cases):
            studies = {case.study for case in cases if case.study}
            ties = "study and copies" if len(studies) < sum(bool(case.study) for case in cases) else "copies alone"
            return f"{ties}, since patients are unknown"
        return f"{self.grouping} and copies" + (f"; the {self.grouping} is unknown for {unknown:,}" if unknown else "")

    @property
    def files(self) -> list[Path]:
        """What no output may replace."""
        others = [item.what for item in self.left_out if not isinstance(item.what, str) and item.reason != NOT_AN_IMAGE]
        sources = [*(case.source for case in self.cases), *self.unlabelled, *others]
        return [self.place, *self.tables, *dict.fromkeys(files_of(sources))]

    @property
    def splits(self) -> list[str]:
        present = {case.split for case in self.cases}
        return [name for name in (TRAIN, VAL, TEST) if name in present]

    def split(self, name: str) -> list[Case]:
        """By any of its usual names. A missing split is an error."""
        wanted = split_named(name)
        if wanted not in self.splits:
            raise WhyscanError(f"{self.place} has no {name} split with labelled images. It has: {some(self.splits)}.")
        return [case for case in self.cases if case.split == wanted]


class NoLabelsError(WhyscanError):
    """There are images, but nothing says what they show."""

    def __init__(self, message: str, dataset: Dataset) -> None:
        super().__init__(message)
        self.dataset = dataset


def paths_of(source: Source) -> Sequence[Path]:
    return source.files if isinstance(source, Series) else [Path(source)] if isinstance(source, str | PathLike) else []


def files_of(sources: Iterable[Source]) -> list[Path]:
    return [path for source in sources for path in paths_of(source)]


def distinct(sources: Iterable[Source]) -> tuple[list[Source], list[int]]:
    """Each source once, and the place of each given one among them. Many questions are about one image."""
    places: dict[object, int] = {}
    once: list[Source] = []
    numbers = []
    for source in list(sources):  # an image in memory is known by its identity, so all must be alive at once
        key = source if isinstance(source, str | PathLike | bytes) else id(source)
        if key not in places:
            places[key] = len(once)
            once.append(source)
        numbers.append(places[key])
    return once, numbers


def one_form(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def name_key(name: str) -> str:
    """Names that differ only in letter case, spaces or Unicode form (as macOS stores them) are one name."""
    return one_form(name).casefold()


def split_named(name: str) -> str | None:
    return SPLIT_NAMES.get(name_key(name))


def one_spelling(cases: Sequence[Case]) -> list[Case]:
    """Give each class the spelling that most of its training images have."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        spellings[name_key(case.label)][case.label] += case.split == TRAIN
    chosen = {key: one_form(seen.most_common(1)[0][0]) for key, seen in spellings.items()}
    return [replace(case, label=chosen[name_key(case.label)]) for case in cases]


def class_numbers(labels: Iterable[str], classes: Sequence[str], place: object) -> list[int]:
    """Match labels to a model's classes by name, never by position."""
    numbers = {name_key(name): number for number, name in enumerate(classes)}
    labels = list(labels)
    if unknown := sorted({label for label in labels if name_key(label) not in numbers}):
        raise WhyscanError(
            f"{place} has images labelled {some(unknown)}, but the classes trained on are {some(classes)}. "
            "Give the same class the same name, or take those images out."
        )
    return [numbers[name_key(label)] for label in labels]
