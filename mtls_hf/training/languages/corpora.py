"""The labelled data of several languages, and what is learned from each alone: its labels and its splitter."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from mtls_hf.data.field_values import in_order
from mtls_hf.data.folders import language_folders
from mtls_hf.data.lines import as_list
from mtls_hf.data.surface import surface_tokens, written_text
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.heads.base import Head
from mtls_hf.multilingual.packs import by_shared_name
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.text.fields import ALL
from mtls_hf.text.privacy import is_private
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.corpus.labelled import Labelled, with_dev_files
from mtls_hf.training.corpus.material import Material, read_material
from mtls_hf.training.planning.plan import Options
from mtls_hf.training.publish.model_card import describe_data
from mtls_hf.training.splitter import train_splitter

Sources = Mapping[str, Sequence[Labelled]]  # by language

_CODE = re.compile(r"\w[\w-]{0,63}")  # it names a file
_SHARE_TO_BE_UNIVERSAL = 0.15  # of the languages that have a field


def sources_by_language(train: Any) -> Sources | None:
    """From a mapping, or from folders that hold a folder for each language. `None` for the data of one language."""
    if isinstance(train, Mapping):
        sources = {
            code: [own] if isinstance((as_list(own) or [0])[0], Sentence) else as_list(own)
            for code, own in train.items()
        }
    else:
        found = [language_folders(one) if isinstance(one, (str, os.PathLike)) else [] for one in as_list(train or [])]
        if not any(found):
            return None
        if not all(found):
            raise MTLSError("to learn several languages, each --train must be a folder that has a folder for each.")
        sources = {}
        for folder in (folder for own in found for folder in own):
            sources.setdefault(folder.name, []).append(folder)
    for code in sources:
        if not _CODE.fullmatch(code) or sum(code.lower() == other.lower() for other in sources) > 1:
            raise MTLSError(
                f"{quoted(code)} cannot name a language. Give each its own short name or code, such as cop."
            )
    if not (sources and all(sources.values())):
        raise MTLSError("give labelled data for each language.")
    return sources


@dataclass
class LanguageData:
    """Its `parts` teach different fields, as a treebank and a set of names do."""

    code: str
    parts: list[Material]
    sources: list[dict[str, Any]]

    @property
    def heads(self) -> list[Head]:
        heads = {head.name: head for part in self.parts for head in part.heads}
        return [heads[name] for name in in_order(list(heads))]

    @property
    def sentences(self) -> list[Sentence]:
        return [sentence for part in self.parts for sentence in part.train]

    @property
    def distinct_words(self) -> list[str]:
        return list(dict.fromkeys(word for sentence in self.sentences for word in sentence.words))

    @cached_property
    def splitter(self) -> str:
        """From the sentences that show how they were written, if any do."""
        written = [sentence for sentence in self.sentences if sentence.surface]
        return train_splitter(written or self.sentences, bundled_fonts().characters).to_json()

    @property
    def text(self) -> str:
        """Of the first part, so that its end is like its beginning, and without numbers and addresses."""
        characters = bundled_fonts().characters
        sentences = (surface_tokens(one, characters) for one in self.parts[0].train)
        return "\n".join(written_text([one for one in tokens if not is_private(one.form)]) for tokens in sentences)


def read_language(code: str, sources: Sequence[Labelled], options: Options) -> LanguageData:
    """Sources that have the same first field are read together."""
    with located(code):
        parts = [(own, _read(own, options)) for own in sources]
        names = Counter(head.name for _, part in parts for head in part.heads)
        described = [describe_data(own, part.train) or {} for own, part in parts]
        if max(names.values()) > 1:
            return LanguageData(code, [_read(list(sources), options)], described)
    return LanguageData(code, [part for _, part in parts], described)


def _read(source: Any, options: Options) -> Material:
    """All fields, unless the user names some, or a program's sentences have only tags."""
    has_only_tags = all(isinstance(one, Sentence) and not one.fields for one in as_list(source))
    options = options if options.fields or options.label_column or has_only_tags else replace(options, fields=ALL)
    return read_material(source, with_dev_files(source) or None, None, None, options)


def guessing_heads(languages: Sequence[LanguageData], has_backbone: bool) -> list[Head]:
    """For any other language: the labels that many share. Features and lemmas differ too much to be guessed.

    So do names, unless a backbone knows them.
    """
    guessing = {}
    for heads in by_shared_name(language.heads for language in languages).values():
        if heads[0].writes_labels and heads[0].name != "xpos" and (has_backbone or not heads[0].field.is_entities):
            counts = Counter(label for head in heads for label in {head.parts(label)[0] for label in head.labels})
            labels = sorted(label for label, count in counts.items() if count >= _SHARE_TO_BE_UNIVERSAL * len(heads))
            guessing[heads[0].name] = replace(heads[0], labels=labels or heads[0].labels)
    return [guessing[name] for name in in_order(list(guessing))] or languages[0].heads[:1]
