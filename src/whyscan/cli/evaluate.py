"""`whyscan evaluate`."""

from typing import Annotated

from typer import Option

from whyscan.cli import options as shared
from whyscan.cli.terminal import finish, say_json
from whyscan.settings import Runtime


def evaluate(
    model: shared.ModelFolder,
    data: shared.Data,
    split: Annotated[str | None, Option(metavar="NAME", help="train, val or test. The last that there is.")] = None,
    report: shared.Report = None,
    with_images: shared.WithImages = False,
    predictions: shared.Predictions = None,
    json: shared.Json = False,
    force: shared.Force = False,
    method: shared.OwnMethod = None,
    backbone: shared.MovedBackbone = None,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    no_cache: shared.NoCache = False,
) -> None:
    """Score a model on labelled images."""
    from whyscan.api import scoring
    from whyscan.api.model import Model
    from whyscan.cli import results
    from whyscan.data.files import announce
    from whyscan.data.layouts import read_dataset
    from whyscan.outputs import check_files

    loaded = Model.load(model, method, backbone)
    dataset = read_dataset(data)
    check_files([report, predictions], results.files_of(dataset), model=model, force=force)
    announce(dataset.left_out)
    evaluation = scoring.evaluate(loaded, dataset, split, Runtime(device, precision, not no_cache))
    results.save(loaded.description, evaluation, report, predictions, with_images)
    if json:
        say_json(evaluation.as_json())
    else:
        results.show(evaluation)
    finish(evaluation.unreadable)
