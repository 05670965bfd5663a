"""The README that goes with a fine-tuned tagger. It names no local path and quotes no training text."""

import os
import re
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from huggingface_hub import ModelCardData

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data import Sentence
from mtls_hf.training.hardware import describe_hardware
from mtls_hf.training.loop import Progress
from mtls_hf.training.schedule import Schedule

CARD_FILE = "README.md"
REMOTE_CODE_NEEDS = ("transformers>=5.27.1", "torch", "uharfbuzz>=0.54.1", "icu4py")


def describe_data(source: Any, sentences: list[Sentence]) -> dict[str, Any] | None:
    if not sentences:
        return None
    name = None
    if isinstance(source, (str, os.PathLike)):
        name = Path(source).name if Path(source).exists() else str(source)  # a file's name, or a Hub dataset's
    return {"name": name, "sentences": len(sentences), "words": sum(len(sentence.words) for sentence in sentences)}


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
        "hardware": describe_hardware(accelerator),
    }


def _as_text(value: object) -> str:
    """Character references for all that Markdown or HTML could act on."""
    return re.sub(r"[^\w\-]|_|(?<!\w)-", lambda match: f"&#{ord(match[0])};", str(value)).replace("&#32;", " ")


def _data_line(data: dict[str, Any]) -> str:
    size = f"{data['sentences']:,} sentences, {data['words']:,} words"
    name = data["name"] and re.sub(r"&#46;(?=(conllu|iob2|jsonl|csv|tsv|txt|gz)\b)", ".", _as_text(data["name"]))
    return f"{name} ({size})" if name else size


def model_card(config: MTLSConfig, record: dict[str, Any], repository: str | None = None) -> str:
    metadata = ModelCardData(
        base_model=config.backbone_name, library_name="transformers", pipeline_tag="token-classification", tags=["mtls"]
    )
    backbone = _as_text(config.backbone_name or f"a local {config.text_config.model_type} model")
    scores = "No dev data was given, so the model has no score."
    if record["dev"]:
        scores = (
            f"| Dev data | Metric | This model | Most frequent tag of each word |\n|---|---|---|---|\n"
            f"| {_data_line(record['dev'])} | {record['metric']} "
            f"| {record['score']:.2f} | {record['baseline']:.2f} |\n\n"
            "The dev data also chose the checkpoint, so expect a little less on new text."
        )
    ablation = f", ablation {_as_text(config.ablation)}" if config.ablation else ""
    data_kind = "Adapted from another tagger, on model-labelled text" if record.get("adapted") else "Training data"
    needs = " ".join(f'"{requirement}"' for requirement in REMOTE_CODE_NEEDS)
    return f"""---
{metadata.to_yaml()}
---

# An MTLS tagger on {backbone}

It tags words in any script: those that the backbone's vocabulary does not cover are drawn, and read from their pixels.
It was trained with mtls-hf, which implements "MTLS: Making Texts into Linguistic Symbols" (Fei et al.).

- Backbone: {backbone}, {config.num_hidden_layers} layers, preset {_as_text(config.preset)}{ablation}
- Labels: {", ".join(map(_as_text, config.labels_by_id))}
- {data_kind}: {_data_line(record["train"])}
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

## Licences

The Noto and Unifont fonts in `fonts.zip` are under the SIL Open Font License 1.1: see `FONT_LICENSES.txt`.
The code is under Apache-2.0. The weights are subject to the terms of the backbone and of the training data.
"""


def write_model_card(folder: Path, config: MTLSConfig, record: dict[str, Any]) -> None:
    (folder / CARD_FILE).write_text(model_card(config, record), encoding="utf-8")
