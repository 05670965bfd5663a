"""Compares the word orders that `inspect` counts with WALS, and probes sentence vectors for them.

python -m benchmarks.experiments.word_order TYPOLOGY

TYPOLOGY holds wals.csv.gz and samples/<iso>.conllu.gz.
"""

import argparse
import csv
import gzip
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeClassifier

import mtls_hf
from benchmarks.corpora import current_commit, record_once
from benchmarks.grid import TRANSLATION_RECORDS
from mtls_hf.encode.word_encoder import WordEncoder
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.text.word_order import FEATURES, WordOrder
from mtls_hf.translation.sentence_encoders import open_encoder

MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

PROBED_SENTENCES = 40

Sentences = list[list[str]]


def scripts(sentences: Sentences) -> np.ndarray:
    letters = [
        Counter(map(bundled_fonts().characters.script, filter(str.isalpha, "".join(words)))) for words in sentences
    ]
    names = sorted(set().union(*letters))
    return np.array([[own[name] / max(1, own.total()) for name in names] for own in letters])


def in_berts_slot(sentences: Sentences) -> np.ndarray:
    model = mtls_hf.MTLSModel.from_backbone("bert-base-cased", layers=4)
    vectors = WordEncoder(model, mtls_hf.MTLSTokenizer.from_backbone("bert-base-cased")).encode(sentences)
    return np.stack([own.mean(0).numpy() for own in vectors.split(list(map(len, sentences)))])


def multilingual(sentences: Sentences) -> np.ndarray:
    return open_encoder(MULTILINGUAL_ENCODER).vectors(list(map(" ".join, sentences)))


PROBES: dict[str, Callable[[Sentences], np.ndarray]] = {
    "majority": lambda sentences: np.zeros((len(sentences), 1)),
    "script": scripts,
    "BERT with the reader": in_berts_slot,
    "multilingual MiniLM": multilingual,
}


def probe(vectors: np.ndarray, values: np.ndarray, families: np.ndarray) -> float:
    """The share of languages that get their value from the votes of their sentences, with their family left out."""
    vectors = (vectors - vectors.mean(0)) / (vectors.std() or 1)
    by_language, right = vectors.reshape(len(values), PROBED_SENTENCES, -1), []
    for family in sorted(set(families)):
        known = (families != family) & (values != "")
        model = RidgeClassifier(alpha=vectors.shape[1]).fit(
            np.concatenate(by_language[known]), values[known].repeat(PROBED_SENTENCES)
        )
        for language in ((families == family) & (values != "")).nonzero()[0]:
            right.append(Counter(model.predict(by_language[language])).most_common(1)[0][0] == values[language])
    return round(100 * float(np.mean(right)), 1)


def run(folder: Path) -> dict[str, Any]:
    with gzip.open(folder / "wals.csv.gz", "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    by_code, samples = {row[2]: row for row in rows}, sorted((folder / "samples").glob("*.conllu.gz"))
    codes = [path.name.partition(".")[0] for path in samples]
    values = dict(zip(FEATURES, np.array([by_code[code][5:] for code in codes]).T, strict=True))
    sentences, counted = [], []
    for path in samples:
        order, own = WordOrder(), mtls_hf.read_labelled(path)
        for sentence in own:
            order.add(sentence.fields)
        counted.append(order.features() or {})
        sentences += (sentence.words for sentence in own[:PROBED_SENTENCES])
    differences = [
        [code, feature, value, found[feature]["order"]]
        for feature, column in values.items()
        for code, value, found in zip(codes, column.tolist(), counted, strict=True)
        if value and value != found[feature]["order"]
    ]
    known, families = (
        {name: int((own != "").sum()) for name, own in values.items()},
        np.array([by_code[c][3] for c in codes]),
    )
    wrong, probes = Counter(row[1] for row in differences), {}
    for name, encode in PROBES.items():
        vectors = encode(sentences)
        probes[name] = {feature: probe(vectors, column, families) for feature, column in values.items()}
    return {
        "task": "word order",
        "commit": current_commit(),
        "score": round(100 - 100 * len(differences) / sum(known.values()), 1),
        "counted": {feature: round(100 - 100 * wrong[feature] / known[feature], 1) for feature in FEATURES},
        "probes": probes,
        "differences": differences,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("typology", type=Path)
    parser.add_argument("--records", type=Path, default=TRANSLATION_RECORDS)
    options = parser.parse_args()
    record_once(options.records / "word_order.json", partial(run, options.typology))
