"""Tiny random backbones, and an invented language to train them on."""

import os
import random
import string
import subprocess
import sys

import pytest
import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoConfig, AutoModel, BertTokenizer, RobertaTokenizer

from mtls_hf import Sentence, finetune

ENGLISH = """The old ferry left the harbour before dawn and nobody on the quay could say when it would come back . Her
sister keeps bees behind a stone wall , sells honey in small jars and writes long letters about weather , prices ,
storms or neighbours . We walked north along empty roads until rain made every map useless ; then a farmer gave us
bread , warm milk , dry socks , two blankets and very clear directions to his cousin""".split()
COPTIC = ["ⲡ", "ⲛⲟⲩⲧⲉ", "ⲁ", "ϥ", "ⲥⲱⲧⲙ"]
MIXED = ["The", "ⲛⲟⲩⲧⲉ", "harbours", "தமிழ்", ",", "廣東話", "ferry"]
TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
SMALL_CONTEXT = {"spelling_rows": 1024, "word_width": 32, "context_width": 24, "reader_width": 16}

_LETTERS = "ⲁⲃⲅⲇⲉⲍⲏⲑⲓⲕⲗⲙⲝⲟⲡⲣ"
_ENDINGS = {"NOUN": "ⲟⲥ", "VERB": "ⲧϥ", "ADJ": "ⲱⲛ"}


def save_backbone(folder, tokenizer, model_type, **settings):
    torch.manual_seed(0)
    config = AutoConfig.for_model(model_type, vocab_size=len(tokenizer), **TINY | settings)
    AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def save_bert(folder, lowercase=False):
    letters = [*string.ascii_letters, *string.digits, *string.punctuation, "é", "α"]
    words = [word.lower() if lowercase else word for word in ENGLISH]
    pieces = ["[PAD]", "[unused0]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters), *words]
    tokenizer = BertTokenizer({piece: i for i, piece in enumerate(dict.fromkeys(pieces))}, do_lower_case=lowercase)
    return save_backbone(folder, tokenizer, "bert", max_position_embeddings=64)


def save_roberta(folder):
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(
        [" ".join(ENGLISH)], 500, 1, show_progress=False, special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    )
    vocab, merges = pieces.save_model(str(folder))
    tokenizer = RobertaTokenizer(vocab=vocab, merges=merges)
    return save_backbone(folder, tokenizer, "roberta", max_position_embeddings=66, type_vocab_size=1)


def save_other_backbone(folder, bert, model_type):
    """With BERT's tokenizer, and what is peculiar to the architecture turned on."""
    tokenizer = BertTokenizer.from_pretrained(bert)
    ids = {"bos_token_id": 3, "cls_token_id": 3, "eos_token_id": 4, "sep_token_id": 4}
    settings = {
        "albert": {"embedding_size": 16},
        "deberta-v2": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "position_biased_input": False},
        "distilbert": {"hidden_dim": 64},
        "electra": {"embedding_size": 16},
        "modernbert": {"local_attention": 4, **ids},
    }.get(model_type, {})
    return save_backbone(folder, tokenizer, model_type, max_position_embeddings=64, pad_token_id=0, **settings)


def invented_sentences(count, seed, entities=False):
    """In Coptic letters, with a new stem for nearly every word: only the ending gives the tag away."""
    rng, sentences = random.Random(seed), []
    for _ in range(count):
        tags = rng.choices(list(_ENDINGS), k=rng.randint(2, 7))
        words = ["".join(rng.choices(_LETTERS, k=rng.randint(2, 4))) + _ENDINGS[tag] for tag in tags]
        tags.append("PUNCT")
        if entities:
            before = ["", *tags]
            tags = [
                "O" if t != "NOUN" else "I-LOC" if b == "NOUN" else "B-LOC" for t, b in zip(tags, before, strict=False)
            ]
        sentences.append(Sentence([*words, "."], tags))
    return sentences


def english(count):
    """A word's tag follows from its length, which is all that a disguise keeps."""
    rng, words = random.Random(0), [word for word in ENGLISH if len(word) in (2, 7, 8, 9, 10)]
    chosen = [rng.choices(words, [4 if len(word) == 2 else 1 for word in words], k=6) for _ in range(count)]
    return [Sentence([*w, "."], [*("ADP" if len(word) == 2 else "NOUN" for word in w), "PUNCT"]) for w in chosen]


def write_columns(path, sentences):
    rows = ["".join(f"{w}\t{t}\n" for w, t in zip(s.words, s.tags, strict=True)) + "\n" for s in sentences]
    path.write_text("".join(rows), encoding="utf-8")
    return path


def encode(processor, *sentences, **options):
    return processor(list(sentences), is_split_into_words=True, padding=True, return_tensors="pt", **options)


def stop_at(owner, name, number, **options):
    """Runs `finetune`, and presses Ctrl-C after so many calls of that function."""
    original, calls = getattr(owner, name), iter(range(number))

    def counted(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return original(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, counted)
        with pytest.raises(KeyboardInterrupt):
            finetune(**options)


def refusal(result):
    status, output, messages = result
    assert (status, output) == (2, "")
    assert "Traceback" not in messages
    return messages.splitlines()[-1]


def run_python(*arguments, env=None, **options):
    """In a fresh process, which must succeed. Returns its standard output."""
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (env or {}), timeout=400, **options
    )
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout
