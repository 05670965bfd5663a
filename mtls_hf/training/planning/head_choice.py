"""The heads that a run trains, from the data and from the tagger that it goes on from."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from mtls_hf.data.detect.column_choice import is_most
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.evaluation.label_checks import count_tags
from mtls_hf.heads.base import Head
from mtls_hf.heads.features import FeatureHead
from mtls_hf.heads.glosses import GlossHead
from mtls_hf.heads.kinds import head_records, head_settings, own_head, tag_head
from mtls_hf.heads.lemmas import EditHead
from mtls_hf.heads.networks import carry_over
from mtls_hf.heads.several import for_heads
from mtls_hf.model.scaled import reset_own_weights
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.text.fields import Field, are_features, decide_field
from mtls_hf.text.lemma_rules import LONGEST_WORD, small_letters
from mtls_hf.text.privacy import has_tags, is_open_ended
from mtls_hf.text.sentence import NO_VALUE, Sentence

_SAMPLE = 500  # values that are compared with their words
_ALIKE = 0.6  # the share of letters that both must have


def choose_heads(
    train: Sequence[Sentence], names: Sequence[str] = (), old: Sequence[Head] = (), column: LabelColumn = None
) -> list[Head]:
    """For the fields of these `names`, or else for the tags, which the user may have picked as `column`.

    A head of the `old` tagger keeps its labels, and may gain some.
    """
    heads = [_named_head(train, name, by_field(old).get(name)) for name in names] or [_head_of_tags(train, old, column)]
    sentences = for_heads(heads, train)
    return [head.fitted_to(sentences) for head in heads]


def by_field(heads: Sequence[Head]) -> dict[str, Head]:
    return {head.conllu_name: head for head in heads}


def _named_head(train: Sequence[Sentence], name: str, old: Head | None) -> Head:
    if own := own_head(name):
        return old if old and old.kind == own.kind else own
    if old:
        return replace(old, field=old.field._replace(name=name))
    pairs = [pair for one in train for pair in zip(one.words, one.fields.get(name, ()), strict=False) if pair[1]]
    field = decide_field(Counter(cell for _, cell in pairs), name)._replace(name=name)
    if name == "feats" and _are_keyed({cell for _, cell in pairs} - {NO_VALUE}):
        return FeatureHead(field)
    return _open_head(field, pairs) or tag_head(field)


def _are_keyed(cells: Collection[str]) -> bool:
    """Whether they are features that have each key once."""
    return are_features(cells) and all(len({f.split("=")[0] for f in c.split("|")}) == c.count("=") for c in cells)


def _open_head(field: Field, pairs: Sequence[tuple[str, str]]) -> Head | None:
    """For an attribute whose values are no closed set: edits if most are spelt like their words, else glosses."""
    if has_tags(field):
        return None
    distinct = sorted(set(pairs))
    sample = distinct[:: 1 + len(distinct) // _SAMPLE]
    likeness = (SequenceMatcher(None, _bare_letters(word), _bare_letters(value)).ratio() for word, value in sample)
    if 2 * sum(share > _ALIKE for share in likeness) > len(sample):
        return EditHead(field)
    return GlossHead(field) if is_open_ended(field, distinct) else None


def _bare_letters(text: str) -> str:
    return "".join(filter(str.isalnum, small_letters(text[:LONGEST_WORD])))


def _head_of_tags(train: Sequence[Sentence], old_heads: Sequence[Head], column: LabelColumn) -> Head:
    counts = count_tags(train)
    field = decide_field(counts, train[0].tags_field or column)
    for old in old_heads:
        if counts.keys() <= {*old.labels}:
            return replace(old, field=field._replace(is_entities=old.field.is_entities)) if column else old
        # A few new labels make no new task.
        if not column and is_most(counts, old.labels) and (old.field.is_entities or not field.is_entities):
            return old
    pairs = [pair for one in train for pair in zip(one.words, one.tags, strict=True) if pair[1]]
    is_attribute = bool(train[0].surface) and field.name == field.conllu_name
    return (is_attribute and _open_head(field, pairs)) or tag_head(field)


def is_same_task(old: Sequence[Head], heads: Sequence[Head]) -> bool:
    return len(old) == len(heads) and all(a.is_continued_by(b) for a, b in zip(old, heads, strict=True))


def grow_heads(
    model: MTLSForTokenClassification, heads: Sequence[Head], margin: float, likes: Sequence[Mapping[str, str]] = ()
) -> None:
    """Gives `model` these heads, with the weights of those that it has. `margin` and `likes` are for `carry_over`."""
    if model.config.heads == head_records(heads):
        return
    old_heads = model.config.all_heads if model.config.is_tagger else []
    networks, sources = dict(zip(old_heads, model.head_networks, strict=False)), by_field(old_heads)
    model.config.update(head_settings(heads))
    model.build_heads()
    model.train(model.training)  # new modules start with dropout
    for number, (name, head) in enumerate(by_field(heads).items()):
        reset_own_weights(network := model.head_networks[number].to(model.mtls.device))
        old = old_heads[0] if len(old_heads) == len(heads) == 1 else sources.get(name)
        if old and (old.kind == head.kind or (old.is_tag and head.is_tag)):
            carry_over(old, networks[old], head, network, margin, likes[number] if likes else {})
