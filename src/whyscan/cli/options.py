"""Options that several commands share, each declared once."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from whyscan.settings import Device, Precision

MODEL_PANEL, ENCODING_PANEL, OUTPUT_PANEL = "The model", "Encoding", "Output"

Data = Annotated[Path, Argument(metavar="DATA", help="A folder of class folders, or of train, val and test folders.")]
ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="A folder that `whyscan train` wrote.")]
Inputs = Annotated[list[Path], Argument(metavar="INPUT...", help="Images, or folders to search for images.")]

Backbone = Annotated[
    str, Option(metavar="NAME", help="A SigLIP or CLIP model: its name or its folder.", rich_help_panel=MODEL_PANEL)
]
MovedBackbone = Annotated[
    str | None,
    Option("--backbone", metavar="FOLDER", help="Where the model's backbone is now.", rich_help_panel=MODEL_PANEL),
]
OwnMethod = Annotated[
    str | None,
    Option(
        "--method", metavar="MODULE:CLASS", help="The model's method, if not built in.", rich_help_panel=MODEL_PANEL
    ),
]

DeviceOption = Annotated[Device, Option(help="Where images are encoded.", rich_help_panel=ENCODING_PANEL)]
PrecisionOption = Annotated[Precision, Option(help="auto is int8 on a CPU.", rich_help_panel=ENCODING_PANEL)]
NoCache = Annotated[
    bool, Option("--no-cache", help="Neither read nor store image features.", rich_help_panel=ENCODING_PANEL)
]

Json = Annotated[bool, Option("--json", help="Print one JSON document.", rich_help_panel=OUTPUT_PANEL)]
Force = Annotated[bool, Option("--force", help="Replace outputs that exist.", rich_help_panel=OUTPUT_PANEL)]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Save the scores as a page.", rich_help_panel=OUTPUT_PANEL)
]
WithImages = Annotated[
    bool, Option("--with-images", help="Put the hardest images in the report.", rich_help_panel=OUTPUT_PANEL)
]
Predictions = Annotated[
    Path | None, Option(metavar="FILE.csv", help="Save the rows behind the scores.", rich_help_panel=OUTPUT_PANEL)
]
