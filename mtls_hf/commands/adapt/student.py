"""Trains a student on model-made labels, and on any gold sentences."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from accelerate import Accelerator

from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import for_heads
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.engine.loop import seed_torch
from mtls_hf.training.engine.run_folder import RunFolder
from mtls_hf.training.engine.sampler import labelled_examples
from mtls_hf.training.planning.plan import Options
from mtls_hf.training.planning.starts import Start
from mtls_hf.training.tagger.run import Run

logger = logging.getLogger(__name__)

GOLD_SHARE, MOST_GOLD_REPEATS = 0.25, 8
_MOST_EPOCHS = 20


class Lesson(NamedTuple):
    labelled: list[Sentence]  # by a model
    heads: list[Head]
    splitter: Splitter
    trained_words: int  # how many the run goes over, for a field of tags


@dataclass(frozen=True)
class Student:
    start_with: Callable[[Material, Options], Start]
    gold: list[Sentence] = field(default_factory=list)
    dev: list[Sentence] = field(default_factory=list)
    remarks: Sequence[str] = ()
    known: Lookup | None = None  # the baseline of a teacher that is itself the student

    def prepare(self, lesson: Lesson, options: Options, folder: RunFolder, accelerator: Accelerator) -> Run:
        material = self._material(lesson)
        words = lesson.trained_words * max(head.difficulty for head in material.heads)
        epochs = min(_MOST_EPOCHS, words / _words([*material.train, *material.invented]))
        start = self.start_with(material, replace(options, epochs=options.epochs or epochs))
        plan = start.plan(accelerator.device.type)
        logger.info("%s", plan.describe())
        seed_torch(options.seed)
        tagger = start.build(plan, accelerator)
        if not tagger.model.config.is_tagger:  # a new network, whose backbone the deciders have not read
            tagger.processor.splitter = replace(lesson.splitter, deciders={}, judges={})
        return Run(tagger, plan, material, folder, accelerator)

    def _material(self, lesson: Lesson) -> Material:
        """The gold sentences are repeated, so that the others do not drown them."""
        gold, labelled = (labelled_examples(for_heads(lesson.heads, own)) for own in (self.gold, lesson.labelled))
        if not (gold or labelled):
            raise MTLSError("the teacher is unsure of every label in this text, so there is nothing to learn from.")
        heads = [replace(head.with_labels_of([*gold, *labelled]), temperature=1.0) for head in lesson.heads]
        repeats = min(MOST_GOLD_REPEATS, math.ceil(GOLD_SHARE * _words(labelled) / max(1, _words(gold))))
        invented = labelled + gold * (repeats - 1)
        return Material(
            gold, heads, self.dev, invented=invented, known=self.known, remarks=list(self.remarks), is_gold=False
        )


def _words(sentences: Sequence[Sentence]) -> int:
    return sum(len(sentence.words) for sentence in sentences)


def earlier_data(run: Run, of_teacher: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """All that the student goes back to, whose licences it passes on."""
    of_start = [run.plan.head_start.shipped.earlier] if run.plan.head_start else []
    return [*(data for data in of_start if data not in of_teacher), *of_teacher]
