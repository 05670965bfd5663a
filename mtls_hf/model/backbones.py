"""Loads the weights of a plain BERT or RoBERTa."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from safetensors import SafetensorError
from transformers import AutoModel, PreTrainedModel
from transformers.utils import logging

from mtls_hf.errors import MTLSError, quoted


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Hides the load report, which lists heads that are unused or new on purpose. Callers check for missing weights."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def load_backbone(backbone: str | os.PathLike[str], hub_options: dict[str, Any]) -> PreTrainedModel:
    name = quoted(str(backbone), 200)
    try:
        with quiet_loading():
            model, report = AutoModel.from_pretrained(
                backbone, dtype="float32", output_loading_info=True, **hub_options
            )
    except (OSError, SafetensorError) as error:
        raise MTLSError(
            f"the weights of the backbone {name} are missing, cut off or could not be fetched. Check your network "
            "connection, or download the backbone again."
        ) from error
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise MTLSError(f"the backbone {name} lacks {len(missing)} of its weights, such as {missing[0]}.")
    return model
