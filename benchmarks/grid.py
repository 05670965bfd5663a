"""The cells of the accuracy benchmark: which system is trained on what, and how it is scored."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

RECORDS = Path(__file__).parent / "results" / "accuracy"
TREEBANK_RECORDS = RECORDS.with_name("treebanks")
CORRECTING_RECORDS = RECORDS.with_name("correcting")
TRANSLATION_RECORDS = RECORDS.with_name("translations")
STUDY_RECORDS = RECORDS.with_name("paper_study")
SPLITTING_RECORDS = RECORDS.with_name("splitting")
READY_RECORDS = RECORDS.with_name("ready")
TEXT_RECORDS = RECORDS.with_name("plain_text")
CALLS_RECORD = RECORDS.with_name("calls.json")
SPEED_RECORD = RECORDS.with_name("speed.json")
LANGUAGES = {
    "pos": "ara eus zho cop eng est ell hin jpn kor mlt fas tam tur vie".split(),
    "ner": "ara bul zho ces eng fra ell jpn kor fas rus tam tur urd vie".split(),
}
PUBLISHED = json.loads(RECORDS.with_name("published.json").read_bytes())
FEW_SENTENCES = {"10-sentences": 10, "50-sentences": 50, "200-sentences": 200}  # see `starts_from_english`
SETTINGS = ("fine-tune", "zero-shot", "varied", *FEW_SENTENCES)

DEFAULT, FAST, TUNE, BACKBONE = "default", "fast", "tune", "backbone"
OURS = "mtls-b"
CRF, LOOKUP = BASELINES = ("crf", "lookup")  # baselines.py runs them
_ALONE = {"context_layers": 0}
_BERT = {"backbone": "bert-base-cased"} | _ALONE
_SHORT = _BERT | {"layers": 4, "max_steps": 300}
READER_ABLATIONS = ("no-pretraining", "no-selective", "no-distribution-loss", "no-spatial-loss", "symbolic-only")
INPUT_ABLATIONS = ("no-glyphs", "no-spelling")
# Options of `finetune`. With a backbone and no `max_steps`, all but BACKBONE and `paper` get OURS's steps on a CPU.
SYSTEMS: dict[str, dict[str, Any]] = {
    DEFAULT: {},
    FAST: {"fast": True},
    TUNE: {"tune": True},
    **{f"{FAST}-{ablation}": {"fast": True, "ablation": ablation} for ablation in INPUT_ABLATIONS},
    BACKBONE: {"backbone": "bert-base-cased"},
    OURS: _BERT,
    "mtls-r": {"backbone": "roberta-base"} | _ALONE,
    "mtls-x": {"backbone": "xlm-roberta-base"} | _ALONE,
    "mtls-b-6-layers": _BERT | {"layers": 6},
    "mtls-b-12-layers": _BERT | {"layers": 12},
    "glyph": _BERT | {"preset": "glyph"},
    "paper": {"backbone": "bert-base-cased", "preset": "paper", "pretraining": {}},
    "bert": _BERT | {"preset": "plain"},
    "roberta": {"backbone": "roberta-base", "preset": "plain"},
    "mbert": {"backbone": "bert-base-multilingual-cased", "preset": "plain"},
    "xlm-r": {"backbone": "xlm-roberta-base", "preset": "plain"},
    "no-ablation": _SHORT,
    **{ablation: _SHORT | {"ablation": ablation} for ablation in READER_ABLATIONS},
}


class Cell(NamedTuple):
    task: str
    setting: str
    system: str
    language: str
    seed: int = 0

    @property
    def name(self) -> str:
        return "_".join(map(str, self))


def scored_languages(task: str, setting: str) -> list[str]:
    is_transfer = setting in ("zero-shot", *FEW_SENTENCES)
    return [language for language in LANGUAGES[task] if not (is_transfer and language == "eng")]


def starts_from_english(system: str) -> bool:
    """Whether a few sentences go on from its English tagger, which is the best use of a plain backbone."""
    return SYSTEMS[system].get("preset") == "plain"


def cells(
    tasks: list[str], settings: list[str], systems: list[str], languages: list[str] | None, seeds: list[int]
) -> Iterator[Cell]:
    for system, task, setting in product(systems, tasks, settings):
        for language, seed in product(languages or LANGUAGES[task], seeds):
            is_possible = task == "pos" or setting in ("fine-tune", "zero-shot", *FEW_SENTENCES)
            if is_possible and language in scored_languages(task, setting):
                yield Cell(task, setting, system, language, seed)


Records = dict[Cell, dict[str, Any]]


def read_records() -> Records:
    records = [json.loads(path.read_bytes()) for path in sorted(RECORDS.glob("*.json"))]
    return {Cell(*(record[field] for field in Cell._fields)): record for record in records}


def read_folder(folder: Path, pattern: str) -> list[dict[str, Any]]:
    return [json.loads(path.read_bytes()) for path in sorted(folder.glob(f"{pattern}.json"))]


def minutes(run: dict[str, Any]) -> float:
    """Of a whole run: processor time, or the clock's where the record has only that."""
    return run.get("processor_seconds", run.get("all_seconds", run["seconds"])) / 60


def steps_by_sentences(run: dict[str, Any]) -> str:
    return f"{run['steps']}×{run['batch_size']}"


def by_seed(scores: list[float]) -> str:
    each = ", ".join(f"{score:.1f}" for score in scores)
    return f"{mean(scores):.1f} ({each})" if len(scores) > 1 else each


def seed_scores(records: Records, cell: Cell, key: str = "score") -> list[float]:
    return [record[key] for own, record in records.items() if own[:4] == cell[:4] and key in record]


def mean_score(records: Records, cell: Cell, key: str = "score") -> float | None:
    """Over the seeds."""
    return mean(scores) if (scores := seed_scores(records, cell, key)) else None


Table = tuple[str | None, list[Any], list[list[Any]]]  # a title, a header and rows
