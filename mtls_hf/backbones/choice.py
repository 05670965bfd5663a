"""Which frozen backbone helps with some labels, if any. A linear tagger tries it on a sample, beside spelling alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from mtls_hf.backbones.catalogue import LABSE, KnownBackbone
from mtls_hf.backbones.loading import Backbone, fetched
from mtls_hf.backbones.scripts import has_script
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.text.characters import nfc
from mtls_hf.text.spelling import spelling_hashes

FROZEN_LAYERS = 8  # the upper ones are made for the backbone's own task, and tell less of a word's grammar
FOR_SPEED = "No backbone is used, for speed."
TRIED_WORDS = 2000
_FEWEST_TRIED_WORDS = 300
_LEAST_GAIN = 0.04  # between the gains of unknown languages, 0 or less, and those of known ones, 0.09 or more
_LONGEST, _MOST_PIECES = 60, 8  # words of a sentence and pieces of a word, so that it fits the backbone
_RIDGE, _NEIGHBOUR_WEIGHT = 0.2, 0.15
OFFLINE = "--fast, or give a copy of it with --backbone FOLDER --preset frozen"

Words = Sequence[Sequence[str]]


class Choice(NamedTuple):
    backbone: KnownBackbone | None
    reason: str
    opened: Backbone | None = None  # if it was tried


def choose_backbone(
    sentences: Words, labels: Words = (), candidates: Sequence[KnownBackbone] = (LABSE,), **hub_options: Any
) -> Choice:
    """`labels` are those of a sample of about `TRIED_WORDS` words. With too few, the script alone decides."""
    first, usable = candidates[0], [one for one in candidates if has_script(one, sentences)]
    if not usable:
        return Choice(None, f"No backbone is used, since {first.title} lacks the script of most of the words.")
    sentences, given = [words[:_LONGEST] for words in sentences], [label for own in labels for label in own[:_LONGEST]]
    if sum(map(bool, given)) < _FEWEST_TRIED_WORDS or len({*given} - {""}) < 2:
        return Choice(
            usable[0],
            f"{usable[0].title} has the script, so it is used. There are too few labels to test it.",
        )
    spelling, gains = _spelling_likeness(sentences), {}
    opened = {known: fetched(known, OFFLINE, **hub_options) for known in usable}
    alone, shuffled = _error(spelling, given), torch.randperm(len(given), generator=torch.Generator().manual_seed(0))
    for known, backbone in opened.items():
        states = _state_likeness(backbone, sentences)
        # Where spelling tells little, even the wrong words' vectors help, by making the tagger less sure.
        right, wrong = (_error((spelling + own) / 2, given) for own in (states, states[shuffled][:, shuffled]))
        gains[known] = 1 - right / min(alone, wrong)
    best = max(gains, key=gains.__getitem__)
    others = "".join(f", and {one.title} by {max(0, gain):.0%}" for one, gain in gains.items() if one != best)
    test = f"on a sample of your labels, it lowers a simple tagger's error by {max(0, gains[best]):.0%}{others}"
    if gains[best] < _LEAST_GAIN:
        return Choice(None, f"No backbone is used, since {best.title} knows too little of this language: {test}.")
    return Choice(best, f"{best.title} is used, frozen, since it knows this language: {test}.", opened[best])


def _error(likeness: Tensor, labels: list[str]) -> float:
    """The squared error of ridge regression on each labelled word, when it has learned from all the others."""
    kept, ids = torch.tensor(list(map(bool, labels))), {label: n for n, label in enumerate(dict.fromkeys(labels))}
    answers = F.one_hot(torch.tensor([ids[label] for label in labels]))[kept].float()
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(likeness[kept][:, kept] + _RIDGE * torch.eye(len(answers))))
    return (inverse @ (answers - answers.mean(0)) / inverse.diagonal()[:, None]).square().mean().item()


def _spelling_likeness(sentences: Words) -> Tensor:
    """[words, words]: the share of hashes that two words have in common, and a little for their neighbours'."""
    words = [word for sentence in sentences for word in sentence]
    hashes = torch.from_numpy(spelling_hashes(words, bundled_fonts().characters))
    own = torch.zeros(len(words), len(words))
    for column in hashes.T:
        own += (column[:, None] == column) / len(hashes.T)
    return own.lerp((own.roll((1, 1), (0, 1)) + own.roll((-1, -1), (0, 1))) / 2, 2 * _NEIGHBOUR_WEIGHT)


@torch.no_grad()
def _state_likeness(backbone: Backbone, sentences: Words) -> Tensor:
    """[words, words]: the cosines between their first pieces' vectors and between their last ones'."""
    model, tokenizer, ends = backbone.load_model(), backbone.tokenizer, []
    del model.encoder.layer[FROZEN_LAYERS:]
    for words in sentences:
        split = tokenizer(list(map(nfc, words)), add_special_tokens=False)["input_ids"]
        pieces = [ids[:_MOST_PIECES] or [tokenizer.unk_token_id] for ids in split]
        ids = [tokenizer.cls_token_id, *(piece for own in pieces for piece in own), tokenizer.sep_token_id]
        states, sizes = model(torch.tensor([ids])).last_hidden_state[0], torch.tensor(list(map(len, pieces)))
        ends.append(torch.cat([states[sizes.cumsum(0) - sizes + 1], states[sizes.cumsum(0)]], dim=1))
    vectors = F.normalize(torch.cat(ends) - torch.cat(ends).mean(0))
    return vectors @ vectors.T
