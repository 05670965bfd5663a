"""Files that are not text, known by their first bytes."""

import re

from mtls_hf.errors import MTLSError

_ZIP = b"PK\x03\x04"
_KINDS = {
    rb"%PDF-\d": "a PDF, which cannot be read here, since it holds pages and not paragraphs. Give the file that it "
    "was made from, or save its text as a plain text file.",
    rb"\xd0\xcf\x11\xe0": "an old Word or Excel file, or one with a password. Save it as .docx or .xlsx, without one.",
    _ZIP: "a zip archive. Unpack it. If it is a document, save it as .docx, and a table as .csv.",
}


def refuse_unread_kind(opening: bytes, name: str, may_be_zip: bool = False) -> None:
    for signature, kind in _KINDS.items():
        if re.match(signature, opening) and not (may_be_zip and signature == _ZIP):
            raise MTLSError(f"{name} is {kind}")
