"""`evaluate`: scores a tagger on labelled data, beside the lookup baseline."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from mtls_hf.data import Sentence, read_labelled
from mtls_hf.data.fields import only_fields
from mtls_hf.data.names import LabelColumn, listed
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.evaluation.fields import Comparison
from mtls_hf.evaluation.lookup import Lookup, load_lookup
from mtls_hf.evaluation.running_text import split_anew
from mtls_hf.heads.base import Head, Tags
from mtls_hf.heads.tags import TagHead
from mtls_hf.inference.model_files import PathLike
from mtls_hf.inference.tagging import Tagger
from mtls_hf.text.entities import OUTSIDE, split_tag
from mtls_hf.text.fields import decide_field
from mtls_hf.text.sentence import UNLABELLED

logger = logging.getLogger(__name__)


def evaluate(
    model: PathLike,
    data: PathLike,
    *,
    format: str | None = None,
    label_column: LabelColumn = None,
    train: PathLike | None = None,
    from_text: bool = False,
    int8: bool = False,
) -> dict[str, Any]:
    """Returns `metric`, `score` and `baseline` (0 to 100) and `words`, which are of the model's first field.

    A model of several fields, lemmas or trees adds `scores`, such as `UPOS` and `LAS`. `from_text` splits the running
    text anew, and adds `word_f1`, `sentence_f1` and `tag_f1`.
    The baseline comes from `train` if given, else from the table that `finetune` saved. With neither it is `None`.
    """
    tagger = Tagger.from_pretrained(model, int8)
    names = [head.name for head in tagger.heads] if tagger.has_fields else None

    def read(source: PathLike, split: str) -> list[Sentence]:
        found = read_labelled(
            source, format=format, label_column=label_column, split=split, field=tagger.field, fields=names
        )
        return only_fields(found, names) if names else found

    sentences = read(data, "test")
    lookup = Lookup.learn(read(train, "train")) if train else load_lookup(model)
    check_labels_fit(tagger.head, sentences, quoted(str(data), 200))
    return (score_from_text if from_text else score_sentences)(tagger, sentences, lookup)


def count_tags(sentences: Sequence[Sentence]) -> Counter[str]:
    return Counter(tag for sentence in sentences for tag in sentence.tags if tag != UNLABELLED)


def report_unlabelled(sentences: Sequence[Sentence], name: str) -> None:
    tags = [sentence.tags for sentence in sentences]
    words, labelled = sum(map(len, tags)), _labelled_words(tags)
    if not labelled:
        raise MTLSError(f"no word in {name} has a label.")
    if labelled < words:
        message = "%d of the %d words in %s are not labelled. They are context only, with no loss and no score."
        logger.warning(message, words - labelled, words, name)


def check_labels_fit(head: Head, sentences: Sequence[Sentence], name: str) -> None:
    report_unlabelled(sentences, name)
    if not isinstance(head, TagHead):
        return
    counts = count_tags(sentences)
    unseen = [tag for tag, _ in counts.most_common() if tag not in head.labels]
    if head.field.is_entities:
        if unseen and not decide_field(dict.fromkeys(head.labels, 0) | counts).is_entities:
            strange = next((tag for tag in unseen if split_tag(tag)[1] == tag), unseen[0])
            raise MTLSError(
                f"the model tags entities, but {name} has the tag {quoted(strange)}. Correct it, or pick the column "
                "with --label-column."
            )
        # A file in another scheme, such as BIOES, is scored by its entities all the same.
        kinds = {split_tag(label)[1] for label in head.labels}
        unseen = [tag for tag in unseen if split_tag(tag)[1] not in kinds and tag != OUTSIDE]
    elif len(unseen) == len(counts):
        raise MTLSError(
            f"none of the tags in {name}, such as {quoted(unseen[0])}, is one that the model has learned. Is it the "
            "right file? --label-column picks another column."
        )
    if unseen:
        words = sum(counts[tag] for tag in unseen)
        logger.warning(
            "%d words in %s have tags unseen in training (%s), and count as errors.", words, name, listed(unseen)
        )


def score_sentences(tagger: Tagger, sentences: Sequence[Sentence], lookup: Lookup | None) -> dict[str, Any]:
    return score_answers(tagger, sentences, tagger.annotate([sentence.words for sentence in sentences]), lookup)


def score_answers(
    tagger: Tagger, sentences: Sequence[Sentence], answers: Sequence[Sentence], lookup: Lookup | None
) -> dict[str, Any]:
    head, gold = tagger.head, [sentence.tags for sentence in sentences]
    return {
        "metric": head.metric,
        "score": head.percent(gold, [sentence.tags for sentence in answers]),
        "words": _labelled_words(gold),
        "baseline": head.percent(gold, [lookup.tag(sentence.words) for sentence in sentences]) if lookup else None,
    } | _field_scores(tagger, Comparison(sentences, answers))


def score_from_text(tagger: Tagger, sentences: Sequence[Sentence], lookup: Lookup | None) -> dict[str, Any]:
    """`score` is the tag F1, or for entity tags the entity F1."""
    split = split_anew(tagger.splitter, sentences)
    ours = Comparison(sentences, tagger.annotate(split.sentences), split.pairs)
    looked_up = [Sentence(words, lookup.tag(words)) for words in split.sentences] if lookup else []
    score = Comparison.entity_f1 if tagger.field.is_entities else Comparison.tag_f1
    return {
        "metric": "f1",
        "score": score(ours),
        "words": _labelled_words([sentence.tags for sentence in sentences]),
        "baseline": score(Comparison(sentences, looked_up, split.pairs)) if lookup else None,
        "word_f1": split.word_f1,
        "sentence_f1": split.sentence_f1,
        "tag_f1": ours.tag_f1(),
    } | _field_scores(tagger, ours)


def _field_scores(tagger: Tagger, comparison: Comparison) -> dict[str, Any]:
    return {"scores": comparison.scores(tagger.heads)} if tagger.has_fields else {}


def _labelled_words(gold: Tags) -> int:
    return sum(tag != UNLABELLED for tags in gold for tag in tags)
