"""Running a model in bfloat16 on a CPU that has no instructions for it."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

FEW_ROWS = 4
ROWS_AT_ONCE = 1024  # of the weights


def widen_large_products(model: nn.Module) -> None:
    """Weights stay in bfloat16, which halves the memory and the time of each new token.

    A whole prompt would take six times as long that way, so for it they are widened to float32, a slice at a time.
    """
    layers = [layer for layer in model.modules() if isinstance(layer, nn.Linear)]
    room = torch.empty(ROWS_AT_ONCE * max((layer.in_features for layer in layers), default=0))
    for layer in layers:
        layer.forward = partial(_forward, layer, room)  # type: ignore[method-assign]


def _forward(layer: nn.Linear, room: Tensor, x: Tensor) -> Tensor:
    if x.shape[:-1].numel() <= FEW_ROWS:
        return linear(x, layer.weight, layer.bias)
    wide = x.flatten(0, -2).float().T
    product = torch.empty(layer.out_features, wide.shape[1])
    for start in range(0, layer.out_features, ROWS_AT_ONCE):
        part = layer.weight[start : start + ROWS_AT_ONCE]
        torch.mm(room[: part.numel()].view(part.shape).copy_(part), wide, out=product[start : start + ROWS_AT_ONCE])
    result = product.T if layer.bias is None else product.T + layer.bias
    return result.to(x.dtype).reshape(*x.shape[:-1], -1).contiguous()
