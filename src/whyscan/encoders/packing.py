"""PyTorch modules as plain arrays, and transformers models with their settings, so that a model folder holds them."""

import json
from typing import TYPE_CHECKING, Any

from whyscan.arrays import Array, Weights, from_text, to_text
from whyscan.encoders.download import Kind
from whyscan.errors import WhyscanError

if TYPE_CHECKING:
    from torch.nn import Module


def arrays_of(module: Module) -> Weights:
    return {name: values.detach().cpu().numpy() for name, values in module.state_dict().items()}


def restore(module: Module, weights: Weights) -> None:
    import torch

    module.load_state_dict({name: torch.from_numpy(values) for name, values in weights.items()})


def settings_of(model: Any) -> Array:
    """Without the folder that it came from."""
    return from_text(model.config.to_json_string(use_diff=True))


def blank_model(settings: Array, kind: Kind) -> Any:
    """To restore weights into. The settings may come from anyone, so they choose only among the known families."""
    import torch
    import transformers
    from transformers.initialization import no_init_weights

    said = {name: value for name, value in json.loads(to_text(settings)).items() if not _names_code(name)}
    if said.get("model_type") not in kind.families:
        raise WhyscanError(f"The model's {kind.noun} is not {kind.choices}. Train it again.")
    config = transformers.AutoConfig.for_model(**said)
    with no_init_weights():
        return transformers.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)


def _names_code(setting: str) -> bool:
    """transformers would fetch an attention kernel that the settings name."""
    return setting.startswith("_") or setting == "auto_map" or "implementation" in setting
