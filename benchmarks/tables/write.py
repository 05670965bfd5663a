"""Writes docs/results.md and the tables of the README and docs/speed.md from the records in benchmarks/results."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.grid import Records, Table, read_records
from benchmarks.tables.correcting_tables import correcting_tables
from benchmarks.tables.grid_tables import backbone_tables, budget_tables, main_tables
from benchmarks.tables.headline import headline_table
from benchmarks.tables.losses import loss_table
from benchmarks.tables.ready_tables import ready_tables
from benchmarks.tables.speed_tables import calls_table, speed_tables
from benchmarks.tables.translation_tables import translation_tables
from benchmarks.tables.treebank_tables import plain_text_table, precision_table, treebank_tables
from benchmarks.tables.variant_tables import few_label_tables, paper_tables, part_tables

README = Path(__file__).parents[2] / "README.md"
PAGE = README.parent / "docs" / "results.md"
SPEED_PAGE = PAGE.with_name("speed.md")
_MARKED_TABLE = re.compile(r"(?<=<!-- from benchmarks/tables/write.py -->\n).*?\n\n", re.DOTALL)
_LANGUAGES = """
amh Amharic ara Arabic bul Bulgarian ces Czech cop Coptic ell Greek eng English est Estonian eus Basque fas Persian
fra French hin Hindi jpn Japanese kat Georgian khm Khmer kor Korean mlt Maltese ron Romanian rus Russian tam Tamil
tur Turkish uig Uyghur urd Urdu vie Vietnamese wol Wolof yid Yiddish yue Cantonese zho Chinese
abk Abkhaz akk Akkadian ceb Cebuano deu German ewe Ewe hau Hausa heb Hebrew ibo Igbo kin Kinyarwanda lug Luganda
quc K'iche' sjo Xibe swa Swahili tgl Tagalog zul Zulu
""".split()
_NAMES = dict(zip(_LANGUAGES[::2], _LANGUAGES[1::2], strict=True))
_INTRODUCTION = """# Results

`python -m benchmarks.tables.write` writes this page from the records in `benchmarks/results`. Scores are on test splits
unless a table says otherwise. [How accuracy is measured](accuracy.md) explains the systems' names, and
[Budgets](#budgets) has the length and hardware of each training run. An empty cell has not been run.
The tables of the ready models, plain text, translations, word links, search and speed are of this release. So are
`tune`, the treebanks marked §, Maltese's `default` and Tamil's. All other runs are of release 0.2, whose `default`
was built on XLM-R and started from nothing.

- † The language's data is not split exactly as in the MTLS paper.
- ‡ This baseline had fewer steps than our system: `bert` than `mtls-b`, and `xlm-r` than `default` or `mtls-x`.
- § It started from a ready model that has seen this language.
"""


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.1f}"
    return "" if value is None else re.sub(r"\b[a-z]{3}\b", lambda code: _NAMES.get(code[0], code[0]), str(value))


def markdown(table: Table) -> str:
    title, header, rows = table
    lines = (f"| {' | '.join(map(_text, row))} |\n" for row in (header, ["---"] * len(header), *rows))
    return f"## {title}\n\n" * bool(title) + "".join(lines)


def _all_tables(records: Records) -> Iterator[Table]:
    yield loss_table(records)
    yield from ready_tables()
    yield from main_tables(records)
    yield from treebank_tables()
    yield plain_text_table()
    yield precision_table()
    yield from speed_tables()
    yield from correcting_tables()
    yield from few_label_tables(records)
    yield from translation_tables()
    for section in backbone_tables, paper_tables, part_tables, budget_tables:
        yield from section(records)


def page(records: Records) -> str:
    return "\n".join([_INTRODUCTION, *map(markdown, _all_tables(records))])


def _with_table(file: Path, table: Table) -> str:
    text, count = _MARKED_TABLE.subn(lambda _: markdown(table) + "\n", file.read_text("utf-8"))
    if count != 1:
        raise ValueError(f"{file.name} must have one marked table.")
    return text


def written(records: Records) -> dict[Path, str]:
    """What each file should hold."""
    marked = {README: headline_table(records), SPEED_PAGE: calls_table()}
    return {PAGE: page(records)} | {file: _with_table(file, table) for file, table in marked.items()}


if __name__ == "__main__":
    for file, text in written(read_records()).items():
        file.write_text(text, encoding="utf-8")
