"""Kinds of image: the concepts that come with some, and telling which kind a few images are."""

from collections.abc import Callable, Sequence
from importlib.resources import files

import numpy as np
import yaml

from whyscan.arrays import Array
from whyscan.knowledge.concepts import Concept
from whyscan.knowledge.terms import terms

KNOWN = (
    *("chest X-ray", "bone X-ray", "dental X-ray", "mammogram", "chest CT", "abdominal CT", "brain CT", "brain MRI"),
    *("spine MRI", "knee MRI", "ultrasound", "dermoscopy", "retinal fundus", "retinal OCT", "histology", "endoscopy"),
)


def built_in(modality: str | None) -> tuple[Concept, ...]:
    """Those of the set whose words are all in `modality`, in any usual form: "Paediatric CXR" has a chest X-ray's."""
    sets = yaml.safe_load(files(__package__).joinpath("modalities.yaml").read_text("utf-8"))
    given = set(terms(modality or ""))
    lists: dict[str, list[str]] = next((sets[name] for name in sets if given.issuperset(terms(name))), {})
    return tuple(Concept(name=name, origin=origin) for origin, names in lists.items() for name in names)


def guess_modality(pooled: Array, encode: Callable[[Sequence[str]], Array]) -> str | None:
    """What most of the images are nearest to. None for ordinary photographs, and where there is no majority."""
    ordinary = [f"a photo of {thing}" for thing in ("an object", "an animal", "a plant", "a person", "a place")]
    nearest = (pooled @ encode([*(f"a {name} image" for name in KNOWN), *ordinary]).T).argmax(axis=1)
    votes = np.bincount(nearest, minlength=len(KNOWN))[: len(KNOWN)]
    return KNOWN[int(votes.argmax())] if votes.max() > len(pooled) / 2 else None
