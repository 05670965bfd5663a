"""What a reader makes of a word: the vocabulary's words nearest to its vector, and the experts that it chose."""

from typing import Any

import torch
import torch.nn.functional as F

from mtls_hf.encode.vocabulary import piece_texts
from mtls_hf.inference.checkpoints import PathLike
from mtls_hf.model.backbones import load_backbone
from mtls_hf.model.word_vectors import pack_words
from mtls_hf.modeling_mtls import MTLSPreTrainedModel
from mtls_hf.tokenization_mtls import MTLSTokenizer

NEIGHBOURS = 3


@torch.no_grad()
def describe_readings(
    model: MTLSPreTrainedModel,
    processor: MTLSTokenizer,
    speller: MTLSTokenizer,
    backbone: PathLike | None,
    words: list[str],
) -> list[dict[str, Any]]:
    """For each word, `nearest` with cosines, and `experts` for each patch. The vocabulary is `backbone`'s, if given."""
    table = (load_backbone(backbone, {}) if backbone else model).get_input_embeddings().weight.float()
    vocabulary = _whole_words(speller)
    reader = model.base_model.embeddings.reader.float().eval()
    patches, counts = pack_words([processor.word_tokenizer.renderer.render(word) for word in words])
    vectors = reader.read_alone(patches, counts)
    cosines = F.normalize(vectors, dim=-1) @ F.normalize(table[list(vocabulary)], dim=-1).T
    texts, best = list(vocabulary.values()), cosines.topk(min(NEIGHBOURS, len(vocabulary)))
    experts = reader.chosen_experts(patches).split(counts.tolist())
    return [
        {"nearest": {texts[i]: round(c, 2) for i, c in zip(indices, values, strict=True)}, "experts": chosen.tolist()}
        for indices, values, chosen in zip(best.indices.tolist(), best.values.tolist(), experts, strict=True)
    ]


def _whole_words(speller: MTLSTokenizer) -> dict[int, str]:
    """The pieces that are a word of Latin letters by themselves."""
    texts = {piece: text for piece, text in piece_texts(speller).items() if text.isascii() and text.isalpha()}
    spelt = speller.backend_tokenizer.encode_batch([f" {text}" for text in texts.values()], add_special_tokens=False)
    return {piece: text for (piece, text), found in zip(texts.items(), spelt, strict=True) if found.ids == [piece]}
