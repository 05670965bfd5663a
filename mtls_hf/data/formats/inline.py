"""One sentence a line, with each tag joined to its word: `ferry/NN` or `ferry_NN`."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from mtls_hf.data.blocks import Block, Heading, NewValues, spliced, wordless_block
from mtls_hf.data.detect.column_choice import unnamed_heading
from mtls_hf.data.detect.names import is_well_known_tag
from mtls_hf.data.lines import Line, take_sample
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.text.limits import check_sentence_length, check_word

_TOKEN = re.compile(r"[^ \t]+")
_PAIRS = {
    # Some corpora join the words of a compound with `|` or `+`, each with its own tag.
    "/": re.compile(r"(?P<word>.+?)/(?P<tag>[^/]*?)(?:[|+](?=.+/)|$)"),
    "_": re.compile(r"(?P<word>.+?)_(?P<tag>[BI]_[A-Z][A-Z_]+|[^_]+|_)$"),
}
_TAG_COLUMN = 2
_MOST = 0.8  # of the tokens, in a file that is meant to be labelled


def is_inline(head: Sequence[Line], *, labelled: bool) -> bool:
    """Where plain text is as likely, every token must have a tag, and the tags must recur or be well known."""
    rows = [_TOKEN.findall(line.text) for line in head]
    tokens = [token for row in rows for token in row]
    separator = _find_separator(tokens)
    pairs = [token.rpartition(separator) for token in tokens]
    tags = [tag for word, _, tag in pairs if word and tag and not tag.isdecimal()]
    if not tags or len(tags) < (_MOST if labelled else 1) * len(tokens):
        return False
    if len(tags) > 1 and all(map(is_well_known_tag, tags)):
        return True
    return any(len(row) > 1 for row in rows) and (labelled or len(set(tags)) < len(tags) or "".join(tags).isupper())


def inline_blocks(lines: Iterator[Line], request: Request) -> Iterator[Block]:
    sample, lines = take_sample(lines, ends_sentence=lambda _: True)
    if sample and request.column is not None:
        raise sample[0].error("each word has one tag here, so --label-column has nothing to pick. Leave it out.")
    separator = _find_separator([token for line in sample for token in _TOKEN.findall(line.text)])
    tags = [pair["tag"] for line in sample for pair in _find_pairs(line, separator)]
    heading = unnamed_heading({1: tags}, 0, 1, _TAG_COLUMN, request)
    for line in lines:
        yield wordless_block(line.raw) if line.is_blank else _block(line, separator, heading)


def _find_separator(tokens: Sequence[str]) -> str:
    return max(_PAIRS, key=lambda separator: sum(separator in token[1:] for token in tokens))


def _find_pairs(line: Line, separator: str) -> list[re.Match[str]]:
    pairs: list[re.Match[str]] = []
    with located(line.location):
        for token in () if line.is_blank else _TOKEN.finditer(line.text):
            check_word(token[0])
            position = token.start()
            while position < token.end():
                pair = _PAIRS[separator].match(line.text, position, token.end())
                if pair is None:
                    raise MTLSError(f"{quoted(token[0])} has no tag. Put {separator} and the tag after the word.")
                pairs.append(pair)
                position = pair.end()
        check_sentence_length(len(pairs))
    return pairs


def _block(line: Line, separator: str, heading: Heading) -> Block:
    pairs = _find_pairs(line, separator)
    return Block(
        words=[pair["word"] for pair in pairs],
        lines=[line] * len(pairs),
        characters=len(line.raw),
        write=partial(_write, line, pairs, separator, heading),
        read_columns=lambda: {_TAG_COLUMN: [pair["tag"] for pair in pairs]},
        is_usual_column=True,
        pauses=line.pauses,
        places=dict.fromkeys(heading.places, _TAG_COLUMN),
    )


def _write(line: Line, pairs: list[re.Match[str]], separator: str, heading: Heading, fields: NewValues) -> str:
    if heading.added:
        raise line.error(
            "these words have one tag each, and no room for more. Give --output-format conllu to keep all."
        )
    (tags,) = (fields[name] for name in heading.places)
    for pair, tag in zip(pairs, tags, strict=True):
        again = _PAIRS[separator].match(pair["word"] + separator + tag)
        if " " in tag or again is None or again["tag"] != tag:
            raise line.error(
                f"the tag {quoted(tag)} would not read back after {quoted(separator)}. Give --output-format conllu."
            )
    return line.mark + spliced(line.text, zip((pair.span("tag") for pair in pairs), tags, strict=True)) + line.ending
