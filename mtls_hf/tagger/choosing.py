"""Which tagger a text gets: a model's only one, or that of the text's language, or one that guesses."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import cached_property, partial
from statistics import fmean
from threading import RLock
from typing import Any

from mtls_hf.data.field_values import in_order
from mtls_hf.errors import MTLSError, as_text
from mtls_hf.files import PathLike
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import Sentences
from mtls_hf.multilingual.identification import SAMPLE_CHARACTERS
from mtls_hf.multilingual.naming import english_name, find_language
from mtls_hf.multilingual.packs import Pack, Packs
from mtls_hf.ready.shipped import ShippedModel
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.tagger.opening import Source, open_languages
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.tagger.tagging import Network, Tagger
from mtls_hf.text.characters import Characters

logger = logging.getLogger(__name__)

_TRIED_CHARACTERS = 4000
LEAST_CONFIDENCE = 0.65  # by a backbone. Useless guesses have had up to 0.5, and good ones 0.75 or more
_SURER_BY_LETTERS = 0.15  # which look familiar in any language
_KEPT_TAGGERS = 16
ONE_LANGUAGE = "this model has one language, so --language and --guess have no use. Leave them out."


class UnknownLanguageError(MTLSError):
    """A model of several languages would be mostly wrong in this one."""


class Taggers:
    """Those of a model that has only one."""

    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger

    @property
    def heads(self) -> list[Head]:
        """For all the fields that any of them has."""
        return self._tagger.heads

    @property
    def characters(self) -> Characters:
        return self._tagger.splitter.characters

    def for_text(self, sample: Callable[[], str], name: str = "the text") -> Tagger:
        """`sample` gives the beginning of the text, and `name` is its name in messages."""
        return self._tagger

    def for_language(self, language: str | None) -> Tagger:
        return self._tagger


class LanguageTaggers(Taggers):
    """Those of a model of several languages. Its network is opened once, when a tagger is first needed."""

    def __init__(
        self, source: Source, packs: Packs, language: str | None, guess: bool, int8: bool | None, onnx: bool | None
    ) -> None:
        self._source, self.packs, self._may_be_wrong, self._options = source, packs, guess, (int8, onnx)
        self._names = {code: own.name for code, own in packs.languages.items()}
        self._asked = None if language is None else find_language(language, self._names)
        self._title = source.name if isinstance(source, ShippedModel) else "the model"
        self._open: dict[str | bool, Tagger] = {}
        self._lock = RLock()

    @property
    def heads(self) -> list[Head]:
        heads = {head.name: head for head in reversed(self.packs.shared_heads)}
        return [heads[name] for name in in_order(list(heads))]

    @property
    def characters(self) -> Characters:
        return bundled_fonts().characters

    def for_language(self, language: str | None) -> Tagger:
        """Without one, that which guesses."""
        if language is None:
            return self._tagger_of(not self._source.has_backbone)
        return self._tagger_of(known_code(language, self.packs, self._title))

    def for_text(self, sample: Callable[[], str], name: str = "the text") -> Tagger:
        if self._asked in self._names:
            return self._tagger_of(self._asked)
        match = self.packs.identifier.best_match(text := sample()[:SAMPLE_CHARACTERS])
        if match.is_near and self._asked is None:
            message = "It seems that %s is in %s. If it is not, name its language with --language."
            logger.info(message, as_text(name), self._names[match.code])
            return self._tagger_of(match.code)
        fact = f"{name} is in none of the {len(self._names)} languages that {self._title} was trained on"
        if self._asked:
            fact = f"{self._title} was not trained on {english_name(self._asked)}"
        tagger = self._guesser(text[:_TRIED_CHARACTERS], fact)
        remedy = "" if self._asked else " If it is one of them, name it with --language."
        logger.warning("These labels are a guess, without lemmas and features: %s.%s", as_text(fact), remedy)
        return tagger

    def _guesser(self, text: str, fact: str) -> Tagger:
        if self._can_read(text) or self._may_be_wrong:  # or else nothing need be downloaded
            tagger = self.for_language(None)
            least = LEAST_CONFIDENCE + _SURER_BY_LETTERS * (not self._source.has_backbone)
            if self._may_be_wrong or confidence(tagger, text) >= least:
                return tagger
        is_small_one = isinstance(self._source, ShippedModel) and not self._source.has_backbone
        larger = " The model without --fast guesses better." * is_small_one
        listing = "mtls-hf languages" + " --model DIR" * isinstance(self._source, SavedModel)
        raise UnknownLanguageError(
            f"{fact}, and most of its guesses would be wrong.{larger} "
            "Label ten sentences in your browser, and train on them:\n"
            "  mtls-hf correct TEXT --output ten.conllu\n"
            "  mtls-hf finetune --train ten.conllu --fields all --output my-model\n"
            f"--guess labels the text anyway, and --language names its language if it is one of `{listing}`."
        )

    def _can_read(self, text: str) -> bool:
        scripts = [self.characters.letter_scripts(word) for word in text.split()]
        return 2 * sum(own <= {*self.packs.index.scripts} for own in scripts if own) >= sum(map(bool, scripts))

    def _tagger_of(self, key: str | bool) -> Tagger:
        """`key` is a language's code, or else says whether the one that guesses reads letters."""
        with self._lock:
            if (tagger := self._open.pop(key, None)) is None:
                pack = self.packs.pack(key) if isinstance(key, str) else self.packs.guess(key)
                tagger = Tagger.of(self._network_of(pack), partial(_in_torch, self._source, pack))
                tagger.language = key if isinstance(key, str) else None
                tagger.origin = (
                    f"{self._title} for {self._names[key]}" if isinstance(key, str) else f"{self._title}, as a guess"
                )
            self._open = dict(list(self._open.items())[1 - _KEPT_TAGGERS :]) | {key: tagger}
            return tagger

    @cached_property
    def _network_of(self) -> Callable[[Pack], Network]:
        return open_languages(self._source, self.packs, *self._options)


def known_code(language: str, packs: Packs, title: str) -> str:
    if (
        code := find_language(language, {code: own.name for code, own in packs.languages.items()})
    ) not in packs.languages:
        raise UnknownLanguageError(
            f"{title} was not trained on {english_name(code)}. Leave the language out, for one that guesses."
        )
    return code


def _in_torch(source: Any, pack: Pack) -> Network:
    return open_languages(source, source.packs, False, False)(pack)


def confidence(tagger: Tagger, text: str | Sentences) -> float:
    """The mean score of its first field, over the words that have letters."""
    words = (word for word in tagger.annotate(text, with_scores=True).words() if any(map(str.isalpha, word.text)))
    return fmean([word.score for word in words] or [1.0])


def guessing_confidence(shipped: ShippedModel, text: str | Sentences) -> float:
    """That of a ready model which takes the text for one of no known language."""
    return confidence(LanguageTaggers(shipped, shipped.packs, None, True, None, None).for_language(None), text)


def open_taggers(
    model: PathLike | SavedModel | Tagger | None,
    *,
    language: str | None = None,
    fast: bool = False,
    guess: bool = False,
    int8: bool | None = None,
    onnx: bool | None = None,
) -> Taggers:
    """Those of `model`, or else of the ready model. The keywords are those of `predict`."""
    if model is None:
        shipped = ShippedModel(fast)
        return LanguageTaggers(shipped, shipped.packs, language, guess, int8, onnx)
    if fast:
        raise MTLSError("--fast picks the small ready model, so it cannot go with --model.")
    saved = model if isinstance(model, (SavedModel, Tagger)) else SavedModel(model)
    if isinstance(saved, SavedModel) and saved.packs:
        return LanguageTaggers(saved, saved.packs, language, guess, int8, onnx)
    if language is not None or guess:
        raise MTLSError(ONE_LANGUAGE)
    return Taggers(saved if isinstance(saved, Tagger) else Tagger.from_pretrained(saved, int8, onnx))
