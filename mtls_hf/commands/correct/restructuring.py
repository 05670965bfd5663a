"""Splits and joins words and sentences. The written text stays the same, and heads follow their words."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from mtls_hf.data.checking import MARK, MODEL_LABELLED
from mtls_hf.data.entry import DEPREL, DEPS, FORM, HEAD, ID, MISC, Entry, Row, as_cell, items_of, new_row
from mtls_hf.data.formats.misc import has_space_after
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.characters import nfc
from mtls_hf.text.limits import check_word
from mtls_hf.text.sentence import NO_VALUE
from mtls_hf.text.word_boundaries import Token

Tokens = list[tuple[Row, list[Row]]]

_AFTER, _BEFORE, _INSIDE = ("SpaceAfter=", "SpacesAfter="), ("SpacesBefore=",), ("SpacesInToken=",)
_NO_SPACE = "SpaceAfter=No"
_NAMING = re.compile(r"#\s*((sent_id|text)\s*=|newpar\b)")


def split_word(entry: Entry, word: int, typed: str, in_one_token: bool) -> None:
    """`typed` has spaces between the new words. The first keeps the labels."""
    tokens = _tokens(entry)
    at, place = _locate(tokens, word)
    (token, words), pieces = tokens[at], nfc(typed).split()
    old = words[place]
    check_word(typed)
    is_spelt_alike = "".join(pieces) == "".join(nfc(old[FORM]).split())
    if not pieces or (len(pieces) == 1 and token is old):
        raise MTLSError("Put a space where the word should be split. The text itself stays as it was written.")
    if token is old and not in_one_token and not is_spelt_alike:
        raise MTLSError(f"These parts do not spell {quoted(old[FORM])}. Split it as one token of several words.")
    if token is old and in_one_token and " " in old[FORM]:
        raise MTLSError("A token of several words cannot hold a space. Split it at the space first.")
    rows = [old, *(new_row(NO_VALUE, piece) for piece in pieces[1:])]
    if token is not old:
        tokens[at] = token, [*words[:place], *rows, *words[place + 1 :]]
    elif in_one_token:
        tokens[at] = new_row(NO_VALUE, old[FORM], as_cell(_take(old, _AFTER + _BEFORE + _INSIDE))), rows
    else:
        rest, after = nfc(old[FORM]), _take(old, _AFTER)
        _take(old, _INSIDE)
        for row, piece in zip(rows[:-1], pieces, strict=False):
            rest = rest.lstrip().removeprefix(piece)
            _add(row, [_NO_SPACE] * (not rest[:1].isspace()))
        _add(rows[-1], after)
        tokens[at : at + 1] = [(row, [row]) for row in rows]
    old[FORM] = pieces[0]
    _rebuild(entry, tokens)


def join_words(entry: Entry, word: int) -> None:
    """With the next. The labels are those of the one that the other depends on, or else the first's."""
    tokens = _tokens(entry)
    if word >= len(entry.words):
        raise MTLSError("This is the sentence's last word. Join the sentences first.")
    (at, place), (next_at, _) = _locate(tokens, word), _locate(tokens, word + 1)
    first, second = entry.words[word - 1 : word + 1]
    words = [row for _, own in tokens[at : next_at + 1] for row in own]
    token, last = tokens[at][0], tokens[next_at][0]
    space = " " * (at != next_at and has_space_after(token[MISC]))
    if space and len(words) > 2:
        raise MTLSError("A token of several words cannot hold a space. Join its own words first.")
    written = token[FORM] if token is last else token[FORM] + space + last[FORM]
    spacing = [*_take(token, _BEFORE + _INSIDE), *_take(last, _AFTER)]
    _take(token, _AFTER)
    kept, lost = (second, first) if _is_above(entry, second, first) else (first, second)
    kept[FORM] = first[FORM] + second[FORM]
    words[place : place + 2] = [kept]
    if len(words) == 1:
        token = kept
    elif token is first:
        token = new_row(NO_VALUE, written)
    token[FORM] = written
    _add(token, spacing)
    tokens[at : next_at + 1] = [(token, words)]
    _rebuild(entry, tokens, {lost[ID]: kept[ID]})


def split_sentence(entry: Entry, word: int, is_taken: Callable[[str], bool]) -> list[Entry]:
    """So that `word` starts a new one, whose ID no other has."""
    tokens = _tokens(entry)
    at, place = _locate(tokens, word)
    if place or not at:
        raise MTLSError(
            "A sentence cannot start inside a token." if place else "This word starts the sentence already."
        )
    own = [line for line in entry.comments if MARK.match(line) or line.startswith(MODEL_LABELLED)]
    second = Entry(["# sent_id = "] * bool(name := entry.comment("sent_id")), [], entry.ending, "", entry.after)
    second.comments += ["# text = "] * (entry.comment("text") is not None) + own
    while name and is_taken(name := f"{name}b"):
        pass
    second.set_comment("sent_id", name or "")
    halves, has_tree = [replace(entry, after=2 * entry.ending), second], entry.has("deps")
    for half, part in zip(halves, (tokens[:at], tokens[at:]), strict=True):
        _rebuild(half, part)
        half.set_comment("text", half.text)
        loose = [row for row in half.words if row[HEAD] in (NO_VALUE, "0")]
        if has_tree and len(loose) == 1 and loose[0][HEAD] != "0":
            loose[0][HEAD], loose[0][DEPREL] = "0", "root"
    return halves


def join_sentences(entry: Entry, following: Entry) -> None:
    """The second one's root is left without a head, to be attached."""
    if any(re.match(r"#\s*newdoc\b", line) for line in following.comments):
        raise MTLSError("The next sentence starts another document.")
    tokens, later, count = _tokens(entry), _tokens(following), len(entry.words)
    has_root = "0" in entry.values("head")
    moved = {row[ID]: str(count + number) for number, row in enumerate(following.words, 1)}
    _renumber(following.words, moved if has_root else moved | {"0": "0"})
    others = [line for line in following.comments if line.strip() and not (_NAMING.match(line) or MARK.match(line))]
    entry.comments += [line for line in others if line not in entry.comments]
    entry.after = following.after
    _rebuild(entry, tokens + later)
    entry.set_comment("text", entry.text)


def resplit(entry: Entry, text: str, found: Sequence[Token]) -> None:
    """As a splitter has split its `text`. If that is another way, the labels go and the spacing stays."""
    shape = [(text[token.start : token.end], [word.text for word in token.words]) for token in found]
    old = entry.tokens
    is_same = shape == [(token[FORM], [row[FORM] for row in words]) for token, words in old]
    if is_same or not found or any(_INSIDE[0] in row[MISC] for row in entry.rows):
        return
    tokens, spacing, end = Tokens(), {}, 0
    for token, _ in old:
        end, is_spaced = end + len(token[FORM]), has_space_after(token[MISC])
        spacing[end], end = _take(token, _AFTER), end + is_spaced
    for (form, forms), (_, end, _) in zip(shape, found, strict=True):
        words = [new_row(NO_VALUE, own) for own in (forms if len(forms) > 1 else [form])]
        tokens.append((new_row(NO_VALUE, form) if len(words) > 1 else words[0], words))
        _add(tokens[-1][0], spacing.get(end, [_NO_SPACE] * bool(text[end : end + 1].strip())))
    _add(tokens[0][0], _take(old[0][0], _BEFORE))
    _rebuild(entry, tokens)


def _tokens(entry: Entry) -> Tokens:
    if any("." in row[ID] for row in entry.rows):
        raise MTLSError("A sentence with empty nodes cannot be split or joined here. Use a text editor for that.")
    return entry.tokens


def _locate(tokens: Tokens, word: int) -> tuple[int, int]:
    """A word's token, and its place in that."""
    return [(at, place) for at, (_, words) in enumerate(tokens) for place in range(len(words))][word - 1]


def _is_above(entry: Entry, upper: Row, lower: Row) -> bool:
    heads, word = {row[ID]: row[HEAD] for row in entry.words}, lower[ID]
    return any((word := heads.get(word, "")) == upper[ID] for _ in heads)


def _take(row: Row, names: tuple[str, ...]) -> list[str]:
    items = items_of(row[MISC])
    row[MISC] = as_cell(item for item in items if not item.startswith(names))
    return [item for item in items if item.startswith(names)]


def _add(row: Row, items: Sequence[str]) -> None:
    row[MISC] = as_cell([*items_of(row[MISC]), *items])


def _rebuild(entry: Entry, tokens: Tokens, merged: Mapping[str, str] | None = None) -> None:
    words = [row for _, own in tokens for row in own]
    numbers = {row[ID]: str(number) for number, row in enumerate(words, 1) if row[ID] != NO_VALUE} | {"0": "0"}
    _renumber(words, numbers | {lost: numbers[kept] for lost, kept in (merged or {}).items()})
    for number, row in enumerate(words, 1):
        row[ID] = str(number)
    entry.rows = []
    for token, own in tokens:
        if token is not own[0]:
            token[ID] = f"{own[0][ID]}-{own[-1][ID]}"
            entry.rows.append(token)
        entry.rows += own


def _renumber(words: Sequence[Row], numbers: Mapping[str, str]) -> None:
    """An arc to a word that has gone, or to the word itself, is dropped."""
    for row in words:
        own, head = numbers.get(row[ID], NO_VALUE), numbers.get(row[HEAD].strip(), NO_VALUE)
        if row[HEAD] == "0" and head != "0":
            row[DEPREL] = NO_VALUE
        row[ID], row[HEAD] = own, NO_VALUE if head == own else head
        arcs = (item.partition(":") for item in items_of(row[DEPS]))
        row[DEPS] = as_cell(
            dict.fromkeys(f"{numbers[at]}:{name}" for at, _, name in arcs if numbers.get(at, own) != own)
        )
