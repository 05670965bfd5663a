from itertools import product

import numpy as np
import pytest
import torch
from support import SMALL_CONTEXT

from mtls_hf import MTLSConfig, Sentence
from mtls_hf.heads.base import IGNORED_LABEL
from mtls_hf.heads.spanning_tree import best_parents, find_broken
from mtls_hf.heads.trees import TreeHead
from mtls_hf.model.scaled import reset_own_weights
from mtls_hf.text.fields import Field

HEAD = TreeHead(Field("deprel", False), ["dep", "obj", "root"])


def is_tree(parents):
    roots = [word for word, parent in enumerate(parents) if word == parent]
    reached = set(roots)
    while new := {word for word, parent in enumerate(parents) if parent in reached} - reached:
        reached |= new
    return len(roots) == 1 and len(reached) == len(parents)


def random_scores(words):
    config = MTLSConfig.from_backbone(None, "fast", **SMALL_CONTEXT)
    reset_own_weights(network := HEAD.network(config))
    return network.eval()(3 * torch.randn(words, config.output_size)).detach(), config


@pytest.mark.parametrize("has_compiled_library", [True, False])
@pytest.mark.parametrize("size", [1, 2, 3, 5])
def test_the_tree_is_the_best_of_all_that_have_one_root(size, has_compiled_library, monkeypatch):
    if not has_compiled_library:
        monkeypatch.setattr("mtls_hf.heads.spanning_tree.chu_liu_edmonds", None)
    trees = np.array([parents for parents in product(range(size), repeat=size) if is_tree(parents)])
    random = np.random.default_rng(size)
    for spread in [0.3, 3, 30] * 15:
        scores = random.normal(0, spread, (size, size)) + spread * np.eye(size)  # which tempts it to several roots
        assert best_parents(scores).tolist() == trees[scores[range(size), trees].sum(1).argmax()].tolist()


def test_a_sentence_of_any_length_is_one_tree_and_only_its_root_is_called_so(monkeypatch):
    monkeypatch.setattr("mtls_hf.heads.trees.LONGEST_PART", 20)
    lengths = [1, 0, 20, 70]
    columns = HEAD.answer(random_scores(sum(lengths))[0].numpy(), [["a"] * length for length in lengths]).columns
    assert [head == "0" for head in columns["head"]] == [relation == "root" for relation in columns["deprel"]]
    for heads in np.split(np.array(columns["head"], int), np.cumsum(lengths))[:-1]:
        assert not len(heads) or is_tree([head - 1 if head else word for word, head in enumerate(heads)])


def test_every_way_not_to_be_a_tree_is_found():
    ways = list(product(range(4), repeat=4))
    starts = 4 * np.arange(len(ways))
    broken = find_broken((np.array(ways) + starts[:, None]).flatten(), starts.tolist())
    assert broken == [number for number, parents in enumerate(ways) if not is_tree(parents)]


def test_an_answers_probability_is_the_one_that_training_gives_it():
    scores, config = random_scores(30)
    head = TreeHead(HEAD.field, ["dep", "obj", "nsubj"])  # with no root label, which only answers rule out
    columns, chances = head.answer(scores.numpy(), [["a"] * 30], with_chances=True)
    loss = head.loss(scores, torch.tensor(head.targets(["a"] * 30, columns)), [30], config)
    assert -np.log(chances).sum() == pytest.approx(loss.item(), rel=1e-4)


def test_a_missing_head_and_one_outside_the_window_give_no_loss():
    scores, config = random_scores(3)
    columns = {"head": ["2", "0", "", "1"], "deprel": ["obj", "root", "dep", ""]}
    targets = HEAD.targets(list("abcd"), columns)
    assert targets == [[0, 1, 1], [0, 0, 2], [IGNORED_LABEL] * 3, [3, 0, IGNORED_LABEL]]

    def loss(rows):
        return HEAD.loss(scores, torch.tensor(rows), [3], config)

    assert loss(targets[1:]) == loss([targets[1], targets[2], targets[2]]) > 0 == loss([targets[2]] * 3)


def test_the_loss_of_a_sentence_is_the_same_beside_a_longer_one():
    scores, config = random_scores(7)
    targets = torch.tensor([[0, 1, 1], [0, 0, 2], [0, 0, 2], *[[1, 0, 0]] * 4])
    apart = HEAD.loss(scores[:2], targets[:2], [2], config) + HEAD.loss(scores[2:], targets[2:], [5], config)
    torch.testing.assert_close(HEAD.loss(scores, targets, [2, 5], config), apart)


def test_a_part_of_a_sentence_renumbers_its_heads():
    sentence = Sentence(list("abcd"), list("ABCD"), fields={"head": ["3", "1", "0", "3"], "lemma": list("abcd")})
    assert sentence.part(1, 4, ["head"]).fields == {"head": ["", "0", "2"]}
