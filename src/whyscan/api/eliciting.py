"""A data set's class names to concepts: the work of `whyscan concepts`."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass

from whyscan.api.encoding import embed
from whyscan.data.records import TRAIN, Dataset
from whyscan.encoders.backbone import Backbone
from whyscan.encoders.download import LANGUAGE_MODEL
from whyscan.encoders.text_encoder import TextEncoder
from whyscan.errors import WhyscanError, count, some
from whyscan.images.reading import Reading
from whyscan.knowledge.concepts import MOST_CONCEPTS, Concept
from whyscan.knowledge.language.speakers import open_speaker
from whyscan.knowledge.literature.citing import as_concepts
from whyscan.knowledge.literature.corpus import Corpus
from whyscan.knowledge.literature.dense import Dense
from whyscan.knowledge.literature.elicit import MOST_KEPT, Elicited, elicit
from whyscan.knowledge.literature.index import Index
from whyscan.knowledge.literature.phrases import is_normal
from whyscan.knowledge.literature.pubmed import PubMed
from whyscan.knowledge.literature.retrieval import Library, Topic
from whyscan.knowledge.modalities import built_in, guess_modality
from whyscan.knowledge.prompts import concept_prompts
from whyscan.knowledge.terms import plain_name
from whyscan.progress import log
from whyscan.settings import DEFAULT_BACKBONE, DEFAULT_LLM, Runtime

LOOKED_AT = 12  # images, to tell the modality
MOST_CLASSES = MOST_CONCEPTS // MOST_KEPT


@dataclass(frozen=True)
class Literature:
    """Where to look, and with what."""

    corpus: Corpus | None
    pubmed: bool
    llm: str | None
    retriever: str


@dataclass(frozen=True)
class Listed:
    concepts: list[Concept]
    modality: str | None
    by: str | None
    """The language model. None for a built-in set."""
    classes: dict[str, Elicited]


def list_concepts(
    dataset: Dataset, modality: str | None, literature: Literature, runtime: Runtime, reading: Reading
) -> Listed:
    if dataset.has_questions:
        raise WhyscanError(f"{dataset.place} holds questions, and concepts are for classes. Give labelled images.")
    names = {name: plain_name(name) for name in sorted({case.label for case in dataset.split(TRAIN)})}
    if not (literature.corpus or literature.pubmed):
        modality = modality or (None if literature.llm else _look(dataset, runtime, reading))
        if literature.llm or not built_in(modality):
            raise WhyscanError("A finding needs a passage that supports it. Give --corpus PATH, or --pubmed.")
        log.info("Without --corpus or --pubmed, these are the built-in concepts for %s.", modality)
        return Listed([_with_prompts(concept, modality) for concept in built_in(modality)], modality, None, {})
    if normal := [name for name, plain in names.items() if is_normal(plain)]:
        log.info("No findings are sought for %s.", some(normal))
    if not 0 < len(names) - len(normal) <= MOST_CLASSES:
        found = count(len(names) - len(normal), "class")
        raise WhyscanError(f"{dataset.place} has {found} to seek findings for. That takes 1 to {MOST_CLASSES}.")
    speaker = open_speaker(literature.llm or DEFAULT_LLM, LANGUAGE_MODEL, runtime.device)
    by, dense, modality = speaker.name, Dense(literature.retriever), modality or _look(dataset, runtime, reading)
    topics = {name: Topic(plain, modality) for name, plain in names.items() if name not in normal}
    with ExitStack() as opened:
        indexes = [opened.enter_context(closing(index)) for index in _indexes(literature, list(topics.values()))]
        library = Library(indexes, dense)
        if unknown := [name for name, topic in topics.items() if not library.mentions(topic)]:
            problem = (
                f"No passage mentions {some(unknown)}. Name each class as the literature does, without abbreviations"
            )
            if len(unknown) == len(topics):
                raise WhyscanError(f"{problem}, or give another corpus.")
            log.warning("%s.", problem)
        classes = {name: elicit(topic, speaker, library) for name, topic in topics.items() if name not in unknown}
    if not (concepts := as_concepts(classes)):
        proposed = some(dict.fromkeys(name for found in classes.values() for name in found.proposed))
        cause = f"No passage supports what {by} proposed ({proposed})" if proposed else f"{by} proposed no finding"
        raise WhyscanError(f"{cause}, so there is nothing to save. Try another --llm, or a larger corpus.")
    return Listed([_with_prompts(concept, modality) for concept in concepts], modality, by, classes)


def _indexes(literature: Literature, topics: Sequence[Topic]) -> list[Index]:
    indexes = [Index.open(literature.corpus)] if literature.corpus else []
    if literature.pubmed:
        pubmed = PubMed()
        indexes.append(Index.of(dict.fromkeys(passage for topic in topics for passage in pubmed.passages(topic))))
    return indexes


def _look(dataset: Dataset, runtime: Runtime, reading: Reading) -> str:
    cases = dataset.split(TRAIN)
    sources = [case.source for case in cases[:: max(1, len(cases) // LOOKED_AT)]]
    pooled = embed(sources, DEFAULT_BACKBONE, runtime, reading).embeddings
    if not (modality := guess_modality(pooled, TextEncoder(Backbone.open(DEFAULT_BACKBONE)))):
        raise WhyscanError("It is not plain what kind of images these are. Say it, such as --modality 'chest X-ray'.")
    log.info("The images are taken to be %s. If they are not, give --modality.", modality)
    return modality


def _with_prompts(concept: Concept, modality: str | None) -> Concept:
    positive, negative = concept_prompts(concept, modality)
    return concept.model_copy(update={"positive": positive, "negative": negative})
