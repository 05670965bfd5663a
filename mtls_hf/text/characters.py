"""Scripts, categories and grapheme clusters, from tables that travel with a checkpoint.

Python's and `regex`'s own tables change with their versions, which would change what a saved model sees.
"""

import re
import unicodedata
from bisect import bisect_right
from typing import Any

# The extended grapheme clusters of UAX #29, over one class letter a character (see tools/build_fonts.py).
_CLUSTER = re.compile(
    r"rn|[rnc]|p*(?:L*(?:V+|aV*|b)T*|L+|T+|RR|x(?:[ekz]*jx)*|C(?:[ej]*k[ekj]*C)*|[^rnc])[ekzjs]*",
)
NO_SCRIPT = "Zyyy"  # the ISO 15924 code for digits, punctuation and symbols
SHARED_SCRIPTS = frozenset({NO_SCRIPT, "Zinh"})  # Common and Inherited: they belong to whatever stands beside them


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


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
        return [text[match.start() : match.end()] for match in _CLUSTER.finditer(text.translate(self._cluster_classes))]

    def offsets_before_nfc(self, text: str) -> list[int]:
        """For each index into `nfc(text)`, its end included, the matching index into `text`."""
        offsets: list[int] = []
        start = 0
        for cluster in self.clusters(text):
            offsets += [start + min(index, len(cluster) - 1) for index in range(len(nfc(cluster)))]
            start += len(cluster)
        return [*offsets, start]
