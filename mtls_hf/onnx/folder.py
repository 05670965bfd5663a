"""What an exported folder holds. docs/export.md describes it for those who run the graphs themselves."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import xxhash

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import CONFIG_FILE, checksum
from mtls_hf.text.format_names import EXPORT_TYPE

EXPORT_VERSION = 3  # 1 has no checksum of the config itself, and 2 no `origin`
WORD_GRAPH, SENTENCE_GRAPH, HEAD_GRAPH = "words.onnx", "sentences.onnx", "heads.onnx"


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
    state_width: int = 0  # of the backbone's states, if the sentence graph also gives those
    origin: str = ""  # which ready model it is

    def save(self, folder: Path) -> None:
        values = {"model_type": EXPORT_TYPE, "export_version": EXPORT_VERSION, **asdict(self)}
        (folder / CONFIG_FILE).write_text(json.dumps(values | {"checksum": _digest(values)}, indent=1), "utf-8")

    @classmethod
    def from_values(cls, saved: dict[str, Any], name: str) -> Self | None:
        """`None` for the config of anything but an export. `name` is the export's, for messages."""
        if (values := dict(saved)).get("model_type") != EXPORT_TYPE:
            return None
        if (version := values["export_version"]) not in range(1, EXPORT_VERSION + 1):
            raise MTLSError(
                f"this export has version {version!r}, but this mtls-hf reads versions up to {EXPORT_VERSION}. "
                "Upgrade it, or export the checkpoint again."
            )
        if (version > 1 or "checksum" in values) and values.pop("checksum", None) != _digest(values):
            raise _damaged(name, CONFIG_FILE)
        del values["model_type"], values["export_version"]
        return cls(**values)

    def checked_files(self, find: Callable[[str], Path | None], name: str) -> dict[str, Path]:
        files = {}
        for file_name, expected in self.checksums.items():
            if (file := find(file_name)) is None or checksum(file) != expected:
                raise _damaged(name, file_name)
            files[file_name] = file
        return files


def _digest(values: dict[str, Any]) -> str:
    """Of the values and not of their text, whose line ends Git may change."""
    return xxhash.xxh3_128_hexdigest(json.dumps(values, sort_keys=True).encode())


def _damaged(name: str, file: str) -> MTLSError:
    return MTLSError(
        f"the export {name} is damaged: {quoted(file)} is missing or has changed. Copy or export it again."
    )
