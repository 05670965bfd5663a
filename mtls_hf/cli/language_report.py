"""Words the result of `languages` for a terminal."""

from collections.abc import Iterator
from typing import Any

_FIGURES = {"UPOS": "Tags", "UFeats": "Features", "Lemmas": "Lemmas", "LAS": "Trees", "NER": "Names"}


def report(languages: list[dict[str, Any]]) -> Iterator[str]:
    split = "test" if any("test" in one["scores"] for one in languages) else "dev"
    rows = [["Code", "Language", *_FIGURES.values(), "Data"], *(_row(one, split) for one in languages)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for code, name, *figures, data in rows:
        yield "  ".join(
            [code.ljust(widths[0]), name.ljust(widths[1]), *map(str.rjust, figures, widths[2:]), data]
        ).rstrip()
    yield ""
    yield f"Percentages on given words of each language's {split} data: accuracy, but LAS for trees and F1 for names."
    yield "The model was trained on other sentences of the same data, so expect less on other kinds of text."
    yield "A ? marks a field that it gives but that has no score, and a - one that it does not give."


def _row(language: dict[str, Any], split: str) -> list[str]:
    scores, fields = language["scores"].get(split, {}), ("upos", "feats", "lemma", "deps", "NER")
    figures = [
        f"{scores[name]:.1f}" if name in scores else "?" if field in language["fields"] else "-"
        for name, field in zip(_FIGURES, fields, strict=True)
    ]
    sources = (
        f"{one['name']} ({one['licence']})" if "licence" in one else one["name"] or "" for one in language["sources"]
    )
    return [language["code"], language["name"], *figures, ", ".join(sources)]
