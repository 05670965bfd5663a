"""The table that opens the results, and that the README repeats."""

from statistics import mean
from typing import Any

from benchmarks.grid import (
    CRF,
    DEFAULT,
    FAST,
    LANGUAGES,
    PLAIN_XLM_R,
    PUBLISHED,
    Cell,
    Records,
    Table,
    mean_score,
    minutes,
)
from benchmarks.tables.speed_tables import read_speeds, rounded, typical
from benchmarks.tables.treebank_tables import mean_attachment
from mtls_hf.training.planning.recipes import PAPER


def _accuracies(records: Records, system: str) -> list[float]:
    def scores(task: str) -> dict[str, Any]:
        own = {name: mean_score(records, Cell(task, "fine-tune", system, name)) for name in LANGUAGES[task]}
        return PUBLISHED.get(f"{task} fine-tune {system}", own)

    tags, entities = scores("pos"), scores("ner").values()
    return [mean(tags.values()), tags["cop"], tags["tam"], mean(entities) if all(entities) else None]


def _training(records: Records, system: str) -> str:
    times = [minutes(one["training"]) for cell, one in records.items() if cell[:3] == ("pos", "fine-tune", system)]
    scale, unit = (60, "s") if max(times) < 2 else (1, "min")
    return f"{max(1, scale * min(times)):.0f} to {scale * max(times):.0f} {unit}"


def _days_for_the_paper(records: Records) -> float:
    """Its whole fine-tuning on Tamil, at the speed of the short run."""
    short = records[Cell("pos", "fine-tune", "paper", "tam")]["training"]
    times = PAPER.finetuning.steps * PAPER.finetuning.batch_size / (short["steps"] * short["batch_size"])
    return times * minutes(short) / (24 * 60)


def headline_table(records: Records) -> Table:
    def speed(race: str, name: str) -> str:
        return rounded(typical(read_speeds()[race]["tam"][name]))

    def row(name: str, system: str, trees: float | None, training: str, per_second: str | None) -> list[Any]:
        return [name, *_accuracies(records, system), trees, training, per_second]

    english = minutes(records[Cell("pos", "fine-tune", PLAIN_XLM_R, "eng")]["training"])
    rows = [
        row("**mtls-hf**", DEFAULT, mean_attachment(DEFAULT), _training(records, DEFAULT), speed("default", DEFAULT)),
        row("**`--fast`**", FAST, mean_attachment(FAST), _training(records, FAST), speed("tags", FAST)),
        row("A CRF", CRF, None, _training(records, CRF), speed("tags", "CRF")),
        row("XLM-R\\*", "XLM-R", None, f"{english:.0f} min for English", speed("default", "XLM-R")),
        row("UDPipe 2\\*", "UDPipe 2", mean_attachment("UDPipe 2"), "not measured", "not measured"),
        row(
            "The MTLS paper\\*",
            "MTLS-B",
            None,
            f"about {_days_for_the_paper(records):.0f} days",
            speed("paper", "paper"),
        ),
    ]
    header = ["", "Parts of speech, 15 languages", "cop", "tam", "Names, 15 languages", "Trees, 9 languages"]
    return "headlines", [*header, "Training", "Words a second"], rows
