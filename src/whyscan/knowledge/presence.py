"""Which concepts an image shows: KEEP's Eq. 2."""

from collections.abc import Callable, Sequence

from whyscan.arrays import Array
from whyscan.knowledge.concepts import Concept
from whyscan.knowledge.prompts import concept_prompts


def concept_directions(
    concepts: Sequence[Concept], modality: str | None, encode: Callable[[Sequence[str]], Array]
) -> Array:
    """(concepts, size): each positive prompt's feature minus its negative prompt's."""
    features = encode([prompt for concept in concepts for prompt in concept_prompts(concept, modality)])
    return features[0::2] - features[1::2]


def presence(pooled: Array, directions: Array) -> Array:
    """(images, concepts): whether the image is nearer to the positive prompt than to the negative one."""
    return pooled @ directions.T > 0
