"""The processor: text to vocabulary pieces and patches, behind the interface of a fast tokenizer."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from tokenizers import Encoding
from transformers import BatchEncoding, TokenizersBackend
from transformers.tokenization_utils_base import PaddingStrategy, TruncationStrategy

from mtls_hf.backbones.loading import Backbone, BackboneLike
from mtls_hf.backbones.trimming import open_backbone
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.encode.rows import (
    TARGETS,
    WORD_ARRAYS,
    WORD_COUNTS,
    as_encoding,
    as_samples,
    gather_words,
    make_finisher,
    pad_arrays,
    pad_counts,
    without_padding,
)
from mtls_hf.encode.shared_settings import SHARED_SETTINGS, check_same_settings
from mtls_hf.encode.vocabulary import build_backend, known_scripts, special_token_ids
from mtls_hf.encode.words import WORD_SETTINGS, EncodedWord, WordTokenizer
from mtls_hf.errors import MTLSError
from mtls_hf.remote_code import save_code
from mtls_hf.render.font_archive import FONT_LICENCES_FILE, FontArchive, bundled_fonts
from mtls_hf.render.patches import Renderer
from mtls_hf.render.specimen import check_specimen, draw_specimen
from mtls_hf.render.strips import StripRenderer
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.limits import check_sentence_length

_OUTPUT_OPTIONS = ("token_type_ids", "attention_mask", "special_tokens_mask", "offsets_mapping", "length")


class MTLSTokenizer(TokenizersBackend):
    """Returns each word's patches and spelling beside the usual outputs. Threads may share one."""

    vocab_files_names: ClassVar = {
        "tokenizer_file": "tokenizer.json",
        "fonts_file": "fonts.zip",
        "splitter_file": "splitter.json",
    }
    _auto_class = "AutoTokenizer"
    _auto_map: ClassVar = {
        "AutoTokenizer": ["tokenization_mtls.MTLSTokenizer", None],
        "AutoProcessor": "tokenization_mtls.MTLSTokenizer",
    }

    def __init__(
        self,
        *,
        fonts: FontArchive | None = None,
        fonts_file: str | None = None,
        splitter_file: str | None = None,
        **kwargs: Any,
    ) -> None:
        if fonts is None:
            if not (fonts_file and splitter_file and kwargs.get("tokenizer_file") and "known_scripts" in kwargs):
                raise MTLSError(
                    "an MTLS processor needs its tokenizer.json, tokenizer_config.json, fonts.zip and splitter.json. "
                    "To make one for a plain backbone, use MTLSTokenizer.from_backbone."
                )
            fonts = FontArchive(Path(fonts_file).read_bytes())
        renderer = (StripRenderer if kwargs.get("draw_strips") else Renderer)(fonts, kwargs["max_word_patches"])
        if "specimen" in kwargs:  # checkpoints of format 1 have none
            check_specimen(Renderer(fonts, kwargs["max_word_patches"]), kwargs["specimen"])
        super().__init__(**kwargs | {"processor_class": "MTLSTokenizer"})  # how AutoProcessor finds this class
        self.shared_settings = [int(kwargs.get(name, 0)) for name in SHARED_SETTINGS]
        settings = {name: kwargs[name] for name in WORD_SETTINGS if name in kwargs}
        self.word_tokenizer = WordTokenizer(self._tokenizer, renderer, unknown_token=self.unk_token, **settings)
        self.characters = fonts.characters
        self.splitter = Splitter(fonts.characters)
        if splitter_file is not None:
            self.splitter = Splitter.from_json(Path(splitter_file).read_text(encoding="utf-8"), fonts.characters)

    @classmethod
    def from_backbone(cls, backbone: BackboneLike | None, preset: str = "tuned", **settings: Any) -> Self:
        """The processor for the model that `from_backbone` builds from the same `backbone`, `preset` and settings.

        It also takes `padding_side`, `truncation_side` and `model_max_length`.
        """
        own: dict[str, Any] = {
            name: settings.pop(name)
            for name in ("padding_side", "truncation_side", "model_max_length")
            if name in settings
        }
        backbone = open_backbone(backbone, settings)
        return cls.from_config(MTLSConfig.from_backbone(backbone, preset, **settings), backbone, **own)

    @classmethod
    def from_config(cls, config: MTLSConfig, backbone: Backbone, **own: Any) -> Self:
        """The processor for `config`, with the vocabulary of `backbone`. Other keywords go to the tokenizer."""
        own.setdefault("model_max_length", config.position_limit)
        source, fonts = backbone.tokenizer, bundled_fonts()
        return cls(
            fonts=fonts,
            tokenizer_object=build_backend(source, config.use_vocabulary),
            known_scripts=sorted(backbone.known_scripts or known_scripts(source, fonts.characters))
            if config.use_vocabulary
            else [],
            model_input_names=[*source.model_input_names, *WORD_ARRAYS, *WORD_COUNTS, "processor_settings"],
            specimen=draw_specimen(Renderer(fonts, config.max_word_patches)),
            split_special_tokens=True,  # the text "[SEP]" is text
            **{role: getattr(source, role) for role in special_token_ids(source)},
            **{name: getattr(config, name) for name in SHARED_SETTINGS},
            **own,
        )

    def check_fits(self, config: MTLSConfig) -> None:
        """Raises `MTLSError` if the model of `config` was made for a processor with other settings."""
        check_same_settings(config, self.shared_settings)

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        return kwargs  # the inherited method takes tokenizer.json apart, for classes that rebuild their backend

    def _save_pretrained(
        self,
        save_directory: str | os.PathLike[str],
        file_names: tuple[str, ...],
        legacy_format: bool | None = None,
        filename_prefix: str | None = None,
    ) -> tuple[str, ...]:
        fonts = self.word_tokenizer.renderer.fonts
        contents = {
            self.vocab_files_names["fonts_file"]: fonts.data,
            self.vocab_files_names["splitter_file"]: self.splitter.to_json().encode(),
            FONT_LICENCES_FILE: fonts.licences.encode(),
        }
        for name, data in contents.items():
            path = Path(save_directory, f"{filename_prefix}-{name}" if filename_prefix else name)
            path.write_bytes(data)
            file_names += (str(path),)
        save_code(Path(save_directory))
        return super()._save_pretrained(save_directory, file_names, legacy_format, filename_prefix)

    def _add_tokens(self, new_tokens: list[Any], special_tokens: bool = False) -> int:
        added: int = super()._add_tokens(new_tokens, special_tokens)
        if "word_tokenizer" in vars(self):
            self.word_tokenizer.forget()
        return added

    def _encode_plus(
        self,
        text: Any,
        text_pair: Any = None,
        add_special_tokens: bool = True,
        padding_strategy: PaddingStrategy = PaddingStrategy.DO_NOT_PAD,
        truncation_strategy: TruncationStrategy = TruncationStrategy.DO_NOT_TRUNCATE,
        max_length: int | None = None,
        stride: int = 0,
        is_split_into_words: bool = False,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_tensors: str | None = None,
        return_overflowing_tokens: bool = False,
        verbose: bool = True,
        **kwargs: Any,
    ) -> BatchEncoding:
        if kwargs.get("split_special_tokens") is False:
            raise MTLSError("this processor reads a special token's name as text. For two sequences, pass `text_pair`.")
        is_batched, samples = as_samples(text, text_pair, is_split_into_words)
        encoded_samples = [[self._encode_sequence(part, is_split_into_words) for part in sample] for sample in samples]

        rows: list[tuple[int, Encoding]] = []
        truncation = None
        if truncation_strategy != TruncationStrategy.DO_NOT_TRUNCATE:
            sizes = {"max_length": max_length, "stride": stride}
            truncation = sizes | {"strategy": truncation_strategy.value, "direction": self.truncation_side}
        finisher = make_finisher(self._tokenizer, truncation)
        for index, sequences in enumerate(encoded_samples):
            first = finisher.post_process(*map(as_encoding, sequences), add_special_tokens=add_special_tokens)
            rows += [(index, row) for row in [first, *(first.overflowing if return_overflowing_tokens else [])]]

        longest = max((len(row) for _, row in rows), default=0)
        length = max_length if padding_strategy == PaddingStrategy.MAX_LENGTH and max_length else longest
        length += -length % (pad_to_multiple_of or 1)
        options = {f"return_{name}": kwargs.get(f"return_{name}") for name in _OUTPUT_OPTIONS}
        padding = {
            "direction": padding_side or self.padding_side,
            "pad_id": self.pad_token_id,
            "pad_token": self.pad_token,
        }
        data: dict[str, Any] = {"input_ids": []}
        for index, row in rows:
            words = gather_words(row, encoded_samples[index])
            if padding_strategy != PaddingStrategy.DO_NOT_PAD:
                row.pad(length, **padding)
            fields = {key: values[0] for key, values in self._convert_encoding(row, **options)[0].items()}
            fields |= words | {name: pad_counts(words[name], len(row), padding["direction"]) for name in WORD_COUNTS}
            fields["processor_settings"] = self.shared_settings.copy()
            if return_overflowing_tokens:
                fields["overflow_to_sample_mapping"] = index
            self._eventual_warn_about_too_long_sequence(fields["input_ids"], max_length, verbose)
            for key, value in fields.items():
                data.setdefault(key, []).append(value)

        if rows and (padding_strategy != PaddingStrategy.DO_NOT_PAD or return_tensors):
            data |= {
                name: pad_arrays(data[name], self._capacity(name, length, padding_strategy)) for name in WORD_ARRAYS
            }
        if not (is_batched or return_tensors or return_overflowing_tokens):
            data = {key: values if key == "length" else values[0] for key, values in data.items()}
        elif return_tensors == "pt" and rows and padding_strategy != PaddingStrategy.DO_NOT_PAD:
            data = {key: torch.from_numpy(np.asarray(values)) for key, values in data.items()}  # five times as fast
        return BatchEncoding(data, [row for _, row in rows], tensor_type=return_tensors)

    def _encode_sequence(self, text: Any, is_split_into_words: bool) -> list[EncodedWord]:
        if is_split_into_words and not isinstance(text, str) and all(isinstance(word, str) for word in text):
            check_sentence_length(len(text))
            return [self.word_tokenizer.encode_word(word) for word in text]
        if not is_split_into_words and isinstance(text, str):
            words = [word for token in self.splitter.split(text) for word in token.words]
            return self.word_tokenizer.encode_text(text, words)
        raise MTLSError(
            "the processor takes strings, or lists of strings with is_split_into_words=True, alone or in a list."
        )

    def pad(
        self,
        encoded_inputs: Any,
        padding: bool | str | PaddingStrategy = True,
        max_length: int | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> BatchEncoding:
        if isinstance(encoded_inputs, Mapping):
            columns = dict(encoded_inputs)
        else:
            columns = {key: [example[key] for example in encoded_inputs] for key in next(iter(encoded_inputs), {})}
        arrays = {name: columns.pop(name) for name in (*WORD_ARRAYS, TARGETS) if name in columns}
        batch = super().pad(columns, padding, max_length, *args, **kwargs)
        if not arrays or not len(batch["input_ids"]):
            return batch
        strategy = self._get_padding_truncation_strategies(padding=padding, max_length=max_length, verbose=False)[0]
        is_batched = np.ndim(batch["input_ids"][0]) > 0
        positions = len(batch["input_ids"][0] if is_batched else batch["input_ids"])
        for name, rows in arrays.items():
            rows = [without_padding(row, name) for row in (rows if is_batched else [rows])]
            padded = pad_arrays(rows, self._capacity(name, positions, strategy))
            padded = padded if is_batched else padded[0]
            batch[name] = torch.from_numpy(padded) if torch.is_tensor(batch["input_ids"]) else padded
        return batch

    def _pad(self, encoded_inputs: dict[str, Any], *, padding_side: str | None = None, **kwargs: Any) -> dict[str, Any]:
        padded = super()._pad(encoded_inputs, padding_side=padding_side, **kwargs)
        for name in padded.keys() & WORD_COUNTS:
            padded[name] = pad_counts(list(padded[name]), len(padded["input_ids"]), padding_side or self.padding_side)
        return padded

    def _capacity(self, name: str, positions: int, strategy: PaddingStrategy) -> int:
        """Fixed-length padding promises one shape for all batches, so it makes room for the most and longest words."""
        patches = self.word_tokenizer.renderer.max_word_patches * self.word_tokenizer.use_glyphs
        return max(1, positions * (patches if name == "patches" else 1) * (strategy == PaddingStrategy.MAX_LENGTH))
