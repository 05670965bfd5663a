"""`pipeline("token-classification")` for MTLS models: one answer a word, for a text of any length."""

import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import torch
from transformers.pipelines import PIPELINE_REGISTRY, AggregationStrategy, TokenClassificationPipeline
from transformers.pipelines.base import Pipeline

from mtls_hf.encode.for_splitter import splitter_of
from mtls_hf.encode.inputs import encode_windows
from mtls_hf.encode.windows import Window, cut_windows
from mtls_hf.errors import MTLSError
from mtls_hf.heads.several import all_answers, note_uncalibrated
from mtls_hf.text.document import AnnotatedWord, Document, joined_tokens, record_answers
from mtls_hf.text.entity_tags import OUTSIDE, find_entities, split_tag

_NO_WORDS = Window([], range(0), 2)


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

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        is_split = kwargs.get("is_split_into_words", self._preprocess_params.get("is_split_into_words"))
        if is_split and isinstance(inputs, (list, tuple)) and all(isinstance(word, str) for word in inputs):
            inputs = [inputs]  # the stock pipeline also answers one list of words with a list of one result
        if isinstance(inputs, (list, tuple)):
            # As a generator, since `Pipeline` indexes into the first item and so fails on an empty one.
            inputs = [tuple(item) if isinstance(item, list) else item for item in inputs]
            return list(Pipeline.__call__(self, (item for item in inputs), **kwargs)) if inputs else []
        return Pipeline.__call__(self, inputs, **kwargs)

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

    def preprocess(
        self, text: Any, is_split_into_words: bool = False, delimiter: str = " ", lines: str | None = None
    ) -> Iterator[dict[str, Any]]:
        self.tokenizer.check_fits(self.model.config)
        if is_split_into_words and not isinstance(text, str):
            document = Document.of_tokens(delimiter.join(text), [joined_tokens(text, delimiter=delimiter)])
        elif not is_split_into_words and isinstance(text, str):
            document = Document.of_tokens(text, splitter_of(self.model.mtls, self.tokenizer).sentences(text, lines))
        else:
            raise MTLSError("the pipeline takes strings, or lists of words with is_split_into_words=True.")

        tokenizer, limit = self.tokenizer.word_tokenizer, self.model.config.position_limit
        windows = [window for one in document for window in cut_windows(tokenizer, one.words, limit)] or [_NO_WORDS]
        for window in windows:
            inputs, answers = encode_windows(self.tokenizer, [window])
            is_last = window is windows[-1]
            source = (document.text, document) if is_last else None  # `Pipeline` hands on any list as a plain one
            yield {**inputs, "answers": answers, "source": source, "is_last": is_last}

    def _forward(self, model_inputs: dict[str, Any]) -> dict[str, Any]:
        carried = {name: model_inputs.pop(name) for name in ("answers", "source", "is_last")}
        return {"vectors": self.model.mtls(**model_inputs, return_dict=True).last_hidden_state, **carried}

    def postprocess(
        self, outputs: list[dict[str, Any]], ignore_labels: Sequence[str] | None = None, group: bool = False
    ) -> list[dict[str, Any]]:
        text, sentences = outputs[-1]["source"]
        heads, document = self.model.config.all_heads, Document(sentences)
        vectors = torch.cat([output["vectors"][output["answers"]] for output in outputs])
        forms = [sentence.words for sentence in document]
        record_answers(document, *all_answers(heads, self.model.head_scores, vectors, forms, with_chances=True))

        has_entities, is_tag_all = heads[0].field.is_entities, len(heads) == 1 and heads[0].is_tag
        if ignore_labels is None:
            hides_outside = has_entities and (group or is_tag_all)
            ignore_labels = [label for label in heads[0].labels if hides_outside and split_tag(label)[0] == OUTSIDE]
        results: list[dict[str, Any]] = []
        for _, words in groupby(enumerate(document.words(), 1), lambda numbered: numbered[1].sentence):
            by_word = [_result(index, word, is_tag_all) for index, word in words]
            results += _grouped(by_word, text, has_entities) if group else by_word
        return [result for result in results if result["entity_group" if group else "entity"] not in ignore_labels]


def _result(index: int, word: AnnotatedWord, is_tag_all: bool) -> dict[str, Any]:
    """The keys of the stock pipeline, and the word's fields if its tag does not say it all."""
    result = {"entity": word.tag, "score": word.score, "index": index, "word": word.text}
    result |= {"start": word.start, "end": word.end}
    if not is_tag_all:
        result |= {"sentence": word.sentence, "id": word.id}
        result |= word.fields | result
    return result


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


def register_pipeline() -> None:
    PIPELINE_REGISTRY.supported_tasks["token-classification"]["impl"] = MTLSTokenClassificationPipeline
