"""Tiny random backbones that know three scripts, as XLM-R (Unigram) and LaBSE (WordPiece) know many."""

import string
from itertools import product

from support import save_backbone
from transformers import BertTokenizer, XLMRobertaTokenizer

from mtls_hf.backbones.loading import Backbone
from mtls_hf.backbones.trimming import TrimmedBackbone

KINDS = ("unigram", "wordpiece")
# The Coptic letters are those of the invented language, whose words a backbone trimmed to `Copt` can spell.
_ALPHABETS = ("абвгдежзиклмнопрст", "ⲁⲃⲅⲇⲉⲍⲏⲑⲓⲕⲗⲙⲝⲟⲡⲣⲥⲧϥⲱⲛⲩ", string.ascii_letters)


def save_multilingual(folder, kind="unigram"):
    """Cyrillic comes first and some special tokens last, so that trimming moves every kind of id."""
    pieces = [piece for own in _ALPHABETS for piece in (*own, *map("".join, product(own[:8], repeat=2)))]
    pieces += [*string.digits, *string.punctuation]
    if kind == "wordpiece":
        pieces = [*pieces, *(f"##{piece}" for piece in pieces), "[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
        tokenizer = BertTokenizer({piece: index for index, piece in enumerate(pieces)}, do_lower_case=False)
        return save_backbone(folder, tokenizer, "bert", pad_token_id=tokenizer.pad_token_id)
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *pieces, *(f"▁{piece}" for piece in pieces), "<mask>"]
    tokenizer = XLMRobertaTokenizer([(piece, -5 - index / 1000) for index, piece in enumerate(pieces)])
    return save_backbone(folder, tokenizer, "xlm-roberta", type_vocab_size=1)


def trimmed_backbone(folder, kind="unigram", scripts=("Latn", "Copt")):
    """What `finetune` builds on by default. Give it as `backbone`, with the preset `frozen`."""
    return TrimmedBackbone(Backbone(save_multilingual(folder, kind)), set(scripts))
