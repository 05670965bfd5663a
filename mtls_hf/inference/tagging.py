"""Gives every word of a sentence its tag, or all the fields that a model has learned."""

from itertools import islice
from typing import Any, Self

import torch
from torch import Tensor

from mtls_hf.data.surface import surface_of
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import all_answers
from mtls_hf.inference.checkpoints import PathLike, load_config, load_model, load_processor
from mtls_hf.inference.word_encoder import Sentences, StateSource, WordEncoder, in_groups
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.text.fields import Field
from mtls_hf.text.sentence import Sentence
from mtls_hf.tokenization_mtls import MTLSTokenizer

_SCORED_WORDS = 2000  # at a time, since lemmas and trees have thousands of scores a word


class Tagger:
    """Threads may share one."""

    def __init__(self, model: MTLSForTokenClassification, processor: MTLSTokenizer) -> None:
        processor.check_fits(model.config)
        self.model, self.processor = model, processor
        self.stored: StateSource | None = None  # set while it is trained

    @classmethod
    def from_pretrained(cls, path: PathLike, int8: bool = False, **hub_options: Any) -> Self:
        """From a folder or a Hub repository, onto a GPU where there is one. With `int8`, faster on the CPU instead.

        Other keywords are Hub options, such as `revision` and `token`.
        """
        if not (config := load_config(path, **hub_options)).is_tagger:
            raise MTLSError(f"{quoted(str(path), 200)} is not a tagger. Train one from it with `finetune --model`.")
        model = load_model(path, config, **hub_options)
        if int8:
            _use_int8(model)
        else:
            model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
        return cls(model, load_processor(path, **hub_options))

    @property
    def encoder(self) -> WordEncoder:
        return WordEncoder(self.model.mtls, self.processor, self.stored)

    @property
    def head(self) -> Head:
        return self.model.config.head

    @property
    def heads(self) -> list[Head]:
        return self.model.config.all_heads

    @property
    def has_fields(self) -> bool:
        """Whether it predicts more than one tag for a word: several fields, lemmas or trees."""
        return self.model.config.has_fields

    @property
    def columns(self) -> list[str]:
        """The keys of the `fields` that `annotate` gives."""
        return [column for head in self.heads for column in head.columns]

    @property
    def labels(self) -> list[str]:
        return self.model.config.labels_by_id

    @property
    def field(self) -> Field:
        return self.head.field

    def tag(self, sentences: Sentences, batch_positions: int | None = None) -> list[list[str]]:
        """One tag for each word of each sentence, whatever its length. Words are never split or merged."""
        return [sentence.tags for sentence in self._answered(sentences, [self.head], batch_positions)]

    def annotate(self, text: str | Sentences, lines: str | None = None) -> list[Sentence]:
        """Sentences whose `fields` hold all that the model has learned, from raw text or from lists of words.

        `lines` says what the line breaks of a text are: `"sentences"` or `"wrapped"`. By default the text decides.
        """
        if not isinstance(text, str):
            return self._answered(text, self.heads)
        split = self.processor.splitter.sentences(text, lines)
        sentences = self._answered([[w.text for token in tokens for w in token.words] for tokens in split], self.heads)
        for sentence, tokens in zip(sentences, split, strict=True):
            sentence.surface = surface_of(text, tokens)
        return sentences

    @torch.no_grad()
    def _answered(self, sentences: Sentences, heads: list[Head], batch_positions: int | None = None) -> list[Sentence]:
        answered, first = [], heads[0].columns[0]
        for group in in_groups(sentences):
            vectors = self.encoder.encode(group, batch_positions=batch_positions)
            for few in in_groups(group, _SCORED_WORDS):
                own, vectors = vectors.tensor_split([sum(map(len, few))])
                scores = self.model.head_scores(own) if len(heads) > 1 else [self.model.classifier(own)]
                columns = {name: iter(values) for name, values in all_answers(heads, scores, few).columns.items()}
                for words in few:
                    fields = {name: list(islice(values, len(words))) for name, values in columns.items()}
                    answered.append(Sentence(list(words), fields[first], tags_field=first, fields=fields))
        return answered

    @torch.no_grad()
    def logits(self, sentences: Sentences, batch_positions: int | None = None) -> Tensor:
        """[words, labels], with the sentences end to end."""
        vectors = (self.encoder.encode(group, batch_positions=batch_positions) for group in in_groups(sentences))
        return torch.cat([self.model.classifier(rows).float().cpu() for rows in vectors])


def _use_int8(model: MTLSForTokenClassification) -> None:
    if not model.config.num_hidden_layers:
        return  # all that it has is small
    if not model.config.architecture.has_bert_layers:
        raise MTLSError(f"int8 needs layers like BERT's, and this backbone is {model.config.text_config.model_type}.")
    try:
        from mtls_hf.inference.int8 import run_in_int8  # ONNX Runtime is slow to import
    except ModuleNotFoundError as error:
        raise MTLSError(
            "int8 needs ONNX Runtime. If it exists for your Python: pip install onnx onnxruntime"
        ) from error
    run_in_int8(model.float().mtls.encoder)
