"""`whyscan evaluate`."""

from typing import Annotated

from typer import Context, Option

from whyscan.cli import options as shared
from whyscan.cli.terminal import finish, say_json
from whyscan.errors import WhyscanError
from whyscan.settings import Runtime


def evaluate(
    context: Context,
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
    annotations: shared.Annotations = None,
    concept_model: shared.ConceptModel = None,
    captions: shared.Captions = None,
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
    ray: shared.Ray = None,
) -> None:
    """Score a model on labelled images, or on questions with their answers."""
    from whyscan.api import scoring
    from whyscan.api.annotating import annotated_dataset
    from whyscan.api.model import Model
    from whyscan.api.models import open_model
    from whyscan.cli import results
    from whyscan.cli.invocation import without_paths
    from whyscan.data.files import announce
    from whyscan.data.layouts import read_dataset
    from whyscan.data.records import Layout
    from whyscan.outputs import check_files
    from whyscan.report.provenance import Provenance

    loaded, runtime = (
        open_model(model, method, backbone, concept_model, captions),
        Runtime(device, precision, not no_cache, ray),
    )
    if annotations and not isinstance(loaded, Model):
        raise WhyscanError(f"--annotations is for classifiers, and {model} is an answerer. Leave it out.")
    reading = loaded.description.reading.but(series, slice, window)
    classes = loaded.description.classes if isinstance(loaded, Model) else ()
    dataset = read_dataset(
        data, Layout(labels, match, sheet, image_column, label_column, group), reading.series, classes
    )
    inputs = [*dataset.files, *loaded.own_files, *filter(None, [annotations])]
    check_files(results.outputs(report, predictions, with_images), inputs, model=model, force=force)
    announce(dataset.left_out)
    evaluation: results.Either
    if isinstance(loaded, Model):
        dataset = annotated_dataset(loaded.description, annotations, dataset, reading)
        evaluation = scoring.evaluate(loaded, dataset, split, runtime, reading)
    else:
        from whyscan.api.answer_scoring import evaluate_answers

        evaluation = evaluate_answers(loaded, dataset, split, runtime, reading)
    results.save(
        loaded, evaluation, Provenance(without_paths(context), dataset), runtime, report, predictions, with_images
    )
    if json:
        say_json(evaluation.as_json())
    else:
        results.show(evaluation)
    finish([*dataset.unreadable, *evaluation.unreadable])
