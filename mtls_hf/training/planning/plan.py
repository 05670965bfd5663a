"""What the user has chosen for a run, and the plan that is made of it: a list of heads and a list of stages."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self

from mtls_hf.data.detect.names import LabelColumn, listed
from mtls_hf.data.field_values import Fields
from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import head_records
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.engine.sampler import labelled_examples
from mtls_hf.training.planning.recipes import Recipe
from mtls_hf.training.tagger.stages import Stage

if TYPE_CHECKING:
    from mtls_hf.training.planning.head_start import HeadStart


@dataclass(frozen=True)
class Options:
    """`None` leaves a choice to the plan."""

    format: str | None = None
    label_column: LabelColumn = None
    fields: Fields | None = None
    layers: int | None = None
    max_steps: int | None = None
    epochs: float | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    tune: bool | None = None
    compare_backbones: bool = False
    from_scratch: bool = False
    disguise: bool = True
    seed: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the config, and Hub options

    def applied_to(self, usual: Recipe, examples: int) -> Recipe:
        """With the user's rate and length."""
        by_epochs = self.epochs and math.ceil(self.epochs * math.ceil(examples / usual.batch_size))
        steps = min(filter(None, (self.max_steps, by_epochs)), default=usual.steps)
        return Recipe(int(steps), usual.batch_size, self.learning_rate or usual.learning_rate)

    @classmethod
    def of(cls, keywords: dict[str, Any]) -> Self:
        own = {option.name for option in fields(cls)} - {"settings"}
        others = {name: value for name, value in keywords.items() if name not in own}
        return cls(**{name: keywords[name] for name in own & keywords.keys()}, settings=others)


@dataclass(frozen=True)
class Plan:
    heads: list[Head]
    layers: int  # of the backbone
    settings: dict[str, Any]  # what it changes in the config of its start
    stages: list[Stage]
    reasons: list[str]  # for the choices that a user would not expect, each with the option that overrules it
    held_back: list[Sentence] = field(default_factory=list)  # to judge checkpoints by, where there is no dev data
    seconds: int | None = None  # a rough guess
    pretrains_reader: bool = False  # if none is ready
    head_start: HeadStart | None = None

    def without_held_back(self, train: list[Sentence]) -> list[Sentence]:
        held = {tuple(one.words) for one in self.held_back}
        return [one for one in labelled_examples(train) if tuple(one.words) not in held]

    def tasks(self) -> list[str]:
        return [
            f"Learning the field {head.name!r}, with {len(head.labels):,} {head.label_noun}"
            + (f": {listed(head.labels)}." if head.is_tag else ".")
            for head in self.heads
        ]

    def describe(self) -> str:
        lines = [*self.tasks(), *self.reasons, *(stage.describe(self.layers) for stage in self.stages)]
        if self.seconds is not None:
            length = f"about {round(self.seconds / 60)} minutes" if self.seconds > 90 else "a minute or so"
            lines.append(f"On two cores of a recent CPU, that takes {length}.")
        return "\n".join(lines)

    def as_dict(self) -> dict[str, Any]:
        """With the first head and the last stage at the top level too."""
        heads, stages = head_records(self.heads), [stage.as_dict() for stage in self.stages]
        own = {"heads": heads, "stages": stages, "layers": self.layers, "reasons": self.reasons}
        own["start"] = self.head_start and self.head_start.shipped.name
        return self.settings | stages[-1] | {"field": heads[0]["field"], "labels": heads[0]["labels"]} | own
