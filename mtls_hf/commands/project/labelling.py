"""`project`: labels a translation from its first side."""

from collections.abc import Iterator

from mtls_hf.commands.checks import check_project
from mtls_hf.commands.project.projection import Projection
from mtls_hf.data.field_values import Fields
from mtls_hf.data.formats.bitexts import Bitext
from mtls_hf.data.labelling import MODEL_LABELLED
from mtls_hf.data.writing.as_conllu import ConlluWriter
from mtls_hf.data.writing.new_files import check_are_new, write_new
from mtls_hf.files import PathLike
from mtls_hf.text.characters import nfc
from mtls_hf.text.sentence import Sentence
from mtls_hf.translation.carried_trees import complete_features
from mtls_hf.translation.linking import tokens_of


def project(
    bitext: Bitext,
    *,
    model: PathLike | None = None,
    output: PathLike | None = None,
    fields: Fields | None = None,
    language: str | None = None,
    fast: bool = False,
    split_like: PathLike | None = None,
    pretokenized: bool = False,
    method: str = "auto",
) -> Iterator[str]:
    """Yields the translation in `bitext` as model-labelled CoNLL-U, a pair at a time. Doubtful words get no label.

    `model`, or else the ready model for its `language`, labels the first side. `fields` is `"all"` or names such as
    `"upos,deps"`, and by default the first field alone. `method` is that of `align`. `fast` downloads nothing.
    The translation is split as the labelled file `split_like` is, or with `pretokenized` both sides are at spaces.
    With `output`, a new file, it writes that before it returns, and yields nothing.
    """
    check_project({"split_like": split_like, "pretokenized": pretokenized})
    check_are_new(output)
    projection = Projection(bitext, model, fields, language, fast, pretokenized, method)
    if split_like is not None:
        projection.split_like(split_like)
    if output is None:
        return _written(projection)
    write_new(output, _written(projection))
    return iter(())


def _without_false_blanks(sentences: list[Sentence]) -> None:
    """In CoNLL-U, `_` in FEATS or XPOS is a label of any word that has a UPOS."""
    if "feats" in sentences[0].fields:
        complete_features(sentences)
    for fields in (one.fields for one in sentences if {"upos", "xpos"} <= one.fields.keys()):
        fields["upos"] = [xpos and upos for upos, xpos in zip(fields["upos"], fields["xpos"], strict=True)]


def _written(projection: Projection) -> Iterator[str]:
    names = [name for head in projection.heads for name in (head.columns if head.fills else [head.conllu_name])]
    writer = ConlluWriter(names, projection.splitter.characters)
    for part in projection.parts():
        _without_false_blanks(part.sentences)
        for one, sentence in zip(part.pairs, part.sentences, strict=True):
            pair = one.pair
            notes = {
                "source_id": pair.identifier or pair.location.rpartition(", ")[2],
                "text_en" if projection.source.language == "eng" else "source_text": pair.source,
            }
            comments = [f"{MODEL_LABELLED}, carried across from a translation"]
            comments += (f"# {key} = {' '.join(nfc(value).split())}" for key, value in notes.items() if value.strip())
            tokens = tokens_of(pair.target, projection.target_splitter)
            yield writer.finished(writer.split_text(pair.target, tokens, *sentence.fields.values()), comments)
