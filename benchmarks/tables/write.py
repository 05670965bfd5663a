"""Fills each table that the README and the docs mark, from the records in benchmarks/results."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.grid import Records, Table, read_records
from benchmarks.tables.correcting_tables import correcting_tables
from benchmarks.tables.headline import headline_table
from benchmarks.tables.losses import loss_table
from benchmarks.tables.paper_tables import paper_tables
from benchmarks.tables.ready_tables import ready_tables
from benchmarks.tables.speed_tables import calls_table, speed_tables
from benchmarks.tables.tagging_tables import tagging_tables
from benchmarks.tables.translation_tables import translation_tables
from benchmarks.tables.treebank_tables import plain_text_table, precision_table, treebank_tables

README = Path(__file__).parents[2] / "README.md"
DOCS = README.with_name("docs")
_MARKED_TABLE = re.compile(r"(<!-- table: (.+) -->\n)(?:\|.*\n)*")
_LANGUAGES = """
amh Amharic ara Arabic bul Bulgarian ces Czech cop Coptic ell Greek eng English est Estonian eus Basque fas Persian
fra French hin Hindi jpn Japanese kat Georgian khm Khmer kor Korean mlt Maltese ron Romanian rus Russian tam Tamil
tur Turkish uig Uyghur urd Urdu vie Vietnamese wol Wolof yid Yiddish yue Cantonese zho Chinese
abk Abkhaz akk Akkadian ceb Cebuano deu German ewe Ewe hau Hausa heb Hebrew ibo Igbo kin Kinyarwanda lug Luganda
quc K'iche' sjo Xibe swa Swahili tgl Tagalog zul Zulu
""".split()
LANGUAGE_NAMES = dict(zip(_LANGUAGES[::2], _LANGUAGES[1::2], strict=True))


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.1f}"
    text = "" if value is None else str(value)
    return re.sub(r"\b[a-z]{3}\b", lambda code: LANGUAGE_NAMES.get(code[0], code[0]), text)


def markdown(table: Table) -> str:
    _, header, rows = table
    return "".join(f"| {' | '.join(map(_text, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def _all_tables(records: Records) -> Iterator[Table]:
    yield from (headline_table(records), loss_table(records), plain_text_table(), precision_table(), calls_table())
    for section in tagging_tables, paper_tables:
        yield from section(records)
    for section in ready_tables, treebank_tables, speed_tables, correcting_tables, translation_tables:
        yield from section()


def written(records: Records) -> dict[Path, str]:
    """What each file should hold."""
    tables = {table[0]: markdown(table) for table in _all_tables(records)}
    texts = {file: file.read_text("utf-8") for file in (README, *DOCS.rglob("*.md"))}
    marks = {name for text in texts.values() for _, name in _MARKED_TABLE.findall(text)}
    if unmatched := marks ^ tables.keys():
        raise ValueError(f"each table needs a mark in the docs, and each mark a table: {sorted(unmatched)}")
    return {file: _MARKED_TABLE.sub(lambda mark: mark[1] + tables[mark[2]], text) for file, text in texts.items()}


if __name__ == "__main__":
    for file, text in written(read_records()).items():
        file.write_text(text, encoding="utf-8")
