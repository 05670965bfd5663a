"""Writes the report as one file that loads nothing and runs nothing."""

from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from mtls_hf.errors import MTLSError, quoted
from mtls_hf.evaluation.analysis import by_label
from mtls_hf.evaluation.report.layout import MOST_SENTENCES, Layout
from mtls_hf.files import PathLike
from mtls_hf.heads.comparison import Comparison, Outcome
from mtls_hf.web.fonts import embedded_fonts
from mtls_hf.web.templates import template

MOST_MATRIX_LABELS = 40
_SIGNATURE = b'<meta name="generator" content="mtls-hf">'
_WITHOUT_LABELS = ("UAS", "Lemmas", "lemma")


class Section(NamedTuple):
    """What the report shows of one model."""

    model: PathLike
    comparison: Comparison
    result: dict[str, Any]


def check_report_path(report: PathLike) -> None:
    """Only an earlier report is replaced."""
    path, name = Path(report), quoted(str(report), 200)
    if path.suffix.lower() not in (".html", ".htm"):
        raise MTLSError(f"the report is a web page, so its name {name} must end in .html.")
    if not path.parent.is_dir():
        raise MTLSError(f"cannot write the report {name}: its folder does not exist.")
    if path.exists() and (not path.is_file() or (path.stat().st_size and _SIGNATURE not in path.read_bytes()[:500])):
        raise MTLSError(f"{name} exists and is not a report of mtls-hf. Choose another name.")


def write_report(report: PathLike, data: PathLike, sections: Sequence[Section], result: dict[str, Any]) -> None:
    page = template(__package__, "page.html")
    styles = Markup(files("mtls_hf.web").joinpath("static/sentence.css").read_text(encoding="utf-8"))
    values = {"data": Path(data).name, "models": list(map(_model, sections)), "result": result, "styles": styles}
    fonts = embedded_fonts(page.render(values, fonts=[]).split())
    Path(report).write_text(page.render(values, fonts=fonts), encoding="utf-8", errors="backslashreplace")


def _model(section: Section) -> dict[str, Any]:
    layout = Layout(section.comparison)
    wrong, outcomes = layout.wrong_sentences(), section.comparison.outcomes
    return {
        "name": Path(section.model).resolve().name,  # a page gets shared, so it holds no local path
        "result": section.result,
        "fields": {name: _field(own) for name, own in outcomes.items() if name not in _WITHOUT_LABELS},
        "sentences": len(section.comparison.gold),
        "wrong": len(wrong),
        "shown": list(map(layout.sentence, wrong[:MOST_SENTENCES])),
    }


def _field(outcomes: list[Outcome]) -> dict[str, Any]:
    labels, errors = by_label(outcomes), Counter((one.gold, one.found) for one in outcomes if not one.is_right)
    shown: list[str | None] = [*list(labels)[:MOST_MATRIX_LABELS], *[None] * any(None in pair for pair in errors)]
    right = Counter(one.gold for one in outcomes if one.is_right)
    return {"labels": labels, "shown": shown, "errors": errors, "right": right, "most": max(errors.values(), default=1)}
