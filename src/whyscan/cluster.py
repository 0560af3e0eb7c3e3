"""Work spread over Ray Data's workers, with results in order. The work of one that dies is done again."""

import logging
import math
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from whyscan.errors import WhyscanError
from whyscan.parallel import cores, use_cores

type Setup[T, R] = Callable[[], Callable[[Sequence[T]], Iterable[R]]]
"""Runs once in each worker, and gives the function that does a part of the work."""

LOCAL = "local"
LARGEST_PART = 128  # items: what a worker's death costs
PARTS_FOR_A_WORKER = 16

_joined: list[str] = []


def spread[T, R](address: str, setup: Setup[T, R], items: Sequence[T], *, gpus: bool = False) -> Iterator[R]:
    """A worker has one core or, with `gpus`, one GPU and its share of the cores."""
    ray = connect(address)
    found = ray.cluster_resources()
    if not (workers := int(found.get("GPU" if gpus else "CPU", 0))):
        way = "has no GPU. Use --device cpu" if gpus else "has no processors. Start a worker"
        raise WhyscanError(f"The Ray cluster {address} {way}.")
    threads = max(1, int(found.get("CPU", 0)) // workers) if gpus else 1
    size = min(LARGEST_PART * threads, math.ceil(len(items) / (PARTS_FOR_A_WORKER * workers)))
    parts = [{"part": ray.cloudpickle.dumps(items[start : start + size])} for start in range(0, len(items), size)]
    work = ray.data.from_items(parts, override_num_blocks=len(parts))
    work.context.execution_options.preserve_order = True
    workers = min(workers, len(parts))
    done = work.map(
        _Worker,
        fn_constructor_args=(setup, str(Path.cwd()), threads),
        compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=workers, max_size=workers),
        num_cpus=threads,
        num_gpus=int(gpus),
    )
    try:
        for row in done.iter_rows():
            if isinstance(results := ray.cloudpickle.loads(row["results"]), WhyscanError):
                raise WhyscanError(f"On a Ray worker: {results}")
            yield from results
    except ray.exceptions.RayError as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise WhyscanError(f"A Ray worker failed ({cause}). Each needs this version of whyscan.") from error


class _Worker:
    def __init__(self, setup: Setup[Any, Any], folder: str, threads: int) -> None:
        with suppress(OSError):  # then each relative path is reported as missing
            os.chdir(folder)
        use_cores(threads)
        self.setup = setup
        self.work: Callable[[Sequence[Any]], Iterable[Any]] | None = None

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        from ray import cloudpickle

        try:
            self.work = self.work or self.setup()
            return {"results": cloudpickle.dumps(list(self.work(cloudpickle.loads(row["part"]))))}
        except WhyscanError as error:
            return {"results": cloudpickle.dumps(WhyscanError(str(error)))}


def connect(address: str) -> Any:
    """Ray itself, joined to that cluster until the process ends."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == LOCAL and not _joined:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, Ray then listens on loopback alone
    try:
        import ray
        import ray.data
    except ImportError as error:
        raise WhyscanError("--ray needs Ray. Install it with: pip install 'whyscan[ray]'") from error
    if not ray.is_initialized():
        _joined[:] = [address]
        # That thread would print the cluster's messages, such as a worker's death, among the results.
        with patch.object(ray._private.worker, "listen_error_messages"):
            _start(ray, address)
    elif address not in ("auto", *_joined):
        raise WhyscanError(f"This program has joined another Ray cluster than {address}. To use that one, give auto.")
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    return ray


def _start(ray: Any, address: str) -> None:
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address != LOCAL:
        try:
            ray.init(address, **quiet)
        except (OSError, ValueError) as error:
            raise WhyscanError(
                f"No Ray cluster answers at {address}. Give its head's HOST:PORT, or auto on one of its machines."
            ) from error
        return
    if ray._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise WhyscanError("Ray was imported too early to keep a local cluster private. Start one, and give auto.")
    # Without a token, any account on this computer could run code in the cluster.
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    # Even with no dashboard and no statistics, Ray would start a process that queries clouds' metadata servers.
    with patch.object(ray._private.services, "start_api_server", return_value=("", None)):
        ray.init(LOCAL, num_cpus=cores(), include_dashboard=False, **quiet)
