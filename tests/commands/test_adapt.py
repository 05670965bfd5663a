import json
import random
import shutil

import numpy as np
import pytest
from support import english, write_columns

import mtls_hf
from mtls_hf import Sentence
from mtls_hf.training.corpus.guessed_tags import Text, guess_tags

_LETTERS = "ბგდვზთკლმნპჟრსტფ"


def verb_final(count, seed=0):
    """Nouns and verbs are equally long. A verb that is not last has an ending of its own, which no last word has."""
    rng = random.Random(1)
    nouns, verbs = (["".join(rng.choices(_LETTERS, k=5)) for _ in range(40)] for _ in range(2))
    rng, sentences = random.Random(seed), []
    for _ in range(count):
        tags = [*rng.choices(["NOUN", "VERB"], [5, 1], k=6), "VERB"]
        words = [rng.choice(nouns) + rng.choice(["ას", "ის", "ეს"]) for _ in tags]
        words = [rng.choice(verbs) + "ულ" if tag == "VERB" else word for word, tag in zip(words, tags, strict=True)]
        sentences.append(Sentence([*words[:-1], rng.choice(verbs) + "ოდ", "."], [*tags, "PUNCT"]))
    return sentences


def test_last_words_and_those_that_share_their_stems_are_verbs():
    sentences = verb_final(200)
    found = Text([sentence.words for sentence in sentences]).find_final_verbs()
    assert found.tolist() == [tag == "VERB" for sentence in sentences for tag in sentence.tags]


@pytest.mark.parametrize("length", [1, 7])
def test_a_text_without_a_class_of_last_words_has_no_final_verbs(length):
    rng = random.Random(0)
    assert Text([rng.sample(sentence.words[:-1], length) for sentence in verb_final(200)]).find_final_verbs() is None


def test_neighbours_settle_what_the_tagger_cannot():
    rng, labels = random.Random(0), ["ADP", "DET", "NOUN"]
    nouns = ["".join(rng.choices(_LETTERS, k=6)) for _ in range(200)]
    sentences = [["ზე", "ეს", rng.choice(nouns), "ზე", "ეს", rng.choice(nouns)] for _ in range(50)]
    guesses = np.array([[0.4, 0.59, 0.01], [0.59, 0.4, 0.01], [0.01, 0.01, 0.98]] * 100)
    pairs = np.array([[0, 90, 10, 0], [0, 0, 100, 0], [50, 0, 10, 50], [50, 10, 0, 0]], float)
    assert guess_tags(sentences, guesses, labels, pairs) == (labels * 100, False)


@pytest.fixture(scope="module")
def english_tagger(bert, tmp_path_factory):
    train = [Sentence(["left", *sentence.words], ["VERB", *sentence.tags]) for sentence in english(200)]
    output = tmp_path_factory.mktemp("english")
    mtls_hf.finetune(backbone=bert, train=train, output=output, max_steps=150, learning_rate=3e-4)
    return output


def write_text(path, sentences):
    path.write_text("".join(" ".join(sentence.words) + "\n" for sentence in sentences), encoding="utf-8")
    return path


def test_unlabelled_text_improves_the_new_language_and_leaves_english_alone(cli, english_tagger, tmp_path):
    text, test = write_text(tmp_path / "text.txt", verb_final(200)), write_columns(tmp_path / "test", verb_final(30, 5))
    options = "--model", english_tagger, "--text", text, "--output", tmp_path / "adapted", "--max-steps", 150
    assert cli("adapt", *options)[0] == 0
    before, after = (mtls_hf.evaluate(model, test)["score"] for model in (english_tagger, tmp_path / "adapted"))
    assert (before < 80, after > 95) == (True, True)

    known = [["left", *sentence.words] for sentence in english(30)]
    before, after = (mtls_hf.Tagger.from_pretrained(m).tag(known) for m in (english_tagger, tmp_path / "adapted"))
    assert before == after
    card = (tmp_path / "adapted" / "README.md").read_text()
    assert "model-labelled text: text.txt (200 sentences" in card
    assert "Before that, trained on: 200 sentences, 1,600 words" in card
    assert "already finished" in cli("adapt", *options)[2]


def test_the_tags_of_a_labelled_text_are_not_seen(english_tagger, tmp_path):
    right = verb_final(160)
    for name, sentences in (("right", right), ("wrong", [Sentence(s.words, s.tags[::-1]) for s in right])):
        mtls_hf.adapt(english_tagger, write_columns(tmp_path / f"{name}.txt", sentences), tmp_path / name, max_steps=2)
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("right", "wrong")}) == 1


@pytest.fixture(scope="module")
def as_on_the_hub(english_tagger, tmp_path_factory):
    return shutil.copytree(english_tagger, tmp_path_factory.mktemp("hub") / "m", ignore=lambda *_: ["lookup.json"])


def test_a_tagger_adapts_alike_without_its_lookup_and_as_release_0_1_saved_it(english_tagger, as_on_the_hub, tmp_path):
    released = shutil.copytree(english_tagger, tmp_path / "released", ignore=lambda *_: ["tag_pairs.json"])
    lookup, pairs = (json.loads((english_tagger / name).read_text()) for name in ("lookup.json", "tag_pairs.json"))
    (released / "lookup.json").write_text(json.dumps(lookup | {"pairs": pairs}))
    weights = set()
    for number, model in enumerate([english_tagger, as_on_the_hub, released]):
        output = tmp_path / str(number)
        mtls_hf.adapt(model, [sentence.words for sentence in verb_final(160)], output, max_steps=2)
        weights.add((output / "model.safetensors").read_bytes())
        assert json.loads((output / "tag_pairs.json").read_text()) == pairs
    assert len(weights) == 1


def test_what_adapt_could_only_harm_is_refused(cli, english_tagger, as_on_the_hub, ner_model, tmp_path):
    familiar = [Sentence(["left", "it", "on", "in", "harbour"], [])] * 300
    for model, sentences, cause in (
        (ner_model, verb_final(200), "universal parts of speech"),
        (english_tagger, verb_final(5), "needs 1,000"),
        (english_tagger, familiar, "this language"),
        (as_on_the_hub, familiar, "this language"),
    ):
        text = write_text(tmp_path / "text.txt", sentences)
        status, _, message = cli("adapt", "--model", model, "--text", text, "--output", tmp_path / "adapted")
        assert (status, cause in message, (tmp_path / "adapted").exists()) == (2, True, False)
