import numpy as np
import pytest
from bitext_support import invented_pairs, write_bitext
from support import refusal, write_columns

import mtls_hf
from mtls_hf import Sentence
from mtls_hf.commands.adapt.from_translation import _with_word
from mtls_hf.translation.carried_trees import carry_arcs, complete_features, counterparts
from mtls_hf.translation.carrying import carry_entities, vote_on_tags
from mtls_hf.translation.source_side import source_tagger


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
    assert cli("project", bitext, "--output", file, "--fast")[0] == 0
    found, right = mtls_hf.read_labelled(file), [sentence for _, sentence, _ in invented_pairs(150)]
    assert [one.words for one in found] == [one.words for one in right]
    assert sum(one.tags == other.tags for one, other in zip(found, right, strict=True)) > 135
    mtls_hf.finetune(train=file, output=tmp_path / "model", fast=True, max_steps=1)
    assert "150 sentences are model-labelled" in (tmp_path / "model" / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("places", "heads", "relations"),
    [
        ([(0, 0), (1, 2), (2, 1), (3, 1)], "3 3 0", "nsubj obl root"),  # one word for "in town"
        ([(0, 0), (1, 1), (2, 2)], "2 0 _", "nsubj root _"),  # "in" has lost its noun
        ([(0, 0), (2, 1), (3, 2)], "_ 3 _", "_ case _"),  # and here the verb is lost
        ([(0, 0), (1, 1), (1, 2)], "3 _ 0", "nsubj _ root"),  # a tree has one root
    ],
)
def test_an_arc_goes_across_only_with_both_its_ends(places, heads, relations):
    """From "She lives in town"."""
    chances, source = links(*places, shape=(4, 3)), (["2", "0", "4", "2"], ["nsubj", "root", "case", "obl:lmod"])
    found = carry_arcs(counterparts(chances, source[0], chances > 0), chances, *source)
    assert [" ".join(cell or "_" for cell in found[name]) for name in ("head", "deprel")] == [heads, relations]


def test_a_sign_that_is_put_in_keeps_the_tree():
    fields = {"upos": list("ABC"), "deprel": ["a", "", "c"], "head": ["3", "", "1"]}
    found = _with_word(Sentence(list("abc"), fields["upos"], fields=fields), 1, "7", "NUM")
    assert (found.words, found.tags, found.fields["head"]) == (list("a7bc"), ["A", "NUM", "B", "C"], ["4", "", "", "1"])


def right_heads(sentence):
    """The subject and the object hang from the verb, which is last, and an adjective follows its noun."""
    verb = len(sentence.words) - 1
    return [str({"VERB": 0, "ADJ": place}.get(tag, verb)) for place, tag in enumerate(sentence.tags)]


def test_trees_and_features_are_carried_and_can_be_trained_on(cli, bitext, tmp_path):
    file = tmp_path / "a.conllu"
    assert cli("project", bitext, "--fields", "all", "--fast", "--output", file)[0] == 0
    found = mtls_hf.read_labelled(file, fields="all")
    right = [head for _, one, _ in invented_pairs(150) for head in right_heads(one)]
    pairs = [
        pair for pair in zip((head for one in found for head in one.fields["head"]), right, strict=True) if pair[0]
    ]
    assert sum(ours == theirs for ours, theirs in pairs) > 0.9 * len(pairs) > 0.7 * len(right)
    assert "Number=Sing" in found[0].fields["feats"]
    record = mtls_hf.finetune(train=file, fields="all", output=tmp_path / "model", fast=True, max_steps=1)
    assert record["train"]["sentences"] == 150
    assert "cannot be carried across" in refusal(cli("project", bitext, "--fields", "upos,lemma", "--fast"))


def test_a_tagged_word_without_carried_features_gets_those_of_its_like():
    fields = {"upos": ["N", "N", "N", "N", "N", "V", ""], "feats": ["A=1", "A=1", "A=2", "", "", "", ""]}
    complete_features([Sentence("a b cats Cats x y z".split(), fields["upos"], fields=fields)])
    assert fields["feats"] == ["A=1", "A=1", "A=2", "A=2", "A=1", "_", ""]


def test_a_field_that_does_not_come_across_is_refused(cli, tmp_path):
    (tmp_path / "a.txt").write_text("The old farmer sells honey today ||| ⲁⲃ ⲅⲇ ⲉⲍ ⲏⲑ ⲓⲕ ⲗⲙ 7\n", "utf-8")
    result = cli("adapt", "--bitext", tmp_path / "a.txt", "--fields", "all", "--fast", "--output", tmp_path / "model")
    assert "no label of 'feats' could be carried" in refusal(result)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Jesus wept.", "eng"),
        ("She went to the market with his old brother, and they bought honey.", "eng"),
        ("Er weiß nicht, was in dem Haus war. Die Kinder spielen in dem Garten, und sie fragen, was er will.", "deu"),
    ],
)
def test_the_language_of_a_short_first_side(text, language):
    assert source_tagger(None, None, True, text).language == language


def test_the_first_side_may_be_any_language_of_the_ready_model_but_no_other(cli, bitext, tmp_path):
    rows = (line.split("\t")[::-1] for line in bitext.read_text(encoding="utf-8").splitlines())
    unknown = str.maketrans({point: point - 0x2C80 + 0x13A0 for point in range(0x2C80, 0x2CD0)})
    (tmp_path / "a.txt").write_text("".join(" ||| ".join(row) + "\n" for row in rows).translate(unknown), "utf-8")
    assert "first side of the bitext is in none" in refusal(cli("project", tmp_path / "a.txt", "--fast"))
    pairs = "Los niños juegan en el jardín de la casa. ||| ⲁⲃ ⲅⲇ.\nEl barco sale del puerto por la mañana. ||| ⲉⲍ ⲏⲑ.\n"
    (tmp_path / "b.txt").write_text(pairs * 5, "utf-8")
    status, output, messages = cli("project", tmp_path / "b.txt", "--fast")
    assert (status, "in Spanish" in messages, "# source_text = Los niños" in output) == (0, True, True)


def test_a_translation_is_enough_for_a_parser(cli, bitext, tmp_path):
    command = (
        "adapt",
        "--bitext",
        bitext,
        "--fields",
        "all",
        "--fast",
        "--output",
        tmp_path / "model",
        "--max-steps",
        60,
    )
    assert cli(*command)[0] == 0
    test = [sentence for _, sentence, _ in invented_pairs(30, 1)]
    assert mtls_hf.evaluate(tmp_path / "model", write_columns(tmp_path / "test.txt", test))["score"] > 95
    parsed = mtls_hf.Tagger.from_pretrained(tmp_path / "model").annotate([one.words for one in test])
    assert sum(ours.fields["head"] == right_heads(one) for ours, one in zip(parsed, test, strict=True)) > 25
    card = (tmp_path / "model" / "README.md").read_text(encoding="utf-8")
    assert "model-made labels" in card and "UD_English-EWT" in card
    assert "already finished" in cli(*command)[2]


def test_gold_sentences_overrule_the_translation(bitext, tmp_path):
    def with_own_tag(count, seed):
        sentences = (one for _, one, _ in invented_pairs(count, seed))
        return [Sentence(one.words, [tag.replace("ADJ", "STATIVE") for tag in one.tags]) for one in sentences]

    record = mtls_hf.adapt(bitext=bitext, train=with_own_tag(10, 2), output=tmp_path / "model", fast=True, max_steps=60)
    assert (record["train"]["sentences"], record["text"]["sentences"]) == (10, 150)
    assert mtls_hf.evaluate(tmp_path / "model", write_columns(tmp_path / "test.txt", with_own_tag(30, 1)))["score"] > 95


def test_words_are_split_like_a_labelled_file(tmp_path):
    pairs = invented_pairs(150)
    rows = (f"{' '.join(english)}\t{''.join(other.words).replace('ⲁ', 'ⲁ̄')}\n" for english, other, _ in pairs)
    (tmp_path / "a.tsv").write_text("".join(rows), encoding="utf-8")
    examples = (
        "".join(f"{n}\t{word}\t_\tX" + "\t_" * 5 + "\tSpaceAfter=No\n" for n, word in enumerate(other.words, 1)) + "\n"
        for _, other, _ in invented_pairs(60, 1)
    )
    (tmp_path / "like.conllu").write_text("".join(examples), encoding="utf-8")
    mtls_hf.project(tmp_path / "a.tsv", fast=True, split_like=tmp_path / "like.conllu", output=tmp_path / "a.conllu")
    assert [one.words for one in mtls_hf.read_labelled(tmp_path / "a.conllu")] == [other.words for _, other, _ in pairs]


def test_entities_of_another_tagger_are_carried_across(tmp_path, bitext):
    def with_names(words, tags):
        return Sentence(words, ["B-PER" if tag else "O" for tag in tags])

    train = [with_names(words, [w[0].isupper() and w != "The" for w in words]) for words, _, _ in invented_pairs(40)]
    mtls_hf.finetune(train=train, output=tmp_path / "english", fast=True, max_steps=30)
    mtls_hf.adapt(tmp_path / "english", output=tmp_path / "model", bitext=bitext, max_steps=40)
    test = [with_names(one.words, [tag == "PROPN" for tag in one.tags]) for _, one, _ in invented_pairs(30, 1)]
    assert mtls_hf.evaluate(tmp_path / "model", write_columns(tmp_path / "test.txt", test))["score"] == 100


def test_the_backbone_carries_the_ready_model_into_a_language_that_it_knows(tmp_path):
    (tmp_path / "a.tsv").write_text("I see a house.\tЯ вижу дом.\nShe loves cats.\tОна любит кошек.\n" * 3, "utf-8")
    record = mtls_hf.adapt(bitext=tmp_path / "a.tsv", fields="all", output=tmp_path / "model")
    assert (record["transfer"], record["alignment"]) == (True, "combined")
    (found,) = mtls_hf.Tagger.from_pretrained(tmp_path / "model").annotate("Он купил две старые лодки в Москве.")
    assert found.tags == "PRON VERB NUM ADJ NOUN ADP PROPN PUNCT".split()
    assert found.fields["head"][:5] == ["2", "0", "5", "5", "2"]
