"""Word F1 of the learned splitter beside the untrained one, with its training time, speed and size.

python benchmarks/splitting.py DATA cop jpn --split dev

DATA holds <language>/{train,dev,test}.conllu.gz.
"""

import argparse
import time
import timeit
from pathlib import Path

from mtls_hf.data import read_labelled
from mtls_hf.data.surface import surface_text
from mtls_hf.evaluation.conll2018 import aligned_words
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.splitter import train_splitter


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("languages", nargs="*", default=["cop", "jpn", "vie", "eng", "tam", "zho", "ara"])
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    arguments = parser.parse_args()
    characters = bundled_fonts().characters
    print("| Language | Untrained F1 | Trained F1 | Training, s | Words/s, 32 a call | Words/s, 1 a call | Size, kB |")
    print("|---" * 7 + "|")
    for language in arguments.languages:
        train = read_labelled(arguments.data / language / "train.conllu.gz")
        held_out = read_labelled(arguments.data / language / f"{arguments.split}.conllu.gz")
        started = time.process_time()
        saved = train_splitter(train, characters).to_json()
        seconds = time.process_time() - started
        trained = Splitter.from_json(saved, characters)
        scores = [f"{word_f1(splitter, held_out):.2f}" for splitter in (Splitter(characters), trained)]
        speeds = [f"{round(words_a_second(trained, held_out, batch_size), -3):,.0f}" for batch_size in (32, 1)]
        cells = [language, *scores, f"{seconds:.0f}", *speeds, f"{len(saved) // 1000:,}"]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
