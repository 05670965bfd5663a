from collections import Counter
from random import Random

from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.training.corpus.alphabets import made_up_words


def test_made_up_words_are_distinct_each_in_one_script_and_in_none_that_is_known():
    characters = bundled_fonts().characters
    words = made_up_words(characters, {"Latn", "Hang"}, 2000, Random(0))
    assert words == made_up_words(characters, {"Latn", "Hang"}, 2000, Random(0))
    assert len(words) == len(set(words)) > 1900
    scripts = Counter(script for word in words for script in characters.letter_scripts(word))
    assert scripts.total() == len(words)
    assert scripts.most_common(1)[0][0] == "Hani"
    assert {"Copt", "Taml", "Ethi"} <= scripts.keys()
    assert not {"Latn", "Hang"} & scripts.keys()
