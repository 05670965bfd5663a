"""In these invented languages, only the backbone knows which words are "marked", and those settle each doubt."""

import json
import random
from functools import cache
from itertools import chain
from zlib import crc32

import numpy as np
import pytest
from splitting_support import CHARACTERS, sentence, words
from support import SMALL_CONTEXT
from transformers import pipeline

import mtls_hf
from mtls_hf.evaluation.running_text import split_anew
from mtls_hf.split.doubts import CUT, ONE_WORD, SENTENCE_END
from mtls_hf.split.splitter import Splitter
from mtls_hf.training.splitter import deciders, train_splitter
from mtls_hf.training.splitter.deciders import learn_deciders

WIDTH = 200


def is_marked(word):
    return crc32(word.encode()) % 2 == 0


def noise(passages):
    return np.array([np.random.default_rng(crc32(w.encode())).normal(size=WIDTH) for own in passages for w in own])


def knowing(passages):
    return noise(passages) + [[is_marked(word)] for own in passages for word in own]


def invented(question, count, seed):
    rng = random.Random(seed)

    def word(marked):
        return found if is_marked(found := "".join(rng.choices("abdeghiklmoprtu", k=5))) == marked else word(marked)

    def phrase():
        marked = rng.random() < 0.5
        if question == CUT:
            return f"{word(True)}_{word(False)}" if marked else word(False)
        return f"nos {word(True)}" if marked else f"nos=em+os {word(False)}"

    if question == SENTENCE_END:
        rows = ([word(index == 0) + f" {word(False)} ·" for index in range(rng.randint(1, 3))] for _ in range(count))
    else:
        rows = ([phrase(), phrase(), phrase() + "|!"] for _ in range(count))
    return [sentence(" ".join(row)) for row in rows]


def taught(sentences, read, known=None):
    known = known or Splitter(CHARACTERS)
    splitter = learn_deciders(sentences, train_splitter(sentences, CHARACTERS, known), known, read)
    return Splitter.from_json(splitter.to_json(), CHARACTERS)


@cache
def learned(question):
    return taught(invented(question, 120, 0), knowing)


@pytest.mark.parametrize("question", [CUT, ONE_WORD, SENTENCE_END])
def test_the_backbone_settles_what_the_linear_models_cannot(question):
    gold, splitter = invented(question, 60, 1), learned(question)
    assert list(splitter.deciders) == [question]
    alone, helped = (min(split_anew(own, gold)[2:]) for own in (splitter, splitter.with_backbone(knowing, WIDTH)))
    assert alone < 80 and helped > 90


def test_a_backbone_that_does_not_help_or_has_another_width_is_not_read():
    assert not taught(invented(CUT, 120, 0), noise).deciders
    assert not learned(CUT).with_backbone(knowing, WIDTH + 1).judges


def test_only_the_words_around_a_doubt_are_read():
    read = []
    splitter = learned(ONE_WORD).with_backbone(lambda passages: read.extend(passages) or knowing(passages), WIDTH)
    splitter.sentences("\n".join(["a " * 50, "b " * 50 + "nos ’ " + "c " * 50, "nos " * 500]))
    assert read[0] == [*"bbbbb", "nos", *"'ccccc"]
    assert max(map(len, read)) <= 64


def test_a_few_corrections_overrule_the_backbone_and_leave_the_rest():
    first, marked = learned(ONE_WORD), next(filter(is_marked, ["tapu", "lima", "keto", "boru"]))
    assert words(first.with_backbone(knowing, WIDTH), f"ko nos {marked}") == ["ko", "nos", marked]
    corrected = taught([sentence(f"ko nos=em+os {marked}")] * 2, knowing, first).with_backbone(knowing, WIDTH)
    assert words(corrected, f"ko nos {marked}") == ["ko", "em", "os", marked]
    assert split_anew(corrected, invented(ONE_WORD, 60, 1)).word_f1 > 85


def test_damaged_deciders_are_refused():
    saved = json.loads(learned(CUT).to_json())
    saved["deciders"][CUT] = saved["deciders"][CUT][:-40]
    with pytest.raises(mtls_hf.MTLSError, match="damaged"):
        Splitter.from_json(json.dumps(saved), CHARACTERS)


def test_finetune_teaches_them_and_every_way_to_predict_splits_alike(bert, tmp_path, monkeypatch):
    monkeypatch.setattr(deciders, "_MOST_MISTAKES_LEFT", 10)  # a random backbone knows nothing
    train = [*invented(CUT, 60, 0), *invented(SENTENCE_END, 90, 0)]
    random.Random(0).shuffle(train)
    for one in train:
        one.tags[-1] = "PUNCT"
    model, small = tmp_path / "model", {"layers": 1, "context_layers": 0, "use_glyphs": False, **SMALL_CONTEXT}
    mtls_hf.finetune(train=train, output=model, backbone=bert, preset="frozen", max_steps=1, **small)
    lines = [
        " ".join(word for one in invented(question, 12, 2) for word in one.words) for question in (CUT, SENTENCE_END)
    ]
    text, tagger = "\n\n".join(lines), mtls_hf.Tagger.from_pretrained(model)
    assert set(tagger.splitter.judges) == {CUT, SENTENCE_END}
    expected = [one.words for one in tagger.annotate(text)]
    assert tagger.splitter.sentences(text) != tagger.processor.splitter.sentences(text)
    assert [one.words for document in tagger.annotate(lines) for one in document] == expected
    assert [result["word"] for result in pipeline("ner", str(model))(text)] == list(chain(*expected))
    for chunk_words in 1, 1000:
        output = "".join(mtls_hf.predict(model, sentence=text, onnx=True, chunk_words=chunk_words))
        found = [[row.split("\t")[0] for row in rows.splitlines()] for rows in output.strip().split("\n\n")]
        assert found == expected
