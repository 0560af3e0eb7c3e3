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
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    no_cache: shared.NoCache = False,
) -> None:
    """Classify images."""
    from whyscan.api.model import Answer, Model
    from whyscan.data.files import expand
    from whyscan.outputs import check_files
    from whyscan.report.predictions import prediction, write_predictions
    from whyscan.report.wording import probability

    loaded = Model.load(model, method, backbone)
    sources, classes = expand(inputs), loaded.description.classes
    check_files([output], sources, model=model, force=force)
    if loaded.head.temperature is None:
        log.warning("This model's probabilities are not calibrated: a class had too few training images.")
    answers = list(loaded.answers(sources, Runtime(device, precision, not no_cache)))
    records = [
        prediction(source, classes, answer.probabilities if isinstance(answer, Answer) else answer)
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
                (record["path"], record["label"], probability(record["probability"]))
                if record["label"] is not None
                else (record["path"], "(unreadable)", "")
                for record in records
            ]
        )
    finish(answer for answer in answers if isinstance(answer, UnreadableImageError))
