"""The fields of a treebank that one model can learn together: which a file has, and their values made ready."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from mtls_hf.data.detect.column_choice import Sort, sort_of
from mtls_hf.data.detect.names import NO_TAG
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.entity_tags import is_outside
from mtls_hf.text.fields import ALL, CONLLU_COLUMNS, USUAL_FIELDS, are_features, columns_of, plain_name
from mtls_hf.text.sentence import NO_VALUE, UNLABELLED, Sentence

Fields = str | Sequence[str]
Locate = Callable[[int, int], str]  # from the numbers of a sentence and of a word in it

_TAGS, _OTHERS = USUAL_FIELDS[:2], USUAL_FIELDS[2:]  # attributes go between: the first field gives the tags
_UNLIKELY, _VERY_UNLIKELY, _FEWEST_BARE_SHARE = math.log(0.05), math.log(0.001), 0.02


def parse_fields(fields: Fields) -> tuple[str, ...]:
    names = [name.strip() for name in (fields.split(",") if isinstance(fields, str) else fields) if name.strip()]
    names = [name.lower() if name.lower() in (ALL, *CONLLU_COLUMNS) else name for name in names]
    if not names or {*names} & ({*CONLLU_COLUMNS} - {*USUAL_FIELDS}):
        raise MTLSError(
            "--fields takes all, or a list from upos, xpos, feats, lemma, deps (for HEAD and DEPREL) and the "
            "attributes of MISC, such as upos,lemma,NER."
        )
    return tuple(dict.fromkeys(names))


def in_order(names: Sequence[str]) -> list[str]:
    attributes = [name for name in dict.fromkeys(names) if name not in USUAL_FIELDS]
    return [name for name in (*_TAGS, *attributes, *_OTHERS) if name in names]


def values_of(sentences: Sequence[Sentence]) -> dict[str, list[str]]:
    """Each field's values, through all sentences."""
    values: dict[str, list[str]] = {}
    for sentence in sentences:
        for name, cells in sentence.fields.items():
            values.setdefault(name, []).extend(cells)
    return values


def find_fields(sentences: Sequence[Sentence], asked: Sequence[str] = (ALL,)) -> list[str]:
    """Those that have labels. Of the attributes, `all` takes the ones that are entity tags."""
    values = {name: set(cells) for name, cells in values_of(sentences).items()}
    values.get("head", set()).discard("0")  # which some tools give to every word of a file without trees
    filled = {plain_name(name): name for name, cells in values.items() if cells - NO_TAG}
    names = [name for name in asked if name != ALL]
    if ALL in asked:
        entities = [
            n for n in filled.values() if any(map(is_outside, values[n])) and sort_of(values[n]) is Sort.ENTITIES
        ]
        names += [*USUAL_FIELDS, *(name for name in entities if name not in CONLLU_COLUMNS)]
    keys = {name: plain_name(columns_of(name)[-1]) for name in names}
    return in_order([name if name in USUAL_FIELDS else filled[key] for name, key in keys.items() if key in filled])


def only_fields(sentences: Sequence[Sentence], names: Sequence[str], locate: Locate | None = None) -> list[Sentence]:
    """Copies that have exactly these fields, with the first as their tags."""
    columns = [column for name in names for column in columns_of(name)]
    copies = []
    for number, sentence in enumerate(sentences):
        fields = {column: _cells(sentence, column) for column in columns}
        for word, problem in _faults(fields, len(sentence.words)):
            raise MTLSError(f"{locate(number, word) if locate else f'sentence {number + 1}'}: {problem}")
        if len(sentence.words) > 1 and {*fields.get("head", ())} == {"0"} and len({*fields["deprel"]}) == 1:
            fields |= {column: [UNLABELLED] * len(sentence.words) for column in columns_of("deps")}  # not parsed yet
        copies.append(replace(sentence, fields=fields, tags_field=columns[0]))
    for column in {"feats", "xpos"}.intersection(columns):
        blank_missing([copy.fields[column] for copy in copies], sentences)
    for copy in copies:
        copy.tags = copy.fields[columns[0]]
    return copies


def _cells(sentence: Sentence, column: str) -> list[str]:
    cells = sentence.fields.get(column)
    if cells is None:
        spelt_otherwise = (cells for name, cells in sentence.fields.items() if plain_name(name) == plain_name(column))
        cells = next(spelt_otherwise, [UNLABELLED] * len(sentence.words))
    if column == "feats":
        return list(map(sorted_features, cells))
    marks = NO_TAG - {NO_VALUE} if column == "xpos" else NO_TAG
    return [UNLABELLED if cell in marks else cell for cell in cells]


@lru_cache(maxsize=2**14)
def sorted_features(cell: str) -> str:
    """In the order that CoNLL-U asks for, which ignores case."""
    if not are_features([cell]):
        return cell
    pairs = (feature.split("=") for feature in cell.split("|"))
    features = {f"{name}={','.join(sorted({*values.split(',')}, key=str.lower))}" for name, values in pairs}
    return "|".join(sorted(features, key=str.lower))


def _faults(fields: dict[str, list[str]], words: int) -> Iterator[tuple[int, str]]:
    for name, cells in fields.items():
        if len(cells) != words:
            yield 0, f"the field {quoted(name)} has {len(cells)} values for {words} words."
    allowed = {UNLABELLED, *map(str, range(words + 1))}
    for word, head in enumerate(fields.get("head", ())):
        if head not in allowed or head == str(word + 1):
            yield word, f"the head {quoted(head)} is neither 0 nor the ID of another word in its sentence. Correct it."
    # Each round doubles how far up a word has climbed, so all end at the root or in a cycle.
    above = [0, *(int(head or 0) for head in fields.get("head", ()))]
    for _ in range(words.bit_length()):
        above = [above[word] for word in above]
    if cycle := sorted({*above} - {0}):
        yield cycle[0] - 1, f"the heads of the words {cycle[:20]} go round in a cycle. Correct one."


def blank_missing(column: list[list[str]], sentences: Sequence[Sentence]) -> None:
    """`_` says that a word has no features or no XPOS, except where nobody has labelled the word or its sentence."""
    all_tags = [_cells(sentence, "upos") for sentence in sentences]
    has_tags = any(map(any, all_tags))
    words, without, bare = Counter[str](), Counter[str](), []
    for cells, tags in zip(column, all_tags, strict=True):
        if has_tags:
            cells[:] = [UNLABELLED if c == NO_VALUE and not tag else c for c, tag in zip(cells, tags, strict=True)]
        if {*cells} <= NO_TAG:
            bare.append((cells, tags))
        else:
            words.update(tags)
            without.update(tag for tag, cell in zip(tags, cells, strict=True) if cell == NO_VALUE)
    # By its parts of speech, how likely is a sentence to have no value at all?
    odds = [sum(math.log((without[tag] + 1) / (words[tag] + 1)) for tag in tags) for _, tags in bare]
    is_partial = sum(odd < _VERY_UNLIKELY for odd in odds) > _FEWEST_BARE_SHARE * len(sentences)
    for (cells, _), odd in zip(bare, odds, strict=True):
        if not without or (is_partial and odd < _UNLIKELY):
            cells[:] = [UNLABELLED] * len(cells)
