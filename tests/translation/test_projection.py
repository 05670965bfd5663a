import numpy as np
import pytest
from bitext_support import invented_pairs, write_bitext
from support import refusal, write_columns

import mtls_hf
from mtls_hf import Sentence
from mtls_hf.translation.carrying import carry_entities, vote_on_tags
from mtls_hf.translation.known_language import Verdict


@pytest.fixture(scope="module")
def bitext(tmp_path_factory):
    return write_bitext(tmp_path_factory.mktemp("bitext") / "a.tsv", invented_pairs(150))


def links(*places, shape):
    chances = np.zeros(shape, np.float32)
    chances[tuple(zip(*places, strict=True))] = 1
    return chances


def test_a_type_overrules_a_stray_link_and_an_unlinked_word_stays_unlabelled():
    tags, chances = [["NOUN"]] * 5 + [["VERB"]], [links((0, 0), shape=(1, 3))] * 6
    votes = vote_on_tags([["cat", "xyz", "7"]] * 6, tags, chances, ["NOUN", "NUM", "VERB"])
    assert votes.sure_tags().tolist() == [0, -1, 1] * 6


@pytest.mark.parametrize(
    ("places", "labels", "expected"),
    [
        ([(0, 3), (1, 1), (2, 0)], "O B-A I-A", "O B-A I-A I-A O"),
        ([(0, 3), (1, 2), (2, 0)], "O B-A I-A E-A S-A", "O O B-A E-A O"),
        ([(0, 0), (1, 4), (2, 2)], "O B-A I-A", "_ _ O _ _"),
        ([(2, 0)], "O B-A I-A", "O _ _ _ _"),
    ],
)
def test_an_entity_goes_whole_or_leaves_its_possible_words_unlabelled(places, labels, expected):
    (tags,) = carry_entities([list("abcde")], [["B-A", "I-A", "O"]], [links(*places, shape=(3, 5))], labels.split())
    assert [tag or "_" for tag in tags] == expected.split()


def test_project_writes_a_model_labelled_file_to_train_on(cli, bitext, tmp_path):
    file = tmp_path / "a.conllu"
    assert cli("project", bitext, "--output", file)[0] == 0
    found, right = mtls_hf.read_labelled(file), [sentence for _, sentence, _ in invented_pairs(150)]
    assert [one.words for one in found] == [one.words for one in right]
    assert sum(one.tags == other.tags for one, other in zip(found, right, strict=True)) > 135
    mtls_hf.finetune(train=file, output=tmp_path / "model", fast=True, max_steps=1)
    assert "150 sentences are model-labelled" in (tmp_path / "model" / "README.md").read_text(encoding="utf-8")


def test_swapped_sides_are_refused(cli, bitext, tmp_path):
    rows = (line.split("\t")[::-1] for line in bitext.read_text(encoding="utf-8").splitlines())
    (tmp_path / "a.txt").write_text("".join(" ||| ".join(row) + "\n" for row in rows), encoding="utf-8")
    assert "not English" in refusal(cli("project", tmp_path / "a.txt", "--method", "statistical"))


def test_a_translation_is_enough_for_a_tagger(cli, bitext, tmp_path):
    command = "adapt", "--bitext", bitext, "--output", tmp_path / "model", "--max-steps", 60
    assert cli(*command)[0] == 0
    test = write_columns(tmp_path / "test.txt", [sentence for _, sentence, _ in invented_pairs(30, 1)])
    assert mtls_hf.evaluate(tmp_path / "model", test)["score"] > 95
    card = (tmp_path / "model" / "README.md").read_text(encoding="utf-8")
    assert "model-made labels" in card and "UD_English-EWT" in card
    assert "already finished" in cli(*command)[2]


def test_words_are_split_like_a_labelled_file(tmp_path):
    pairs = invented_pairs(150)
    rows = (f"{' '.join(english)}\t{''.join(other.words).replace('ⲁ', 'ⲁ̄')}\n" for english, other, _ in pairs)
    (tmp_path / "a.tsv").write_text("".join(rows), encoding="utf-8")
    examples = (
        "".join(f"{n}\t{word}\t_\tX" + "\t_" * 5 + "\tSpaceAfter=No\n" for n, word in enumerate(other.words, 1)) + "\n"
        for _, other, _ in invented_pairs(60, 1)
    )
    (tmp_path / "like.conllu").write_text("".join(examples), encoding="utf-8")
    mtls_hf.project(tmp_path / "a.tsv", split_like=tmp_path / "like.conllu", output=tmp_path / "a.conllu")
    assert [one.words for one in mtls_hf.read_labelled(tmp_path / "a.conllu")] == [other.words for _, other, _ in pairs]


def test_entities_of_another_tagger_are_carried_across(tmp_path, bitext):
    def with_names(words, tags):
        return Sentence(words, ["B-PER" if tag else "O" for tag in tags])

    train = [with_names(words, [w[0].isupper() and w != "The" for w in words]) for words, _, _ in invented_pairs(40)]
    mtls_hf.finetune(train=train, output=tmp_path / "english", fast=True, max_steps=30)
    mtls_hf.adapt(tmp_path / "english", output=tmp_path / "model", bitext=bitext, max_steps=40)
    test = [with_names(one.words, [tag == "PROPN" for tag in one.tags]) for _, one, _ in invented_pairs(30, 1)]
    assert mtls_hf.evaluate(tmp_path / "model", write_columns(tmp_path / "test.txt", test))["score"] == 100


def test_the_backbone_carries_the_ready_model_into_a_language_that_it_knows(tmp_path, monkeypatch):
    choice = Verdict(False, ["Cyrl", "Latn"], "By its word order, it seems unknown.")
    monkeypatch.setattr("mtls_hf.translation.known_language.Probe.judge", lambda *_: choice)
    monkeypatch.setattr("mtls_hf.translation.linking._MOST_ENCODED_WORDS", 0)
    (tmp_path / "a.tsv").write_text("I see a house.\tЯ вижу дом.\nShe loves cats.\tОна любит кошек.\n" * 3, "utf-8")
    assert mtls_hf.adapt(bitext=tmp_path / "a.tsv", output=tmp_path / "model")["transfer"]
    tags = mtls_hf.Tagger.from_pretrained(tmp_path / "model").tag(["Он купил две старые лодки в Москве .".split()])
    assert tags == ["PRON VERB NUM ADJ NOUN ADP PROPN PUNCT".split()]
