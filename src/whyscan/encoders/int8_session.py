"""Running an int8 graph under ONNX Runtime."""

import numpy as np
import onnxruntime

from whyscan.arrays import Array
from whyscan.encoders.features import LOWER_LAYERS


class Int8Engine:
    """One image for each call, on the calling thread.

    Activations are scaled by their largest value, so in a batch an image's features would depend on its neighbours.
    A thread for each core is also faster than all cores on one image.
    """

    def __init__(self, graph: bytes) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, pixels: Array) -> tuple[Array, Array]:
        outputs = [self.session.run(None, {"pixels": image[None]}) for image in pixels]
        patches = [np.concatenate(layers[:LOWER_LAYERS]) for _, *layers in outputs]
        return np.concatenate([row for row, *_ in outputs]), np.stack(patches)
