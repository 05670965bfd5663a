"""Whether XLM-R knows a text, judged from the text alone.

Its scripts are not enough: XLM-R has Latin letters, but no Wolof. A model that knows a language guesses hidden pieces
far better when the other words stand in their order than when they are shuffled, and one that does not gains nothing.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, repeat
from random import Random
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from huggingface_hub import try_to_load_from_cache
from transformers import AutoModelForMaskedLM

from mtls_hf.backbones.catalogue import XLM_R
from mtls_hf.backbones.loading import Backbone
from mtls_hf.backbones.trimming import TrimmedBackbone, usual_scripts
from mtls_hf.errors import MTLSError

logger = logging.getLogger(__name__)

FOR_SPEED = "No backbone is used, for speed."
_OFFLINE = "--fast, or give a copy of it with --backbone FOLDER --preset frozen"
_LEAST_GAIN = 1.0  # in nats. docs/how-it-works.md has the gains of known and unknown languages
_HIDDEN_WORDS, _WORDS_PER_HIDDEN = 80, 5
_SHORTEST, _LONG_ENOUGH, _LONGEST, _MOST_PIECES = 4, 12, 30, 12


class Choice(NamedTuple):
    backbone: str | None
    scripts: list[str]  # those whose pieces a tagger needs; none if XLM-R lacks the text's script
    reason: str


def choose_backbone(sentences: Sequence[Sequence[str]], offline: str = _OFFLINE, **hub_options: Any) -> Choice:
    """`offline` is the option that does without the download."""
    return Probe(offline, **hub_options).choose(sentences)


def picked_backbone(scripts: Iterable[str], **hub_options: Any) -> Backbone:
    """XLM-R with the pieces of a choice's scripts."""
    return TrimmedBackbone(Backbone.pinned(XLM_R, **hub_options), set(scripts))


class Probe:
    """Judges any number of texts, and loads XLM-R for the first that is in one of its scripts."""

    def __init__(self, offline: str, **hub_options: Any) -> None:
        self.backbone, self._offline = Backbone.pinned(XLM_R, **hub_options), offline

    @cached_property
    def model(self) -> Any:
        cache = self.backbone.hub_options.get("cache_dir")
        if try_to_load_from_cache(XLM_R.name, "model.safetensors", cache, XLM_R.revision) is None:
            size = XLM_R.megabytes / 1000
            logger.warning("Downloading %s (%.1f GB, once) to see whether it knows this text.", XLM_R.name, size)
        return self.backbone.load_model(AutoModelForMaskedLM)

    def choose(self, sentences: Sequence[Sequence[str]]) -> Choice:
        scripts = usual_scripts(sentences)
        known = scripts.keys() & XLM_R.scripts
        if 2 * sum(scripts[script] for script in known) <= scripts.total():
            return Choice(None, [], "No backbone is used, since XLM-R lacks the script of most of the words.")
        try:
            gain = word_order_gain(self.model, self.backbone.tokenizer, sentences)
        except MTLSError as error:
            raise MTLSError(
                f"{XLM_R.name} may know this text, but it could not be downloaded. Connect to the network, or do "
                f"without any download with {self._offline}."
            ) from error
        needed = sorted({"Latn", *known})
        if gain is None:
            reason = "XLM-R is used, since it has the script. The sentences are too short to test."
            return Choice(XLM_R.name, needed, reason)
        score = f"it scores {gain:.1f} in a test of word order, where {_LEAST_GAIN} is needed"
        if gain < _LEAST_GAIN:
            return Choice(None, needed, f"No backbone is used, since XLM-R does not know this language: {score}.")
        return Choice(XLM_R.name, needed, f"XLM-R is used, frozen, since it knows this language: {score}.")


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
