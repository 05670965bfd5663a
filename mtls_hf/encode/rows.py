"""The processor's rows: from its input to `tokenizers` encodings, and from those to arrays of patches."""

import json
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from tokenizers import Encoding, Tokenizer, models

from mtls_hf.encode.words import EncodedWord
from mtls_hf.errors import MTLSError
from mtls_hf.render.patches import PATCH_PIXELS
from mtls_hf.text.spelling import HASHES_PER_WORD

Text = str | Sequence[str]

# A row's words lie end to end in these, with their type and width. An item of zeros is padding.
WORD_ARRAYS = {"patches": ("u1", PATCH_PIXELS), "spelling": ("<i4", HASHES_PER_WORD)}
TARGETS = "targets"  # like those, but made by the caller, and as wide as the heads need
WORD_COUNTS = ("patch_counts", "piece_counts")  # a number at each word's first position, and 0 elsewhere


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


def gather_words(row: Encoding, sequences: list[list[EncodedWord]]) -> dict[str, Any]:
    """The `WORD_ARRAYS` and `WORD_COUNTS` of the words that are in this row."""
    words: list[EncodedWord] = []
    patch_counts, piece_counts = [0] * len(row), [0] * len(row)
    previous, start = None, 0
    for position, key in enumerate(zip(row.sequence_ids, row.word_ids, strict=True)):
        sequence, word = key
        if word is not None:
            if key != previous:
                words.append(sequences[sequence or 0][word])
                start, patch_counts[position] = position, len(words[-1].patches) // PATCH_PIXELS
            piece_counts[start] += 1
        previous = key
    arrays = {
        name: np.frombuffer(bytearray().join(map(attrgetter(name), words)), dtype).reshape(-1, width)
        for name, (dtype, width) in WORD_ARRAYS.items()
    }
    return arrays | {"patch_counts": patch_counts, "piece_counts": piece_counts}


def without_padding(row: Any, name: str) -> np.ndarray:
    """One of the `WORD_ARRAYS` as `datasets` or a collator hands it back, less any earlier padding."""
    dtype, width = ("<i4", np.shape(row)[-1]) if name == TARGETS else WORD_ARRAYS[name]
    items = np.asarray(row, dtype).reshape(-1, width)
    return items[items.any(1)]


def pad_arrays(rows: Sequence[np.ndarray], at_least: int) -> np.ndarray:
    padded = np.zeros((len(rows), max(at_least, *map(len, rows)), rows[0].shape[1]), rows[0].dtype)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded


def pad_counts(counts: list[int], length: int, side: str) -> list[int]:
    zeros = [0] * (length - len(counts))
    return zeros + counts if side == "left" else counts + zeros
