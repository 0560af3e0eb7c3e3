"""`whyscan predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from whyscan.cli import options as shared
from whyscan.cli.terminal import finish, say_json, say_table
from whyscan.errors import UnreadableImageError, count
from whyscan.progress import log
from whyscan.settings import Runtime


def predict(
    model: shared.ModelFolder,
    inputs: shared.Inputs,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE.csv", help="Save a table.")] = None,
    json: shared.Json = False,
    force: shared.Force = False,
    method: shared.OwnMethod = None,
    backbone: shared.MovedBackbone = None,
    series: shared.SeriesText = None,
    slice: shared.SliceNumber = None,
    window: shared.WindowText = None,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    no_cache: shared.NoCache = False,
) -> None:
    """Classify images."""
    from whyscan.api.model import Answer, Model
    from whyscan.data.files import expand
    from whyscan.data.records import files_of
    from whyscan.encoders.download import own_files
    from whyscan.outputs import check_files
    from whyscan.report.predictions import prediction, write_predictions
    from whyscan.report.wording import probability

    loaded = Model.load(model, method, backbone)
    reading, classes = loaded.description.reading.but(series, slice, window), loaded.description.classes
    sources = expand(inputs, reading.series)
    files = [*files_of(sources), *own_files(loaded.backbone.name)]
    check_files([output], files, model=model, force=force)
    answers = list(loaded.answers(sources, Runtime(device, precision, not no_cache), reading))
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
