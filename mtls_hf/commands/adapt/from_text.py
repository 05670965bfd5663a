"""Learning from plain text: a teacher labels it, and a student learns those labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from accelerate import Accelerator

from mtls_hf.commands.adapt.student import Lesson, Student, earlier_data
from mtls_hf.data.plain_text import Reading
from mtls_hf.evaluation.scoring import field_scores
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.corpus.model_labels import Item, labelled_by, without_doubts
from mtls_hf.training.engine.run_folder import RunFolder
from mtls_hf.training.engine.sampler import hold_back
from mtls_hf.training.planning.plan import Options
from mtls_hf.training.publish.model_card import describe_data

_HELD_BACK_SHARE, _MOST_HELD_BACK_WORDS = 0.05, 4000


@dataclass(frozen=True)
class Method:
    labelled_words: int
    trained_words: int
    least_chance: float  # of a label that is learned


# A smaller student gains even from its teacher's doubtful labels. A model's own would only confirm its errors.
DISTILLATION, SELF_TRAINING = Method(300_000, 500_000, 0.0), Method(100_000, 200_000, 0.8)


@dataclass(frozen=True)
class TextTeaching:
    teacher: Tagger
    text: Any  # a file, or sentences
    items: list[Item]
    reading: Reading
    method: Method
    student: Student
    word_list: Mapping[str, list[str]] = field(default_factory=dict)

    def carry_out(
        self, options: Options, data: dict[str, Any], folder: RunFolder, accelerator: Accelerator
    ) -> dict[str, Any]:
        """Returns the record, with the `data` described, and how often the two agree on text that is held back."""
        teacher, method = self.teacher, self.method
        labelled = labelled_by(teacher, self.items, self.reading, method.labelled_words, method.least_chance > 0)
        words = sum(len(sentence.words) for sentence in labelled)
        taught, held = hold_back(labelled, min(round(_HELD_BACK_SHARE * words), _MOST_HELD_BACK_WORDS))
        taught = [without_doubts(one, teacher.heads, method.least_chance, self.word_list) for one in taught]
        lesson = Lesson(taught, teacher.heads, teacher.splitter, method.trained_words)
        run = self.student.prepare(lesson, options, folder, accelerator)
        data = data | {"text": describe_data(self.text, taught), "earlier": earlier_data(run, data["earlier"])}
        return run.carry_out(data, partial(_agreement, held))


def _agreement(held: list[Sentence], student: Tagger) -> dict[str, Any]:
    return {"agreement": field_scores(student, held) if held else {}}
