"""What training keeps for explanations."""

from whyscan.api.surveying import Surveyed
from whyscan.arrays import Array, Weights
from whyscan.data.places import remember_places
from whyscan.encoders.features import Features
from whyscan.encoders.image_encoder import ImageEncoder
from whyscan.explain.reference import choose_images, fit_reference


def learn_reference(
    encoder: ImageEncoder, features: Features, images: Surveyed, labels: Array, seed: int, *, cache: bool
) -> Weights:
    """For heat maps. With `cache`, the images' places are stored there too, so that similar cases can be shown."""
    sources, digests = images.sources, [image.digest for image in images.seen]
    if cache:
        remember_places(zip(digests, sources, strict=True), encoder.reading)
    patches = [encoder.patches([sources[image] for image in own]) for own in choose_images(digests, labels)]
    return fit_reference(features, patches, seed)
