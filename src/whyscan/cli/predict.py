"""`whyscan predict`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from whyscan.cli import options as shared
from whyscan.cli.terminal import finish, say_json_list, say_table
from whyscan.errors import UnreadableImageError, WhyscanError, count
from whyscan.progress import log
from whyscan.settings import Runtime
from whyscan.spool import Spool


def predict(
    model: shared.ModelFolder,
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Images or folders. For an answerer, a table of questions.")
    ],
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE.csv", help="Save a table.")] = None,
    json: shared.Json = False,
    force: shared.Force = False,
    method: shared.OwnMethod = None,
    backbone: shared.MovedBackbone = None,
    annotations: shared.Annotations = None,
    concept_model: shared.ConceptModel = None,
    captions: shared.Captions = None,
    sheet: shared.Sheet = None,
    image_column: shared.ImageColumn = None,
    series: shared.SeriesText = None,
    slice: shared.SliceNumber = None,
    window: shared.WindowText = None,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    no_cache: shared.NoCache = False,
    ray: shared.Ray = None,
) -> None:
    """Classify images, or answer a table of questions."""
    from whyscan.api.annotating import ticks_for
    from whyscan.api.model import Answer, Model, record_of
    from whyscan.api.models import open_model
    from whyscan.data.files import expand
    from whyscan.data.records import Layout, files_of
    from whyscan.outputs import check_files
    from whyscan.report.predictions import write_predictions

    loaded, runtime = (
        open_model(model, method, backbone, concept_model, captions),
        Runtime(device, precision, not no_cache, ray),
    )
    if annotations and not isinstance(loaded, Model):
        raise WhyscanError(f"--annotations is for classifiers, and {model} is an answerer. Leave it out.")
    reading = loaded.description.reading.but(series, slice, window)
    own = [*loaded.own_files, *filter(None, [annotations])]
    if not isinstance(loaded, Model):
        from whyscan.cli import predict_questions

        rows = predict_questions.rows_to_answer(inputs, Layout(sheet=sheet, image_column=image_column), model)
        check_files([output], [*inputs, *{row.source for row in rows if row.source}, *own], model=model, force=force)
        predict_questions.predict(loaded, rows, runtime, reading, output, json)
        return
    if sheet or image_column:
        raise WhyscanError(f"--sheet and --image-column are for tables of questions, and {model} is a classifier.")
    sources, classes = expand(inputs, reading.series), loaded.description.classes
    check_files([output], [*files_of(sources), *own], model=model, force=force)
    ticks = ticks_for(loaded.description, annotations, sources, reading) if annotations else []
    taught, tally = [detector.source == "taught" for detector in loaded.description.detectors], Counter[str]()

    def record(source: object, answer: Answer | UnreadableImageError) -> dict[str, Any]:
        if isinstance(answer, Answer):
            tally.update([answer.judgement.status, *["far"] * (not answer.concepts.in_reach[taught].all())])
        return record_of(loaded.description, source, answer)

    records = Spool(map(record, sources, loaded.answers(sources, runtime, reading, ticks), strict=True))
    for status, meaning in (
        ("unsure", "another class cannot be ruled out"),
        ("unfamiliar", "unlike those of training"),
    ):
        if tally[status]:
            log.warning("%s for %s: %s.", status.capitalize(), count(tally[status], "image"), meaning)
    if tally["far"]:
        log.warning("Findings are withheld for %s, unlike those that were ticked.", count(tally["far"], "image"))
    if output:
        write_predictions(output, classes, records)
        log.info("Saved %s as %s.", count(len(sources), "prediction"), output)
    if json:
        say_json_list(records)
    elif not output:
        say_table(map(_line, records))
    finish(UnreadableImageError(record["path"], record["error"]) for record in records if "error" in record)


def _line(record: dict[str, Any]) -> tuple[object, ...]:
    from whyscan.images.read import Slice
    from whyscan.report.concepts import findings_line
    from whyscan.report.wording import probability

    if "error" in record:
        return record["path"], "(unreadable)", "", "", "", ""
    return (
        record["path"],
        record["label"],
        probability(record["probability"]),
        "" if record["status"] == "ok" else record["status"],
        Slice(record["slice"], record["slices"]) if "slice" in record else "",
        findings_line(record.get("concepts", ())),
    )
