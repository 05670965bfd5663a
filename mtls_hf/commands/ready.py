"""`languages` and `ready_model`: what the ready models know, and each language as an ordinary checkpoint."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import xxhash
from huggingface_hub.constants import HF_ASSETS_CACHE

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import CONFIG_FILE, PathLike, checksum
from mtls_hf.multilingual.naming import find_language
from mtls_hf.multilingual.packs import INDEX_FILE, pack_file
from mtls_hf.ready.shipped import ShippedModel, folder_name
from mtls_hf.remote_code import needed_sources
from mtls_hf.tagger.choosing import LanguageTaggers, open_taggers


def languages(model: PathLike | None = None, fast: bool = False) -> list[dict[str, Any]]:
    """Those of the ready model, of the small one if `fast`, or of another `model` of several languages.

    Each has its `code`, `name` and `fields`, the `sources` that it was learned from, and its `scores`.
    """
    if not isinstance(taggers := open_taggers(model, fast=fast, onnx=False), LanguageTaggers):
        raise MTLSError(f"{quoted(str(model), 200)} has one language. Without --model, this lists the ready model's.")
    return [asdict(language) for language in sorted(taggers.packs.languages.values(), key=lambda one: one.name)]


def ready_model(language: str | None = None, fast: bool = False) -> str:
    """The folder of the ready model for a `language`, for `AutoModel`, `pipeline`, `Trainer` and `push_to_hub`.

    `language` is an ISO code or an English name. Without one, the model guesses in any language. `fast` takes the
    small model, which downloads nothing. The folder is made once, in the Hugging Face cache: save changes elsewhere.
    """
    shipped = ShippedModel(fast)
    names = {code: own.name for code, own in shipped.packs.languages.items()}
    code = None if language is None else find_language(language, names)
    files = filter(None, map(shipped.find, (INDEX_FILE, pack_file(code or ""))))
    version = xxhash.xxh3_64_hexdigest(ascii([shipped.identity(), *map(checksum, files), needed_sources()]).encode())
    folder = Path(HF_ASSETS_CACHE, "mtls_hf", "ready", f"{folder_name(fast)}-{code or 'any'}-{version}")
    if not (folder / CONFIG_FILE).exists():
        try:
            _write(shipped, code, folder)
        except OSError as error:
            raise MTLSError(
                f"cannot write to the cache {quoted(str(folder.parent), 200)}: {error.strerror}. Set HF_HOME to a "
                "folder with room for it."
            ) from error
    return str(folder)


def _write(shipped: ShippedModel, code: str | None, folder: Path) -> None:
    from mtls_hf.training.engine.run_folder import RECORD_FILE
    from mtls_hf.training.publish.model_card import write_model_card

    tagger = open_taggers(None, fast=not shipped.has_backbone, onnx=False).for_language(code)
    scores = {code: shipped.packs.languages[code].scores.get("test", {})} if code else {}
    record = shipped.record | {"languages": scores}
    tagger.model.config.origin = tagger.origin
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        tagger.model.save_pretrained(staging := Path(scratch, "model"))
        tagger.processor.save_pretrained(staging)
        write_model_card(staging, tagger.model.config, record)
        (staging / RECORD_FILE).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        if not (folder / CONFIG_FILE).exists():  # or another process was faster
            shutil.rmtree(folder, ignore_errors=True)
            staging.rename(folder)
