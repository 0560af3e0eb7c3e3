"""An answerer's replies as JSON records and as spreadsheet rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from whyscan.answer.reply import Reply
from whyscan.evaluate.answers import AnswerEvaluation, is_closed
from whyscan.report.spreadsheet import write_csv

LISTS = ("alternatives", "support", "nearest_question", "reason", "candidates")


def reply_record(source: object, question: str, reply: Reply) -> dict[str, Any]:
    """One item of `predict --json`."""
    return {"path": str(source or ""), "question": question} | reply.as_json()


def write_replies(output: Path, records: Sequence[dict[str, Any]]) -> None:
    keys = dict.fromkeys(key for record in records for key in record)
    columns = [*(key for key in keys if key not in (*LISTS, "error")), "error"]
    write_csv(output, columns, ([*map(record.get, columns)] for record in records))


def write_answered(output: Path, evaluation: AnswerEvaluation) -> None:
    """The rows behind an evaluation."""
    records = []
    for row, right in zip(evaluation.rows, evaluation.right, strict=True):
        ticks = {
            "right": right,
            "closed": is_closed(row.case),
            "seen_image": row.seen_image,
            "seen_question": row.seen_question,
        }
        records.append(
            reply_record(row.case.source, row.case.question, row.reply)
            | {
                "truth": row.case.label,
                "blind_answer": row.blind,
                "category": row.case.asked and row.case.asked.category,
            }
            | {name: "yes" if value else "no" for name, value in ticks.items()}
        )
    write_replies(output, records)
