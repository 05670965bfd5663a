"""What pre-training reads: drawn words, with the backbone's frozen embeddings as their targets."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate
from random import Random
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.data import Dataset

from mtls_hf.backbones.loading import Backbone, BackboneLike
from mtls_hf.encode.vocabulary import known_scripts, piece_texts
from mtls_hf.encode.windows import cut_windows
from mtls_hf.errors import MTLSError
from mtls_hf.model.settings import ModelSettings
from mtls_hf.model.word_vectors import pack_words
from mtls_hf.text.characters import nfc
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.corpus.alphabets import made_up_words

logger = logging.getLogger(__name__)


class TeacherWords(Dataset[int]):
    """The vocabulary of `backbone`, and any further `words`, with its frozen embeddings as their targets.

    Each batch also has made-up words in the scripts that the vocabulary lacks.
    `processor` draws them. Give `collate` to a `DataLoader` as its `collate_fn`.
    """

    unit = "words"
    needs_text = False

    def __init__(
        self, backbone: BackboneLike, processor: MTLSTokenizer, words: Iterable[str] = (), **hub_options: Any
    ) -> None:
        backbone = Backbone.of(backbone, hub_options)
        tokenizer = backbone.tokenizer
        self.table: Tensor = backbone.load_model().get_input_embeddings().weight.detach().clone()
        self.renderer = processor.word_tokenizer.renderer
        self._made_up = partial(made_up_words, processor.characters, known_scripts(tokenizer, processor.characters))
        given = dict.fromkeys(map(nfc, words))
        candidates = list(dict.fromkeys([*piece_texts(tokenizer).values(), *given]))
        spelt = tokenizer(
            [f" {word}" for word in candidates], add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        self.pieces = {
            word: tuple(ids)
            for word, ids in zip(candidates, spelt["input_ids"], strict=True)
            if ids and tokenizer.unk_token_id not in ids
        }
        self.words = list(self.pieces)
        if unspelt := len(given.keys() - self.pieces.keys()):
            logger.warning(
                "%d of the text's %d distinct words are unknown to the backbone, so it has nothing to teach for them.",
                unspelt,
                len(given),
            )

    @staticmethod
    def lessons(sentences: Iterable[list[str]]) -> list[Any]:
        """What it takes of a text: its distinct words."""
        return list(dict.fromkeys(word for words in sentences for word in words))

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, index: int) -> int:
        return index

    def collate(self, indices: Sequence[int]) -> dict[str, Tensor]:
        """The batch for `Imitation` of the words with these `indices`."""
        words = [self.words[index] for index in indices]
        patches, counts = pack_words([self.renderer.render(word) for word in words])
        spellings = [self.pieces[word] for word in words]
        identities = {spelling: number for number, spelling in enumerate(spellings)}
        piece_ids = torch.tensor([piece for spelling in spellings for piece in spelling])
        foreign = self._made_up(len(words), Random(" ".join(words)))
        foreign_patches, foreign_counts = pack_words([self.renderer.render(word) for word in foreign])
        offsets = torch.tensor([0, *accumulate(map(len, spellings[:-1]))])
        return {
            "patches": patches,
            "counts": counts,
            "teacher": F.embedding_bag(piece_ids, self.table, offsets, mode="mean"),
            "identities": torch.tensor([identities[spelling] for spelling in spellings]),
            "foreign_patches": foreign_patches,
            "foreign_counts": foreign_counts,
        }


class TeacherSentences(Dataset[int]):
    """English `sentences` for the `paper` preset, which `processor` draws. It is used as `TeacherWords` is.

    A word's target is the output of the whole embedding module of `backbone`, at the word's first piece.
    """

    unit = "sentences"
    needs_text = True

    def __init__(
        self, backbone: BackboneLike, processor: MTLSTokenizer, sentences: Iterable[Sequence[str]], **hub_options: Any
    ) -> None:
        backbone = Backbone.of(backbone, hub_options)
        self.embeddings = backbone.load_model().embeddings.eval()
        self.renderer = processor.word_tokenizer.renderer
        self.speller = MTLSTokenizer.from_backbone(backbone, "plain")
        tokenizer, limit = self.speller.word_tokenizer, self.speller.model_max_length
        self.sentences = [list(window.words) for words in sentences for window in cut_windows(tokenizer, words, limit)]
        if not self.sentences:
            raise MTLSError("this reader is pre-trained on sentences. Give English text with --text.")
        words = [word for sentence in self.sentences for word in sentence]
        if unspelt := sum(not tokenizer.is_covered(word) for word in words):
            logger.warning(
                "%d of the text's %d words are unknown to the backbone, so it teaches one vector for them all.",
                unspelt,
                len(words),
            )

    @staticmethod
    def lessons(sentences: Iterable[list[str]]) -> list[Any]:
        return list(sentences)

    def __len__(self) -> int:
        return len(self.sentences)

    def __getitem__(self, index: int) -> int:
        return index

    @torch.no_grad()
    def collate(self, indices: Sequence[int]) -> dict[str, Tensor]:
        """The batch for `Imitation` of the sentences with these `indices`."""
        sentences = [self.sentences[index] for index in indices]
        spelt = self.speller(sentences, is_split_into_words=True, padding=True, return_tensors="pt")
        rows = [row for row, words in enumerate(sentences) for _ in words]
        columns = [
            spelt.word_to_tokens(row, at).start for row, words in enumerate(sentences) for at in range(len(words))
        ]
        patches, counts = pack_words([self.renderer.render(word) for words in sentences for word in words])
        return {
            "patches": patches,
            "counts": counts,
            "teacher": self.embeddings(input_ids=spelt["input_ids"])[rows, columns],
            "identities": torch.arange(len(rows)),  # the position is part of the target, so no two words are the same
            "sentence_of_word": torch.tensor(rows),
        }


def teacher_for(config: ModelSettings) -> type[TeacherWords] | type[TeacherSentences]:
    return TeacherSentences if config.read_sentences else TeacherWords
