"""Words the result of `inspect` for a terminal. The user's words end their lines, since they may run right to left."""

from collections.abc import Iterator
from typing import Any

from mtls_hf.text.characters import NO_SCRIPT

_FEW_DRAWN_PERCENT = 5
_LISTED_CHARACTERS = 20


def report(result: dict[str, Any]) -> Iterator[str]:
    yield f"{'':<22}{'the backbone':>22}{'MTLS':>25}"
    yield f"{'script':<12}{'words':>10}{'[UNK]':>9}{'pieces/word':>13}{'drawn':>9}{'positions/word':>16}  example"
    for script, row in result["scripts"].items():
        yield (
            f"{'no letters' if script == NO_SCRIPT else script:<12}{row['words']:>10,}{row['unknown_percent']:>8.1f}%"
            f"{row['pieces_per_word']:>13.2f}{row['drawn_percent']:>8.1f}%{row['positions_per_word']:>16.2f}"
            f"  {row['example']}"
        )
    drawn = sum(row["words"] * row["drawn_percent"] for row in result["scripts"].values()) / result["words"]
    advice = "The backbone can spell nearly all of it." if drawn < _FEW_DRAWN_PERCENT else "MTLS should help."
    if result["advice"]:
        yield f"\nWhat `finetune` would choose: {result['advice']['reason']}"
    elif result["has_backbone"]:
        yield f"\nThe vocabulary does not cover {drawn:.1f}% of the text. {advice}"
    yield _missing_line(result["missing_characters"])
    if result["word_order"]:
        yield "\nWord order, by the features of WALS:"
        for number, feature in result["word_order"].items():
            counts = ", ".join(f"{order} {count:,}" for order, count in feature["counts"].items())
            yield f"  {number} {feature['name']}: " + (f"{feature['order']} ({counts})" if counts else "no example")

    shown = result["shown"]
    yield f"\n{result['picture']} shows the patches of {len(shown):,} of {result['distinct_words']:,} distinct words:"
    for row, entry in enumerate(shown, 1):
        yield f"{row:>4}  {entry['word']}"
        if "nearest" in entry:
            yield "        nearest: " + ", ".join(f"{word} {cosine:.2f}" for word, cosine in entry["nearest"].items())
        if any(entry.get("experts", ())):
            yield "        experts: " + " ".join("+".join(map(str, patch)) for patch in entry["experts"])


def _missing_line(missing: dict[str, int]) -> str:
    if not missing:
        return "The fonts have every character."
    listed = [f"U+{ord(letter):04X} ×{times:,}" for letter, times in list(missing.items())[:_LISTED_CHARACTERS]]
    more = f", and {len(missing) - len(listed):,} more that --json lists" if len(missing) > len(listed) else ""
    return f"No font has these characters, which are drawn as bit patterns: {', '.join(listed)}{more}."
