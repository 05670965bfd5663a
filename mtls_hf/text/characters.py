"""Scripts, categories and grapheme clusters, from tables that travel with a checkpoint.

Python's and `regex`'s own tables change with their versions, which would change what a saved model sees.
"""

import re
import sys
import unicodedata
from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise, takewhile
from operator import eq
from typing import Any

# The extended grapheme clusters of UAX #29, over one class letter a character (see tools/build_fonts.py).
_CLUSTER = re.compile(
    r"rn|[rnc]|p*(?:L*(?:V+|aV*|b)T*|L+|T+|RR|x(?:[ekz]*jx)*|C(?:[ej]*k[ekj]*C)*|[^rnc])[ekzjs]*",
)
_SHORT = 40  # characters
NO_SCRIPT = "Zyyy"  # the ISO 15924 code for digits, punctuation and symbols
SHARED_SCRIPTS = frozenset({NO_SCRIPT, "Zinh"})  # Common and Inherited: they belong to whatever stands beside them


nfc: Callable[[str], str] = partial(unicodedata.normalize, "NFC")
nfd: Callable[[str], str] = partial(unicodedata.normalize, "NFD")
word_nfc = lru_cache(maxsize=1024)(nfc)  # a word is both spelt and drawn, and composing is slow in some scripts


def common_start(first: str, second: str) -> int:
    """How many characters they begin alike with."""
    return sum(takewhile(bool, map(eq, first, second)))


def _cluster_spans(classes: str) -> list[slice]:
    return [slice(*match.span()) for match in _CLUSTER.finditer(classes)]


_known_spans = lru_cache(2**14)(_cluster_spans)  # many words have the same classes in the same order


class RangeTable(dict[int, str]):
    """A value for every code point, stored as runs and looked up on first use. Fits `str.translate`."""

    def __init__(self, runs: dict[str, list[Any]]) -> None:
        self.runs = runs

    def __missing__(self, code_point: int) -> str:
        value: str = self.runs["values"][bisect_right(self.runs["starts"], code_point) - 1]
        self[code_point] = value
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        # Without the values looked up so far, so that `datasets` fingerprints do not depend on past use.
        return type(self), (self.runs,)


class Characters:
    def __init__(self, tables: dict[str, dict[str, list[Any]]]) -> None:
        self._scripts = RangeTable(tables["script"])
        self._categories = RangeTable(tables["category"])
        self._cluster_classes = RangeTable(tables["cluster_class"])
        self._ignorable = RangeTable(tables["ignorable"])
        self._digit = self._any_of("Nd")

    def _any_of(self, category: str) -> re.Pattern[str]:
        starts, values = self._categories.runs["starts"], self._categories.runs["values"]
        runs = zip(pairwise([*starts, sys.maxunicode + 1]), values, strict=True)
        ranges = (f"{chr(start)}-{chr(stop - 1)}" for (start, stop), value in runs if value == category)
        return re.compile(f"[{''.join(ranges)}]")

    def with_zeros(self, text: str) -> str:
        """In place of the digits of any script."""
        return self._digit.sub("0", text)

    def script(self, character: str) -> str:
        """The ISO 15924 code, such as `Latn` or `Copt`; `Zzzz` for private-use and unassigned code points."""
        return self._scripts[ord(character)]

    def category(self, character: str) -> str:
        """The general category, such as `Lu` or `Po`."""
        return self._categories[ord(character)]

    def is_ignorable(self, character: str) -> bool:
        """Whether it has no shape of its own, like a soft hyphen or a direction mark."""
        return self._ignorable[ord(character)] == "yes"

    def letter_scripts(self, text: str) -> set[str]:
        """The scripts of the text's letters, marks and private-use characters. Digits and punctuation have none."""
        scripts = {self._scripts[point] for point in map(ord, text) if self._categories[point][0] in "LMC"}
        return scripts - SHARED_SCRIPTS

    def clusters(self, text: str) -> list[str]:
        """The text's grapheme clusters, which join up to the text."""
        if text.isascii() and "\r" not in text:
            return list(text)
        classes = text.translate(self._cluster_classes)
        return list(map(text.__getitem__, (_known_spans if len(text) < _SHORT else _cluster_spans)(classes)))

    def offsets_before_nfc(self, text: str) -> list[int]:
        """For each index into `nfc(text)`, its end included, the matching index into `text`."""
        offsets: list[int] = []
        start = 0
        for cluster in self.clusters(text):
            offsets += [start + min(index, len(cluster) - 1) for index in range(len(nfc(cluster)))]
            start += len(cluster)
        return [*offsets, start]
