import json
from collections import Counter

from support import english, invented_sentences

import mtls_hf
from mtls_hf import MTLSTokenizer, Sentence
from mtls_hf.text.fields import Field, decide_field
from mtls_hf.training.corpus.disguise import SENTENCES_PER_COPY, Disguiser, needs_disguises

NAMED = Sentence(["The", "ferry", "met", "Anna", "'s", "ferry", "in", "1999", "."], list("abcdebfgh"))


def copies(processor, sentence, steps=60):
    disguiser = Disguiser(
        processor, [sentence, Sentence(["the"], sentence.tags[:1])], decide_field(Counter(sentence.tags)), seed=0
    )
    return [copy for step in range(steps) for copy in disguiser.copies([sentence] * SENTENCES_PER_COPY, step)]


def test_only_the_backbones_own_language_is_disguised(bert):
    processor, words = MTLSTokenizer.from_backbone(bert), english(1)[0].words
    assert needs_disguises(processor.word_tokenizer, words)
    assert not needs_disguises(processor.word_tokenizer, invented_sentences(1, seed=0)[0].words)
    assert not needs_disguises(processor.word_tokenizer, ["kalevala", "laulaa"])
    for preset in ("plain", "glyph"):
        assert not needs_disguises(MTLSTokenizer.from_backbone(bert, preset).word_tokenizer, words)


def test_a_copy_keeps_each_tag_with_its_word(processor):
    made = copies(processor, NAMED)
    assert len(made) == 60
    assert len({tuple(copy.tags) for copy in made}) > 50
    for copy in made:
        word_of = dict(zip(copy.tags, copy.words, strict=True))
        assert Counter(copy.tags) == Counter(NAMED.tags)
        assert (word_of["g"], copy.words[-1]) == ("1999", ".")
        assert not word_of["d"].islower()
        assert (
            len(
                {
                    word.casefold().replace("ı", "i")
                    for word, tag in zip(copy.words, copy.tags, strict=True)
                    if tag == "b"
                }
            )
            == 1
        )
        assert "ferry" not in copy.words
    assert len({script for copy in made for script in processor.characters.letter_scripts("".join(copy.words))}) > 10


def test_half_of_the_copies_put_a_verb_last_and_have_few_function_words(processor):
    tags = ["PRON", "AUX", "VERB", "DET", "NOUN", "ADP", "DET", "ADJ", "NOUN", "PUNCT"]
    made = copies(processor, Sentence("She has seen the ferry in the old port .".split(), tags), steps=200)
    shortened = [copy for copy in made if len(copy.tags) < len(tags)]
    assert 80 < len(shortened) < 120
    for copy in shortened:
        assert copy.tags[-2:] == ["VERB", "PUNCT"]
        assert Counter(["VERB", "NOUN", "ADJ", "NOUN"]) < Counter(copy.tags) < Counter(tags)
        assert len(copy.words) == len(copy.tags)


def test_entities_keep_their_order(processor):
    sentence = Sentence(["to", "New", "York", "now"], ["O", "B-LOC", "I-LOC", "O"])
    assert {tuple(copy.tags) for copy in copies(processor, sentence)} == {tuple(sentence.tags)}


def test_a_multilingual_vocabulary_gets_copies_only_in_scripts_that_it_lacks(bert):
    processor = MTLSTokenizer.from_backbone(bert)
    processor.word_tokenizer.known_scripts = frozenset({"Latn", "Cyrl", "Grek"})
    text = "".join(word for copy in copies(processor, NAMED) for word in copy.words)
    assert processor.characters.letter_scripts(text) & {"Latn", "Cyrl", "Grek", "Copt"} == {"Copt"}


def test_copies_depend_on_the_seed_and_the_step_alone(processor):
    first, second = (Disguiser(processor, [NAMED], Field("xpos", False), seed=3) for _ in range(2))
    first.copies([NAMED] * 8, 0)
    assert first.copies([NAMED] * 8, 1) == second.copies([NAMED] * 8, 1) != second.copies([NAMED] * 8, 2)


def test_an_english_tagger_carries_over_to_a_script_that_it_never_saw(bert, tmp_path):
    options = {"max_steps": 200, "learning_rate": 3e-4}
    mtls_hf.finetune(backbone=bert, train=english(200), output=tmp_path, **options)
    georgian = [["სახლებისთვის", "ზე", "მდინარეების", "და", "ქალაქებში", "თუ", "წიგნებიდან", "."]]
    assert mtls_hf.Tagger.from_pretrained(tmp_path).tag(georgian) == [[*["NOUN", "ADP"] * 3, "NOUN", "PUNCT"]]
    assert json.loads((tmp_path / "training.json").read_bytes())["disguised_copies"]


def test_the_copies_can_be_left_out(bert, tmp_path):
    record = mtls_hf.finetune(backbone=bert, train=english(8), output=tmp_path, max_steps=1, disguise=False)
    assert not record["disguised_copies"]
