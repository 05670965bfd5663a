"""What a new model takes over from a ready one: its reader and context, and the rows of the labels that both have."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mtls_hf.backbones.catalogue import LABSE, look_up
from mtls_hf.backbones.loading import take_hub_options
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.surface import surface_text
from mtls_hf.heads.base import Head
from mtls_hf.heads.lemmas import LemmaHead
from mtls_hf.heads.networks import by_label
from mtls_hf.heads.trees import TreeHead
from mtls_hf.modeling_mtls import MTLSForTokenClassification, MTLSModel
from mtls_hf.multilingual.packs import shared_name
from mtls_hf.multilingual.specialising import fill_head, take_inputs
from mtls_hf.onnx.parts import head_prefix
from mtls_hf.presets import PRESETS
from mtls_hf.ready.shipped import ShippedModel
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.text.fields import ENTITY_ATTRIBUTE, UNIVERSAL_TAGS
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.engine.sampler import sample_words
from mtls_hf.training.planning.budgets import FEWEST_STEPS
from mtls_hf.training.planning.plan import Options
from mtls_hf.training.planning.recipes import Recipe

# A second layer costs a third more time. It adds a tenth of a point to a treebank, but up to three to ten sentences.
_LAYERS_FOR_TAGS, _LAYERS_FOR_FAST_TAGS, _FEWEST_WORDS_FOR_ONE_LAYER = 2, 1, 5000
_HARMLESS_SETTINGS = {
    "strict_entities",
    "max_word_pieces",
    "runs_in_int8",
}  # others may change what weights mean
_NEW_TABLE_ROWS = 131_072
_STEP_SHARE, _WORDS_FOR_FULL_RATE, _LEAST_SHARE = 0.5, 12_000, 0.3
_FEWEST_STEP_WORDS, _WORDS_FOR_LARGER_STEPS = 300, 4000
_WORDS_TO_TELL_LANGUAGE = 3000
_WORDS_TO_SHOW_ALL_LABELS = 3000  # in fewer, a universal label may be missing by chance


def shortened(usual: Recipe) -> Recipe:
    return usual._replace(steps=max(math.ceil(usual.steps * _STEP_SHARE), min(FEWEST_STEPS, usual.steps)))


@dataclass(frozen=True)
class HeadStart:
    shipped: ShippedModel
    language: str | None  # if the ready model was trained on it
    is_alone: bool  # the run has one language
    takes_reader: bool  # not for a backbone that is trained, whose reader feeds it

    @classmethod
    def choose(cls, config: MTLSConfig, train: Sequence[Sentence], options: Options) -> "HeadStart | None":
        """For a new model of the language of `train`, or of several. A trained backbone gets the small context."""
        take_hub_options(settings := {name: value for name, value in options.settings.items() if value is not None})
        has_backbone = bool(config.frozen_state_size)
        is_other = has_backbone and look_up(config.backbone_name) != LABSE
        if options.from_scratch or config.architectures or settings.keys() - _HARMLESS_SETTINGS or is_other:
            return None
        shipped, characters = ShippedModel(fast=not has_backbone), bundled_fonts().characters
        if not train:
            return cls(shipped, None, False, config.freeze_backbone)
        sample = sample_words(list(train), _WORDS_TO_TELL_LANGUAGE)
        match = shipped.packs.identifier.best_match("\n".join(surface_text(one, characters) for one in sample))
        return cls(shipped, match.code if match.is_near else None, True, config.freeze_backbone)

    @property
    def reason(self) -> str:
        languages = self.shipped.packs.languages
        known = f", among them {languages[self.language].name}, which this seems to be" if self.language else ""
        return (
            f"It starts from {self.shipped.name}, which has learned {len(languages)} languages{known}. "
            "So the model is under CC BY-SA 4.0. --from-scratch starts from nothing."
        )

    def settings(self, heads: Sequence[Head], preset: str, words: int) -> dict[str, Any]:
        """The network's shape. Tags need fewer layers than trees, and other languages' spelling only misleads."""
        settings = {name: value for name, value in self.shipped.settings.items() if name != "context_dropout"}
        if self.takes_reader:
            settings |= {
                name: PRESETS[self.shipped.preset][name] for name in ("reader_width", "reader_intermediate_size")
            }
        if all(head.difficulty == 1 for head in heads):
            is_quickest = preset == "fast" and not any(head.field.is_entities for head in heads)
            is_quickest = is_quickest and words >= _FEWEST_WORDS_FOR_ONE_LAYER
            settings["context_layers"] = _LAYERS_FOR_FAST_TAGS if is_quickest else _LAYERS_FOR_TAGS
        return settings | ({} if self.language else {"spelling_rows": _NEW_TABLE_ROWS})

    def hastened(self, usual: Recipe, examples: Sequence[Sentence]) -> Recipe:
        """A small treebank takes fewer, larger steps, since most of a small step's time is the same at any size."""
        words = sum(len(one.words) for one in examples)
        size = round(_FEWEST_STEP_WORDS * len(examples) / words)
        if words < _WORDS_FOR_LARGER_STEPS or (factor := size / usual.batch_size) <= 1:
            return usual
        return Recipe(math.ceil(usual.steps / factor), size, round(usual.learning_rate * factor**0.5, 6))

    def rate_shares(self, heads: Sequence[Head], words: int) -> dict[str, float]:
        """A few words must not make it forget. Where it cannot read the language yet, the letters learn first."""
        share = min(1.0, (words / _WORDS_FOR_FULL_RATE) ** 0.5)
        by_name = {head_prefix(number): head for number, head in enumerate(heads)}
        if self.language or self.shipped.has_backbone:
            new = (name for name, head in by_name.items() if head.kind == LemmaHead.kind or not self._source(head))
            return {"": share} | dict.fromkeys(new, 1.0)
        trees = [name for name, head in by_name.items() if head.kind == TreeHead.kind]
        slow = dict.fromkeys(["mtls.context.forwards.", "mtls.context.backwards.", *trees], max(share, _LEAST_SHARE))
        return slow | {"mtls.context.spelling.table": 1 / max(share, _LEAST_SHARE)}

    def with_universal_labels(self, heads: Sequence[Head], train: Sequence[Sentence]) -> list[Head]:
        """A few sentences lack some parts of speech and relations, which the ready model knows all the same."""
        if sum(len(one.words) for one in train) >= _WORDS_TO_SHOW_ALL_LABELS:
            return list(heads)
        universal = {shared_name(head): head.labels for head in self.shipped.packs.guess().heads}
        grown = []
        for head in heads:
            labels = universal.get(self._source(head) or "", ()) if not head.field.is_entities else ()
            own = {head.parts(label)[0] for label in head.labels}
            is_universal = 10 * len(own & {*labels}) >= (8 if isinstance(head, TreeHead) else 10) * len(own)
            grown.append(replace(head, labels=sorted({*head.labels, *labels})) if is_universal else head)
        return grown

    def _source(self, head: Head) -> str | None:
        """The name of the shared head that has learned the same, whatever the user calls the field."""
        name = shared_name(head)
        if head.is_tag:
            is_upos = 2 * len(UNIVERSAL_TAGS.intersection(head.labels)) > len(head.labels)
            name = f"{head.kind}:{ENTITY_ATTRIBUTE if head.field.is_entities else 'upos' if is_upos else ''}"
        return name if name in map(shared_name, self.shipped.packs.shared_heads) else None

    @torch.no_grad()
    def fill(self, model: MTLSForTokenClassification, hashes: np.ndarray) -> None:
        """`hashes` are those of the training words' spelling."""
        packs, model.config.from_ready_model = self.shipped.packs, True
        self._fill_network(model.mtls, torch.from_numpy(np.unique(hashes)))
        guess = packs.guess(reads_letters=not (self.shipped.has_backbone and self.is_alone))
        take_inputs(model.mtls, packs.pack(self.language) if self.language else guess)
        for head, network in zip(model.config.all_heads, model.head_networks, strict=True):
            if name := self._source(head):
                drawn = (rows := by_label(network).weight).clone()
                fill_head(network, packs, name, packs.last_layer(head, name))
                rows.add_(drawn * (rows == 0).all(1, keepdim=True))

    def _fill_network(self, model: MTLSModel, hashes: Tensor) -> None:
        """A weight that is wider, for word pairs, gets zeros there. A smaller table takes the rows of `hashes`."""
        own: dict[str, nn.Parameter] = dict(model.named_parameters())
        for name, values in self.shipped.weights().items():
            if name in own and (name.startswith("context.") or self.takes_reader):
                if values.shape[:1] == own[name].shape[:1]:
                    own[name].data.zero_()[tuple(map(slice, values.shape))] = values
                else:
                    own[name].data[hashes % len(own[name])] = values[hashes % len(values)]
