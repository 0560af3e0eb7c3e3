"""`whyscan predict` on a table of questions."""

from pathlib import Path

from whyscan.answer.reply import Reply
from whyscan.api.answer_model import AnswerModel
from whyscan.cli.terminal import command, finish, say_json, say_table
from whyscan.data import sheets
from whyscan.data.files import announce
from whyscan.data.label_rows import open_labels
from whyscan.data.questions import Unanswered, read_unanswered
from whyscan.data.records import Layout
from whyscan.data.vqa_med import read_vqa_med_questions
from whyscan.data.wording import question_problem
from whyscan.errors import UnreadableImageError, WhyscanError, count
from whyscan.images.reading import Reading
from whyscan.progress import log
from whyscan.report.answer_tables import reply_record, write_replies
from whyscan.report.wording import probability
from whyscan.settings import Runtime


def rows_to_answer(tables: list[Path], layout: Layout, model: Path) -> list[Unanswered]:
    rows = []
    for table in tables:
        if table.is_dir() or table.suffix.lower() not in (*sheets.SUFFIXES, ".json"):
            raise WhyscanError(
                f"{model} answers questions, so give a table with the columns image and question, not {table}. "
                f"For one image: {command('ask', model, 'IMAGE', 'Your question?')}"
            )
        if listed := read_vqa_med_questions(table):
            rows += listed
            continue
        found, left_out = read_unanswered(open_labels(table, layout), layout)
        announce(left_out)
        rows += found
    return rows


def predict(
    model: AnswerModel, rows: list[Unanswered], runtime: Runtime, reading: Reading, output: Path | None, json: bool
) -> None:
    """A row without a question or an image keeps its place, with its error."""
    problems = [question_problem(row.question) if row.source else "the row names no image" for row in rows]
    good = [
        (row.source, row.question) for row, problem in zip(rows, problems, strict=True) if row.source and not problem
    ]
    answered = iter(model.replies([source for source, _ in good], [text for _, text in good], runtime, reading))
    replies = [Reply("unreadable", error=problem) if problem else next(answered) for problem in problems]
    records = [reply_record(row.source, row.question, reply) for row, reply in zip(rows, replies, strict=True)]
    if output:
        write_replies(output, records)
        log.info("Saved %s as %s.", count(len(records), "answer"), output)
    if json:
        say_json(records)
    elif not output:
        say_table([(row.source or "", row.question, *_shown(reply)) for row, reply in zip(rows, replies, strict=True)])
    bad = {
        (row.source, reply.error)
        for row, reply, problem in zip(rows, replies, problems, strict=True)
        if reply.error and not problem
    }
    finish(
        [
            *(
                UnreadableImageError(f"question {number}", problem)
                for number, problem in enumerate(problems, 1)
                if problem
            ),
            *(UnreadableImageError(str(source), error) for source, error in sorted(bad)),
        ]
    )


def _shown(reply: Reply) -> tuple[str | None, str]:
    if reply.status in ("unfamiliar", "unreadable"):
        return f"({reply.status})", ""
    return reply.answer, probability(reply.probability or 0) + " (unsure)" * (reply.status == "unsure")
