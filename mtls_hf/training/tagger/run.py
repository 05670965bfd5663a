"""Carries out a plan's stages, and judges their checkpoints on dev."""

import logging
import sys
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

from accelerate import Accelerator
from accelerate.utils import gather_object

from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.evaluation.scoring import scores_of
from mtls_hf.heads.comparison import Comparison
from mtls_hf.split.splitter import Splitter
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.engine import loop
from mtls_hf.training.engine.hardware import own_share
from mtls_hf.training.engine.run_folder import RunFolder
from mtls_hf.training.engine.sampler import labelled_examples, sample_words
from mtls_hf.training.planning.head_choice import is_same_task
from mtls_hf.training.planning.plan import Plan
from mtls_hf.training.publish.model_card import write_model_card
from mtls_hf.training.splitter import train_splitter
from mtls_hf.training.splitter.deciders import learn_deciders
from mtls_hf.training.tagger.calibration import fit_temperatures, set_temperatures
from mtls_hf.training.tagger.stored_states import StoredStates

logger = logging.getLogger(__name__)

DEV_SAMPLE_WORDS = 4000
CHEAP_DEV_SAMPLE_WORDS = 12_000  # where they cost little to score again


class Run:
    def __init__(
        self, tagger: Tagger, plan: Plan, material: Material, folder: RunFolder, accelerator: Accelerator
    ) -> None:
        self.tagger, self.plan, self.material = tagger, plan, material
        self.folder, self.accelerator = folder, accelerator
        self.old_heads = tagger.heads if tagger.model.config.is_tagger else []
        self.continues = is_same_task(self.old_heads, plan.heads)
        self.dev = material.dev or plan.held_back
        self.must_gain = self.continues and not material.is_gold  # on all of dev, or the tagger stays as it is
        is_cheap = plan.stages[-1].is_small and all(head.difficulty == 1 for head in plan.heads)
        words = sys.maxsize if self.must_gain else CHEAP_DEV_SAMPLE_WORDS if is_cheap else DEV_SAMPLE_WORDS
        self.dev_sample = sample_words(labelled_examples(self.dev), words)
        learned = plan.without_held_back(material.train)
        if not (learned or material.is_gold):  # a student without gold sentences
            learned = labelled_examples(material.invented)
        shown = plan.heads[0].labels if plan.heads[0].writes_labels else ()
        self.lookup = Lookup.learn(learned, material.word_list, material.known if self.continues else None, shown)
        self._earlier_splitter: Splitter | None = None  # once this run has taught it

    def carry_out(
        self, data: dict[str, Any], measure: Callable[[Tagger], dict[str, Any]] | None = None
    ) -> dict[str, Any]:
        """Leaves the best checkpoint and its card in the folder, and returns its record.

        That has the `data` described, and whatever `measure` finds.
        """
        last = self.plan.stages[-1]
        self.tagger.model.to(self.accelerator.device)
        self.store("dev", [example.words for example in self.dev_sample], self.tagger.model.config.runs_in_int8)
        start_score = self._keep_start() if self.continues and self.dev_sample else None
        last.prepare(self, self.plan.heads)
        progress = loop.train(
            [stage.job(self) for stage in self.plan.stages], self.folder, self.accelerator, start_score
        )
        if progress.best_step != progress.step:
            self._reopen()
        if start_score is not None and progress.step and not progress.has_saved:
            logger.warning("Training only lowered the dev score, so the tagger is saved as it was.")
        else:
            self._teach_deciders()
        self.accelerator.wait_for_everyone()  # or one might still be reading the files that are written next
        temperatures = fit_temperatures(self.tagger, self.dev_sample) if self.dev_sample else progress.probed
        if temperatures:
            set_temperatures(self.tagger, temperatures)
        self.save(weights=not progress.has_saved)
        record: dict[str, Any] = {"metric": self.plan.heads[0].metric, "score": None, "baseline": None}
        saved = self.tagger.as_saved() if self.dev or measure else self.tagger
        record |= self._scores(saved, self.dev, self.lookup) if self.dev else {}
        record |= last.record(self) | progress.record | {"epochs": round(progress.step / last.steps_per_epoch, 2)}
        record |= {"layers": self.plan.layers, "stages": [stage.as_dict() for stage in self.plan.stages], **data}
        record |= measure(saved) if measure else {}
        self.folder.publish(partial(write_model_card, config=self.tagger.model.config, record=record))
        return record

    def _keep_start(self) -> float:
        """Before anything about the tagger changes."""
        if not self.folder.is_resumed:
            self.save()
        return self.score()

    def _reopen(self) -> None:
        stored, saved = self.tagger.encoder.stored, SavedModel(self.folder.path)
        self.tagger.model.to("meta")  # so that two backbones are never in memory
        self.tagger = Tagger(saved.load_model().to(self.accelerator.device), saved.processor)
        if isinstance(stored, StoredStates):
            self.tagger.encoder.stored = stored.for_encoder(self.tagger.encoder)

    def teach_splitter(self) -> None:
        processor = self.tagger.processor
        if self.material.train and self.material.is_gold:
            self._earlier_splitter = processor.splitter
            processor.splitter = train_splitter(self.material.train, processor.characters, known=processor.splitter)

    def _teach_deciders(self) -> None:
        """After training, since they read the backbone as it will be saved."""
        encoder, processor = self.tagger.encoder, self.tagger.processor
        if self._earlier_splitter and encoder.model.config.frozen_state_size:
            stored = encoder.stored if isinstance(encoder.stored, StoredStates) else None
            read = (stored or StoredStates(encoder, self.folder.scratch, self.accelerator)).read
            processor.splitter = learn_deciders(self.material.train, processor.splitter, self._earlier_splitter, read)

    def store(self, name: str, sentences: list[list[str]], may_round: bool = False) -> None:
        """Runs a frozen backbone on them once, for all steps."""
        encoder = self.tagger.encoder
        if self.tagger.model.config.frozen_state_size:
            if not isinstance(encoder.stored, StoredStates):
                encoder.stored = StoredStates(encoder, self.folder.scratch, self.accelerator)
            encoder.stored.add(name, sentences, may_round)

    def save(self, weights: bool = True) -> None:
        model = self.tagger.model if weights else self.tagger.model.config
        self.folder.publish(model.save_pretrained, self.tagger.processor.save_pretrained, self.lookup.save)

    def score(self) -> float:
        """What checkpoints are judged by: the mean over all fields."""
        result = self._scores(self.tagger.as_saved() if self.must_gain else self.tagger, self.dev_sample)
        return round(fmean(result["scores"].values() or [result["score"]]), 2)

    def _scores(self, tagger: Tagger, sentences: list[Sentence], lookup: Lookup | None = None) -> dict[str, Any]:
        """Each process tags its own sentences, with none repeated to even out the shares."""
        share = own_share(sentences, self.accelerator)
        tagged = zip(share, tagger.annotate([sentence.words for sentence in share]), strict=True)
        gold, predicted = zip(*gather_object(list(tagged)), strict=True)
        return scores_of(Comparison(self.tagger.heads, gold, predicted), lookup)
