"""What a saved file must not tell of the training data. All but `withheld_labels` is part of the saved format.

A hash hides only what cannot be guessed, and all six-digit numbers are tried in a second. So numbers and addresses are
private: nothing is saved under their hashes. Any other word may be a name, so it is saved only as a hash, or sealed.
"""

import re
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from hashlib import blake2b, shake_128
from operator import xor

import regex

from mtls_hf.text.characters import nfc
from mtls_hf.text.fields import Field

ADDRESS = re.compile(r"@\w|\w@|://|\w\.[^\W\d_]{2}|[/\\]\w+[/\\]\w")  # of e-mail, on the web, or of a file
FREQUENT = 8  # what this many words share, as addresses do `www`, tells nothing of any of them
# Listed, since Unicode keeps changing which Han characters count as numerals.
NUMERAL = (
    r"[\p{N}一七万三九二五亖亿什仟仨伍佰億兆兩八六十千卄卅卌叁参參叄四壱壹幺廾廿弌弍弎弐拾捌柒漆"
    "玖百肆萬貮貳贰阡陆陌陸零两]"
)
NUMERAL_ROW = regex.compile(NUMERAL + "{4,}")  # fewer, as in 一起 or 十二, are a word
_LETTERS, _CASED_LETTERS = regex.compile(r"[\p{L}\p{M}]+"), regex.compile(r"\p{LC}[\p{LC}\p{M}]*")
_SECRET = regex.compile(rf"\d\W*\d\W*\d|{NUMERAL}{{4}}|@|://|\w\.\w+/|[/\\]\w+[/\\]")
_HOMONYM = regex.compile(r"[\p{L}\p{M}]+[-_#]?\d\d?")
_TONES = regex.compile(r"(?:[\p{L}\p{M}]++[-_#]?\d\d?[-+ ]?)+")
_NONCE_BYTES = 4
_TAG_COLUMNS = ("upos", "xpos", "feats", "deprel")
_FEW_LABELS, _WORDS_PER_LABEL = 20, 4  # a field with more labels, and fewer different words for each, is open-ended


def is_private(word: str) -> bool:
    """Whether it is or holds a number or an address."""
    if all(map(is_plain_letter, word)):
        return False
    return any(map(str.isdigit, word)) or bool(NUMERAL_ROW.search(word) or ADDRESS.search(nfc(word)))


@lru_cache(maxsize=2**14)
def is_plain_letter(character: str) -> bool:
    """No word of only such is private."""
    return bool(_LETTERS.match(character)) and not (character.isdigit() or regex.match(NUMERAL, character))


def holds_secret(value: str) -> bool:
    """For a gloss, in which `3SG` is no number and `go.PST` no address."""
    return bool(_SECRET.search(value))


def outline(word: str) -> str:
    """What may be saved of a word: `0000s` of `1990s`, `a@a.a` of an address, `a0a0` of a code, all of any other."""
    if not is_private(word):
        return word
    zeroed = regex.sub(NUMERAL, "0", word)
    if ADDRESS.search(nfc(word)) or len(_CASED_LETTERS.findall(zeroed)) > 1:
        return _LETTERS.sub("a", zeroed)
    return zeroed


def shown_parts(word: str, lemma: str, count: int) -> list[str]:
    """What a rule may hold of a word that had this lemma `count` times: both outlines, without their digits.

    The number of a homonym, as in `lupus1`, is no secret, nor are the tones of a frequent word, as in `ni3hao3`.
    """
    shown = _TONES if count >= FREQUENT else None if is_private(word) else _HOMONYM
    return [text if shown and shown.fullmatch(text) else outline(text).replace("0", "\0") for text in (word, lemma)]


def digest(key: str, size: int = 8) -> str:
    """Finds what is saved for a key, without showing the key."""
    return blake2b(key.encode(), digest_size=size).hexdigest()


def seal(text: str, key: str) -> str:
    """Only someone who has or guesses the key can read the text. The same two always give the same seal."""
    nonce = shake_128(f"{key}\n{text}".encode()).digest(_NONCE_BYTES)  # so that two texts of a key share no mask
    return b64encode(nonce + _masked(text.encode(), key, nonce)).decode("ascii")


def unseal(sealed: str, key: str) -> str:
    data = b64decode(sealed)
    return _masked(data[_NONCE_BYTES:], key, data[:_NONCE_BYTES]).decode(errors="replace")


def _masked(data: bytes, key: str, nonce: bytes) -> bytes:
    return bytes(map(xor, data, shake_128(nonce + key.encode()).digest(len(data))))


def is_open_ended(field: Field, pairs: Collection[tuple[str, str]], known: Collection[str] = ()) -> bool:
    """From each word and its label: whether new words would keep bringing new labels."""
    labels = {label for _, label in pairs}
    is_many = len(labels.union(known)) > _FEW_LABELS and _WORDS_PER_LABEL * len(labels) > len(dict(pairs))
    return is_many and not has_tags(field)


def has_tags(field: Field) -> bool:
    return field.is_entities or field.conllu_name in _TAG_COLUMNS


def withheld_labels(field: Field, labelled: Iterable[tuple[str, str]], known: Collection[str] = ()) -> set[str]:
    """From each word and its label: the labels that a model must not have, since its config would show them.

    They are the rare labels of an open-ended field, such as a gloss or a transliteration, and those that repeat a
    number or an address. The labels that the model has already are `known`.
    """
    if has_tags(field):
        return set()
    pairs = list(labelled)
    counts, words = Counter(label for _, label in pairs), Counter(label for _, label in set(pairs))
    withheld = {
        label for word, label in set(pairs) if words[label] < FREQUENT and is_private(word) and is_private(label)
    }
    if is_open_ended(field, pairs, known):
        withheld |= {label for label, count in counts.items() if count < FREQUENT}
    return withheld.difference(known)
