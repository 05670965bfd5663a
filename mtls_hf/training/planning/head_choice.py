"""The heads that a run trains: their fields and labels, from the data and from the model that it goes on from."""

from collections import Counter
from collections.abc import Sequence

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.detect.column_choice import is_most
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.evaluation.label_checks import count_tags
from mtls_hf.heads.base import Head
from mtls_hf.heads.entities import EntityHead
from mtls_hf.heads.kinds import make_head
from mtls_hf.heads.lemmas import LemmaHead
from mtls_hf.heads.schemes import SchemeTally
from mtls_hf.heads.tags import TagHead
from mtls_hf.heads.trees import ROOT_RELATION, TreeHead
from mtls_hf.text.fields import Field, decide_field
from mtls_hf.text.lemma_rules import learn_hashes, learn_rules
from mtls_hf.text.sentence import UNLABELLED, Sentence

_ANY_RELATION = "dep"


def choose_tag_head(config: MTLSConfig, train: list[Sentence], column: LabelColumn, is_strict: bool | None) -> Head:
    """For a run of one field. `column` and `is_strict` are the user's. A tagger with all the labels keeps them."""
    counts = count_tags(train)
    field, labels, was_strict = decide_field(counts, train[0].tags_field or column), sorted(counts), False
    if config.is_tagger and counts.keys() <= set(config.labels_by_id):
        old, labels, was_strict = config.head.field, config.labels_by_id, bool(config.strict_entities)
        field = field._replace(is_entities=old.is_entities) if column else old
    elif config.is_tagger and not column and is_most(counts, config.labels_by_id):  # a few new labels make no new task
        field = config.head.field if config.head.field.is_entities or not field.is_entities else field
        labels = sorted({*labels, *config.labels_by_id}) if field == config.head.field else labels
    if is_strict is None:
        is_strict = field.is_entities and _is_strict(labels, [sentence.tags for sentence in train], was_strict)
    return make_head(field, labels, is_strict)


def choose_heads(train: Sequence[Sentence], names: Sequence[str], old_heads: Sequence[Head] = ()) -> list[Head]:
    """For sentences from `only_fields`. A head that a model has already keeps its labels, and may gain some."""
    return [_head(train, name, by_field(old_heads).get(name)) for name in names]


def by_field(heads: Sequence[Head]) -> dict[str, Head]:
    """By the names that `--fields` takes. A tagger of one field may have learned it from a column such as `tag`."""
    if len(heads) == 1 and isinstance(heads[0], TagHead):
        return {heads[0].field.conllu_name: heads[0]}
    return {head.name: head for head in heads}


def _head(train: Sequence[Sentence], name: str, old: Head | None) -> Head:
    if name == "lemma":
        return _lemma_head(train, old if isinstance(old, LemmaHead) else None)
    rows = [sentence.fields["deprel" if name == "deps" else name] for sentence in train]
    counts = Counter(tag for tags in rows for tag in tags if tag != UNLABELLED)
    labels = sorted(counts.keys() | {*(old.labels if old else ())})
    if name == "deps":
        relations = labels if len(labels) > 1 else sorted({*labels, _ANY_RELATION, ROOT_RELATION})
        return TreeHead(Field("deprel", False), relations)
    field = old.field._replace(name=name) if old else decide_field(counts, name)._replace(name=name)
    was_strict = isinstance(old, EntityHead) and old.is_strict
    return make_head(field, labels, field.is_entities and _is_strict(labels, rows, was_strict))


def _lemma_head(train: Sequence[Sentence], old: LemmaHead | None) -> LemmaHead:
    pairs = [
        pair for one in train for pair in zip(one.words, one.fields["lemma"], strict=True) if pair[1] != UNLABELLED
    ]
    labels = {rule.label for rule in learn_rules(pairs)}.union(old.labels if old else ())
    hashes = learn_hashes((lemma for _, lemma in pairs), old.hashes if old else "")
    return LemmaHead(Field("lemma", False), sorted(labels), hashes)


def _is_strict(labels: Sequence[str], tags: Sequence[Sequence[str]], without_entities: bool) -> bool:
    scheme = SchemeTally()
    scheme.add(labels, tags)
    return scheme.is_strict if scheme.has_entities else without_entities
