"""The saved splitter is published, so it must not depend on the numbers and addresses that it was trained on."""

import numpy as np
import pytest
from splitting_support import CHARACTERS, trained, words

from mtls_hf.split.lexicon import word_keys
from mtls_hf.split.passage import PADDING, Passage
from mtls_hf.split.splitter import Splitter
from mtls_hf.training.splitter import learning

ORDINARY = ["We did+n't call|, so write to us|.", "Vino del=de+el mar|.", "我|住|在|北京|。", "Pay 1|st or 20|-|30|."]


def saved_with(notation):
    return trained(*ORDINARY, *[notation] * 3).to_json()


def is_in_lexicon(saved, word):
    passage = Passage(list(word), CHARACTERS)
    key = word_keys(passage, np.array([PADDING]), np.array([PADDING + len(word)]))
    return key[0] in Splitter.from_json(saved, CHARACTERS).models[0].lexicon.keys


def test_a_planted_number_is_not_found_by_guessing_it(monkeypatch):
    assert not is_in_lexicon(saved_with("My code is 482913|."), "482913")
    assert is_in_lexicon(saved_with("My code is 482913|."), "code")
    monkeypatch.setattr(learning, "mask", lambda *arguments: None)
    assert is_in_lexicon(saved_with("My code is 482913|."), "482913")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("My code is 482913|.", "My code is 770051|."),
        ("Call 55|-|12 34|.", "Call 90|-|87 66|."),
        ("Code ४८२९१३|.", "Code ७७००५१|."),
        ("Key x7Kp2q|.", "Key b1Zz9a|."),
        ("Vino 4829al=4829a+el mar|.", "Vino 7700al=7700a+el mar|."),
        ("Ask jo.berg@acme.se|.", "Ask al.wong@zinc.fi|."),
        ("Ask jo|@|acme|.|se now|.", "Ask al|@|zinc|.|fi now|."),
        ("Ask иван@почта.рф|.", "Ask олег@школа.ру|."),
        ("Ask @berg|.", "Ask @wong|."),
        ("See https://acme.se/plan|.", "See https://zinc.fi/memo|."),
        ("See /home/berg/plan|.", "See /data/wong/memo|."),
        ("我|住|在|4|8|2|9|。", "我|住|在|7|7|0|0|。"),
        ("我|住|在|四|八|二|九|。", "我|住|在|七|七|五|一|。"),
    ],
)
def test_the_saved_file_is_the_same_whatever_the_secret(one, other):
    # So no attack on the lexicon, the rules or the weights can tell one from the other.
    assert saved_with(one) == saved_with(other)


def test_an_address_made_of_common_pieces_is_masked_too():
    others = [f"Ask ann@{letter * 3}.org or {letter * 3}@acme.org|." for letter in "abcdefghij"]
    assert not is_in_lexicon(trained(*ORDINARY, *others, "Ask ann@acme.org|.").to_json(), "ann@acme.org")


def test_how_numbers_and_addresses_are_cut_is_still_learned():
    splitter = trained(*(f"Send {n}|kg on 0{n % 9}-{n} to u{'abcdefg'[n % 7] * 3}@site.org|." for n in range(10, 70)))
    assert words(splitter, "Send 85kg on 03-99 to ann@home.net.") == "Send 85 kg on 03-99 to ann@home.net .".split()
