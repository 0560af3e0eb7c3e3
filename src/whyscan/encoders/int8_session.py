"""Running int8 graphs under ONNX Runtime."""

import numpy as np
import onnxruntime

from whyscan.arrays import Array
from whyscan.encoders.backbone import BackboneFacts
from whyscan.encoders.features import Gather, packed


class Int8Engine:
    """One image for each call, on the calling thread.

    Activations are scaled by their largest value, so in a batch an image's features would depend on its neighbours.
    A thread for each core is also faster than all cores on one image.
    """

    def __init__(self, facts: BackboneFacts, lower: bytes, upper: bytes | None = None) -> None:
        self.facts, self.lower, self.upper = facts, _session(lower), _session(upper) if upper else None

    def __call__(self, pixels: Array, gather: Gather) -> tuple[Array, Array]:
        rows, gathered = zip(*(self._one(image[None], gather) for image in pixels), strict=True)
        return np.concatenate(rows), np.concatenate(gathered)

    def _one(self, image: Array, gather: Gather) -> tuple[Array, Array]:
        facts, pooled, above = self.facts, None, []
        tokens, patches, *means = self.lower.run(None, {"input": facts.preprocessing.normalized(image)})
        if self.upper:
            pooled, *above = self.upper.run(None, {"input": tokens})
        row = packed(pooled, np.hstack([*means, *above]), facts.size, len(facts.layers) * facts.width)
        return row, gather(patches[None], "cpu")


def _session(graph: bytes) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
