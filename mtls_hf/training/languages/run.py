"""Carries out a run on several languages, and saves a tagger for any language with a pack for each of its own."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

import numpy as np
from accelerate import Accelerator
from tqdm import tqdm

from mtls_hf.evaluation.scoring import field_scores
from mtls_hf.heads.kinds import head_records
from mtls_hf.multilingual.identification import Identifier
from mtls_hf.multilingual.naming import english_name
from mtls_hf.multilingual.packs import (
    FOLDER,
    IDENTIFIER_FILE,
    INDEX_FILE,
    WEIGHTS_FILE,
    Index,
    Language,
    Packs,
    pack_file,
    packed,
    save_index,
    shared_name,
)
from mtls_hf.multilingual.specialising import specialised, take_heads
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.engine import loop
from mtls_hf.training.engine.run_folder import RunFolder
from mtls_hf.training.engine.sampler import labelled_examples, sample_words
from mtls_hf.training.languages.network import SharedNetwork
from mtls_hf.training.languages.planning import LanguagesStage, LanguagesStart
from mtls_hf.training.languages.steps import Steps
from mtls_hf.training.planning.plan import Plan
from mtls_hf.training.publish.model_card import write_model_card
from mtls_hf.training.tagger.calibration import fit_temperatures
from mtls_hf.training.tagger.stages import CONTEXT_BETAS, decay_for
from mtls_hf.training.tagger.stored_states import StoredStates

_DEV_WORDS = 2000  # of each language
_CURVE_WORDS = 10_000  # of all together


class LanguagesRun:
    def __init__(self, start: LanguagesStart, plan: Plan, folder: RunFolder, accelerator: Accelerator) -> None:
        self.languages, self.plan, self.folder, self.accelerator = start.languages, plan, folder, accelerator
        self.tagger = start.build(plan, accelerator)
        spelling = self.tagger.processor.word_tokenizer.spelling
        hashes = {one.code: np.unique(spelling(one.distinct_words)) for one in self.languages}
        self.network = SharedNetwork(self.tagger.model, [language.heads for language in self.languages], hashes)
        if plan.head_start:
            self.network.take_over(plan.head_start.shipped.packs, [language.code for language in self.languages])
        self.tagger.model.to(accelerator.device)
        self.dev = {
            one.code: sample_words(labelled_examples(dev), _DEV_WORDS)
            for one in self.languages
            if (dev := next((part.dev for part in one.parts if part.dev), None))
        }
        listed = [
            Language(one.code, english_name(one.code), [head.name for head in one.heads], one.sources)
            for one in self.languages
        ]
        bare = [type(head)(head.field) if not head.writes_labels else head for head in self.network.examples]
        self.index = Index(listed, head_records(bare), head_records(plan.heads), start.scripts)

    def carry_out(self, data: dict[str, Any]) -> dict[str, Any]:
        stage = self.plan.stages[-1]
        assert isinstance(stage, LanguagesStage)
        self._store_states()
        self._learn_packs()
        progress = loop.train([self._job(stage)], self.folder, self.accelerator)
        scores = self._calibrate_and_score()
        self.save()
        record: dict[str, Any] = {"metric": self.plan.heads[0].metric, "score": None, "baseline": None}
        record |= {"languages": {one.code: scores.get(one.code, {}) for one in self.languages}}
        record |= {
            "batch_size": stage.recipe.batch_size,
            "learning_rate": stage.recipe.learning_rate,
            "seed": stage.seed,
        }
        record |= progress.record | {"epochs": round(progress.step / stage.steps_per_epoch, 2)}
        record |= {"layers": self.plan.layers, "stages": [stage.as_dict()], **data}
        self.folder.publish(partial(write_model_card, config=self.tagger.model.config, record=record))
        return record

    def _store_states(self) -> None:
        if self.tagger.model.config.frozen_state_size:
            self.tagger.encoder.stored = stored = StoredStates(
                self.tagger.encoder, self.folder.scratch, self.accelerator
            )
            for one in self.languages:
                sentences = [*labelled_examples(one.sentences), *self.dev.get(one.code, ())]
                stored.add(one.code, [sentence.words for sentence in sentences], may_round=True)

    def _learn_packs(self) -> None:
        """A resumed run finds those that it has learned."""
        for one in tqdm(self.languages, "learning to split", unit="language", disable=not self.folder.is_writer):
            name = pack_file(one.code)
            if self.folder.is_writer and not (self.folder.path / name).exists():
                self.folder.publish(partial(_write, name, packed(one.heads, one.splitter)))
        self.accelerator.wait_for_everyone()

    def _job(self, stage: LanguagesStage) -> loop.Job:
        parts = [language.parts for language in self.languages]
        steps, rate = Steps(parts, self.tagger.encoder, stage.steps_per_epoch, stage.seed), stage.recipe.learning_rate
        return loop.Job(
            stage.name,
            self.network,
            list(self.network.parameters()),
            rate,
            stage.recipe.steps,
            stage.seed,
            partial(steps.batches, accelerator=self.accelerator),
            self.save,
            self._curve_score if self.dev else None,
            is_small=stage.has_small_steps,
            max_gradient_norm=self.tagger.model.config.context_rate_scale,
            weight_decay=decay_for(rate, stage.steps_per_epoch),
            betas=CONTEXT_BETAS,
            prefers_last=True,
        )

    def _packs(self) -> Packs:
        def read(name: str) -> bytes:
            return (self.folder.path / name).read_bytes()

        return Packs(self.index, self.network.arrays, read, str(self.folder.path))

    def _tagger_for(self, code: str, packs: Packs) -> Tagger:
        tagger = Tagger(specialised(self.tagger.model, packs, packs.pack(code)), self.tagger.processor)
        tagger.encoder.stored = self.tagger.encoder.stored
        return tagger

    def _curve_score(self) -> float:
        packs, words = self._packs(), _CURVE_WORDS // len(self.dev)
        each = (_scores(self._tagger_for(code, packs), sample_words(dev, words)) for code, dev in self.dev.items())
        return round(fmean(fmean(own.values()) for own in each), 2)

    def _calibrate_and_score(self) -> dict[str, dict[str, float]]:
        """A field has one temperature, so that the languages without dev data have one too."""
        packs, scores, fitted = self._packs(), {}, defaultdict[str, list[float]](list)
        for code, dev in self.dev.items():
            scores[code] = _scores(tagger := self._tagger_for(code, packs), dev)
            for head, temperature in zip(tagger.heads, fit_temperatures(tagger, dev), strict=True):
                fitted[shared_name(head)] += [temperature] * (temperature != 1)
        temperatures = {name: round(geometric_mean(own), 3) for name, own in fitted.items() if own}
        listed = [
            replace(one, scores={"dev": scores[one.code]} if one.code in scores else {}) for one in self.index.languages
        ]
        self.index = replace(self.index, languages=listed, temperatures=temperatures)
        return scores

    def save(self) -> None:
        model, processor = self.tagger.model, self.tagger.processor
        take_heads(model, packs := self._packs(), packs.guess())
        self.folder.publish(model.save_pretrained, processor.save_pretrained, self._save_packs)

    def _save_packs(self, folder: Path) -> None:
        save_index(self.index, folder / INDEX_FILE)
        np.savez(folder / WEIGHTS_FILE, allow_pickle=False, **self.network.arrays())
        if not (self.folder.path / IDENTIFIER_FILE).exists():
            identifier = Identifier.learn({one.code: one.text for one in self.languages})
            np.savez_compressed(folder / IDENTIFIER_FILE, allow_pickle=False, **identifier.arrays)


def _write(name: str, data: bytes, folder: Path) -> None:
    (folder / FOLDER).mkdir()
    (folder / name).write_bytes(data)


def _scores(tagger: Tagger, sentences: list[Sentence]) -> dict[str, float]:
    first = tagger.heads[0].columns[0]
    gold = [replace(one, tags=one.fields.get(first, [""] * len(one.words))) for one in sentences]
    return field_scores(tagger, gold)
