"""The heads that a run trains, from the data and from the tagger that it goes on from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mtls_hf.data.detect.column_choice import is_most
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.evaluation.label_checks import count_tags
from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import head_records, head_settings, own_head, tag_head
from mtls_hf.heads.networks import carry_over
from mtls_hf.heads.several import for_heads
from mtls_hf.model.scaled import reset_own_weights
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.text.fields import decide_field
from mtls_hf.text.sentence import Sentence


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
    """By the names that `--fields` takes. A tagger of one field may have learned it from a column such as `tag`."""
    return {head.fills or head.field.conllu_name: head for head in heads}


def _named_head(train: Sequence[Sentence], name: str, old: Head | None) -> Head:
    if own := own_head(name):
        return old if old and old.kind == own.kind else own
    if old:
        return replace(old, field=old.field._replace(name=name))
    return tag_head(
        decide_field(Counter(cell for one in train for cell in one.fields.get(name, ())), name)._replace(name=name)
    )


def _head_of_tags(train: Sequence[Sentence], old_heads: Sequence[Head], column: LabelColumn) -> Head:
    counts = count_tags(train)
    field = decide_field(counts, train[0].tags_field or column)
    for old in old_heads:
        if counts.keys() <= {*old.labels}:
            return replace(old, field=field._replace(is_entities=old.field.is_entities)) if column else old
        # A few new labels make no new task.
        if not column and is_most(counts, old.labels) and (old.field.is_entities or not field.is_entities):
            return old
    return tag_head(field)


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
        if old and old.fills == head.fills:
            carry_over(old, networks[old], head, network, margin, likes[number] if likes else {})
