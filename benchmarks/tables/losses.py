"""The table that lists where another system is ahead, from the same records as the others."""

from collections.abc import Iterator, Mapping

from benchmarks.grid import (
    CRF,
    DEFAULT,
    FAST,
    FEW_SENTENCES,
    LANGUAGES,
    PLAIN_XLM_R,
    PUBLISHED,
    TREEBANK_RECORDS,
    Cell,
    Records,
    Table,
    mean_score,
    read_folder,
)
from benchmarks.tables.language_table import TASKS

_LEAST_LOSS = 0.5

Contest = tuple[str, str, float | None, Mapping[str, float | None]]  # what, a language, our score, and the others'


def _tagging(records: Records) -> Iterator[Contest]:
    for task, languages in LANGUAGES.items():
        for setting, language in ((one, own) for one in ("fine-tune", *FEW_SENTENCES) for own in languages):
            systems = DEFAULT, FAST, CRF, PLAIN_XLM_R
            ours, fast, crf, xlm_r = (mean_score(records, Cell(task, setting, one, language)) for one in systems)
            prefix, name = (
                f"{task} {setting} ",
                TASKS[task] + f", {setting.replace('-', ' ')}" * (setting != "fine-tune"),
            )
            peers = {key.removeprefix(prefix): own.get(language) for key, own in PUBLISHED.items() if prefix in key}
            yield name, language, ours, peers | {"the CRF": crf, "plain XLM-R": xlm_r}
            yield f"{name}, `--fast`", language, fast, {"the CRF": crf}


def _parsing() -> Iterator[Contest]:
    figures = {"given words": ("Lemmas", "LAS"), "running text": ("Words", "Sentences", "LAS")}
    for run in read_folder(TREEBANK_RECORDS, f"{DEFAULT}_*"):
        for source, name in ((source, name) for source, names in figures.items() for name in names):
            peers = {system: scores.get(name) for system, scores in run["published"][source].items()}
            yield f"{name}, from {source}", run["language"], run["scores"][source].get(name), peers


def loss_table(records: Records) -> Table:
    losses: dict[str, list[tuple[float, str]]] = {}
    for name, language, ours, peers in (*_tagging(records), *_parsing()):
        best, peer = max(((score, peer) for peer, score in peers.items() if score is not None), default=(0.0, ""))
        if ours is not None and best - ours >= _LEAST_LOSS:
            losses.setdefault(name, []).append((best - ours, f"{language} {best - ours:.1f} ({peer})"))
    by_size = sorted(losses.items(), key=lambda item: max(item[1]), reverse=True)
    rows = [[name, ", ".join(text for _, text in sorted(own, reverse=True))] for name, own in by_size]
    return "losses", ["", f"points behind the best other system, if {_LEAST_LOSS} or more"], rows
