"""Tags sentences, and writes them in one of the output formats."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from mtls_hf.data import OUTPUT_FORMATS, Block, TextLine
from mtls_hf.data.detect.names import LabelColumn, parse_label_column
from mtls_hf.data.plain_text import SplitSentence
from mtls_hf.data.writing.as_conllu import ConlluWriter, block_text
from mtls_hf.data.writing.as_json import json_line, with_identifier
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import Sentence, check_tag

Written = tuple[str, bool]  # a sentence or a record without its ID, and whether a paragraph starts with it


def check_output_format(output_format: str | None) -> None:
    if output_format not in (None, *OUTPUT_FORMATS):
        raise MTLSError(f"there is no output format {quoted(str(output_format))}. Choose {', '.join(OUTPUT_FORMATS)}.")


class Writer:
    """For one document, whose name goes into its IDs. With no `output_format`, a labelled file keeps its own."""

    def __init__(
        self, tagger: Tagger, output_format: str | None, label_column: LabelColumn = None, document: str | None = None
    ) -> None:
        if tagger.has_fields and label_column is not None:
            raise MTLSError("this model writes its own fields, so --label-column has no use. Leave it out.")
        for label in (label for head in tagger.heads if head.kind != "lemmas" for label in head.labels):
            check_tag(label)
        self.tagger, self.format = tagger, output_format
        name = parse_label_column(label_column)
        field = tagger.field.renamed(name) if isinstance(name, str) else tagger.field
        columns = tagger.columns if tagger.has_fields else [field.conllu_name]
        self._conllu = ConlluWriter(columns, tagger.splitter.characters, document)
        self._entity_field = next((head.name for head in tagger.heads if head.field.is_entities), None)

    def blocks(self, blocks: list[Block]) -> Iterator[str]:
        is_converted = self.format == "conllu" and not blocks[0].is_conllu
        if self.format == "columns" and self.tagger.has_fields and not blocks[0].is_conllu:
            raise MTLSError("this file has no place for all of the model's fields. Give --output-format conllu.")
        pairs = zip(blocks, self._annotate([block.words for block in blocks]), strict=True)
        if self.format == "jsonl":
            for block, sentence in ((block, sentence) for block, sentence in pairs if block.words):
                text, tokens = block_text(block, self.tagger.splitter.characters)
                yield self.finished((json_line(text, [(tokens, sentence)], self._entity_field), False))
        elif is_converted:
            self._conllu.place_columns(blocks)
            yield from filter(None, (self._conllu.block(block, *answer.fields.values()) for block, answer in pairs))
        else:
            yield from (block.with_tags(_tabbed(*sentence.fields.values())) for block, sentence in pairs)

    def sentences(self, split: Sequence[SplitSentence], lines: Sequence[TextLine]) -> list[Written]:
        """It changes nothing, so other processes may do it. JSON Lines has a record for each of the `lines`."""
        pairs = list(zip(split, self._annotate([one.words for one in split]), strict=True))
        if self.format == "jsonl":
            by_line = {key: list(own) for key, own in groupby(pairs, lambda pair: id(pair[0].line))}
            return [(self._record(line, by_line.get(id(line), [])), False) for line in lines]
        if self.format == "conllu":
            return [(self._in_conllu(one, sentence), one.starts_paragraph) for one, sentence in pairs]
        return [("\n".join([*_tabbed(one.words, *answer.fields.values()), "\n"]), False) for one, answer in pairs]

    def finished(self, written: Written, comments: Sequence[str] = ()) -> str:
        """With the next ID."""
        text, starts_paragraph = written
        if self.format == "jsonl":
            return with_identifier(text, self._conllu.next_identifier())
        return self._conllu.numbered(text, comments, starts_paragraph) if self.format == "conllu" else text

    def _annotate(self, sentences: list[list[str]]) -> list[Sentence]:
        return self.tagger.annotate(sentences, with_scores=self.format == "jsonl")

    def _record(self, line: TextLine, pairs: list[tuple[SplitSentence, Sentence]]) -> str:
        return json_line(line.text, [(one.tokens, answer) for one, answer in pairs], self._entity_field, line.record)

    def _in_conllu(self, one: SplitSentence, sentence: Sentence) -> str:
        return self._conllu.split_text(one.line.text, one.tokens, *sentence.fields.values(), spaces=one.odd_spaces())


def _tabbed(*columns: list[str]) -> list[str]:
    return list(map("\t".join, zip(*columns, strict=True)))
