"""What the planners share. A plan depends only on the data, the options and the kind of device."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.encode.windows import count_positions
from mtls_hf.encode.words import WordTokenizer
from mtls_hf.errors import MTLSError
from mtls_hf.heads.base import Head
from mtls_hf.presets import TABLE_FOR_PAIRS
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.engine.sampler import hold_back, labelled_examples
from mtls_hf.training.planning.budgets import words_to_join_late
from mtls_hf.training.planning.head_start import HeadStart, shortened
from mtls_hf.training.planning.plan import Options, Plan
from mtls_hf.training.planning.recipes import Recipe, method_for
from mtls_hf.training.tagger.stages import Stage

# On two cores of a recent CPU.
_LAYER_POSITIONS_A_SECOND, _CONTEXT_WORDS_A_SECOND = 10_000, 8000
_TRAINING_COST = 2  # of a layer, beside only running it
_WORDS_FOR_FULL_LENGTH = 4000


class Planner(ABC):
    """`config` and `tokenizer` are those of the start. `device` is a type, such as `cpu`."""

    def __init__(
        self, config: MTLSConfig, tokenizer: WordTokenizer, material: Material, options: Options, device: str
    ) -> None:
        self.config, self.tokenizer, self.material, self.options = config, tokenizer, material, options
        self.device, self.method, self.reasons = device, method_for(config, device), list(material.remarks)
        self.is_new = not config.architectures  # straight from a backbone
        self.has_entities = any(head.field.is_entities for head in material.heads)
        self.difficulty = max(head.difficulty for head in material.heads)
        self.real = labelled_examples(material.train)

    @abstractmethod
    def plan(self) -> Plan: ...

    @property
    def examples(self) -> list[Sentence]:
        return self.real + self.material.invented

    @cached_property
    def words(self) -> int:
        return sum(len(one.words) for one in self.examples)

    def is_open(self, setting: str) -> bool:
        return self.options.settings.get(setting) is None

    @cached_property
    def positions(self) -> int:
        return count_positions(self.tokenizer, (one.words for one in self.examples), self.config.position_limit)

    def seconds(self, stages: list[Stage], layers: int) -> int | None:
        """A rough guess for a CPU. The paper's reader and GPUs vary too much."""
        if self.device != "cpu" or self.config.read_sentences:
            return None
        words, size = self.words, (self.config.hidden_size / 768) ** 2
        backbone_pass = self.positions * layers * size / _LAYER_POSITIONS_A_SECOND if layers else 0.0
        seconds = backbone_pass * self.config.freeze_backbone
        context_pass = words * self.difficulty**0.5 / _CONTEXT_WORDS_A_SECOND
        for stage in stages:
            epoch = context_pass + _TRAINING_COST * backbone_pass * (not stage.is_small)
            seconds += epoch * stage.recipe.steps / stage.steps_per_epoch
        return round(seconds)

    def fixed_layers(self) -> int | None:
        """Those that the user asks for, or all of a tagger's, whose heads read the last."""
        asked, has = self.options.layers, self.config.num_hidden_layers
        if asked and asked > has:
            raise MTLSError(f"cannot keep {asked} layers: the backbone has {has}.")
        return asked or (has if self.config.is_tagger else None)

    def word_pairs(self, has_spelling: bool) -> dict[str, Any]:
        """Their settings. They help entities, and parts of speech gain nothing."""
        is_wanted = has_spelling and self.has_entities and self.is_open("use_word_pairs")
        return (
            {"use_word_pairs": True, **TABLE_FOR_PAIRS}
            if self.is_new and (is_wanted or self.config.use_word_pairs)
            else {}
        )

    def take_head_start(self, settings: dict[str, Any]) -> tuple[HeadStart | None, list[Head]]:
        """That of a ready model, if one fits, with the heads to train from it. It changes the `settings`."""
        heads, train = self.material.heads, self.material.train
        start = HeadStart.choose(self.config, train if self.material.is_gold else self.examples, self.options)
        if start is None:
            return None, heads
        settings |= start.settings(heads, self.config.preset, self.words)
        self.reasons.append(start.reason)
        return start, start.with_universal_labels(heads, train) if self.material.is_gold else heads

    def after_head_start(self, usual: Recipe, gains_by_length: bool = False) -> Recipe:
        """A ready model knows few names, so with enough data those take as long as from nothing."""
        is_long = (self.has_entities or gains_by_length) and self.words >= _WORDS_FOR_FULL_LENGTH
        return usual if is_long else shortened(usual)

    def steps_per_epoch(self, recipe: Recipe) -> int:
        return math.ceil(len(self.examples) / recipe.batch_size)

    def as_asked(self, usual: Recipe) -> Recipe:
        return self.options.applied_to(usual, len(self.examples))

    def note_short_run(self, *recipes: Recipe) -> None:
        if all(recipe.steps < self.steps_per_epoch(recipe) for recipe in recipes):
            self.reasons.append(
                "The run is less than one epoch, so some sentences are never seen. --epochs 1 would use them all."
            )

    def early_and_late(self, recipe: Recipe, is_judged: bool) -> tuple[list[Sentence], list[Sentence]]:
        """With nothing else to calibrate by, some sentences join a long enough run only at its half."""
        may_wait = self.material.is_gold and not is_judged and recipe.steps >= 2 * self.steps_per_epoch(recipe)
        early, late = hold_back(self.real, words_to_join_late(self.material.train) * may_wait)
        return early + self.material.invented, late
