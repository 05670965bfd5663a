"""An invented language with all of a treebank's fields, and new stems in nearly every sentence."""

import random

import numpy as np

from mtls_hf import Sentence
from mtls_hf.heads.lemmas import LemmaHead
from mtls_hf.text.fields import Field
from mtls_hf.text.lemma_rules import CASINGS

_LETTERS = "бвгдзклмнпрст"


def invented_treebank(count, seed):
    """Subject, verb and object. An adjective comes last but belongs to the subject, so its arc crosses others."""
    rng = random.Random(seed)
    return "".join(_sentence(rng, number) for number in range(1, count + 1))


def _sentence(rng, number):
    subject, verb, thing, quality = ("".join(rng.choices(_LETTERS, k=3)) for _ in range(4))
    is_name, is_plural = rng.random() < 0.4, rng.random() < 0.5
    number_feature = f"Number={'Plur' if is_plural else 'Sing'}"
    rows = [
        [f"{subject.title()}ян", f"{subject.title()}ян", "PROPN", "N", "_", 2, "nsubj"]
        if is_name
        else [f"{subject.title()}а", f"{subject}а", "NOUN", "N", "Case=Nom", 2, "nsubj"],
        [f"по{verb}ил", f"{verb}ить", "VERB", "V", "Tense=Past", 0, "root"],
    ]
    if rng.random() < 0.7:
        rows.append([thing + "уы"[is_plural], f"{thing}а", "NOUN", "N", f"{number_feature}|Case=Acc", 2, "obj"])
    if rng.random() < 0.5:
        rows.append([f"{quality}ая", f"{quality}ый", "ADJ", "A", "_", 1, "amod:far"])
    text = " ".join(row[0] for row in rows) + "."
    lines = [f"# sent_id = {number}", f"# text = {text}"]
    for index, row in enumerate([*rows, [".", ".", "PUNCT", "P", "_", 2, "punct"]], 1):
        misc = f"NER={'B-PER' if row[2] == 'PROPN' else 'O'}" + "|SpaceAfter=No" * (index == len(rows))
        lines.append("\t".join(map(str, [index, *row, "_", misc])))
    return "\n".join(lines) + "\n\n"


def blanked(conllu, columns, in_sentence=lambda number: True):
    """With `_` in these columns, counted from 0."""

    def line_of(line, number):
        cells = line.split("\t")
        is_chosen = len(cells) == 10 and in_sentence(number)
        return "\t".join("_" if is_chosen and column in columns else cell for column, cell in enumerate(cells))

    sentences = enumerate(conllu.split("\n\n"))
    return "\n\n".join("\n".join(line_of(line, number) for line in text.split("\n")) for number, text in sentences)


def fitted(*pairs):
    """A head for the lemmas of these words, which are one sentence."""
    words, lemmas = map(list, zip(*pairs, strict=True))
    return LemmaHead(Field("lemma", False)).fitted_to([Sentence(words, lemmas, fields={"lemma": lemmas})])


def candidates(head, word):
    return [rule for rule in head.targets([word], {"lemma": [word]})[0][2:] if rule >= 0]


def lemma_by(head, word, lemma):
    """What the head answers, if its network has learned all that this `lemma` teaches."""
    casing, count, rule, *_ = head.targets([word], {"lemma": [lemma]})[0]
    if count < 1 or casing < 0:
        return None
    scores = np.zeros((1, len(CASINGS) + len(head.labels)), np.float32)
    scores[0, [casing, len(CASINGS) + rule]] = 100
    return head.answer(scores, [[word]]).columns["lemma"][0]
