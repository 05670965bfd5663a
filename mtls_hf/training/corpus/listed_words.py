"""Turns a word list into sentences, so that a tagger learns its words and what their spelling says of other words."""

import logging
import math
from collections import Counter, defaultdict
from itertools import cycle
from random import Random

from mtls_hf.data.detect.names import listed
from mtls_hf.data.formats.word_lists import WordList
from mtls_hf.errors import MTLSError
from mtls_hf.text.fields import decide_field
from mtls_hf.text.sentence import Sentence

logger = logging.getLogger(__name__)

_FEWEST_WORDS = 6000  # a short list is repeated, each time among other neighbours
_MOST_REPEATS = 6
_USUAL_TAG_REPEATS = 2
_LENGTHS = 4, 16
_FEWEST_FILLED_SHARE = 0.15  # of a labelled sentence's words, below which a copy of it teaches too little


def check_word_list(words: WordList, labels: set[str], has_entities: bool) -> None:
    """`labels` are those of the labelled sentences or of the tagger to go on from."""
    counts = Counter(tag for tags in words.values() for tag in tags)
    if has_entities or decide_field(counts).is_entities:
        raise MTLSError("--lexicon is for tags such as parts of speech. An entity's tag depends on its sentence.")
    if labels and 2 * sum(counts[tag] for tag in labels) < counts.total():
        strange = [tag for tag, _ in counts.most_common() if tag not in labels]
        raise MTLSError(
            f"most tags of the word list, such as {listed(strange[:3])}, are not among the training tags, such as "
            f"{listed(sorted(labels)[:3])}. Use the same tags in both."
        )
    if labels and (new := sorted(counts.keys() - labels)):
        logger.warning("Only the word list has the tags %s. They are learned too.", listed(new))


def invent_sentences(words: WordList, labelled: list[Sentence], seed: int) -> list[Sentence]:
    """Each word stands with each of its tags: in a labelled sentence's place for that tag, or else among any others."""
    random, by_tag = Random(seed), _entries(words)
    for entries in by_tag.values():
        random.shuffle(entries)
    sentences, frames, misses = [], random.sample(labelled, len(labelled)), 0
    for frame in cycle(frames):
        places = [place for place, tag in enumerate(frame.tags) if by_tag.get(tag)]
        misses = misses + 1 if len(places) < _FEWEST_FILLED_SHARE * len(frame.words) else 0
        if misses == len(frames):
            break
        if not misses:
            filled = {place: own.pop() for place in places if (own := by_tag[frame.tags[place]])}
            sentences.append(Sentence([filled.get(i, word) for i, word in enumerate(frame.words)], list(frame.tags)))
    rest = [(word, tag) for tag, entries in by_tag.items() for word in entries]
    random.shuffle(rest)
    while rest:
        pairs = [rest.pop() for _ in range(min(len(rest), random.randint(*_LENGTHS)))]
        sentences.append(Sentence([word for word, _ in pairs], [tag for _, tag in pairs]))
    return sentences


def _entries(words: WordList) -> dict[str, list[str]]:
    """The words of each tag, with repeats. Those of a small class, such as pronouns, are the frequent ones in text."""
    by_tag: defaultdict[str, list[str]] = defaultdict(list)
    sizes = Counter(tags[0] for tags in words.values())
    largest = max(sizes.values())
    for word, tags in words.items():
        repeats = min(_MOST_REPEATS, round(math.sqrt(largest / sizes[tags[0]])))
        by_tag[tags[0]] += [word] * repeats * (1 + _USUAL_TAG_REPEATS * (len(tags) - 1))
        for tag in tags[1:]:
            by_tag[tag].append(word)
    times = min(_MOST_REPEATS, math.ceil(_FEWEST_WORDS / sum(map(len, by_tag.values()))))
    return {tag: entries * times for tag, entries in by_tag.items()}
