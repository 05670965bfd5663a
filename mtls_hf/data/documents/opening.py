"""Loads a document whole, if it is not too large."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from mtls_hf.data.detect.signatures import refuse_unread_kind
from mtls_hf.data.lines import Source, opened
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import display_name

MAX_DOCUMENT_BYTES = 200_000_000


def read_bytes(file: Source | None, may_be_zip: bool = False) -> bytes:
    with opened(file) as stream:
        content = stream.read(MAX_DOCUMENT_BYTES + 1)
    refuse_unread_kind(content[:20], display_name(file), may_be_zip)
    _check_size(len(content), file)
    return content


@contextmanager
def office_file(file: Source | None, program: str) -> Iterator[io.BytesIO]:
    """A zip archive of Word or Excel. Whatever goes wrong in reading it becomes one message."""
    stream = io.BytesIO(read_bytes(file, may_be_zip=True))
    try:
        # `zipfile` unpacks no more than these sizes, even if they lie.
        _check_size(sum(member.file_size for member in zipfile.ZipFile(stream).infolist()), file)
        yield stream
    except MTLSError:
        raise
    except Exception as error:  # the libraries pass on the errors of zip, zlib and XML, and those of their own lookups
        raise MTLSError(
            f"{display_name(file)} is damaged, cut off or not a file of {program} ({quoted(str(error), 100)}). "
            f"Open it in {program}, and save it again."
        ) from error


def _check_size(size: int, file: Source | None) -> None:
    if size > MAX_DOCUMENT_BYTES:
        raise MTLSError(
            f"{display_name(file)} holds more than {MAX_DOCUMENT_BYTES // 10**6} MB when unpacked. "
            "Divide it into smaller files, or save it without its pictures."
        )
