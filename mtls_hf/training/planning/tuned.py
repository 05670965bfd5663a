"""Plans the training of a backbone, with the SSS embedding in its `embeddings` slot."""

from dataclasses import replace
from functools import cached_property
from statistics import fmean

from mtls_hf.errors import MTLSError
from mtls_hf.presets import ADDED_CONTEXT
from mtls_hf.training.corpus.disguise import needs_disguises
from mtls_hf.training.planning.budgets import (
    FEW_LAYERS,
    entity_batch_size,
    frozen_recipe,
    position_budget,
    tuned_recipe,
)
from mtls_hf.training.planning.head_start import HeadStart
from mtls_hf.training.planning.plan import Plan
from mtls_hf.training.planning.planner import Planner
from mtls_hf.training.planning.recipes import Recipe
from mtls_hf.training.tagger.stages import BackboneStage, SpellingStage, Stage

_LARGEST_SPLIT_SHARE = 2 / 3
_DRAWN_SHARE_FOR_PRETRAINING = 0.05


class TunedPlanner(Planner):
    def plan(self) -> Plan:
        config, heads, seed = self.config, self.material.heads, self.options.seed
        if self.options.tune:
            raise MTLSError(
                "--tune is for a frozen backbone, and this one is trained anyway. Leave it out, or add --preset frozen."
            )
        is_english = needs_disguises(self.tokenizer, self._words)
        if config.use_glyphs and not config.is_tagger:
            self._choose_pieces()
        drawn_share = fmean(not self.tokenizer.is_covered(word) for word in self._words)
        layers = self.fixed_layers() or self._layers(drawn_share)
        adds_context = not is_english and self._needs_context(drawn_share)
        adds_spelling = adds_context and (config.use_spelling or config.ablation != "no-spelling")
        settings = {name: getattr(self.tokenizer, name) for name in ("max_word_pieces", "skips_lone_spaces")}
        settings |= (ADDED_CONTEXT if adds_context else {}) | self.word_pairs(config.use_spelling or adds_spelling)

        head_start, heads = self.take_head_start(settings) if adds_spelling else (None, heads)
        first = [self._spelling_recipe(head_start)] if adds_spelling else []
        recipe = self._backbone_recipe(layers, adds_spelling)
        self.note_short_run(*first, recipe)
        if disguises := self.options.disguise and is_english and len(heads) == 1 and heads[0].is_tag:
            self.reasons.append(
                "Disguised copies let the tagger guess in other languages too. --no-disguise leaves them out."
            )
        early, late = self.early_and_late(recipe, bool(self.material.dev))
        shares = head_start.rate_shares(heads, self.words) if head_start else {}
        stages: list[Stage] = [SpellingStage(early, own, seed, rate_shares=shares) for own in first]
        stages.append(BackboneStage(self.examples, recipe, seed, early=early, late=late, disguises=disguises))
        draws = disguises or drawn_share > _DRAWN_SHARE_FOR_PRETRAINING
        return Plan(heads, layers, settings, stages, self.reasons, [], self.seconds(stages, layers), draws, head_start)

    @cached_property
    def _words(self) -> list[str]:
        return [word for sentence in (*self.material.train, *self.material.invented) for word in sentence.words]

    def _choose_pieces(self) -> None:
        # A word's label is on its first piece. In English a lone space opens punctuation, and in Chinese most words.
        if self.is_open("skips_lone_spaces") and self.tokenizer.has_lone_spaces:
            self.reasons.append(
                "A word's first piece is left out where it is only a space, so use the saved processor."
            )
            self.tokenizer = replace(self.tokenizer, skips_lone_spaces=True)
        if self.is_new and not self.has_entities and self.is_open("max_word_pieces") and self._splits_most_words():
            self.reasons.append(
                "The vocabulary splits most of the words, so those are drawn. "
                f"--max-word-pieces {self.tokenizer.max_word_pieces} keeps their pieces."
            )
            self.tokenizer = replace(self.tokenizer, max_word_pieces=1)

    def _splits_most_words(self) -> bool:
        """Then a Latin vocabulary cannot know their language. In other scripts one character can be a word."""
        is_split = (len(self.tokenizer.encode_word(word).ids) > 1 for word in self._words)
        return self.tokenizer.known_scripts == {"Latn"} and fmean(is_split) > _LARGEST_SPLIT_SHARE

    def _layers(self, drawn_share: float) -> int:
        has = self.config.num_hidden_layers
        if not (self.config.use_vocabulary and self.config.use_glyphs and has > FEW_LAYERS and drawn_share > 0.5):
            return has
        self.reasons.append(
            f"{drawn_share:.0%} of the words are drawn, so the bottom {FEW_LAYERS} layers are kept. "
            f"--layers {has} keeps all."
        )
        return FEW_LAYERS

    def _needs_context(self, drawn_share: float) -> bool:
        """A multilingual backbone that covers the text stays alone: spelling would mislead it in other languages."""
        config = self.config
        may_add = self.is_new and config.preset == "tuned" and not config.has_context and self.is_open("context_layers")
        if not (may_add and config.use_glyphs and (len(self.tokenizer.known_scripts) == 1 or drawn_share > 0.5)):
            return False
        self.reasons.append(
            "The backbone does not know this text, so it gets a small context. --no-context leaves it out."
        )
        return True

    def _backbone_recipe(self, layers: int, has_trained_context: bool) -> Recipe:
        budget = position_budget(self.device, self.has_entities and layers <= FEW_LAYERS, has_trained_context)
        epochs, batch_size = budget / self.positions, self.options.batch_size
        if self.has_entities and not (batch_size or self.config.read_sentences):
            batch_size = entity_batch_size(self.method, self.examples, self.positions, epochs)
        return self.as_asked(tuned_recipe(self.method, self.examples, batch_size, epochs))

    def _spelling_recipe(self, head_start: HeadStart | None) -> Recipe:
        """The user's limits shorten it, but never lengthen it."""
        usual = frozen_recipe(self.method, self.examples, None, False, self.difficulty)
        asked = self.as_asked(usual := self.after_head_start(usual) if head_start else usual)
        return asked._replace(steps=min(usual.steps, asked.steps))
