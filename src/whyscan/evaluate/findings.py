"""What `whyscan check` finds in a data set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from whyscan.data.records import Case, Dataset
from whyscan.data.survey import Seen
from whyscan.errors import UnreadableImageError
from whyscan.evaluate.answers import is_closed
from whyscan.evaluate.leaks import Leaks
from whyscan.evaluate.shortcuts import Shortcut
from whyscan.images.reading import Window
from whyscan.images.series import Series


@dataclass(frozen=True)
class Findings:
    dataset: Dataset
    unreadable: Sequence[UnreadableImageError]
    cases: Sequence[Case]
    """Those that can be read. `seen`, `leaks` and `conflicts` go by their places here."""
    seen: Sequence[Seen]
    leaks: Leaks
    conflicts: Sequence[Sequence[int]]
    groups: int
    shortcut: Shortcut | None
    window: Window | None

    @property
    def splits(self) -> dict[str, dict[str, int]]:
        """Each class's images, or else the open and the closed questions."""
        found = {split: Counter(map(_class_of, self.dataset.split(split))) for split in self.dataset.splits}
        return {split: dict(sorted(counts.items())) for split, counts in found.items()}

    @property
    def kinds(self) -> dict[str, int]:
        kinds = Counter(
            f"{image.acquisition.modality} {image.acquisition.kind}".strip()
            + " series" * isinstance(case.source, Series)
            for case, image in zip(self.cases, self.seen, strict=True)
        )
        return dict(kinds.most_common())

    @property
    def concepts(self) -> dict[str, dict[str, int]]:
        ticks = Counter(tick for case in self.dataset.cases for tick in case.concepts.items())
        return {name: {"present": ticks[name, True], "absent": ticks[name, False]} for name, _ in ticks}

    @property
    def patients(self) -> int | None:
        return len({case.whose for case in self.dataset.cases if case.patient}) or None

    @property
    def with_text(self) -> list[int]:
        return [index for index, image in enumerate(self.seen) if image.has_text]

    def name(self, index: int) -> str:
        return str(self.cases[index].source)

    def whose(self, index: int) -> str | None:
        """As it is written."""
        return self.cases[index].patient or self.cases[index].whose

    def as_json(self) -> dict[str, Any]:
        name = self.name
        return {
            "splits": self.splits,
            "unreadable": [error.as_json() for error in self.unreadable],
            "leaks": [{"path": name(copy), "copy_of": name(of)} for copy, of in self.leaks.copy_of.items()],
            "shared_patients": [
                {
                    "path": name(index),
                    "patient": self.whose(index),
                    "also_in": name(other),
                }
                for index, other in self.leaks.same_patient.items()
            ],
            "conflicts": [[{"path": name(i), "label": self.cases[i].label} for i in some] for some in self.conflicts],
            "left_out": [
                {"path": str(item.what), "reason": item.reason} | ({"key": item.key} if item.key else {})
                for item in self.dataset.left_out
            ],
            "kinds": self.kinds,
            "patients": self.patients,
            "groups": self.groups,
            "grouped_by": self.dataset.grouped_by(self.cases),
            "concepts": self.concepts,
            "window": self.window,
            "shortcut": self.shortcut and self.shortcut.model_dump(),
            "burnt_in_text": [name(index) for index in self.with_text],
        }


def _class_of(case: Case) -> str:
    return case.label if case.asked is None else "closed questions" if is_closed(case) else "open questions"
