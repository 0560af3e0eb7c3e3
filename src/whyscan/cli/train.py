"""`whyscan train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from whyscan.cli import options as shared
from whyscan.cli.options import MODEL_PANEL
from whyscan.cli.terminal import as_options, command, finish, say
from whyscan.errors import WhyscanError, count
from whyscan.settings import DEFAULT_BACKBONE, DEFAULT_METHOD, Preset, Runtime

IMAGES_PANEL = "Which images"


def train(
    data: shared.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model folder to write.")],
    method: Annotated[
        str,
        Option(metavar="NAME", help="keep-cases, keep, probe, zero-shot or module:Class.", rich_help_panel=MODEL_PANEL),
    ] = DEFAULT_METHOD,
    backbone: shared.Backbone = DEFAULT_BACKBONE,
    preset: Annotated[Preset, Option(help="thorough encodes more crops.", rich_help_panel=MODEL_PANEL)] = "default",
    option: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A setting of the method. May be repeated.", rich_help_panel=MODEL_PANEL),
    ] = None,
    concepts: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML list of findings to look for.", rich_help_panel=MODEL_PANEL)
    ] = None,
    modality: Annotated[
        str | None, Option(metavar="TEXT", help="For the prompts, such as 'chest X-ray'.", rich_help_panel=MODEL_PANEL)
    ] = None,
    shots: Annotated[
        int | None, Option(metavar="N", help="Train on N images of each class.", rich_help_panel=IMAGES_PANEL)
    ] = None,
    fraction: Annotated[
        float | None, Option(metavar="F", help="Train on this part of each class.", rich_help_panel=IMAGES_PANEL)
    ] = None,
    seed: Annotated[int, Option(metavar="S", help="For the sample and the folds.", rich_help_panel=IMAGES_PANEL)] = 0,
    skip_unreadable: Annotated[
        bool, Option("--skip-unreadable", help="Go on without unreadable files.", rich_help_panel=IMAGES_PANEL)
    ] = False,
    report: shared.Report = None,
    with_images: shared.WithImages = False,
    predictions: shared.Predictions = None,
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
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    no_cache: shared.NoCache = False,
) -> None:
    """Train a classifier on labelled images."""
    from whyscan.api import training
    from whyscan.api.fitting import Recipe
    from whyscan.cli import results
    from whyscan.data.files import announce
    from whyscan.data.layouts import read_dataset
    from whyscan.data.records import TEST, Layout
    from whyscan.encoders.download import own_files
    from whyscan.images.reading import AS_SAVED
    from whyscan.model_folder import check_model_output
    from whyscan.outputs import check_files

    reading = AS_SAVED.but(series, slice, window)
    recipe = Recipe(method, _settings(option or []), backbone, preset, concepts, modality, seed, reading)
    layout = Layout(labels, match, sheet, image_column, label_column, group)
    dataset = read_dataset(data, layout, series)
    inputs = [*dataset.files, *own_files(backbone), *filter(None, [concepts])]
    check_model_output(output, inputs, force=force)
    check_files(results.outputs(report, predictions, with_images), inputs, model=output, force=force)
    announce(dataset.left_out)
    selection, runtime = training.Selection(shots, fraction, skip_unreadable), Runtime(device, precision, not no_cache)
    outcome = training.train(dataset, recipe, selection, runtime, score_test=bool(report or predictions))
    outcome.model.save(output, force=force)

    said = outcome.model.description
    for evaluation in outcome.evaluations:
        results.show(evaluation)
        say()
    say(f"Saved {output}: {count(len(said.classes), 'class')}, from {count(sum(said.training.images), 'image')}.")
    own = ["--method", method] if ":" in said.method else []
    if TEST in dataset.splits and not (report or predictions):
        say(f"Score it on the test split: {command('evaluate', output, data, *as_options(layout), *own)}")
    else:
        say(f"Use it: {command('predict', output, 'IMAGE', *own)}")
    if outcome.evaluations:
        results.save(said, outcome.evaluations[-1], report, predictions, with_images)
    elif report or predictions:
        raise WhyscanError("The model is saved, but there is no score to report. Add images, or a test split.")
    finish(outcome.unreadable)


def _settings(pairs: list[str]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise WhyscanError(f"--option {wrong[0]} has no value. Write it as NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in pairs)}
