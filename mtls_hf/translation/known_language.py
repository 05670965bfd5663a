"""Whether XLM-R knows a text, judged from the text alone.

Its scripts are not enough: XLM-R has Latin letters, but no Wolof. A model that knows a language guesses hidden pieces
far better when the other words stand in their order than when they are shuffled, and one that does not gains nothing.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, repeat
from random import Random
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from transformers import AutoModelForMaskedLM

from mtls_hf.backbones.catalogue import XLM_R
from mtls_hf.backbones.choice import has_script
from mtls_hf.backbones.loading import Backbone, fetched
from mtls_hf.backbones.trimming import usual_scripts

_LEAST_GAIN = 1.0  # in log-probability. Languages that XLM-R has learned gain 1.5 to 3.6, and others 0.5 or less
_HIDDEN_WORDS, _WORDS_PER_HIDDEN = 80, 5
_SHORTEST, _LONG_ENOUGH, _LONGEST, _MOST_PIECES = 4, 12, 30, 12


class Verdict(NamedTuple):
    is_known: bool
    scripts: list[str]  # those whose pieces a tagger needs; none if XLM-R lacks the text's script
    reason: str


class Probe:
    """Judges any number of texts, and loads XLM-R for the first that is in one of its scripts."""

    def __init__(self, offline: str) -> None:
        """`offline` is the option that does without the download."""
        self.backbone, self._offline = Backbone.pinned(XLM_R), offline

    @cached_property
    def model(self) -> Any:
        return fetched(XLM_R, self._offline).load_model(AutoModelForMaskedLM)

    def judge(self, sentences: Sequence[Sequence[str]]) -> Verdict:
        if not has_script(XLM_R, sentences):
            return Verdict(False, [], "No backbone is used, since XLM-R lacks the script of most of the words.")
        needed = sorted({"Latn", *usual_scripts(sentences).keys() & XLM_R.scripts})
        if (gain := word_order_gain(self.model, self.backbone.tokenizer, sentences)) is None:
            return Verdict(True, needed, "XLM-R is used, since it has the script. The sentences are too short to test.")
        if gain < _LEAST_GAIN:
            return Verdict(False, needed, "No backbone is used, since XLM-R does not seem to know this language.")
        return Verdict(True, needed, "XLM-R is used, frozen, since it knows this language.")


@torch.no_grad()
def word_order_gain(model: Any, tokenizer: Any, sentences: Sequence[Sequence[str]]) -> float | None:
    """By how much a hidden piece's log-probability is higher in its sentence than among the same words shuffled."""
    random = Random(0)
    states: tuple[list[torch.Tensor], ...] = [], []
    answers: list[int] = []
    for words in _sample(sentences, random):
        pieces = [ids[:_MOST_PIECES] for ids in tokenizer(words, add_special_tokens=False)["input_ids"]]
        candidates = [index for index, word in enumerate(words) if pieces[index] and _has_letters(word)]
        hidden = random.sample(candidates, min(len(candidates), 1 + len(words) // _WORDS_PER_HIDDEN))
        for index in hidden:
            answers.append(pieces[index][-1])
            pieces[index][-1] = tokenizer.mask_token_id
        for found, order in zip(states, (range(len(words)), random.sample(range(len(words)), len(words))), strict=True):
            ids, ends = [tokenizer.cls_token_id], {}
            for index in order:
                ids += pieces[index]
                ends[index] = len(ids) - 1
            row = model.base_model(torch.tensor([[*ids, tokenizer.sep_token_id]])).last_hidden_state[0]
            found.append(row[[ends[index] for index in hidden]])
        if len(answers) >= _HIDDEN_WORDS:
            break
    if not answers:
        return None
    ordered, shuffled = (F.cross_entropy(model.lm_head(torch.cat(found)), torch.tensor(answers)) for found in states)
    return (shuffled - ordered).item()


def _has_letters(word: str) -> bool:
    return any(map(str.isalpha, word))


def _sample(sentences: Sequence[Sequence[str]], random: Random) -> Iterator[list[str]]:
    """Longer sentences first, since a list of names has little order to know. A few are used several times."""
    usable = [list(words[:_LONGEST]) for words in sentences if len(words) >= _SHORTEST]
    random.shuffle(usable)
    usable.sort(key=lambda words: -min(sum(map(_has_letters, words)), _LONG_ENOUGH))
    return chain.from_iterable(repeat(usable, _WORDS_PER_HIDDEN))
