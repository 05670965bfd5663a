"""Word F1 of the learned splitter beside the untrained one, with its training time, speed and size.

python -m benchmarks.experiments.splitting DATA cop jpn

DATA holds <language>/{train,dev,test}.conllu.gz. A language that has a record is skipped.
"""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.corpora import current_commit, record_once
from benchmarks.grid import SPLITTING_RECORDS
from mtls_hf.data import read_labelled
from mtls_hf.data.surface import surface_text
from mtls_hf.evaluation.conll2018 import aligned_words
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.splitter import train_splitter

_SENTENCES_A_CALL = 32


def word_f1(splitter: Splitter, sentences: list[Sentence]) -> float:
    texts = [surface_text(sentence, bundled_fonts().characters) for sentence in sentences]
    splits = splitter.split_many(texts)
    matches = sum(len(aligned_words(*case)) for case in zip(sentences, texts, splits, strict=True))
    gold_words = sum(len(sentence.words) for sentence in sentences)
    system_words = sum(len(token.words) for tokens in splits for token in tokens)
    return 200 * matches / (gold_words + system_words)


def words_a_second(splitter: Splitter, sentences: list[Sentence], batch_size: int) -> float:
    """By processor time, in the fastest of three runs."""
    texts = [surface_text(sentence, bundled_fonts().characters) for sentence in sentences]

    def split_all() -> None:
        for first in range(0, len(texts), batch_size):
            splitter.split_many(texts[first : first + batch_size])

    seconds = min(timeit.repeat(split_all, "gc.enable()", timer=time.process_time, repeat=3, number=1))
    return sum(len(sentence.words) for sentence in sentences) / seconds


def run(data: Path, language: str) -> dict[str, Any]:
    train, dev, test = (read_labelled(data / language / f"{split}.conllu.gz") for split in ("train", "dev", "test"))
    characters, started = bundled_fonts().characters, time.process_time()
    saved = train_splitter(train, characters).to_json()
    seconds, trained = time.process_time() - started, Splitter.from_json(saved, characters)
    return {
        "language": language,
        "untrained": round(word_f1(Splitter(characters), test), 2),
        "score": round(word_f1(trained, test), 2),
        "dev": round(word_f1(trained, dev), 2),
        "seconds": round(seconds),
        "per_second": round(words_a_second(trained, test, _SENTENCES_A_CALL)),
        "kilobytes": len(saved) // 1000,
        "commit": current_commit(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("languages", nargs="*", default=["cop", "jpn", "vie", "eng", "tam", "zho", "ara"])
    parser.add_argument("--records", type=Path, default=SPLITTING_RECORDS)
    options = parser.parse_args()
    options.records.mkdir(parents=True, exist_ok=True)
    for language in options.languages:
        record_once(options.records / f"{language}.json", partial(run, options.data, language))


if __name__ == "__main__":
    main()
