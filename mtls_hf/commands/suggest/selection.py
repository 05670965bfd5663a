"""Chooses the sentences that teach most for each word that must be checked.

A word is worth the tagger's doubt about it, and more if it is frequent. Once a chosen sentence has the word, or one
that ends alike, it is worth less, so that the choice covers many different problems.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

from mtls_hf.text.characters import nfc

_FREQUENCY_POWER = 0.3
_WORTH_AGAIN, _WORTH_WITH_SAME_ENDING, _ENDING = 0.3, 0.95, 3
_COST_OF_A_SENTENCE = 3  # in words; without it, titles and scraps would win
_NEARLY_SAME = 0.5  # of the words and pairs of words that two sentences have between them


def choose_sentences(
    sentences: Sequence[Sequence[str]], doubts: Sequence[Sequence[float]], count: int, is_known: Callable[[int], bool]
) -> list[int]:
    """The best first. `doubts` has how likely each word is to be wrong. Near-duplicates may leave too few."""
    keys = [[nfc(word).casefold() for word in words] for words in sentences]
    frequency = Counter(key for own in keys for key in own)
    covered, endings = defaultdict[str, float](float), defaultdict[str, float](float)  # the doubt that is settled

    def worth(index: int) -> float:
        total, here = 0.0, defaultdict[str, float](float)
        for key, doubt in zip(keys[index], doubts[index], strict=True):
            discount = _WORTH_AGAIN ** (covered[key] + here[key]) * _WORTH_WITH_SAME_ENDING ** endings[key[-_ENDING:]]
            total += doubt * math.pow(frequency[key], _FREQUENCY_POWER) * discount
            here[key] += doubt
        return total / (len(keys[index]) + _COST_OF_A_SENTENCE)

    # A sentence's worth only falls, so it is looked at again only when it comes to the top.
    waiting, chosen = [(-worth(index), index) for index in range(len(keys))], dict[int, set[object]]()
    heapq.heapify(waiting)
    while waiting and len(chosen) < count:
        index = heapq.heappop(waiting)[1]
        if waiting and (entry := (-worth(index), index)) > waiting[0]:
            heapq.heappush(waiting, entry)
            continue
        if is_known(index):
            continue
        parts: set[object] = {*keys[index], *pairwise(keys[index])}
        if not any(len(parts & other) >= _NEARLY_SAME * len(parts | other) for other in chosen.values()):
            chosen[index] = parts
            for key, doubt in zip(keys[index], doubts[index], strict=True):
                covered[key] += doubt
                endings[key[-_ENDING:]] += doubt
    return list(chosen)
