"""The data that a user has chosen on the page, and how to read it."""

from pathlib import Path

from pydantic import BaseModel, Field

from whyscan.api.desk.ledger import Ledger, open_ledger
from whyscan.api.desk.workspace import Workspace
from whyscan.data.layouts import read_dataset
from whyscan.data.records import Dataset, Layout
from whyscan.images.reading import AS_SAVED, Reading


class ChosenData(BaseModel, frozen=True, extra="forbid"):
    """Each field is the command line's option of that name."""

    path: str = Field(description="Class folders, a table of labels or questions, or a PACS export")
    labels: str | None = Field(None, description="A sheet with the labels of the images in that folder")
    match: str | None = Field(None, description="COLUMN=KEY: how the sheet's rows find their images")
    sheet: str | None = None
    image_column: str | None = None
    label_column: str | None = None
    group: str | None = Field(None, description="What names the patient")
    series: str | None = None
    slice: int | None = None
    window: str | None = None

    @property
    def reading(self) -> Reading:
        return AS_SAVED.but(self.series, self.slice, self.window)

    def places(self, workspace: Workspace) -> tuple[Path, Path | None]:
        """Of the data and its labels. Call it early, to refuse a wrong one at once."""
        return workspace.path(self.path), workspace.path(self.labels) if self.labels else None

    def read(self, workspace: Workspace) -> Dataset:
        place, labels = self.places(workspace)
        layout = Layout(labels, self.match, self.sheet, self.image_column, self.label_column, self.group)
        return read_dataset(place, layout, self.series)

    def ticks(self, workspace: Workspace) -> Ledger:
        """A tick on one slice says nothing of another."""
        return open_ledger(workspace, "ticks", workspace.path(self.path), self.series, self.slice)
