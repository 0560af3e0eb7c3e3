"""A pretrained model's name to a folder on this computer."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from whyscan.errors import WhyscanError
from whyscan.progress import log

LONGEST_WAIT = 24 * 3600  # seconds
SETTINGS_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
# The second is for older checkpoints, such as OpenAI's CLIP. transformers reads tensors from it and runs no code.
WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")
PROCESSOR = ("preprocessor_config.json", "processor_config.json")
TOKENIZER = ("tokenizer.json", "spiece.model", "tokenizer.model", "vocab.json", "vocab.txt")


@dataclass(frozen=True)
class Kind:
    """What a model is wanted as."""

    noun: str
    option: str
    families: tuple[str, ...]
    """None at all stands for any."""
    choices: str
    needs: tuple[tuple[str, ...], ...]
    """One file of each."""
    settings: str = "config.json"
    weights: tuple[str, ...] = WEIGHT_FILES
    """Patterns, best first. None at all if only the settings are wanted."""


# SigLIP 2 at a fixed resolution, and MedSigLIP, have the type "siglip".
BACKBONE = Kind(
    "backbone",
    "--backbone",
    ("siglip", "clip"),
    "a SigLIP, a fixed-resolution SigLIP 2 or a CLIP model",
    (PROCESSOR, TOKENIZER),
)
SWIN = Kind("backbone", "--backbone", ("swin",), "a Swin model for --preset paper", (PROCESSOR,))
TEXT = Kind(
    "text encoder",
    "--option text_encoder=FOLDER",
    ("bert", "roberta", "xlm-roberta", "mpnet", "distilbert"),
    "a BERT, RoBERTa or MPNet model",
    (TOKENIZER,),
)
CONCEPT_MODEL = replace(BACKBONE, noun="concept model", option="--concept-model")
OPEN_CLIP = replace(
    CONCEPT_MODEL,
    families=(),
    choices="a model that open_clip has saved",
    needs=(),
    settings="open_clip_config.json",
    weights=("open_clip_model.safetensors", "open_clip_pytorch_model.bin"),
)
TEXT_TOWER = replace(TEXT, noun="concept model's text tower", option="--concept-model", needs=(), weights=())
RETRIEVER = replace(TEXT, noun="retriever", option="--retriever")
LANGUAGE_MODEL = Kind("language model", "--llm", (), "an instruction-tuned model", (TOKENIZER,))
CAPTIONER = Kind("captioner", "--captions", (), "an instruction-tuned model that sees", (PROCESSOR, TOKENIZER))


def locate(name: str, revision: str | None = None, kind: Kind = BACKBONE) -> tuple[Path, str | None]:
    """The model's folder and, if it is from the hub, its commit. The hub is asked only for what is not on disk."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        _check_family(folder, name, kind)
        if not _is_complete(folder, kind):
            raise WhyscanError(
                f"The {kind.noun} folder {name} lacks its weights, tokenizer or preprocessor_config.json. "
                "Save both the model and its processor there, with save_pretrained."
            )
        return folder.resolve(), None
    if folder.is_absolute() or name.startswith("."):
        raise WhyscanError(f"The {kind.noun} folder {name} does not exist. Give its place with {kind.option}.")
    folder = _from_hub(name, revision, kind)
    return folder, folder.name


def own_files(name: str | None) -> list[Path]:
    """Of a model that is given as a folder. No output may replace them."""
    folder = os.path.expanduser(name or "")  # noqa: PTH111
    return [*Path(folder).iterdir()] if os.path.isdir(folder) else []  # noqa: PTH112 (Path("") is the current folder)


def without_path(folder: str) -> str:
    """The path to a folder can hold a person's name."""
    return PureWindowsPath(folder).name


def stamp(folder: Path) -> str:
    """Changes when any file in the folder does."""
    return (
        f"{folder}/{sorted((path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in folder.glob('*.*'))}"
    )


def weight_files(folder: Path, kind: Kind = BACKBONE) -> list[Path]:
    """The files that transformers would load, or none if a shard is missing."""
    for pattern in kind.weights:
        if files := sorted(folder.glob(pattern)):
            _, sharded, shards = files[0].stem.partition("-of-")
            return files if not sharded or len(files) == int(shards) else []
    return []


def _from_hub(name: str, revision: str | None, kind: Kind) -> Path:
    from huggingface_hub import constants, snapshot_download, try_to_load_from_cache

    with suppress(ValueError):  # not a valid name: the download says so
        config = try_to_load_from_cache(name, kind.settings, revision=revision)
        if isinstance(config, str) and _is_complete(Path(config).parent, kind):
            _check_family(Path(config).parent, name, kind)
            return Path(config).parent

    # Behind a mirror, HF_HUB_ETAG_TIMEOUT can be set to years. Beyond 24 days it overflows the wait for a connection.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)

    def download(patterns: list[str]) -> Path:
        try:
            return Path(snapshot_download(name, revision=revision, allow_patterns=patterns))
        except Exception as error:  # the client raises its own kinds, its HTTP library's and the system's
            raise _not_downloaded(name, kind, str(error).strip().partition("\n")[0].rstrip(".")) from error

    folder = download(SETTINGS_FILES)
    _check_family(folder, name, kind)
    if not kind.weights:
        return folder
    log.info("Downloading the %s %s. This happens once.", kind.noun, name)
    for pattern in kind.weights:
        if _is_complete(folder := download([pattern]), kind):
            return folder
    raise _not_downloaded(name, kind, "its weights, tokenizer or preprocessor did not arrive")


def _not_downloaded(name: str, kind: Kind, cause: str) -> WhyscanError:
    return WhyscanError(
        f"The {kind.noun} {name} is not on this computer and could not be downloaded ({cause}). "
        f"Check the name and the connection, or give a folder that holds it with {kind.option}."
    )


def _is_complete(folder: Path, kind: Kind) -> bool:
    weighted = not kind.weights or bool(weight_files(folder, kind))
    return weighted and all(any((folder / name).is_file() for name in names) for names in kind.needs)


def _check_family(folder: Path, name: str, kind: Kind) -> None:
    try:
        family = json.loads((folder / kind.settings).read_bytes())["model_cfg" if kind is OPEN_CLIP else "model_type"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise WhyscanError(f"The {kind.noun} {name} has no readable {kind.settings}. Give {kind.choices}.") from error
    if kind.families and family not in kind.families:
        raise WhyscanError(f"The {kind.noun} {name} is a {family} model. Choose {kind.choices}.")
