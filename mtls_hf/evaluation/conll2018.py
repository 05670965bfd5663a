"""Pairs gold and system words as the CoNLL 2018 shared task does, for word F1 and tag F1 from raw text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.sentence import Sentence, SurfaceToken
from mtls_hf.text.word_boundaries import Token


class _Placed(NamedTuple):
    """A word with its token's span in the text without whitespace."""

    form: str
    start: int
    end: int
    in_multiword: bool


def aligned_words(gold: Sentence, text: str, tokens: Sequence[Token]) -> list[tuple[int, int]]:
    """Pairs of gold and system word indices. F1 is twice the pairs over the gold and system words together.

    Ordinary words match when their spans do. Where either side has a multiword token, the words of the stretch
    match by the longest common subsequence of their forms in small letters.
    """
    surface = gold.surface or [SurfaceToken(word) for word in gold.words]
    system_forms = [text[token.start : token.end] for token in tokens]
    if _unspaced("".join(token.form for token in surface)) != _unspaced("".join(system_forms)):
        raise MTLSError(f"the text {quoted(text)} is not the gold sentence's, so their words cannot be aligned.")
    gold_words = iter(gold.words)
    left = _place((token.form, [next(gold_words) for _ in range(token.word_count)]) for token in surface)
    right = _place(zip(system_forms, ([word.text for word in token.words] for token in tokens), strict=True))

    pairs: list[tuple[int, int]] = []
    g = s = 0
    while g < len(left) and s < len(right):
        if left[g].in_multiword or right[s].in_multiword:
            first_g, first_s, g, s = _multiword_stretch(left, right, g, s)
            common = _common_subsequence(left[first_g:g], right[first_s:s])
            pairs += [(first_g + in_gold, first_s + in_system) for in_gold, in_system in common]
        elif (left[g].start, left[g].end) == (right[s].start, right[s].end):
            pairs.append((g, s))
            g, s = g + 1, s + 1
        elif left[g].start <= right[s].start:
            g += 1
        else:
            s += 1
    return pairs


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _place(tokens: Iterable[tuple[str, list[str]]]) -> list[_Placed]:
    placed: list[_Placed] = []
    end = 0
    for form, words in tokens:
        start, end = end, end + len(_unspaced(form))
        placed += [_Placed(_unspaced(word).lower(), start, end, len(words) > 1) for word in words]
    return placed


def _multiword_stretch(gold: list[_Placed], system: list[_Placed], g: int, s: int) -> tuple[int, int, int, int]:
    """The first and the past-the-last indices of the smallest stretch that cuts no multiword token of either side."""
    opener = gold[g] if gold[g].in_multiword else system[s]
    # An ordinary word that began earlier is no part of the stretch.
    first_g = g = g + (not gold[g].in_multiword and gold[g].start < opener.start)
    first_s = s = s + (not system[s].in_multiword and system[s].start < opener.start)
    end = opener.end

    def is_inside(words: list[_Placed], index: int) -> bool:
        return index < len(words) and (
            words[index].start < end if words[index].in_multiword else words[index].end <= end
        )

    while is_inside(gold, g) or is_inside(system, s):
        if s == len(system) or (g < len(gold) and gold[g].start <= system[s].start):
            word, g = gold[g], g + 1
        else:
            word, s = system[s], s + 1
        if word.in_multiword:
            end = max(end, word.end)
    return first_g, first_s, g, s


def _common_subsequence(gold: list[_Placed], system: list[_Placed]) -> list[tuple[int, int]]:
    longest = [[0] * (len(system) + 1) for _ in range(len(gold) + 1)]  # from these indices to the ends
    for g in reversed(range(len(gold))):
        for s in reversed(range(len(system))):
            same = gold[g].form == system[s].form
            longest[g][s] = longest[g + 1][s + 1] + 1 if same else max(longest[g + 1][s], longest[g][s + 1])
    pairs = []
    g = s = 0
    while g < len(gold) and s < len(system):
        if gold[g].form == system[s].form:
            pairs.append((g, s))
            g, s = g + 1, s + 1
        elif longest[g + 1][s] == longest[g][s]:
            g += 1
        else:
            s += 1
    return pairs
