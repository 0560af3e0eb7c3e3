"""The peer for heat maps: Grad-CAM on a logistic regression over the backbone's pooled vector."""

import numpy as np
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression

from whyscan.encoders.backbone import Backbone
from whyscan.encoders.opening import open_encoder
from whyscan.encoders.pretrained import load_model
from whyscan.images.reading import AS_SAVED
from whyscan.settings import DEFAULT_BACKBONE, Runtime


class GradCam:
    """At the last block's first LayerNorm, the usual place in a vision transformer."""

    def __init__(self, paths: list, labels: list[str]) -> None:
        backbone = Backbone.open(DEFAULT_BACKBONE)
        self.encoder, self.prepare = open_encoder(backbone, Runtime(), AS_SAVED), backbone.facts.preprocessing
        probe = LogisticRegression(alpha=0.01, max_iter=1000).fit(self.encoder.encode(paths).pooled, labels)
        first = int(len(probe.classes_) == 2)
        self.weight, self.bias = np.pad(probe.coef_, ((first, 0), (0, 0))), np.pad(probe.intercept_, (first, 0))
        self.tower = load_model(backbone.folder).vision_model
        self.tower.encoder.layers[-1].layer_norm1.register_forward_hook(self._keep)

    def logits(self, images: list) -> np.ndarray:
        return self.encoder.encode(images).pooled @ self.weight.T + self.bias

    def heatmap(self, picture: Image.Image) -> np.ndarray:
        """For its verdict against the runner-up."""
        pooled = self.tower(pixel_values=torch.from_numpy(self.prepare(picture))[None]).pooler_output
        logits = torch.nn.functional.normalize(pooled)[0] @ pooled.new_tensor(self.weight.T) + pooled.new_tensor(
            self.bias
        )
        best, second = logits.topk(2).values
        (slopes,) = torch.autograd.grad(best - second, self.tokens)
        values = (self.tokens[0] @ slopes[0].mean(0)).relu().detach().numpy()
        side = int(len(values) ** 0.5)
        return np.asarray(Image.fromarray(values.reshape(side, side)).resize(picture.size, Image.Resampling.BILINEAR))

    def _keep(self, module: object, given: object, tokens: torch.Tensor) -> None:
        self.tokens = tokens.requires_grad_()
