"""What a stock `Trainer` needs to teach a model several fields."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.field_values import Fields, only_fields, parse_fields
from mtls_hf.encode.windows import cut_windows
from mtls_hf.heads.base import IGNORED_LABEL
from mtls_hf.heads.kinds import head_settings
from mtls_hf.heads.several import for_heads, sentence_targets
from mtls_hf.text.fields import ALL
from mtls_hf.text.sentence import Sentence
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.corpus.labelled import field_names
from mtls_hf.training.engine.sampler import labelled_examples
from mtls_hf.training.planning.head_choice import choose_heads
from mtls_hf.training.tagger.batches import window_targets


def field_settings(sentences: Sequence[Sentence], fields: Fields = ALL) -> dict[str, Any]:
    """The keywords with which `from_backbone` builds a head for each of these `fields` of the `sentences`."""
    if fields == ALL and sentences and not any(one.fields for one in sentences):  # as from a file of two columns
        return head_settings(choose_heads(sentences))
    names = field_names(sentences, parse_fields(fields))
    return head_settings(choose_heads(only_fields(sentences, names), names))


def training_examples(sentences: Iterable[Sentence], processor: MTLSTokenizer, config: MTLSConfig) -> list[Any]:
    """A dataset for `Trainer` and `DataCollatorForTokenClassification`, with `targets` for every head of `config`.

    `processor` encodes the `sentences`. A long one becomes several examples, so that no word is left out.
    """
    named = [one if one.fields else for_heads(config.all_heads, [one])[0] for one in sentences]
    examples = labelled_examples(only_fields(named, [head.name for head in config.all_heads]))
    return [row for example in examples for row in _rows(example, processor, config)]


def _rows(example: Sentence, processor: MTLSTokenizer, config: MTLSConfig) -> Iterator[dict[str, Any]]:
    windows = list(cut_windows(processor.word_tokenizer, example.words, config.position_limit))
    for window, targets in zip(
        windows, window_targets(sentence_targets(config.all_heads, example), windows), strict=True
    ):
        row = dict(processor(list(window.words), is_split_into_words=True))
        labels = np.full(len(row["input_ids"]), IGNORED_LABEL)
        if config.head.is_tag:  # for `compute_metrics`
            labels[np.array(row["piece_counts"]) > 0] = np.where(targets[:, 1], targets[:, 1] - 1, IGNORED_LABEL)
        yield row | {"labels": labels.tolist(), "targets": targets}
