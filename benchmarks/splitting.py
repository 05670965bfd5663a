"""Word F1 of the learned splitter beside the untrained one, with its training time, speed and size.

python benchmarks/splitting.py DATA cop jpn --split dev

DATA holds <language>/{train,dev,test}.conllu.gz.
"""

import argparse
import time
from pathlib import Path

from mtls_hf.alignment import aligned_words
from mtls_hf.data import read_labelled
from mtls_hf.data.sentence import Sentence
from mtls_hf.data.surface import surface_text
from mtls_hf.font_archive import bundled_fonts
from mtls_hf.splitting import Splitter
from mtls_hf.training.splitter import train_splitter


def score(splitter: Splitter, sentences: list[Sentence]) -> tuple[float, float]:
    """Word F1, and words a second of processor time with one call for each sentence."""
    texts = [surface_text(sentence) for sentence in sentences]
    started = time.process_time()
    splits = [splitter.split(text, quiet=True) for text in texts]
    seconds = time.process_time() - started
    matches = sum(len(aligned_words(*case)) for case in zip(sentences, texts, splits, strict=True))
    gold_words = sum(len(sentence.words) for sentence in sentences)
    system_words = sum(len(token.words) for tokens in splits for token in tokens)
    return 200 * matches / (gold_words + system_words), system_words / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("languages", nargs="*", default=["cop", "jpn", "vie", "eng", "tam", "zho", "ara"])
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    arguments = parser.parse_args()
    characters = bundled_fonts().characters
    print("| Language | Untrained F1 | Trained F1 | Training, s | Words a second | Size, kB |\n" + "|---" * 6 + "|")
    for language in arguments.languages:
        train = read_labelled(arguments.data / language / "train.conllu.gz")
        held_out = read_labelled(arguments.data / language / f"{arguments.split}.conllu.gz")
        started = time.process_time()
        saved = train_splitter(train, characters).to_json()
        seconds = time.process_time() - started
        baseline, _ = score(Splitter(characters), held_out)
        f1, speed = score(Splitter.from_json(saved, characters), held_out)
        cells = [language, f"{baseline:.2f}", f"{f1:.2f}", f"{seconds:.0f}", f"{speed:,.0f}", f"{len(saved) // 1000:,}"]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
