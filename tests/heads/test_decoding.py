import json
import re
import shutil
from itertools import product

import pytest
import torch
from support import invented_sentences
from transformers import pipeline

import mtls_hf
from mtls_hf import Sentence, Tagger
from mtls_hf.heads.decoding import choose_labels, has_strict_entities

NOUN = "ⲁⲃⲟⲥ"
SCHEMES = {  # the labels, and every right way to string them together
    "O B-a I-a B-b I-b": r"(O|B-(.)(I-\2)*)*",
    "O B I": r"(O|BI*)*",
    "O B-a I-a E-a S-a B-b E-b": r"(O|S-.|B-(.)(I-\2)*E-\2)*",
    "O B-a I-a L-a U-a": r"(O|U-a|B-a(I-a)*L-a)*",
    "B M E S": r"(S|BM*E)*",
}


def strict(labels):
    return mtls_hf.MTLSConfig(id2label=dict(enumerate(labels)), strict_entities=True)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_sentence_gets_the_likeliest_of_its_well_formed_taggings(scheme):
    labels, lengths = scheme.split(), [3, 0, 1, 4, 2] * 4
    logits, expected = torch.randn(sum(lengths), len(labels)), []
    for rows in logits.log_softmax(-1).split(lengths):
        paths = product(range(len(labels)), repeat=len(rows))
        right = [path for path in paths if re.fullmatch(SCHEMES[scheme], "".join(labels[label] for label in path))]
        expected += max(right, key=lambda path, rows=rows: sum(rows[at] for at in enumerate(path)))
    assert choose_labels(logits, lengths, strict(labels)) == expected != logits.argmax(-1).tolist()


def test_a_word_gets_a_tag_where_no_tagging_is_well_formed():
    assert choose_labels(torch.tensor([[0.0, 1.0]]), [1], strict(["B-a", "E-a"])) == [1]


@pytest.mark.parametrize(
    ("sentences", "other_labels", "expected"),
    [
        (["B-a I-a O B-b"], "", True),
        (["B-a E-a S-a O"], "", True),
        (["B-a I-a"] * 19 + ["O I-a"], "", True),  # a slip
        (["I-a I-a B-a O I-a"], "", False),  # IOB1
        (["I-a O"], "", False),
        (["B-a I-a"] * 19 + ["I-b"], "", False),  # b could never be given
        (["B-a I-a O"], "E-a S-a", False),  # a BIOES tagger goes on in IOB2
        (["O O"], "B-a I-a", False),
        (["B NOUN"], "", False),
    ],
)
def test_the_training_tags_say_whether_entities_are_strict(sentences, other_labels, expected):
    labels = {*" ".join(sentences).split(), *other_labels.split()}
    assert has_strict_entities(labels, [tags.split() for tags in sentences]) == expected


def answers_when_sure_of_inside(folder):
    tagger = Tagger.from_pretrained(folder)
    with torch.no_grad():
        tagger.model.classifier.bias[tagger.model.config.label2id["I-LOC"]] = 100
    results = pipeline("ner", model=tagger.model, tokenizer=tagger.processor)(f"{NOUN} {NOUN}")
    assert [[result["entity"] for result in results]] == tagger.tag([[NOUN, NOUN]])
    return [(result["entity"], round(result["score"])) for result in results]


def test_a_tagger_of_iob2_opens_an_entity_with_b(ner_model):
    assert answers_when_sure_of_inside(ner_model) == [("B-LOC", 0), ("I-LOC", 1)]


def test_a_checkpoint_without_the_setting_tags_each_word_alone_as_it_did(ner_model, tmp_path):
    path = shutil.copytree(ner_model, tmp_path / "old") / "config.json"
    config = json.loads(path.read_bytes())
    del config["strict_entities"]
    path.write_text(json.dumps(config))
    assert answers_when_sure_of_inside(path.parent) == [("I-LOC", 1), ("I-LOC", 1)]


def test_going_on_with_another_scheme_lifts_the_rule(ner_model, tmp_path):
    train = [Sentence(s.words, [tag.replace("B-", "I-") for tag in s.tags]) for s in invented_sentences(8, 0, True)]
    mtls_hf.finetune(model=ner_model, train=train, output=tmp_path, max_steps=1)
    assert answers_when_sure_of_inside(tmp_path) == [("I-LOC", 1), ("I-LOC", 1)]


def test_the_caller_can_lift_the_rule(bert, data, tmp_path):
    mtls_hf.finetune(backbone=bert, train=data / "ner-train.txt", output=tmp_path, max_steps=1, strict_entities=False)
    assert answers_when_sure_of_inside(tmp_path) == [("I-LOC", 1), ("I-LOC", 1)]


def test_no_words_get_no_entities(ner_model):
    tagger = Tagger.from_pretrained(ner_model)
    assert (tagger.tag([]), tagger.tag([[], []])) == ([], [[], []])
    assert pipeline("ner", model=tagger.model, tokenizer=tagger.processor)(["", " "]) == [[], []]
