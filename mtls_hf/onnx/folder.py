"""What an exported folder holds. docs/export.md describes it for those who run the graphs themselves."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from mtls_hf.errors import MTLSError
from mtls_hf.text.format_names import EXPORT_TYPE

EXPORT_VERSION = 1
CONFIG_FILE, WORD_GRAPH, SENTENCE_GRAPH, HEAD_GRAPH = "config.json", "words.onnx", "sentences.onnx", "heads.onnx"


@dataclass(frozen=True)
class ExportConfig:
    heads: list[dict[str, Any]]
    int8: bool
    layers: int  # of the backbone
    position_limit: int
    word_width: int  # of the word graph's vectors; 0 if there is no such graph
    output_width: int
    reads_sentences: bool  # the word graph takes a sentence's words, and not each distinct word once
    special_ids: dict[str, int]
    draw_strips: bool
    max_word_patches: int
    specimen: dict[str, str] | None  # checkpoints of format 1 have none
    words: dict[str, Any]  # the settings of the `WordTokenizer`
    checksums: dict[str, str]  # of the files that tagging reads

    def save(self, folder: Path) -> None:
        values = {"model_type": EXPORT_TYPE, "export_version": EXPORT_VERSION, **asdict(self)}
        (folder / CONFIG_FILE).write_text(json.dumps(values, indent=1), encoding="utf-8")

    @classmethod
    def from_json(cls, data: bytes) -> Self | None:
        """`None` for the config of anything but an export."""
        values = json.loads(data)
        if values.pop("model_type", None) != EXPORT_TYPE:
            return None
        if (version := values.pop("export_version")) != EXPORT_VERSION:
            raise MTLSError(
                f"this export has version {version!r}, but this mtls-hf reads {EXPORT_VERSION}. Upgrade it, or export "
                "the checkpoint again."
            )
        return cls(**values)
