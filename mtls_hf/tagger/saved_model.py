"""A checkpoint or an export, in a folder or on the Hub. Only its config, processor and model need `torch`."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import CONFIG_FILE, PathLike, reading_model
from mtls_hf.hub_options import WEIGHT_OPTIONS, for_any_file
from mtls_hf.multilingual.packs import INDEX_FILE, Packs
from mtls_hf.onnx.parts import Parts, has_backbone
from mtls_hf.text.format_names import FORMAT_VERSION

if TYPE_CHECKING:
    from mtls_hf.configuration_mtls import MTLSConfig
    from mtls_hf.modeling_mtls import MTLSForTokenClassification
    from mtls_hf.tokenization_mtls import MTLSTokenizer

_TAGGER = "MTLSForTokenClassification"


class SavedModel:
    """All files of a model on the Hub come from one commit. Whatever goes wrong becomes one clear message."""

    def __init__(self, path: PathLike, **hub_options: Any) -> None:
        self.path, self.name = path, quoted(str(path), 200)
        self._options, self._subfolder = for_any_file(hub_options, WEIGHT_OPTIONS), hub_options.get("subfolder") or ""
        with reading_model(path):
            self._is_local = Path(path).exists()
            if Path(path).is_file():
                raise MTLSError(f"{self.name} is a file. Give the folder that holds the model.")
            if (file := self.find(CONFIG_FILE)) is None:
                raise MTLSError(f"{self.name} holds no model: it has no {CONFIG_FILE}.")
            self.config_values = dict(json.loads(file.read_bytes()))
            self._config_file, self._saved_at = file, file.stat().st_mtime_ns
        if not self._is_local:  # the Hub's cache has a folder for each commit
            self._options["revision"] = file.parents[len(Path(self._subfolder).parts)].name

    def find(self, name: str) -> Path | None:
        """`None` if the model has no such file."""
        if self._is_local:
            return file if (file := Path(self.path, self._subfolder, name)).is_file() else None
        from huggingface_hub import errors, hf_hub_download

        with suppress(errors.RemoteEntryNotFoundError):
            return Path(hf_hub_download(str(self.path), name, **for_any_file(self._options)))
        return None

    def read(self, name: str) -> bytes | None:
        """A file that a model may lack. So may a cached one, where the Hub cannot be asked."""
        from huggingface_hub.errors import LocalEntryNotFoundError

        with reading_model(self.path), suppress(LocalEntryNotFoundError):
            return file.read_bytes() if (file := self.find(name)) else None
        return None

    @cached_property
    def packs(self) -> Packs | None:
        """Only a model of several languages has them."""
        return Packs.open(self.find, str(self.path)) if self.read(INDEX_FILE) else None

    def parts(self) -> Parts:
        """Straight from its files, unless they need converting or look damaged. Loading then converts or refuses."""
        values = self.config_values
        is_current = values.get("format_version") == FORMAT_VERSION and values.get("architectures") == [_TAGGER]
        with suppress(Exception):  # damage surfaces as any kind
            if is_current and (parts := Parts.of_files(values, self.find)):
                return parts
        return Parts.of_model(*self.load_tagger())

    @cached_property
    def config(self) -> MTLSConfig:
        from mtls_hf.configuration_mtls import MTLSConfig

        return self._load(MTLSConfig, **for_any_file(self._options))

    @property
    def has_backbone(self) -> bool:
        return has_backbone(self.config_values)

    @cached_property
    def processor(self) -> MTLSTokenizer:
        return self.load_processor()

    def load_processor(self, **settings: Any) -> MTLSTokenizer:
        """A new one, in which `settings` replace the saved ones."""
        from mtls_hf.tokenization_mtls import MTLSTokenizer

        _ = self.config  # which names what is wrong with an export or a plain backbone
        return self._load(MTLSTokenizer, **for_any_file(self._options), **settings)

    def load_model(self, **options: Any) -> MTLSForTokenClassification:
        """A checkpoint that is not a tagger gets a new head. `options` say how to load it, as `dtype` does."""
        from mtls_hf.modeling_mtls import MTLSForTokenClassification

        return self._load(MTLSForTokenClassification, config=self.config, **options | self._options)

    def load_tagger(self, **options: Any) -> tuple[MTLSForTokenClassification, MTLSTokenizer]:
        with reading_model(self.path):
            if self._config_file.stat().st_mtime_ns != self._saved_at:  # as PyTorch may open it long after ONNX Runtime
                raise MTLSError(f"{self.name} has been saved anew since it was opened. Open it again.")
        if not self.config.is_tagger:
            raise MTLSError(f"{self.name} is not a tagger. Train one from it with `finetune --model`.")
        self.processor.check_fits(self.config)
        return self.load_model(**options), self.processor

    def _load(self, kind: Any, **options: Any) -> Any:
        from mtls_hf.backbones.loading import quiet_loading

        with reading_model(self.path), quiet_loading():
            return kind.from_pretrained(self.path, **options)
