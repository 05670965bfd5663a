"""Measures what can be done with a translation and no labels. docs/translations.md has the method.

python -m benchmarks.experiments.translations DATA WORK --task pos --language tam wol

DATA holds alignment/, bitext/ and retrieval/, beside the folders of accuracy.py. A run that has a record is skipped.
"""

import argparse
import csv
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import mtls_hf
from benchmarks.corpora import current_commit, record_once, show_training_messages
from benchmarks.experiments.accuracy import Runner, tag_by_rule
from benchmarks.grid import DEFAULT, TRANSLATION_RECORDS, Cell
from benchmarks.peers import fast_align
from mtls_hf.commands.align import count_links, link_scores
from mtls_hf.data.formats.bitexts import Pair, parse_links, read_bitext
from mtls_hf.translation.sentence_encoders import SentenceEncoder, open_encoder

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NEED_SPLITTING = ("cop", "zho")  # their Bibles have no spaces between the treebank's words
HELD_OUT_BOOK = "ACT."
LANGUAGES = {
    "alignment": "eng-fra ron-eng jpn-eng zho-eng eng-bul eng-est eng-rus".split(),
    "pos": "ara ell eus fas hin kor tam uig vie wol cop zho".split(),
    "ner": "ara ell fas kor tam vie".split(),
    "search": "cop tam uig wol".split(),
    "ridge": "cop tam uig wol".split(),
    "tatoeba": "amh ara ell hin kat khm kor rus tam uig vie yid yue".split(),
}
_KNOWN_VECTORS: dict[str, np.ndarray] = {}  # every language has the same English verses


def published(file: Path, key: str, name: str, value: str, **wanted: str) -> dict[str, float]:
    with file.open(encoding="utf-8", newline="") as stream:
        rows = [row for row in csv.DictReader(stream) if row[key] == name and wanted.items() <= row.items()]
    return {row["system"]: float(row[value]) for row in rows}


def alignment(runner: Runner, pair: str, split: str) -> dict[str, Any]:
    """Every aligner learns from the scored pairs alone."""
    file, tally = runner.data / "alignment" / pair / f"{split}.tsv.gz", Counter[str]()
    default = mtls_hf.align(file, gold=True)
    methods = {"statistical", "encoder", "combined"} - {default["method"]}
    scores = {method: mtls_hf.align(file, gold=True, method=method)["aer"] for method in sorted(methods)}
    pairs = list(read_bitext(file))
    words = [tuple(list(filter(None, side.split(" "))) for side in one[:2]) for one in pairs]
    for one, sides, links in zip(pairs, words, fast_align.align(words), strict=True):
        tally += count_links(links, *parse_links(one, tuple(map(len, sides))))
    scores |= {default["method"]: default["aer"], "fast_align's method": link_scores(tally)["aer"]}
    peers = published(file.parent.parent / "published.csv", "pair", pair, "score", metric="AER (%)")
    return {"score": default["aer"], "method": default["method"], "scores": scores, "published": peers}


def tagging(runner: Runner, language: str, split: str, task: str) -> dict[str, Any]:
    folder = next(path for name in (task, "treebanks") if (path := runner.data / name / language).is_dir())
    options: dict[str, Any] = {"bitext": runner.data / "bitext" / f"{language}.tsv.gz"}
    options |= {"split_like": folder / "train.conllu.gz"} if language in NEED_SPLITTING else {}
    if task == "ner":
        options["model"] = runner.tagger(Cell("ner", "fine-tune", DEFAULT, "eng"))[0]
    model, training = runner.once(f"translation_{task}_{language}", mtls_hf.adapt, **options)
    result = mtls_hf.evaluate(model, scored := next(folder.glob(f"{split}.*")))
    tags = [(word, tag) for one in mtls_hf.read_labelled(scored) for word, tag in zip(one.words, one.tags, strict=True)]
    rule = round(100 * sum(tag_by_rule(word) == tag for word, tag in tags) / len(tags), 2) if task == "pos" else None
    return {"score": result["score"], "rule": rule, "training": training}


def _top_one(queries: np.ndarray, answers: np.ndarray) -> float:
    return round(100 * float(((queries @ answers.T).argmax(1) == np.arange(len(queries))).mean()), 2)


def _retrieval(encoder: SentenceEncoder, pairs: list[Pair]) -> dict[str, float]:
    english, other = (encoder.vectors([pair[side] for pair in pairs]) for side in (0, 1))
    return {"score": _top_one(other, english), "from_english": _top_one(english, other)}


def _english_vectors(texts: list[str]) -> np.ndarray:
    if new := [text for text in dict.fromkeys(texts) if text not in _KNOWN_VECTORS]:
        _KNOWN_VECTORS.update(zip(new, open_encoder(ENGLISH_ENCODER).vectors(new), strict=True))
    return np.stack([_KNOWN_VECTORS[text] for text in texts])


def _without_and_with_acts(runner: Runner, language: str) -> list[list[Pair]]:
    pairs = list(read_bitext(runner.data / "bitext" / f"{language}.tsv.gz"))
    return [[pair for pair in pairs if pair.identifier.startswith(HELD_OUT_BOOK) == held] for held in (False, True)]


def search(runner: Runner, language: str, split: str) -> dict[str, Any]:
    (train, test), file = _without_and_with_acts(runner, language), runner.work / f"without-acts-{language}.tsv"
    file.write_text("".join(f"{pair.source}\t{pair.target}\n" for pair in train), encoding="utf-8")
    model, training = runner.once(f"search_{language}", mtls_hf.pretrain, backbone=ENGLISH_ENCODER, bitext=file)
    return _retrieval(open_encoder(model), test) | {"verses": len(test), "training": training}


def ridge(runner: Runner, language: str, split: str) -> dict[str, Any]:
    """The baseline of search: ridge regression from character 3- to 5-grams onto the English vectors."""
    train, test = _without_and_with_acts(runner, language)
    known, wanted = (_english_vectors([pair.source for pair in part]) for part in (train, test))
    ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), min_df=2, sublinear_tf=True, dtype=np.float32)
    seen = ngrams.fit_transform(pair.target for pair in train)
    weights = np.linalg.solve(
        (seen @ seen.T).toarray() + 0.3 * np.eye(len(train), dtype=np.float32), known - known.mean(0)
    )
    mapped = ngrams.transform(pair.target for pair in test) @ (seen.T @ weights)
    wanted = normalize(wanted - known.mean(0))
    return {"score": _top_one(mapped, wanted)}


def tatoeba(runner: Runner, language: str, split: str) -> dict[str, Any]:
    """With our model too, if the task `search` has left one for the language."""
    pairs, own = list(read_bitext(runner.data / "retrieval" / f"{language}.tsv.gz")), runner.work / f"search_{language}"
    return {
        "score": _retrieval(open_encoder(MULTILINGUAL_ENCODER), pairs)["score"],
        "own": _retrieval(open_encoder(own), pairs)["score"] if own.is_dir() else None,
        "published": published(runner.data / "retrieval" / "published.csv", "language", language, "accuracy"),
    }


TASKS = {
    "alignment": alignment,
    "pos": partial(tagging, task="pos"),
    "ner": partial(tagging, task="ner"),
    "search": search,
    "ridge": ridge,
    "tatoeba": tatoeba,
}


def run(runner: Runner, task: str, language: str, split: str) -> dict[str, Any]:
    started = time.process_time()
    record = {"task": task, "language": language, "commit": current_commit()} | TASKS[task](runner, language, split)
    return record | {"processor_seconds": round(time.process_time() - started)}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="for the trained models")
    parser.add_argument("--task", nargs="+", choices=list(TASKS), default=list(TASKS))
    parser.add_argument("--language", nargs="+", help="or pairs, for alignment")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="dev, to choose settings")
    parser.add_argument("--records", type=Path, default=TRANSLATION_RECORDS)
    options = parser.parse_args(arguments)
    for folder in (options.work, options.records):
        folder.mkdir(parents=True, exist_ok=True)
    runner = Runner(options.data, options.work)
    for task in options.task:
        for language in options.language or LANGUAGES[task]:
            record_once(
                options.records / f"{task}_{language}.json", partial(run, runner, task, language, options.split)
            )


if __name__ == "__main__":
    show_training_messages()
    main()
