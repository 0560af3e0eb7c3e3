"""Loading through transformers, which takes seconds to import and so is imported only here, on demand."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from whyscan.errors import WhyscanError


def load_model(folder: Path) -> Any:
    """In float32 on the CPU. Of a backbone, both towers."""
    with _loading(folder) as transformers:
        model, outcome = transformers.AutoModel.from_pretrained(
            folder, dtype="float32", trust_remote_code=False, output_loading_info=True
        )
    # transformers would go on with random weights. RoBERTa comes without a pooler, which is never read.
    if missing := [name for name in outcome["missing_keys"] if not name.startswith("pooler.")]:
        raise WhyscanError(f"The backbone in {folder} lacks the weights {min(missing)}. Save or download it again.")
    return model.eval().requires_grad_(False)


def load_tokenizer(folder: Path) -> Any:
    with _loading(folder) as transformers:
        return transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


def load_image_processor(folder: Path) -> Any:
    with _loading(folder) as transformers:
        return transformers.AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)


@contextmanager
def _loading(folder: Path) -> Iterator[Any]:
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
        raise WhyscanError(
            f"The backbone in {folder} cannot be loaded ({cause}). Save or download it again."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
