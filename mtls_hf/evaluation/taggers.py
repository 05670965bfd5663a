"""`evaluate`: scores a tagger on labelled data, beside the lookup baseline."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from mtls_hf.data import Sentence, read_labelled
from mtls_hf.data.names import LabelColumn, listed
from mtls_hf.data.surface import surface_text
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.evaluation.conll2018 import aligned_words
from mtls_hf.evaluation.lookup import Lookup, load_lookup
from mtls_hf.heads.base import Head, Tags
from mtls_hf.inference.checkpoints import PathLike
from mtls_hf.inference.tagging import Tagger
from mtls_hf.text.entities import OUTSIDE, find_entities, split_tag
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
    """Returns `metric`, `score` and `baseline` (0 to 100) and `words`; with `from_text`, also `word_f1` and `tag_f1`.

    The baseline comes from `train` if given, else from the table that `finetune` saved. With neither it is `None`.
    """
    tagger = Tagger.from_pretrained(model, int8)
    read = partial(read_labelled, format=format, label_column=label_column, field=tagger.field)
    sentences = read(data, split="test")
    lookup = Lookup.learn(read(train)) if train else load_lookup(model)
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
    words, gold = [sentence.words for sentence in sentences], [sentence.tags for sentence in sentences]
    head = tagger.head
    return {
        "metric": head.metric,
        "score": head.percent(gold, tagger.tag(words)),
        "words": _labelled_words(gold),
        "baseline": head.percent(gold, [lookup.tag(sentence) for sentence in words]) if lookup else None,
    }


def score_from_text(tagger: Tagger, sentences: Sequence[Sentence], lookup: Lookup | None) -> dict[str, Any]:
    """Splits each sentence's written form anew. `score` is the tag F1, or for entity tags the entity F1."""
    gold = [sentence.tags for sentence in sentences]
    words: list[list[str]] = []
    gold_indices: list[dict[int, int]] = []  # for each sentence, from our words to the gold words that they match
    for sentence in sentences:
        text = surface_text(sentence, tagger.processor.characters)
        tokens = tagger.processor.splitter.split(text)
        words.append([word.text for token in tokens for word in token.words])
        gold_indices.append({ours: theirs for theirs, ours in aligned_words(sentence, text, tokens)})
    rows = list(zip(gold, gold_indices, strict=True))
    # Our words that match an unlabelled one are neither right nor wrong.
    unscored = [{ours for ours, theirs in at.items() if right[theirs] == UNLABELLED} for right, at in rows]

    def tag_f1(predicted: Tags) -> float:
        pairs = zip(rows, predicted, strict=True)
        matches = sum(right[theirs] == tags[ours] for (right, at), tags in pairs for ours, theirs in at.items())
        return _f1(matches, _labelled_words(gold) + sum(map(len, words)) - sum(map(len, unscored)))

    def entity_f1(predicted: Tags) -> float:
        matches = total = 0
        for (right, at), tags, skipped in zip(rows, predicted, unscored, strict=True):
            wanted = {(kind, start, stop - 1) for kind, start, stop in find_entities(right)}
            scored = [OUTSIDE if index in skipped else tag for index, tag in enumerate(tags)]
            found = [(kind, at.get(start), at.get(stop - 1)) for kind, start, stop in find_entities(scored)]
            matches, total = matches + len(wanted.intersection(found)), total + len(wanted) + len(found)
        return _f1(matches, total)

    score = entity_f1 if tagger.field.is_entities else tag_f1
    predicted = tagger.tag(words)
    return {
        "metric": "f1",
        "score": score(predicted),
        "words": _labelled_words(gold),
        "baseline": score([lookup.tag(sentence) for sentence in words]) if lookup else None,
        "word_f1": _f1(sum(map(len, gold_indices)), sum(map(len, gold)) + sum(map(len, words))),
        "tag_f1": tag_f1(predicted),
    }


def _labelled_words(gold: Tags) -> int:
    return sum(tag != UNLABELLED for tags in gold for tag in tags)


def _f1(matches: int, gold_and_predicted: int) -> float:
    return round(200 * matches / max(1, gold_and_predicted), 2)
