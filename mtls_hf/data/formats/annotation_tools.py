"""The text and the spans of a JSON record, as doccano, Prodigy and Label Studio export them."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from mtls_hf.data.blocks import clean_tag
from mtls_hf.data.detect.names import WORD_NAMES, LabelColumn, listed
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.entity_tags import OUTSIDE, are_entity_tags, find_entities
from mtls_hf.text.fields import plain_name
from mtls_hf.text.limits import check_text

Record = dict[str, Any]

JOINER = "+"  # between the tags of words that share a span, such as Spanish `del`

_SPAN_KEYS = ("label", "labels", "spans", "entities")
_LISTS_OF_LABELS = (*_SPAN_KEYS, "words", "tokens", "relations", "annotations", "predictions")
_WORD_KEYS = {"text", "start", "end", "tag", "score", "sentence", "token"}
_ANSWERS = ("accept", "reject", "ignore")  # Prodigy's
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_EXAMPLE = '{"text": "Mina rowed.", "label": [[0, 4, "PER"]]}'


class Span(NamedTuple):
    start: int
    end: int
    label: str
    text: str | None = None  # where the tool repeats it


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
        is_labels = key in _LISTS_OF_LABELS and isinstance(value, list) and not any(isinstance(v, str) for v in value)
        if not (is_labels or (key == "data" and _is_task(record)) or (key == "answer" and value in _ANSWERS)):
            kept[f"original_{key}" if key in ("sent_id", "label", "words", "entities") else key] = value
    return kept


def record_text(record: Record) -> str:
    """Label Studio keeps it under `data`, by a name that the project chose. Early doccano called it `data`."""
    values = record["data"] if _is_task(record) else record
    texts = [value for value in values.values() if isinstance(value, str)]
    text = values.get("text", values.get("data", texts[0] if len(texts) == 1 else None))
    if not isinstance(text, str):
        raise MTLSError(f"none of the keys {listed(list(values))} holds the text. Call it 'text', as in {_EXAMPLE}.")
    check_text(text)
    return text


def record_spans(record: Record, text: str, key: LabelColumn) -> list[Span] | None:
    """In order and in code points. `None` if nobody has labelled or accepted the record."""
    if record.get("answer") in _ANSWERS[1:]:
        return None
    if _is_task(record):
        return _task_spans(record, text, key)
    keys = [name for name, value in record.items() if _are_spans(value) and (value or name in _SPAN_KEYS)]
    keys = [name for name in keys if name not in ("words", "tokens") and key in (None, name)]
    if not keys:
        if unread := [name for name in _SPAN_KEYS if key in (None, name) and record.get(name)]:
            raise MTLSError(f"{quoted(unread[0])} holds no spans. A record must be like {_EXAMPLE}.")
        return [] if key is None and (record.get("answer") == "accept" or "annotation_id" in record) else None
    if "id" in record and "sent_id" in record and "label" in keys:  # from `predict`, and back from doccano
        keys = ["label"]
    elif "words" in record and not record.get("entities"):
        keys = [name for name in keys if name != "entities"] or keys
    readings = {name: _spans(record[name], text) for name in keys}
    filled = [spans for spans in readings.values() if spans or "words" in record]
    if any([span[:3] for span in other] != [span[:3] for span in filled[0]] for other in filled):
        raise MTLSError(f"{listed(keys)} hold different spans. Say which to read with --label-column.")
    spans = filled[0] if filled else []
    if key is None and "sent_id" in record and "id" not in record and not _agree_with_words(spans, record):
        raise MTLSError("the tags in 'words' differ from 'label'. Correct 'label', and give --label-column label.")
    return spans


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
    """For each offset in code points. doccano counts as JavaScript does, where an emoji or an Adlam letter is two."""
    offsets = [0]
    for letter in text:
        offsets.append(offsets[-1] + 1 + (letter > "\uffff"))
    return offsets


def _task_spans(task: Record, text: str, key: LabelColumn) -> list[Span] | None:
    try:
        done = [one for one in task.get("annotations") or task.get("completions") or () if not one.get("was_cancelled")]
        done = [one for one in done if one.get("ground_truth")] or done
        versions = [_spans(list(_regions(one["result"], key)), text) for one in done]
    except (AttributeError, KeyError, TypeError):
        raise MTLSError("this is not a task as Label Studio exports it in JSON.") from None
    if any(other != versions[0] for other in versions):
        raise MTLSError("this task has annotations that differ. Delete all but one, or mark one as the ground truth.")
    return versions[0] if versions else None


def _regions(results: list[Record], key: LabelColumn) -> Iterator[Record]:
    """Choices, ratings and relations are no spans."""
    return (one["value"] for one in results if "start" in one.get("value", ()) and key in (None, one.get("from_name")))


def _are_spans(value: object) -> bool:
    return isinstance(value, list) and all(
        (isinstance(item, list) and len(item) == 3 and _is_offset(item[0]))
        or (isinstance(item, dict) and bool({"start", "start_offset"} & item.keys()))
        for item in value
    )


def _is_offset(value: object) -> bool:
    return isinstance(value, (int, str)) and bool(re.fullmatch(r"-?[0-9]{1,12}", str(value)))


def _spans(items: list[Any], text: str) -> list[Span]:
    spans = list(map(_span, items))
    if spans and _ASTRAL.search(text):
        spans = _in_code_points(spans, text, is_doccano=isinstance(items[0], list) or "start_offset" in items[0])
    for span in spans:
        if not _fits(span, text):
            found = quoted(text[max(0, span.start) : span.end])
            raise MTLSError(
                f"the span {span.start}-{span.end} ({quoted(span.label)}) does not fit the text of {len(text):,} "
                f"characters, which has {found} there. Was the text changed after it was labelled?"
            )
    trimmed = sorted({_trimmed(span, text) for span in spans})
    for first, second in pairwise(trimmed):
        if second.start < first.end:
            one, other = (f"{quoted(text[s.start : s.end])} ({quoted(s.label)})" for s in (first, second))
            raise MTLSError(f"the spans {one} and {other} overlap, but a word has one tag. Remove one of them.")
    return trimmed


def _span(item: Any) -> Span:
    if isinstance(item, list):
        item = dict(zip(("start", "end", "label"), item, strict=True))
    start, end = (item.get(name, item.get(f"{name}_offset")) for name in ("start", "end"))
    labels = item.get("labels", [item.get("label")])
    is_named = isinstance(labels, list) and len(labels) == 1 and isinstance(labels[0], (str, int))
    if not (_is_offset(start) and _is_offset(end) and is_named and clean_tag(str(labels[0]))):
        raise MTLSError(f"the span {quoted(str(item), 100)} needs a start, an end and exactly one label.")
    text = item.get("text")
    return Span(int(start), int(end), clean_tag(str(labels[0])), text if isinstance(text, str) else None)


def _fits(span: Span, text: str) -> bool:
    own = text[span.start : span.end].split()
    # Label Studio writes a line break in a span as `\n`.
    is_same = span.text is None or own in (span.text.split(), span.text.replace("\\n", " ").split())
    return 0 <= span.start < span.end <= len(text) and bool(own) and is_same


def _trimmed(span: Span, text: str) -> Span:
    own = text[span.start : span.end]
    return Span(span.end - len(own.lstrip()), span.start + len(own.rstrip()), span.label)


def _in_code_points(spans: list[Span], text: str, is_doccano: bool) -> list[Span]:
    """Scripts write doccano's format too, in code points. So the reading that cuts fewer words wins over the tool's."""
    places = {offset: place for place, offset in enumerate(utf16_offsets(text))}
    converted = [span._replace(start=places.get(span.start, -1), end=places.get(span.end, -1)) for span in spans]

    def faults(reading: list[Span]) -> tuple[int, int]:
        edges = (edge for span in reading for edge in span[:2] if 0 < edge < len(text))
        return sum(not _fits(span, text) for span in reading), sum(text[at - 1 : at + 1].isalnum() for at in edges)

    best = min([converted, spans] if is_doccano else [spans, converted], key=faults)
    return best if all(span.start >= 0 and span.end >= 0 for span in best) else spans  # for the message
