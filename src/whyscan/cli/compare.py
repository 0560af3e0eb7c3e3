"""`whyscan compare`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from whyscan.cli import options as shared
from whyscan.cli.options import IMAGES_PANEL, OUTPUT_PANEL
from whyscan.cli.terminal import finish, say, say_json, say_table
from whyscan.errors import WhyscanError
from whyscan.progress import log
from whyscan.settings import Runtime


def compare(
    context: Context,
    data: shared.Data,
    methods: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Names, module:Class, a method with settings (keep+beta=0) or a paper's ablation (keep-table-4). "
            "By default, all that are quick on this computer.",
        ),
    ] = None,
    shots: Annotated[
        str, Option(metavar="1,4,16", help="Train on so many images of each class.", rich_help_panel=IMAGES_PANEL)
    ] = "",
    fractions: Annotated[
        str, Option(metavar="0.1,1", help="Train on these parts of each class.", rich_help_panel=IMAGES_PANEL)
    ] = "",
    seeds: Annotated[int, Option(metavar="N", help="How many, from --seed on.", rich_help_panel=IMAGES_PANEL)] = 3,
    seed: shared.Seed = 0,
    split: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="To score on: test, val, or train to cross-validate. The first of these that there is.",
            rich_help_panel=IMAGES_PANEL,
        ),
    ] = None,
    limit: Annotated[
        int | None, Option(metavar="N", help="Score only N cases, drawn at random.", rich_help_panel=IMAGES_PANEL)
    ] = None,
    skip_unreadable: shared.SkipUnreadable = False,
    backbone: shared.TrainingBackbone = None,
    preset: shared.PresetOption = "default",
    option: shared.Settings = None,
    concepts: shared.Concepts = None,
    annotations: shared.Annotations = None,
    concept_model: shared.ConceptModel = None,
    captions: shared.Captions = None,
    modality: shared.Modality = None,
    graph: shared.Graph = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.csv", help="Save a row for each seed.", rich_help_panel=OUTPUT_PANEL),
    ] = None,
    report: shared.Report = None,
    json: shared.Json = False,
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
    """Score several methods on the same images, by how many they may learn from."""
    from whyscan.api.choices import Choices
    from whyscan.api.comparing import running
    from whyscan.api.comparing.trials import Plan
    from whyscan.cli.invocation import without_paths
    from whyscan.data.files import announce
    from whyscan.data.layouts import read_dataset
    from whyscan.data.records import Layout
    from whyscan.images.reading import AS_SAVED
    from whyscan.outputs import check_files
    from whyscan.report import comparison, page
    from whyscan.report.provenance import Provenance

    reading, settings = AS_SAVED.but(series, slice, window), shared.settings(option)
    amounts = _numbers("--shots", shots, int, "1,4,16"), _numbers("--fractions", fractions, float, "0.1,0.5,1")
    plan = Plan(*amounts, seeds, split, limit, skip_unreadable)
    dataset = read_dataset(data, Layout(labels, match, sheet, image_column, label_column, group), series)
    choices = Choices(
        None, settings, backbone, preset, seed, concepts, annotations, modality, concept_model, captions, graph
    )
    recipe = choices.recipe(dataset, reading)
    check_files([output, report], choices.inputs(dataset), force=force)
    announce(dataset.left_out)
    named = None if methods is None else methods.split(",")
    found = running.compare(dataset, recipe, named, plan, Runtime(device, precision, not no_cache, ray))
    if output:
        comparison.write_table(output, found)
        log.info("Saved the table as %s.", output)
    if report:
        page.write_comparison(report, found, Provenance(without_paths(context), dataset))
        log.info("Saved the report as %s.", report)
    if json:
        say_json(found.as_json())
    else:
        say(comparison.title(found))
        tables = {comparison.heading(found, amount): comparison.table(found, amount) for amount in found.amounts}
        for heading, rows in (
            tables | {"Learning curves": comparison.curves(found)} if len(tables) > 1 else tables
        ).items():
            say()
            say(heading)
            say_table(rows, numbers=True)
        say()
    for note in found.notes:
        (log.info if json else say)(f"Note: {note}")
    finish(found.unreadable)


def _numbers[T](option: str, text: str, kind: Callable[[str], T], example: str) -> list[T]:
    try:
        return [kind(word) for word in text.split(",") if word.strip()]
    except ValueError:
        raise WhyscanError(f"{option} is {text!r}. Give numbers with commas between them, such as {example}.") from None
