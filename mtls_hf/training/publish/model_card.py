"""The README that goes with a fine-tuned tagger. It names no local path and quotes no training text."""

import json
import os
import re
from pathlib import Path, PureWindowsPath
from typing import Any

from huggingface_hub import ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined

from mtls_hf.backbones.catalogue import full_name, look_up
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.datasets import is_dataset
from mtls_hf.errors import MTLSError, damaged
from mtls_hf.files import CARD_FILE, PathLike
from mtls_hf.ready.shipped import TRAINING_DATA, credits
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.engine.run_folder import RECORD_FILE

_EWT = "UD_English-EWT"  # what the English taggers of earlier releases were trained on
REMOTE_CODE_NEEDS = ("transformers>=5.27.1", "torch", "uharfbuzz>=0.56", "icu4py")


def describe_data(source: Any, sentences: list[Sentence]) -> dict[str, Any] | None:
    """`source` is a file, a dataset, a list of those, or else the sentences themselves, which have no name."""
    if not sentences:
        return None
    sources = source if isinstance(source, (list, tuple)) else [source]
    name = ", ".join(public_name(each) for each in sources if isinstance(each, (str, os.PathLike))) or None
    data = {"name": name, "sentences": len(sentences), "words": sum(len(sentence.words) for sentence in sentences)}
    guessed = sum(sentence.is_model_labelled for sentence in sentences)
    return data | ({"model_labelled": guessed} if guessed else {})


def public_name(source: PathLike) -> str:
    """A Hub dataset's whole name, and only the last part of anything else, whether or not it still exists."""
    is_on_hub = isinstance(source, str) and is_dataset(source) and not Path(source).is_dir()
    return str(source) if is_on_hub else PureWindowsPath(source).name  # which parts at either kind of slash


def earlier_training(saved: SavedModel) -> list[dict[str, Any]]:
    """The data that a saved model has learned from, oldest first, for the record of a run that continues it."""
    try:
        record = json.loads(saved.read(RECORD_FILE) or "{}")
        last = [record["train"] | {"adapted": record.get("adapted")}] if record.get("train") else []
        last += [record["text"] | {"adapted": True}] if record.get("text") else []
        return [
            {
                "name": data["name"] and ", ".join(map(public_name, data["name"].split(", "))),
                "sentences": int(data["sentences"]),
                "words": int(data["words"]),
                "adapted": bool(data["adapted"]),
            }
            | ({"model_labelled": int(data["model_labelled"])} if "model_labelled" in data else {})
            for data in [*record.get("earlier", []), *last]
        ]
    except MTLSError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise damaged(RECORD_FILE) from error


def _as_text(value: object) -> str:
    """Character references for all that Markdown or HTML could act on."""
    return re.sub(r"[^\w\-]|_|(?<!\w)-", lambda match: f"&#{ord(match[0])};", str(value)).replace("&#32;", " ")


def _names(names: str) -> str:
    escaped = ", ".join(map(_as_text, names.split(", ")))
    return re.sub(r"&#46;(?=(conllu|iob2|jsonl|csv|tsv|txt|parquet|gz)\b)", ".", escaped)


def model_card(config: MTLSConfig, record: dict[str, Any], repository: str | None = None) -> str:
    known_backbone = look_up(config.backbone_name)
    sources = [data["name"] for data in record.get("earlier", [])]
    is_from_ewt, is_from_ready = _EWT in sources, config.from_ready_model or TRAINING_DATA in sources
    licence = known_backbone.licence if known_backbone else "other" if config.num_hidden_layers else "apache-2.0"
    metadata = ModelCardData(
        base_model=full_name(config.backbone_name),
        license="cc-by-sa-4.0" if is_from_ewt or is_from_ready else licence,
        library_name="transformers",
        pipeline_tag="token-classification",
        tags=["mtls"],
    )
    templates = Environment(
        loader=PackageLoader(__package__, ""), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters.update(text=_as_text, names=_names, number="{:,}".format)
    return templates.get_template("card.md.jinja").render(
        metadata=metadata.to_yaml(),
        config=config,
        heads=config.all_heads,
        record=record,
        repository=repository,
        needs=REMOTE_CODE_NEEDS,
        known_backbone=known_backbone,
        is_from_ewt=is_from_ewt,
        credits=credits() if is_from_ready else None,
    )


def write_model_card(folder: Path, config: MTLSConfig, record: dict[str, Any]) -> None:
    (folder / CARD_FILE).write_text(model_card(config, record), encoding="utf-8")
