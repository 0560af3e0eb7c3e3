"""A backbone's name to a folder on this computer."""

import json
from contextlib import suppress
from pathlib import Path

from whyscan.errors import WhyscanError
from whyscan.progress import log

FAMILIES = ("siglip", "clip")  # SigLIP 2 at a fixed resolution, and MedSigLIP, have the type "siglip"
SETTINGS_FILES = ["*.json", "*.txt", "*.model"]
# The second is for older checkpoints, such as OpenAI's CLIP. transformers reads tensors from it and runs no code.
WEIGHT_FILES = ["model*.safetensors", "pytorch_model*.bin"]


def locate(name: str, revision: str | None = None) -> tuple[Path, str | None]:
    """The backbone's folder and, if it is from the hub, its commit. The hub is asked only for what is not on disk."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        _check_family(folder, name)
        if not _is_complete(folder):
            raise WhyscanError(
                f"The backbone folder {name} lacks its weights, tokenizer or preprocessor_config.json. "
                "Save both the model and its processor there, with save_pretrained."
            )
        return folder.resolve(), None
    if folder.is_absolute() or name.startswith("."):
        raise WhyscanError(f"The backbone folder {name} does not exist. Give its place with --backbone.")
    folder = _from_hub(name, revision)
    return folder, folder.name


def own_files(name: str) -> list[Path]:
    """Of a backbone that is given as a folder. No output may replace them."""
    return [*folder.iterdir()] if (folder := Path(name).expanduser()).is_dir() else []


def weight_files(folder: Path) -> list[Path]:
    """The files that transformers would load, or none if a shard is missing."""
    for pattern in WEIGHT_FILES:
        if files := sorted(folder.glob(pattern)):
            _, sharded, shards = files[0].stem.partition("-of-")
            return files if not sharded or len(files) == int(shards) else []
    return []


def _from_hub(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    with suppress(ValueError):  # not a valid name: the download says so
        config = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(config, str) and _is_complete(Path(config).parent):
            _check_family(Path(config).parent, name)
            return Path(config).parent

    def download(patterns: list[str]) -> Path:
        try:
            return Path(snapshot_download(name, revision=revision, allow_patterns=patterns))
        except Exception as error:  # the client raises its own kinds, its HTTP library's and the system's
            raise _not_downloaded(name, str(error).strip().partition("\n")[0].rstrip(".")) from error

    folder = download(SETTINGS_FILES)
    _check_family(folder, name)
    log.info("Downloading the backbone %s. This happens once.", name)
    for pattern in WEIGHT_FILES:
        if _is_complete(folder := download([pattern])):
            return folder
    raise _not_downloaded(name, "its weights, tokenizer or preprocessor did not arrive")


def _not_downloaded(name: str, cause: str) -> WhyscanError:
    return WhyscanError(
        f"The backbone {name} is not on this computer and could not be downloaded ({cause}). "
        "Check the name and the connection, or give a folder that holds it with --backbone."
    )


def _is_complete(folder: Path) -> bool:
    def has(*names: str) -> bool:
        return any((folder / name).is_file() for name in names)

    return (
        has("preprocessor_config.json", "processor_config.json")
        and has("tokenizer.json", "spiece.model", "tokenizer.model", "vocab.json")
        and bool(weight_files(folder))
    )


def _check_family(folder: Path, name: str) -> None:
    try:
        family = json.loads((folder / "config.json").read_bytes())["model_type"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise WhyscanError(f"The backbone {name} has no readable config.json. Give a transformers model.") from error
    if family not in FAMILIES:
        raise WhyscanError(
            f"The backbone {name} is a {family} model. Choose a SigLIP, a fixed-resolution SigLIP 2 or a CLIP model."
        )
