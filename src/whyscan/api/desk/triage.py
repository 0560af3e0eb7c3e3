"""A folder's predictions, the most doubtful first, and the labels that a person gives them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from whyscan.api.desk.ledger import Key, Ledger, open_ledger
from whyscan.api.desk.library import Shelved
from whyscan.api.desk.pile import Pile
from whyscan.api.desk.workspace import Workspace
from whyscan.api.model import Model, record_of
from whyscan.data.files import expand
from whyscan.errors import WhyscanError, some
from whyscan.images.reading import Reading
from whyscan.report.concepts import findings_line
from whyscan.report.predictions import write_predictions

LABEL = "label"
BY_DOUBT = ("unfamiliar", "unsure", "ok", "unreadable")


@dataclass(frozen=True)
class Triage:
    model: str
    folder: Path
    classes: Sequence[str]
    reading: Reading
    images: Pile
    records: Sequence[dict[str, Any]]
    ledger: Ledger
    keys: Sequence[Key]

    def summary(self) -> dict[str, Any]:
        statuses, labels = Counter(record["status"] for record in self.records), self.ledger.cells(LABEL)
        return {
            "model": self.model,
            "folder": str(self.folder),
            "classes": self.classes,
            "images": len(self.records),
            "statuses": {status: statuses[status] for status in BY_DOUBT if statuses[status]},
            "labelled": sum(key in labels for key in self.keys),
            "table": str(self.ledger.file),
        }

    def items(self, order: Literal["doubt", "path"], start: int, most: int) -> list[dict[str, Any]]:
        numbers, labels = list(range(len(self.records))), self.ledger.cells(LABEL)
        if order == "doubt":
            doubts = [(BY_DOUBT.index(record["status"]), record["probability"] or 0) for record in self.records]
            numbers.sort(key=doubts.__getitem__)
        return [
            {"number": number, **(record := self.records[number]), "your_label": labels.get(self.keys[number])}
            | {"findings": findings_line(record.get("concepts", ()))}
            for number in numbers[start : start + most]
        ]

    def correct(self, number: int, label: str | None) -> None:
        """Only what a person has chosen goes into the table: a model must not learn from its own guesses."""
        self.images.check(number)
        if label is not None and label not in self.classes:
            raise WhyscanError(f"The model has no class {label}. Choose from: {some(self.classes, 30)}.")
        if label and self.records[number]["status"] == "unreadable":
            raise WhyscanError("This image cannot be read, so training could not use its label. Mend the file first.")
        self.ledger.write(self.keys[number], LABEL, label or "")

    def export(self, output: Path) -> None:
        """As `predict` writes it, but `label` is the person's where there is one, and `predicted` is the model's."""
        labels, rows = self.ledger.cells(LABEL), []
        for key, record in zip(self.keys, self.records, strict=True):
            own = {LABEL: labels.get(key, record[LABEL]), "reviewed": "yes" if key in labels else "no"}
            rows.append({"path": record["path"], **own, "predicted": record[LABEL]} | record | own)
        write_predictions(output, self.classes, rows)


def run_triage(workspace: Workspace, name: str, shelved: Shelved, folder: Path) -> Triage:
    model = shelved.open()
    assert isinstance(model, Model)
    said = model.description
    sources = expand([folder], said.reading.series)
    pile, answers = Pile(sources), model.answers(sources, workspace.runtime)
    records = [record_of(said, source, answer) for source, answer in zip(sources, answers, strict=True)]
    ledger = open_ledger(workspace, "labels", folder, sorted(said.classes))
    return Triage(name, folder, said.classes, said.reading, pile, records, ledger, list(map(ledger.key, sources)))
