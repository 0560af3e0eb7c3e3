"""A SigLIP or CLIP vision tower as an ONNX graph, with int8 products in the blocks' linear layers.

The graph is written from the weights, not traced: that takes a second, lets the smoothing scales fold into the
layers before them, and uses the runtime's fused attention. The patch embedding, the attention products and the
pooling head stay in float.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from whyscan.arrays import Array
from whyscan.encoders.backbone import BackboneFacts
from whyscan.encoders.onnx_graph import INPUT, Graph
from whyscan.encoders.quantize import Inputs, Linear

ACTIVATIONS = {"gelu_pytorch_tanh": "FastGelu", "gelu_new": "FastGelu", "gelu": "Gelu", "quick_gelu": "QuickGelu"}

# Takes a block's index and "qkv", "out", "fc1" or "fc2", and says whether that layer stays in float.
type StaysFloat = Callable[[int, str], bool]


def observed_layers(model: Any) -> list[Any]:
    """The modules whose inputs `write_tower` needs to know."""
    return [
        layer
        for block in model.vision_model.encoder.layers
        for layer in (block.self_attn.q_proj, block.self_attn.out_proj, block.mlp.fc1, block.mlp.fc2)
    ]


def write_tower(model: Any, facts: BackboneFacts, seen: Mapping[Any, Inputs], stays_float: StaysFloat) -> list[bytes]:
    """Two graphs, so that a model which reads only the lower layers can stop after the first.

    That one takes an image's pixels to its tokens, the lower layers' patches and each one's mean. The second takes
    those tokens to the pooled vector and the other layers' means.
    """
    tower, config, side = model.vision_model, model.config.vision_config, facts.preprocessing.side
    lower, upper = (_Writer(config, seen, stays_float) for _ in range(2))
    x = lower.embed(tower, class_token=facts.family == "clip")
    x, patches, means = lower.blocks(x, tower, range(facts.lower_depth), facts)
    first = lower.graph.serialize([1, 3, side, side], [x, lower.graph.op("Concat", *patches, axis=0), *means])
    x, _, means = upper.blocks(INPUT, tower, range(facts.lower_depth, facts.layers[-1]), facts)
    if facts.family == "clip":
        token = upper.norm(upper.graph.op("Gather", x, np.array(0), axis=1), tower.post_layernorm)
        pooled = upper.graph.op("MatMul", token, _values(model.visual_projection.weight).T)
    else:
        pooled = upper.pool(upper.norm(x, tower.post_layernorm), tower.head)
    shape = [1, *tower.embeddings.position_embedding.weight.shape]
    return [first, upper.graph.serialize(shape, [upper.graph.op("LpNormalization", pooled), *means])]


class _Writer:
    def __init__(self, config: Any, seen: Mapping[Any, Inputs], stays_float: StaysFloat) -> None:
        self.graph, self.config, self.seen, self.stays_float = Graph(), config, seen, stays_float

    def embed(self, tower: Any, *, class_token: bool) -> str:
        graph, parts, patch = self.graph, tower.embeddings, self.config.patch_size
        kernel = [_values(values) for values in parts.patch_embedding.parameters()]
        x = graph.op("Conv", INPUT, *kernel, strides=[patch, patch])
        x = graph.op("Transpose", graph.op("Reshape", x, [1, self.config.hidden_size, -1]), perm=[0, 2, 1])
        if class_token:
            x = graph.op("Concat", _values(parts.class_embedding)[None, None], x, axis=1)
        x = graph.op("Add", x, _values(parts.position_embedding.weight))
        return self.norm(x, tower.pre_layrnorm) if class_token else x

    def blocks(self, x: str, tower: Any, indexes: range, facts: BackboneFacts) -> tuple[str, list[str], list[str]]:
        """The tokens after them, and the patches and the mean patch of each that is kept."""
        graph, patches = self.graph, []
        for index in indexes:
            x = graph.op("Add", x, self.attention(x, tower.encoder.layers[index], index))
            x = graph.op("Add", x, self.mlp(x, tower.encoder.layers[index], index))
            if index + 1 in facts.layers:
                patches.append(graph.op("Slice", x, [1], [2**31], [1]) if facts.family == "clip" else x)
        return x, patches, [graph.op("ReduceMean", layer, axes=[1], keepdims=0) for layer in patches]

    def attention(self, x: str, block: Any, index: int) -> str:
        module = block.self_attn
        out, mixed = _linear(module.out_proj), self.seen[module.out_proj]
        scale = out.smoothing(mixed)
        # Attention weights sum to 1, so shifting and scaling the values does the same to their mixture.
        parts = [_linear(module.q_proj), _linear(module.k_proj), _linear(module.v_proj).yielding(mixed.mean, scale)]
        qkv = Linear(np.concatenate([part.weight for part in parts]), np.concatenate([part.bias for part in parts]))
        x = self._norm_and_product(x, block.layer_norm1, qkv, self.seen[module.q_proj], index, "qkv")
        query, key, value = self.graph.outputs(3, "Split", x, axis=-1)
        x = self.graph.op("MultiHeadAttention", query, key, value, num_heads=self.config.num_attention_heads)
        return self._product(x, out.expecting(mixed.mean, scale), index, "out")

    def mlp(self, x: str, block: Any, index: int) -> str:
        fc1, fc2 = block.mlp.fc1, block.mlp.fc2
        x = self._norm_and_product(x, block.layer_norm2, _linear(fc1), self.seen[fc1], index, "fc1")
        x = self.graph.op(ACTIVATIONS[self.config.hidden_act], x)
        if self.stays_float(index, "fc2"):
            return self.graph.linear(x, _linear(fc2))
        return self.graph.int8_linear_by_token(x, _linear(fc2).unbiased(self.seen[fc2].mean))

    def pool(self, x: str, head: Any) -> str:
        """SigLIP's head has one fixed query, so its keys fold into it and only the mixed tokens need values."""
        graph, heads, width = self.graph, self.config.num_attention_heads, self.config.hidden_size
        to_query, to_key, to_value = _values(head.attention.in_proj_weight).reshape(3, heads, -1, width)
        query_bias, _, value_bias = _values(head.attention.in_proj_bias).reshape(3, heads, -1)
        query = (to_query @ _values(head.probe).ravel() + query_bias) / np.sqrt(width // heads)
        scores = graph.op("MatMul", x, np.einsum("hd,hdw->wh", query, to_key))
        shares = graph.op("Softmax", graph.op("Transpose", scores, perm=[0, 2, 1]), axis=-1)
        mixed = graph.op("Reshape", graph.op("MatMul", shares, x), [heads, 1, width])
        values = graph.op("Reshape", graph.op("MatMul", mixed, to_value.transpose(0, 2, 1)), [1, width])
        x = graph.linear(graph.op("Add", values, value_bias.ravel()), _linear(head.attention.out_proj))
        hidden = graph.linear(self.norm(x, head.layernorm), _linear(head.mlp.fc1))
        hidden = graph.op(ACTIVATIONS[self.config.hidden_act], hidden)
        return graph.op("Add", x, graph.linear(hidden, _linear(head.mlp.fc2)))

    def norm(self, x: str, norm: Any, shift: Array | float = 0, scale: Array | float = 1) -> str:
        gain, bias = _values(norm.weight) / scale, (_values(norm.bias) - shift) / scale
        return self.graph.op("LayerNormalization", x, gain, bias, epsilon=norm.eps)

    def _norm_and_product(self, x: str, norm: Any, layer: Linear, inputs: Inputs, index: int, name: str) -> str:
        scale = layer.smoothing(inputs)
        return self._product(self.norm(x, norm, inputs.mean, scale), layer.expecting(inputs.mean, scale), index, name)

    def _product(self, x: str, layer: Linear, index: int, name: str) -> str:
        return self.graph.linear(x, layer) if self.stays_float(index, name) else self.graph.int8_linear(x, layer)


def _values(parameter: Any) -> Array:
    return parameter.detach().numpy()


def _linear(module: Any) -> Linear:
    return Linear(_values(module.weight), _values(module.bias))
