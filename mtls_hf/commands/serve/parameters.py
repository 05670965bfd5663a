"""Reads a request's parameters from its address and its form.

Starlette's own forms turn bytes that are not UTF-8 into other letters, which would then be labelled.
"""

from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from python_multipart import FormParser
from python_multipart.multipart import parse_options_header

from mtls_hf.errors import MTLSError, quoted

_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


class Call(NamedTuple):
    """What a worker needs of a request."""

    query: bytes
    content_type: str
    body: bytes


def read_parameters(call: Call) -> dict[str, str]:
    """One without a value is kept, as `""`. The form overrules the address."""
    kind, options = parse_options_header(call.content_type)
    try:
        parameters = _of_query(call.query)
        if not call.body:
            return parameters
        if kind.lower() == _FORM.encode():
            return parameters | _of_query(call.body)
        if kind.lower() == _MULTIPART.encode():
            return parameters | _of_parts(call.body, options.get(b"boundary"))
    except UnicodeDecodeError:
        raise MTLSError("the parameters are not UTF-8 text. Send them as UTF-8.") from None
    except ValueError as error:
        raise MTLSError(f"the form cannot be read: {quoted(str(error), 100)}.") from None
    raise MTLSError(f"the Content-Type is {quoted(call.content_type)}. Send {_FORM} or {_MULTIPART}.")


def _of_query(query: bytes) -> dict[str, str]:
    return dict(parse_qsl(query.decode(), keep_blank_values=True, errors="strict"))


def _of_parts(body: bytes, boundary: bytes | None) -> dict[str, str]:
    parameters, ends = {}, []

    def add_field(field: Any) -> None:
        parameters[field.field_name.decode()] = (field.value or b"").decode()

    def add_file(file: Any) -> None:
        parameters[file.field_name.decode()] = file.file_object.getvalue().decode()

    in_memory = {"MAX_MEMORY_FILE_SIZE": len(body)}
    parser = FormParser(_MULTIPART, add_field, add_file, lambda: ends.append(True), boundary, config=in_memory)
    parser.write(body)
    if not ends:
        raise ValueError("it is cut off")
    return parameters
