"""`adapt --bitext`: trains a student on the labels that are carried across from a translation."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any

from accelerate import Accelerator

from mtls_hf.backbones.catalogue import LABSE
from mtls_hf.backbones.choice import FOR_SPEED
from mtls_hf.backbones.scripts import usual_scripts
from mtls_hf.commands.adapt.student import Lesson, Student, earlier_data
from mtls_hf.commands.project.projection import Projected, Projection
from mtls_hf.data.formats.bitexts import Bitext, bitext_files
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.heads.base import Head
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.engine.loop import seed_torch
from mtls_hf.training.engine.run_folder import RunFolder, run_in
from mtls_hf.training.planning.plan import Options
from mtls_hf.training.planning.starts import TaggerStart, student_start
from mtls_hf.training.publish.model_card import describe_data
from mtls_hf.training.tagger.run import Run
from mtls_hf.training.tagger.stored_states import StoredStates
from mtls_hf.translation.second_opinion import settled
from mtls_hf.translation.transfer import transfer_tagger

logger = logging.getLogger(__name__)

_WORDS_WITH_BACKBONE, _WORDS_WITHOUT = 40_000, 200_000
_TRAINED_WORDS = 200_000  # longer training learns the links' errors too
_TRANSFER_EPOCHS, _TRANSFER_RATE, _TRANSFER_STEP_WORDS = 1.5, 6e-6, 256
_NEW_TEXT_BONUS = {"NOUN": 1.0, "PROPN": 0.7, "ADJ": 0.7}
_SIGNS_PER_WORD = 0.015
_SIGNS = {"PUNCT": [*",.:;!?()\"'-«»“”"], "SYM": [*"%$+"]}


@dataclass(frozen=True)
class TranslationTeaching:
    bitext: Bitext
    projection: Projection
    source: SavedModel | None  # of the first side's labels, if it is not the ready model
    fast: bool
    gold: list[Sentence]
    dev: list[Sentence]
    remarks: Sequence[str]

    def carry_out(
        self, options: Options, data: dict[str, Any], folder: RunFolder, accelerator: Accelerator
    ) -> dict[str, Any]:
        """Returns the record, with the `data` described."""
        has_backbone = self._chooses_backbone()
        carried = self.projection.sample(_WORDS_WITH_BACKBONE if has_backbone else _WORDS_WITHOUT, options.seed)
        sentences, heads = carried.sentences, self._heads_for(carried)
        student = Student(partial(student_start, has_backbone), self.gold, self.dev, self.remarks)
        guesser = None
        if self.gold:
            judge = self._trained_on_gold(student, heads, options, folder, accelerator)
            sentences = settled(sentences, carried.votes, judge, judge.heads)
        elif has_backbone and (guesser := self._guesser(heads, sentences)):
            guesser.encoder.stored = stored = StoredStates(guesser.encoder, folder.scratch, accelerator)
            stored.add("translated", [one.words for one in sentences], may_round=True)
            guessed = [head for head in guesser.heads if head.kind != "features" or self.source]
            sentences, heads = settled(sentences, carried.votes, guesser, guessed), guesser.heads
            student, options = replace(student, start_with=partial(TaggerStart, guesser)), _gently(options, sentences)
        data = data | {"text": describe_data(bitext_files(self.bitext), sentences), "transfer": guesser is not None}
        sentences = sentences if guesser else _with_signs(sentences, heads[0].labels, Random(options.seed))
        lesson = Lesson(sentences, heads, self.projection.splitter, _TRAINED_WORDS)
        run = student.prepare(lesson, options, folder, accelerator)
        data |= {"earlier": earlier_data(run, data["earlier"]), "alignment": self.projection.linker.method}
        record = run.carry_out(data)
        if not (guesser or self.gold or self.dev):
            _expect_more_nouns(run.tagger)
            run.save()
        return record

    def _chooses_backbone(self) -> bool:
        knows = not self.fast and self.projection.labse_knows_both()
        without = FOR_SPEED if self.fast else "No backbone is used, since LaBSE does not know one of the languages."
        logger.info("%s", "LaBSE is used, frozen, since it knows both languages." if knows else without)
        return knows

    def _heads_for(self, carried: Projected) -> list[Head]:
        """Of the source's features and relations, only those that have come across."""
        for head in self.projection.heads:
            if not (head.labelled_words(carried.sentences) or head.labelled_words(self.gold)):
                raise MTLSError(
                    f"no label of {quoted(head.name)} could be carried across. Is each line beside its translation, "
                    "and are there enough?"
                )
        heads = (head if head.is_tag else type(head)(head.field) for head in self.projection.heads)
        return [replace(head.with_labels_of([*carried.sentences, *self.gold]), temperature=1.0) for head in heads]

    def _trained_on_gold(
        self, student: Student, heads: list[Head], options: Options, folder: RunFolder, accelerator: Accelerator
    ) -> Tagger:
        """In the fields that the gold sentences have."""
        taught = [head for head in heads if head.labelled_words(self.gold)]
        gold = [replace(one, tags=one.fields[taught[0].columns[0]]) for one in self.gold]

        def work(own: RunFolder) -> dict[str, Any]:
            logger.info("First a tagger learns from the gold sentences alone, to check the carried labels.")
            plan = (start := student.start_with(Material(gold, taught), options)).plan(accelerator.device.type)
            seed_torch(options.seed)
            run = Run(start.build(plan, accelerator), plan, start.material, own, accelerator)
            return run.carry_out({"train": describe_data(None, gold), "dev": None})

        run_in(first := folder.scratch / "judge", [folder.run], accelerator, work)
        accelerator.wait_for_everyone()
        return Tagger.from_pretrained(first)

    def _guesser(self, heads: list[Head], sentences: list[Sentence]) -> Tagger | None:
        scripts = {"Latn", *usual_scripts(one.words for one in sentences).keys() & LABSE.scripts}
        if guesser := transfer_tagger(self.source, self.projection.source, heads, scripts):
            guesser.processor.splitter = self.projection.splitter
        return guesser


def _gently(options: Options, sentences: list[Sentence]) -> Options:
    """For a tagger that can guess already, and must not forget other kinds of text."""
    size = round(_TRANSFER_STEP_WORDS * len(sentences) / sum(len(one.words) for one in sentences))
    return replace(options, epochs=_TRANSFER_EPOCHS, learning_rate=_TRANSFER_RATE, batch_size=max(1, size))


def _expect_more_nouns(tagger: Tagger) -> None:
    """Other text has new words where the bitext had none, and most of those are nouns, names and adjectives."""
    if tagger.head.is_tag:
        head: Any = tagger.model.classifier
        bonus = head.bias.new_tensor([_NEW_TEXT_BONUS.get(label, 0) for label in tagger.labels])
        head.bias.data += bonus / head.rate_scale


def _with_signs(sentences: list[Sentence], labels: Sequence[str], random: Random) -> list[Sentence]:
    """With some digits and punctuation put in, since a Bible has few, and other text many."""
    kinds = [tag for tag in ("NUM", "NUM", "PUNCT", "PUNCT", "SYM") if tag in labels]
    varied = []
    for sentence in sentences:
        if kinds and random.random() < _SIGNS_PER_WORD * len(sentence.words):
            tag, place = random.choice(kinds), random.randint(0, len(sentence.words))
            word = random.choice(_SIGNS[tag]) if tag in _SIGNS else str(int(10 ** random.uniform(0, 4)))
            sentence = _with_word(sentence, place, word, tag)
        varied.append(sentence)
    return varied


def _with_word(sentence: Sentence, place: int, word: str, tag: str) -> Sentence:
    """It has only a tag."""
    fields = {name: [*cells[:place], UNLABELLED, *cells[place:]] for name, cells in sentence.fields.items()}
    if "head" in fields:
        fields["head"] = [head and str(int(head) + (int(head) > place)) for head in fields["head"]]
    (tags := next(iter(fields.values())))[place] = tag
    return Sentence([*sentence.words[:place], word, *sentence.words[place:]], tags, fields=fields)
