"""Gives every word of a sentence its tag, or all the fields that a model has learned."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol, overload

import numpy as np

from mtls_hf.data.surface import surface_of
from mtls_hf.files import PathLike
from mtls_hf.garbage import collector_paused
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import GROUP_WORDS, AllAnswers, Sentences, all_answers, in_groups
from mtls_hf.onnx.cores import usable_workers
from mtls_hf.onnx.packages import has_onnx
from mtls_hf.onnx.parts import Parts
from mtls_hf.split.splitter import Splitter
from mtls_hf.tagger.opening import open_in_torch, open_network
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.text.document import Document, record_answers
from mtls_hf.text.fields import Field
from mtls_hf.text.limits import check_sentences
from mtls_hf.text.sentence import by_sentence

if TYPE_CHECKING:  # these load `torch`, which an exported tagger does without
    from mtls_hf.encode.word_encoder import WordEncoder
    from mtls_hf.modeling_mtls import MTLSForTokenClassification
    from mtls_hf.tagger.torch_network import TorchNetwork
    from mtls_hf.tokenization_mtls import MTLSTokenizer


class Network(Protocol):
    """What a tagger runs, in PyTorch or in ONNX Runtime."""

    is_small: bool  # so small that most of its time is Python's, which only processes can share

    @property
    def heads(self) -> list[Head]: ...

    @property
    def splitter(self) -> Splitter: ...

    def vectors(self, sentences: Sentences) -> Any: ...  # [words, width]

    def scores(self, vectors: Any) -> list[np.ndarray]: ...  # [words, …] for each head


class Tagger:
    """A token-classification `model` with its `processor`. Threads may share one."""

    language: str | None = None  # its code, in a model of several
    origin = ""  # of its labels, for the files that it writes, if it is a ready model or one of several languages
    _open_in_torch: Callable[[], Any]  # if it was opened from a folder
    _follows_model = False  # it runs in PyTorch once its `model` or `processor` is taken, which the caller may change

    def __init__(self, model: MTLSForTokenClassification, processor: MTLSTokenizer) -> None:
        from mtls_hf.tagger.torch_network import TorchNetwork

        self.network: Network = TorchNetwork(model, processor)

    @classmethod
    def from_pretrained(
        cls,
        path: PathLike | SavedModel,
        int8: bool | None = None,
        onnx: bool | None = None,
        language: str | None = None,
        **hub_options: Any,
    ) -> Tagger:
        """`path` is a checkpoint or an export, here or on the Hub. `int8` and `onnx` are as in `predict`.

        `language` picks one of a model of several. Other keywords are Hub options, such as `token`.
        """
        saved = path if isinstance(path, SavedModel) else SavedModel(path, **hub_options)
        if language is not None:
            from mtls_hf.tagger.choosing import open_taggers

            return open_taggers(saved, language=language, int8=int8, onnx=onnx).for_language(language)
        tagger = cls.of(open_network(saved, int8, onnx, **hub_options), partial(open_in_torch, saved))
        tagger.origin = " ".join(str(saved.config_values.get("origin") or "").split())
        tagger._follows_model = int8 is None and onnx is None
        return tagger

    @classmethod
    def ready(cls, language: str | None = None, fast: bool = False, int8: bool | None = None) -> Tagger:
        """The ready model for a `language`, by its ISO code or English name. Without one, it guesses in any.

        `fast` takes the small model, and `int8` is as in `predict`.
        """
        from mtls_hf.tagger.choosing import open_taggers

        return open_taggers(None, fast=fast, int8=int8).for_language(language)

    @classmethod
    def of(cls, network: Network, open_in_torch: Callable[[], Any]) -> Tagger:
        """One that runs this `network`. It calls `open_in_torch` if it is asked for its `model`."""
        tagger = cls.__new__(cls)
        tagger.network, tagger._open_in_torch = network, open_in_torch
        return tagger

    @cached_property
    def _in_torch(self) -> TorchNetwork:
        """Where ONNX Runtime runs a checkpoint, PyTorch opens it on demand."""
        from mtls_hf.tagger.torch_network import TorchNetwork

        return self.network if isinstance(self.network, TorchNetwork) else self._open_in_torch()

    def _taken(self) -> TorchNetwork:
        if self._follows_model:
            self.network = self._in_torch
        return self._in_torch

    def as_saved(self) -> Tagger:
        """One that answers as `predict` will, once this one's model is saved as it is now."""
        model, in_torch = self.model, self._in_torch
        if not (model.config.runs_in_int8 and has_onnx()) or (
            model.config.num_hidden_layers and model.device.type == "cuda"
        ):
            return self
        from mtls_hf.onnx.exporting import Networks

        return Tagger.of(Networks(Parts.of_model(model, self.processor), int8=True).own(), lambda: in_torch)

    @property
    def model(self) -> MTLSForTokenClassification:
        return self._taken().model

    @property
    def encoder(self) -> WordEncoder:
        """Its `encode` gives a vector for each word."""
        return self._in_torch.encoder

    @property
    def processor(self) -> MTLSTokenizer:
        return self._taken().encoder.processor

    @property
    def splitter(self) -> Splitter:
        return self.network.splitter

    @property
    def heads(self) -> list[Head]:
        return self.network.heads

    @property
    def head(self) -> Head:
        return self.heads[0]

    @property
    def columns(self) -> list[str]:
        """The keys of the `fields` that `annotate` gives."""
        return [column for head in self.heads for column in head.columns]

    @property
    def labels(self) -> list[str]:
        return list(self.head.labels)

    @property
    def field(self) -> Field:
        return self.head.field

    @collector_paused()
    def tag(self, sentences: Sentences) -> list[list[str]]:
        """One tag for each word of the `sentences`, whatever their length. Words are never split or merged."""
        answered = self._answer(sentences, self.heads[:1])
        return [tags for group, (columns, _) in answered for tags in by_sentence(next(iter(columns.values())), group)]

    @overload
    def annotate(self, text: str, lines: str | None = None, with_scores: bool = False) -> Document: ...
    @overload
    def annotate(self, text: list[str], lines: str | None = None, with_scores: bool = False) -> list[Document]: ...  # type: ignore[overload-overlap]
    @overload
    def annotate(self, text: Sentences, lines: str | None = None, with_scores: bool = False) -> Document: ...

    @collector_paused()
    def annotate(self, text: Any, lines: str | None = None, with_scores: bool = False) -> Any:
        """A document, whose sentences' `fields` hold all that the model has learned, for a `text` or lists of words.

        A list of texts is tagged together, and gives a list of documents.
        `lines` says what the line breaks of a text are: `"sentences"` or `"wrapped"`. By default the text decides.
        `with_scores` fills the sentences' `scores` too.
        """
        if isinstance(text, str):
            return self.annotate([text], lines, with_scores)[0]
        if not ((given := list(text)) and all(isinstance(one, str) for one in given)):
            check_sentences(given)
            return self.fill([Document.of_words(given)], with_scores)[0]
        documents = list(map(Document.of_tokens, given, self.splitter.sentences_in(given, lines)))
        for document in documents:
            for sentence in document:
                sentence.surface = surface_of(document.text, sentence.tokens)
        return self.fill(documents, with_scores)

    def fill(self, documents: list[Document], with_scores: bool | list[Head] = False) -> list[Document]:
        """Annotates `documents` that are split already, in place and together. `with_scores` may name a few heads."""
        sentences, done = list(chain.from_iterable(documents)), 0
        heads = self.heads
        names = [head.name for head in (with_scores if isinstance(with_scores, list) else heads * with_scores)]
        scored = [head for head in heads if head.name in names]
        for group, answers in self._answer([one.words for one in sentences], heads, scored):
            record_answers(sentences[done : (done := done + len(group))], *answers)
        return documents

    def _answer(
        self, sentences: Sentences, heads: list[Head], scored: Sequence[Head] = ()
    ) -> Iterator[tuple[Sentences, AllAnswers]]:
        """Runs of the sentences, each with the answers of the first few `heads` for its words end to end."""
        check_sentences(sentences)

        def answer(group: Sentences) -> AllAnswers:
            return all_answers(heads, network.scores, network.vectors(group), group, scored)

        network, groups = self.network, list(in_groups(sentences, GROUP_WORDS))
        if min(len(groups), workers := usable_workers()) == 1 or not network.is_small:
            return zip(groups, map(answer, groups), strict=True)
        with ThreadPoolExecutor(workers) as threads:
            return zip(groups, threads.map(answer, groups), strict=True)

    def logits(self, sentences: Sentences) -> np.ndarray:
        """[words, labels] of the first head, with the `sentences` end to end."""
        return np.concatenate([self.head_scores(group)[0] for group in in_groups(sentences, GROUP_WORDS)])

    def head_scores(self, sentences: Sentences) -> list[np.ndarray]:
        """[words, …] for each head, from one run of the encoder. A head can have thousands a word, so give few."""
        return self.network.scores(self.network.vectors(sentences))
