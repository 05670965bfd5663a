"""The paragraphs of a Word file, with its tracked changes accepted.

`python-docx` opens it. Its own `Paragraph.text` would lose insertions, content controls, text boxes and notes.
"""

from collections.abc import Iterator

from docx.opc.pkgreader import PackageReader

from mtls_hf.data.documents.gathering import BREAK, SPACE, Gatherer
from mtls_hf.data.documents.opening import office_file
from mtls_hf.data.documents.passages import Passage, Wishes
from mtls_hf.data.documents.xml_parsing import Element, local_name, parse_xml
from mtls_hf.data.lines import Source
from mtls_hf.errors import warn_once
from mtls_hf.files import display_name

_LEFT_OUT = frozenset("pPr rPr del moveFrom rt".split())  # formatting, deletions, and readings above the line
_SIGNS = {"tab": SPACE, "ptab": SPACE, "br": BREAK, "cr": BREAK, "noBreakHyphen": "-"}
_NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote"}


def passages(file: Source | None, wishes: Wishes) -> Iterator[Passage]:
    with office_file(file, "Word") as stream:
        parts = {
            relation.rpartition("/")[2]: content
            for name, _, relation, content in PackageReader.from_file(stream).iter_sparts()
            if "/glossary/" not in name  # the templates of building blocks, which have notes of their own
        }
        (body,) = parse_xml(parts["officeDocument"]).iterchildren("{*}body")
        notes = {
            (kind, _attribute(note, "id")): note
            for kind in _NOTES.values()
            if f"{kind}s" in parts
            for note in parse_xml(parts[f"{kind}s"])
        }
    if "aFChunk" in parts:
        warn_once(f"{display_name(file)} holds another file, which is left out. To include it, save it again in Word.")
    walk = _Walk(wishes, notes)
    walk.children(body, "p")
    return walk.gathered.passages()


class _Walk:
    def __init__(self, wishes: Wishes, notes: dict[tuple[str, str], Element]) -> None:
        self.gathered, self._notes = Gatherer(wishes), notes

    def children(self, parent: Element, setting: str) -> None:
        """`setting` is what the paragraphs here are called in their place."""
        gathered, is_open = self.gathered, False
        for element in parent:
            name = local_name(element)
            if name == "t":
                gathered.add(element.text)
            elif name in _LEFT_OUT:
                continue
            elif name in _SIGNS:
                gathered.add(_SIGNS[name])
            elif name == "p":
                if not is_open:
                    gathered.begin({"element": setting})
                self.children(element, setting)
                # Where the paragraph mark was deleted, the text runs on in the next one.
                if not (is_open := element.find("{*}pPr/{*}rPr/{*}del") is not None):
                    gathered.end()
            elif name == "sym":
                gathered.add(_symbol(_attribute(element, "char")))
            elif name == "txbxContent":
                self._aside(element, "text box")
            elif name in _NOTES and setting not in _NOTES.values():
                self._aside(self._notes.pop((_NOTES[name], _attribute(element, "id")), ()), _NOTES[name])
            elif name == "AlternateContent":  # the same, once for each version of Word
                self.children(next((one for one in element if one.find(".//{*}t") is not None), ()), setting)
            else:
                self.children(element, "cell" if name == "tc" and setting == "p" else setting)
        if is_open:
            gathered.end()

    def _aside(self, element: Element, setting: str) -> None:
        with self.gathered.aside({"element": setting}):
            self.children(element, setting)


def _attribute(element: Element, name: str) -> str:
    """In either of the namespaces that Word uses."""
    return element.get(element.tag.removesuffix(local_name(element)) + name, "")


def _symbol(code: str) -> str:
    try:
        return chr(int(code, 16))
    except (ValueError, OverflowError):
        return "\N{REPLACEMENT CHARACTER}"
