"""What the page is told of a sentence: its drawing, the choices for each label, and how far the work has come."""

from collections import Counter
from itertools import islice
from typing import Any

from mtls_hf.commands.correct.advice import Opinion
from mtls_hf.commands.correct.desk import Desk, parsed
from mtls_hf.commands.correct.states import State, state_of
from mtls_hf.data.checking import MARK, MODEL_LABELLED
from mtls_hf.data.entry import Entry
from mtls_hf.errors import MTLSError, as_text
from mtls_hf.text.entity_tags import OUTSIDE
from mtls_hf.web.arcs import Tree
from mtls_hf.web.drawing import Cell, Row, draw, is_right_to_left, row_title

# Below this chance a label stands out. One that a person gave must be far less likely.
_DOUBTFUL = {State.OPEN: 0.7, State.GIVEN: 0.03}
_ROW_ORDER = {"upos": 0, "head": 1, "deprel": 2, "lemma": 3, "xpos": 4, "feats": 6}
_TAG_COLUMNS = ("upos", "xpos", "deprel")
_COMING, _PREVIEW_LETTERS = 4, 200


def view(desk: Desk, index: int) -> dict[str, Any]:
    chunks = desk.file.chunks
    index, counts = max(0, min(index, len(chunks) - 1)), Counter(map(desk.state, chunks))
    coming = [(at, parsed(chunks[at])) for at in islice(desk.coming(index), _COMING)]
    about = {
        "file": as_text(desk.file.path.name),
        "index": index,
        "total": len(chunks),
        "done": counts[State.ACCEPTED] + counts[State.GIVEN],
        "coming": [{"index": at, "text": entry.text[:_PREVIEW_LETTERS]} for at, entry in coming if entry],
        "isRanked": bool(coming) and chunks[coming[0][0]] in desk.best_first,
        "asksAboutLabels": desk.asks_about_labels,
        "canUndo": bool(desk.done),
        "canRedo": bool(desk.undone),
    }
    try:
        entry, version = desk.shown(index)
        return about | {"version": version} | _sentence(desk, entry)
    except MTLSError as error:
        return about | {"state": State.FAULTY, "fault": f"{error} Mend it in a text editor, or go on to another."}


def _sentence(desk: Desk, entry: Entry) -> dict[str, Any]:
    state, problems = state_of(entry, desk.fields), desk.labels.problems(entry)
    opinions = desk.adviser.opinions(entry, desk.fields) if desk.adviser else {}
    columns = sorted(desk.labels.columns, key=lambda column: _ROW_ORDER.get(column, 5))
    values, styles = {column: entry.values(column) for column in columns}, {}
    for column in columns:
        limit = 0 if desk.labels.field_of(column) in entry.marks.checked else _DOUBTFUL.get(state, 0)
        own = opinions.get(column) or [Opinion(None, [])] * len(values[column])
        styles[column] = ["doubt" * (chance is not None and chance < limit) for chance, _ in own]
    for word, column, _ in problems:
        styles[column][word - 1] = "broken"
    rows = [Row(row_title(name), list(map(_cell, values[name], styles[name])), name) for name in columns]
    numbers = Row("", [Cell(str(number)) for number in range(1, len(entry.forms) + 1)], "id")
    tree = _tree(values, styles) if "head" in values else None
    return {
        "state": state,
        "identifier": entry.comment("sent_id") or "",
        "notes": _notes(entry),
        "isRightToLeft": is_right_to_left(entry.forms),
        "tokens": entry.surface,
        "columns": ["form", *columns],
        "titles": {"form": "word"} | {column: row_title(column) for column in columns},
        "values": values | {"form": entry.forms},
        "likeliest": {column: [one.likeliest for one in own] for column, own in opinions.items()},
        "offered": {column: desk.labels.offered(column) for column in columns},
        "closed": [name for name in columns if name in _TAG_COLUMNS or desk.labels.holds_names(name)],
        "problems": [problem._asdict() for problem in problems],
        "drawing": draw(entry.forms, [numbers] * bool(tree) + rows, tree, surface=entry.surface),
    }


def _cell(value: str, style: str) -> Cell:
    return Cell(value, style=f"{style} {'blank' if not value else 'outside' if value == OUTSIDE else ''}".strip())


def _tree(values: dict[str, list[str]], styles: dict[str, list[str]]) -> Tree:
    heads = [int(head) if head.isdecimal() and len(head) < 10 else None for head in values["head"]]
    worst = ["broken" if "broken" in own else max(own) for own in zip(styles["head"], styles["deprel"], strict=True)]
    return Tree(heads, values["deprel"], worst)


def _notes(entry: Entry) -> list[str]:
    """Its comments that are for people, such as a translation."""
    notes = (line for line in entry.comments if not (MARK.match(line) or line.startswith(MODEL_LABELLED)))
    texts = (line.strip().removeprefix("#").strip() for line in notes)
    return [
        text for text in texts if text.partition("=")[0].strip() not in ("", "sent_id", "text", "newpar", "newdoc id")
    ]
