"""Loading through transformers, which takes seconds to import and so is imported only here, on demand."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from whyscan.encoders.download import CAPTIONER, Kind
from whyscan.errors import WhyscanError


def load_model(folder: Path) -> Any:
    """In float32 on the CPU. Of a backbone, both towers."""
    return _load(folder, "AutoModel", "float32")


def load_generator(folder: Path, kind: Kind, *, half: bool) -> tuple[Any, Any]:
    """A model that writes, and its tokenizer or, if it sees, its processor."""
    sees = kind is CAPTIONER
    auto = "AutoModelForImageTextToText" if sees else "AutoModelForCausalLM"
    with loading(folder) as transformers:
        reader = transformers.AutoProcessor if sees else transformers.AutoTokenizer
        opened = reader.from_pretrained(folder, trust_remote_code=False)
    return _load(folder, auto, "bfloat16" if half else "float32"), opened


def _load(folder: Path, auto: str, dtype: str) -> Any:
    with loading(folder) as transformers:
        model, outcome = getattr(transformers, auto).from_pretrained(
            folder, dtype=dtype, trust_remote_code=False, output_loading_info=True
        )
    # transformers would go on with random weights. RoBERTa comes without a pooler, which is never read.
    if missing := [name for name in outcome["missing_keys"] if not name.startswith("pooler.")]:
        raise WhyscanError(f"The model in {folder} lacks the weights {min(missing)}. Save or download it again.")
    return model.eval().requires_grad_(False)


def load_tokenizer(folder: Path) -> Any:
    with loading(folder) as transformers:
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


def load_image_processor(folder: Path) -> Any:
    with loading(folder) as transformers:
        return transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)


@contextmanager
def loading(folder: Path) -> Iterator[Any]:
    """Quiet for the while: the stock SigLIP configuration draws warnings about token ids that it never uses."""
    import transformers
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield transformers
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise WhyscanError(f"The model in {folder} cannot be loaded ({cause}). Save or download it again.") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
