"""Gathers what a run of `finetune` learns from and is judged by, and the heads that it takes."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mtls_hf.data.detect.names import listed, parse_label_column
from mtls_hf.data.field_values import find_fields
from mtls_hf.data.formats.word_lists import WordList, read_word_list
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.label_checks import check_labels_fit, count_tags, report_unlabelled
from mtls_hf.evaluation.lookup import Lookup, load_lookup
from mtls_hf.files import PathLike
from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import own_head, recorded_head
from mtls_hf.heads.several import for_heads
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.text.characters import nfc
from mtls_hf.text.fields import decide_field
from mtls_hf.text.privacy import withheld_labels
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.training.corpus.labelled import Labelled, check_holds_tags, read_data
from mtls_hf.training.corpus.listed_words import check_word_list, invent_sentences
from mtls_hf.training.engine.sampler import hold_back, labelled_examples
from mtls_hf.training.planning.budgets import words_to_hold_back, words_to_join_late
from mtls_hf.training.planning.head_choice import choose_heads

if TYPE_CHECKING:
    from mtls_hf.training.planning.plan import Options

logger = logging.getLogger(__name__)

_NEEDS_TAGS = "--lexicon teaches a field of tags. Give --train too, with such a field."


@dataclass
class Material:
    train: list[Sentence]
    heads: list[Head]  # the `fields` of all its sentences are their columns
    dev: list[Sentence] = field(default_factory=list)
    text: PathLike | None = None
    word_list: WordList = field(default_factory=dict)
    invented: list[Sentence] = field(default_factory=list)  # from that list or by a model. They never judge it
    known: Lookup | None = None  # of the tagger that it goes on from
    remarks: list[str] = field(default_factory=list)  # for the plan
    is_gold: bool = True  # a model's labels can neither calibrate scores nor teach a splitter

    def __post_init__(self) -> None:
        self.train, self.invented = for_heads(self.heads, self.train), for_heads(self.heads, self.invented)

    def all_words(self) -> list[list[str]]:
        return [sentence.words for sentence in (*self.train, *self.invented, *self.dev)]

    def identity(self) -> list[Any]:
        sentences = [(one, one.starts_paragraph, one.fields) for one in (*self.train, *self.dev)]
        return [len(self.train), sentences, list(self.word_list.items())]

    def dev_in_train(self) -> int:
        known = {nfc("\t".join(sentence.words)) for sentence in self.train}
        return sum(nfc("\t".join(sentence.words)) in known for sentence in self.dev)


def read_material(
    train: Labelled | None, dev: Labelled | None, lexicon: PathLike | None, start: SavedModel | None, options: Options
) -> Material:
    old = start.config.all_heads if start and start.config.is_tagger else []
    column, splitter = parse_label_column(options.label_column), start.processor.splitter if start else None
    reading: dict[str, Any] = {"format": options.format, "label_column": column, "splitter": splitter}
    sentences, names = ([], []) if train is None else read_data(train, "train", old, options.fields, **reading)
    if sentences:
        if names and old and not count_tags(sentences):
            raise MTLSError(
                f"the training data has no labels in {names[0]!r}, which is the first field of that model. To learn "
                "only its other fields, leave out --model: a new model starts from a ready one anyway."
            )
        report_unlabelled(sentences, "the training data")
        if not names and (column or not old):
            check_holds_tags(sentences[0])
    word_list, invented = ({}, []) if lexicon is None else _listed(lexicon, sentences, names, old, options.seed)
    heads = choose_heads([*sentences, *invented], names, old, column)
    if word_list and not heads[0].is_tag:
        raise MTLSError(_NEEDS_TAGS)
    if (is_strict := options.settings.get("strict_entities")) is not None:
        heads[0] = recorded_head(heads[0].record() | {"is_strict": is_strict})
    material = Material(sentences, heads, word_list=word_list, invented=invented)
    material.known = load_lookup(start) if start else None
    material.remarks = _remarks(sentences, heads, names)
    _withhold_private_labels(material, old)
    if dev is not None:
        material.dev = for_heads(heads, read_data(dev, "validation", heads, **reading)[0])
        check_labels_fit(heads[0], material.dev, "the dev data")
    return material


def _listed(
    lexicon: PathLike, train: list[Sentence], names: list[str], old: Sequence[Head], seed: int
) -> tuple[WordList, list[Sentence]]:
    if any(map(own_head, names[:1])) or (not train and (len(old) > 1 or any(head.fills for head in old))):
        raise MTLSError(_NEEDS_TAGS)
    word_list, counts = read_word_list(lexicon), count_tags(train)
    has_entities = old[0].field.is_entities if old else bool(counts) and decide_field(counts).is_entities
    check_word_list(word_list, {*counts, *(old[0].labels if old else ())}, has_entities)
    # Copies of the sentences that will judge or calibrate the model would give their answers away.
    frames = hold_back(
        labelled_examples(train if names else [Sentence(one.words, one.tags) for one in train]),
        max(words_to_hold_back(train), words_to_join_late(train)),
    )[0]
    return word_list, invent_sentences(word_list, frames, seed)


def _remarks(train: list[Sentence], heads: list[Head], names: list[str]) -> list[str]:
    if names:
        missing = sorted({*names} - {*find_fields(train, names)})
        return [f"The data has no labels in {listed(missing)}, so the model may get worse there."] * bool(missing)
    (head,), remarks = heads, []
    if len(head.labels) == 1:
        remarks.append(
            "With one label there is nothing to learn. Is it the right column? --label-column picks another."
        )
    elif all(map(str.isdecimal, head.labels)):
        remarks.append("The labels are numbers, so they are scored by accuracy. For entity F1, give names like B-LOC.")
    if train and train[0].surface and (others := [name for name in find_fields(train) if name != head.name]):
        remarks.append(f"The data also has {listed(others)}. --fields all learns them too, in one model.")
    return remarks


def _withhold_private_labels(material: Material, old: Sequence[Head]) -> None:
    """A model shows its labels, and those of an open field such as a gloss may be names or addresses."""
    sentences, known = [*material.train, *material.invented], {label for head in old for label in head.labels}
    for head in (head for head in material.heads if head.is_tag):
        if withheld := withheld_labels(head.field, head.labelled_words(sentences), known):
            for one in sentences:
                one.fields[head.name] = [UNLABELLED if cell in withheld else cell for cell in one.fields[head.name]]
                one.tags = one.fields[material.heads[0].columns[0]]
            head.labels = tuple(label for label in head.labels if label not in withheld)
            what = f"{len(withheld):,} rare labels of {head.name!r} may be names or addresses, which a model would show"
            if not head.labels:
                raise MTLSError(f"all {what}. Leave that field out.")
            material.remarks.append(f"{what}, so they are not learned.")
