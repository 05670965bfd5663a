"""The text and the spans of a JSON record, as doccano, Prodigy and Label Studio export them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from mtls_hf.data.blocks import clean_tag
from mtls_hf.data.detect.names import WORD_NAMES, LabelColumn, listed
from mtls_hf.data.formats.span_offsets import Counting, Span, by_code_points, by_utf16, placed
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.entity_tags import OUTSIDE, are_entity_tags, find_entities
from mtls_hf.text.fields import plain_name
from mtls_hf.text.limits import check_text

Record = dict[str, Any]

JOINER = "+"  # between the tags of words that share a span, such as Spanish `del`

_SPAN_KEYS = ("label", "labels", "spans", "entities")
_LISTS_OF_LABELS = (*_SPAN_KEYS, "words", "tokens", "relations", "annotations", "predictions")
# Our own keys, and those that show that a tool has had the record since we wrote it.
_RESERVED_KEYS = ("sent_id", "label", "words", "entities", "annotation_id", "Comments")
_WORD_KEYS = {"text", "start", "end", "tag", "score", "sentence", "token"}
_ANSWERS = ("accept", "reject", "ignore")  # Prodigy's
_YES_OR_NO_VIEWS = ("ner", "pos", "spans")  # in which Prodigy asks about one span at a time
_STORED_FILE = re.compile(r"(/data/|/storage-data/|(s3|gs|azure-blob)://).+|https?://\S+\.txt(\?\S*)?")
_IS_LINK = "Label Studio has exported a link to the text, and not the text. Put the text itself in the link's place."
_DIFFER = "this task has annotations that differ. Delete all but one, or mark one as the ground truth."
_EXAMPLE = '{"text": "Mina rowed.", "label": [[0, 4, "PER"]]}'


def are_span_records(records: Sequence[Record]) -> bool:
    """Whether they hold texts, and no lists of words."""
    lists = (value for record in records for key, value in record.items() if plain_name(key) in WORD_NAMES)
    if not records or any(isinstance(value, list) and value[:1] and isinstance(value[0], str) for value in lists):
        return False
    first = records[0]
    return isinstance(first.get("text"), str) or isinstance(first.get("data"), (dict, str)) or "annotation_id" in first


def _is_task(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and "text" not in record


def other_keys(record: Record) -> Record:
    """All but its labels on the text, which are out of date once that is tagged anew."""
    kept: Record = dict(record["data"]) if _is_task(record) else {}
    for key, value in record.items():
        is_listed = key in _LISTS_OF_LABELS and isinstance(value, list) and not any(isinstance(v, str) for v in value)
        is_labels = is_listed or ("annotation_id" in record and bool(value) and _are_spans(value))
        if not (is_labels or (key == "data" and _is_task(record)) or (key == "answer" and value in _ANSWERS)):
            kept[f"original_{key}" if key in _RESERVED_KEYS else key] = value
    return kept


def record_text(record: Record) -> str:
    """Label Studio keeps it under `data`, by a name that the project chose. Early doccano called it `data`."""
    values = record["data"] if _is_task(record) else record
    texts = [value for value in values.values() if isinstance(value, str)]
    text = values.get("text", values.get("data", texts[0] if len(texts) == 1 else None))
    if not isinstance(text, str):
        raise MTLSError(f"none of the keys {listed(list(values))} holds the text. Call it 'text', as in {_EXAMPLE}.")
    if (_is_task(record) or "annotation_id" in record) and _STORED_FILE.fullmatch(text):
        raise MTLSError(_IS_LINK)
    check_text(text)
    return text


def is_partial(record: Record) -> bool:
    """Whether it says nothing of the words outside its spans."""
    return record.get("_view_id") in _YES_OR_NO_VIEWS and bool(record.get("spans"))


def joined(first: list[Span], second: list[Span], record: Record, text: str) -> list[Span]:
    """The spans of two records of one task."""
    if first != second and not is_partial(record):
        raise MTLSError(_DIFFER)
    return placed([*first, *second], text, [by_code_points])


def doccano_spans(records: Sequence[Record]) -> Iterator[tuple[str, list[Span]]]:
    """Each exported text with its spans, as they were counted. A fault is reported when its turn comes."""
    for record in records:
        with suppress(MTLSError):
            if "id" in record and _are_spans(items := record.get(_doccano_key(record), [])) and _are_doccanos(items):
                yield record_text(record), list(map(_span, items))


def record_spans(record: Record, text: str, key: LabelColumn, countings: Sequence[Counting]) -> list[Span] | None:
    """In order and in code points. `None` if nobody has labelled or accepted the record. `countings` are doccano's."""
    if _is_task(record):
        return _task_spans(record, text, key)
    if record.get("answer") in _ANSWERS[1:] or record.get("annotation_id", 0) in (None, "") or _is_unopened(record):
        return None
    keys = [name for name, value in record.items() if _are_spans(value) and (value or name in _SPAN_KEYS)]
    unwanted = ("words", "tokens", *(_old_guesses(record) if key is None else ()))
    keys = [name for name in keys if name not in unwanted and key in (None, name)]
    if any(_are_regions(record[name]) for name in keys):  # Label Studio's notes on them have lists of their own
        keys = [name for name in keys if not all(map(_is_note, record[name]))]
    if not keys:
        if unread := [name for name in _SPAN_KEYS if key in (None, name) and name not in unwanted and record.get(name)]:
            raise MTLSError(f"{quoted(unread[0])} holds no spans. A record must be like {_EXAMPLE}.")
        return [] if key is None and (record.get("answer") == "accept" or "annotation_id" in record) else None
    if "words" in record and not record.get("entities"):
        keys = [name for name in keys if name != "entities"] or keys
    readings = {name: _spans(record[name], text, countings) for name in keys}
    filled = [spans for spans in readings.values() if spans or "words" in record]
    if any(other != filled[0] for other in filled):
        raise MTLSError(f"{listed(keys)} hold different spans. Say which to read with --label-column.")
    spans = filled[0] if filled else []
    if key is None and "sent_id" in record and not _old_guesses(record) and not _agree_with_words(spans, record):
        raise MTLSError("the tags in 'words' differ from 'label'. Correct 'label', and give --label-column label.")
    return spans


def _doccano_key(record: Record) -> str:
    return "entities" if "relations" in record else "label"


def _old_guesses(record: Record) -> list[str]:
    """The keys of `predict` that a tool has carried along. What a person marked there is under the tool's own key."""
    if "sent_id" not in record and "words" not in record:
        return []
    if "Comments" not in record and ("annotation_id" in record or record.get("answer") == "accept"):
        return [name for name in ("label", "entities") if not _are_regions(record.get(name))]
    return [name for name in ("label", "entities") if "id" in record and name != _doccano_key(record)]


def _is_unopened(record: Record) -> bool:
    """doccano exports a text that nobody has opened like one without entities, unless someone has removed ours."""
    is_doccanos = "Comments" in record or (next(iter(record), "") == "id" and "answer" not in record)
    others = (value for key, value in record.items() if key in _SPAN_KEYS or _are_regions(value))
    were_shown = any(value for value in others if "relations" not in record)
    return is_doccanos and "annotation_id" not in record and record.get(_doccano_key(record)) == [] and not were_shown


def _agree_with_words(spans: list[Span], record: Record) -> bool:
    """Someone who corrects our own output may well change the tag of a word."""
    words = [word for word in record.get("words") or () if isinstance(word, dict) and str(word.get("text")).strip()]
    tags, labels = [str(word.get("tag")) for word in words], [span.label for span in spans]
    if not words or words[0].keys() - _WORD_KEYS:  # a model of several fields
        return True
    if are_entity_tags({*tags}) or {*tags} == {OUTSIDE}:
        sentences = (list(own) for _, own in groupby(words, lambda word: word.get("sentence")))
        found = [
            (own[start].get("start"), own[stop - 1].get("end"), kind or "entity")
            for own in sentences
            for kind, start, stop in find_entities([str(word.get("tag")) for word in own])
        ]
        return len({word.get("start") for word in words}) < len(words) or found == [span[:3] for span in spans]
    return JOINER.join(tags) == JOINER.join(labels)


def utf16_offsets(text: str) -> list[int]:
    """For each offset in code points, doccano's."""
    return [offset for offset, place in enumerate(by_utf16(text)) if place >= 0]


def _task_spans(task: Record, text: str, key: LabelColumn) -> list[Span] | None:
    try:
        done = [one for one in task.get("annotations") or task.get("completions") or () if not one.get("was_cancelled")]
        done = [one for one in done if one.get("ground_truth")] or done
        versions = [_spans(_regions(one["result"], key), text, ()) for one in done]
    except (AttributeError, KeyError, TypeError):
        raise MTLSError("this is not a task as Label Studio exports it in JSON.") from None
    if any(other != versions[0] for other in versions):
        raise MTLSError(_DIFFER)
    return versions[0] if versions else None


def _regions(results: list[Record], key: LabelColumn) -> list[Record]:
    """Choices, ratings and relations are no spans, and neither is a note on a labelled region."""
    values = [
        one["value"] for one in results if "start" in one.get("value", ()) and key in (None, one.get("from_name"))
    ]
    labelled = {(value["start"], value["end"]) for value in values if not _is_note(value)}
    return [value for value in values if not (_is_note(value) and (value["start"], value["end"]) in labelled)]


def _is_note(item: Any) -> bool:
    return isinstance(item, dict) and not item.keys() & {"label", "labels"}


def _are_regions(value: Any) -> bool:
    """Whether they are Label Studio's."""
    return _are_spans(value) and any(isinstance(item, dict) and "labels" in item for item in value)


def _are_doccanos(items: list[Any]) -> bool:
    return any(isinstance(item, list) or "start_offset" in item for item in items)


def _are_spans(value: object) -> bool:
    return isinstance(value, list) and all(
        (isinstance(item, list) and len(item) == 3 and _is_offset(item[0]))
        or (isinstance(item, dict) and bool({"start", "start_offset"} & item.keys()))
        for item in value
    )


def _is_offset(value: object) -> bool:
    """`pandas` may have made 3.0 of a 3."""
    return bool(re.fullmatch(r"-?[0-9]{1,12}(\.0)?", str(value)))


def _spans(items: list[Any], text: str, doccano_countings: Sequence[Counting]) -> list[Span]:
    if re.fullmatch(r"https?://\S+", text) and _are_regions(items) and "text" not in items[0]:
        raise MTLSError(_IS_LINK)
    countings = doccano_countings if _are_doccanos(items) else ()
    return placed(list(map(_span, items)), text, countings or (by_code_points, by_utf16))


def _span(item: Any) -> Span:
    if isinstance(item, list):
        item = dict(zip(("start", "end", "label"), item, strict=True))
    start, end = (item.get(name, item.get(f"{name}_offset")) for name in ("start", "end"))
    labels = item.get("labels", [item.get("label")])
    is_named = isinstance(labels, list) and len(labels) == 1 and isinstance(labels[0], (str, int))
    if not (_is_offset(start) and _is_offset(end) and is_named and clean_tag(str(labels[0]))):
        raise MTLSError(f"the span {quoted(str(item), 100)} needs a start, an end and exactly one label.")
    text = item.get("text")
    return Span(int(float(start)), int(float(end)), clean_tag(str(labels[0])), text if isinstance(text, str) else None)
