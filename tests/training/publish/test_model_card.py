import json
import shutil
from pathlib import Path

import pytest
import yaml

from mtls_hf import MTLSConfig, MTLSError, Sentence
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.training.publish.model_card import describe_data, earlier_training, model_card

SENTENCES = [Sentence(["a", "b"], ["X", "X"])]


@pytest.fixture
def record(pos_model):
    return json.loads((pos_model / "training.json").read_text())


def test_the_card_describes_the_tagger(pos_model, record):
    card = (pos_model / "README.md").read_text()
    assert yaml.safe_load(card.split("---\n")[1])["pipeline_tag"] == "token-classification"
    for fact in (
        "ADJ, NOUN, PUNCT, VERB",
        "train.txt (160 sentences",
        f"{record['score']:.2f}",
        "120 steps",
        "uharfbuzz>=0.56",
        "Anyone can test whether a word",
        "Delete it before you share the folder",
    ):
        assert fact in card


@pytest.mark.parametrize(
    ("backbone", "earlier", "licence", "notice"),
    [
        ("xlm-roberta-base", "a.txt", "mit", "XLM-R. Copyright (c) Facebook"),
        ("xlm-roberta-base", "UD_English-EWT", "cc-by-sa-4.0", "which is under CC BY-SA 4.0"),
        ("someone/encoder", "a.txt", "other", "whose licence applies"),
    ],
)
def test_the_card_gives_the_licence_of_what_the_model_was_built_from(record, backbone, earlier, licence, notice):
    record["earlier"] = [{"name": earlier, "sentences": 1, "words": 2, "adapted": False}]
    card = model_card(MTLSConfig(backbone_name=backbone), record)
    assert yaml.safe_load(card.split("---\n")[1])["license"] == licence
    assert notice in card and "The terms of the training data apply too" in card


def test_the_card_says_what_is_not_calibrated_and_what_an_older_model_hid_less(pos_model, record):
    new, old = (pos_model / "README.md").read_text(), model_card(MTLSConfig(hides_private_words=False), record)
    assert ("were calibrated" in new, "are not calibrated" in old) == (True, True)
    assert ("which hid less" in new, "which hid less" in old) == (False, True)


def test_a_users_labels_and_file_names_stay_text_in_the_card(record):
    record["dev"]["name"] = "a|b\n# [c](d).txt"
    card = model_card(MTLSConfig(id2label={0: "<script>", 1: "*x*`"}), record)
    assert "&#60;script&#62;, &#42;x&#42;&#96;" in card
    assert "a&#124;b&#10;&#35; &#91;c&#93;&#40;d&#41;.txt" in card


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("/home/berg/renamed/train.conllu", "train.conllu"),
        ("clients/train.conllu", "train.conllu"),
        ("corpora/renamed", "renamed"),
        ("corpora/dataset", "dataset"),
        (Path("gone/train"), "train"),
        (r"C:\Users\berg\train.txt", "train.txt"),
        ("owner/treebank:cop", "owner/treebank:cop"),
        (["/home/berg/a.txt", Path("/home/berg/b.txt")], "a.txt, b.txt"),
        (SENTENCES, None),
        ([["a", "b"]], None),
    ],
)
def test_data_is_named_without_its_folder_even_if_it_is_gone(source, name, tmp_path, monkeypatch):
    (tmp_path / "corpora/dataset").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    assert describe_data(source, SENTENCES) == {"name": name, "sentences": 1, "words": 2}


def test_the_card_lists_all_earlier_data_without_a_path_that_an_earlier_record_kept(record, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    first = {"name": "/home/berg/english.conllu", "sentences": 1200, "words": 9000, "adapted": False}
    second = {"name": "a.txt, b.txt", "sentences": 3, "words": 20}
    (tmp_path / "training.json").write_text(json.dumps({"earlier": [first], "train": second, "adapted": True}))
    assert (
        "- Before that, adapted on model-labelled text: a.txt, b.txt (3 sentences, 20 words)\n"
        "- Before that, trained on: english.conllu (1,200 sentences, 9,000 words)\n"
    ) in model_card(MTLSConfig(), record | {"earlier": earlier_training(SavedModel(tmp_path))})


def test_a_model_without_a_record_has_no_earlier_data_and_a_damaged_record_is_named(pos_model, tmp_path):
    shutil.copy(pos_model / "config.json", tmp_path)
    assert earlier_training(SavedModel(tmp_path)) == []
    for text in '{"train": {"na', '{"train": {"name": 1}}', "[]":
        (tmp_path / "training.json").write_text(text)
        with pytest.raises(MTLSError, match=r"training\.json is damaged"):
            earlier_training(SavedModel(tmp_path))
