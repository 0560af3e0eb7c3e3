"""`whyscan serve`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, launch

from whyscan.cli import options as shared
from whyscan.errors import some
from whyscan.progress import log
from whyscan.settings import Runtime


def serve(
    models: Annotated[
        list[Path] | None, Argument(metavar="[MODEL]...", help="Folders that `whyscan train` wrote.")
    ] = None,
    root: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="A folder that the page may read. May be repeated. By default, this one."),
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="Where the page saves models, ticks and labels.")
    ] = Path("whyscan-work"),
    host: Annotated[str, Option(help="Any other address needs the token that is printed.")] = "127.0.0.1",
    port: Annotated[int | None, Option(min=0, max=65535, help="By default 8000, or the next that is free.")] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open the page.")] = False,
    backbone: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The one to train with, and where that of each MODEL is now.",
            rich_help_panel=shared.MODEL_PANEL,
        ),
    ] = None,
    method: shared.OwnMethod = None,
    concept_model: shared.ConceptModel = None,
    captions: shared.Captions = None,
    device: shared.DeviceOption = "auto",
    precision: shared.PrecisionOption = "auto",
    no_cache: shared.NoCache = False,
    ray: shared.Ray = None,
) -> None:
    """Open a local page on which to train, read, triage and teach."""
    from whyscan.api.desk.desk import Desk
    from whyscan.api.desk.library import Shelved
    from whyscan.web.guard import is_loopback
    from whyscan.web.server import Server

    server = Server(host, port)
    given = [Shelved(model, method, backbone, concept_model, captions) for model in models or ()]
    desk = Desk(given, root or [Path()], output, backbone, Runtime(device, precision, not no_cache, ray))
    log.info("The page reads under %s, and saves in %s.", some(desk.workspace.roots), desk.workspace.folder)
    if not is_loopback(host):
        log.warning("Images and the token cross the network unencrypted. An SSH tunnel to 127.0.0.1 is safer.")
    log.info("Stop it with Ctrl-C. It is at:")
    print(server.address, flush=True)
    if sys.stdout.isatty() and not (no_browser or server.access.token):  # other users can read a command's arguments
        launch(server.address)
    server.run(desk)
