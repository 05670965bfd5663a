"""Plans the training of a small network, over a frozen backbone or alone."""

from mtls_hf.presets import CONTEXT_FOR_TREES
from mtls_hf.training.engine.sampler import hold_back
from mtls_hf.training.planning.budgets import FEW_LAYERS, frozen_recipe, words_to_hold_back
from mtls_hf.training.planning.plan import Plan
from mtls_hf.training.planning.planner import Planner
from mtls_hf.training.planning.recipes import is_large_device
from mtls_hf.training.tagger.stages import ContextStage

FROZEN_LAYERS = 8  # the upper ones are made for guessing hidden words, and tell less of a word's grammar
_FROZEN_WORK = 12_000_000  # positions times layers, which two cores run in about 12 minutes


class FrozenPlanner(Planner):
    def plan(self) -> Plan:
        config, material, options = self.config, self.material, self.options
        may_end_early = not (options.max_steps or options.epochs)
        may_hold_back = may_end_early and self.is_new and not material.dev
        self.real, held_back = hold_back(self.real, words_to_hold_back(material.train) * may_hold_back)
        if held_back:
            self.reasons.append(
                f"{len(held_back)} sentences are held back to judge by. --dev or --epochs trains on all."
            )
        layers, settings = self._layers(), self.word_pairs(config.use_spelling)
        if self.is_new and self.difficulty > 1 and config.preset == "frozen" and not layers:
            settings |= CONTEXT_FOR_TREES
        usual = frozen_recipe(self.method, self.examples, options.batch_size, config.is_tagger, self.difficulty)
        recipe, is_judged = self.as_asked(usual), bool(material.dev or held_back)
        self.note_short_run(recipe)
        early, late = self.early_and_late(recipe, is_judged)
        stage = ContextStage(
            self.examples,
            recipe,
            options.seed,
            early=early,
            late=late,
            ends_when_converged=may_end_early and is_judged,
            learns_from_text=material.text is not None and material.heads[0].is_tag,
        )
        return Plan(material.heads, layers, settings, [stage], self.reasons, held_back)

    def _layers(self) -> int:
        usual = min(self.config.num_hidden_layers, FROZEN_LAYERS)
        if (fixed := self.fixed_layers()) is not None or not usual or is_large_device(self.device):
            return fixed or usual
        if (affordable := max(FEW_LAYERS, _FROZEN_WORK // self.positions())) < usual:
            self.reasons.append(f"With so many words, {affordable} layers are run. --layers {usual} takes longer.")
        return min(usual, affordable)
