"""The tokenizer and the component that spaCy finds through its entry points.

Every spaCy pipeline on the computer imports this module, so the rest of the package is imported only on use.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from spacy.language import Language
from spacy.tokens import Doc, Token
from spacy.util import DummyTokenizer, minibatch, registry

from mtls_hf.errors import MTLSError, quoted

if TYPE_CHECKING:
    from mtls_hf.tagger.choosing import Taggers
    from mtls_hf.tagger.tagging import Tagger

FACTORY, TOKENIZER = "mtls_hf", "mtls_hf.Tokenizer.v1"
_COPY = "copied-model"  # in the component's folder
_LANGUAGE = "mtls_hf.language"  # in `user_data`, where `None` is a guess, and absence means that none was told yet

Doc.set_extension("mtls_language", getter=lambda doc: doc.user_data.get(_LANGUAGE), force=True)
Token.set_extension("mtls_words", default=None, force=True)


@dataclass(eq=False)
class Annotator:
    """Labels a `Doc`, and keeps its tokens. The fields are the keywords of `to_spacy`."""

    model: str | None
    language: str | None
    fast: bool
    guess: bool
    int8: bool | None

    @cached_property
    def taggers(self) -> Taggers:
        """Opened on first use, since `from_disk` may yet give another folder."""
        from mtls_hf.tagger.choosing import open_taggers

        return open_taggers(**asdict(self))

    def __getstate__(self) -> dict[str, Any]:
        return asdict(self)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        from mtls_hf.commands.spacy_pipeline.labels import label_docs

        for batch in minibatch(docs, batch_size):
            groups: dict[str | None, tuple[Tagger, list[Doc]]] = {}
            for doc in batch:
                if not all(token.is_space for token in doc):
                    tagger = self._tagger_of(doc)
                    groups.setdefault(tagger.language, (tagger, []))[1].append(doc)
            for tagger, own in groups.values():
                label_docs(tagger, own)
            yield from batch

    def _tagger_of(self, doc: Doc) -> Tagger:
        if self.language is None and _LANGUAGE in doc.user_data:
            return self.taggers.for_language(doc.user_data[_LANGUAGE])
        tagger = self.taggers.for_text(lambda: doc.text)
        doc.user_data[_LANGUAGE] = tagger.language
        return tagger

    def to_disk(self, path: Path, *, exclude: Iterable[str] = ()) -> None:
        """A model's folder is copied, so that the pipeline can be moved. The config alone names any other model."""
        source, target = Path(self.model).resolve() if self.model else None, Path(path, _COPY).resolve()
        if source == target:
            return
        if source and source in target.parents:
            raise MTLSError(f"a pipeline cannot be saved inside its model, {quoted(str(source), 200)}.")
        if target.is_dir():  # an earlier save's model, which would be loaded in place of this one
            shutil.rmtree(target)
        if source and source.is_dir():
            shutil.copytree(source, target)

    def from_disk(self, path: Path, *, exclude: Iterable[str] = ()) -> Self:
        if (copy := Path(path, _COPY)).is_dir():
            self.model = str(copy.resolve())
            vars(self).pop("taggers", None)
        return self


@dataclass
class Tokenizer(DummyTokenizer):
    """Splits words and sentences with the model of a `component`, which is thus opened only once."""

    nlp: Language
    component: str

    def __call__(self, text: str) -> Doc:
        from mtls_hf.commands.spacy_pipeline.tokens import split_doc

        if not text.strip():
            return split_doc(self.nlp.vocab, text, [])
        tagger = cast(Annotator, self.nlp.get_pipe(self.component)).taggers.for_text(lambda: text)
        doc = split_doc(self.nlp.vocab, text, tagger.splitter.sentences(text))
        doc.user_data[_LANGUAGE] = tagger.language
        return doc


def make_annotator(
    nlp: Language, name: str, model: str | None, language: str | None, fast: bool, guess: bool, int8: bool | None
) -> Annotator:
    return Annotator(model, language, fast, guess, int8)


def make_tokenizer(component: str = FACTORY) -> Callable[[Language], Tokenizer]:
    return lambda nlp: Tokenizer(nlp, component)


_DEFAULTS = {"model": None, "language": None, "fast": False, "guess": False, "int8": None}
Language.factory(FACTORY, default_config=_DEFAULTS, func=make_annotator)
registry.tokenizers.register(TOKENIZER, func=make_tokenizer)
