"""Predictions as JSON records and as spreadsheet rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from whyscan.classify.head import Judgement
from whyscan.errors import UnreadableImageError
from whyscan.evaluate.evaluation import Evaluation
from whyscan.images.read import Slice
from whyscan.report.concepts import stated
from whyscan.report.spreadsheet import write_csv
from whyscan.spool import Spool


def prediction(
    source: object,
    classes: Sequence[str],
    result: Judgement | UnreadableImageError,
    slice: Slice | None = None,
    concepts: Sequence[dict[str, Any]] = (),
) -> dict[str, Any]:
    """One item of `predict --json`."""
    if isinstance(result, UnreadableImageError):
        blank = {"label": None, "probability": None, "probabilities": None}
        return {"path": str(source), "status": "unreadable", **blank, "error": result.cause}
    shares = result.probabilities
    return (
        {
            "path": str(source),
            "status": result.status,
            "label": classes[int(shares.argmax())],
            "probability": float(shares.max()),
            "probabilities": dict(zip(classes, shares.tolist(), strict=True)),
            "candidates": result.names(classes),
        }
        | ({"slice": slice.number, "slices": slice.of} if slice else {})
        | ({"concepts": concepts} if concepts else {})
    )


def write_predictions(output: Path, classes: Sequence[str], records: Sequence[dict[str, Any]] | Spool) -> None:
    def findings(record: dict[str, Any]) -> dict[str, str]:
        return {found["name"]: "yes" if found["present"] else "no" for found in stated(record.get("concepts", ()))}

    keys = dict.fromkeys(key for record in records for key in record)
    columns = [key for key in keys if key not in ("probabilities", "candidates", "concepts", "error")]
    names = list(dict.fromkeys(name for record in records for name in findings(record)))
    rows = (
        [
            *map(record.get, columns),
            *map((record["probabilities"] or {}).get, classes),
            *map(findings(record).get, names),
            record.get("error"),
        ]
        for record in records
    )
    write_csv(
        output, [*columns, *(f"p({name})" for name in classes), *(f"has({name})" for name in names), "error"], rows
    )


def write_evaluated(output: Path, evaluation: Evaluation) -> None:
    """The rows behind an evaluation."""
    errors, classes, records = iter(evaluation.unreadable), evaluation.classes, []
    leaked = evaluation.leaked
    for index, (case, judged) in enumerate(zip(evaluation.cases, evaluation.judgements, strict=True)):
        record = prediction(case.source, classes, judged or next(errors), evaluation.slices[index])
        known = {"truth": classes[evaluation.labels[index]], "leaked": "yes" if leaked[index] else "no"}
        records.append({"path": record["path"]} | known | record)
    write_predictions(output, classes, records)
