"""Scores a tagger on labelled sentences, beside the lookup baseline."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

from mtls_hf.data import Sentence
from mtls_hf.data.detect.names import listed
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.evaluation.comparison import Comparison
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.evaluation.running_text import Resplit
from mtls_hf.heads.base import Head, Tags
from mtls_hf.heads.tags import TagHead
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.entity_tags import OUTSIDE, split_tag
from mtls_hf.text.fields import decide_field
from mtls_hf.text.sentence import UNLABELLED

logger = logging.getLogger(__name__)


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


def score_split_text(tagger: Tagger, ours: Comparison, split: Resplit, lookup: Lookup | None) -> dict[str, Any]:
    """`score` is the tag F1, or for entity tags the entity F1."""
    sentences = ours.gold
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
