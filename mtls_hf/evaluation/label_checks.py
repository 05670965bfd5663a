"""Checks that labelled sentences have labels, and of the kind that a tagger gives."""

import logging
from collections import Counter
from collections.abc import Sequence

from mtls_hf.data import Sentence
from mtls_hf.data.detect.names import listed
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.heads.base import Head
from mtls_hf.text.entity_tags import OUTSIDE, split_tag
from mtls_hf.text.fields import decide_field
from mtls_hf.text.sentence import UNLABELLED

logger = logging.getLogger(__name__)


def count_tags(sentences: Sequence[Sentence]) -> Counter[str]:
    return Counter(tag for sentence in sentences for tag in sentence.tags if tag != UNLABELLED)


def report_unlabelled(sentences: Sequence[Sentence], name: str) -> None:
    words, labelled = sum(len(sentence.tags) for sentence in sentences), count_tags(sentences).total()
    if not labelled:
        raise MTLSError(f"no word in {name} has a label.")
    if labelled < words:
        message = "%d of the %d words in %s are not labelled. They are context only, with no loss and no score."
        logger.warning(message, words - labelled, words, name)


def check_labels_fit(head: Head, sentences: Sequence[Sentence], name: str) -> None:
    report_unlabelled(sentences, name)
    if not head.is_tag:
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
