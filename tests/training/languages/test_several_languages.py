"""One model of two invented languages: a Cyrillic one with a treebank, and a Coptic one with tags and names."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support import SMALL_CONTEXT, invented_sentences, refusal, stop_at, write_columns
from transformers import pipeline
from treebank_support import invented_treebank

import mtls_hf
from mtls_hf import MTLSError, Sentence, Tagger
from mtls_hf.multilingual.identification import Identifier
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.training.engine import loop
from mtls_hf.training.languages.corpora import read_language
from mtls_hf.training.planning.plan import Options
from mtls_hf.training.publish.upload import _checkpoint_files
from tools import build_ready_models

OPTIONS = {"fast": True, "epochs": 10, "learning_rate": 2e-4, "context_layers": 1, **SMALL_CONTEXT}
CYRILLIC = "Брата подарил книгу красная."


def text_of(sentences):
    return " ".join(word for sentence in sentences for word in sentence.words)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("languages")
    for folder in "free/rus", "free/cop", "names/free/cop":
        (root / folder).mkdir(parents=True)
    for seed, (split, count) in enumerate({"train": 120, "dev": 20, "test": 20}.items()):
        (root / f"free/rus/{split}.conllu").write_text(invented_treebank(count, seed), encoding="utf-8")
        write_columns(root / f"free/cop/{split}.txt", invented_sentences(count, seed))
        write_columns(root / f"names/free/cop/{split}.txt", invented_sentences(count, 10 + seed, entities=True))
    return root


@pytest.fixture(scope="module")
def model(folders):
    mtls_hf.finetune(train=[folders / "free", folders / "names/free"], output=folders / "model", **OPTIONS)
    return folders / "model"


def test_each_language_is_learned_with_its_own_fields(model, folders):
    russian, coptic = (mtls_hf.evaluate(model, folders / "free" / code) for code in ("rus", "cop"))
    assert (russian["language"], coptic["language"]) == ("rus", "cop")
    assert min(russian["scores"][name] for name in ("UPOS", "UFeats", "Lemmas", "LAS")) > 90
    assert coptic["scores"].keys() == {"UPOS"}
    assert coptic["score"] > 90
    names = mtls_hf.evaluate(model, folders / "names/free/cop")
    assert names["metric"] == "f1"
    assert names["score"] > 80
    assert {one["name"]: one["fields"] for one in mtls_hf.languages(model)} == {
        "Coptic": ["upos", "NER"],
        "Russian": ["upos", "xpos", "NER", "feats", "deps", "lemma"],
    }


def test_a_language_gives_only_its_own_labels(model):
    assert Tagger.from_pretrained(model, language="Coptic").labels == ["ADJ", "NOUN", "PUNCT", "VERB"]
    assert Tagger.from_pretrained(model, language="cop").heads[1].labels == ("B-LOC", "I-LOC", "O")
    assert Tagger.from_pretrained(model, language="ru").heads[2].labels == ("B-PER", "O")


@pytest.mark.parametrize("language", ["rus", "cop"])
def test_onnx_runtime_agrees_with_pytorch(model, language):
    sentences = [CYRILLIC[:-1].split(), invented_sentences(1, 5)[0].words]
    exact, exported = (
        Tagger.from_pretrained(model, int8=False, onnx=onnx, language=language) for onnx in (False, True)
    )
    for ours, theirs in zip(exported.head_scores(sentences), exact.head_scores(sentences), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3)


def test_each_file_of_a_folder_gets_its_own_language(model, tmp_path, cli):
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/a.txt").write_text(text_of(invented_sentences(9, 7)), encoding="utf-8")
    sentences = [line[9:] for line in invented_treebank(9, 7).splitlines() if line.startswith("# text")]
    (tmp_path / "texts/b.txt").write_text(" ".join(sentences), encoding="utf-8")
    status, _, messages = cli("predict", "--model", model, tmp_path / "texts", "--output", tmp_path / "out")
    assert status == 0
    for name, language in {"a": "Coptic", "b": "Russian"}.items():
        assert f"{name}.txt is in {language}" in messages
        assert f"model-labelled, by the model for {language}" in (tmp_path / f"out/{name}.conllu").read_text("utf-8")


def test_a_field_that_the_language_lacks_is_left_as_it_is(model, tmp_path):
    (file := tmp_path / "a.conllu").write_bytes("\ufeff# own\r\n1\tⲁⲃⲟⲥ\tkept\t_\t_\t_\t_\t_\t_\t_\r\n\r\n".encode())
    mtls_hf.predict(model, file, language="cop", output=tmp_path / "b.conllu")
    assert (tmp_path / "b.conllu").read_bytes().decode() == (
        "\ufeff# own\r\n# labels = model-labelled, by the model for Coptic\r\n"
        "1\tⲁⲃⲟⲥ\tkept\tNOUN\t_\t_\t_\t_\t_\tNER=B-LOC\r\n\r\n"
    )


def test_the_folder_is_also_an_ordinary_checkpoint(model):
    words = pipeline("token-classification", model=str(model))("ⲁⲃⲟⲥ ⲅⲇⲧϥ .")
    assert [word["entity"] for word in words] == ["NOUN", "VERB", "PUNCT"]
    assert "lemma" not in words[0]
    assert "It has 2 languages: cop, rus." in (model / "README.md").read_text("utf-8")
    assert {f"languages/{file.name}" for file in (model / "languages").iterdir()} <= {*_checkpoint_files(model)}


def test_an_interrupted_run_ends_with_the_weights_of_an_unbroken_one(folders, tmp_path):
    options = OPTIONS | {"train": {"rus": folders / "free/rus/train.conllu", "x": folders / "free/cop/train.txt"}}
    options |= {"max_steps": 24}
    mtls_hf.finetune(output=tmp_path / "whole", **options)
    stop_at(loop, "take_step", 15, output=tmp_path / "broken", **options)
    mtls_hf.finetune(output=tmp_path / "broken", **options)
    whole, broken = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "broken"))
    assert all(whole[name].equal(broken[name]) for name in whole if name.startswith(("mtls.context", "classifier")))


def test_languages_may_be_given_as_sentences_and_start_from_the_ready_model(tmp_path):
    train = {"cop": invented_sentences(20, 0), "other": invented_sentences(20, 1)}
    record = mtls_hf.finetune(train=train, output=tmp_path, fast=True, max_steps=2)
    assert list(record["languages"]) == ["cop", "other"]
    assert "license: cc-by-sa-4.0" in (tmp_path / "README.md").read_text("utf-8")
    assert Tagger.from_pretrained(tmp_path, language="other").labels == ["ADJ", "NOUN", "PUNCT", "VERB"]


def test_what_cannot_be_meant_is_refused(folders, model, fast_model, tmp_path, cli):
    def finetune(*options):
        return refusal(cli("finetune", "--train", folders / "free", "--output", tmp_path / "out", *options))

    assert "each --train must be a folder that has a folder for each" in finetune("--train", folders / "free/rus")
    assert "Put each one's dev file in its folder" in finetune("--dev", folders / "free/rus")
    assert "Leave out --tune" in finetune("--tune")
    shutil.copytree(folders / "free", tmp_path / "gap")
    (tmp_path / "gap/cop/train.txt").unlink()
    assert "cop has no train file" in refusal(cli("finetune", "--train", tmp_path / "gap", "--output", tmp_path / "o"))
    with pytest.raises(MTLSError, match="cannot name a language"):
        mtls_hf.finetune(train={"../x": folders / "free/rus"}, output=tmp_path / "out")
    assert "has one language" in refusal(cli("predict", "--model", fast_model, "--language", "cop", "--sentence", "a"))
    assert "none of the 2 languages" in cli("predict", "--model", model, "--sentence", "தமிழ் ஒரு மொழி")[2]


def test_a_damaged_pack_is_named(model, tmp_path, cli):
    shutil.copytree(model, tmp_path / "copy")
    (tmp_path / "copy/languages/pack-cop.json.gz").write_bytes(b"cut")
    assert "damaged" in refusal(cli("predict", "--model", tmp_path / "copy", "--language", "cop", "--sentence", "a"))


def test_one_command_rebuilds_a_ready_model_without_a_language(folders, tmp_path, monkeypatch):
    columns = "iso,language,task,set,repository,release,licence,has_lemmas,has_features,contributors"
    rows = [f"{code},{code},treebank,free,example.org/{code},r1,CC0,no,yes,Invented" for code in ("rus", "cop")]
    (folders / "manifest.csv").write_text("\n".join([columns, *rows]))
    monkeypatch.setitem(build_ready_models.FOR_SEVERAL_LANGUAGES, "fast", {"context_layers": 1, **SMALL_CONTEXT})
    monkeypatch.setattr("mtls_hf.tagger.opening.has_onnx", lambda: False)
    arguments = [folders, tmp_path / "work", "--only", "fast", "--leave-out", "cop", "--epochs", 30]
    build_ready_models.main([*map(str, arguments), "--output", str(tmp_path / "data")])
    monkeypatch.setattr("mtls_hf.ready.shipped.DATA", tmp_path / "data")
    (language,) = mtls_hf.languages(fast=True)
    assert (language["code"], language["sources"][0]["licence"]) == ("rus", "CC0")
    assert "lemma" not in language["fields"]
    assert language["scores"]["test"]["UPOS"] > 90
    assert "example.org/cop" not in (tmp_path / "data/CREDITS.txt").read_text()
    assert json.loads((tmp_path / "data/fast/about.json").read_bytes())["config"]["preset"] == "fast"


def test_what_tells_the_languages_apart_holds_nothing_private_or_rare():
    usual = invented_sentences(30, 0)
    secrets = [Sentence(["zqxjk@wvfy.se", "一三八零五五七九"], ["NOUN"] * 2)] * 5 + [Sentence(["Mbhpt"], ["NOUN"])]
    plain, told = (
        Identifier.learn({"a": read_language("a", [own], Options()).text}) for own in (usual, usual + secrets)
    )
    assert set(told.arrays["gaps"].cumsum()) == set(plain.arrays["gaps"].cumsum())
    assert set(told.arrays["words"].ravel()) == set(plain.arrays["words"].ravel())


def test_each_language_has_rows_of_spelling_that_only_its_words_use(model):
    packs, tokenizer = SavedModel(model).packs, Tagger.from_pretrained(model).processor.word_tokenizer
    own, other = (packs.own_spelling(code) for code in ("cop", "rus"))
    rows = set(tokenizer.spelling(["ⲁⲃⲟⲥ"])[0] % len(packs.weights.stored("spelling"))) & set(own.places)
    unshared = list(rows - set(other.places))  # in so small a table, other spellings fall on most
    assert unshared
    assert abs(own.rows[np.isin(own.places, unshared)]).max() > 0


def test_packs_from_before_languages_had_their_own_spelling_take_the_shared_rows(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model") / "languages"
    arrays = {name: own for name, own in np.load(folder / "weights.npz").items() if not name.startswith("spelling")}
    np.savez(folder / "weights.npz", **arrays)
    (folder / "index.json").write_text(json.dumps(json.loads((folder / "index.json").read_bytes()) | {"version": 1}))
    taggers = [Tagger.from_pretrained(folder.parent, language=code) for code in (None, "cop")]
    assert len(taggers[1].tag([["ⲁⲃⲟⲥ", "."]])[0]) == 2
    torch.testing.assert_close(*(one.model.mtls.context.spelling.table for one in taggers), rtol=0, atol=0)
