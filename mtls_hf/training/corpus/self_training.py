"""Learns from plain text: the tagger labels it calmly, and must then give the same labels with its inputs dropped."""

import logging
from itertools import chain, islice

import numpy as np

from mtls_hf.data.plain_text import read_sentences
from mtls_hf.heads.base import NEVER
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.characters import nfc
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.engine.sampler import as_examples, random_for, sample_words

logger = logging.getLogger(__name__)

MOST_WORDS = 100_000
_MOST_READ_SENTENCES = 50_000
_FIRST_SHARE = 0.2  # of the steps, which learn from the real labels alone
_CONFIDENCE = 0.8
_WORDS_PER_LABELLED = 2


class SelfTraining:
    def __init__(self, tagger: Tagger, material: Material, steps: int, seed: int) -> None:
        self.tagger, self.first_step, self.seed = tagger, _FIRST_SHARE * steps, seed
        ids = {label: index for index, label in enumerate(tagger.labels)}
        self._allowed = {word: [ids[tag] for tag in tags] for word, tags in material.word_list.items()}
        read = list(islice(read_sentences(material.text, tagger.processor.splitter), _MOST_READ_SENTENCES))
        sample = sample_words(as_examples(Sentence(words, [UNLABELLED] * len(words)) for words in read), MOST_WORDS)
        self.sentences = sorted((example.words for example in sample), key=len)
        self._lengths = np.array(list(map(len, self.sentences)))
        logger.info("Learning from %d words of the text's first %d sentences too.", self._lengths.sum(), len(read))

    def guesses(self, batch: list[Sentence], step: int) -> list[Sentence]:
        """Model-labelled sentences for a step. They depend on the weights and the step alone, so a run can resume."""
        if step < self.first_step:
            return []
        # Neighbours in length, which need little padding.
        random = random_for(self.seed, step)
        middle = random.choice(len(self.sentences), p=self._lengths / self._lengths.sum())
        count = max(1, round(_WORDS_PER_LABELLED * sum(len(s.words) for s in batch) / self._lengths[middle]))
        nearby = self.sentences[max(0, middle - 10 * count) : middle + 10 * count]
        chosen = [nearby[index] for index in random.permutation(len(nearby))[:count]]

        head, logits = self.tagger.heads[0], self.tagger.logits(chosen)
        for row, word in zip(logits, chain.from_iterable(chosen), strict=True) if self._allowed else ():
            if allowed := self._allowed.get(nfc(word)):
                row[allowed] -= NEVER
        answers = head.answer(logits, chosen, with_chances=True)
        guesses = zip(answers.columns[head.name], answers.chances, strict=True)
        tags = (tag if chance >= _CONFIDENCE else UNLABELLED for tag, chance in guesses)
        return [Sentence(words, list(islice(tags, len(words)))) for words in chosen]
