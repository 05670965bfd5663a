"""Gives the sentences of a whole file their tags, and refuses tags that cannot be what their author meant."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import compress, groupby

from mtls_hf.data.blocks import Block, Columns, clean_tag
from mtls_hf.data.checking import MODEL_LABELLED as MODEL_LABELLED
from mtls_hf.data.checking import Marks, checksum_of, leave_out_unchecked, nothing_accepted
from mtls_hf.data.detect.column_choice import match_fields
from mtls_hf.data.detect.names import NO_TAG, USUAL_KINDS, listed
from mtls_hf.data.detect.treebank_fields import field_to_read
from mtls_hf.data.field_values import blank_missing, find_fields, only_fields, values_of
from mtls_hf.data.formats.misc import attribute_columns
from mtls_hf.data.lines import Line
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.text.entity_tags import are_entity_tags, is_outside, spelling, split_tag
from mtls_hf.text.fields import ENTITY_NAME, are_features, decide_field, plain_name
from mtls_hf.text.sentence import UNLABELLED, Sentence, check_tag

_MAX_SLIPS = 0.2  # of the words; more of them are another tag set
_NEW_PARAGRAPH = re.compile(r"\W*new(par|doc)\b")
_FEWEST_HIDDEN_WORDS = 5


class _Values(dict[str, str]):
    """What a cell means. Each value is worked out once, and held in memory once."""

    def __init__(self, keeps_underscore: bool) -> None:
        self.update(dict.fromkeys(NO_TAG, UNLABELLED) | ({"_": "_"} if keeps_underscore else {}))

    def __missing__(self, cell: str) -> str:
        value = clean_tag(cell)
        self[cell] = self.get(value, value)
        return self[cell]


def label_sentences(blocks: Iterable[Block], name: str, request: Request) -> list[Sentence]:
    sentences: list[Sentence] = []
    first_lines: list[Line] = []
    all_marks: list[Marks] = []
    plain, with_underscore = _Values(False), _Values(True)
    conllu_columns: list[str] = []
    lost_tag = title = None
    for block in blocks:
        if not block.words:
            continue
        if lost_tag is None and (index := block.first_without_column) is not None:
            lost_tag = block.lines[index].error(f"{quoted(block.words[index])} has no tag. Give it one, or _ for none.")
        columns, marks = block.read_columns(), Marks.of(block.comments)
        is_as_suggested = bool(marks.checksum) and marks.checksum == checksum_of(columns)
        if block.is_conllu:
            conllu_columns, columns = list(map(str, columns)), _with_attributes(columns)
        fields = {
            str(key): list(map((with_underscore if _has_underscore_value(key) else plain).__getitem__, cells))
            for key, cells in columns.items()
            if isinstance(key, str) or not request.is_for_tags
        }
        cells = columns[block.tag_column] if block.tag_column else [UNLABELLED] * len(block.words)
        if not sentences and _may_be_title(block, cells[0]):
            title = block.lines[0]
        tags_field = None if block.is_usual_column else block.tag_column
        tags = list(map(with_underscore.__getitem__, cells))
        starts_paragraph = any(map(_NEW_PARAGRAPH.match, block.comments))
        numbers = [line.number for line in block.lines]
        sentences.append(Sentence(block.words, tags, block.surface, tags_field, fields, starts_paragraph, numbers))
        sentences[-1].is_model_labelled = marks.is_model_labelled
        sentences[-1].is_as_suggested = is_as_suggested
        first_lines.append(block.lines[0])
        all_marks.append(marks if block.is_conllu else Marks())
    if any(marks.names_fields for marks in all_marks):
        sentences, first_lines = _accepted(sentences, first_lines, all_marks, name)

    def locate_word(sentence: int, word: int) -> str:
        return first_lines[sentence]._replace(number=sentences[sentence].lines[word]).location

    def locate(tag: str, column: str | None = None) -> str:
        rows = (sentence.fields[column] if column else sentence.tags for sentence in sentences)
        return next(locate_word(number, tags.index(tag)) for number, tags in enumerate(rows) if tag in tags)

    if not sentences:
        return []
    hidden = [number for number, sentence in enumerate(sentences) if {*sentence.words} == {"_"}]
    for number in hidden:
        if len(hidden) == len(sentences) or len(sentences[number].words) >= _FEWEST_HIDDEN_WORDS:
            raise first_lines[number].error(
                "this sentence has no words, only _. Some treebanks leave their text out for its licence, and their "
                "README says how to add it."
            )
    if not (request.is_for_tags or conllu_columns):
        with located(name):
            _rename_fields(sentences, request)
    _settle_xpos(sentences)
    if not request.is_for_tags:
        sentences = only_fields(sentences, _field_names(sentences, name, request), locate_word)
        for column, values in values_of(sentences).items():
            if column not in ("lemma", "head"):
                _check_tags(Counter(values), column, partial(locate, column=column))
        return sentences
    if conllu_columns:
        with located(name):
            _take_tags_from_field(sentences, conllu_columns, request)
    for sentence in sentences:
        if _is_xpos(sentence.tags_field):
            sentence.tags = list(sentence.fields.get(str(sentence.tags_field), sentence.tags))
    counts = _settle_underscores(sentences, request)
    if lost_tag and counts.keys() - NO_TAG:
        raise lost_tag
    # A tagger of features may rightly have given `_` to every word.
    if counts.keys() <= ({UNLABELLED} if request.field and request.column is None else NO_TAG):
        raise MTLSError(f"{name} has no labels: no word has a tag. If they are in another column, give --label-column.")
    if title and not any(UNLABELLED in sentence.tags for sentence in sentences[1:]):
        raise title.error(f"{quoted(title.text.strip())} seems to be a title. Remove it, or tag it, with _ for none.")
    if sentences[0].surface and not conllu_columns:  # spans, which leave words unlabelled only on purpose
        del counts[UNLABELLED]
    _check_tags(counts, sentences[0].tags_field, locate)
    for sentence in sentences if request.heads else ():
        sentence.fields |= dict.fromkeys(request.wanted, sentence.tags)
    return sentences


def _accepted(
    sentences: list[Sentence], first_lines: list[Line], marks: list[Marks], name: str
) -> tuple[list[Sentence], list[Line]]:
    kept: list[bool] = []
    for file, lines in groupby(first_lines, lambda line: line.file):
        own = slice(len(kept), len(kept) + len(list(lines)))
        kept += leave_out_unchecked(sentences[own], marks[own], file)
    if not any(kept):
        raise nothing_accepted(name)
    return list(compress(sentences, kept)), list(compress(first_lines, kept))


def _rename_fields(sentences: list[Sentence], request: Request) -> None:
    """As CoNLL-U would have them. A file that never writes `_` for no features leaves those cells empty."""
    values = values_of(sentences)
    keys = match_fields(values, request)
    has_empty_features = "feats" in keys and "_" not in values[keys["feats"]]
    names = {key: name for name, key in keys.items()}
    for sentence in sentences:
        fields = sentence.fields = {
            names.get(k, k): v for k, v in sentence.fields.items() if k in names or not k.isdecimal()
        }
        if has_empty_features and any(fields.get("feats", ())):
            fields["feats"] = [cell or "_" for cell in fields["feats"]]


def _field_names(sentences: list[Sentence], file: str, request: Request) -> list[str]:
    """All of the model's, and those of the other wanted ones that have labels."""
    own = request.head_names
    if not (found := find_fields(sentences, [*own, *request.fields])):
        raise MTLSError(
            f"{file} has no labels in {listed([*own, *request.fields])}: no word has a value there. "
            "Outside CoNLL-U, name the columns as it does, such as upos, lemma, head and deprel."
        )
    return own + [name for name in found if plain_name(name) not in map(plain_name, own)]


def _may_be_title(block: Block, first_tag: str) -> bool:
    """Without a header to mark where the rows begin, a title looks like a word with an empty cell."""
    return isinstance(block.tag_column, int) and not first_tag.strip() and " " in block.words[0].strip()


def _with_attributes(columns: Columns) -> Columns:
    attributes = [item for item in attribute_columns(columns.get("misc", ())).items() if item[0] not in columns]
    return {key: cells for key, cells in (*columns.items(), *attributes) if key not in ("id", "form")}


@lru_cache
def _has_underscore_value(key: str | int | None) -> bool:
    """To have no features is a label of its own, and so is to have no XPOS."""
    return str(key).lower() in ("feats", "misc") or _is_xpos(key)


@lru_cache
def _is_xpos(key: str | int | None) -> bool:
    return plain_name(str(key)) in ("xpos", "xpostag", "xpostags")


def _settle_xpos(sentences: list[Sentence]) -> None:
    """`_` is an XPOS only for a word that has another label."""
    for key in filter(_is_xpos, {key for sentence in sentences for key in sentence.fields}):
        own = [sentence for sentence in sentences if key in sentence.fields]
        marked = [sentence for sentence in own if "_" in sentence.fields[key]]
        for sentence in marked:
            others = [cells for name, cells in sentence.fields.items() if name.lower() in ("upos", "lemma", "deprel")]
            rows = zip(sentence.fields[key], *others, strict=True)
            sentence.fields[key] = [cell if cell != "_" or any(rest) else UNLABELLED for cell, *rest in rows]
        if marked:
            blank_missing([sentence.fields[key] for sentence in own], own)


def _take_tags_from_field(sentences: list[Sentence], columns: Sequence[str], request: Request) -> None:
    """By the whole file, since its first sentences may be the unlabelled ones."""
    values = {name: set[str]() for name in columns} | {name: set(cells) for name, cells in values_of(sentences).items()}
    if chosen := field_to_read(columns, values, request):
        for sentence in sentences:
            sentence.tags, sentence.tags_field = list(sentence.fields.get(chosen, sentence.tags)), chosen


def with_unlabelled_marks(sentences: list[Sentence]) -> list[Sentence]:
    """Copies of sentences from a program, in which `_` and `-100` mean what they do in a file."""
    marks = NO_TAG - {"_"}
    copies = [replace(one, tags=[UNLABELLED if tag in marks else tag for tag in one.tags]) for one in sentences]
    _settle_underscores(copies, Request())
    return copies


def _settle_underscores(sentences: list[Sentence], request: Request) -> Counter[str]:
    """`_` stays a tag only among features, and in XPOS. Returns how many words have each tag."""
    counts = Counter(tag for sentence in sentences for tag in sentence.tags)
    tags = counts.keys() - NO_TAG
    is_expected = request.field is not None and request.field.name in ("feats", "misc")
    if "_" in counts and not (
        _has_underscore_value(sentences[0].tags_field) or (are_features(tags) if tags else is_expected)
    ):
        counts[UNLABELLED] += counts.pop("_")
        for sentence in sentences:
            sentence.tags = [UNLABELLED if tag == "_" else tag for tag in sentence.tags]
    return counts


def _check_tags(counts: Counter[str], column: str | int | None, locate: Callable[[str], str]) -> None:
    labelled = Counter({tag: count for tag, count in counts.items() if tag != UNLABELLED})
    for tag in labelled:
        if not tag.isprintable():
            with located(locate(tag)):
                check_tag(tag)
    if slip := _mistyped_entity_tag(labelled):
        raise MTLSError(
            f"{locate(slip)}: {quoted(slip)} is no entity tag such as {_examples(labelled, slip)}, though nearly all "
            "other tags are. Correct it."
        )
    if labelled and UNLABELLED in counts and not any(map(is_outside, labelled)) and _are_all_entities(labelled, column):
        raise MTLSError(
            f"{locate(UNLABELLED)}: this word has no tag, others have entity tags, and none has O. That is ambiguous: "
            "is it outside any entity, or not labelled yet? Give O to the words that are outside."
        )


def _mistyped_entity_tag(counts: Counter[str]) -> str | None:
    """One `0` for `O` would otherwise turn entities into parts of speech, and one `I_LOC` be a class of its own."""
    styles = {tag: spelling(tag) for tag in counts if not is_outside(tag)}
    marked = Counter({tag: counts[tag] for tag, style in styles.items() if style and style not in "Bb"})
    if any(split_tag(tag)[0] in "BI" for tag in marked):
        by_style: Counter[str | None] = Counter()
        for tag, count in marked.items():
            by_style[styles[tag]] += count
        usual = by_style.most_common(1)[0][0] or ""
        slips = [tag for tag, style in styles.items() if style not in (usual, "B" if usual.isupper() else "b")]
    elif are_entity_tags(bare := [tag for tag in counts if tag in ("O", "o") or styles[tag]]):
        slips = [tag for tag in counts if tag not in bare]
    else:
        slips = ["0"] if "0" in counts and "O" in counts and not any(map(str.isdecimal, styles.keys() - {"0"})) else []
    if counts["O"] and counts["o"]:
        slips.append(min("o", "O", key=counts.__getitem__))
    rest = {tag: count for tag, count in counts.items() if tag not in slips}
    is_rare = sum(counts[tag] for tag in slips) <= _MAX_SLIPS * counts.total()
    return slips[0] if slips and is_rare and decide_field(rest).is_entities else None


def _examples(counts: Counter[str], slip: str) -> str:
    return " or ".join([tag for tag, _ in counts.most_common(3) if tag != slip][:2])


def _are_all_entities(tags: Collection[str], column: str | int | None) -> bool:
    is_named_so = isinstance(column, str) and bool(ENTITY_NAME.fullmatch(plain_name(column)))
    has_usual_kinds = 2 * sum(bool(USUAL_KINDS.fullmatch(tag)) for tag in tags) >= len(tags)
    return are_entity_tags(tags) or has_usual_kinds or (is_named_so and not any(map(str.isdecimal, tags)))
