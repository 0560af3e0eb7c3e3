"""`whyscan concepts`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from whyscan.cli import options as shared
from whyscan.cli.terminal import as_options, command, say, say_table
from whyscan.errors import count, some
from whyscan.progress import log
from whyscan.settings import DEFAULT_LLM, DEFAULT_RETRIEVER, Runtime

HEADING = """\
# Model-labelled: a language model proposed these findings, and no clinician has checked them.
# Each quotation is word for word. One with `about` names that class; one without shows only that such images
# can have the finding. Delete what is wrong, add what is missing, and give this file to `whyscan train --concepts`.
"""
BUILT_IN = "# whyscan's built-in concepts. Delete or add some, and give this file to `whyscan train --concepts`.\n"


def concepts(
    data: shared.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.yaml", help="The concepts file to write.")],
    corpus: Annotated[
        Path | None, Option(metavar="PATH", help="Text, Markdown or MedRAG's JSON Lines: a file or a folder.")
    ] = None,
    pubmed: Annotated[bool, Option("--pubmed", help="Search PubMed. It gets the classes' names.")] = False,
    llm: Annotated[
        str | None,
        Option(metavar="NAME_OR_URL", help=f"A transformers model or an OpenAI-compatible URL. Default: {DEFAULT_LLM}"),
    ] = None,
    modality: Annotated[
        str | None, Option(metavar="TEXT", help="Such as 'chest X-ray'. By default, told from the images.")
    ] = None,
    retriever: Annotated[str, Option(metavar="NAME", help="A sentence encoder, or medcpt.")] = DEFAULT_RETRIEVER,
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
    """List findings for each class, with quotations from the literature."""
    from whyscan.api.eliciting import Literature, list_concepts
    from whyscan.data.layouts import read_dataset
    from whyscan.data.records import Layout
    from whyscan.encoders.download import own_files
    from whyscan.images.reading import AS_SAVED
    from whyscan.knowledge.concepts import write_concepts
    from whyscan.knowledge.literature.corpus import Corpus
    from whyscan.outputs import check_files

    reading, layout = (
        AS_SAVED.but(series, slice, window),
        Layout(labels, match, sheet, image_column, label_column, group),
    )
    dataset, documents = read_dataset(data, layout, series), Corpus.at(corpus) if corpus else None
    inputs = [*dataset.files, *(documents.files.values() if documents else ()), *own_files(llm), *own_files(retriever)]
    check_files([output], inputs, force=force)
    literature, runtime = Literature(documents, pubmed, llm, retriever), Runtime(device, precision, not no_cache)
    listed = list_concepts(dataset, modality, literature, runtime, reading)
    write_concepts(output, listed.concepts, HEADING if listed.by else BUILT_IN)

    for name, found in listed.classes.items():
        say(f"{name}: {len(found.kept)} of the {count(len(found.proposed), 'finding')} that were proposed")
        say_table(
            [
                (finding, first.passage.source, "" if first.names_class else "(does not name this class)")
                for finding, (first, *_) in found.kept.items()
            ]
        )
        say()
    if empty := [name for name, found in listed.classes.items() if not found.kept]:
        log.warning("No finding was supported for %s. Try another --llm, or a larger corpus.", some(empty))
    say(f"Saved {output}: {count(len(listed.concepts), 'concept')}. Read and edit it, then run:")
    options = ["--concepts", output, "--modality", listed.modality, *as_options(layout)]
    say(f"  {command('train', data, '-o', 'MODEL', *options)}")
