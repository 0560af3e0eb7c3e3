"""`whyscan embed`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from whyscan.cli import options as shared
from whyscan.cli.terminal import finish, say
from whyscan.errors import count
from whyscan.settings import DEFAULT_BACKBONE, Runtime


def embed(
    inputs: shared.Inputs,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.npz", help="Gets `paths` and `embeddings`.")],
    force: shared.Force = False,
    backbone: shared.Backbone = DEFAULT_BACKBONE,
    series: shared.SeriesText = None,
    slice: shared.SliceNumber = None,
    window: shared.WindowText = None,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    no_cache: shared.NoCache = False,
    ray: shared.Ray = None,
) -> None:
    """Save a vector of unit length for each image."""
    import numpy as np

    from whyscan.api import encoding
    from whyscan.data.files import expand
    from whyscan.data.records import files_of
    from whyscan.encoders.download import own_files
    from whyscan.images.reading import AS_SAVED
    from whyscan.outputs import check_files, whole_file

    reading = AS_SAVED.but(series, slice, window)
    sources = expand(inputs, series)
    check_files([output], [*files_of(sources), *own_files(backbone)], force=force)
    found = encoding.embed(sources, backbone, Runtime(device, precision, not no_cache, ray), reading)
    if found.read:
        with whole_file(output) as partial, partial.open("wb") as file:
            np.savez(file, paths=np.array(list(map(str, found.read))), embeddings=found.embeddings)
        say(f"Saved {count(len(found.read), 'embedding')} as {output}.")
    finish(found.unreadable)
