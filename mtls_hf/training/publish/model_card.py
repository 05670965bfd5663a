"""The README that goes with a fine-tuned tagger. It names no local path and quotes no training text."""

import json
import os
import re
from pathlib import Path, PureWindowsPath
from typing import Any

from accelerate import Accelerator
from huggingface_hub import ModelCardData

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.datasets import is_dataset
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.lookup import LOOKUP_FILE, TAG_PAIRS_FILE
from mtls_hf.files import CARD_FILE, PathLike, read_side_file
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.engine.hardware import describe_hardware
from mtls_hf.training.engine.loop import Progress
from mtls_hf.training.engine.run_folder import RECORD_FILE
from mtls_hf.training.engine.sampler import Schedule

_MOST_LISTED_LABELS = 60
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


def earlier_training(model: PathLike, **hub_options: Any) -> list[dict[str, Any]]:
    """The data that a saved model has learned from, oldest first, for the record of a run that continues it."""
    try:
        record = json.loads(read_side_file(model, RECORD_FILE, **hub_options) or "{}")
        last = [record["train"] | {"adapted": record.get("adapted")}] if record.get("train") else []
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
        raise MTLSError(f"the model's {RECORD_FILE} is damaged or cut off. Copy or download it again.") from error


def describe_budget(
    config: MTLSConfig, schedule: Schedule, progress: Progress, accelerator: Accelerator
) -> dict[str, Any]:
    """Of a tagger's finished run."""
    return {
        "layers": config.num_hidden_layers,
        "steps": progress.step,
        "epochs": round(progress.step / schedule.steps_per_epoch, 2),
        "batch_size": schedule.batch_size,
        "seed": schedule.seed,
        "seconds": round(progress.seconds),
        "hardware": describe_hardware(accelerator, is_small=config.freeze_backbone),
        "curve": progress.curve,
    }


def _as_text(value: object) -> str:
    """Character references for all that Markdown or HTML could act on."""
    return re.sub(r"[^\w\-]|_|(?<!\w)-", lambda match: f"&#{ord(match[0])};", str(value)).replace("&#32;", " ")


def _names(data: dict[str, Any]) -> str:
    names = ", ".join(map(_as_text, (data["name"] or "").split(", ")))
    return re.sub(r"&#46;(?=(conllu|iob2|jsonl|csv|tsv|txt|parquet|gz)\b)", ".", names)


def _data_line(data: dict[str, Any]) -> str:
    size = f"{data['sentences']:,} sentences, {data['words']:,} words"
    size += f"; {data['model_labelled']:,} sentences are model-labelled" if data.get("model_labelled") else ""
    return f"{_names(data)} ({size})" if data["name"] else size


def _training_lines(record: dict[str, Any]) -> str:
    kind = "Adapted from another tagger, on model-labelled text" if record.get("adapted") else "Training data"
    lines = [f"- {kind}: {_data_line(record['train'])}"] if record["train"] else []
    if record.get("alignment"):
        words = ", whose words were split like those of a labelled file" * record["split_like"]
        lines.append(f"- Its labels were carried across from a translation{words}")
    if listed := record.get("lexicon"):
        lines.append(f"- Word list: {_names(listed)} ({listed['words']:,} words)")
    for data in reversed(record.get("earlier", [])):
        kind = "adapted on model-labelled text" if data["adapted"] else "trained on"
        lines.append(f"- Before that, {kind}: {_data_line(data)}")
    return "\n".join(lines)


def _label_lines(config: MTLSConfig) -> str:
    lines = []
    for head in config.all_heads:
        is_listed = head.kind != "lemmas" and (len(head.labels) <= _MOST_LISTED_LABELS or not config.has_fields)
        labels = ", ".join(map(_as_text, head.labels)) if is_listed else f"{len(head.labels):,} of them"
        lines.append(f"- Labels{f' of {_as_text(head.name)}' * config.has_fields}: {labels}")
    return "\n".join(lines)


def _disclosure(is_uploaded: bool) -> str:
    at_home = f"""
- `{LOOKUP_FILE}`, if this folder has one, tells the tag of any training word that someone guesses, names and numbers
  included. `--push-to-hub` leaves it out. Delete it before you share the folder in another way."""
    return f"""No file holds running text, but the files do tell something of the training words:

- If the splitter has learned anything, `splitter.json` holds a hash of each training word with its rough frequency and
  a number for its usual tag, and hashes of neighbouring words. Anyone can test whether a word, such as a name, was in
  the data, and find the short words by trying them all. Its rules show some endings and whole words in plain text.
- Digits, and e-mail and web addresses, were replaced by random ones before the splitter learned, but for letters that
  many of them share, such as `www`. That does not hold for what it took over from a model that mtls-hf 0.1 trained.
- If the model has lemmas, `config.json` shows their edit rules in plain text: beginnings and endings of words, and
  whole words where the lemma is irregular. Its hashes confirm a guessed lemma. Neither holds a digit or an address.
- `{TAG_PAIRS_FILE}`, where there is one, counts how often each tag followed each. It holds no words.
- The weights were trained on the words as they are. Like those of any trained model, they may reveal some of them.
  A model with a spelling table shows whether a guessed word was in the data, but for its digits and addresses.\
{"" if is_uploaded else at_home}"""


def model_card(config: MTLSConfig, record: dict[str, Any], repository: str | None = None) -> str:
    metadata = ModelCardData(
        base_model=config.backbone_name, library_name="transformers", pipeline_tag="token-classification", tags=["mtls"]
    )
    name = _as_text(config.backbone_name or f"a local {config.text_config.model_type} model")
    layers = config.num_hidden_layers
    title = f"on {name}" if layers else "without a backbone"
    backbone = f"{name}, {layers} {'frozen ' * config.freeze_backbone}layers" if layers else "none"
    dev_name = "Held-back training data" if record.get("held_back") else "Dev data"
    scores = "No dev data was given, so the model has no score."
    if record["dev"]:
        scores = (
            f"| {dev_name} | Metric | This model | Most frequent tag of each word |\n|---|---|---|---|\n"
            f"| {_data_line(record['dev'])} | {record['metric']} "
            f"| {record['score']:.2f} | {record['baseline']:.2f} |\n\n"
            + "".join(f"- {_as_text(name)}: {score:.2f}\n" for name, score in record.get("scores", {}).items())
            + "\n" * ("scores" in record)
            + "That data also chose the checkpoint, so expect a little less on new text."
        )
    ablation = f", ablation {_as_text(config.ablation)}" if config.ablation else ""
    needs = " ".join(f'"{requirement}"' for requirement in REMOTE_CODE_NEEDS)
    return f"""---
{metadata.to_yaml()}
---

# An MTLS tagger {title}

It tags words{" in any script, since it draws them and reads their pixels" * config.use_glyphs}.
It was trained with mtls-hf, which implements "MTLS: Making Texts into Linguistic Symbols" (Fei et al.).

- Backbone: {backbone}, preset {_as_text(config.preset)}{ablation}
{_label_lines(config)}
{_training_lines(record)}
- Budget: {record["steps"]:,} steps of {record["batch_size"]} sentences ({record["epochs"]} epochs), \
{record["seconds"]:,} s on {record["hardware"]}

## Scores

{scores}

## Use

Install the dependencies with `pip install {needs}`{"" if repository else ", and run this in the model's folder"}:

```python
from transformers import pipeline

tagger = pipeline("token-classification", model={repository or "."!r}, trust_remote_code=True)
print(tagger("Put your own text here."))
```

With mtls-hf installed, `import mtls_hf` takes the place of `trust_remote_code=True`.

## What the files tell of the training data

{_disclosure(repository is not None)}

## Licences

The Noto and Unifont fonts in `fonts.zip` are under the SIL Open Font License 1.1: see `FONT_LICENSES.txt`.
The code is under Apache-2.0. The weights are subject to the terms of the backbone and of the training data.
"""


def write_model_card(folder: Path, config: MTLSConfig, record: dict[str, Any]) -> None:
    (folder / CARD_FILE).write_text(model_card(config, record), encoding="utf-8")
