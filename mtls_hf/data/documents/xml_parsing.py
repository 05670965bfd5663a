"""Parses XML without opening any other file or address."""

import re
from functools import cache
from html.entities import html5
from typing import Any

from lxml import etree

from mtls_hf.errors import MTLSError, quoted

Element = Any  # of `lxml`, which has no types

_PREDEFINED = ("amp;", "lt;", "gt;", "apos;", "quot;")
_ADVICE_TO_PROGRAMMERS = re.compile(r"[,.]? (see|use|try) (xml|XML_).*|, line \d+, column \d+$", re.DOTALL)


class _StandardEntities(etree.Resolver):
    """Stands in for every DTD, since old TEI and XHTML mostly need theirs for names such as `&mdash;`."""

    def resolve(self, url: str, public_id: str, context: Any) -> Any:
        return self.resolve_string(_declarations(), context)


@cache
def _declarations() -> str:
    named = {name[:-1]: text for name, text in html5.items() if name.endswith(";") and name not in _PREDEFINED}
    return "".join(f'<!ENTITY {name} "{"".join(f"&#38;#{ord(c)};" for c in text)}">' for name, text in named.items())


def parse_xml(content: bytes) -> Element:
    """Its root. The entities that it defines itself are expanded, within the limits of `libxml2`."""
    parser = etree.XMLParser(
        resolve_entities="internal", load_dtd=True, remove_comments=True, remove_pis=True, collect_ids=False
    )
    parser.resolvers.add(_StandardEntities())
    return etree.fromstring(content, parser)


def read_xml(content: bytes, name: str) -> Element:
    try:
        return parse_xml(content)
    except etree.XMLSyntaxError as error:
        cause = _ADVICE_TO_PROGRAMMERS.sub("", error.msg).strip()
        advice = (
            "Entities are never read from other files: put their text in its place."
            if re.match("Entity .* not defined", cause)
            else "Correct it in an XML editor. --format html reads faulty markup as a browser would."
        )
        where = f"{name}, line {error.lineno or 1}"
        raise MTLSError(f"{where}: this XML is faulty or cut off ({quoted(cause, 120)}). {advice}") from None


def local_name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
