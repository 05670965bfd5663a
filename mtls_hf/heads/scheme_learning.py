"""IOB1 and IOB2 can have the same labels, so only the course of training tells which a stock `Trainer` is teaching."""

from typing import Any

from torch import Tensor

from mtls_hf.heads.base import IGNORED_LABEL
from mtls_hf.heads.schemes import SchemeTally
from mtls_hf.text.sentence import UNLABELLED

_SETTING = "strict_entities"


class SchemeLearner:
    """Sets a model's `strict_entities`, unless the caller or the checkpoint has.

    An adapter saves no model config, so it keeps the setting in `auto_mapping`, its own config's one open field.
    """

    def __init__(self) -> None:
        self._tally = SchemeTally()
        self._decided: bool | None = None

    def take_from(self, adapter: Any, config: Any) -> None:
        if config.strict_entities == self._decided:
            config.strict_entities = self._decided = (adapter.auto_mapping or {}).get(_SETTING)

    def watch(self, model: Any, logits: Tensor, labels: Tensor | None, is_word: Tensor | None) -> None:
        """`Trainer` hides the `labels` when it smooths them. The tags that the model is sure of then stand in."""
        config = model.config
        if config.strict_entities != self._decided or not (head := config.head).field.is_entities:
            return
        if labels is None:
            chances, likeliest = logits.detach().softmax(-1).max(-1)
            labels = likeliest.masked_fill(chances < 0.5, IGNORED_LABEL)
        names, is_word = dict(enumerate(head.labels)), labels != IGNORED_LABEL if is_word is None else is_word
        rows = (row[mask].tolist() for row, mask in zip(labels.cpu(), is_word.cpu(), strict=True))
        self._tally.add(head.labels, ([names.get(label, UNLABELLED) for label in row] for row in rows))
        config.strict_entities = self._decided = self._tally.is_strict
        for adapter in getattr(model, "peft_config", {}).values():
            if not adapter.inference_mode:
                adapter.auto_mapping = (adapter.auto_mapping or {}) | {_SETTING: self._decided}
