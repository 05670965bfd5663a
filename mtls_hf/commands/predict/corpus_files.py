"""The files of a corpus: which there are, what each is called, and where its output goes."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from os.path import commonpath
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from mtls_hf.data.lines import display_name
from mtls_hf.data.writing.new_files import write_new
from mtls_hf.errors import MTLSError, as_text, quoted
from mtls_hf.files import PathLike, check_is_empty, saved_files

logger = logging.getLogger(__name__)


class Document(NamedTuple):
    path: Path
    place: Path  # below the folder that all of them share, and without an extension where that is enough
    name: str  # unique, and fit for an ID


Tagged = tuple[str, Iterator[str]]  # the extension that suits an output, and its text


def find_documents(sources: Sequence[PathLike], output: PathLike | None = None) -> list[Document]:
    """A folder gives all files below it, but for hidden ones and those in `output`."""
    paths: dict[Path, Path] = {}
    for source in map(Path, sources):
        if not source.exists():
            raise MTLSError(f"{display_name(source)}: no such file.")
        found = list(_files_in(source, output and Path(output).resolve())) if source.is_dir() else [source]
        if not found:
            raise MTLSError(f"the folder {display_name(source)} holds no files.")
        paths |= {path.parent.resolve() / path.name: path for path in found}
    if not paths:
        raise MTLSError("no file was given.")
    folders = [Path(source).resolve() for source in sources if Path(source).is_dir()]
    root = commonpath([*folders, *(path.parent for path in paths)])
    whole = [path.relative_to(root) for path in paths]
    short = [(path.with_suffix("") if path.suffix.lower() == ".gz" else path).with_suffix("") for path in whole]
    uses, names, documents = Counter(str(path).lower() for path in (*short, *set(whole) - set(short))), set(), []
    for path, long, place in zip(paths.values(), whole, short, strict=True):
        place = place if uses[str(place).lower()] == 1 else long
        plain = re.sub(r"[\s/\x00-\x1f\x7f-\x9f\udc80-\udcff]+", "_", place.as_posix())
        name = next(name for n in count(1) if (name := f"{plain}_{n}" if n > 1 else plain) not in names)
        names.add(name)
        documents.append(Document(path, place, name))
    return documents


def _files_in(folder: Path, output: PathLike | None) -> Iterator[Path]:
    for path in saved_files(folder):
        if path.name.startswith((".", "~$")) or path.resolve() == output:
            continue
        if not path.is_dir():
            yield path
        elif path.is_symlink():
            logger.warning("%s is a link to a folder, and is not followed.", display_name(path))
        else:
            yield from _files_in(path, output)


def with_progress(documents: list[Document]) -> Iterator[Document]:
    return iter(tqdm(documents, "tagging", unit="file", disable=not logger.isEnabledFor(logging.INFO)))


def write_documents(documents: list[Document], output: PathLike, tag: Callable[[Document], Tagged]) -> list[Path]:
    """No file is replaced, since it may hold corrections. One that fails does not stop the others."""
    folder, written, failures = Path(output), [], []
    check_is_empty(output)
    for document in with_progress(documents):
        try:
            extension, texts = tag(document)
            (folder / document.place).parent.mkdir(parents=True, exist_ok=True)
            written.append(write_new(folder / f"{document.place}{extension}", texts))
        except MTLSError as error:
            failures.append(error)
            logger.warning("Not tagged: %s", as_text(str(error)))
    if failures:
        raise MTLSError(
            f"{len(failures):,} of {len(documents):,} files could not be tagged, and the others are in "
            f"{quoted(str(output), 200)}. The first: {failures[0]}"
        )
    return written
