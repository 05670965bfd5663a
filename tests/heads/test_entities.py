import json
import re
import shutil
from itertools import product

import numpy as np
import pytest
import torch
from support import encode, invented_sentences
from transformers import pipeline

import mtls_hf
from mtls_hf import MTLSTokenizer, Sentence, Tagger
from mtls_hf.evaluation.metrics import measure
from mtls_hf.heads.base import BLOCK_WORDS
from mtls_hf.heads.entities import scheme_loss
from mtls_hf.heads.schemes import SchemeTally, scheme_of
from mtls_hf.heads.several import all_answers

NOUN = "ⲁⲃⲟⲥ"
SCHEMES = {  # the labels, and every right way to string them together
    "O B-a I-a B-b I-b": r"(O|B-(.)(I-\2)*)*",
    "O B I": r"(O|BI*)*",
    "O B-a I-a E-a S-a B-b E-b": r"(O|S-.|B-(.)(I-\2)*E-\2)*",
    "O B-a I-a L-a U-a": r"(O|U-a|B-a(I-a)*L-a)*",
    "B M E S": r"(S|BM*E)*",
    "O a_B a_I": r"(O|a_B(a_I)*)*",
}


def strict(labels):
    return mtls_hf.MTLSConfig(id2label=dict(enumerate(labels)), strict_entities=True).head


@pytest.mark.parametrize("block", [1, 3, 1000])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_each_sentence_gets_the_likeliest_of_its_well_formed_taggings(scheme, block, monkeypatch):
    monkeypatch.setattr("mtls_hf.heads.base.BLOCK_WORDS", block)
    labels, lengths = scheme.split(), [3, 0, 1, 4, 2] * 4
    logits, expected = torch.randn(sum(lengths), len(labels)), []
    for rows in logits.log_softmax(-1).split(lengths):
        paths = product(range(len(labels)), repeat=len(rows))
        right = [path for path in paths if re.fullmatch(SCHEMES[scheme], "".join(labels[label] for label in path))]
        expected += max(right, key=lambda path, rows=rows: sum(rows[at] for at in enumerate(path)))
    assert strict(labels).decode(logits.numpy(), lengths).tolist() == expected != logits.argmax(-1).tolist()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_scheme_loss_is_the_share_of_the_well_formed_taggings_that_fit_the_targets(scheme):
    labels, lengths, expected, targets = scheme.split(), [3, 0, 1, 4], 0, []
    logits = torch.randn(sum(lengths), len(labels))
    for rows in filter(len, logits.split(lengths)):
        paths = product(range(len(labels)), repeat=len(rows))
        right = [path for path in paths if re.fullmatch(SCHEMES[scheme], "".join(labels[label] for label in path))]
        weights = {path: sum(rows[at] for at in enumerate(path)).exp() for path in right}
        targets += [*right[-1][:1], *[-100] * (len(rows) > 1), *right[-1][2:]]  # the second word is not labelled
        fitting = [path for path in right if (path[:1], path[2:]) == (right[-1][:1], right[-1][2:])]
        expected -= (sum(map(weights.get, fitting)) / sum(weights.values())).log()
    assert scheme_loss(logits, torch.tensor(targets), lengths, tuple(labels)).item() == pytest.approx(
        expected.item(), abs=0.01
    )


def test_a_word_gets_a_tag_where_no_tagging_is_well_formed():
    assert strict(["B-a", "E-a"]).decode(np.array([[0.0, 1.0]]), [1]).tolist() == [1]


def test_many_labels_on_a_long_sentence_need_no_table_of_pairs_and_only_a_block_of_scores():
    head, sizes = strict(["O", *(f"{mark}-{kind}" for kind in range(1000) for mark in "BI")]), []

    def score(numbers):
        sizes.append(len(numbers))
        return [9 * np.eye(2001, dtype=np.float32)[[2000] * len(numbers)]]  # sure of `I-999`, which cannot open

    tags = all_answers([head], score, np.arange(2500), [["a"] * 2500]).columns[head.name]
    assert (tags, max(sizes)) == (["B-999", *["I-999"] * 2499], BLOCK_WORDS)
    assert "penalties" not in vars(scheme_of(head.labels))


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
        (["B-a I-a", "? I-a", "? I-a"], "", True),  # an entity may begin on an unlabelled word
    ],
)
def test_the_training_tags_say_whether_entities_are_strict(sentences, other_labels, expected):
    labels = {*" ".join(sentences).split(), *other_labels.split()} - {"?"}
    scheme = SchemeTally()
    scheme.add(labels, [[tag.strip("?") for tag in tags.split()] for tags in sentences])
    assert scheme.is_strict == expected


@pytest.mark.parametrize(("opening", "expected"), [("B-LOC", ["B-LOC", "I-LOC"]), ("I-LOC", ["I-LOC", "I-LOC"])])
def test_training_by_the_stock_recipe_teaches_the_scheme(bert, tmp_path, opening, expected):
    labels, processor = ["O", "B-LOC", "I-LOC"], mtls_hf.MTLSTokenizer.from_backbone(bert)
    model = mtls_hf.MTLSForTokenClassification.from_backbone(bert, id2label=dict(enumerate(labels))).train()
    # Every piece of the last word has a label, as some recipes do it.
    targets = [-100, 0, labels.index(opening), 2, 0, *[labels.index(opening)] * 2, -100]
    model(**encode(processor, [NOUN] * 4 + ["xq"]), labels=torch.tensor([targets]))
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    assert [tag for tag, _ in answers_when_sure_of_inside(tmp_path)] == expected


def test_an_unlabelled_word_is_outside_on_both_sides():
    scores = measure(strict(["O", "B-a"]), [["B-a", "", "O", "B-a"]], [["B-a", "B-a", "O", "O"]])
    assert scores == pytest.approx({"accuracy": 2 / 3, "precision": 1, "recall": 0.5, "f1": 2 / 3})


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
    del config["strict_entities"], config["heads"]
    path.write_text(json.dumps(config | {"format_version": 1}))
    MTLSTokenizer.from_pretrained(ner_model, hides_private_words=False).save_pretrained(path.parent)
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
