"""The backbones that this package picks or ships a reader for. To add one, add its row."""

from typing import NamedTuple


class KnownBackbone(NamedTuple):
    title: str  # its name for people
    name: str  # in full, since the Hub's cache takes a short name for another model
    revision: str
    layers: int
    megabytes: int  # of the download
    licence: str  # as model cards spell it
    notice: str  # which a model that holds its weights must pass on
    scripts: frozenset[str] = frozenset()  # what `known_scripts` finds, where we must know that before a download


_MIT = "Copyright (c) Facebook, Inc. and its affiliates. Released under the MIT License."
_APACHE = "By Google. Released under the Apache License, Version 2.0."
_WIDELY_USED = frozenset(
    "Arab Armn Beng Cyrl Deva Ethi Geor Grek Gujr Guru Hang Hani Hebr Hira Kana Khmr Knda Laoo Latn Mlym Mymr Orya "
    "Sinh Taml Telu Thai".split()
)

XLM_R = KnownBackbone(
    title="XLM-R",
    name="FacebookAI/xlm-roberta-base",
    revision="e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    layers=12,
    megabytes=1116,
    licence="mit",
    notice=_MIT,
    scripts=_WIDELY_USED,
)
LABSE = KnownBackbone(
    title="LaBSE",
    name="sentence-transformers/LaBSE",
    revision="836121a0533e5664b21c7aacc5d22951f2b8b25b",
    layers=12,
    megabytes=1884,
    licence="apache-2.0",
    notice=_APACHE,
    scripts=_WIDELY_USED | {"Tibt"},
)
BERT = KnownBackbone(
    "BERT", "google-bert/bert-base-cased", "cd5ef92a9fb2f889e972770a36d4ed042daf221e", 12, 436, "apache-2.0", _APACHE
)
ROBERTA = KnownBackbone(
    "RoBERTa", "FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b", 12, 499, "mit", _MIT
)
CATALOGUE = (XLM_R, LABSE, BERT, ROBERTA)


def look_up(name: str | None) -> KnownBackbone | None:
    """By its full name, or by the short one that the Hub also takes and older checkpoints hold."""
    return next((row for row in CATALOGUE if name in (row.name, row.name.partition("/")[2])), None)


def full_name(name: str | None) -> str | None:
    """One spelling for both names of a backbone."""
    return row.name if (row := look_up(name)) else name


def bears_int8(name: str | None) -> bool:
    """Whether one scale for each word has been measured to suit it. XLM-R has a few very large numbers."""
    return look_up(name) == LABSE
