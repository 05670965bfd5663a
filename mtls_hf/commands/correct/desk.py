"""The work on one file: what is shown of a sentence, the changes to it, undoing them, and what comes next."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from threading import RLock
from typing import NamedTuple

import xxhash

from mtls_hf.commands.correct import restructuring, states
from mtls_hf.commands.correct.advice import Adviser
from mtls_hf.commands.correct.conllu_file import ConflictError, ConlluFile
from mtls_hf.commands.correct.labels import Labels
from mtls_hf.commands.correct.states import State
from mtls_hf.data.entry import Entry, LineError
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.characters import nfc
from mtls_hf.text.entity_tags import OUTSIDE

_UNDONE_AT_MOST, _REMEMBERED_VIEWS = 1000, 200


class Change(NamedTuple):
    """What a page asks for."""

    action: str
    word: int = 1
    column: str = ""
    value: str = ""


class _Step(NamedTuple):
    at: int
    old: list[bytes]
    new: list[bytes]


class Desk:
    """Hold `lock` while you use it."""

    def __init__(self, file: ConlluFile, labels: Labels, adviser: Adviser | None) -> None:
        self.file, self.labels, self.fields, self.adviser = file, labels, labels.fields, adviser
        self.lock = RLock()
        self.best_first: list[bytes] = []  # the sentences that teach most, as `suggest` orders them
        self.done, self.undone = deque[_Step](maxlen=_UNDONE_AT_MOST), deque[_Step]()
        self.asks_about_labels = False  # whether they are a model's, if nothing in the file says so
        self._states: dict[bytes, State] = {}
        self._views: dict[str, tuple[bytes, str]] = {}

    def state(self, chunk: bytes) -> State:
        if chunk not in self._states:
            entry = parsed(chunk)
            self._states[chunk] = states.state_of(entry, self.fields) if entry else State.FAULTY
        return self._states[chunk]

    def shown(self, index: int) -> tuple[Entry, str]:
        """A sentence and its version. One that nobody has touched gets the newest labels, but only on the page."""
        entry, chunk = self.file.entry(index), self.file.chunks[index]
        if self.adviser and self._is_for_the_model(entry):
            self.adviser.split([entry])
            self.adviser.label([entry], self.fields)
        version = xxhash.xxh3_128_hexdigest(chunk + str(entry).encode())
        self._views.pop(version, None)
        self._views = dict(list(self._views.items())[-_REMEMBERED_VIEWS:]) | {version: (chunk, str(entry))}
        return entry, version

    def _is_for_the_model(self, entry: Entry) -> bool:
        may_replace = (self.adviser and self.adviser.replaces_labels) or not any(map(entry.has, self.fields))
        return (may_replace and entry.is_unchanged) or states.is_blank(entry, self.fields)

    def apply(self, index: int, version: str, change: Change) -> int:
        """To the sentence as the page showed it, so that nothing unseen is accepted. Returns where that is now."""
        if version not in self._views and (index >= len(self.file.chunks) or self.shown(index)[1] != version):
            raise ConflictError
        chunk, text = self._views[version]
        index, entry = self.file.find([chunk], index), Entry.parse(text)
        if not 1 <= change.word <= len(entry.words):
            raise MTLSError(f"The sentence has no word {change.word}.")
        is_untouched, entries, count = entry.is_unchanged, [entry], 1
        states.name_unchecked(entry, self.fields)
        if change.action == "set":
            field = self.labels.field_of(change.column)
            self.labels.change(entry, change.word, change.column, change.value)
            states.reopen(entry, [field])
        elif change.action == "accept":
            self._accept(entry)
        else:
            following = self._following(index) if change.action == "join_sentences" else None
            is_untouched = is_untouched and (following is None or following.is_unchanged)
            entries, count = self._restructured(entry, following, change), 1 + (following is not None)
            for one in entries:
                states.reopen(one, [*self.fields, *one.filled_fields()], keeps_checksum=is_untouched)
            if is_untouched and self.adviser and self.adviser.replaces_labels:
                self.adviser.label(entries, self.fields)
        self._change(_Step(index, self.file.chunks[index : index + count], [str(one).encode() for one in entries]))
        return index

    def mark_unchecked(self) -> None:
        """For the output of a tool that does not say that it is a model's."""

        def marked(chunk: bytes) -> bytes:
            if (entry := parsed(chunk)) is None:
                return chunk
            before = entry.marks
            states.distrust(entry, self.fields)
            return chunk if entry.marks == before else str(entry).encode()

        self._change(_Step(0, self.file.chunks, list(map(marked, self.file.chunks))))

    def _change(self, step: _Step) -> None:
        if step.old != step.new:
            self._carry_out(step)
            self.done.append(step)
            self.undone.clear()

    def _accept(self, entry: Entry) -> None:
        if problems := self.labels.problems(entry):
            raise MTLSError(f"The tree is not whole yet. {problems[0].message}")
        for column in filter(self.labels.holds_names, self.labels.columns):
            entry.set_values(column, [tag or OUTSIDE for tag in entry.values(column)])
        if not any(map(entry.has, self.fields)) and self.fields != ["feats"]:
            raise MTLSError("This sentence has no labels yet. Give it some, or skip it.")
        states.accept(entry, self.fields)

    def _following(self, index: int) -> Entry:
        if index + 1 == len(self.file.chunks):
            raise MTLSError("This is the file's last sentence.")
        return self.file.entry(index + 1)

    def _restructured(self, entry: Entry, following: Entry | None, change: Change) -> list[Entry]:
        if following:
            restructuring.join_sentences(entry, following)
            states.reopen(entry, following.marks.unchecked)
        elif change.action == "split_sentence":
            return restructuring.split_sentence(entry, change.word, self._has_identifier)
        elif change.action == "join_words":
            restructuring.join_words(entry, change.word)
        elif change.action in ("split_word", "split_token"):
            restructuring.split_word(entry, change.word, change.value, change.action == "split_token")
        else:
            raise MTLSError(f"There is no action {quoted(change.action)}.")
        return [entry]

    def _has_identifier(self, name: str) -> bool:
        wanted = name.encode()
        entries = (parsed(chunk) for chunk in self.file.chunks if wanted in chunk)
        return any(entry and entry.comment("sent_id") == name for entry in entries)

    def _carry_out(self, step: _Step) -> int:
        index = self.file.find(step.old, step.at)
        self.file.replace(index, len(step.old), step.new)
        self.best_first = [step.new[0] if chunk == step.old[0] else chunk for chunk in self.best_first]
        return index

    def undo(self, is_redo: bool = False) -> int:
        """Returns the sentence that it has changed."""
        source, target = (self.undone, self.done) if is_redo else (self.done, self.undone)
        if not source:
            raise MTLSError(f"There is nothing to {'redo' if is_redo else 'undo'}.")
        at, old, new = source[-1]
        try:
            index = self._carry_out(_Step(at, old, new) if is_redo else _Step(at, new, old))
        except ConflictError:
            source.pop()
            raise MTLSError(f"Sentence {at + 1} was changed in another program since, so it stays as it is.") from None
        target.append(source.pop())
        return index

    def coming(self, index: int) -> Iterator[int]:
        """The other open sentences: those that teach most, and then those after this one, round to the start."""
        chunks, best = self.file.chunks, self.best_first
        places = {chunk: at for at, chunk in enumerate(chunks)} if best else {}
        chosen = [places[chunk] for chunk in best if chunk in places]
        seen = {index}
        for at in chain(chosen, self._round_from(index)):
            if at not in seen and self.state(chunks[at]) is State.OPEN:
                seen.add(at)
                yield at

    def skip(self, index: int) -> int:
        """Returns the sentence to check instead. This one is no longer among the first."""
        self.best_first = [chunk for chunk in self.best_first if [chunk] != self.file.chunks[index : index + 1]]
        return next(self.coming(index), index)

    def search(self, index: int, query: str) -> int:
        """The next sentence that has this text in its words, labels or comments."""
        wanted = {query.encode(), nfc(query).encode()}
        for at in self._round_from(index):
            if any(one in self.file.chunks[at] for one in wanted):
                return at
        raise MTLSError(f"No sentence has {quoted(query)}.")

    def _round_from(self, index: int) -> Iterator[int]:
        count = len(self.file.chunks)
        return (at % count for at in range(index + 1, index + 1 + count))


def parsed(chunk: bytes) -> Entry | None:
    try:
        return Entry.parse(chunk.decode())
    except (LineError, UnicodeDecodeError):
        return None


def entries_of(chunks: Sequence[bytes], is_wanted: Callable[[Entry], bool] = bool) -> Iterator[Entry]:
    return (entry for entry in map(parsed, chunks) if entry and is_wanted(entry))
