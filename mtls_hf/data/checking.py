"""The comments in which a CoNLL-U sentence records what a person has checked, and what is still a model's."""

import logging
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

from mtls_hf.data.detect.names import NO_TAG
from mtls_hf.errors import MTLSError
from mtls_hf.text.fields import CONLLU_COLUMNS, columns_of, plain_name
from mtls_hf.text.sentence import UNLABELLED, Sentence

logger = logging.getLogger(__name__)

MODEL_LABELLED = "# labels = model-labelled"
MARK = re.compile(r"#\s*(checked|unchecked|model_checksum)\s*=(.*)")
WORDS = "words"  # among the unchecked fields: the splitting is a model's too
_SUMMED_COLUMNS = CONLLU_COLUMNS[1:]


class Marks(NamedTuple):
    checked: tuple[str, ...] = ()  # the fields that were accepted in `correct`, named as for `--fields`
    unchecked: tuple[str, ...] = ()  # those that are a model's, or were changed and not accepted
    checksum: str = ""  # of the sentence as a model wrote it, which tells whether anyone has changed it since
    is_model_labelled: bool = False

    @classmethod
    def of(cls, comments: Sequence[str]) -> Self:
        found = {match[1]: tuple(match[2].split()) for match in map(MARK.match, comments) if match}
        is_guess = any(comment.startswith(MODEL_LABELLED) for comment in comments)
        return cls(
            found.get("checked", ()), found.get("unchecked", ()), "".join(found.get("model_checksum", ())), is_guess
        )

    @property
    def comments(self) -> list[str]:
        values = {
            "checked": " ".join(self.checked),
            "unchecked": " ".join(self.unchecked),
            "model_checksum": self.checksum,
        }
        return [f"# {key} = {value}" for key, value in values.items() if value]

    @property
    def names_fields(self) -> bool:
        return bool(self.checked or self.unchecked)

    def is_all_a_models(self, is_unchanged: bool) -> bool:
        """For a sentence of `suggest` or `predict`, which `correct` leaves as it is until it is worked on."""
        return not self.names_fields and (is_unchanged if self.checksum else self.is_model_labelled)


def checksum_of(columns: Mapping[str, Iterable[str]] | Mapping[str | int, Sequence[str]]) -> str:
    """Of the words' cells, by the names of CoNLL-U's columns."""
    text = "\n".join("\t".join(map(str.strip, columns.get(name, ()))) for name in _SUMMED_COLUMNS)
    return f"{zlib.crc32(text.encode()):08x}"


def leave_out_unchecked(sentences: Sequence[Sentence], all_marks: Sequence[Marks], file: str) -> list[bool]:
    """Blanks the unchecked fields of one file's sentences, and says for each whether anything of it is left.

    A file that `correct` never wrote to may have been checked in another editor, so all of it counts.
    """
    if not any(marks.names_fields for marks in all_marks):
        return [True] * len(sentences)
    kept, counts = [], Counter[str]()
    for sentence, marks in zip(sentences, all_marks, strict=True):
        _blank(sentence, marks)
        is_left = marks.checked or not marks.unchecked or (WORDS not in marks.unchecked and _has_labels(sentence))
        kept.append(bool(is_left) and not marks.is_all_a_models(sentence.is_as_suggested))
        counts.update(marks.unchecked if kept[-1] else ())
    parts = [f"{kept.count(False):,} of its {len(kept):,} sentences"] * (not all(kept))
    parts += [f"{name} in {count:,} {'more' if parts else 'of its sentences'}" for name, count in counts.items()]
    if parts:
        logger.warning("Left out of %s, as not accepted in `mtls-hf correct`: %s.", file, ", ".join(parts))
    return kept


def nothing_accepted(file: str) -> MTLSError:
    return MTLSError(
        f"no sentence of {file} has been accepted yet. Check some with `mtls-hf correct`. If you have checked them in "
        "another editor, delete their comments `# unchecked`, `# model_checksum` and `# labels`."
    )


def _blank(sentence: Sentence, marks: Marks) -> None:
    unchecked = {plain_name(column) for name in marks.unchecked for column in columns_of(name)}
    for name, cells in sentence.fields.items():
        # `_` says that a word has no features only if someone has looked at them.
        is_passed_over = marks.checked and name not in marks.checked and NO_TAG.issuperset(cells)
        if is_passed_over or plain_name(name) in unchecked:
            sentence.fields[name] = [UNLABELLED] * len(cells)
    if marks.checked and marks.unchecked:  # the model's part has gone
        sentence.is_model_labelled = False


def _has_labels(sentence: Sentence) -> bool:
    labels = (cells for name, cells in sentence.fields.items() if name != "misc" and not name.startswith("Space"))
    return not all(map(NO_TAG.issuperset, labels))
