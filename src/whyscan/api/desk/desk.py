"""All that one server holds."""

from collections.abc import Sequence
from pathlib import Path

from whyscan.api.desk.jobs import Jobs
from whyscan.api.desk.library import Library, Shelved
from whyscan.api.desk.reader import Reader
from whyscan.api.desk.workspace import Workspace
from whyscan.encoders.engines import EngineChoice
from whyscan.errors import WhyscanError
from whyscan.fence import confine
from whyscan.outputs import check_place
from whyscan.settings import Runtime


class Desk:
    """Making one confines this whole process to its folders."""

    def __init__(
        self, models: Sequence[Shelved], roots: Sequence[Path], output: Path, backbone: str | None, runtime: Runtime
    ) -> None:
        for root in roots:
            if not root.is_dir():
                raise WhyscanError(f"--root {root} is not a folder. Give one that holds your images.")
        if output.exists() and not output.is_dir():
            raise WhyscanError(f"{output} is a file. Give --output a folder, for the models, ticks and labels.")
        check_place(output / "table.csv")
        EngineChoice.make(runtime.device, runtime.precision)
        self.workspace = Workspace(tuple(root.resolve() for root in roots), output.resolve(), backbone, runtime)
        self.library, self.reader = Library(models, self.workspace.folder), Reader(runtime)
        self.jobs = Jobs(self.workspace.readable)
        confine(self.workspace.readable)
        if models:
            self.reader.warm_up(self.library.model(self.library.choose(None, None)))
