"""The training loop for a large model: on GPUs through accelerate, with checkpoints, and with word of its time."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyscan.arrays import Array
from whyscan.errors import WhyscanError
from whyscan.learn.checkpoint import Checkpoint
from whyscan.learn.cost import duration
from whyscan.learn.loop import AdamW, Schedule, train
from whyscan.progress import log

if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn import Module

DECAY = 0.01


def fine_tune(
    module: Module,
    groups: list[tuple[list[Tensor], float]],
    loss: Callable[[Module, Array], Tensor],
    batches: Array,
    schedule: Schedule,
    *,
    seed: int,
    device: str,
    checkpoints: Path,
    seconds: float,
) -> None:
    """Under `accelerate launch`, each process takes a share of each batch, and all but the first end here."""
    import torch

    accelerator = _accelerator(device)
    share = slice(accelerator.process_index, None, accelerator.num_processes)
    if schedule.batch < accelerator.num_processes:
        raise WhyscanError(f"A batch of {schedule.batch} cannot be shared out. Give a larger --option batch=N.")
    placed = accelerator.prepare(module)
    update = AdamW(groups, DECAY, accelerator)
    checkpoint = Checkpoint(checkpoints / "checkpoint.safetensors", module, update.optimizer, seconds)
    if first := checkpoint.resume():
        log.info("Resuming after step %d of %d.", first, schedule.steps)
    started = time.monotonic()

    def reseed(done: int) -> None:
        """Dropout follows from the step alone, so a resumed run ends where an unbroken one would."""
        torch.manual_seed(hash((seed, done, accelerator.process_index)) % 2**63)

    def after(done: int) -> None:
        nonlocal started
        if done == first + 2 and accelerator.is_main_process:  # the first step also allocates the optimizer's state
            _say_time((time.monotonic() - started) * (schedule.steps - done), schedule.steps, device, checkpoints)
        if accelerator.is_main_process:
            checkpoint.save(done, now=done == schedule.steps)
        reseed(done)
        started = time.monotonic()

    reseed(first)
    train(lambda rows: loss(placed, rows[share]), update, batches, schedule, first, after)
    accelerator.wait_for_everyone()
    if not accelerator.is_main_process:
        sys.exit(0)


def _accelerator(device: str) -> Any:
    import torch
    from accelerate import Accelerator, DistributedDataParallelKwargs

    precision = "no" if device != "cuda" else "bf16" if torch.cuda.is_bf16_supported(False) else "fp16"
    unused = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    return Accelerator(cpu=device == "cpu", mixed_precision=precision, kwargs_handlers=[unused])


def _say_time(seconds: float, steps: int, device: str, checkpoints: Path) -> None:
    advice = " Without --preset paper, training takes minutes." * (device == "cpu" and seconds > 1200)
    log.info(
        "Fine-tuning for %d steps will take about %s on this %s.%s", steps, duration(seconds), device.upper(), advice
    )
    log.info("If it is stopped, the same command goes on from the last checkpoint, in %s.", checkpoints)
