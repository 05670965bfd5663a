"""Whether XLM-R knows a text, judged from the text alone.

Its scripts are not enough: XLM-R has Latin letters, but no Wolof. A model that knows a language guesses hidden pieces
far better when the other words stand in their order than when they are shuffled, and one that does not gains nothing.
"""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from random import Random
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from huggingface_hub import try_to_load_from_cache
from transformers import AutoModelForMaskedLM

from mtls_hf.backbones.loading import Backbone
from mtls_hf.errors import MTLSError
from mtls_hf.render.font_archive import bundled_fonts

logger = logging.getLogger(__name__)

MULTILINGUAL = "xlm-roberta-base"
# What `known_scripts` finds in its vocabulary. With this list, a text in another script needs no download.
MULTILINGUAL_SCRIPTS = frozenset(
    "Arab Armn Beng Cyrl Deva Ethi Geor Grek Gujr Guru Hang Hani Hebr Hira Kana Khmr Knda Laoo Latn Mlym Mymr Orya "
    "Sinh Taml Telu Thai".split()
)
_OFFLINE = "--fast, or give a copy of it with --backbone FOLDER --preset frozen"
_RARE_SCRIPT_SHARE = 0.005  # of the words: quoted names, which can as well be drawn
_LEAST_GAIN = 1.0  # in nats. docs/how-it-works.md has the gains of known and unknown languages
_HIDDEN_WORDS, _WORDS_PER_HIDDEN = 80, 5
_SHORTEST, _LONG_ENOUGH, _LONGEST, _MOST_PIECES = 4, 12, 30, 12


class Choice(NamedTuple):
    backbone: str | None
    scripts: list[str]  # those whose pieces a tagger needs; none if XLM-R lacks the text's script
    reason: str


def choose_backbone(sentences: Sequence[Sequence[str]], offline: str = _OFFLINE, **hub_options: Any) -> Choice:
    """`offline` is the option that does without the download."""
    characters, words = bundled_fonts().characters, Counter(chain.from_iterable(sentences))
    scripts = Counter[str]()
    for word, count in words.items():
        scripts.update(dict.fromkeys(characters.letter_scripts(word), count))
    known = {script: count for script, count in scripts.items() if script in MULTILINGUAL_SCRIPTS}
    if 2 * sum(known.values()) <= scripts.total():
        return Choice(None, [], "No backbone is used, since XLM-R lacks the script of most of the words.")

    if try_to_load_from_cache(MULTILINGUAL, "model.safetensors", hub_options.get("cache_dir")) is None:
        logger.warning("Downloading %s (1.1 GB, once) to see whether it knows this text.", MULTILINGUAL)
    try:
        gain = word_order_gain(Backbone(MULTILINGUAL, **hub_options), sentences)
    except MTLSError as error:
        raise MTLSError(
            f"{MULTILINGUAL} may know this text, but it could not be downloaded. Connect to the network, or do "
            f"without any download with {offline}."
        ) from error
    needed = sorted(
        {"Latn", *(script for script, count in known.items() if count >= _RARE_SCRIPT_SHARE * words.total())}
    )
    if gain is None:
        return Choice(
            MULTILINGUAL, needed, "XLM-R is used, since it has the script. The sentences are too short to test."
        )
    evidence = (
        f"word order helps it to guess hidden words by {gain:.1f} nats, where {_LEAST_GAIN} is the least for that"
    )
    if gain < _LEAST_GAIN:
        return Choice(None, needed, f"No backbone is used, since XLM-R does not know this language: {evidence}.")
    return Choice(MULTILINGUAL, needed, f"XLM-R is used, frozen, since it knows this language: {evidence}.")


@torch.no_grad()
def word_order_gain(backbone: Backbone, sentences: Sequence[Sequence[str]]) -> float | None:
    """By how much a hidden piece's log-probability is higher in its sentence than among the same words shuffled."""
    random, tokenizer, model = Random(0), backbone.tokenizer, backbone.load_model(AutoModelForMaskedLM)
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
