"""Running an int8 graph under ONNX Runtime."""

import numpy as np
import onnxruntime

from whyscan.arrays import Array
from whyscan.encoders.features import region_index, with_regions


class Int8Engine:
    """One image for each call, on the calling thread.

    Activations are scaled by their largest value, so in a batch an image's features would depend on its neighbours.
    A thread for each core is also faster than all cores on one image.
    """

    def __init__(self, graph: bytes, *, regions: bool = False) -> None:
        self.regions = regions
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, pixels: Array) -> Array:
        return np.concatenate([self.with_patches(image)[0] for image in pixels])

    def with_patches(self, pixels: Array) -> tuple[Array, Array]:
        row, *layers = self.session.run(None, {"pixels": pixels[None]})
        return with_regions(row, layers[region_index(len(layers))]) if self.regions else row, np.concatenate(layers)
