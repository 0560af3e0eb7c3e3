"""`whyscan train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from whyscan.cli import options as shared
from whyscan.cli.options import KNOWLEDGE_PANEL, MODEL_PANEL
from whyscan.cli.terminal import as_options, command, finish, say
from whyscan.errors import WhyscanError
from whyscan.settings import DEFAULT_BACKBONE, DEFAULT_METHOD, Preset, Runtime

if TYPE_CHECKING:
    from whyscan.api.answer_training import AnswerOutcome

IMAGES_PANEL = "Which images"


def train(
    context: Context,
    data: shared.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model folder to write.")],
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="keep-cases (the default), keep, probe, zero-shot or module:Class. For questions, lapa-cases (the "
            "default) or lapa.",
            rich_help_panel=MODEL_PANEL,
        ),
    ] = None,
    backbone: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A SigLIP or CLIP model, or Swin for --preset paper: its name or its folder.",
            rich_help_panel=MODEL_PANEL,
        ),
    ] = None,
    preset: Annotated[
        Preset, Option(help="thorough does more work. paper fine-tunes LaPA's encoders.", rich_help_panel=MODEL_PANEL)
    ] = "default",
    option: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="A setting of the method. May be repeated.", rich_help_panel=MODEL_PANEL),
    ] = None,
    concepts: Annotated[
        Path | None,
        Option(metavar="FILE", help="A YAML list of findings to look for.", rich_help_panel=KNOWLEDGE_PANEL),
    ] = None,
    annotations: shared.Annotations = None,
    concept_model: shared.ConceptModel = None,
    captions: shared.Captions = None,
    modality: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="'chest X-ray', 'brain MRI' and 'dermoscopy' bring concepts.",
            rich_help_panel=KNOWLEDGE_PANEL,
        ),
    ] = None,
    graph: Annotated[
        Path | None,
        Option(metavar="PATH", help="For questions: organs and their diseases.", rich_help_panel=KNOWLEDGE_PANEL),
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
    """Train a classifier on labelled images, or an answerer on questions."""
    from whyscan.api import training
    from whyscan.classify.description import Description
    from whyscan.cli import results
    from whyscan.cli.invocation import without_paths
    from whyscan.data.files import announce
    from whyscan.data.layouts import read_dataset
    from whyscan.data.records import TEST, Layout
    from whyscan.encoders.download import own_files
    from whyscan.images.reading import AS_SAVED
    from whyscan.knowledge.graph import graph_files
    from whyscan.model_folder import check_model_output
    from whyscan.outputs import check_files
    from whyscan.report.provenance import Provenance

    reading, settings = AS_SAVED.but(series, slice, window), _settings(option or [])
    layout = Layout(labels, match, sheet, image_column, label_column, group)
    dataset = read_dataset(data, layout, series)
    for_classes = {"--concepts": concepts, "--annotations": annotations, "--modality": modality}
    for_classes |= {"--concept-model": concept_model, "--captions": captions}
    others = for_classes if dataset.has_questions else {"--graph": graph}
    for name in filter(others.get, others):
        held = "questions" if dataset.has_questions else "classes"
        raise WhyscanError(f"{name} is not for {held}, which {data} holds. Leave it out.")
    inputs = [*dataset.files, *filter(None, [concepts, annotations]), *graph_files(graph or dataset.graph)]
    inputs += [
        file for name in (backbone, settings.get("text_encoder"), concept_model, captions) for file in own_files(name)
    ]
    check_model_output(output, inputs, force=force)
    check_files(results.outputs(report, predictions, with_images), inputs, model=output, force=force)
    announce(dataset.left_out)
    selection, runtime = training.Selection(shots, fraction, skip_unreadable), Runtime(device, precision, not no_cache)
    score_test = bool(report or predictions)
    outcome: training.Outcome | AnswerOutcome
    if dataset.has_questions:
        from whyscan.api.answer_fitting import AnswerRecipe
        from whyscan.api.answer_training import train_answerer

        asking = AnswerRecipe(method, settings, backbone, preset, graph, seed, reading)
        outcome = train_answerer(dataset, asking, selection, runtime, score_test=score_test)
        use = ["ask", output, "IMAGE", "Your question?"]
    else:
        from whyscan.api.recipe import Recipe

        named = method or DEFAULT_METHOD, settings, backbone or DEFAULT_BACKBONE
        recipe = Recipe(*named, preset, concepts, modality, seed, reading, annotations, concept_model, captions)
        outcome = training.train(dataset, recipe, selection, runtime, score_test=score_test)
        use = ["predict", output, "IMAGE"]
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
        scored = outcome.evaluations[-1]
        skipped = len(outcome.unreadable) - len(dataset.unreadable) - len(scored.unreadable)
        provenance = Provenance(without_paths(context), dataset, skipped)
        results.save(outcome.model, scored, provenance, runtime, report, predictions, with_images)
    elif score_test:
        raise WhyscanError("The model is saved, but there is no score to report. Add images, or a test split.")
    finish(outcome.unreadable)


def _settings(pairs: list[str]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise WhyscanError(f"--option {wrong[0]} has no value. Write it as NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in pairs)}
