"""Gathers what a run of `finetune` learns from."""

from dataclasses import dataclass, field

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.field_values import Fields, only_fields
from mtls_hf.data.formats.word_lists import WordList, read_word_list
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.label_checks import check_labels_fit, count_tags, report_unlabelled
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.files import PathLike
from mtls_hf.heads.base import Head
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.characters import nfc
from mtls_hf.text.fields import decide_field
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.corpus.labelled import Labelled, read_fields, read_tags, read_training_data
from mtls_hf.training.corpus.listed_words import check_word_list, invent_sentences
from mtls_hf.training.engine.sampler import hold_back, labelled_examples
from mtls_hf.training.planning.budgets import words_to_hold_back, words_to_join_late


@dataclass
class Material:
    """What a run learns from and is judged by."""

    train: list[Sentence]
    dev: list[Sentence] = field(default_factory=list)
    text: PathLike | None = None
    word_list: WordList = field(default_factory=dict)
    invented: list[Sentence] = field(default_factory=list)  # from that list
    known: Lookup | None = None  # of the tagger that it goes on from


def read_material(
    train: Labelled | None,
    lexicon: PathLike | None,
    old: MTLSConfig | None,
    fields: Fields | None,
    seed: int,
    format: str | None,
    label_column: LabelColumn,
    splitter: Splitter | None,
) -> tuple[Material, list[str]]:
    """With the names of the fields to learn, or none if it is only the tags. `old` is the tagger to go on from."""
    material, names = Material([]), list[str]()
    if train is not None:
        material.train, names = read_training_data(train, old, fields, format, label_column, splitter)
        report_unlabelled(material.train, "the training data")
    if lexicon is not None:
        if names[:1] in (["deps"], ["lemma"]) or (train is None and old and old.has_fields):
            raise MTLSError("--lexicon teaches a field of tags. Give --train too, with such a field.")
        material.word_list, counts = read_word_list(lexicon), count_tags(material.train)
        has_entities = old.head.field.is_entities if old else bool(counts) and decide_field(counts).is_entities
        check_word_list(material.word_list, {*counts, *(old.labels_by_id if old else ())}, has_entities)
        columns = list(material.train[0].fields) if names else []
        # Copies of the sentences that will judge or calibrate the model would give their answers away.
        spared = max(words_to_hold_back(material.train), words_to_join_late(material.train))
        frames = hold_back(labelled_examples(material.train, columns), spared)[0]
        material.invented = invent_sentences(material.word_list, frames, columns, seed)
    return material, names


def read_dev(
    dev: Labelled, head: Head, names: list[str], format: str | None, column: LabelColumn, splitter: Splitter | None
) -> list[Sentence]:
    if names:
        sentences = only_fields(read_fields(dev, "validation", names, format), names)
    else:
        options = {"format": format, "label_column": column, "field": head.field, "splitter": splitter}
        sentences = read_tags(dev, "validation", **options)
    check_labels_fit(head, sentences, "the dev data")
    return sentences


def count_repeats(sentences: list[Sentence], others: list[Sentence]) -> int:
    known = {nfc("\t".join(sentence.words)) for sentence in others}
    return sum(nfc("\t".join(sentence.words)) in known for sentence in sentences)
