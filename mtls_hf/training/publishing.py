"""Uploads a fine-tuned tagger to the Hub."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import httpx

from mtls_hf import tokenization_mtls
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.evaluation.lookup import LOOKUP_FILE
from mtls_hf.inference.checkpoints import load_config
from mtls_hf.remote_code import ENTRY_MODULES, flat_files
from mtls_hf.training.model_card import CARD_FILE, model_card
from mtls_hf.training.run_folder import RECORD_FILE

logger = logging.getLogger(__name__)


@contextmanager
def _reaching_hub(repository: str, advice: str) -> Iterator[None]:
    try:
        yield
    except HFValidationError as error:
        raise MTLSError(f"{quoted(repository, 200)} is not a repository name. Write it as owner/name.") from error
    except (HfHubHTTPError, httpx.HTTPError, OSError) as error:
        raise MTLSError(
            f"cannot write to {quoted(repository, 200)} on the Hub ({type(error).__name__}). Check your network "
            f"connection, and that `hf auth login` has a token that may write there. {advice}"
        ) from error


def create_repository(repository: str, public: bool) -> str:
    """Done before training, so that a missing login costs no run. Returns the full name."""
    with _reaching_hub(repository, "Nothing was trained."):
        return HfApi().create_repo(repository, private=not public, exist_ok=True).repo_id


def _checkpoint_files(folder: Path) -> list[Path]:
    """By name, so that nothing else that a user keeps in the folder is published."""
    code = flat_files(ENTRY_MODULES).keys()
    data = {"config.json", "model.safetensors", "tokenizer_config.json", LOOKUP_FILE, RECORD_FILE}
    data |= {*tokenization_mtls.MTLSTokenizer.vocab_files_names.values(), tokenization_mtls.FONT_LICENCES_FILE}
    return [file for file in sorted(folder.iterdir()) if file.name in code | data]


def upload(folder: Path, repository: str, record: dict[str, Any]) -> None:
    card = model_card(load_config(folder), record, repository).encode()
    files = [CommitOperationAdd(file.name, file) for file in _checkpoint_files(folder)]
    with _reaching_hub(repository, "The model is saved, and the same command uploads it without training again."):
        HfApi().create_commit(
            repository, [*files, CommitOperationAdd(CARD_FILE, card)], commit_message="Upload a tagger"
        )
    logger.info("Uploaded to %s.", repository)
