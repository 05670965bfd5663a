"""What a backbone's vocabulary holds, and the `tokenizers` backend that MTLS builds from it."""

import copy
import zlib
from collections import Counter, defaultdict
from itertools import groupby
from typing import Any

from tokenizers import Tokenizer, models, processors

from mtls_hf.encode.words import SPECIAL_ROLES
from mtls_hf.text.characters import Characters

MIN_LONG_PIECES = 50
MIN_SINGLE_LETTERS = 1000


def special_token_ids(tokenizer: Any) -> dict[str, int]:
    return {role: tokenizer.convert_tokens_to_ids(getattr(tokenizer, role)) for role in SPECIAL_ROLES}


def vocabulary_digest(tokenizer: Any) -> int:
    """From a sample of the pieces, in order. Never 0, and small enough for any kind of tensor to hold exactly."""
    pieces = tokenizer.convert_ids_to_tokens(list(range(0, tokenizer.vocab_size, 1 + tokenizer.vocab_size // 1000)))
    return 1 + zlib.crc32(ascii(pieces).encode()) % 2**23


def piece_texts(tokenizer: Any) -> dict[int, str]:
    """The text of each ordinary piece, without its `##`, `Ġ` or `▁`. Parts of a character are left out."""
    special = set(tokenizer.all_special_ids)
    texts = {
        piece_id: tokenizer.convert_tokens_to_string([piece.removeprefix("##")]).strip()
        for piece, piece_id in sorted(tokenizer.get_vocab().items(), key=lambda entry: entry[1])
        if piece_id not in special and not piece.startswith(("[unused", "madeupword"))
    }
    return {piece_id: text for piece_id, text in texts.items() if text and "\N{REPLACEMENT CHARACTER}" not in text}


def known_scripts(tokenizer: Any, characters: Characters) -> list[str]:
    """The scripts that the vocabulary can spell with more than stray letters or bytes."""
    long_pieces: Counter[str] = Counter()
    single_letters: defaultdict[str, set[str]] = defaultdict(set)
    for text in piece_texts(tokenizer).values():
        if len(scripts := characters.letter_scripts(text)) == 1:
            script = scripts.pop()
            if sum(characters.category(letter)[0] in "LM" for letter in text) > 1:
                long_pieces[script] += 1
            elif len(text) == 1:
                single_letters[script].add(text)
    by_pieces = {script for script, count in long_pieces.items() if count >= MIN_LONG_PIECES}
    by_letters = {script for script, letters in single_letters.items() if len(letters) >= MIN_SINGLE_LETTERS}
    return sorted(by_pieces | by_letters)


def build_backend(tokenizer: Any, use_vocabulary: bool) -> Tokenizer:
    if use_vocabulary:
        backend = copy.deepcopy(tokenizer.backend_tokenizer)
        backend.no_truncation()
        backend.no_padding()
    else:
        pieces = tokenizer.convert_ids_to_tokens(sorted(special_token_ids(tokenizer).values()))
        vocabulary = {piece: index for index, piece in enumerate(pieces)}
        backend = Tokenizer(models.WordPiece(vocabulary, unk_token=tokenizer.unk_token))
    # The same special tokens as the backbone's, but RoBERTa's own post-processor would also shift offsets.
    start, end = tokenizer.cls_token, tokenizer.sep_token
    backend.post_processor = processors.TemplateProcessing(
        single=f"{start} $A {end}",
        pair=_pair_template(tokenizer),
        special_tokens=[(piece, backend.token_to_id(piece)) for piece in (start, end)],
    )
    return backend


def _pair_template(tokenizer: Any) -> list[str]:
    """The tokenizer's own, since a BERT may have RoBERTa's special tokens."""
    pair = tokenizer("a", "b").encodings[0]
    template = []
    for sequence, group in groupby(zip(pair.sequence_ids, pair.tokens, pair.type_ids, strict=True), lambda row: row[0]):
        parts = [f"{token if sequence is None else '$' + 'AB'[sequence]}:{kind}" for _, token, kind in group]
        template += parts if sequence is None else parts[:1]
    return template
