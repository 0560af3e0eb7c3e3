"""`whyscan predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from whyscan.cli import options as shared
from whyscan.cli.terminal import finish, say_json, say_table
from whyscan.errors import UnreadableImageError, WhyscanError, count
from whyscan.progress import log
from whyscan.settings import Runtime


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
    sheet: shared.Sheet = None,
    image_column: shared.ImageColumn = None,
    series: shared.SeriesText = None,
    slice: shared.SliceNumber = None,
    window: shared.WindowText = None,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    no_cache: shared.NoCache = False,
) -> None:
    """Classify images, or answer a table of questions."""
    from whyscan.api.model import Answer, Model
    from whyscan.api.models import open_model
    from whyscan.data.files import expand
    from whyscan.data.records import Layout, files_of
    from whyscan.encoders.download import own_files
    from whyscan.outputs import check_files
    from whyscan.report.predictions import prediction, write_predictions
    from whyscan.report.wording import probability

    loaded, runtime = open_model(model, method, backbone), Runtime(device, precision, not no_cache)
    reading = loaded.description.reading.but(series, slice, window)
    own = own_files(loaded.backbone.name) if loaded.backbone else []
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
    answers = list(loaded.answers(sources, runtime, reading))
    records = [
        prediction(source, classes, answer.probabilities, answer.slice)
        if isinstance(answer, Answer)
        else prediction(source, classes, answer)
        for source, answer in zip(sources, answers, strict=True)
    ]
    if output:
        write_predictions(output, classes, records)
        log.info("Saved %s as %s.", count(len(records), "prediction"), output)
    if json:
        say_json(records)
    elif not output:
        say_table(
            [
                (record["path"], record["label"], probability(record["probability"]), answer.slice or "")
                if isinstance(answer, Answer)
                else (record["path"], "(unreadable)", "", "")
                for record, answer in zip(records, answers, strict=True)
            ]
        )
    finish(answer for answer in answers if isinstance(answer, UnreadableImageError))
