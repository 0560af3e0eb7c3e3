"""A long run's progress on disk, so that it goes on after a kill. It is safetensors: accelerate's own is a pickle."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyscan.outputs import whole_file
from whyscan.progress import log

if TYPE_CHECKING:
    from torch.nn import Module


class Checkpoint:
    def __init__(self, file: Path, module: Module, optimizer: Any, seconds: float) -> None:
        self.file, self.module, self.optimizer, self.seconds = file, module, optimizer, seconds
        self.saved = time.monotonic()

    def resume(self) -> int:
        """The steps that are done."""
        from safetensors import SafetensorError
        from safetensors.torch import load_file

        if not self.file.exists():
            return 0
        try:
            tensors = load_file(self.file)
        except SafetensorError:
            log.warning("The checkpoint %s is damaged, so training starts again.", self.file)
            return 0
        self.module.load_state_dict({name: tensors.pop(f"module.{name}") for name in self.module.state_dict()})
        done, state = int(tensors.pop("done")), self.optimizer.state_dict()
        for name in list(tensors):
            number, _, kind = name.partition(".")
            state["state"].setdefault(int(number), {})[kind] = tensors.pop(name).clone()  # off the mapped file
        self.optimizer.load_state_dict(state)
        return done

    def save(self, done: int, *, now: bool = False) -> None:
        """Unless it is asked for `now`, only when `seconds` have passed since the last time."""
        import torch
        from safetensors.torch import save_file

        if not now and time.monotonic() - self.saved < self.seconds:
            return
        tensors = {f"module.{name}": values for name, values in self.module.state_dict().items()}
        for number, state in self.optimizer.state_dict()["state"].items():
            tensors |= {f"{number}.{kind}": values for kind, values in state.items()}
        for partial in self.file.parent.glob(".*"):  # a kill while saving leaves gigabytes
            partial.unlink()
        with whole_file(self.file) as partial:
            save_file(
                {name: values.contiguous() for name, values in tensors.items()} | {"done": torch.tensor(done)}, partial
            )
        self.saved = time.monotonic()
