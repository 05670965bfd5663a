"""Uploads a fine-tuned tagger to the Hub."""

import fnmatch
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import httpx

from mtls_hf import tokenization_mtls
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.evaluation.lookup import LOOKUP_FILE
from mtls_hf.files import CARD_FILE
from mtls_hf.multilingual.packs import IDENTIFIER_FILE, INDEX_FILE, WEIGHTS_FILE, pack_file
from mtls_hf.remote_code import CODE_FILES, outdated_code, save_code
from mtls_hf.render.font_archive import FONT_LICENCES_FILE
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.training.engine.run_folder import RECORD_FILE
from mtls_hf.training.publish.model_card import model_card

logger = logging.getLogger(__name__)


@contextmanager
def _reaching_hub(repository: str, advice: str) -> Iterator[None]:
    try:
        yield
    except HFValidationError as error:
        raise MTLSError(f"{quoted(repository, 200)} is not a repository name. Write it as owner/name.") from error
    # A large file that fails gives a RuntimeError, and one that the Hub refuses a ValueError.
    except (HfHubHTTPError, httpx.HTTPError, OSError, RuntimeError, ValueError) as error:
        raise MTLSError(
            f"cannot write to {quoted(repository, 200)} on the Hub ({type(error).__name__}). Check your network "
            f"connection, and that `hf auth login` has a token that may write there. {advice}"
        ) from error


def create_repository(repository: str, public: bool) -> str:
    """Done before training, so that a login that may not write there costs no run. Returns the full name."""
    with _reaching_hub(repository, "Nothing was trained."):
        name = HfApi().create_repo(repository, private=not public, exist_ok=True).repo_id
        HfApi().auth_check(name, write=True)  # `exist_ok` passes any repository that can be read
    return name


def _checkpoint_files(folder: Path) -> list[str]:
    """By name, so that nothing else that a user keeps in the folder is published."""
    save_code(folder)  # in case an earlier release finished the run
    data = {"config.json", "model.safetensors", "tokenizer_config.json", RECORD_FILE}
    data |= {*tokenization_mtls.MTLSTokenizer.vocab_files_names.values(), FONT_LICENCES_FILE}
    if packs := SavedModel(folder).packs:
        data |= {INDEX_FILE, WEIGHTS_FILE, IDENTIFIER_FILE, *map(pack_file, packs.languages)}
    return [name for name in sorted(CODE_FILES | data) if (folder / name).is_file()]


def upload(folder: Path, repository: str, record: dict[str, Any]) -> None:
    card = model_card(SavedModel(folder).config, record, repository).encode()
    files = {name: CommitOperationAdd(name, folder / name) for name in _checkpoint_files(folder)}
    saved = f"The model is saved in {quoted(str(folder), 200)}, and the same command uploads it without training again."
    with _reaching_hub(repository, saved):
        present = HfApi().list_repo_files(repository)
        # These belong to the tagger that the repository held before.
        stale = {LOOKUP_FILE, "tag_pairs.json", INDEX_FILE, WEIGHTS_FILE, IDENTIFIER_FILE}.intersection(present)
        stale = (stale | outdated_code(present) | {*fnmatch.filter(present, pack_file("*"))}) - files.keys()
        changes: list[CommitOperation] = [*files.values(), CommitOperationAdd(CARD_FILE, card)]
        changes += map(CommitOperationDelete, sorted(stale))
        HfApi().create_commit(repository, changes, commit_message="Upload a tagger")
    logger.info("Uploaded to %s.", repository)
