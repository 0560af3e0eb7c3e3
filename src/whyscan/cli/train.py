"""`whyscan train`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from whyscan.cli import options as shared
from whyscan.cli.options import IMAGES_PANEL, MODEL_PANEL
from whyscan.cli.terminal import as_options, command, finish, say
from whyscan.errors import WhyscanError
from whyscan.settings import Runtime


def train(
    context: Context,
    data: shared.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model folder to write.")],
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="keep-cases (the default), keep, probe, zero-shot, a baseline such as coop, or module:Class. For "
            "questions, lapa-cases (the default) or lapa.",
            rich_help_panel=MODEL_PANEL,
        ),
    ] = None,
    backbone: shared.TrainingBackbone = None,
    preset: shared.PresetOption = "default",
    option: shared.Settings = None,
    concepts: shared.Concepts = None,
    annotations: shared.Annotations = None,
    concept_model: shared.ConceptModel = None,
    captions: shared.Captions = None,
    modality: shared.Modality = None,
    graph: shared.Graph = None,
    shots: Annotated[
        int | None, Option(metavar="N", help="Train on N images of each class.", rich_help_panel=IMAGES_PANEL)
    ] = None,
    fraction: Annotated[
        float | None, Option(metavar="F", help="Train on this part of each class.", rich_help_panel=IMAGES_PANEL)
    ] = None,
    seed: shared.Seed = 0,
    skip_unreadable: shared.SkipUnreadable = False,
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
    ray: shared.Ray = None,
) -> None:
    """Train a classifier on labelled images, or an answerer on questions."""
    from whyscan.api.choices import Choices, origin_of, train_either
    from whyscan.api.training import Selection
    from whyscan.classify.description import Description
    from whyscan.cli import results
    from whyscan.cli.invocation import without_paths
    from whyscan.data.files import announce
    from whyscan.data.layouts import read_dataset
    from whyscan.data.records import TEST, Layout
    from whyscan.images.reading import AS_SAVED
    from whyscan.model_folder import check_model_output
    from whyscan.outputs import check_files

    reading, settings = AS_SAVED.but(series, slice, window), shared.settings(option)
    layout = Layout(labels, match, sheet, image_column, label_column, group)
    dataset = read_dataset(data, layout, series)
    choices = Choices(
        method, settings, backbone, preset, seed, concepts, annotations, modality, concept_model, captions, graph
    )
    recipe, inputs = choices.recipe(dataset, reading), choices.inputs(dataset)
    check_model_output(output, inputs, force=force)
    check_files(results.outputs(report, predictions, with_images), inputs, model=output, force=force)
    announce(dataset.left_out)
    selection, runtime = Selection(shots, fraction, skip_unreadable), Runtime(device, precision, not no_cache, ray)
    score_test = bool(report or predictions)
    outcome = train_either(dataset, recipe, selection, runtime, score_test=score_test)
    use = ["ask", output, "IMAGE", "Your question?"] if dataset.has_questions else ["predict", output, "IMAGE"]
    outcome.save(output, force=force)

    said = outcome.model.description
    for evaluation in outcome.evaluations:
        results.show(evaluation, briefly=True)
        say()
    own = ["--method", method] if ":" in said.method else []
    if isinstance(said, Description):
        results.show_concepts(said)
        own += ["--captions", "URL"] * bool(said.captioner and said.captioner.served)
    say(f"Saved {output}: {outcome.summary}.")
    if TEST in dataset.splits and not score_test:
        say(f"Score it on the test split: {command('evaluate', output, data, *as_options(layout), *own)}")
    else:
        say(f"Use it: {command(*use, *own)}")
    if outcome.evaluations:
        scored, provenance = outcome.evaluations[-1], origin_of(outcome, dataset, without_paths(context))
        results.save(outcome.model, scored, provenance, runtime, report, predictions, with_images)
    elif score_test:
        raise WhyscanError("The model is saved, but there is no score to report. Add images, or a test split.")
    finish(outcome.unreadable)
