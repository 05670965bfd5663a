"""Writes the code that a saved model needs for `trust_remote_code=True`.

`transformers` allows no folders there, and runs each entry module with its own copy of all that it imports. So one file
holds our modules as text, and unpacks them as an ordinary package, which Python imports once and `pickle` can find.
Those modules must import each other as `from mtls_hf... import`, and not by a name in a string.
"""

import ast
import re
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

ENTRY_MODULES = {
    "configuration_mtls": ["MTLSConfig"],
    "modeling_mtls": ["MTLSModel", "MTLSForTokenClassification", "MTLSForSequenceClassification"],
    "tokenization_mtls": ["MTLSTokenizer"],
}
_BUNDLE = "mtls_code"
CODE_FILES = frozenset(f"{module}.py" for module in (*ENTRY_MODULES, _BUNDLE))

_PACKAGE = Path(__file__).parent  # as remote code, it is named for its contents
_FLAT_MODULE = r"(encode|heads|model|render|split|text)__\w+|errors|hub_options|pipeline_mtls|presets|remote_code"
_BUNDLE_START = r'''"""The modules of mtls-hf that this model needs, for `trust_remote_code=True`. Written on saving."""

import contextlib, hashlib, importlib, re, tempfile
from pathlib import Path

from transformers.utils import HF_MODULES_CACHE


def load(module):
    """Unpacks `SOURCES` beside the other remote code, as a package that is named for its contents."""
    name = "mtls_hf_" + hashlib.sha256(repr(SOURCES).encode()).hexdigest()[:16]
    if not (package := Path(HF_MODULES_CACHE, name)).exists():
        with tempfile.TemporaryDirectory(dir=HF_MODULES_CACHE) as scratch:
            for path, source in SOURCES.items():
                (file := Path(scratch, name, path)).parent.mkdir(parents=True, exist_ok=True)
                file.write_text(re.sub(r"(?m)^( *from )mtls_hf\b", rf"\1{name}", source), encoding="utf-8")
            with contextlib.suppress(OSError):  # another process was faster
                Path(scratch, name).rename(package)
    importlib.invalidate_caches()
    return importlib.import_module(f"{name}.{module}")


SOURCES = {}
'''
# A `custom_pipelines` entry would miss the alias "ner", and would demand trust_remote_code of the package's users.
_BUNDLE_END = '\nload("pipeline_mtls").register_pipeline()\n'


def save_code(folder: Path) -> None:
    """Replaces the entry modules that `transformers` has copied into `folder`, if it has."""
    names = [file.name for file in folder.glob("*.py")]
    if any(f"{entry}.py" in names for entry in ENTRY_MODULES):
        for name, text in _code().items():
            (folder / name).write_bytes(text.encode())
        for name in outdated_code(names):
            (folder / name).unlink(missing_ok=True)


def outdated_code(names: Collection[str]) -> set[str]:
    """Those of a folder's or a repository's files that are the code of release 0.2, which had a file a module."""
    flat = {name for name in names if re.fullmatch(rf"({_FLAT_MODULE})\.py", name)}
    return flat if "text__characters.py" in flat else set()


@cache
def _code() -> dict[str, str]:
    texts = {path: text.replace("\\", r"\\").replace("'''", r"\'\'\'") for path, text in needed_sources().items()}
    sources = "".join(f"\nSOURCES[\"{path}\"] = '''\\\n{text}'''\n" for path, text in texts.items())
    files = {f"{_BUNDLE}.py": _BUNDLE_START + sources + _BUNDLE_END}
    for entry, classes in ENTRY_MODULES.items():
        imports = f"import icu4py, torch, uharfbuzz  # for the check of libraries\n\nfrom .{_BUNDLE} import load\n\n"
        files[f"{entry}.py"] = imports + "".join(f'{name} = load("{entry}").{name}\n' for name in classes)
    return files


def needed_sources() -> dict[str, str]:
    """By path, the entry modules, the pipeline and all that they import from the package."""
    sources, waiting = {"__init__.py": ""}, [Path(module) for module in (*ENTRY_MODULES, "pipeline_mtls")]
    while waiting:
        module = waiting.pop()
        for path in Path(f"{module}.py"), module / "__init__.py":
            if path.as_posix() not in sources and (_PACKAGE / path).is_file():
                text = re.sub(rf"(?m)^( *from ){__package__}\b", r"\1mtls_hf", (_PACKAGE / path).read_text("utf-8"))
                sources[path.as_posix()] = text
                waiting += [module.parent, *_imported(ast.parse(text))]
    return dict(sorted(sources.items()))


def _imported(node: ast.AST) -> Iterator[Path]:
    """What may be modules of ours, also where a function imports them."""
    if isinstance(node, ast.ImportFrom) and (parts := (node.module or "").split("."))[0] == "mtls_hf":
        yield Path(*parts[1:])
        yield from (Path(*parts[1:], name.name) for name in node.names if name.name.islower())
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from _imported(child)
