"""Plans the training of a small network, over a frozen backbone or alone."""

import math

from mtls_hf.backbones.choice import FROZEN_LAYERS
from mtls_hf.presets import CONTEXT_FOR_TREES
from mtls_hf.training.engine.sampler import hold_back
from mtls_hf.training.planning.budgets import (
    FEW_LAYERS,
    frozen_recipe,
    gold_recipe,
    student_recipe,
    tuning_recipe,
    words_to_hold_back,
)
from mtls_hf.training.planning.plan import Plan
from mtls_hf.training.planning.planner import Planner
from mtls_hf.training.planning.recipes import is_large_device
from mtls_hf.training.tagger.stages import ContextStage, GoldStage, Stage, TuningStage

_SHARE_TO_JUDGE_TUNING, _MOST_WORDS_TO_JUDGE_TUNING = 0.1, 4000
_TUNED_SHARE = 0.75  # of the layers, on a laptop
_WORDS_TO_TELL_RARE_ONES = 10_000  # in fewer, nearly all words are rare
_READY_TREES_DECAY_SHARE = 0.3  # more would wear away what the ready model knows of trees
_FROZEN_WORK = 12_000_000  # positions times layers, which two cores run in about 12 minutes


class FrozenPlanner(Planner):
    def plan(self) -> Plan:
        config, material, options = self.config, self.material, self.options
        may_end_early = not (options.max_steps or options.epochs)
        may_hold_back = may_end_early and self.is_new and not material.dev
        spared, layers = words_to_hold_back(material.train) * may_hold_back, self._layers()
        if options.tune and layers and not material.dev:
            words = sum(len(one.words) for one in self.real)
            spared = min(math.ceil(_SHARE_TO_JUDGE_TUNING * words), _MOST_WORDS_TO_JUDGE_TUNING)
        self.real, held_back = hold_back(self.real, spared)
        if held_back:
            remedy = "--dev" if options.tune else "--dev or --epochs"
            self.reasons.append(f"{len(held_back)} sentences are held back to judge by. {remedy} trains on all.")
        settings = self.word_pairs(config.use_spelling)
        parses_alone = self.is_new and self.difficulty > 1 and config.preset == "frozen" and not layers
        if parses_alone:
            settings |= CONTEXT_FOR_TREES
        usual = frozen_recipe(self.method, self.examples, options.batch_size, config.is_tagger, self.difficulty)
        usual = usual if material.is_gold or options.batch_size else student_recipe(usual, self.examples)
        head_start, heads = self.take_head_start(settings)
        if head_start:
            # Without a backbone there is more to learn, but the trees of --fast gain too little for the time.
            tags_alone = self.difficulty == 1 and material.is_gold and not layers
            usual = self.after_head_start(usual, tags_alone or parses_alone)
        if head_start and self.difficulty > 1 and not (options.batch_size or options.max_steps):
            usual = head_start.hastened(usual, self.examples)
        recipe, is_judged = self.as_asked(usual), bool(material.dev or held_back)
        self.note_short_run(recipe)
        early, late = self.early_and_late(recipe, is_judged)
        has_only_gold = self.is_new and not (layers or material.invented)  # no backbone, word list or teacher
        learns_by_heart = has_only_gold and self.words >= _WORDS_TO_TELL_RARE_ONES
        may_know_dev = is_judged and bool(head_start and head_start.language) and not self.has_entities
        if may_know_dev:
            self.reasons.append("The dev score is too high if the ready model has learned those sentences.")
        stage = ContextStage(
            self.examples,
            recipe,
            options.seed,
            early=early,
            late=late,
            rate_shares=head_start.rate_shares(heads, self.words) if head_start else {},
            ends_when_converged=may_end_early and is_judged and not may_know_dev,
            is_further=not self.is_new,
            keeps_last=may_know_dev and may_end_early,  # the first checkpoints would seem the best
            hides_rare_spelling=learns_by_heart and config.use_spelling,
            decay_share=_READY_TREES_DECAY_SHARE if learns_by_heart and head_start and self.difficulty > 1 else 1.0,
        )
        stages: list[Stage] = [stage, *self._on_gold(stage), *self._tuning(layers, is_judged)]
        seconds = self.seconds(stages, layers)
        return Plan(heads, layers, settings, stages, self.reasons, held_back, seconds, head_start=head_start)

    def _on_gold(self, first: ContextStage) -> list[GoldStage]:
        if self.material.is_gold or not self.real:
            return []
        recipe = gold_recipe(self.method, self.real, self.difficulty)
        recipe = recipe._replace(steps=min(recipe.steps, self.options.max_steps or recipe.steps))
        return [GoldStage(self.real, recipe, first.seed, ends_when_converged=False, is_further=True)]

    def _tuning(self, layers: int, is_judged: bool) -> list[TuningStage]:
        options = self.options
        if options.tune and not (layers and is_judged):
            lacking = "dev data to judge by" if layers else "backbone"
            self.reasons.append(f"Nothing is tuned, since there is no {lacking}.")
        by_default = is_large_device(self.device) and self.material.is_gold
        if not (layers and is_judged and (by_default if options.tune is None else options.tune)):
            return []
        usual = tuning_recipe(self.examples, self.positions, options.batch_size, self.device)
        steps = min(usual.steps, options.max_steps or usual.steps)
        recipe = usual._replace(steps=steps, learning_rate=options.learning_rate or usual.learning_rate)
        tuned = layers if is_large_device(self.device) else math.ceil(_TUNED_SHARE * layers)
        return [TuningStage(self.examples, recipe, options.seed, tuned_layers=tuned)]

    def _layers(self) -> int:
        usual = min(self.config.num_hidden_layers, FROZEN_LAYERS)
        if (fixed := self.fixed_layers()) is not None or not usual or is_large_device(self.device):
            return fixed or usual
        if (affordable := max(FEW_LAYERS, _FROZEN_WORK // self.positions)) < usual:
            self.reasons.append(f"With so many words, {affordable} layers are run. --layers {usual} takes longer.")
        return min(usual, affordable)
