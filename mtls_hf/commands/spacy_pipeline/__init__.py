"""`to_spacy`: a tagger as a spaCy pipeline. Only the other modules here need spaCy to be imported."""

from __future__ import annotations

import os
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, cast

from mtls_hf.errors import MTLSError

if TYPE_CHECKING:
    from spacy.language import Language

    from mtls_hf.files import PathLike


def to_spacy(
    model: PathLike | None = None,
    language: str | None = None,
    *,
    fast: bool = False,
    guess: bool = False,
    int8: bool | None = None,
) -> Language:
    """A spaCy `nlp` that splits and labels texts with `model`, or else the ready model, or the small one if `fast`.

    A model of several languages tells each text's `language` unless it is given, and refuses one in which it would be
    mostly wrong unless it is to `guess`. `int8` is as in `predict`.
    """
    if find_spec("spacy") is None:
        raise MTLSError("this needs spaCy. Install it with `pip install spacy`, or with the extra: mtls-hf[spacy].")
    import spacy

    from mtls_hf.commands.spacy_pipeline.component import FACTORY, TOKENIZER, Annotator
    from mtls_hf.tagger.choosing import UnknownLanguageError, open_taggers

    path = None if model is None else os.fspath(model)
    taggers = open_taggers(path, language=language, fast=fast, guess=guess, int8=int8)
    code = "xx"  # spaCy's for any language
    if language is not None:
        with suppress(UnknownLanguageError, ImportError):  # one that is guessed, or that spaCy has no word lists for
            code = spacy.util.get_lang_class(taggers.for_language(language).language or code).lang or code
    nlp = spacy.blank(code, config={"nlp": {"tokenizer": {"@tokenizers": TOKENIZER}}})
    settings = {"model": path, "language": language, "fast": fast, "guess": guess, "int8": int8}
    cast(Annotator, nlp.add_pipe(FACTORY, config=settings)).taggers = taggers
    return nlp
