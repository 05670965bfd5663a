"""Simple English, and its translation into an invented language with Coptic letters, no articles and the verb last."""

import random

from mtls_hf import Sentence

NOUNS = "farmer sister cousin house wall letter map storm road harbour".split()
VERBS = "sells keeps writes gave made".split()
ADJECTIVES = "old small warm empty".split()
NAMES = "Mary Peter John".split()
_ENDINGS = {"NOUN": "ⲟⲥ", "VERB": "ⲧϥ", "ADJ": "ⲱⲛ", "PROPN": "ⲏⲗ"}
_COPTIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "ⲁⲃⲅⲇⲉⲍⲏⲑⲓⲕⲗⲙⲛⲝⲟⲡⲣⲥⲧⲩⲫⲭⲯⲱϣϥ")


def translated(word, tag):
    return word.lower()[::-1].translate(_COPTIC) + _ENDINGS[tag]


def invented_pairs(count, seed=0):
    """Each has the English words, the tagged translation and the right links."""
    rng, pairs = random.Random(seed), []
    for _ in range(count):
        one, other = rng.sample(NOUNS, 2)
        subject = [(rng.choice(NAMES), "PROPN")] if rng.random() < 0.3 else [("The", "DET"), (one, "NOUN")]
        thing = [("the", "DET"), *[(rng.choice(ADJECTIVES), "ADJ")] * (rng.random() < 0.5), (other, "NOUN")]
        english, verb = [*subject, (rng.choice(VERBS), "VERB"), *thing], len(subject)
        order = [verb - 1, *range(len(english) - 1, verb + 1, -1), verb]
        words, tags = [translated(*english[at]) for at in order], [english[at][1] for at in order]
        links = {(at, place) for place, at in enumerate([*order, len(english)])}
        pairs.append(([*(word for word, _ in english), "."], Sentence([*words, "."], [*tags, "PUNCT"]), links))
    return pairs


def write_bitext(path, pairs, with_links=False):
    rows = (
        [" ".join(english), " ".join(other.words), *[" ".join(f"{s}-{t}" for s, t in sorted(links))] * with_links]
        for english, other, links in pairs
    )
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return path
