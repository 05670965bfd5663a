"""The files of a corpus: which there are, what each is called, and how one's fault is kept from the others."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from tqdm import tqdm

from mtls_hf.data.lines import as_list
from mtls_hf.data.plain_text import NoWordsError
from mtls_hf.errors import MTLSError, as_text
from mtls_hf.files import PathLike, display_name, saved_files
from mtls_hf.text.characters import nfc

logger = logging.getLogger(__name__)

Sources = PathLike | Sequence[PathLike]
Result = TypeVar("Result")


class CorpusFile(NamedTuple):
    path: Path | None  # `None` is standard input
    place: Path = Path()  # below the folder that all of them share, and without an extension where that is enough
    name: str = ""  # unique, and fit for an ID


class Corpus:
    """Files, folders, or `None` for standard input. A folder gives all files below it, but for hidden ones."""

    def __init__(self, sources: Sources | None) -> None:
        given = [] if sources is None else list(map(Path, as_list(sources)))
        self.files = [CorpusFile(None)] if sources is None else _find_files(given)
        self.is_one_file = len(given) <= 1 and not any(map(Path.is_dir, given))
        self.failures: list[str] = []

    def each(self, read: Callable[[CorpusFile], Iterable[Result]]) -> Iterator[Result]:
        """What `read` gives for each file. Among several, one that fails is reported, and the others go on."""
        if self.is_one_file:
            yield from read(self.files[0])
            return
        for file in tqdm(self.files, unit="file", disable=not logger.isEnabledFor(logging.INFO)):
            try:
                yield from read(file)
            except NoWordsError:
                logger.info("%s has no words.", display_name(file.path))
            except (MTLSError, OSError) as error:
                self.failures.append(str(error))
                logger.warning("Skipped: %s", as_text(str(error)))

    def check(self) -> None:
        if self.failures:
            raise MTLSError(
                f"{len(self.failures):,} of {len(self.files):,} files failed, and the others are done. "
                f"The first: {self.failures[0]}"
            )


def _find_files(sources: list[Path]) -> list[CorpusFile]:
    paths: dict[Path, Path] = {}
    for source in sources:
        if not os.path.lexists(source):
            raise MTLSError(f"{display_name(source)}: no such file.")
        found = list(_files_in(source)) if source.is_dir() else [source]
        if not found:
            raise MTLSError(f"the folder {display_name(source)} holds no files.")
        paths |= {path.parent.resolve() / path.name: path for path in found}
    if not paths:
        raise MTLSError("no file was given.")
    folders = [source.resolve() for source in sources if source.is_dir()]
    root = os.path.commonpath([*folders, *(path.parent for path in paths)])
    whole = [path.relative_to(root) for path in paths]
    short = [(path.with_suffix("") if path.suffix.lower() == ".gz" else path).with_suffix("") for path in whole]
    uses, names, files = Counter(str(path).lower() for path in (*short, *set(whole) - set(short))), set(), []
    for path, long, place in zip(paths.values(), whole, short, strict=True):
        place = place if uses[str(place).lower()] == 1 else long
        plain = re.sub(r"[\s/\x00-\x1f\x7f-\x9f\udc80-\udcff]+", "_", nfc(place.as_posix()))
        name = next(name for n in count(1) if (name := f"{plain}_{n}" if n > 1 else plain) not in names)
        names.add(name)
        files.append(CorpusFile(path, place, name))
    return files


def _files_in(folder: Path) -> Iterator[Path]:
    for path in (path for path in saved_files(folder) if not path.name.startswith((".", "~$"))):
        try:
            if path.is_fifo() or (path.is_symlink() and path.is_dir()):
                logger.warning("%s is a pipe or a link to a folder, and is not followed.", display_name(path))
            else:
                yield from _files_in(path) if path.is_dir() else [path]
        except OSError:  # reading it will say why
            yield path
