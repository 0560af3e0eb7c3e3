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
    labels: shared.Labels = None,
    match: shared.Match = None,
    sheet: shared.Sheet = None,
    image_column: shared.ImageColumn = None,
    label_column: shared.LabelColumn = None,
    group: shared.Group = None,
    series: shared.SeriesText = None,
    slice: shared.SliceNumber = None,
    window: shared.WindowText = None,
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
    from whyscan.data.records import Layout
    from whyscan.encoders.download import own_files
    from whyscan.outputs import check_files

    loaded = Model.load(model, method, backbone)
    reading, layout = (
        loaded.description.reading.but(series, slice, window),
        Layout(labels, match, sheet, image_column, label_column, group),
    )
    dataset = read_dataset(data, layout, reading.series, loaded.description.classes)
    inputs = [*dataset.files, *own_files(loaded.backbone.name)]
    check_files(results.outputs(report, predictions, with_images), inputs, model=model, force=force)
    announce(dataset.left_out)
    evaluation = scoring.evaluate(loaded, dataset, split, Runtime(device, precision, not no_cache), reading)
    results.save(loaded.description, evaluation, report, predictions, with_images)
    if json:
        say_json(evaluation.as_json())
    else:
        results.show(evaluation)
    finish([*dataset.unreadable, *evaluation.unreadable])
