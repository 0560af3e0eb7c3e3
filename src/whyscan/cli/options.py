"""Options that several commands share, each declared once."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from whyscan.errors import WhyscanError
from whyscan.settings import Device, Precision, Preset

MODEL_PANEL, ENCODING_PANEL, OUTPUT_PANEL = "The model", "Encoding", "Output"
LABELS_PANEL, VOLUMES_PANEL, KNOWLEDGE_PANEL = "Tables of labels", "Volumes", "Knowledge"
IMAGES_PANEL = "Which images"


Data = Annotated[
    Path, Argument(metavar="DATA", help="Class folders, a table of labels or questions, or a PACS export.")
]
ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="A folder that `whyscan train` wrote.")]
OneImage = Annotated[Path, Argument(metavar="IMAGE", help="An image, or a folder with one DICOM series.")]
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
TrainingBackbone = Annotated[
    str | None,
    Option(
        "--backbone",
        metavar="NAME",
        help="A SigLIP or CLIP model, or Swin for --preset paper: its name or its folder.",
        rich_help_panel=MODEL_PANEL,
    ),
]
PresetOption = Annotated[
    Preset, Option(help="thorough does more work. paper fine-tunes LaPA's encoders.", rich_help_panel=MODEL_PANEL)
]
Settings = Annotated[
    list[str] | None,
    Option(
        "--option", metavar="NAME=VALUE", help="A setting of the method. May be repeated.", rich_help_panel=MODEL_PANEL
    ),
]
Seed = Annotated[int, Option(metavar="S", help="For the sample and the folds.", rich_help_panel=IMAGES_PANEL)]
SkipUnreadable = Annotated[
    bool, Option("--skip-unreadable", help="Go on without unreadable files.", rich_help_panel=IMAGES_PANEL)
]

Concepts = Annotated[
    Path | None, Option(metavar="FILE", help="A YAML list of findings to look for.", rich_help_panel=KNOWLEDGE_PANEL)
]
Modality = Annotated[
    str | None,
    Option(
        metavar="TEXT",
        help="'chest X-ray', 'brain MRI' and 'dermoscopy' bring concepts.",
        rich_help_panel=KNOWLEDGE_PANEL,
    ),
]
Graph = Annotated[
    Path | None,
    Option(metavar="PATH", help="For questions: organs and their diseases.", rich_help_panel=KNOWLEDGE_PANEL),
]
Annotations = Annotated[
    Path | None,
    Option(
        "--annotations",
        metavar="FILE",
        help="A table of images and the findings that they show.",
        rich_help_panel=KNOWLEDGE_PANEL,
    ),
]
ConceptModel = Annotated[
    str | None,
    Option(
        "--concept-model",
        metavar="NAME",
        help="A domain model that seeks the concepts: biomedclip, a name or a folder.",
        rich_help_panel=KNOWLEDGE_PANEL,
    ),
]
Captions = Annotated[
    str | None,
    Option(
        "--captions",
        metavar="MODEL_OR_URL",
        help="A model that describes each image. A URL is sent the images.",
        rich_help_panel=KNOWLEDGE_PANEL,
    ),
]

DeviceOption = Annotated[Device, Option(help="Where images are encoded.", rich_help_panel=ENCODING_PANEL)]
PrecisionOption = Annotated[
    Precision, Option(help="auto is int8 on a CPU, and float16 on CUDA.", rich_help_panel=ENCODING_PANEL)
]
NoCache = Annotated[
    bool, Option("--no-cache", help="Neither read nor store image features.", rich_help_panel=ENCODING_PANEL)
]
Ray = Annotated[
    str | None,
    Option("--ray", metavar="ADDRESS", help="Encode on a Ray cluster, or on `local`.", rich_help_panel=ENCODING_PANEL),
]

Json = Annotated[bool, Option("--json", help="Print one JSON document.", rich_help_panel=OUTPUT_PANEL)]
Force = Annotated[bool, Option("--force", help="Replace outputs that exist.", rich_help_panel=OUTPUT_PANEL)]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Save the scores as a page.", rich_help_panel=OUTPUT_PANEL)
]
WithImages = Annotated[
    bool, Option("--with-images", help="Put pictures from the data on the page.", rich_help_panel=OUTPUT_PANEL)
]
Predictions = Annotated[
    Path | None, Option(metavar="FILE.csv", help="Save the rows behind the scores.", rich_help_panel=OUTPUT_PANEL)
]

Labels = Annotated[
    Path | None,
    Option("--labels", metavar="TABLE", help="The labels of the images in DATA.", rich_help_panel=LABELS_PANEL),
]
Match = Annotated[
    str | None,
    Option(
        "--match",
        metavar="COLUMN=KEY",
        help="KEY is PatientID, AccessionNumber, StudyInstanceUID or folder.",
        rich_help_panel=LABELS_PANEL,
    ),
]
Sheet = Annotated[
    str | None, Option("--sheet", metavar="NAME", help="The sheet of a workbook.", rich_help_panel=LABELS_PANEL)
]
ImageColumn = Annotated[
    str | None, Option("--image-column", metavar="NAME", help="The column of paths.", rich_help_panel=LABELS_PANEL)
]
LabelColumn = Annotated[
    str | None,
    Option("--label-column", metavar="NAME", help="The column of labels or answers.", rich_help_panel=LABELS_PANEL),
]
Group = Annotated[
    str | None,
    Option("--group", metavar="NAME", help="What names the patient: a column, or a KEY.", rich_help_panel=LABELS_PANEL),
]

SeriesText = Annotated[
    str | None,
    Option("--series", metavar="TEXT", help="Only series described with TEXT.", rich_help_panel=VOLUMES_PANEL),
]
SliceNumber = Annotated[
    int | None,
    Option("--slice", metavar="N", help="Counted from 1. The middle one if not given.", rich_help_panel=VOLUMES_PANEL),
]
WindowText = Annotated[
    str | None,
    Option(
        "--window",
        metavar="NAME",
        help="For CT: lung, soft, brain, bone or CENTRE,WIDTH.",
        rich_help_panel=VOLUMES_PANEL,
    ),
]


def settings(given: list[str] | None) -> dict[str, str]:
    pairs = given or []
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise WhyscanError(f"--option {wrong[0]} has no value. Write it as NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in (pair.partition("=") for pair in pairs)}
