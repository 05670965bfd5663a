"""Disguised copies of English sentences, which teach a tagger what to make of a language that it has never seen.

English text has no drawn words, so a tagger trained on it alone would meet the first one in use. A copy keeps what
carries over between languages: a word's rough length and capitals, digits, punctuation and repeats.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from random import Random

from mtls_hf.data import Sentence
from mtls_hf.encode.words import WordTokenizer
from mtls_hf.text.fields import Field
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.corpus.alphabets import alphabets

SENTENCES_PER_COPY = 4
_VERB_FINAL_SHARE, _DROPPED_FUNCTION_WORDS = 0.5, 0.75
_FUNCTION_TAGS = frozenset({"ADP", "AUX", "CCONJ", "DET", "PART", "PRON", "SCONJ"})


@dataclass(frozen=True)
class ScriptKind:
    scripts: tuple[str, ...]
    clusters_per_letter: float  # how long a word is, beside its English spelling
    share: float  # of the copies
    has_vowel_signs: bool = False


SCRIPT_KINDS = (
    ScriptKind(("Latn",), 1, 0.2),
    ScriptKind(("Cyrl", "Grek", "Armn", "Copt"), 1, 0.25),
    ScriptKind(("Arab", "Hebr", "Syrc"), 0.75, 0.12),
    ScriptKind(("Deva", "Beng", "Taml", "Telu", "Thai", "Tibt"), 0.5, 0.23, has_vowel_signs=True),
    ScriptKind(("Ethi", "Hira", "Cans"), 0.5, 0.1),
    ScriptKind(("Hang", "Hani"), 1 / 3, 0.1),
)
# Latin copies go through the vocabulary, so they must be pronounceable to get a real language's pieces.
_VOWELS, _CONSONANTS = "aaaeeeiiioouuäüıé", "bcddfghjkkllmmnnnprrrssstttvyzşč"
_LETTER_RUN = re.compile(r"[A-Za-z]+(?:'[A-Za-z]+)*")


def needs_disguises(tokenizer: WordTokenizer, words: list[str]) -> bool:
    """Whether the text is in the backbone's own language: most words are Latin, and a single piece each."""
    words = [word for word in words if any(map(str.isalpha, word))]
    whole = sum(w.isascii() and tokenizer.is_covered(w) and len(tokenizer.encode_word(w).ids) == 1 for w in words)
    return tokenizer.use_glyphs and whole > len(words) / 2


class Disguiser:
    def __init__(self, processor: MTLSTokenizer, train: list[Sentence], field: Field, seed: int) -> None:
        self.seed = seed
        self.alphabets = alphabets(processor.characters)
        self.is_ordered = field.is_entities
        self.counts = Counter(word for sentence in train for word in sentence.words)
        # A multilingual backbone reads its own scripts better than any disguise could teach.
        known = processor.word_tokenizer.known_scripts
        left_out = known if len(known) > 1 else set()
        self.weights = {
            (script, kind): kind.share / len(kind.scripts)
            for kind in SCRIPT_KINDS
            for script in kind.scripts
            if script not in left_out
        }

    def copies(self, batch: list[Sentence], step: int) -> list[Sentence]:
        """They depend on the seed and the step alone, so that a resumed run equals an unbroken one."""
        random = Random(f"{self.seed} {step}")
        count = int(len(batch) / SENTENCES_PER_COPY + random.random()) if self.weights else 0
        return [self._disguise(sentence, random) for sentence in random.sample(batch, count)]

    def _disguise(self, sentence: Sentence, random: Random) -> Sentence:
        [(script, kind)] = random.choices(list(self.weights), list(self.weights.values()))
        if not self.is_ordered:
            sentence = self._reorder(sentence, random)
        invent = cache(partial(self._invent, script=script, kind=kind, random=random))
        keeps_names = self.is_ordered and script == "Latn"  # among the languages of one script, they are much alike

        def respell(run: re.Match[str]) -> str:
            word = invent(run[0].lower())
            return word.upper() if run[0].isupper() else word.capitalize() if run[0][0].isupper() else word

        words = [w if keeps_names and w[:1].isupper() else _LETTER_RUN.sub(respell, w) for w in sentence.words]
        return Sentence(words, sentence.tags)

    def _reorder(self, sentence: Sentence, random: Random) -> Sentence:
        """English word order would mislead in most languages. A closing sign stays last, and the capital first."""
        first, *others = sentence.words
        is_name = self.counts[first] > self.counts[first.lower()] * 4
        words, tags = [first if is_name else first.lower(), *others], sentence.tags
        movable = len(words) - (not words[-1].isalnum())
        order = random.sample(range(movable), movable)
        if "VERB" in tags[:movable] and random.random() < _VERB_FINAL_SHARE:
            order = _as_verb_final(order, tags, random)
        order += range(movable, len(words))
        first, *others = (words[index] for index in order)
        return Sentence([first[:1].upper() + first[1:], *others], [tags[index] for index in order])

    def _invent(self, original: str, script: str, kind: ScriptKind, random: Random) -> str:
        length = max(1, int(len(original) * kind.clusters_per_letter + random.random()))
        if script == "Latn":
            return _pronounceable(length, random)
        return self.alphabets[script].common(kind.has_vowel_signs).word(length, random)


def _as_verb_final(order: list[int], tags: Sequence[str], random: Random) -> list[int]:
    """Languages that put a verb last tend to use endings for function words, so a tagger can tell them by length."""
    verb = next(index for index in order if tags[index] == "VERB")
    kept = [index for index in order if tags[index] not in _FUNCTION_TAGS or random.random() > _DROPPED_FUNCTION_WORDS]
    return [*(index for index in kept if index != verb), verb]


def _pronounceable(length: int, random: Random) -> str:
    word, is_vowel = "", random.random() < 0.3
    for _ in range(length):
        word += random.choice(_VOWELS if is_vowel else _CONSONANTS)
        is_vowel ^= random.random() < 0.85
    return word
