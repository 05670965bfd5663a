"""What a reader makes of a word: the vocabulary's words nearest to its vector, and the experts that it chose."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from mtls_hf.encode.vocabulary import piece_texts
from mtls_hf.encode.word_encoder import WordEncoder
from mtls_hf.tokenization_mtls import MTLSTokenizer

NEIGHBOURS = 3


def describe_readings(
    encoder: WordEncoder, speller: MTLSTokenizer, table: Tensor, words: list[str]
) -> list[dict[str, Any]]:
    """For each word, `nearest` with cosines, and `experts` for each patch. `table` embeds the pieces of `speller`."""
    vectors, experts = encoder.read_alone(words)
    readings: list[dict[str, Any]] = [{"experts": chosen.tolist()} for chosen in experts]
    if not encoder.model.config.freeze_backbone:  # or the reader's vectors have nothing to do with the vocabulary's
        vocabulary = _whole_words(speller)
        cosines = F.normalize(vectors.float(), dim=-1) @ F.normalize(table[list(vocabulary)].float(), dim=-1).T
        texts, best = list(vocabulary.values()), cosines.topk(min(NEIGHBOURS, len(vocabulary)))
        for reading, indices, values in zip(readings, best.indices.tolist(), best.values.tolist(), strict=True):
            reading["nearest"] = {texts[index]: round(value, 2) for index, value in zip(indices, values, strict=True)}
    return readings


def _whole_words(speller: MTLSTokenizer) -> dict[int, str]:
    """The pieces that are a word of Latin letters by themselves."""
    texts = {piece: text for piece, text in piece_texts(speller).items() if text.isascii() and text.isalpha()}
    spelt = speller.backend_tokenizer.encode_batch([f" {text}" for text in texts.values()], add_special_tokens=False)
    return {piece: text for (piece, text), found in zip(texts.items(), spelt, strict=True) if found.ids == [piece]}
