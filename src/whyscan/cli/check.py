"""`whyscan check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from whyscan.cli import options as shared
from whyscan.cli.terminal import as_options, command, finish, say, say_json, say_table
from whyscan.errors import WhyscanError, count
from whyscan.progress import log

if TYPE_CHECKING:
    from whyscan.evaluate.findings import Findings

MOST_LISTED = 10


def check(
    data: shared.Data,
    manifest: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Save a table of the images, to edit and then train on.")
    ] = None,
    json: shared.Json = False,
    force: shared.Force = False,
    labels: shared.Labels = None,
    match: shared.Match = None,
    sheet: shared.Sheet = None,
    image_column: shared.ImageColumn = None,
    label_column: shared.LabelColumn = None,
    group: shared.Group = None,
    series: shared.SeriesText = None,
    slice: shared.SliceNumber = None,
    window: shared.WindowText = None,
    no_cache: shared.NoCache = False,
) -> None:
    """Say what a data set holds, what is left out, and what leaks."""
    from whyscan.api import checking
    from whyscan.data.layouts import read_dataset
    from whyscan.data.patients import with_patients
    from whyscan.data.records import Case, Layout, NoLabelsError
    from whyscan.images.reading import AS_SAVED
    from whyscan.outputs import check_files
    from whyscan.report.manifest import notes_on, write_manifest

    reading = AS_SAVED.but(series, slice, window)
    try:
        dataset = read_dataset(data, Layout(labels, match, sheet, image_column, label_column, group), series)
    except NoLabelsError as error:
        if not (manifest and error.dataset.unlabelled):
            raise
        log.warning("%s", error)
        dataset = error.dataset
    if manifest and dataset.has_questions:
        raise WhyscanError(f"A manifest lists images and their classes, and {data} holds questions. Leave it out.")
    check_files([manifest], dataset.files, force=force)
    findings = checking.check(dataset, reading, cache=not no_cache)
    if manifest:
        # Where there are splits, an image without a label has none either.
        split = "" if len(dataset.splits) > 1 else "train"
        blank = with_patients([Case(source, "", split) for source in dataset.unlabelled])
        write_manifest(manifest, [*dataset.cases, *blank], notes_on(findings))
        fill = f" Fill in its {count(len(blank), 'empty label')}." if blank else ""
        asked = as_options(reading)
        log.info("Saved %s.%s To train on it: %s", manifest, fill, command("train", manifest, "-o", "model", *asked))
    if json:
        say_json(findings.as_json())
    elif dataset.cases:
        _show(findings)
    finish(findings.unreadable, quietly=not json)


def _show(findings: Findings) -> None:
    from whyscan.report.findings_wording import UNREADABLE, facts, problems, sizes

    say_table(sizes(findings), numbers=True)
    say()
    say_table(facts(findings))
    for heading, lines in problems(findings).items():
        say()
        say(f"{heading}: {len(lines):,}")
        for line in (listed := lines if heading == UNREADABLE else lines[:MOST_LISTED]):
            say(f"  {line}")
        if more := len(lines) - len(listed):
            say(f"  and {more:,} more, which --json lists")
    if findings.shortcut and findings.shortcut.warning:
        say()
        say(f"Shortcut: {findings.shortcut.warning}")
