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
FEW_SENTENCES = {"10-sentences": 10, "50-sentences": 50, "200-sentences": 200}  # see `is_plain_backbone`
SETTINGS = ("fine-tune", "zero-shot", "varied", *FEW_SENTENCES)

DEFAULT, FAST, TUNE = "default", "fast", "tune"
ON_BERT, ON_ROBERTA, ON_XLM_R, NO_CONTEXT = "on-bert", "on-roberta", "on-xlm-r", "no-context"
PLAIN_BERT, PLAIN_XLM_R = "plain-bert", "plain-xlm-r"
CRF, LOOKUP = BASELINES = ("crf", "lookup")  # baselines.py runs them
READER_ABLATIONS = ("no-pretraining", "no-selective", "no-distribution-loss", "no-spatial-loss", "symbolic-only")
INPUT_ABLATIONS = ("no-glyphs", "no-spelling")
_BERT, _ALONE = {"backbone": "bert-base-cased"}, {"context_layers": 0}
_SHORT = _BERT | _ALONE | {"layers": 4, "max_steps": 300}
# Options of `finetune`. The paper's models saw no other treebank, so those that stand beside them start from scratch.
SYSTEMS: dict[str, dict[str, Any]] = {
    DEFAULT: {},
    FAST: {"fast": True},
    TUNE: {"tune": True},
    **{ablation: {"fast": True, "from_scratch": True, "ablation": ablation} for ablation in INPUT_ABLATIONS},
    "from-scratch": {"fast": True, "from_scratch": True},
    ON_BERT: _BERT | {"from_scratch": True},
    ON_ROBERTA: {"backbone": "roberta-base", "from_scratch": True},
    ON_XLM_R: {"backbone": "xlm-roberta-base"} | _ALONE,
    NO_CONTEXT: _BERT | _ALONE,
    "12-layers": _BERT | _ALONE | {"layers": 12},
    "glyph": _BERT | _ALONE | {"preset": "glyph"},
    "paper": _BERT | {"preset": "paper", "pretraining": {}},
    PLAIN_BERT: _BERT | {"preset": "plain"},
    PLAIN_XLM_R: {"backbone": "xlm-roberta-base", "preset": "plain"},
    "no-ablation": _SHORT,
    **{ablation: _SHORT | {"ablation": ablation} for ablation in READER_ABLATIONS},
}
_TITLES = {
    ON_BERT: "MTLS on BERT",
    ON_ROBERTA: "MTLS on RoBERTa",
    ON_XLM_R: "MTLS on XLM-R",
    PLAIN_BERT: "plain BERT",
    PLAIN_XLM_R: "plain XLM-R",
    CRF: "CRF",
    "no-ablation": "nothing",
    "12-layers": "`--no-context --layers 12`",
    "from-scratch": "`--fast --from-scratch`",
    **{option: f"`--{option}`" for option in (FAST, TUNE, NO_CONTEXT)},
    **{preset: f"`--preset {preset}`" for preset in ("glyph", "paper")},
    **{ablation: f"`{ablation}`" for ablation in (*READER_ABLATIONS, *INPUT_ABLATIONS)},
}


def title(system: str) -> str:
    """Its name in the docs."""
    return _TITLES.get(system, system)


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


def is_plain_backbone(system: str) -> bool:
    """With a few sentences, such a one goes on from its English tagger, which is its best use."""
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


Table = tuple[str, list[Any], list[list[Any]]]  # the name of its mark in the docs, a header and rows
