"""The tables that set the SSS embedding in a trained backbone beside the MTLS paper's."""

from collections.abc import Iterator
from typing import Any

from benchmarks.grid import (
    CRF,
    NO_CONTEXT,
    ON_BERT,
    ON_ROBERTA,
    ON_XLM_R,
    PLAIN_BERT,
    PLAIN_XLM_R,
    PUBLISHED,
    READER_ABLATIONS,
    STUDY_RECORDS,
    Cell,
    Records,
    Table,
    by_seed,
    mean_score,
    minutes,
    read_folder,
    seed_scores,
    steps_by_sentences,
    title,
)
from benchmarks.tables.language_table import PAPERS, RULE, TASKS, language_table, score_of

_FIRST_TABLE = {"the 7 of its table 1": "ara zho cop eng kor tam vie".split()}
_SECOND_TABLE = {"the 8 of its table 2": "ara bul eng kor rus urd vie zho".split()}
_PAPERS_ABLATIONS = "MTLS-B w/o PT", "MTLS-B w/o SE", "MTLS-B w/o DSL", "MTLS-B w/o SSL", "BERT-SE"
_MTLS_B, _MTLS_R, _BERT, _XLM_R = (PAPERS + name for name in ("MTLS-B", "MTLS-R", "BERT", "XLM-R"))


def _tagging(system: str, language: str) -> Cell:
    return Cell("pos", "fine-tune", system, language)


def _by_language(records: Records) -> Iterator[Table]:
    systems = [ON_BERT, _MTLS_B, ON_ROBERTA, _MTLS_R, PLAIN_BERT, _BERT, CRF]
    yield language_table(records, "paper's parts of speech", "pos", "fine-tune", systems, _FIRST_TABLE)
    systems = [ON_BERT, _MTLS_B, _BERT, CRF]
    yield language_table(records, "paper's names", "ner", "fine-tune", systems, _SECOND_TABLE)
    systems = [ON_BERT, _MTLS_B, _BERT, RULE, ON_XLM_R, PLAIN_XLM_R, _XLM_R]
    yield language_table(records, "parts of speech from English", "pos", "zero-shot", systems)
    yield language_table(records, "names from English", "ner", "zero-shot", [ON_BERT, _MTLS_B, _BERT, _XLM_R])


def _without_context(records: Records) -> Table:
    systems = NO_CONTEXT, ON_BERT, _MTLS_B, CRF
    rows = [
        [TASKS[task], cell.language, *(score_of(records, cell._replace(system=system)) for system in systems)]
        for task in TASKS
        for cell in records
        if cell[:3] == (task, "fine-tune", NO_CONTEXT)
    ]
    return "without context", ["", "", *map(title, systems)], rows


def _ablations(records: Records) -> Table:
    languages = sorted({cell.language for cell in records if cell.system in READER_ABLATIONS})
    published = [PUBLISHED["pos fine-tune MTLS-B"], *(PUBLISHED[f"ablation {name}"] for name in _PAPERS_ABLATIONS)]
    rows = [
        [title(system), *(by_seed(seed_scores(records, _tagging(system, one))) for one in languages)]
        + [papers[one] for one in languages]
        for system, papers in zip(("no-ablation", *READER_ABLATIONS), published, strict=True)
    ]
    return "ablations", ["left out", *languages, *(PAPERS + one for one in languages)], rows


def _shapes(records: Records) -> Table:
    def shown(cell: Cell) -> str | None:
        run = records.get(cell, {}).get("training")
        return run and f"{mean_score(records, cell):.1f} ({steps_by_sentences(run)}, {minutes(run):.0f} min)"

    languages = sorted(cell.language for cell in records if cell.system == "paper")
    rows = [
        [title(system), *(shown(_tagging(system, language)) for language in languages)]
        for system in (NO_CONTEXT, "12-layers", "glyph", "paper")
    ]
    return "shapes", ["score (steps × sentences, time)", *languages], rows


def _study() -> Table:
    rows: list[list[Any]] = [
        [
            run["variant"],
            *(f"{value:.2f}" for value in (run["pretraining"]["cosine"], run["likeness"])),
            *([f"{own['curve'][-1]['loss']:.2f}", own["score"]] if (own := run.get("training")) else [None, None]),
        ]
        for run in read_folder(STUDY_RECORDS, "*")
    ]
    header = ["", "cosine to the teacher", "cosine between Tamil words", "last Tamil loss", "Tamil dev accuracy"]
    return "starts of the paper's model", header, rows


def paper_tables(records: Records) -> Iterator[Table]:
    yield from _by_language(records)
    yield from (_without_context(records), _ablations(records), _shapes(records), _study())
