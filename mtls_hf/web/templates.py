"""Jinja templates in which a user's text stays text."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, StrictUndefined, Template

from mtls_hf.errors import as_text


@cache
def template(package: str, name: str) -> Template:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.finalize = lambda value: as_text(value) if type(value) is str else value  # not finished markup
    return environment.from_string(files(package).joinpath(name).read_text(encoding="utf-8"))
