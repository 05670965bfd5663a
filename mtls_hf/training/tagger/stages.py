"""The stages of training a tagger. Each says which weights learn, on what, and for how long."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from typing import TYPE_CHECKING, Any, ClassVar

import torch
from torch import nn

from mtls_hf.heads.comparison import Comparison, totals
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.corpus.disguise import Disguiser
from mtls_hf.training.engine.loop import Job
from mtls_hf.training.engine.sampler import Schedule
from mtls_hf.training.planning.head_choice import grow_heads
from mtls_hf.training.planning.recipes import Recipe, method_for
from mtls_hf.training.tagger.batches import labelled_batches
from mtls_hf.training.tagger.calibration import fit_temperatures

if TYPE_CHECKING:
    from mtls_hf.heads.base import Head
    from mtls_hf.tagger.tagging import Tagger
    from mtls_hf.training.tagger.run import Run

CONTEXT_BETAS = 0.9, 0.98  # most rows of the spelling table get a gradient only now and then
_FEWEST_LARGE_STEP_WORDS = 500
_NEW_LABEL_MARGIN = 1.0
_SHARE_WHILE_TUNING = 0.1  # of the rate, for the trained context
_REMEMBERED_EPOCHS, _FEWEST_REMEMBERED_STEPS = 10, 400  # after which weight decay leaves about a third of a weight


def decay_for(learning_rate: float, steps_per_epoch: int) -> float:
    return 1 / (learning_rate * max(_FEWEST_REMEMBERED_STEPS, _REMEMBERED_EPOCHS * steps_per_epoch))


@dataclass(frozen=True)
class Stage:
    name: ClassVar[str] = "fine-tuning"
    is_small: ClassVar[bool] = False  # no layer of a backbone runs in its steps

    examples: list[Sentence]
    recipe: Recipe
    seed: int
    _: KW_ONLY
    early: list[Sentence] = field(default_factory=list)  # its first half sees only these, if there are `late` ones,
    late: list[Sentence] = field(default_factory=list)  # by which it then calibrates
    rate_shares: Mapping[str, float] = field(default_factory=dict)  # by how a weight's name begins. The last fit holds

    def weights(self, model: MTLSForTokenClassification) -> list[nn.Parameter]:
        """With a reader, the vocabulary's table stays: the blend adapts covered words, in less time and memory."""
        table = model.get_input_embeddings().weight if model.config.use_glyphs else None
        return [weight for weight in model.learning_parameters() if weight is not table]

    def prepare(self, run: Run, heads: list[Head]) -> None:
        """Makes the tagger ready for a run that ends with this stage."""
        run.teach_splitter()
        grow_heads(run.tagger.model, heads, _NEW_LABEL_MARGIN)

    def job(self, run: Run) -> Job:
        schedule, model, half = self.schedule(run), run.tagger.model, math.ceil(self.recipe.steps / 2)
        if self.late:
            schedule.start_with(self.early, half)
        return Job(
            self.name,
            model,
            self.weights(model),
            self.recipe.learning_rate,
            self.recipe.steps,
            self.seed,
            lambda step: self.batches(run, schedule.batch(step)),
            run.save,
            run.score if run.dev_sample else None,
            probe=(half, partial(fit_temperatures, run.tagger, self.late)) if self.late else None,
            **self.optimiser(run),
        )

    def schedule(self, run: Run) -> Schedule:
        return Schedule(self.examples, self.recipe.batch_size, self.seed, even_words=self.is_small)

    def batches(self, run: Run, examples: list[Sentence]) -> list[dict[str, Any]]:
        return labelled_batches(run.tagger, examples, run.accelerator, known=self._targets)

    @cached_property
    def _targets(self) -> dict[int, Any]:
        return dict.fromkeys(map(id, self.examples))

    def optimiser(self, run: Run) -> dict[str, Any]:
        """Its settings in a `Job`."""
        model = run.tagger.model
        if self.is_small or model.config.freeze_backbone:  # the norm is 1 for the weights as they act
            own = {"max_gradient_norm": model.config.context_rate_scale, "betas": CONTEXT_BETAS}
            own["is_small"] = self.has_small_steps
            fits = product(self.rate_shares.items(), model.named_parameters())
            return own | {"rate_shares": {w: share for (start, share), (name, w) in fits if name.startswith(start)}}
        return {"rate_shares": method_for(model.config, run.accelerator.device.type).rate_shares(model)}

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.examples) / self.recipe.batch_size)

    @property
    def has_small_steps(self) -> bool:
        return sum(len(one.words) for one in self.examples) < _FEWEST_LARGE_STEP_WORDS * self.steps_per_epoch

    def describe(self, layers: int) -> str:
        return f"Training {layers} layers for {self._budget()}"

    def _budget(self) -> str:
        steps, size, rate = self.recipe
        epochs = steps / self.steps_per_epoch
        return f"{steps:,} steps of {size} sentences, {epochs:.1f} epochs, at a learning rate of {rate:g}."

    def as_dict(self) -> dict[str, Any]:
        epochs = round(self.recipe.steps / self.steps_per_epoch, 2)
        choices = {name: value for name, value in vars(self).items() if isinstance(value, int | float)}
        return {"stage": self.name, **self.recipe._asdict(), "epochs": epochs, **choices}

    def record(self, run: Run) -> dict[str, Any]:
        """What it adds to that of the finished run."""
        return {"batch_size": self.recipe.batch_size, "learning_rate": self.recipe.learning_rate, "seed": self.seed}


@dataclass(frozen=True, kw_only=True)
class BackboneStage(Stage):
    disguises: bool

    def schedule(self, run: Run) -> Schedule:
        schedule = super().schedule(run)
        if self.disguises:
            tagger = run.tagger
            schedule.copies = Disguiser(tagger.processor, run.material.train, tagger.heads[0].field, self.seed).copies
        return schedule

    def record(self, run: Run) -> dict[str, Any]:
        return super().record(run) | {"disguised_copies": self.disguises}


@dataclass(frozen=True, kw_only=True)
class ContextStage(Stage):
    """All but the backbone, which runs once beforehand if there is one."""

    is_small = True

    ends_when_converged: bool
    is_further: bool  # the context is trained already
    keeps_last: bool = False  # checkpoint, whatever the dev scores
    hides_rare_spelling: bool = False
    decay_share: float = 1.0  # of the usual weight decay

    def schedule(self, run: Run) -> Schedule:
        run.store("training", [example.words for example in self.examples], may_round=True)
        return super().schedule(run)

    def job(self, run: Run) -> Job:
        judged = totals(Comparison(run.tagger.heads, run.dev_sample, run.dev_sample).main)[1]
        fewest = max(self.steps_per_epoch, self.recipe.steps // 2) if self.ends_when_converged else None
        items = None if run.must_gain else judged
        job = replace(super().job(run), score_items=items, fewest_steps=fewest, prefers_last=self.keeps_last)
        if self.is_further:  # it must not forget what these examples do not repeat
            return job
        job = replace(job, weight_decay=self.decay_share * decay_for(job.learning_rate, self.steps_per_epoch))
        return replace(job, begin=partial(self._hide_rare_spelling, run.tagger)) if self.hides_rare_spelling else job

    def _hide_rare_spelling(self, tagger: Tagger) -> None:
        context = tagger.model.mtls.context
        assert context is not None and context.spelling is not None
        counts = Counter(word for one in self.examples for word in one.words)
        hashes = torch.from_numpy(tagger.processor.word_tokenizer.spelling(counts))
        context.spelling.hide_rare_rows(hashes, torch.tensor([*counts.values()]))

    def describe(self, layers: int) -> str:
        over = f" over {layers} frozen layers" * bool(layers)
        return f"Training the reader and the context{over} for {'up to ' * self.ends_when_converged}{self._budget()}"


class GoldStage(ContextStage):
    """A student ends on its gold sentences alone."""

    name = "learning the gold sentences"

    def job(self, run: Run) -> Job:
        return replace(super().job(run), trained_share=1.0)  # its recipe has the low rate

    def describe(self, layers: int) -> str:
        return f"Then training on the gold sentences alone for {self._budget()}"


@dataclass(frozen=True, kw_only=True)
class TuningStage(Stage):
    """A frozen backbone's upper layers join a trained context. They stay as they were unless the dev score rises."""

    name = "tuning the backbone"

    tuned_layers: int

    def weights(self, model: MTLSForTokenClassification) -> list[nn.Parameter]:
        return [*super().weights(model), *self._layer_weights(model)]

    def _layer_weights(self, model: MTLSForTokenClassification) -> list[nn.Parameter]:
        layers = [part for part in model.modules() if type(part).__name__ == model.config.architecture.layer_class]
        return [weight for layer in layers[-self.tuned_layers :] for weight in layer.parameters()]

    def job(self, run: Run) -> Job:
        def score() -> float:
            for weight in self._layer_weights(run.tagger.model):  # so that it is saved at the size of a frozen one
                weight.data.copy_(weight.half())
            return run.score()

        def begin() -> None:
            run.tagger.encoder.stored = None
            assert run.tagger.model.mtls.context is not None
            run.tagger.model.mtls.context.lean_on_backbone()

        return replace(super().job(run), is_small=False, begin=begin, score=score, trained_share=_SHARE_WHILE_TUNING)

    def describe(self, layers: int) -> str:
        return f"Then tuning the top {self.tuned_layers} layers too, for {self._budget()}"

    def record(self, run: Run) -> dict[str, Any]:
        return super().record(run) | {"tuned_layers": self.tuned_layers}


class SpellingStage(Stage):
    """A new context on spelling alone, at which it can afford many epochs before the backbone joins."""

    name, is_small = "learning the spelling", True

    def weights(self, model: MTLSForTokenClassification) -> list[nn.Parameter]:
        assert model.mtls.context is not None
        heads = (weight for head in model.head_networks for weight in head.parameters())
        return [*model.mtls.context.leave_to_spelling(), *heads]

    def job(self, run: Run) -> Job:
        return replace(super().job(run), save_model=None, score=None)

    def batches(self, run: Run, examples: list[Sentence]) -> list[dict[str, Any]]:
        return labelled_batches(run.tagger, examples, run.accelerator, spelling_only=True, known=self._targets)

    def describe(self, layers: int) -> str:
        return f"Training the context on spelling alone for {self.recipe.steps:,} steps."
