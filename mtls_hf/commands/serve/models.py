"""The taggers that a server offers, under names like UDPipe's."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.heads.several import in_groups
from mtls_hf.multilingual.naming import find_language
from mtls_hf.ready.shipped import ready_name
from mtls_hf.tagger.choosing import LanguageTaggers, UnknownLanguageError, open_taggers
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.document import Document

AUTO, GUESS = "auto", "guess"
TOKENIZER, TAGGER, PARSER = "tokenizer", "tagger", "parser"
_LONGEST_NAME, _PART_WORDS = 200, 6000


@dataclass(frozen=True)
class Choice:
    """The keywords of `open_taggers`, from which each process opens its own."""

    model: str | None = None
    language: str | None = None
    fast: bool = False
    guess: bool = False
    int8: bool | None = None


class Models:
    is_stopping = False

    def __init__(self, choice: Choice) -> None:
        self.choice, self.taggers = choice, open_taggers(**vars(choice))
        self._languages = self.taggers.packs.languages if isinstance(self.taggers, LanguageTaggers) else {}
        self.names = dict(sorted(((code, own.name) for code, own in self._languages.items()), key=lambda one: one[1]))
        self.title = ready_name(choice.fast) if choice.model is None else Path(choice.model).resolve().name
        self.default = AUTO if self.names else self.title
        if choice.language is not None and (code := find_language(choice.language, self.names)) in self.names:
            self.default = self.model_name(code)
        # Any download happens now, and not during the first request.
        self.is_small = self.taggers.for_language(None).network.is_small

    def listing(self) -> dict[str, Any]:
        """As UDPipe's `/models` gives it."""
        whole = _steps(head.name for head in self.taggers.heads)
        own = {self.model_name(code): _steps(self._languages[code].fields) for code in self.names}
        models = {self.default: whole} | own | ({GUESS: whole} if own else {})
        return {"models": models, "default_model": self.default}

    def pick(self, name: str | None, sample: Callable[[], str], text_name: str = "the text") -> Tagger:
        """A model of one language answers to any `name`, so that a script needs only a new address."""
        if not self.names or not name or name == AUTO:
            try:
                return self.taggers.for_text(sample, text_name)
            except UnknownLanguageError as error:  # whose advice is for the command line
                fact = str(error).partition(". ")[0]
                raise MTLSError(f"{fact}. Name its language, or `{GUESS}` to label it anyway.") from error
        return self.taggers.for_language(None if name == GUESS else self._code(name))

    def fill(self, tagger: Tagger, documents: list[Document], with_scores: bool = False) -> list[Document]:
        """A part at a time, since Ctrl-C cannot stop a thread."""
        sentences = chain.from_iterable(documents)
        for part in in_groups([sentence.words for document in documents for sentence in document], _PART_WORDS):
            if self.is_stopping:
                raise MTLSError("the server is stopping.")
            tagger.fill([Document(islice(sentences, len(part)))], with_scores)
        return documents

    def model_name(self, code: str | None) -> str:
        """For a tagger's `language`."""
        return _slug(self.names[code]) if code else GUESS if self.names else self.title

    def sources(self, tagger: Tagger) -> list[str]:
        """The data that its language was learned from."""
        sources = self._languages[tagger.language].sources if tagger.language else []
        return [", ".join(filter(None, [source["name"], source.get("licence")])) for source in sources]

    def _code(self, name: str) -> str:
        """From a name such as `french-gsd-ud-2.15-241121`, `ancient_greek`, `fra`, `fr` or `fr_gsd`."""
        parts = name[:_LONGEST_NAME].casefold().split("-")
        known = {_slug(one["name"]).removeprefix("ud_"): c for c, own in self._languages.items() for one in own.sources}
        known |= {_slug(spelt): code for code, own in self.names.items() for spelt in (own, code)}
        for size in range(len(parts), 0, -1):
            if code := known.get(_slug("-".join(parts[:size]))):
                return code
        with suppress(MTLSError):  # `old_french` opens with a code too, but not with one of ours
            if (code := find_language(parts[0], self.names)) in self.names:
                return code
        near = " or ".join([own for own in map(_slug, self.names.values()) if own.startswith(parts[0][:4])][:3])
        raise MTLSError(
            f"there is no model {quoted(name)}. {f'Did you mean {near}? ' if near else ''}"
            f"/models lists them, and `{GUESS}` guesses in any language."
        )


def step_of(field: str) -> str:
    """Which of UDPipe's steps fills a head's field."""
    return PARSER if field == "deps" else TAGGER


def _steps(fields: Iterable[str]) -> list[str]:
    return [TOKENIZER, *sorted(set(map(step_of, fields)), reverse=True)]


def _slug(name: str) -> str:
    return "_".join(name.casefold().split())
