"""Writes the code that a saved model needs for `trust_remote_code=True`, which cannot have folders.

`text/characters.py` becomes `text__characters.py`, and its importers are rewritten to match. So an exported module
imports others only as `from mtls_hf.<module> import <name>`, and never through an `__init__.py`.
"""

import re
from collections.abc import Iterable
from pathlib import Path

ENTRY_MODULES = ("configuration_mtls", "modeling_mtls", "tokenization_mtls")
_IMPORT = re.compile(r"^( *)from mtls_hf\.([\w.]+) import", re.MULTILINE)


def flat_files(modules: Iterable[str]) -> dict[str, str]:
    """The file name and source of these modules, and of all that they import from the package."""
    files, waiting = {}, list(modules)
    while waiting:
        module = waiting.pop()
        if (name := f"{_flat_name(module)}.py") not in files:
            source = Path(__file__).parent.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
            waiting += [imported for _, imported in _IMPORT.findall(source)]
            files[name] = _IMPORT.sub(lambda match: f"{match[1]}from .{_flat_name(match[2])} import", source)
    return files


def flatten_code(folder: Path) -> None:
    """Completes the entry modules that `transformers` has copied into `folder`."""
    if __package__ == "mtls_hf":  # as remote code they are flat already, and `transformers` copies all that they need
        for name, source in flat_files(entry for entry in ENTRY_MODULES if (folder / f"{entry}.py").exists()).items():
            (folder / name).write_text(source, encoding="utf-8")


def _flat_name(module: str) -> str:
    return module.replace(".", "__")
