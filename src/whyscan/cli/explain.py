"""`whyscan explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from whyscan.cli import options as shared
from whyscan.cli.terminal import command, finish, say, say_json, say_table
from whyscan.errors import UnreadableImageError, WhyscanError
from whyscan.progress import log
from whyscan.settings import Runtime

if TYPE_CHECKING:
    from whyscan.api.explanation import Explanation


def explain(
    model: shared.ModelFolder,
    image: shared.OneImage,
    question: Annotated[str | None, Argument(metavar="[QUESTION]", help="For an answerer, in quotation marks.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE.html", help="Save a page.")] = None,
    heatmap: Annotated[Path | None, Option(metavar="FILE.npy", help="Save the heat map as an array.")] = None,
    corrections: Annotated[
        list[str] | None, Option("--set", metavar="CONCEPT=yes|no", help="Correct a finding. May be repeated.")
    ] = None,
    with_images: shared.WithImages = False,
    json: shared.Json = False,
    force: shared.Force = False,
    method: shared.OwnMethod = None,
    backbone: shared.MovedBackbone = None,
    concept_model: shared.ConceptModel = None,
    captions: shared.Captions = None,
    series: shared.SeriesText = None,
    slice: shared.SliceNumber = None,
    window: shared.WindowText = None,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    no_cache: shared.NoCache = False,
    ray: shared.Ray = None,
) -> None:
    """Show why a model says what it says of one image."""
    from whyscan.api import explaining
    from whyscan.api.model import Model
    from whyscan.api.models import open_model
    from whyscan.data.wording import check_question
    from whyscan.images.read import is_image
    from whyscan.outputs import check_files, key_of

    given, runtime = explaining.read_corrections(corrections or []), Runtime(device, precision, not no_cache, ray)
    if not image.exists():
        raise WhyscanError(f"{image} does not exist. Give an image.")
    if with_images and not output:
        raise WhyscanError("--with-images puts the similar cases' pictures on a page. Name one with -o.")
    loaded = open_model(model, method, backbone, concept_model, captions)
    reading = loaded.description.reading.but(series, slice, window)
    inputs = [image, *filter(is_image, filter(Path.is_file, image.rglob("*"))), *loaded.own_files]
    check_files([output, output and key_of(output), heatmap], inputs, model=model, force=force)
    try:
        if isinstance(loaded, Model):
            if question is not None:
                raise WhyscanError(f"{model} is a classifier. Give it one image, and no question.")
            found = explaining.explain(loaded, image, runtime, reading, given)
        elif question is None or given:
            use = command("explain", model, image, "Your question?")
            raise WhyscanError(f"{model} is an answerer: it needs a question, and has no findings to set. Use: {use}")
        else:
            from whyscan.api.answer_explaining import explain_answer

            found = explain_answer(loaded, image, check_question(question), runtime, reading)
    except UnreadableImageError as error:
        if json:
            say_json({"status": "unreadable", "label": None, "error": error.cause})
        finish([error])
    _save(found, output, heatmap, with_images)
    if json:
        say_json(found.as_json())
    else:
        _show(found)
        if not output:
            log.info("For a page with the heat map, add: -o explanation.html")


def _save(found: Explanation, page: Path | None, heatmap: Path | None, with_images: bool) -> None:
    import numpy as np

    from whyscan.outputs import key_of, whole_file

    if page:
        found.save(page, with_images=with_images, force=True)
        log.info("Saved the page as %s, and the key to its cases as %s.", page, key_of(page))
    if heatmap:
        with whole_file(heatmap) as partial, partial.open("wb") as file:
            np.save(file, found.heatmap)
        log.info("Saved the heat map as %s.", heatmap)


def _show(found: Explanation) -> None:
    from whyscan.report.explanation_wording import CANCELLING, NODES, reads_words, signed, tables, total

    say(found.text + (f" This is {found.sight.slice}." if found.sight.slice else ""))
    if found.reason == "unfamiliar question":
        return
    say()
    say(f"The score, log(p({found.label}) / p({found.against})), is {signed(found.score)}. Its parts:")
    for heading, rows in tables(found, private=True).items():
        say(f"{heading}: {signed(total(rows))}")
        say_table([(f"{signed(row.value):>6}", row.name, row.detail) for row in rows])
    if found.cases:
        say(CANCELLING)
    if reads_words(found) and found.words:
        words = [f"{one.word.rstrip(',')} {signed(one.importance)}" for one in found.words]
        say(f"Words: {', '.join(words)}")
    if found.nodes:
        say(f"Graph nodes attended to: {', '.join(node.name for node in found.nodes)}. {NODES}")
