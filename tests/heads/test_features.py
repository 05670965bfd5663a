from types import SimpleNamespace

import numpy as np
import pytest
import torch

from mtls_hf import MTLSError, Sentence
from mtls_hf.heads.several import all_answers
from mtls_hf.training.planning.head_choice import choose_heads

SEEN = [
    ("NOUN", "Case=Nom|Number=Sing"),
    ("NOUN", "Case=Nom|Number=Plur"),
    ("NOUN", "Case=Acc|Number=Sing"),
    ("VERB", "Number=Sing|Tense=Past"),
    ("PUNCT", "_"),
]


def heads_for(pairs):
    tags, cells = map(list, zip(*pairs, strict=True))
    return choose_heads([Sentence(["x"] * len(tags), tags, fields={"upos": tags, "feats": cells})], ["upos", "feats"])


def scores_for(head, liked):
    return np.array(
        [[liked.get(label.removeprefix("+"), 0 if label == "_" else -20) for label in head.labels]], np.float32
    )


@pytest.mark.parametrize(
    ("tag", "liked", "features"),
    [
        ("NOUN", {"Case=Acc": 9, "Number=Plur": 9}, "Case=Acc|Number=Plur"),  # never seen together
        ("NOUN", {"Case=Acc": 9, "Number=Plur": 9, "Number=Sing": 8, SEEN[2][1]: 0}, SEEN[2][1]),  # too unsure
        ("VERB", {"Case=Acc": 9, "Number=Plur": 9, "Tense=Past": 9}, "Number=Plur|Tense=Past"),
        ("PUNCT", {"Case=Acc": 9}, "_"),
    ],
)
def test_features_are_chosen_key_by_key_and_suit_the_part_of_speech(tag, liked, features):
    heads = heads_for(SEEN)
    scores = [scores_for(heads[0], {tag: 9}), scores_for(heads[1], liked)]
    assert all_answers(heads, lambda _: scores, [0], [["x"]]).columns == {"upos": [tag], "feats": [features]}


def test_the_loss_counts_the_combination_and_each_key():
    head = heads_for(SEEN)[1]
    scores = scores_for(head, {"Case=Nom": np.log(3), "Number=Sing": np.log(4), SEEN[0][1]: 0})
    columns, chances = head.answer(scores, [["x"]], with_chances=True)
    assert (columns["feats"], chances) == (["Case=Nom|Number=Sing"], [pytest.approx(0.5)])
    targets = torch.tensor(head.targets(["x", "y"], {"feats": [*columns["feats"], ""]}))
    loss = head.loss(torch.tensor(scores).repeat(2, 1), targets, [2], SimpleNamespace(label_smoothing=0))
    assert loss.item() == pytest.approx(-np.log(0.5) - 0.03 * np.log(0.6))
    assert head.targets(["x"], {"feats": ["Case=Acc|Number=Plur"]}) == [[-100, 1, 1, 0]]
    with pytest.raises(MTLSError, match="no feature 'Case=Voc'"):
        head.targets(["x"], {"feats": ["Case=Voc|Number=Sing"]})


@pytest.mark.parametrize("cell", ["sg|nom", "Case=Acc|Case=Gen"])
def test_features_without_one_value_for_each_key_are_whole_tags(cell):
    assert cell in heads_for([*SEEN, ("NOUN", cell)])[1].labels
