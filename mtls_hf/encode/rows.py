"""The processor's rows: from its input to `tokenizers` encodings, and from those to arrays of patches."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from tokenizers import Encoding, Tokenizer, models

from mtls_hf.encode.words import EncodedWord
from mtls_hf.errors import MTLSError
from mtls_hf.render.patches import PATCH_PIXELS, Pixels

Text = str | Sequence[str]


def as_samples(text: Any, text_pair: Any, is_split_into_words: bool) -> tuple[bool, list[Sequence[Text]]]:
    """Whether the input is a batch, and each sample's one or two sequences, by the rules of the stock tokenizers."""

    def is_nested(value: Any) -> bool:
        if not isinstance(value, (list, tuple)):
            return False
        return not is_split_into_words or (len(value) > 0 and isinstance(value[0], (list, tuple)))

    if not is_nested(text):
        return False, [(text, text_pair) if text_pair else (text,)]
    if text_pair is None:
        return True, [sample if is_nested(sample) and len(sample) == 2 else (sample,) for sample in text]
    if isinstance(text_pair, str) or len(text) != len(text_pair):
        raise MTLSError("`text_pair` must be a list as long as `text`.")
    return True, list(zip(text, text_pair, strict=True))


def as_encoding(words: list[EncodedWord]) -> Encoding:
    """A real `Encoding`, for `word_ids`, truncation and special tokens. Unpickling is the only way to fill one."""
    ids = [piece for word in words for piece in word.ids]
    state = {
        "ids": ids,
        "tokens": [token for word in words for token in word.tokens],
        "offsets": [span for word in words for span in word.offsets],
        "words": [index for index, word in enumerate(words) for _ in word.ids],
        "type_ids": [0] * len(ids),
        "special_tokens_mask": [0] * len(ids),
        "attention_mask": [1] * len(ids),
        "overflowing": [],
        "sequence_ranges": {},
    }
    encoding = Encoding()
    encoding.__setstate__(json.dumps(state, check_circular=False).encode())
    return encoding


def make_finisher(backend: Tokenizer, truncation: dict[str, Any] | None) -> Any:
    """Truncates encodings and adds the special tokens. Each call makes its own, since threads share the backend."""
    finisher = Tokenizer(models.BPE())
    finisher.post_processor = backend.post_processor
    if truncation:
        finisher.enable_truncation(**truncation)
    return finisher


def gather_patches(row: Encoding, sequences: list[list[EncodedWord]]) -> tuple[Pixels, list[int]]:
    """The patches of the words that are in this row, and their number at each word's first position."""
    chunks, previous = [], None
    for sequence, word in zip(row.sequence_ids, row.word_ids, strict=True):
        chunks.append(b"" if word is None or (sequence, word) == previous else sequences[sequence or 0][word].patches)
        previous = sequence, word
    patches = np.frombuffer(bytearray().join(chunks), np.uint8).reshape(-1, PATCH_PIXELS)
    return patches, [len(chunk) // PATCH_PIXELS for chunk in chunks]


def drawn_patches(row: Any) -> Pixels:
    """A row as `datasets` or a collator hands it back, less any earlier padding."""
    patches = np.asarray(row, np.uint8).reshape(-1, PATCH_PIXELS)
    return patches[patches.any(1)]


def pad_patches(rows: Sequence[Pixels], at_least: int) -> Pixels:
    padded = np.zeros((len(rows), max(at_least, *map(len, rows)), PATCH_PIXELS), np.uint8)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded


def pad_counts(counts: list[int], length: int, side: str) -> list[int]:
    zeros = [0] * (length - len(counts))
    return zeros + counts if side == "left" else counts + zeros
