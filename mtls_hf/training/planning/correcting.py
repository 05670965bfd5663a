"""Plans a few corrections to a tagger, which ordinary training would make it forget much for."""

from collections import Counter, defaultdict

import numpy as np

from mtls_hf.heads.base import Head
from mtls_hf.heads.several import joined_columns
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.engine.sampler import labelled_examples
from mtls_hf.training.planning.budgets import correction_recipe
from mtls_hf.training.planning.head_choice import is_same_task
from mtls_hf.training.planning.plan import Options, Plan
from mtls_hf.training.tagger.corrections import TIPPED_RIGHT, TIPPED_WRONG, CorrectionStage

MOST_WORDS = 3000
_MOST_WRONG = 0.5  # of the tags. A tagger that gets more wrong is learning a language, and not being corrected


def plan_corrections(tagger: Tagger, material: Material, options: Options, trained_words: int) -> Plan | None:
    """`None` if the sentences are no corrections, or the user asks for ordinary training."""
    asks_more = options.epochs or options.learning_rate or options.batch_size or material.text or material.word_list
    is_few = sum(len(one.words) for one in material.train) <= min(MOST_WORDS, trained_words or MOST_WORDS)
    heads, config = tagger.heads, tagger.model.config
    is_same = is_same_task(heads, material.heads) and options.layers in (None, config.num_hidden_layers)
    if asks_more or options.tune or not (is_few and is_same):
        return None
    examples = labelled_examples(material.train)
    gold = joined_columns(heads, examples)
    sentences = [one.words for one in examples]
    found, exact = (joined_columns(heads, own.annotate(sentences)) for own in (tagger.as_saved(), tagger))
    mistakes = [head.mistakes(gold, found) for head in heads]
    close_calls = np.stack(
        [wrong != head.mistakes(gold, exact) for head, wrong in zip(heads, mistakes, strict=True)], 1
    )
    rounding = close_calls * np.where(np.stack(mistakes, 1), TIPPED_WRONG, TIPPED_RIGHT)
    if mistakes[0].sum() > _MOST_WRONG * sum(map(bool, gold[heads[0].columns[0]])):
        return None
    words, likes = [word for one in examples for word in one.words], []
    for number, (head, is_wrong) in enumerate(zip(heads, mistakes, strict=True)):
        heads[number] = head.with_labels_of([_only(words, gold, is_wrong)])
        likes.append(_likes(head, gold, found))
    usual, count = correction_recipe(examples, config.use_spelling), int(np.sum(mistakes))
    recipe = usual._replace(steps=(options.max_steps or usual.steps) if count else 0)
    stage = CorrectionStage(examples, recipe, options.seed, mistakes=count, likes=likes, rounding=rounding)
    return Plan(heads, config.num_hidden_layers, {}, [stage], material.remarks)


def _only(words: list[str], columns: dict[str, list[str]], is_kept: np.ndarray) -> Sentence:
    fields = {name: np.where(is_kept, np.array(cells, object), UNLABELLED).tolist() for name, cells in columns.items()}
    return Sentence(words, [], fields=fields)


def _likes(head: Head, gold: dict[str, list[str]], found: dict[str, list[str]]) -> dict[str, str]:
    """For each label, the one that the tagger usually gives in its place."""
    given: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for right, answer in zip(gold[head.columns[0]], found[head.columns[0]], strict=True):
        given[right][answer] += 1
    return {label: counts.most_common(1)[0][0] for label, counts in given.items()}
