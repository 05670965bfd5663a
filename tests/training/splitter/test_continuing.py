"""A splitter that learns from more sentences keeps what it knew."""

import json
import random
from functools import cache

import numpy as np
import pytest
from splitting_support import CHARACTERS, sentence, trained, words

from mtls_hf.errors import MTLSError
from mtls_hf.split.lexicon import Lexicon
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.splitter import train_splitter
from mtls_hf.training.splitter.examples import TaggedWord
from mtls_hf.training.splitter.lexicons import learn_lexicons


def language(letters, count, seed, joint="+", space=" "):
    """Words of random letters are written in pairs, so only what was learned of each word tells where they part."""
    rng = random.Random(letters)
    vocabulary = ["".join(rng.choices(letters, k=rng.randint(3, 6))) for _ in range(60)]
    rng = random.Random(seed)
    return [space.join(joint.join(rng.choices(vocabulary, k=2)) for _ in range(3)) + "|." for _ in range(count)]


def coptic(count, seed):
    return language("ⲁⲃⲅⲇⲉⲍⲏⲑⲓⲕⲗⲙ", count, seed)


def chinese(count, seed):
    return language("天地玄黄宇宙洪荒日月盈辰", count, seed, "|", "|")


def share_right(splitter, notations):
    gold = list(map(sentence, notations))
    texts = ["".join(token.form + " " * token.space_after for token in each.surface) for each in gold]
    return sum(words(splitter, text) == each.words for text, each in zip(texts, gold, strict=True)) / len(gold)


@cache
def known():
    return trained(*coptic(150, 0), "Vino del=de+el mar|.")


def test_a_few_more_sentences_do_not_replace_it():
    assert share_right(trained(*coptic(3, 1)), coptic(50, 2)) < 0.2
    assert share_right(trained(*coptic(3, 1), known=known()), coptic(50, 2)) > 0.95


def test_many_more_sentences_teach_what_a_few_could_not():
    assert share_right(trained(*coptic(150, 0), known=trained(*coptic(3, 1))), coptic(50, 2)) > 0.95


def test_a_correction_is_learned_and_the_rest_is_kept():
    first, second = sentence(coptic(1, 5)[0]).words[:2]
    text = f"{first}{second} {second}{first}."
    assert words(known(), text) == [first, second, second, first, "."]
    corrected = trained(f"{first}{second} {second}+{first}|.", known=known())
    assert words(corrected, text) == [first + second, second, first, "."]
    assert share_right(corrected, coptic(50, 2)) > 0.9


def test_another_script_is_learned_beside_the_first_and_saved_with_it():
    saved = trained(*chinese(150, 0), known=known()).to_json()
    both = Splitter.from_json(saved, CHARACTERS)
    assert share_right(both, chinese(50, 2)) > 0.95 > 0.2 > share_right(known(), chinese(50, 2))
    assert share_right(both, coptic(50, 2)) == share_right(known(), coptic(50, 2))
    with pytest.raises(MTLSError, match="damaged"):
        Splitter.from_json(json.dumps(json.loads(saved) | {"further_models": [{}]}), CHARACTERS)


def test_sentences_that_it_has_seen_before_are_still_read_without_their_own_words():
    # Otherwise every word would be known in training, and it would unlearn how to guess at new ones.
    examples = [[TaggedWord(key, "X", 0, 1) for key in keys] for keys in ([1, 2], [1, 3])]
    first, _ = learn_lexicons(examples, Lexicon(*np.zeros((3, 0), np.int64), unit_cost=20))
    again, held_out = learn_lexicons(examples, first)
    assert [lexicon.keys.tolist() for lexicon in (again, *held_out)] == [[1, 2, 3], [1, 3], [1, 2]]


def test_expansions_are_kept_added_and_corrected():
    more = trained("Voy al=a+el mar|.", known=known())
    assert words(more, "del al") == ["de", "el", "a", "el"]
    assert words(trained("Vino del mar|.", known=more), "del al") == ["del", "a", "el"]


@pytest.mark.parametrize("count", [0, 200])
def test_lists_of_words_do_not_unteach_how_they_are_written_together(count):
    lists = [Sentence(each.words, ["O"] * len(each.words)) for each in map(sentence, coptic(count, 3))]
    assert train_splitter(lists, CHARACTERS, known()).to_json() == known().to_json()
