"""`pipeline("token-classification")` for MTLS models: one answer a word, for a text of any length."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count, repeat
from typing import Any

from transformers.pipelines import PIPELINE_REGISTRY, AggregationStrategy, TokenClassificationPipeline

from mtls_hf.encode.for_splitter import splitter_of
from mtls_hf.encode.word_encoder import WordEncoder
from mtls_hf.errors import MTLSError
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import GROUP_WORDS, all_answers, in_groups, note_uncalibrated
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.document import AnnotatedSentence, Document, joined_tokens, record_answers
from mtls_hf.text.entity_tags import OUTSIDE, find_entities, split_tag

_CHUNK_CHARACTERS = 30_000  # of the texts that are tagged together
_WRONG_INPUT = "the pipeline takes strings, or lists of words with is_split_into_words=True."

Result = dict[str, Any]


class MTLSTokenClassificationPipeline(TokenClassificationPipeline):
    """The stock pipeline cuts long text silently, answers by piece and merges neighbouring parts of speech."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if (model := kwargs.get("model")) is not None:
            if model.config.model_type != "mtls":
                return TokenClassificationPipeline(*args, **kwargs)
            package = type(model.config).__module__.rpartition(".")[0]  # as remote code, each brings its own version
            if package != __package__ and (own := sys.modules.get(f"{package}.pipeline_mtls")):
                return own.MTLSTokenClassificationPipeline(*args, **kwargs)
        return super().__new__(cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        note_uncalibrated(self.model.config.all_heads)

    def __call__(self, inputs: Any, batch_size: int | None = None, num_workers: Any = None, **kwargs: Any) -> Any:
        """Texts are batched by length. A generator may be slow, so `batch_size` says how far it is read ahead."""
        asked = self._sanitize_parameters(**kwargs)
        reading, writing = self._preprocess_params | asked[0], self._postprocess_params | asked[2]
        is_list = isinstance(inputs, (list, tuple))
        if is_list and reading.get("is_split_into_words") and all(isinstance(word, str) for word in inputs):
            inputs = [inputs]  # the stock pipeline also answers one list of words with a list of one result
        if is_one := isinstance(inputs, (str, bytes, dict)) or not (
            isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")
        ):
            inputs = [inputs]
        most = (batch_size or self._batch_size or 1) if isinstance(inputs, Iterator) else sys.maxsize
        heads = self.model.config.all_heads
        filled = (self._forward(self.preprocess(texts, **reading), heads) for texts in _in_chunks(inputs, most))
        results = (self.postprocess(document, heads, **writing) for document in chain.from_iterable(filled))
        return next(results) if is_one else list(results) if is_list else results

    def _sanitize_parameters(
        self,
        ignore_labels: Sequence[str] | None = None,
        aggregation_strategy: str | None = None,
        is_split_into_words: bool | None = None,
        delimiter: str | None = None,
        lines: str | None = None,
        stride: int | None = None,  # accepted for stock code; windows always overlap
        offset_mapping: Any = None,  # likewise: the offsets of words are always known here
    ) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        def given(**options: Any) -> dict[str, Any]:
            return {name: value for name, value in options.items() if value is not None}

        # A word has one tag, read from its first position, so all strategies but "none" come to the same.
        group = aggregation_strategy and AggregationStrategy(aggregation_strategy.lower()) != AggregationStrategy.NONE
        preprocess = given(is_split_into_words=is_split_into_words, delimiter=delimiter, lines=lines)
        return preprocess, {}, given(ignore_labels=ignore_labels, group=group)

    def prepare(self, characters: int) -> None:
        """For texts that have so many."""

    def splitter(self) -> Splitter:
        return splitter_of(self.model.mtls, self.tokenizer)

    def network(self) -> tuple[Any, Any]:
        """The functions from sentences to their words' vectors, and from those to the heads' scores."""
        return WordEncoder(self.model.mtls, self.tokenizer).encode, self.model.head_scores

    def preprocess(
        self, texts: list[Any], is_split_into_words: bool = False, delimiter: str = " ", lines: str | None = None
    ) -> list[Document]:
        if any(isinstance(text, str) == is_split_into_words for text in texts):
            raise MTLSError(_WRONG_INPUT)
        self.tokenizer.check_fits(self.model.config)
        self.prepare(sum(map(_characters, texts)))
        if is_split_into_words:
            return [Document.of_tokens(delimiter.join(one), [joined_tokens(one, delimiter=delimiter)]) for one in texts]
        return list(map(Document.of_tokens, texts, self.splitter().sentences_in(texts, lines)))

    def _forward(self, documents: list[Document], heads: list[Head]) -> list[Document]:
        sentences, (encode, score) = chain.from_iterable(documents), self.network()
        for group in in_groups([sentence.words for document in documents for sentence in document], GROUP_WORDS):
            answers = all_answers(heads, score, encode(group), group, scored=heads[:1])
            record_answers([next(sentences) for _ in group], *answers)
        return documents

    def postprocess(
        self, document: Document, heads: list[Head], ignore_labels: Sequence[str] | None = None, group: bool = False
    ) -> list[Result]:
        has_entities, is_tag_all = heads[0].field.is_entities, len(heads) == 1 and heads[0].is_tag
        if ignore_labels is None:
            hides_outside = has_entities and (group or is_tag_all)
            ignore_labels = [label for label in heads[0].labels if hides_outside and split_tag(label)[0] == OUTSIDE]
        results: list[Result] = []
        words = 0
        for number, sentence in enumerate(document, 1):
            by_word = _results(sentence, words + 1, None if is_tag_all else number)
            results += _grouped(by_word, document.text, has_entities) if group else by_word
            words += len(by_word)
        key = "entity_group" if group else "entity"
        return [result for result in results if result[key] not in ignore_labels] if ignore_labels else results


def _characters(text: Any) -> int:
    if isinstance(text, str):
        return len(text)
    if not (isinstance(text, Collection) and all(isinstance(word, str) for word in text)) or isinstance(text, dict):
        raise MTLSError(_WRONG_INPUT)
    return sum(map(len, text))


def _in_chunks(texts: Iterable[Any], most: int) -> Iterator[list[Any]]:
    chunk, characters = [], 0
    for text in texts:
        chunk.append(text)
        if (characters := characters + 1 + _characters(text)) >= _CHUNK_CHARACTERS or len(chunk) >= most:
            yield chunk
            chunk, characters = [], 0
    yield from [chunk] * bool(chunk)


def _results(sentence: AnnotatedSentence, first_index: int, number: int | None) -> list[Result]:
    """The keys of the stock pipeline. With the sentence's `number`, also each word's place and fields."""
    if not sentence.words:
        return []
    columns: dict[str, Any] = {"entity": sentence.tags, "score": next(iter(sentence.scores.values()))}
    columns |= {"index": count(first_index), "word": sentence.words}
    columns["start"], columns["end"] = zip(*sentence.offsets, strict=True)
    if number:
        columns |= {"sentence": repeat(number), "id": count(1)}
        columns |= {name: map(int, own) if name == "head" else own for name, own in sentence.fields.items()} | columns
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=False)]


def _grouped(words: list[dict[str, Any]], text: str, has_entities: bool) -> list[dict[str, Any]]:
    """One result for each entity, and one for each word outside them."""
    groups = [
        {"entity_group": word["entity"]} | {name: word[name] for name in word if name not in ("entity", "index")}
        for word in words
    ]
    for kind, first, stop in reversed(find_entities([word["entity"] for word in words]) if has_entities else []):
        start, end = words[first]["start"], words[stop - 1]["end"]
        score = sum(word["score"] for word in words[first:stop]) / (stop - first)
        entity = {"entity_group": kind or words[first]["entity"], "score": score, "word": text[start:end]}
        groups[first:stop] = [entity | {"start": start, "end": end}]
    return groups


def register_pipeline(kind: type = MTLSTokenClassificationPipeline) -> None:
    PIPELINE_REGISTRY.supported_tasks["token-classification"]["impl"] = kind
